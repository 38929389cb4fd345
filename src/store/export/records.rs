//! What was written to a folder outside the store. Whoever exports chooses what a record holds.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::layout::{self, EXPORTS};
use crate::{Result, Store};

#[derive(Clone, Debug)]
pub struct ExportRecords {
    store: Store,
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    /// Only for garbage collection. `None` if the path is not UTF-8.
    folder: Option<PathBuf>,
    content: T,
}

impl Store {
    pub fn export_records(&self) -> ExportRecords {
        ExportRecords { store: self.clone() }
    }
}

impl ExportRecords {
    /// `None` if there is none, or it is torn or of another shape.
    pub fn get<T: DeserializeOwned>(&self, folder: &Path) -> Option<T> {
        Some(self.read(&layout::note_about(EXPORTS, folder)?)?.content)
    }

    /// It lasts until the folder is gone and garbage is collected.
    pub fn put(&self, folder: &Path, content: &impl Serialize) -> Result<()> {
        let Some(note) = layout::note_about(EXPORTS, folder) else { return Ok(()) };
        let folder = folder.canonicalize().ok().filter(|folder| folder.to_str().is_some());
        self.store
            .write_note(&note, &serde_json::to_vec(&Record { folder, content }).map_err(io::Error::from)?)
    }

    /// Whether the record in `note` is torn, or its folder is gone.
    pub(crate) fn is_about_nothing(&self, note: &str) -> bool {
        let is_gone = |folder: PathBuf| folder.try_exists().is_ok_and(|exists| !exists);
        self.read::<IgnoredAny>(note).is_none_or(|record| record.folder.is_some_and(is_gone))
    }

    fn read<T: DeserializeOwned>(&self, note: &str) -> Option<Record<T>> {
        serde_json::from_slice(&self.store.read_note(note).ok()??).ok()
    }
}
