//! Where the store and the tools are. Nothing here touches either.

use std::env;
use std::io;
use std::path::PathBuf;

use rex_oci::environment::{data_home, variable};

/// What the user chose. The environment, and then the defaults, fill in the rest.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub store: Option<PathBuf>,
    pub tools: Option<PathBuf>,
}

impl Places {
    /// `--store-path`, `REX_STORE`, or `$XDG_DATA_HOME/rex/store`.
    pub fn store_path(&self) -> io::Result<PathBuf> {
        let default = || Some(data_home()?.join("rex/store"));
        let path = self.store.clone().or_else(|| variable("REX_STORE").map(PathBuf::from)).or_else(default);
        path.ok_or_else(|| io::Error::other("there is no home folder for the store; set REX_STORE"))
    }

    /// `--tool-dir`, `REX_TOOL_DIR`, or the folder of the running executable.
    pub fn tool_dir(&self) -> io::Result<PathBuf> {
        match self.tools.clone().or_else(|| variable("REX_TOOL_DIR").map(PathBuf::from)) {
            Some(chosen) => Ok(chosen),
            None => Ok(env::current_exe()?.with_file_name("")),
        }
    }
}
