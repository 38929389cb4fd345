//! Takes the host's folders and secrets out of whatever a caller is told of a failure.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rex_engine::Run;
use rex_lang::host::Data;

use crate::limits::MESSAGE_CHARACTERS;

pub struct Concealer {
    /// The longest first.
    folders: Vec<String>,
}

impl Concealer {
    /// Those above each folder are hidden too, which covers the files that lie beside it.
    pub fn new(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut hidden = BTreeSet::new();
        let spellings = |folder: PathBuf| [std::path::absolute(&folder), folder.canonicalize()];
        for folder in folders.into_iter().flat_map(spellings).flatten() {
            // Containers have a `/tmp` and a `/usr` of their own.
            let above = folder.ancestors().skip(1).filter(|above| above.components().count() > 2);
            let all = above.chain([&*folder]).filter(|it| *it != Path::new("/"));
            hidden.extend(all.map(|it| it.components().as_path().display().to_string()));
        }
        let mut folders = Vec::from_iter(hidden);
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        Self { folders }
    }

    /// A file is left with its path beneath the folder.
    fn text(&self, run: &Run, text: &str) -> String {
        let mut text = run.without_secrets(text);
        for folder in &self.folders {
            if text.contains(folder) {
                text = text.replace(&format!("{folder}/"), "").replace(folder, "...");
            }
        }
        text
    }

    pub fn message(&self, run: &Run, text: &str) -> String {
        shortened(self.text(run, text), MESSAGE_CHARACTERS)
    }

    /// An `Err` can quote a program's standard error, and the place in the tool's file.
    pub fn errs_in(&self, run: &Run, value: &mut Data) {
        let mut pending = vec![(value, false)];
        while let Some((value, is_in_err)) = pending.pop() {
            let inside = |part| (part, is_in_err);
            match value {
                Data::String(text) if is_in_err => *text = self.text(run, text),
                Data::Result(Err(inner)) => pending.push((inner, true)),
                Data::Result(Ok(inner)) | Data::Option(Some(inner)) => pending.push((inner, is_in_err)),
                Data::List(items) | Data::Tuple(items) | Data::Variant(_, items) => {
                    pending.extend(items.iter_mut().map(inside));
                }
                Data::Dict(entries) => pending.extend(entries.values_mut().map(inside)),
                Data::Record(fields) => pending.extend(fields.iter_mut().map(|(_, field)| inside(field))),
                _ => {}
            }
        }
    }
}

pub fn shortened(mut text: String, characters: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(characters) {
        text.replace_range(end.., "...");
    }
    text
}
