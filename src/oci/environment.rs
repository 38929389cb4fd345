//! Settings from the environment, and the user's base directories.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn config_home() -> Option<PathBuf> {
    base("XDG_CONFIG_HOME", ".config")
}

pub fn data_home() -> Option<PathBuf> {
    base("XDG_DATA_HOME", ".local/share")
}

/// The XDG specification says to ignore a relative path.
fn base(name: &str, under_home: &str) -> Option<PathBuf> {
    let chosen = variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(under_home)))
}
