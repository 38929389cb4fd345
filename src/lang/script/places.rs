//! Reading as much of the shell's grammar as tells where each hole stands: here, commands and words.

use super::{Part, ScriptError};

/// Stands for a hole. A shell cannot read this byte, so no script has one of its own.
pub const HOLE: u8 = 0;

#[derive(Clone, Copy)]
pub struct Place {
    pub quoting: Quoting,
    pub hazard: Option<&'static Hazard>,
    pub before: Before,
    /// A second word here would be read as something else, such as the command after an assignment.
    pub takes_one_word: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Single,
    Double,
    /// `$'...'`.
    Escaped,
    Comment,
}

/// What a word is sure to hold before some point. An expansion such as `$x` may be empty, so it does not count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Before {
    Nothing,
    /// Whatever it holds at the end of this hole.
    Hole(usize),
    Text,
}

/// A place where the shell would evaluate text, or where no quoting keeps it whole.
#[derive(PartialEq, Eq)]
pub struct Hazard {
    pub place: &'static str,
    pub help: &'static str,
}

pub const ARITHMETIC: Hazard =
    Hazard { place: "in arithmetic", help: "the shell would run what text says there; pass a number" };
const CONDITION: Hazard =
    Hazard { place: "in `[[ ]]`", help: "the shell may evaluate text there; use `[ ]`" };
const SUBSCRIPT: Hazard = Hazard {
    place: "in an array's subscript",
    help: "the shell would run what text says there; pass a number",
};
const HERE_DOCUMENT: Hazard =
    Hazard { place: "in a here-document", help: "pass it as an argument, or write it with `printf '%s\\n'`" };
const DESCRIPTOR: Hazard = Hazard { place: "after `>&` or `<&`", help: "write `> FILE 2>&1`" };
const DECLARATION: Hazard = Hazard {
    place: "as the name, or the typed value, of a declared variable",
    help: "assign it plainly: `name=VALUE`",
};

pub struct Reader {
    pub code: Vec<u8>,
    pub at: usize,
    /// That of the outermost place which has one. It holds for all inside, even another command.
    pub hazard: Option<&'static Hazard>,
    places: Vec<Place>,
    /// Those whose text begins after this line.
    here_documents: Vec<HereDocument>,
}

struct HereDocument {
    last_line: Vec<u8>,
    is_quoted: bool,
    strips_tabs: bool,
}

#[derive(Clone, Copy)]
pub struct Word {
    pub before: Before,
    pub takes_one_word: bool,
}

impl Word {
    pub const NEW: Self = Self { before: Before::Nothing, takes_one_word: false };
}

/// What the words so far say of the rest of a command.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Command {
    /// Its name is still to come.
    Starting,
    Ordinary,
    /// `local`, `export` and the like.
    Declaring,
    Evaluating(&'static Hazard),
}

pub type Outcome = Result<(), ScriptError>;

pub fn fault(message: impl Into<String>) -> Outcome {
    Err(ScriptError { hole: None, message: message.into(), help: None })
}

pub fn unclosed(opener: &str) -> Outcome {
    fault(format!("the script never closes its {opener}"))
}

