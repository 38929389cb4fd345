//! Makes random programs of a given type from the forms in `forms.txt`.

use std::collections::HashMap;

use fastrand::Rng;

const DECLARATIONS: &str = r#"
type Shape = Dot | Line i64 String | Box { w: i32, tags: List String };
type Tree a = Leaf | Node (Tree a) a (Tree a);
type Wrap a = Wrap a;
type Point = Point { x: i32, y: i32 };
type Row = { name: String, at: Point };
instance Default Point where { default = Point { x = 1, y = 2 }; }
class Weigh a where { weight : a -> i32; }
instance Weigh Bool where { weight = \b -> if b then 1 else 0; }
instance Weigh String where { weight = \s -> 5; }
instance<a> Weigh (Option a) <= Weigh a where { weight = \o -> sum (map weight o); }
instance<a> Weigh (List a) <= Weigh a where { weight = \l -> sum (map weight l); }
instance<a, b> Weigh (a, b) <= Weigh a, Weigh b where { weight = \p -> match p with { case (l, r) -> weight l + weight r; }; }
fn twice<a> (f: a -> a) -> x: a -> a = f (f x);
fn or<a> x: a -> o: Option a -> a = match o with { case Some y -> y; case None -> x; };
fn flat<a> t: Tree a -> List a = match t with { case Leaf -> []; case Node l x r -> list_concat [flat l, [x], flat r]; };
"#;
const OUR_IMPORTS: &str = "import std.list (*); import std.result (*); import std.math (*); import std.text (*); import std.json (*);";

/// Definitions of `later`, which gives its argument at once, or only after a call to the host.
pub const AT_ONCE: &str = "fn later<a> x: a -> a = x;\n";
pub const AFTER_A_CALL: &str = "import host (echo); fn later<a> x: a -> a = if echo 0 == 0 then x else x;\n";

const INTEGERS: &[&str] = &["i32", "i64", "u64", "u8", "i16"];
const ORDERED: &[&str] = &["i32", "i64", "u64", "u8", "f64", "String", "Char"];
const OTHERS: &[&str] = &[
    "Bool", "String", "Shape", "Point", "Row", "List", "List", "Option", "Result", "Dict", "Tree", "Wrap",
    "Pair",
];

