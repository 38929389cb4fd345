//! Messages on a stream: each is a header with its length, a blank line, and JSON.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde_json::Value;

/// A source file of the largest size, with room for its escapes.
const LARGEST_MESSAGE: u64 = 4 * rex_syntax::limits::SOURCE_BYTES as u64;
const LONGEST_HEADER: u64 = 1024;

pub struct Transport<R, W> {
    input: BufReader<R>,
    output: W,
}

impl<R: Read, W: Write> Transport<R, W> {
    pub fn new(input: R, output: W) -> Self {
        Self { input: BufReader::with_capacity(256 << 10, input), output }
    }

    /// The next message, which may not be JSON. `None` at the end of the stream.
    pub fn receive(&mut self) -> io::Result<Option<serde_json::Result<Value>>> {
        let mut length = None;
        loop {
            let mut line = vec![];
            if (&mut self.input).take(LONGEST_HEADER).read_until(b'\n', &mut line)? == 0 {
                return Ok(None);
            }
            let line = String::from_utf8_lossy(&line);
            match line.trim_end().split_once(':') {
                Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                    length = value.trim().parse().ok()
                }
                Some((name, _)) if name.eq_ignore_ascii_case("content-type") => {}
                None if line.trim_end().is_empty() => break,
                _ => {
                    return Err(io::Error::other(format!(
                        "expected `Content-Length`, found {:.60?}",
                        line.trim_end()
                    )));
                }
            }
        }
        let length: u64 = length.ok_or_else(|| io::Error::other("a message has no `Content-Length`"))?;
        if length > LARGEST_MESSAGE {
            return Err(io::Error::other(format!("a message is larger than {} MiB", LARGEST_MESSAGE >> 20)));
        }
        let mut body = vec![];
        let is_whole = (&mut self.input).take(length).read_to_end(&mut body)? as u64 == length;
        Ok(is_whole.then(|| serde_json::from_slice(&body)))
    }

    /// Whether part of another message has been read already.
    pub fn has_more(&self) -> bool {
        !self.input.buffer().is_empty()
    }

    pub fn send(&mut self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.send_text(&serde_json::to_string(&message)?)
    }

    pub fn send_text(&mut self, body: &str) -> io::Result<()> {
        self.output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        self.output.flush()
    }
}
