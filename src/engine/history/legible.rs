//! Turns what a program printed into text that cannot drive a terminal, or hide any of itself there.

/// Takes a stream in pieces that may be cut anywhere.
///
/// Tabs and line feeds stay, and a carriage return ends a line. Other control characters and bytes that are not
/// UTF-8 are written as escapes.
#[derive(Default)]
pub struct Legible {
    /// The start of a character.
    unfinished: Vec<u8>,
    follows_return: bool,
    is_within_line: bool,
}

impl Legible {
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let bytes = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let (mut text, mut chunks) = (String::with_capacity(bytes.len()), bytes.utf8_chunks().peekable());
        while let Some(chunk) = chunks.next() {
            chunk.valid().chars().for_each(|character| self.add(character, &mut text));
            let may_go_on = str::from_utf8(chunk.invalid()).is_err_and(|error| error.error_len().is_none());
            if may_go_on && chunks.peek().is_none() {
                self.unfinished = chunk.invalid().into();
            } else {
                chunk.invalid().escape_ascii().for_each(|byte| self.add(byte.into(), &mut text));
            }
        }
        text
    }

    /// What is left, and a line feed if the text has not ended in one.
    pub fn finish(&mut self) -> String {
        let Self { unfinished, is_within_line, .. } = std::mem::take(self);
        if unfinished.is_empty() && !is_within_line {
            String::new()
        } else {
            format!("{}\n", unfinished.escape_ascii())
        }
    }

    /// Whether it is a control, or reorders the text around it.
    pub fn escapes(character: char) -> bool {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }

    fn add(&mut self, character: char, text: &mut String) {
        match character {
            '\r' if !self.is_within_line => return,
            '\n' if self.follows_return => {}
            '\r' | '\n' => text.push('\n'),
            '\t' => text.push('\t'),
            _ if Self::escapes(character) => text.extend(character.escape_unicode()),
            _ => text.push(character),
        }
        self.follows_return = character == '\r';
        self.is_within_line = !matches!(character, '\r' | '\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cuts_make_no_difference() {
        let printed = b"\r1%\r2%\r\n\n\xc3\xa4\t\x1b[2J\xc2\x9b\xff\xe2\x80\xae\xe2\x80";
        for size in 1..=printed.len() {
            let mut legible = Legible::default();
            let text: String = printed.chunks(size).map(|piece| legible.push(piece)).collect();
            assert_eq!(text + &legible.finish(), "1%\n2%\n\nä\t\\u{1b}[2J\\u{9b}\\xff\\u{202e}\\xe2\\x80\n");
        }
    }
}
