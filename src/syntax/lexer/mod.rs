//! Source text to tokens. Any text has tokens: what is wrong becomes a `Stray` or an `Unclosed`.

mod errors;
mod strings;

pub use errors::explain;

use crate::{Span, Token};

pub struct Tokens {
    /// What the parser reads. The last is `End`.
    pub code: Vec<(Token, Span)>,
    /// The white space and comments between those, if they were asked for.
    pub trivia: Option<Vec<(Token, Span)>>,
}

/// The tokens of `text`, whose first byte has the address `base`.
pub fn tokenize(text: &str, base: u32, keep_trivia: bool) -> Tokens {
    let mut lexer = Lexer::run(text, base, keep_trivia, None);
    if !lexer.open.is_empty() {
        lexer = lexer.blame_one_string();
    }
    let mut tokens = lexer.tokens;
    let end = tokens.code.last().map_or(base, |(_, last)| last.end);
    tokens.code.push((Token::End, Span::at(end)));
    for index in lexer.steps {
        if begins_step(&tokens.code, index) {
            tokens.code[index].0 = Token::Step;
        }
    }
    tokens
}

/// Whether the name `step` at `index` begins a declaration. No expression goes on as one does.
fn begins_step(code: &[(Token, Span)], index: usize) -> bool {
    use Token::{Arrow, CloseParen, Colon, Name, OpenParen, Pub};
    let token = |at: usize| code.get(at).map_or(Token::End, |(token, _)| *token);
    let is_public = index > 0 && token(index - 1) == Pub;
    let has_signature = matches!(
        [1, 2, 3, 4].map(|ahead| token(index + ahead)),
        [Name, OpenParen, Name, Colon] | [Name, OpenParen, CloseParen, Arrow]
    );
    let starts_statement = index == 0 || matches!(token(index - 1), Token::Semicolon | Token::CloseBrace);
    is_public || (starts_statement && has_signature)
}

struct Lexer<'a> {
    text: &'a str,
    base: u32,
    at: usize,
    tokens: Tokens,
    /// The strings around this point, outermost first.
    open: Vec<strings::OpenString>,
    /// Where each `"..."` that spans lines begins.
    long_strings: Vec<usize>,
    /// Where a string begins that is taken to lack its end.
    unclosed: Option<usize>,
    /// Which tokens are the name `step`.
    steps: Vec<usize>,
}

impl<'a> Lexer<'a> {
    fn run(text: &'a str, base: u32, keep_trivia: bool, unclosed: Option<usize>) -> Self {
        let tokens = Tokens { code: Vec::with_capacity(text.len() / 3), trivia: keep_trivia.then(Vec::new) };
        let mut lexer =
            Self { text, base, at: 0, tokens, open: vec![], long_strings: vec![], unclosed, steps: vec![] };
        let unmarked = text.trim_start_matches('\u{feff}');
        lexer.skip(Token::Space, text.len() - unmarked.len());
        if unmarked.starts_with("#!") {
            lexer.skip(Token::Comment, line_length(unmarked));
        }
        loop {
            let spaces = text.as_bytes()[lexer.at..]
                .iter()
                .take_while(|it| matches!(it, b' ' | b'\t' | b'\n' | b'\r'));
            lexer.skip(Token::Space, spaces.count());
            if lexer.at == text.len() {
                return lexer;
            }
            let after_dot = matches!(lexer.tokens.code.last(), Some((Token::Dot, _)));
            match scan(&text[lexer.at..], after_dot) {
                (Token::Comment, length) => lexer.skip(Token::Comment, length),
                (Token::OpenQuote, _) => lexer.string(),
                (brace @ (Token::OpenBrace | Token::CloseBrace), _) => lexer.brace(brace),
                (Token::Name, 4) if text[lexer.at..].starts_with("step") => {
                    lexer.steps.push(lexer.tokens.code.len());
                    lexer.take(Token::Name, 4);
                }
                (token, length) => lexer.take(token, length),
            }
        }
    }

    #[inline]
    fn advance(&mut self, length: usize) -> Span {
        let start = self.base + self.at as u32;
        self.at += length;
        Span { start, end: start + length as u32 }
    }

    #[inline]
    fn take(&mut self, token: Token, length: usize) {
        let span = self.advance(length);
        self.tokens.code.push((token, span));
    }

    #[inline]
    fn skip(&mut self, token: Token, length: usize) {
        let span = self.advance(length);
        if let Some(trivia) = &mut self.tokens.trivia
            && length > 0
        {
            trivia.push((token, span));
        }
    }
}

/// By byte. Most of a program is names, and a table is the quickest test.
static IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The token at the start of `rest`, and its length.
#[inline]
fn scan(rest: &str, after_dot: bool) -> (Token, usize) {
    let bytes = rest.as_bytes();
    match (bytes[0], bytes.get(1).copied().unwrap_or(0)) {
        (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => {
            let length = bytes.iter().take_while(|it| IS_IN_NAME[usize::from(**it)]).count();
            (word(&rest[..length]), length)
        }
        // In `t.0.1` the digits are two positions, not a float.
        (b'0'..=b'9', _) if after_dot => (Token::Integer, digits(bytes)),
        (b'0'..=b'9', _) => number(bytes),
        (b'/', b'/') => (Token::Comment, line_length(rest)),
        (b'/', b'*') => match rest[2..].find("*/") {
            Some(inside) => (Token::Comment, inside + 4),
            None => (Token::Unclosed, rest.len()),
        },
        (b'*', b'/') => (Token::Stray, 2),
        (b'"', _) => (Token::OpenQuote, 1),
        (b'\'', _) => strings::character(rest),
        (b'<', b'-') => (Token::LeftArrow, 2),
        (b'|', b'>') => (Token::Pipe, 2),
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
        _ => (Token::Stray, errors::stray_length(rest)),
    }
}

/// Every kind of line end counts, so that a program means the same whichever editor saved it.
fn line_length(rest: &str) -> usize {
    memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())
}

/// `text` as it is checked: with no byte-order mark, and with a line feed for every kind of line end.
pub fn unify_line_ends(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n"),
        None => text.into(),
    }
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
