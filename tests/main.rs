//! Every test of rex. `cargo test --test suites -- store::` runs one suite.

mod cache;
mod cluster;
mod containers;
mod docs;
mod editor;
mod help;
mod language;
mod limits;
mod mutations;
mod ordinary_files;
mod own_tools;
mod packages;
mod report;
mod run;
mod serve;
mod software;
mod steps;
mod store;
mod support;
mod tables;
mod tools;

use std::process::Termination;
use std::sync::Arc;

use libtest_mimic::Trial;

use crate::support::selection::SELECTION;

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
    // Under `nohup` or `&` these are ignored, and so they would be by each `rex` that a test signals.
    for signal in [signal_hook::consts::SIGHUP, signal_hook::consts::SIGINT] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
    }
    // A trial runs once, so each round has its own.
    let trials = (0..SELECTION.rounds).flat_map(|_| selected_trials());
    libtest_mimic::run(&SELECTION.options, trials.collect()).exit_code()
}

fn selected_trials() -> Vec<Trial> {
    let suites: Vec<Vec<Trial>> = vec![
        cache::trials(),
        own_tools::trials(),
        run::trials(),
        cluster::trials(),
        containers::trials(),
        docs::trials(),
        editor::trials(),
        help::trials(),
        language::trials(),
        limits::trials(),
        mutations::trials(),
        ordinary_files::trials(),
        packages::trials(),
        report::trials(),
        serve::trials(),
        software::trials(),
        steps::trials(),
        store::trials(),
        tables::trials(),
        tools::trials(),
    ];
    suites.into_iter().flatten().filter(|trial| SELECTION.includes(trial)).collect()
}
