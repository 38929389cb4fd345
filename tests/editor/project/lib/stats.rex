//! Figures about numbers.

pub type Summary = { count: i64, total: i64 };

/// How many there are, and their sum.
pub fn summarise (numbers: List i64) -> Summary =
    let total = sum numbers
    in { count = sum (map (\_ -> 1) numbers), total };

pub fn middle (numbers: List i64) -> i64 = (summarise numbers).total / 2;

pub fn first_or<a> (otherwise: a, items: List a) -> a = match items with { case [] -> otherwise; case x :: _ -> x; };
