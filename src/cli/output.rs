//! Standard output and standard error. Unlike `println!`, nothing here panics on a closed stream.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;

use rex::history::Legible;
use rex_lang::Report;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::error::{Error, Result};

/// A stream that waits for a slow reader, even if the program that shares it has made it non-blocking.
struct Patient<T>(T);

impl<T: AsFd> Write for Patient<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(&self.0, bytes) {
                Err(Errno::AGAIN) => poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], None)?,
                written => return Ok(written?),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn patient_stdout() -> impl Write {
    Patient(io::stdout().lock())
}

pub fn patient_stderr() -> impl Write {
    Patient(io::stderr().lock())
}

/// Writes to standard output. A reader that has gone, as `head` does, ends the command with success.
pub fn stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(patient_stdout());
    write(&mut out).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Error::silent(0),
        _ => Error::failed(format!("cannot write to standard output: {error}")),
    })
}

/// One line on standard output.
pub fn line(text: impl Display) -> Result<()> {
    stdout(|out| writeln!(out, "{text}"))
}

/// One line on standard error.
pub fn say(text: impl Display) {
    let _ = patient_stderr().write_all(format!("{text}\n").as_bytes());
}

/// `error: TEXT`, `warning: TEXT` or the like on standard error.
pub fn tell(label: &str, text: impl Display) {
    // Messages quote file names and programs' output, which must not drive the terminal.
    let text = text.to_string().replace(|it: char| it.is_control() && it != '\n' && it != '\t', "\u{fffd}");
    let shade = match label {
        "error" => 91,
        "warning" => 93,
        _ => 96,
    };
    match colour() {
        true => say(format_args!("\x1b[1;{shade}m{label}\x1b[0m: {text}")),
        false => say(format_args!("{label}: {text}")),
    }
}

/// Text from a file or a program, with what could break a line or drive the terminal escaped.
pub fn one_line(text: &str) -> String {
    let escaped =
        |it: char| if Legible::escapes(it) { it.escape_default().collect() } else { it.to_string() };
    text.chars().map(escaped).collect()
}

pub fn diagnostics(report: &Report) {
    if !report.is_empty() {
        say(report.render(colour()).trim_end());
    }
}

/// Whether standard error may be coloured.
pub fn colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Refuses to write over what is at `path`, unless that is a regular file and `--force` was given.
pub fn check_replaceable(path: &std::path::Path, force: bool) -> Result<()> {
    let hint = match path.symlink_metadata() {
        Ok(found) if !found.is_file() => "it is not a regular file; choose another name",
        Ok(_) if !force => "pass --force to replace it",
        _ => return Ok(()),
    };
    Err(Error::rejected(format!("{} exists", path.display())).hint(hint.to_owned()))
}
