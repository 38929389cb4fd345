//! The one form that every error and warning takes, and the one place that renders it.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::{Value, json};

use crate::gap::Gap;
use crate::source::{Sources, Span};
use crate::types::Ty;

#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    pub kind: Kind,
    pub message: String,
    /// The first is where the fault lies. The others explain it.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub remedies: Vec<Remedy>,
}

/// What an editor needs, to offer a fix.
#[derive(Clone, Debug)]
pub(crate) enum Remedy {
    Respell(Span, String),
    Import(String),
    AddArms(Vec<Gap>),
    Fill(Ty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Parse,
    Module,
    Type,
    Runtime,
    Warning,
}

impl Diagnostic {
    pub fn new(kind: Kind, span: Span, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            labels: vec![(span, String::new())],
            notes: vec![],
            help: None,
            remedies: vec![],
        }
    }

    pub fn span(&self) -> Span {
        self.labels[0].0
    }

    /// Sets the words beside the place of the fault.
    pub fn here(mut self, text: impl Into<String>) -> Self {
        self.labels[0].1 = text.into();
        self
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<Option<String>>) -> Self {
        self.help = text.into().or(self.help);
        self
    }

    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    /// Asks whether `meant` was meant at `span`, in place of any other help.
    pub fn respell(self, span: Span, meant: Option<&str>) -> Self {
        let Some(meant) = meant else { return self };
        self.help(asking_for(meant)).remedy(Remedy::Respell(span, meant.into()))
    }
}

impl From<rex_syntax::SyntaxError> for Diagnostic {
    fn from(error: rex_syntax::SyntaxError) -> Self {
        let mut diagnostic = Self::new(Kind::Parse, error.span, error.message).help(error.help);
        diagnostic.labels.extend(error.label);
        diagnostic
    }
}

/// Errors and warnings, with the sources that they point into.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) sources: Arc<Sources>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.diagnostics.is_empty()
    }

    /// The text for a person, each entry beginning `error:` or `warning:`. It ends in a line break.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let entries: Vec<_> =
            self.diagnostics.iter().map(|it| self.render_one(&renderer, it) + "\n").collect();
        entries.join("\n")
    }

    fn render_one(&self, renderer: &Renderer, diagnostic: &Diagnostic) -> String {
        /// A longer span is marked on its first line only.
        const MARKED_LINES: usize = 4;
        let level = if diagnostic.kind == Kind::Warning { Level::WARNING } else { Level::ERROR };
        let (title, detail) = diagnostic.message.split_once('\n').unwrap_or((&diagnostic.message, ""));
        let mut snippets: Vec<(u32, Snippet<'_, _>)> = vec![];
        for (index, (span, text)) in diagnostic.labels.iter().enumerate() {
            let file = self.sources.file(*span);
            if file.built_in && index > 0 {
                continue;
            }
            let mut range = file.range(*span);
            if file.text[range.clone()].lines().nth(MARKED_LINES).is_some() {
                range.end = range.start + file.text[range.clone()].lines().next().map_or(0, str::len);
            }
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let annotation = kind.span(range).label((!text.is_empty()).then_some(text.as_str()));
            match snippets.iter_mut().find(|(base, _)| *base == file.base) {
                Some((_, snippet)) => *snippet = snippet.clone().annotation(annotation),
                None => {
                    let snippet = Snippet::source(&*file.text).path(file.name.as_str());
                    snippets.push((file.base, snippet.annotation(annotation)));
                }
            }
        }
        let notes =
            [detail].into_iter().filter(|it| !it.is_empty()).chain(diagnostic.notes.iter().map(|it| &**it));
        let group = level
            .primary_title(title)
            .elements(snippets.into_iter().map(|(_, snippet)| snippet))
            .elements(notes.map(|note| Level::NOTE.message(printable(note))))
            .elements(diagnostic.help.iter().map(|help| Level::HELP.message(printable(help))));
        renderer.render(&[group])
    }

    /// An array with one object for each diagnostic.
    pub fn to_json(&self) -> Value {
        let place = |(span, text): &(Span, String)| {
            let (start, end) =
                (self.sources.locate(*span), self.sources.locate(Span { start: span.end, ..*span }));
            json!({
                "file": start.file, "line": start.line, "column": start.column,
                "end_line": end.line, "end_column": end.column, "text": text,
            })
        };
        let entry = |it: &Diagnostic| {
            json!({
                "severity": if it.kind == Kind::Warning { "warning" } else { "error" },
                "kind": it.kind,
                "message": it.message,
                "labels": it.labels.iter().map(place).collect::<Vec<_>>(),
                "notes": it.notes,
                "help": it.help,
            })
        };
        self.diagnostics.iter().map(entry).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.render(false).trim_end())
    }
}

impl std::error::Error for Report {}

/// Notes can quote a workflow's or a program's text, which must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\n' && it != '\t', "\u{fffd}")
}

/// "did you mean `x`?", for the known name nearest to a misspelt one.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, known).map(asking_for)
}

fn asking_for(meant: &str) -> String {
    format!("did you mean `{meant}`?")
}

/// The known name that a misspelt one is most like, if any is near enough.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let allowed = name.len().div_ceil(3).min(4).min(name.len().saturating_sub(1));
    known
        .into_iter()
        .filter(|known| *known != name && known.len().abs_diff(name.len()) <= allowed && known.len() < 200)
        .map(|known| (strsim::osa_distance(&lower, &known.to_lowercase()), known))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, nearest)| nearest)
}
