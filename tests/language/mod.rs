//! The language: conformance, messages, limits, parallelism and generated programs.

mod conformance;
mod generator;
mod host;
mod limits;
mod machine;
mod parallelism;
mod properties;
mod transcripts;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let suites = [
        conformance::trials,
        host::trials,
        limits::trials,
        parallelism::trials,
        properties::trials,
        transcripts::trials,
    ];
    suites.into_iter().flat_map(|suite| suite()).collect()
}
