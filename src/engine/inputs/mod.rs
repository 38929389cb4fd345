//! The files and folders that a run is given.

mod roots;

use std::path::{Path, PathBuf};

use rex_store::{Entry, EntryKind, ImportOptions};

use crate::Run;
use crate::history::Import;
pub use roots::{BadPath, InputRoots};

/// A path that has been checked.
pub struct Located {
    /// As the user knows it.
    pub named: PathBuf,
    /// With its links followed.
    pub real: PathBuf,
}

impl Run {
    /// Stores a file or folder, and records where it came from.
    pub fn import(&self, path: &Path, options: &ImportOptions) -> rex_store::Result<Entry> {
        let entry = self.store.import(path, options)?;
        self.record_import(path, &entry).map(|()| entry)
    }

    /// The same for many, in parallel.
    pub fn import_all(&self, files: &[Located], options: &ImportOptions) -> rex_store::Result<Vec<Entry>> {
        let entries =
            self.store.import_all(&Vec::from_iter(files.iter().map(|file| &*file.real)), options)?;
        files.iter().zip(&entries).try_for_each(|(file, entry)| self.record_import(&file.named, entry))?;
        Ok(entries)
    }

    fn record_import(&self, path: &Path, &Entry { hash, kind, .. }: &Entry) -> rex_store::Result<()> {
        let path = std::path::absolute(path)?.components().as_path().display().to_string();
        self.imported(Import { path, hash, kind });
        Ok(())
    }

    /// A file, or what a folder holds, in the order of the numbers in the names. Hidden files are never read.
    pub fn import_each(
        &self,
        path: &Path,
        options: &ImportOptions,
    ) -> rex_store::Result<Vec<(String, Entry)>> {
        let whole = self.import(path, &ImportOptions { leave_out: Some(is_hidden), ..options.clone() })?;
        let mut entries: Vec<_> = match whole.kind {
            EntryKind::Blob => vec![(path.file_name().unwrap_or_default().to_string_lossy().into(), whole)],
            EntryKind::Tree => self.store.get_tree(&whole.hash)?.into_iter().collect(),
        };
        entries.sort_by_cached_key(|(name, _)| rex_store::numeric_key(name));
        Ok(entries)
    }
}

/// Files that Linux, macOS, Windows and Office put in a folder, and do not show.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || ["Thumbs.db", "desktop.ini", "__MACOSX"].iter().any(|it| name.eq_ignore_ascii_case(it))
}
