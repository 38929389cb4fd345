//! The user's end of a shell. Only bytes pass between it and the container, and never a descriptor.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use rex_job::{Cancel, Leftovers, Listener, Stream, Usage};
use rex_sandbox::protocol::{LARGEST_CHUNK, Typed, WindowSize};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::termios::{OptionalActions, Termios, isatty, tcgetattr, tcgetwinsize, tcsetattr};
use smol::channel::{Receiver, Sender};

use crate::output;

/// With its settings as they were found.
pub struct Terminal(Termios);

/// While it lives, each key goes to the container as it is typed, Ctrl-C included.
pub struct RawMode<'a>(&'a Terminal);

impl Terminal {
    /// `None` if either standard input or standard output is redirected.
    pub fn find() -> Option<Self> {
        tcgetattr(io::stdin()).ok().filter(|_| isatty(io::stdout())).map(Self)
    }

    pub fn size(&self) -> WindowSize {
        window_size()
    }

    pub fn make_raw(&self) -> io::Result<RawMode<'_>> {
        let mut raw = self.0.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Drain, &raw)?;
        Ok(RawMode(self))
    }
}

impl Drop for RawMode<'_> {
    fn drop(&mut self) {
        // Unread input is dropped: it may be the terminal's answer to something that the container printed.
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0.0);
    }
}

fn window_size() -> WindowSize {
    let (rows, columns) = tcgetwinsize(io::stdin()).map_or((0, 0), |size| (size.ws_row, size.ws_col));
    WindowSize { rows, columns }
}

/// Standard input, read only as fast as it is taken, and for a terminal each change of its size.
pub fn read_input(is_terminal: bool) -> io::Result<Receiver<Typed>> {
    let (sender, receiver) = smol::channel::bounded(4);
    if is_terminal {
        let ((mut changes, alarm), sender) = (UnixStream::pair()?, sender.clone());
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGWINCH, alarm)?;
        thread::Builder::new().spawn(move || {
            while changes.read_exact(&mut [0]).is_ok()
                && sender.send_blocking(Typed::Resize(window_size())).is_ok()
            {}
        })?;
    }
    thread::Builder::new().spawn(move || forward_stdin(&sender))?;
    Ok(receiver)
}

fn forward_stdin(sender: &Sender<Typed>) {
    let (stdin, mut buffer) = (io::stdin(), vec![0; LARGEST_CHUNK]);
    while !sender.is_closed() {
        match rustix::io::read(&stdin, &mut buffer[..]) {
            Ok(count @ 1..) => _ = sender.send_blocking(Typed::Bytes(buffer[..count].into())),
            Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None),
            _ => break,
        }
    }
    let _ = sender.send_blocking(Typed::End);
}

/// Writes what the container prints, and cancels the shell if nobody reads it any more.
pub struct Screen(pub Cancel);

impl Listener for Screen {
    fn printed(&self, stream: Stream, bytes: &[u8]) {
        let written = match stream {
            Stream::Stdout => output::patient_stdout().write_all(bytes),
            Stream::Stderr => output::patient_stderr().write_all(bytes),
        };
        if written.is_err() {
            self.0.cancel();
        }
    }

    fn used(&self, _: Usage) {}

    fn left(&self, _: Leftovers) {}
}
