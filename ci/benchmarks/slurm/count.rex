import std.list (range);
import tools.numbers as N;

fn main (count: i32) -> i32 = sum (map (\number -> 1 - N.status number) (range 0 count));
