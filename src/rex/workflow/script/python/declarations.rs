//! What a Python file declares at its top level, with annotations still as tokens.

use std::collections::HashMap;

use super::tokens::Token::{Group, Mark, Text, Word};
use super::tokens::{Line, Token};

pub type Tokens<'a> = &'a [Token<'a>];

#[derive(Default)]
pub struct Declarations<'a> {
    pub docs: String,
    pub functions: Vec<Def<'a>>,
    pub classes: HashMap<&'a str, Class<'a>>,
    /// Assignments and renaming imports. Any of them may turn out to be a type.
    pub aliases: HashMap<&'a str, Tokens<'a>>,
}

pub struct Def<'a> {
    pub name: &'a str,
    pub line: usize,
    pub docs: String,
    /// Each as written, `/` and `*` among them.
    pub params: Vec<Tokens<'a>>,
    pub result: Option<Tokens<'a>>,
}

pub struct Class<'a> {
    pub docs: String,
    pub is_dataclass: bool,
    /// The base classes, and keywords such as `total=False`.
    pub bases: Vec<Tokens<'a>>,
    pub fields: Vec<Annotated<'a>>,
}

/// `name: annotation = value`, where only the name must be there.
pub struct Annotated<'a> {
    pub name: &'a str,
    pub annotation: Option<Tokens<'a>>,
    pub value: Option<Tokens<'a>>,
    pub line: usize,
    pub docs: String,
}

impl<'a> Annotated<'a> {
    pub fn read(tokens: Tokens<'a>, line: usize) -> Option<Self> {
        let (target, value) = split_once(tokens, '=');
        let ([Word(name)], annotation) = split_once(target, ':') else { return None };
        Some(Self { name, annotation, value, line, docs: String::new() })
    }
}

pub fn split_once<'a>(tokens: Tokens<'a>, mark: char) -> (Tokens<'a>, Option<Tokens<'a>>) {
    match tokens.iter().position(|token| *token == Mark(mark)) {
        Some(at) => (&tokens[..at], Some(&tokens[at + 1..])),
        None => (tokens, None),
    }
}

pub fn split<'a>(tokens: Tokens<'a>, mark: char) -> Vec<Tokens<'a>> {
    tokens.split(|token| *token == Mark(mark)).filter(|part| !part.is_empty()).collect()
}

impl<'a> Declarations<'a> {
    pub fn read(lines: &'a [Line<'a>]) -> Self {
        let mut found = Self { docs: docstring(lines.first()), ..Self::default() };
        let mut is_dataclass = false;
        for statement in lines.chunk_by(|_, next| next.indent > 0) {
            let [Line { tokens, number, .. }, body @ ..] = statement else { continue };
            match &tokens[..] {
                [Mark('@'), decorator @ ..] => {
                    is_dataclass |= decorator.contains(&Word("dataclass"));
                    continue;
                }
                [Word("def"), Word(name), rest @ ..]
                | [Word("async"), Word("def"), Word(name), rest @ ..] => {
                    found.function(name, *number, rest, body);
                }
                [Word("class"), Word(name), rest @ ..] => {
                    let class = Class {
                        docs: docstring(body.first()),
                        is_dataclass,
                        bases: enclosed(rest),
                        fields: fields(body),
                    };
                    found.classes.insert(name, class);
                }
                [Word("from"), .., Group('(', imports)] => found.imports(imports),
                [Word("from"), imports @ ..] => found.imports(imports),
                [Word("type"), Word(name), Mark('='), value @ ..] => _ = found.aliases.insert(name, value),
                other => {
                    found.aliases.extend(Annotated::read(other, 0).and_then(|it| Some((it.name, it.value?))))
                }
            }
            is_dataclass = false;
        }
        found
    }

    fn function(&mut self, name: &'a str, line: usize, rest: Tokens<'a>, body: &[Line]) {
        let (heading, _) = split_once(rest, ':');
        let def = Def {
            name,
            line,
            docs: docstring(body.first()),
            params: enclosed(heading),
            result: split_once(heading, '>').1,
        };
        self.functions.push(def);
    }

    fn imports(&mut self, imports: Tokens<'a>) {
        for words in imports.windows(3) {
            if let [_, Word("as"), Word(name)] = words {
                self.aliases.insert(name, &words[..1]);
            }
        }
    }

    /// The functions that are offered: those in `__all__`, or else those whose names do not begin with `_`.
    /// A bare `def main():` is the file's life as a script.
    pub fn public(&self) -> impl Iterator<Item = &Def<'a>> {
        let latest: HashMap<_, _> = self.functions.iter().map(|def| (def.name, def.line)).collect();
        self.functions.iter().filter(move |def| {
            let is_public = match self.aliases.get("__all__") {
                Some([Group(_, names)]) => names.contains(&Text(def.name.into())),
                _ => {
                    !def.name.starts_with('_')
                        && (def.name != "main" || !def.params.is_empty() || def.result.is_some())
                }
            };
            is_public && latest[def.name] == def.line
        })
    }
}

/// The items in the first parentheses.
fn enclosed<'a>(tokens: Tokens<'a>) -> Vec<Tokens<'a>> {
    let inner =
        tokens.iter().find_map(|token| if let Group('(', inner) = token { Some(inner) } else { None });
    inner.map_or(vec![], |inner| split(inner, ','))
}

fn fields<'a>(body: &'a [Line<'a>]) -> Vec<Annotated<'a>> {
    let own = body.iter().enumerate().filter(|(_, line)| line.indent == body[0].indent);
    let field = |(at, line): (usize, &'a Line<'a>)| {
        let field = Annotated::read(&line.tokens, line.number)
            .filter(|it| it.annotation.is_some_and(|it| !it.is_empty()))?;
        Some(Annotated { docs: docstring(body.get(at + 1)), ..field })
    };
    own.filter_map(field).collect()
}

/// The text of a line that is only a string, without the indentation of its later lines.
fn docstring(line: Option<&Line>) -> String {
    let Some([Text(text)]) = line.map(|line| &line.tokens[..]) else { return String::new() };
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<_> = text.lines().map(|line| line[indent(line).min(margin)..].trim_end()).collect();
    lines.join("\n").trim().into()
}
