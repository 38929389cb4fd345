import tools.lab;

/// Greets each of the names.
fn main (names: List String, times: i64 = 1) -> List String =
    map (\name -> unwrap (lab.greet "\{name} \{12 / times}")) names;
