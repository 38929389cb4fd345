//! One version of one file, checked.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rex_lang::host::{Loader, SourceFile};
use rex_lang::{Analysis, Item, ModuleDocs, Place, Subject};
use rex_syntax::{Span, Tree};
use serde_json::{Value, json};

use crate::loading::{EditorLoader, Inputs};
use crate::protocol::real_path;
use crate::text::{Text, is_in_name};
use crate::workspace::{Document, Stamp, Workspace, has_extension};
use crate::{ToolFile, ToolKind};

pub struct Snapshot {
    pub uri: String,
    pub path: PathBuf,
    pub text: Text,
    pub analysis: Analysis,
    pub stamp: Stamp,
    pub inputs: Inputs,
    /// The file of each imported tool that has one, by module ID.
    pub tool_files: HashMap<String, ToolFile>,
    tree: OnceCell<Tree>,
}

impl Snapshot {
    pub fn new(workspace: &Workspace<'_>, document: &Document) -> Self {
        Self::with_focus(workspace, document, None)
    }

    /// With a `focus`, only the body around that offset is checked, so it serves only for questions about that.
    pub fn with_focus(workspace: &Workspace<'_>, document: &Document, focus: Option<u32>) -> Self {
        let text = Text::new(&document.raw);
        let mut loader = EditorLoader::new(workspace, &document.path, text.all());
        let analysis = rex_lang::analyse(loader.file.clone(), loader.goal, &mut loader, focus);
        let Document { uri, path, stamp, .. } = document;
        let EditorLoader { inputs, tool_files, .. } = loader;
        Self {
            uri: uri.clone(),
            path: path.clone(),
            text,
            analysis,
            stamp: *stamp,
            inputs,
            tool_files,
            tree: OnceCell::new(),
        }
    }

    pub fn of_file(workspace: &Workspace<'_>, path: &Path) -> Option<Self> {
        Some(Self::new(workspace, &workspace.document_at(path)?))
    }

    /// The same file with another text.
    pub fn document(&self, raw: String) -> Document {
        Document::new(&self.uri, raw, Value::Null)
    }

    pub fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::parse(self.text.all()))
    }

    /// The tree of only the declarations near `offset`, with the spans that they have in the file.
    pub fn tree_around(&self, offset: u32) -> Tree {
        let part = self.analysis.neighbourhood(offset);
        Tree::parse(&("\n".repeat(part.start as usize) + self.text.slice(part)))
    }

    /// The name that the cursor is on, or just after, once for each of its meanings.
    pub fn names_at(&self, offset: u32) -> Vec<(Span, Item)> {
        let on: Vec<_> = self.analysis.names_at(offset).collect();
        if on.is_empty() && offset > 0 { self.analysis.names_at(offset - 1).collect() } else { on }
    }

    pub fn location(&self, span: Span) -> Value {
        json!({ "uri": self.uri, "range": self.text.range(span) })
    }

    /// A place in any file that the checker read from disk or from the editor.
    pub fn location_of(&self, workspace: &Workspace<'_>, place: Place<'_>) -> Value {
        let path = Path::new(place.file);
        if path == self.path {
            return self.location(place.span);
        }
        let text = Text::new(workspace.open_at(path).map_or(place.text, |document| &document.raw));
        json!({ "uri": workspace.uri_at(path), "range": text.range(place.span) })
    }

    /// What this file would get from `import PATH`.
    pub fn module_docs(&self, workspace: &Workspace<'_>, path: &str) -> Option<ModuleDocs> {
        let mut loader = self.loader(workspace);
        let importer = SourceFile {
            identity: format!("{}?", loader.file.identity),
            name: loader.file.name.clone(),
            text: format!("import {path};"),
        };
        rex_lang::document(Subject::ImportedBy(importer), &mut loader).ok()
    }

    /// The ID of every module that this file could import.
    pub fn module_ids(&self, workspace: &Workspace<'_>) -> Vec<String> {
        let mut ids = self.loader(workspace).known_modules();
        ids.extend(rex_lang::standard_modules().filter(|id| *id != "std.prelude").map(String::from));
        ids.sort();
        ids.dedup();
        ids
    }

    /// Whether `import PATH (NAME)` would work. An executable is not started just to find that out.
    pub fn exports(&self, workspace: &Workspace<'_>, path: &str, name: &str) -> bool {
        let tool = path.strip_prefix("tools.").filter(|_| !self.tool_files.contains_key(path));
        let file = tool.and_then(|tool| workspace.host.tool_file(&self.loader(workspace).file, tool));
        let module =
            file.is_none_or(|it| it.kind != ToolKind::Executable).then(|| self.module_docs(workspace, path));
        let mut items = module.flatten().into_iter().flat_map(|module| module.items);
        items.any(|item| item.name == name || item.members.iter().any(|member| member == name))
    }

    /// What may follow `folder`, such as `./lib/`, in an import: the Rex files there, and each folder with a `/`.
    pub fn neighbours(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path.with_file_name(folder)).into_iter().flatten().flatten();
        let name = |path: PathBuf| {
            let stem = path.file_stem()?.to_str().filter(|stem| stem.chars().all(is_in_name))?;
            let is_module = has_extension(&path, "rex") && real_path(&path) != self.path;
            if path.is_dir() { Some(format!("{stem}/")) } else { is_module.then(|| stem.into()) }
        };
        entries.filter_map(|entry| name(entry.path())).collect()
    }

    fn loader<'w>(&self, workspace: &'w Workspace<'w>) -> EditorLoader<'w> {
        EditorLoader::new(workspace, &self.path, self.text.all())
    }
}
