//! The inside of one word of a script: its quotes and expansions.

use super::places::{ARITHMETIC, Before, HOLE, Hazard, Outcome, Quoting, Reader, Word, unclosed};

const PARAMETER: Hazard =
    Hazard { place: "in `${ }`", help: "the shell may evaluate text there; assign it to a variable first" };
const BACKTICKS: Hazard = Hazard { place: "between backticks", help: "write `$( )`" };
const AFTER_DOLLAR: Hazard = Hazard { place: "straight after `$`", help: "for a dollar sign, write `'$'`" };
const AFTER_BACKSLASH: Hazard = Hazard { place: "straight after `\\`", help: "a value needs no escape" };

impl Reader {
    /// Reads up to the end of a word.
    pub fn word(&mut self, mut word: Word) -> Outcome {
        // What the word held before a `{`, and so holds again after each `,` of a brace expansion.
        let mut before_braces = vec![];
        while let Some(byte) = self.peek().filter(|it| !b" \t\n;&|<>()".contains(it)) {
            let before = word.before;
            self.unquoted(&mut word)?;
            match byte {
                b'{' => before_braces.push(before),
                b'}' => drop(before_braces.pop()),
                _ => {}
            }
            if let (b'{' | b',', Some(before)) = (byte, before_braces.last()) {
                word.before = *before;
            }
        }
        Ok(())
    }

    /// Reads past the `close` that pairs with an `open` which was just taken.
    pub fn enclosed(&mut self, open: u8, close: u8) -> Outcome {
        let mut depth = 1;
        while depth > 0 {
            match self.peek() {
                None => return unclosed(&format!("`{}`", char::from(open))),
                Some(byte) if byte == close => depth -= 1,
                // Only a `${` opens braces again, and that is read as a whole.
                Some(byte) if byte == open && open != b'{' => depth += 1,
                _ => {}
            }
            self.unquoted(&mut { Word::NEW })?;
        }
        Ok(())
    }

    /// One character, quotation or expansion, outside quotes.
    fn unquoted(&mut self, word: &mut Word) -> Outcome {
        if self.eat("'") {
            self.verbatim(b'\'', Quoting::Single, word)
        } else if self.eat("$'") {
            self.verbatim(b'\'', Quoting::Escaped, word)
        } else if self.eat("\"") || self.eat("$\"") {
            while !self.eat("\"") {
                match self.peek() {
                    Some(_) => self.expandable(Quoting::Double, word)?,
                    None => return unclosed("`\"`"),
                }
            }
            Ok(())
        } else {
            self.expandable(Quoting::Bare, word)
        }
    }

    /// Reads past `close`, through text in which nothing nests.
    fn verbatim(&mut self, close: u8, quoting: Quoting, word: &mut Word) -> Outcome {
        loop {
            match self.peek() {
                None => return unclosed(if close == b'`' { "backtick" } else { "`'`" }),
                Some(b'\\') if quoting == Quoting::Escaped => self.escape(quoting, word),
                Some(byte) if byte == close => {
                    self.at += 1;
                    return Ok(());
                }
                Some(_) => self.take(quoting, word),
            }
        }
    }

    /// One character or expansion, bare or in double quotes.
    fn expandable(&mut self, quoting: Quoting, word: &mut Word) -> Outcome {
        if self.eat("$(") {
            return match self.peek() {
                Some(b'(') => self.within(Some(&ARITHMETIC), |it| it.enclosed(b'(', b')')),
                _ => self.within(None, |it| it.commands(true, false)),
            };
        }
        if self.eat("$[") {
            return self.within(Some(&ARITHMETIC), |it| it.enclosed(b'[', b']'));
        }
        if self.eat("${") {
            return self.within(Some(&PARAMETER), |it| it.enclosed(b'{', b'}'));
        }
        if self.eat("`") {
            return self
                .within(Some(&BACKTICKS), |it| it.verbatim(b'`', Quoting::Escaped, &mut { Word::NEW }));
        }
        match self.peek() {
            Some(b'$') => self.variable(quoting, word),
            Some(b'\\') => self.escape(quoting, word),
            _ => self.take(quoting, word),
        }
        Ok(())
    }

    fn variable(&mut self, quoting: Quoting, word: &mut Word) {
        self.at += 1;
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        match self.peek() {
            Some(HOLE) => self.within(Some(&AFTER_DOLLAR), |it| it.take(quoting, word)),
            Some(b'$' | b'#' | b'?' | b'@' | b'*' | b'!' | b'-' | b'0'..=b'9') => self.at += 1,
            Some(byte) if is_in_name(&byte) => {
                self.at += self.code[self.at..].iter().take_while(|it| is_in_name(it)).count()
            }
            _ => word.before = Before::Text,
        }
    }

    fn escape(&mut self, quoting: Quoting, word: &mut Word) {
        if !self.eat("\\\n") {
            self.at += 1;
            self.within(Some(&AFTER_BACKSLASH), |it| it.take(quoting, word));
        }
    }
}
