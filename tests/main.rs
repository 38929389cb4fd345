//! Every test of rex. `cargo test --test suites -- store::` runs one suite.

mod store;
mod support;
mod tools;

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let suites: Vec<Vec<Trial>> = vec![store::trials(), tools::trials()];
    libtest_mimic::run(&Arguments::from_args(), suites.into_iter().flatten().collect()).exit_code()
}