/// The place of each hole.
pub fn find<H>(parts: &[Part<'_, H>]) -> Result<Vec<Place>, ScriptError> {
    let mut reader = Reader { code: vec![], at: 0, hazard: None, places: vec![], here_documents: vec![] };
    for part in parts {
        match part {
            Part::Code(code) if code.contains('\0') => fault("a script cannot hold a NUL")?,
            Part::Code(code) => reader.code.extend(code.bytes()),
            Part::Hole(_) => reader.code.push(HOLE),
        }
    }
    reader.commands(false, false)?;
    if !reader.here_documents.is_empty() {
        unclosed("here-document")?;
    }
    Ok(reader.places)
}

impl Reader {
    pub fn peek(&self) -> Option<u8> {
        self.code.get(self.at).copied()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.code[self.at..].starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }

    /// Takes one byte that has no meaning of its own here, or a hole.
    pub fn take(&mut self, quoting: Quoting, word: &mut Word) {
        let Word { before, takes_one_word } = *word;
        word.before = Before::Text;
        if self.peek() == Some(HOLE) {
            word.before = Before::Hole(self.places.len());
            self.places.push(Place { quoting, hazard: self.hazard, before, takes_one_word });
        }
        self.at = self.code.len().min(self.at + 1);
    }

    pub fn within<T>(&mut self, hazard: Option<&'static Hazard>, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.hazard;
        self.hazard = outer.or(hazard);
        let result = crate::grow_stack(|| read(self));
        self.hazard = outer;
        result
    }

    /// Reads to the end, or if `is_nested` past the `)` that ends these commands, or an array's items.
    pub fn commands(&mut self, is_nested: bool, is_array: bool) -> Outcome {
        let (mut command, mut open_cases) = (Command::Starting, 0);
        while let Some(byte) = self.peek() {
            match byte {
                b' ' | b'\t' => self.at += 1,
                _ if self.eat("\\\n") => {}
                b'#' => self.rest_of_line(Quoting::Comment),
                _ if self.eat("<(") || self.eat(">(") => self.within(None, |it| it.commands(true, false))?,
                b'<' | b'>' => self.redirection()?,
                b'&' if self.code.get(self.at + 1) == Some(&b'>') => self.at += 1,
                // In a `case`, it ends a pattern.
                b')' if open_cases == 0 => {
                    self.at += 1;
                    return if is_nested {
                        Ok(())
                    } else {
                        fault("the script has a `)` that closes nothing")
                    };
                }
                b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                    self.separator(byte)?;
                    command = Command::Starting;
                }
                b'[' if is_array => self.subscript().and_then(|()| self.word(Word::NEW))?,
                _ if is_array => self.word(Word::NEW)?,
                _ => command = self.command_word(command, &mut open_cases)?,
            }
        }
        if is_nested { unclosed("`(`") } else { Ok(()) }
    }

    fn separator(&mut self, byte: u8) -> Outcome {
        self.at += 1;
        match byte {
            b'\n' => {
                std::mem::take(&mut self.here_documents).iter().try_for_each(|it| self.here_document(it))
            }
            b'(' if self.peek() == Some(b'(') => self.within(Some(&ARITHMETIC), |it| it.enclosed(b'(', b')')),
            b'(' => self.within(None, |it| it.commands(true, false)),
            _ => Ok(()),
        }
    }

    fn command_word(&mut self, command: Command, open_cases: &mut usize) -> Result<Command, ScriptError> {
        let start = self.at;
        let outer = if let Command::Evaluating(hazard) = command { Some(hazard) } else { None };
        let is_assignment = self.within(outer, Self::assigned_name)?;
        let word = Word {
            before: if self.at > start { Before::Text } else { Before::Nothing },
            takes_one_word: is_assignment && command != Command::Ordinary,
        };
        let hazard = outer.or((command == Command::Declaring && !is_assignment).then_some(&DECLARATION));
        if is_assignment && self.eat("(") {
            self.within(hazard, |it| it.commands(true, true))?;
        }
        self.within(hazard, |it| it.word(word))?;
        Ok(match (command, &self.code[start..self.at]) {
            (_, b"[[") => self.within(Some(&CONDITION), Self::condition).map(|()| Command::Ordinary)?,
            (Command::Starting, _) if is_assignment => command,
            (Command::Starting, b"if" | b"then" | b"elif" | b"else" | b"while" | b"until" | b"do") => command,
            (Command::Starting, b"!" | b"time" | b"builtin" | b"command") | (_, b"{") => Command::Starting,
            (Command::Starting, b"let") => Command::Evaluating(&ARITHMETIC),
            (Command::Starting, b"declare" | b"typeset" | b"local" | b"export" | b"readonly") => {
                Command::Declaring
            }
            (Command::Starting, name) => {
                match name {
                    b"case" => *open_cases += 1,
                    b"esac" => *open_cases = open_cases.saturating_sub(1),
                    _ => {}
                }
                Command::Ordinary
            }
            // The value of an integer, an array or a reference is evaluated.
            (Command::Declaring, [b'-', flags @ ..]) if flags.iter().any(|it| b"iaAn".contains(it)) => {
                Command::Evaluating(&DECLARATION)
            }
            _ => command,
        })
    }

    /// Takes the name that a word begins with, if any, with its subscript. True if an `=` was there too.
    fn assigned_name(&mut self) -> Result<bool, ScriptError> {
        let length =
            self.code[self.at..].iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        if length == 0 || self.code[self.at].is_ascii_digit() {
            return Ok(false);
        }
        self.at += length;
        if self.peek() == Some(b'[') {
            self.subscript()?;
        }
        Ok(self.eat("=") || self.eat("+="))
    }

    /// From a `[`, which is only a character if its line has no `]`.
    fn subscript(&mut self) -> Outcome {
        self.at += 1;
        match self.code[self.at..].iter().find(|it| b"]\n".contains(it)) {
            Some(b']') => self.within(Some(&SUBSCRIPT), |it| it.enclosed(b'[', b']')),
            _ => Ok(()),
        }
    }

    fn condition(&mut self) -> Outcome {
        loop {
            let start = self.at;
            self.word(Word::NEW)?;
            match &self.code[start..self.at] {
                b"]]" => return Ok(()),
                _ if self.peek().is_none() => return unclosed("`[[`"),
                _ => self.at += 1,
            }
        }
    }

    fn redirection(&mut self) -> Outcome {
        let operators = ["<<<", "<<-", "<<", ">&", "<&", ">>", ">|", "<>", "<", ">"];
        let operator = operators.into_iter().find(|it| self.eat(it)).unwrap_or_default();
        while self.eat(" ") || self.eat("\t") {}
        // bash expands the word after `>&` twice.
        let (start, hazard) = (self.at, operator.ends_with('&').then_some(&DESCRIPTOR));
        self.within(hazard, |it| it.word(Word { takes_one_word: true, ..Word::NEW }))?;
        if matches!(operator, "<<" | "<<-") {
            let written = &self.code[start..self.at];
            if written.contains(&HOLE) {
                return fault("the word that ends a here-document cannot hold a value");
            }
            let last_line: Vec<_> = written.iter().copied().filter(|it| !b"'\"\\".contains(it)).collect();
            let is_quoted = last_line.len() < written.len();
            self.here_documents.push(HereDocument { last_line, is_quoted, strips_tabs: operator == "<<-" });
        }
        Ok(())
    }

    fn here_document(&mut self, document: &HereDocument) -> Outcome {
        let mut is_continued = false;
        while self.peek().is_some() {
            while document.strips_tabs && self.eat("\t") {}
            let start = self.at;
            self.within(Some(&HERE_DOCUMENT), |it| it.rest_of_line(Quoting::Single));
            let line = &self.code[start..self.at];
            let is_last = !is_continued && line == document.last_line;
            is_continued =
                !document.is_quoted && line.iter().rev().take_while(|it| **it == b'\\').count() % 2 == 1;
            self.eat("\n");
            if is_last {
                return Ok(());
            }
        }
        unclosed("here-document")
    }

    fn rest_of_line(&mut self, quoting: Quoting) {
        while self.peek().is_some_and(|it| it != b'\n') {
            self.take(quoting, &mut { Word::NEW });
        }
    }
}
