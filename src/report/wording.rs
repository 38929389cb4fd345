//! Makes a log's text fit to leave this host: without its folders, and without characters that act instead of showing.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use rex_engine::history::LoggedRun;
use rex_store::Store;

pub struct Wording {
    /// The folder of the workflow.
    project: PathBuf,
    imports: HashSet<PathBuf>,
    /// Those above the workflow, the store and each input.
    folders: HashSet<PathBuf>,
}

impl Wording {
    pub fn new(store: &Store, log: &LoggedRun) -> Self {
        let imports: HashSet<_> = log.imports.iter().map(|import| PathBuf::from(&import.path)).collect();
        let (workflow, store) = (Path::new(&log.workflow), std::path::absolute(store.path()));
        let parents = imports.iter().map(PathBuf::as_path).chain([workflow]).filter_map(Path::parent);
        let folders = parents.chain(store.as_deref()).flat_map(Path::ancestors).map(Into::into).collect();
        Self { project: workflow.parent().unwrap_or(workflow).into(), imports, folders }
    }

    /// The path of an input, or of a file in it: from the workflow's folder, or else from the input's own name.
    pub fn input(&self, path: &str) -> String {
        let path = Path::new(path);
        let import = path.ancestors().filter(|above| self.imports.contains(*above)).last().unwrap_or(path);
        let is_in_project = self.project.parent().is_some()
            && !import.components().any(|part| part == Component::ParentDir)
            && import.parent().is_some_and(|it| it.starts_with(&self.project));
        let start = if is_in_project { Some(&*self.project) } else { import.parent() };
        visible(&start.and_then(|start| path.strip_prefix(start).ok()).unwrap_or(path).to_string_lossy())
    }

    /// A label or a message, on one line.
    pub fn line(&self, text: &str) -> String {
        visible(&self.without_folders(text))
    }

    /// What a program printed.
    pub fn lines(&self, text: &str) -> String {
        let is_unfit = |it: char| !matches!(it, '\n' | '\t') && acts(it);
        self.without_folders(text).replace(is_unfit, "\u{fffd}")
    }

    /// Puts `…` for each of this host's folders. One at the top, such as `/tmp`, stays: a job has that too.
    fn without_folders(&self, text: &str) -> String {
        let (mut kept, mut rest) = (String::new(), text);
        while let Some(start) = rest.find('/') {
            kept += &rest[..start];
            rest = &rest[start..];
            let folder = self.folder_at(rest);
            kept.push(if folder.is_some() { '…' } else { '/' });
            rest = &rest[folder.unwrap_or(1)..];
        }
        kept + rest
    }

    /// The length of the longest such folder with which `text` starts.
    fn folder_at(&self, text: &str) -> Option<usize> {
        let mut longest = None;
        let ends = text.match_indices(|it: char| it == '/' || it.is_whitespace() || "\"':,;)".contains(it));
        let mut part_start = 0;
        for (end, after) in ends.skip(1).chain([(text.len(), "")]) {
            // No name is empty or longer than this, which bounds the search in any text.
            if !(2..=256).contains(&(end - part_start)) {
                break;
            }
            let is_known = self.folders.contains(Path::new(&text[..end]));
            if is_known && part_start > 0 {
                longest = Some(end);
            }
            if after == "/" {
                if !is_known {
                    break;
                }
                part_start = end;
            }
        }
        longest
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> String {
    visible(path.rsplit('/').next().unwrap_or_default())
}

/// A name with a mark in place of each character that acts.
pub fn visible(name: &str) -> String {
    name.replace(acts, "\u{fffd}")
}

/// Controls, separators of lines, overrides of the writing direction, and the two that XML forbids.
fn acts(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
