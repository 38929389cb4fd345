//! What builds take from the user's own configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Settings {
    /// The user's environment. Only the variables that configure a download reach a build.
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
    /// The `rex` binary, which makes native containers.
    pub worker: PathBuf,
    /// The Debian mirror, unless a command names one.
    pub mirror: Option<String>,
    /// The image to install packages in, unless a command or a recipe names one.
    pub base: Option<String>,
}

impl Settings {
    /// An empty variable counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A variable such as `https_proxy`, which may also be spelled in upper case.
    pub(crate) fn proxy_variable(&self, name: &str) -> Option<&str> {
        self.variable(name).or_else(|| self.variable(&name.to_ascii_uppercase()))
    }

    /// `path` beneath the folder that a variable names.
    pub(crate) fn beneath(&self, variable: &str, path: &str) -> Option<PathBuf> {
        Some(Path::new(self.variable(variable)?).join(path))
    }

    pub(crate) fn in_home(&self, path: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(path))
    }

    pub(crate) fn in_config(&self, path: &str) -> Option<PathBuf> {
        self.beneath("XDG_CONFIG_HOME", path).or_else(|| Some(self.in_home(".config")?.join(path)))
    }
}
