import std.list (range);
import tools.numbers as N;

fn main (count: i32) -> List (List Hash) = map N.write (range 0 count);
