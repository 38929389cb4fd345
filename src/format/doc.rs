//! Text with the places where it may break. Each piece knows its widths, so that every choice takes constant time.

/// The width of what cannot stand on one line.
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Doc(u32);

pub enum Piece<'t> {
    /// A string or a comment in it may span lines, which are written as they are.
    Text(&'t str),
    Space,
    /// A line break if its group is broken, and otherwise a space or nothing.
    Line {
        is_space: bool,
    },
    /// A line break that breaks every group around it.
    Break {
        leaves_blank_line: bool,
    },
    /// A comma if its group is broken.
    TrailingComma,
    /// A comment after code, which ends the line and may pass its width.
    EndComment(&'t str),
    /// A comment with a line of its own.
    LineComment(&'t str),
    Sequence(Box<[Doc]>),
    Indent(Doc),
    /// Further lines start at the column where this does.
    Align(Doc),
    /// On one line if it fits, and otherwise broken at each of its own `Line`s.
    Group(Doc),
    /// On one line, whatever its width.
    Flat(Doc),
    /// The first if its first line fits, and otherwise the second.
    Either(Doc, Doc),
    /// What follows a sign such as `=`: on that line, or indented on the next.
    Hang {
        body: Doc,
        prefers_same_line: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Widths {
    /// On one line.
    pub flat: u32,
    /// Up to its first break, if it is broken.
    pub lead: u32,
    pub can_break: bool,
}

impl Widths {
    fn fixed(width: u32) -> Self {
        Self { flat: width, lead: width, can_break: false }
    }

    fn breaking(flat: u32, lead: u32) -> Self {
        Self { flat, lead, can_break: true }
    }

    fn then(self, next: Self) -> Self {
        let lead = if self.can_break { self.lead } else { self.lead.saturating_add(next.lead) };
        Self { flat: self.flat.saturating_add(next.flat), lead, can_break: self.can_break || next.can_break }
    }
}

/// The pieces lie side by side, so that a chain of any length is freed without recursion.
#[derive(Default)]
pub struct Docs<'t> {
    pieces: Vec<(Piece<'t>, Widths)>,
}

impl<'t> Docs<'t> {
    pub fn add(&mut self, piece: Piece<'t>) -> Doc {
        let widths = match &piece {
            Piece::Text(text) => match text.split_once('\n') {
                Some((first, _)) => Widths::breaking(UNBOUNDED, width(first)),
                None => Widths::fixed(width(text)),
            },
            Piece::Space => Widths::fixed(1),
            Piece::Line { is_space } => Widths::breaking(u32::from(*is_space), 0),
            Piece::Break { .. } | Piece::EndComment(_) | Piece::LineComment(_) => {
                Widths::breaking(UNBOUNDED, 0)
            }
            Piece::TrailingComma => Widths { flat: 0, lead: 1, can_break: false },
            Piece::Sequence(docs) => {
                docs.iter().fold(Widths::default(), |all, it| all.then(self.widths(*it)))
            }
            Piece::Indent(doc) | Piece::Align(doc) | Piece::Group(doc) | Piece::Either(doc, _) => {
                self.widths(*doc)
            }
            Piece::Flat(doc) => Widths::fixed(self.widths(*doc).flat),
            Piece::Hang { body, .. } => Widths::breaking(self.widths(*body).flat.saturating_add(1), 0),
        };
        self.pieces.push((piece, widths));
        Doc(self.pieces.len() as u32 - 1)
    }

    pub fn piece(&self, doc: Doc) -> &Piece<'t> {
        &self.pieces[doc.0 as usize].0
    }

    pub fn widths(&self, doc: Doc) -> Widths {
        self.pieces[doc.0 as usize].1
    }

    pub fn text(&mut self, text: &'t str) -> Doc {
        self.add(Piece::Text(text))
    }

    pub fn space(&mut self) -> Doc {
        self.add(Piece::Space)
    }

    pub fn line(&mut self) -> Doc {
        self.add(Piece::Line { is_space: true })
    }

    pub fn line_break(&mut self, leaves_blank_line: bool) -> Doc {
        self.add(Piece::Break { leaves_blank_line })
    }

    pub fn sequence(&mut self, docs: impl Into<Box<[Doc]>>) -> Doc {
        let docs = docs.into();
        if let [only] = *docs { only } else { self.add(Piece::Sequence(docs)) }
    }

    pub fn indent(&mut self, docs: impl Into<Box<[Doc]>>) -> Doc {
        let inner = self.sequence(docs);
        self.add(Piece::Indent(inner))
    }

    pub fn group(&mut self, docs: impl Into<Box<[Doc]>>) -> Doc {
        let inner = self.sequence(docs);
        self.add(Piece::Group(inner))
    }

    /// `doc` after a space if it fits on the line, and otherwise on the next.
    pub fn fill(&mut self, doc: Doc) -> Doc {
        let line = self.line();
        self.group([line, doc])
    }
}

pub fn width(text: &str) -> u32 {
    text.chars().count() as u32
}
