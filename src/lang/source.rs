//! Source files, and places in them.

use std::fmt;

pub use rex_syntax::Span;

/// A place for people: lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

#[derive(Debug)]
pub(crate) struct File {
    pub name: String,
    pub text: std::borrow::Cow<'static, str>,
    pub base: u32,
    /// Part of rex itself, and so never the place to blame.
    pub built_in: bool,
    line_starts: std::sync::OnceLock<Vec<usize>>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: std::borrow::Cow<'static, str>, built_in: bool) -> &File {
        let base = self.end();
        self.files.push(File { name, text, base, built_in, line_starts: Default::default() });
        &self.files[self.files.len() - 1]
    }

    pub fn own_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| !file.built_in).map(|file| &*file.name)
    }

    pub fn own_bytes(&self) -> usize {
        self.files.iter().filter(|file| !file.built_in).map(|file| file.text.len()).sum()
    }

    /// The first address that no file has.
    pub fn end(&self) -> u32 {
        self.files.last().map_or(0, |last| last.base + last.text.len() as u32 + 1)
    }

    pub fn file(&self, span: Span) -> &File {
        &self.files[self.files.partition_point(|file| file.base <= span.start) - 1]
    }

    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        &file.text[file.range(span)]
    }

    pub fn locate(&self, span: Span) -> Location {
        let file = self.file(span);
        let offset = file.range(span).start;
        let (line, start) = file.line_at(offset);
        Location { file: file.name.clone(), line, column: file.text[start..offset].chars().count() + 1 }
    }
}

impl File {
    pub fn range(&self, span: Span) -> std::ops::Range<usize> {
        (span.start - self.base) as usize..((span.end - self.base) as usize).min(self.text.len())
    }

    /// The number of the line that holds `offset`, and where that line starts.
    pub fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts();
        let line = starts.partition_point(|start| *start <= offset);
        (line, starts[line - 1])
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        })
    }
}
