//! Python source as logical lines of tokens, with brackets already matched.
//!
//! That is all it takes to read declarations. Bodies are left to the interpreter in the container.

use std::fmt;

use super::Flaw;

/// Python's own limit on nested brackets.
const DEEPEST: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// A string, with its common escapes undone.
    Text(String),
    /// One character of punctuation.
    Mark(char),
    /// An opening bracket, and what it encloses.
    Group(char, Vec<Token<'a>>),
}

pub struct Line<'a> {
    pub number: usize,
    pub indent: usize,
    pub tokens: Vec<Token<'a>>,
}

pub fn lines(source: &str) -> Result<Vec<Line<'_>>, Flaw> {
    let (mut scanner, mut lines) = (Scanner { rest: source, line: 1, depth: 0 }, vec![]);
    while !scanner.rest.is_empty() {
        let (number, indent) = (scanner.line, scanner.take_while(|it| it == ' ' || it == '\t').len());
        let tokens = scanner.tokens(None)?;
        if !tokens.is_empty() {
            lines.push(Line { number, indent, tokens });
        }
    }
    Ok(lines)
}

struct Scanner<'a> {
    rest: &'a str,
    line: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        if next == '\n' {
            self.line += 1;
        }
        Some(next)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// `wanted` must not accept a line break.
    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|it| !wanted(it)).unwrap_or(self.rest.len()));
        taken
    }

    /// Up to the bracket that closes `opening`, or else to the end of the logical line.
    fn tokens(&mut self, opening: Option<char>) -> Result<Vec<Token<'a>>, Flaw> {
        let (mut tokens, first_line) = (vec![], self.line);
        loop {
            let word = self.take_while(|it| it.is_alphanumeric() || it == '_');
            let is_prefix = word.len() <= 2 && word.chars().all(|it| "rbuftRBUFT".contains(it));
            if is_prefix && let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| self.eat(it))
            {
                tokens.push(Token::Text(self.nested(|this| this.string(&word.to_lowercase(), quote))?));
                continue;
            }
            if !word.is_empty() {
                tokens.push(Token::Word(word));
                continue;
            }
            match (self.next(), opening) {
                (None | Some('\n'), None) => return Ok(tokens),
                (None, Some(opening)) => {
                    return Err(Flaw::new(first_line, format!("`{opening}` is never closed")));
                }
                (Some(')'), Some('(')) | (Some(']'), Some('[')) | (Some('}'), Some('{')) => {
                    return Ok(tokens);
                }
                (Some(stray @ (')' | ']' | '}')), _) => {
                    return Err(Flaw::new(self.line, format!("`{stray}` closes nothing")));
                }
                (Some(inner @ ('(' | '[' | '{')), _) => {
                    tokens.push(Token::Group(inner, self.nested(|this| this.tokens(Some(inner)))?));
                }
                (Some('#'), _) => _ = self.take_while(|it| it != '\n'),
                (Some('\\'), _) => _ = (self.eat("\r"), self.next()),
                (Some(mark), _) => tokens.extend((!mark.is_whitespace()).then_some(Token::Mark(mark))),
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Flaw>) -> Result<T, Flaw> {
        if self.depth == DEEPEST {
            return Err(Flaw::new(self.line, format!("brackets are nested more than {DEEPEST} deep")));
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    fn string(&mut self, prefix: &str, quote: &str) -> Result<String, Flaw> {
        let (mut text, first_line) = (String::new(), self.line);
        let (is_raw, has_fields) = (prefix.contains('r'), prefix.contains(['f', 't']));
        while !self.eat(quote) {
            match self.next().filter(|it| *it != '\n' || quote.len() == 3) {
                None => return Err(Flaw::new(first_line, "a string is never closed")),
                Some('\r') => {}
                Some('{') if has_fields && !self.eat("{") => self.nested(Self::field)?,
                Some('\\') if !(has_fields && self.rest.starts_with('{')) => self.escape(is_raw, &mut text),
                Some(plain) => text.push(plain),
            }
        }
        Ok(text)
    }

    fn escape(&mut self, is_raw: bool, text: &mut String) {
        self.eat("\r");
        match (self.next(), is_raw) {
            (Some('\n'), false) => {}
            (Some('n'), false) => text.push('\n'),
            (Some('t'), false) => text.push('\t'),
            (Some(quoted @ ('\\' | '\'' | '"')), false) => text.push(quoted),
            (other, _) => text.extend(['\\'].into_iter().chain(other)),
        }
    }

    /// Skips a `{...}` of an f-string, which may hold strings in the same quotes until its format begins.
    fn field(&mut self) -> Result<(), Flaw> {
        let mut in_format = false;
        loop {
            if !in_format
                && let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| self.eat(it))
            {
                self.string("", quote)?;
                continue;
            }
            match self.next() {
                None => return Err(Flaw::new(self.line, "a `{` in an f-string is never closed")),
                Some('}') => return Ok(()),
                Some('{') if in_format => self.nested(Self::field)?,
                Some(inner @ ('(' | '[' | '{')) if !in_format => {
                    _ = self.nested(|this| this.tokens(Some(inner)))?
                }
                Some(other) => in_format |= other == ':',
            }
        }
    }
}

/// Tokens as source again, near enough to quote.
pub struct Quoted<'a>(pub &'a [Token<'a>]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|token| match token {
            Token::Word(word) => out.write_str(word),
            Token::Text(text) => write!(out, "{}", serde_json::json!(text)),
            Token::Mark(',') => out.write_str(", "),
            Token::Mark('|') => out.write_str(" | "),
            Token::Mark(mark) => write!(out, "{mark}"),
            Token::Group('(', inner) => write!(out, "({})", Quoted(inner)),
            Token::Group('[', inner) => write!(out, "[{}]", Quoted(inner)),
            Token::Group(_, inner) => write!(out, "{{{}}}", Quoted(inner)),
        })
    }
}
