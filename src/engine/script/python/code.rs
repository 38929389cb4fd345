//! The files of a tool, be it one file or a package, and the folder that they make in a job.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rex::engine::EngineError;
use rex_store::{EntryKind, Hash, Store};
use ruff_python_ast::ModModule;
use ruff_text_size::TextRange;

use super::{Script, parse, resources};
use crate::source::{LARGEST_SOURCE, read_text};
use crate::toolbox::{cannot_read, refuse_if_public};

/// What a tool of one file is imported as. Its own name might be that of a library that it uses.
const SINGLE_MODULE: &str = "rex_tool";
const MOST_FILES: usize = 10_000;

/// One file of Python.
pub struct Source {
    /// What it is imported as, such as `stats.tables`.
    pub module: String,
    /// What its relative imports start from.
    pub package: String,
    /// What messages call it.
    pub file: String,
    pub text: String,
    pub tree: ModModule,
    pub comments: Vec<TextRange>,
}

pub struct Code {
    /// The module that offers the tool's functions.
    pub module: String,
    folder: Folder,
}

#[derive(Default)]
struct Folder {
    files: BTreeMap<String, Vec<u8>>,
    folders: BTreeMap<String, Folder>,
}

impl Code {
    /// Reads and parses every file. Nothing is run.
    pub fn read(script: &Script) -> Result<(Self, Vec<Source>), EngineError> {
        let mut folder = Folder::default();
        let Some(package) = &script.package else {
            let source = Source::parse(SINGLE_MODULE.into(), "", script.file.clone(), script.source.clone())?;
            folder.files.insert(format!("{SINGLE_MODULE}.py"), resources::without_comments(&source).into());
            return Ok((Self { module: SINGLE_MODULE.into(), folder }, vec![source]));
        };
        let root = &package.canonicalize().map_err(cannot_read(package))?;
        let mut reader = Reader { root, sources: vec![], files: 0, bytes: 0 };
        folder.folders.insert(script.name.clone(), reader.folder(package, &script.name)?);
        Ok((Self { module: script.name.clone(), folder }, reader.sources))
    }

    /// Stores the folder that goes on Python's path. It blocks.
    pub fn store(&self, store: &Store) -> rex_store::Result<Hash> {
        self.folder.store(store)
    }
}

impl Source {
    fn parse(module: String, package: &str, file: String, text: String) -> Result<Self, EngineError> {
        let (tree, comments) = parse::module(&text).map_err(|flaw| flaw.at(&file, &text))?;
        Ok(Self { module, package: package.into(), file, text, tree, comments })
    }
}

impl Folder {
    fn store(&self, store: &Store) -> rex_store::Result<Hash> {
        let mut children = vec![];
        for (name, bytes) in &self.files {
            children.push((name.clone(), EntryKind::Blob, store.put_bytes(bytes)?.hash));
        }
        for (name, folder) in &self.folders {
            children.push((name.clone(), EntryKind::Tree, rex_lang::grow_stack(|| folder.store(store))?));
        }
        Ok(store.put_tree(children)?.hash)
    }
}

struct Reader<'a> {
    /// The real path of the package.
    root: &'a Path,
    sources: Vec<Source>,
    files: usize,
    bytes: u64,
}

impl Reader<'_> {
    fn folder(&mut self, path: &Path, package: &str) -> Result<Folder, EngineError> {
        refuse_if_public(path)?;
        let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut folder = Folder::default();
        for entry in entries.map_err(cannot_read(path))? {
            let path = &entry.path();
            let not_text = |_| EngineError::new(format!("the name of {} is not UTF-8", path.display()));
            let name = entry.file_name().into_string().map_err(not_text)?;
            // Editors and Python leave these, and a change to one must not rerun the tool's jobs.
            if name.starts_with('.') || name.ends_with('~') || name == "__pycache__" {
                continue;
            }
            if entry.file_type().map_err(cannot_read(path))?.is_dir() {
                let inner = rex_lang::grow_stack(|| self.folder(path, &format!("{package}.{name}")))?;
                folder.folders.insert(name, inner);
            } else {
                let bytes = self.file(path, &name, package)?;
                folder.files.insert(name, bytes);
            }
        }
        Ok(folder)
    }

    fn file(&mut self, path: &Path, name: &str, package: &str) -> Result<Vec<u8>, EngineError> {
        let refuse = |fault: &str| EngineError::new(format!("{} {fault}", path.display()));
        // Trust in a stranger's tools lets them run in a container, and not read the user's files.
        if !path.canonicalize().map_err(cannot_read(path))?.starts_with(self.root) {
            return Err(refuse("is a link that leads out of the package"));
        }
        let metadata = fs::metadata(path).map_err(cannot_read(path))?;
        if !metadata.is_file() {
            return Err(refuse("is not a regular file"));
        }
        refuse_if_public(path)?;
        self.files += 1;
        self.bytes += metadata.len();
        if self.files > MOST_FILES || self.bytes > LARGEST_SOURCE {
            let limit = format!("takes the package past {MOST_FILES} files or {} MiB", LARGEST_SOURCE >> 20);
            return Err(refuse(&limit).hint("give large data to a function as an argument"));
        }
        let module = match name.strip_suffix(".py") {
            Some("__init__") => package.into(),
            Some(stem) => format!("{package}.{stem}"),
            None => return fs::read(path).map_err(cannot_read(path)),
        };
        let source =
            Source::parse(module, package, path.display().to_string(), read_text(path, LARGEST_SOURCE)?)?;
        let bytes = resources::without_comments(&source).into();
        self.sources.push(source);
        Ok(bytes)
    }
}
