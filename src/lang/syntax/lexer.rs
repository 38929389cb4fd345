//! Source text to tokens.

use crate::diagnostic::{Diagnostic, Kind};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Name,
    Integer,
    Float,
    String,
    Char,
    /// Any infix operator but `::`.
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
    End,
}

impl Token {
    pub fn is_keyword(self) -> bool {
        (Self::Reserved as u8..=Self::With as u8).contains(&(self as u8))
    }
}

/// The tokens of `text`, whose first byte has the address `base`. The last is `End`.
pub fn tokenize(text: &str, base: u32) -> Result<Vec<(Token, Span)>, Diagnostic> {
    let span = |start: usize, end: usize| Span { start: base + start as u32, end: base + end as u32 };
    let mut tokens: Vec<(Token, Span)> = Vec::with_capacity(text.len() / 6);
    let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
    if text[at..].starts_with("#!") {
        at = text.find('\n').unwrap_or(text.len());
    }
    while let Some(first) = text.as_bytes().get(at) {
        if matches!(first, b' ' | b'\t' | b'\n' | b'\r') {
            at += 1;
            continue;
        }
        let after_dot = matches!(tokens.last(), Some((Token::Dot, _)));
        let (token, length) = scan(&text[at..], after_dot).map_err(|fault| {
            Diagnostic::new(Kind::Parse, span(at, at + fault.length), fault.message)
                .help(fault.help.map(String::from))
        })?;
        tokens.extend(token.map(|token| (token, span(at, at + length))));
        at += length;
    }
    let end = tokens.last().map_or(base, |(_, last)| last.end);
    tokens.push((Token::End, Span { start: end, end }));
    Ok(tokens)
}

struct Fault {
    length: usize,
    message: String,
    help: Option<&'static str>,
}

fn fault<T>(length: usize, message: impl Into<String>, help: Option<&'static str>) -> Result<T, Fault> {
    Err(Fault { length, message: message.into(), help })
}

/// The token at the start of `rest`, or none for a comment, and its length.
#[inline]
fn scan(rest: &str, after_dot: bool) -> Result<(Option<Token>, usize), Fault> {
    let bytes = rest.as_bytes();
    let (token, length) = match (bytes[0], bytes.get(1).copied().unwrap_or(0)) {
        (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => {
            let length = bytes.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
            (word(&rest[..length]), length)
        }
        // In `t.0.1` the digits are two positions, not a float.
        (b'0'..=b'9', _) if after_dot => (Token::Integer, digits(bytes)),
        (b'0'..=b'9', _) => number(bytes),
        (b'/', b'/') => return Ok((None, rest.find('\n').unwrap_or(rest.len()))),
        (b'/', b'*') => match rest[2..].find("*/") {
            Some(inside) => return Ok((None, inside + 4)),
            None => return fault(2, "this comment is never closed", Some("end it with `*/`")),
        },
        (b'*', b'/') => return fault(2, "`*/` closes no comment", Some("comments do not nest")),
        (b'"', _) => (Token::String, quoted(bytes, "string")?),
        (b'\'', _) => (Token::Char, quoted(bytes, "character")?),
        (b'<', b'-') => {
            return fault(2, "Rex has no `<-`", Some("to compare with a negative, write `a < -b`"));
        }
        (b'-', b'>') => (Token::Arrow, 2),
        (b':', b':') => (Token::Cons, 2),
        (b'.', b'.') => (Token::DotDot, 2),
        (b'=' | b'!' | b'<' | b'>', b'=') | (b'&', b'&') | (b'|', b'|') => (Token::Operator, 2),
        (b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', _) => (Token::Operator, 1),
        (b'(', _) => (Token::OpenParen, 1),
        (b')', _) => (Token::CloseParen, 1),
        (b'[', _) => (Token::OpenBracket, 1),
        (b']', _) => (Token::CloseBracket, 1),
        (b'{', _) => (Token::OpenBrace, 1),
        (b'}', _) => (Token::CloseBrace, 1),
        (b',', _) => (Token::Comma, 1),
        (b';', _) => (Token::Semicolon, 1),
        (b':', _) => (Token::Colon, 1),
        (b'.', _) => (Token::Dot, 1),
        (b'=', _) => (Token::Equals, 1),
        (b'|', _) => (Token::Bar, 1),
        (b'\\', _) => (Token::Backslash, 1),
        (b'?', _) => (Token::Question, 1),
        _ => return stray(rest.chars().next().unwrap_or_default()),
    };
    Ok((Some(token), length))
}

#[cold]
fn stray<T>(character: char) -> Result<T, Fault> {
    let help = match character {
        '!' => Some("write `not x`"),
        '#' => Some("a comment begins with `//`"),
        '“' | '”' | '‘' | '’' | '`' => Some("strings take straight double quotes: \"text\""),
        '\0' => Some("save the file as UTF-8"),
        _ if character.is_whitespace() => Some("replace it with an ordinary space"),
        _ if character.is_alphabetic() => Some("names are made of ASCII letters, digits and `_`"),
        _ => None,
    };
    let message = format!("unexpected character {character:?} (U+{:04X})", character as u32);
    fault(character.len_utf8(), message, help)
}

/// Whether `text` is a keyword, and so cannot be a name.
pub fn is_reserved(text: &str) -> bool {
    word(text) != Token::Name
}

fn word(text: &str) -> Token {
    match text {
        "as" => Token::As,
        "case" => Token::Case,
        "class" => Token::Class,
        "declare" => Token::Declare,
        "else" => Token::Else,
        "false" => Token::False,
        "fn" => Token::Fn,
        "if" => Token::If,
        "import" => Token::Import,
        "in" => Token::In,
        "instance" => Token::Instance,
        "is" => Token::Is,
        "let" => Token::Let,
        "match" => Token::Match,
        "pub" => Token::Pub,
        "rec" => Token::Rec,
        "then" => Token::Then,
        "true" => Token::True,
        "type" => Token::Type,
        "where" => Token::Where,
        "with" => Token::With,
        "for" | "when" | "null" => Token::Reserved,
        _ => Token::Name,
    }
}

fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|it| it.is_ascii_digit()).count()
}

fn number(bytes: &[u8]) -> (Token, usize) {
    let whole = digits(bytes);
    let mut end = whole;
    if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
        end += 1 + digits(&bytes[end + 1..]);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => end += 1 + digits(&bytes[end + 1..]),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end += 2 + digits(&bytes[end + 2..]),
        _ => {}
    }
    (if end == whole { Token::Integer } else { Token::Float }, end)
}

fn quoted(bytes: &[u8], what: &str) -> Result<usize, Fault> {
    let mut at = 1;
    while let Some(byte) = bytes.get(at) {
        if *byte == bytes[0] {
            return Ok(at + 1);
        }
        at += if *byte == b'\\' { 2 } else { 1 };
    }
    fault(1, format!("this {what} is never closed"), None)
}
