//! Run logs: one file of JSON lines for each run. Their writer chooses what the lines hold.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Context;
use crate::layout::{self, RUNS};
use crate::{PrintedWriter, Result, Store, check_name, stamp};

#[derive(Clone, Debug)]
pub struct RunLogs {
    store: Store,
}

/// The log of a live run.
#[derive(Debug)]
pub struct RunLog {
    file: File,
    store: Store,
    pub printed: Arc<PrintedWriter>,
}

impl Store {
    pub fn run_logs(&self) -> RunLogs {
        RunLogs { store: self.clone() }
    }
}

impl RunLog {
    pub fn append(&self, line: &impl Serialize) -> Result<()> {
        let write = || (&self.file).write_all((serde_json::to_string(line)? + "\n").as_bytes());
        write().cannot("write to the store", self.store.path())
    }
}

impl RunLogs {
    /// Creates the log of a run. Its writer holds it locked, which shows that the run is live.
    pub fn create(&self, run: &str) -> Result<RunLog> {
        check_name(run)?;
        let root = &self.store.lease()?.root;
        let mut options = OpenOptions::new();
        options.append(true).create_new(true).mode(0o600);
        let create = || {
            let file = root.open_with(format!("{RUNS}/{run}"), &options)?.into_std();
            file.lock().map(|()| file)
        };
        let file = layout::in_folder(root, RUNS, create).cannot("write to the store", self.store.path())?;
        Ok(RunLog {
            file,
            store: self.store.clone(),
            printed: PrintedWriter::new(self.store.clone(), run).into(),
        })
    }

    /// The runs that have logs, in the order of their names.
    pub fn list(&self) -> Result<Vec<String>> {
        self.store.names_in(RUNS)
    }

    /// Whether the run's process still has its log open.
    pub fn is_live(&self, run: &str) -> bool {
        let Ok(Some(file)) = self.open_in(RUNS, run) else { return false };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// How many bytes the log has now.
    pub fn length(&self, run: &str) -> Result<u64> {
        let Some(file) = self.open_in(RUNS, run)? else { return Ok(0) };
        Ok(stamp::Stamp::of(file).cannot("read from the store", self.store.path())?.size)
    }

    /// The lines that read as a `T`. A line that a crash cut short does not.
    pub fn read<T: DeserializeOwned>(&self, run: &str) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        let lines = self.open_in(RUNS, run)?.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let parsed = lines.filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose());
        let store = self.store.clone();
        Ok(parsed.map(move |line| line.cannot("read from the store", store.path())))
    }

    pub(crate) fn open_in(&self, folder: &str, run: &str) -> Result<Option<File>> {
        check_name(run)?;
        let Some(root) = self.store.root()? else { return Ok(None) };
        let path = format!("{folder}/{run}");
        let file = stamp::look_up(root, &path, || layout::open_file(root, &path));
        Ok(file.cannot("read from the store", self.store.path())?.map(cap_std::fs::File::into_std))
    }
}
