//! Run logs: one file of JSON lines for each run, which only grows.
//!
//! Their writer chooses what the lines hold, but garbage collection spares a log while the store has
//! an object of a line like `{"outcome": "ran", "outputs": [{"hash": ...}]}`.

use std::io::{BufRead, BufReader, Write};

use cap_std::fs::{File, OpenOptions, OpenOptionsExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Context;
use crate::layout::{self, RUNS};
use crate::{Result, Store, check_name};

pub struct Log {
    file: File,
    store: Store,
}

impl Log {
    pub fn append(&self, line: &impl Serialize) -> Result<()> {
        let write = || (&self.file).write_all((serde_json::to_string(line)? + "\n").as_bytes());
        write().cannot("write to the store", self.store.path())
    }
}

impl Store {
    /// Creates the log of a run. Its writer holds it locked, which shows that the run is live.
    pub fn create_log(&self, run: &str) -> Result<Log> {
        check_name(run)?;
        let root = &self.lease()?.root;
        let mut options = OpenOptions::new();
        options.append(true).create_new(true).mode(0o600);
        let create = || {
            let file = root.open_with(format!("{RUNS}/{run}"), &options)?.into_std();
            file.lock().map(|()| File::from_std(file))
        };
        let file = layout::in_folder(root, RUNS, create).cannot("write to the store", self.path())?;
        Ok(Log { file, store: self.clone() })
    }

    /// The runs that have logs, in the order of their names.
    pub fn logs(&self) -> Result<Vec<String>> {
        self.names_in(RUNS)
    }

    /// Whether the run's process still has its log open.
    pub fn log_is_live(&self, run: &str) -> bool {
        self.open_log(run).ok().flatten().is_some_and(|file| file.into_std().try_lock_shared().is_err())
    }

    /// The lines that read as a `T`. A line that a crash cut short does not.
    pub fn read_log<T: DeserializeOwned>(&self, run: &str) -> Result<impl Iterator<Item = Result<T>>> {
        let lines = self.open_log(run)?.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let parsed = lines.filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose());
        Ok(parsed.map(|line| line.cannot("read from the store", self.path())))
    }

    fn open_log(&self, run: &str) -> Result<Option<File>> {
        check_name(run)?;
        let Some(root) = self.root()? else { return Ok(None) };
        layout::open_file(root, format!("{RUNS}/{run}")).if_found("read from the store", self.path())
    }
}
