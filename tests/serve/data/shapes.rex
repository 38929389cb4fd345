import std.file (File);

type Colour = Red | Green | Blue;

type Unit = Unit;

/// A figure in the plane.
type Shape = Dot | Circle f64 | Line (i32, i32) (i32, i32) | Box { width: u8, label: Option String };

type Tree a = Leaf | Node (Tree a) a (Tree a);

type Everything = {
    flag: Bool,
    letter: Char,
    small: i8,
    large: u64,
    ratio: f32,
    time: DateTime,
    colour: Colour,
    unit: Unit,
    shapes: List Shape,
    tree: Tree Colour,
    table: Dict (Result i64 String),
    nothing: (),
    file: Option File,
};

fn main (value: Everything) -> Everything = value;
