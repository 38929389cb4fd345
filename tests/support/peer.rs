//! The rex 4.0.0 crate and `ci/baseline-tool`, which `ci/test` installs for tests of interoperation.

use std::path::PathBuf;

use libtest_mimic::Trial;

/// The peer's `rex` or `rex-tool-baseline`, from `REX_PEER_DIR` or `target/peer/bin`.
pub fn binary(name: &str) -> PathBuf {
    let folder = std::env::var_os("REX_PEER_DIR").map(PathBuf::from);
    folder.unwrap_or_else(|| super::repository("target/peer/bin")).join(name)
}

/// Skips these trials where the peer is not installed, except in CI, where they then fail.
pub fn needed(trials: Vec<Trial>) -> Vec<Trial> {
    super::images::ignored_unless(|| binary("rex").exists(), trials)
}
