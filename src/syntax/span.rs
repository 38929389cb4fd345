//! Places in the source, and what is wrong at one.

/// A range of bytes. A program gives each of its files its own stretch of one shared address space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The place just before the byte at `address`.
    pub fn at(address: u32) -> Self {
        Self { start: address, end: address }
    }

    #[must_use]
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }

    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// Another place that explains it.
    pub label: Option<(Span, String)>,
    pub help: Option<String>,
}

impl SyntaxError {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), label: None, help: None }
    }

    pub(crate) fn label(self, span: Span, text: impl Into<String>) -> Self {
        Self { label: Some((span, text.into())), ..self }
    }

    pub(crate) fn help<'h>(self, text: impl Into<Option<&'h str>>) -> Self {
        Self { help: text.into().map(String::from).or(self.help), ..self }
    }
}
