//! The files that the editor has open, and the folders around them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::Host;
use crate::loading::ToolCache;
use crate::protocol::{path_of, uri_of};
use crate::text::raw_range;

/// A search for Rex files looks at no more entries than this.
const MOST_ENTRIES: usize = 200_000;
/// Folders that hold what programs made, not what people wrote.
const UNSEARCHED: [&str; 3] = ["target", "node_modules", "__pycache__"];

#[derive(Clone)]
pub struct Document {
    pub uri: String,
    /// The real path, or the URI of a text that has no file.
    pub path: PathBuf,
    /// With the editor's own line ends.
    pub raw: String,
    /// The editor's number for this text.
    pub version: Value,
    pub stamp: Stamp,
}

/// What changes whenever a file does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Open { revision: u64 },
    Saved { inode: u64, size: u64, changed: (i64, i64) },
    Missing,
}

impl Stamp {
    fn next() -> Self {
        static REVISIONS: AtomicU64 = AtomicU64::new(0);
        Self::Open { revision: REVISIONS.fetch_add(1, Ordering::Relaxed) }
    }

    fn on_disk(path: &Path) -> Self {
        let saved = |it: fs::Metadata| Self::Saved {
            inode: it.ino(),
            size: it.size(),
            changed: (it.ctime(), it.ctime_nsec()),
        };
        fs::metadata(path).map_or(Self::Missing, saved)
    }
}

impl Document {
    pub fn new(uri: &str, raw: String, version: Value) -> Self {
        let path = path_of(uri).unwrap_or_else(|| uri.into());
        Self { uri: uri.into(), path, raw, version, stamp: Stamp::next() }
    }

    /// Applies one of the changes of `didChange`. `None` if it is not one.
    pub fn change(&mut self, change: &Value) -> Option<()> {
        let range = if change["range"].is_null() {
            0..self.raw.len()
        } else {
            raw_range(&self.raw, &change["range"])?
        };
        self.raw.replace_range(range, change["text"].as_str()?);
        self.stamp = Stamp::next();
        Some(())
    }
}

#[derive(Clone)]
pub struct Workspace<'h> {
    pub host: &'h dyn Host,
    /// The real paths of the folders that the editor names.
    pub roots: Vec<PathBuf>,
    /// By URI.
    pub documents: BTreeMap<String, Document>,
    pub tools: Rc<RefCell<ToolCache>>,
}

impl<'h> Workspace<'h> {
    pub fn new(host: &'h dyn Host) -> Self {
        Self { host, roots: vec![], documents: BTreeMap::new(), tools: Rc::default() }
    }

    pub fn open_at(&self, path: &Path) -> Option<&Document> {
        self.documents.values().find(|document| document.path == path)
    }

    /// The file at a real path, as the editor has it or else as it is saved.
    pub fn document_at(&self, path: &Path) -> Option<Document> {
        let saved = || Some(Document::new(&uri_of(path), self.host.read(path).ok()?, Value::Null));
        self.open_at(path).cloned().or_else(saved)
    }

    pub fn uri_at(&self, path: &Path) -> String {
        self.open_at(path).map_or_else(|| uri_of(path), |document| document.uri.clone())
    }

    pub fn stamp(&self, path: &Path) -> Stamp {
        self.open_at(path).map_or_else(|| Stamp::on_disk(path), |document| document.stamp)
    }

    /// Whether a file is one that the server wrote, to show a module that has none.
    pub fn is_reference(&self, path: &Path) -> bool {
        let folder = self.host.reference_folder().and_then(|folder| folder.canonicalize().ok());
        folder.is_some_and(|folder| path.starts_with(folder))
    }

    /// The editor's folders, and the project of each open file that lies outside them.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders = self.roots.clone();
        for document in
            self.documents.values().filter(|it| it.path.is_absolute() && !self.is_reference(&it.path))
        {
            let folder = document.path.parent().unwrap_or(&document.path);
            let project = folder.parent().filter(|_| folder.ends_with("tools")).unwrap_or(folder);
            if !folders.iter().any(|known| project.starts_with(known)) {
                folders.push(project.into());
            }
        }
        folders
    }

    /// Every Rex file that is open or in the folders. The `Err` has those found before the search gave up.
    pub fn rex_files(&self) -> Result<BTreeSet<PathBuf>, BTreeSet<PathBuf>> {
        let open = self.documents.values().map(|document| document.path.clone());
        let mut files: BTreeSet<_> = open.filter(|path| !self.is_reference(path)).collect();
        for (seen, entry) in self.folders().iter().flat_map(|folder| search(folder)).flatten().enumerate() {
            if seen == MOST_ENTRIES {
                return Err(files);
            }
            files.extend(is_rex_file(&entry).then(|| entry.into_path()));
        }
        Ok(files)
    }
}

/// What is beneath `folder`, in order. It follows no link, and passes over what is hidden or was built.
pub fn search(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| {
        let name = entry.file_name();
        entry.depth() == 0
            || !(name.as_encoded_bytes().starts_with(b".") || UNSEARCHED.iter().any(|it| name == *it))
    })
}

pub fn is_rex_file(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && has_extension(entry.path(), "rex")
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
