//! The language: conformance, messages, limits, parallelism and generated programs.

mod analysis;
mod conformance;
mod fallible;
mod formatting;
mod generator;
mod host;
mod limits;
mod machine;
mod parallelism;
mod properties;
mod scripts;
mod syntax;
pub mod transcripts;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let suites = [
        analysis::trials,
        conformance::trials,
        fallible::trials,
        formatting::trials,
        host::trials,
        limits::trials,
        parallelism::trials,
        properties::trials,
        scripts::trials,
        syntax::trials,
        transcripts::trials,
    ];
    suites.into_iter().flat_map(|suite| suite()).collect()
}