#[derive(Clone, PartialEq)]
struct Type(&'static str, Vec<Type>);

fn arity(name: &str) -> usize {
    match name {
        "Pair" => 2,
        "List" | "Option" | "Result" | "Dict" | "Tree" | "Wrap" => 1,
        _ => 0,
    }
}

impl Type {
    fn parse(text: &'static str) -> Self {
        fn next(names: &mut impl Iterator<Item = &'static str>) -> Type {
            let name = names.next().unwrap();
            Type(name, (0..arity(name)).map(|_| next(names)).collect())
        }
        next(&mut text.split(','))
    }

    fn written(&self) -> String {
        match (self.0, &self.1.iter().map(Self::written).collect::<Vec<_>>()[..]) {
            (name, []) => name.into(),
            ("Result", [ok]) => format!("(Result {ok} String)"),
            (_, [first, second]) => format!("({first}, {second})"),
            (name, args) => format!("({name} {})", args[0]),
        }
    }

    fn suits(&self, variable: &str) -> bool {
        match variable {
            "n" => INTEGERS.contains(&self.0),
            "m" => INTEGERS.contains(&self.0) || self.0.starts_with('f'),
            "s" => self.0.starts_with(['i', 'f']),
            "o" => ORDERED.contains(&self.0),
            "e" => {
                ORDERED.contains(&self.0)
                    || (["Bool", "List", "Option", "Result"].contains(&self.0)
                        && self.1.iter().all(|it| it.suits("e")))
            }
            _ => true,
        }
    }

    fn matches(&self, ty: &Self, bound: &mut Bound) -> bool {
        match self.0.len() {
            1 => ty.suits(self.0) && bound.entry(self.0).or_insert_with(|| ty.clone()) == ty,
            _ => self.0 == ty.0 && self.1.iter().zip(&ty.1).all(|(pattern, ty)| pattern.matches(ty, bound)),
        }
    }
}

type Bound = HashMap<&'static str, Type>;

pub struct Generator {
    rng: Rng,
    forms: Vec<(Type, &'static str)>,
    imports: &'static str,
    variables: Vec<Type>,
    for_peer: bool,
    /// One in this many expressions has a wrong type, and one in this many literals no annotation.
    pub mistakes: Option<usize>,
    pub bare_literals: usize,
}

impl Generator {
    /// With `for_peer`, it keeps to what rex 4.0.0 has.
    pub fn new(seed: u64, for_peer: bool) -> Self {
        let lines = include_str!("forms.txt")
            .lines()
            .filter(|it| !(it.starts_with('#') || for_peer && it.starts_with('!')));
        let forms = lines.filter_map(|line| line.trim_start_matches("! ").split_once(" = "));
        let forms = forms.map(|(ty, template)| (Type::parse(ty), template)).collect();
        let imports = if for_peer { "" } else { OUR_IMPORTS };
        Self {
            rng: Rng::with_seed(seed),
            forms,
            imports,
            variables: vec![],
            for_peer,
            mistakes: None,
            bare_literals: usize::MAX,
        }
    }

    /// A program that lacks only a definition of `later`.
    pub fn program(&mut self) -> String {
        let ty = self.any_type("a", 2);
        let result = self.expression(&ty, 4);
        format!("{}{DECLARATIONS}{result} is {}", self.imports, ty.written())
    }

    fn any_type(&mut self, variable: &str, depth: usize) -> Type {
        loop {
            let name = self.rng.choice([INTEGERS, ORDERED, OTHERS, OTHERS, &["f32"]].concat()).unwrap();
            if depth > 0 || arity(name) == 0 {
                let ty = Type(name, (0..arity(name)).map(|_| self.any_type("a", depth - 1)).collect());
                if ty.suits(variable) {
                    return ty;
                }
            }
        }
    }

    fn concrete(&mut self, ty: &Type, bound: &mut Bound) -> Type {
        match ty.0.len() {
            1 => bound.entry(ty.0).or_insert_with(|| self.any_type(ty.0, 1)).clone(),
            _ => Type(ty.0, ty.1.iter().map(|arg| self.concrete(arg, bound)).collect()),
        }
    }

    fn expression(&mut self, ty: &Type, depth: usize) -> String {
        if self.mistakes.is_some_and(|rate| self.rng.usize(..rate) == 0) {
            let wrong = self.any_type("a", 1);
            return self.expression(&wrong, depth);
        }
        let known: Vec<_> = (0..self.variables.len()).filter(|at| self.variables[*at] == *ty).collect();
        if depth == 0 || self.rng.usize(..6) == 0 {
            let variable = self.rng.choice(known).filter(|_| self.rng.usize(..5) > 0);
            return variable.map_or_else(|| self.literal(ty), |at| format!("v{at}"));
        }
        // Forms for any type are many, so those for this one in particular get their own share.
        let particular = self.rng.usize(..3) > 0;
        let fitting = self.forms.iter().filter(|(result, _)| (result.0 != "a") == particular).filter_map(
            |(result, template)| {
                let mut bound = Bound::new();
                result.matches(ty, &mut bound).then_some((*template, bound))
            },
        );
        let fitting: Vec<_> = fitting.collect();
        match self.rng.choice(fitting) {
            Some((template, bound)) => self.fill(template, bound, depth - 1),
            None => self.literal(ty),
        }
    }

    fn fill(&mut self, mut template: &'static str, mut bound: Bound, depth: usize) -> String {
        let (outer, mut text) = (self.variables.len(), String::from("("));
        let is_hole = |rest: &str| !rest[1..].starts_with([' ', '=']) && !rest.starts_with("<- ");
        while let Some((start, _)) = template.match_indices('<').find(|(at, _)| is_hole(&template[*at..])) {
            let (hole, rest) = template[start + 1..].split_once('>').unwrap();
            text += &template[..start];
            template = rest;
            if hole == "-" {
                self.variables.pop();
                continue;
            }
            let ty = self.concrete(&Type::parse(hole.trim_start_matches(['+', ':'])), &mut bound);
            text += &match &hole[..1] {
                ":" => ty.written(),
                "+" => {
                    self.variables.push(ty);
                    format!("v{}", self.variables.len() - 1)
                }
                _ => self.expression(&ty, depth),
            };
        }
        self.variables.truncate(outer);
        text + template + ")"
    }

    fn literal(&mut self, ty: &Type) -> String {
        let parts: Vec<_> = ty.1.iter().map(|arg| self.expression(arg, 0)).collect();
        let choices: &[&str] = match ty.0 {
            "u8" | "i16" | "i32" => &["0", "1", "2", "3", "7", "12"],
            "i64" => &["0", "1", "2", "5", "40", "7", "3", "9", "4611686018427387904"],
            "u64" => &["0", "1", "2", "3", "5", "4", "6", "8", "9223372036854775808"],
            "f32" | "f64" => &["0.0", "0.5", "1.0", "2.25", "100.0"],
            "Bool" => &["true", "false"],
            "Char" => &["'a'", "'Z'", "'é'", "' '"],
            "String" => &[
                r#""""#,
                r#""a""#,
                r#""k""#,
                r#""12""#,
                r#"" Seven ""#,
                r#""größer""#,
                r#""a long, a longer text""#,
            ],
            "Shape" => &["Dot", r#"Line 4 "x""#],
            "Point" => &["Point { x = 3, y = 4 }"],
            "Row" => &[r#"{ name = "r", at = Point { x = 0, y = 0 } }"#],
            "List" => &["[]", "[#]", "[#, #, #]"],
            "Option" => &["None", "Some #"],
            "Result" => &["Ok #", r#"Err "no""#],
            "Dict" => &["dict_empty", "{ k = # }", "{ a = #, b = # }"],
            "Wrap" => &["Wrap #"],
            "Tree" => &["Leaf", "Node Leaf # Leaf"],
            _ => return format!("({}, {})", parts[0], parts[1]),
        };
        let text = self.rng.choice(choices).unwrap().replace('#', parts.first().map_or("", String::as_str));
        // A float that nothing decides is an `f32` in rex 4.0.0, and an `f64` here.
        let may_be_bare = !(self.for_peer && matches!(ty.0, "f32" | "f64"));
        match self.rng.usize(..self.bare_literals) {
            0 if may_be_bare => format!("({text})"),
            _ => format!("(({text}) is {})", ty.written()),
        }
    }
}
