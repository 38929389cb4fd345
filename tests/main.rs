//! Every test of rex. `cargo test --test suites -- store::` runs one suite.

mod cache;
mod containers;
mod docs;
mod help;
mod language;
mod limits;
mod mutations;
mod ordinary_files;
mod own_tools;
mod packages;
mod run;
mod store;
mod support;
mod tables;
mod tools;

use std::process::Termination;

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    rex_sandbox::run_if_requested();
    if std::env::args().next().is_some_and(|name| name.ends_with(cache::shell_tool::NAME)) {
        return cache::shell_tool::main().report();
    }
    if let [_, flag, arguments @ ..] = &Vec::from_iter(std::env::args())[..]
        && flag == store::probe::FLAG
    {
        return store::probe::main(arguments);
    }
    let suites: Vec<Vec<Trial>> = vec![
        cache::trials(),
        own_tools::trials(),
        run::trials(),
        containers::trials(),
        docs::trials(),
        help::trials(),
        language::trials(),
        limits::trials(),
        mutations::trials(),
        ordinary_files::trials(),
        packages::trials(),
        store::trials(),
        tables::trials(),
        tools::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), suites.into_iter().flatten().collect()).exit_code()
}
