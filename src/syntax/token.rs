//! The kinds of token.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Name,
    Integer,
    Float,
    /// A whole `"..."` with no `\{` in it. Any other string comes in the five kinds of piece below.
    String,
    /// `"` or `"""`.
    OpenQuote,
    Text,
    /// `\{`.
    OpenInsertion,
    CloseInsertion,
    CloseQuote,
    Char,
    /// Any infix operator but `::` and `|>`.
    Operator,
    Reserved,
    As,
    Case,
    Class,
    Declare,
    Else,
    False,
    Fn,
    If,
    Import,
    In,
    Instance,
    Is,
    Let,
    Match,
    Pub,
    Rec,
    /// A keyword only where it begins a declaration, and otherwise a name.
    Step,
    Then,
    True,
    Type,
    Where,
    With,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Semicolon,
    Colon,
    Cons,
    Dot,
    DotDot,
    Equals,
    Bar,
    Backslash,
    Question,
    Arrow,
    LeftArrow,
    Pipe,
    /// Characters that make no token.
    Stray,
    /// A string, character or comment with no end.
    Unclosed,
    /// A byte-order mark counts as white space.
    Space,
    /// A `#!` line counts as a comment.
    Comment,
    End,
}

impl Token {
    pub fn is_keyword(self) -> bool {
        (Self::Reserved as u8..=Self::With as u8).contains(&(self as u8))
    }

    /// The token that ends what this one begins. `let` and `in` pair up as brackets do.
    pub(crate) fn closer(self) -> Option<Self> {
        Some(match self {
            Self::OpenParen => Self::CloseParen,
            Self::OpenBracket => Self::CloseBracket,
            Self::OpenBrace => Self::CloseBrace,
            Self::OpenQuote => Self::CloseQuote,
            Self::OpenInsertion => Self::CloseInsertion,
            Self::Let => Self::In,
            _ => return None,
        })
    }

    pub(crate) fn is_closer(self) -> bool {
        use Token::{CloseBrace, CloseBracket, CloseInsertion, CloseParen, CloseQuote, In};
        matches!(self, CloseParen | CloseBracket | CloseBrace | CloseQuote | CloseInsertion | In)
    }

    pub(crate) fn starts_literal(self) -> bool {
        use Token::{Char, False, Float, Integer, OpenQuote, String, True};
        matches!(self, Integer | Float | String | OpenQuote | Char | True | False)
    }

    pub(crate) fn starts_term(self) -> bool {
        use Token::{Backslash, If, Let, Match, Name, OpenBrace, OpenBracket, OpenParen, Question};
        self.starts_literal()
            || matches!(
                self,
                Name | OpenParen | OpenBracket | OpenBrace | Question | Backslash | Let | If | Match
            )
    }

    pub(crate) fn starts_declaration(self) -> bool {
        use Token::{Class, Declare, Fn, Import, Instance, Pub, Step, Type};
        matches!(self, Pub | Import | Type | Fn | Step | Declare | Class | Instance)
    }
}
