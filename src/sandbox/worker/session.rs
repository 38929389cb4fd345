//! Runs a person's shell or command in place of the job's program.
//!
//! Its terminal is made here, inside the container. The user's own is never within reach, only bytes on their way to it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{iter, thread};

use rex_job::{Stream, layout, shell_word};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::relay::Relay;
use super::{command, leftovers};
use crate::protocol::{Session, Typed, WindowSize};

/// The command to start in place of `job`, and our end of its terminal if it has one.
pub fn prepare(session: &Session, job: &Command, relay: &mut Relay) -> io::Result<(Command, Option<File>)> {
    if let Err(error) = leftovers::restore() {
        let note = format!("rex: not all that the job left could be restored: {error}\r\n");
        relay.printed(Stream::Stderr, note.as_bytes());
    }
    let words = iter::once(job.get_program()).chain(job.get_args());
    let words: Vec<_> = words.map(|word| shell_word(&word.to_string_lossy())).collect();
    fs::write(layout::COMMAND, format!("cd {} && exec {}\n", layout::WORKING_DIRECTORY, words.join(" ")))?;

    let shell = command::bash().map_or(vec!["sh"], |bash| vec![bash, "--norc"]);
    let given: Vec<_> = session.command.iter().map(String::as_str).collect();
    let words = if given.is_empty() { shell } else { given };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(layout::WORKING_DIRECTORY).env_clear();
    for (name, value) in job.get_envs() {
        let mut value = value.unwrap_or_default().to_owned();
        if name == "PATH" {
            value.push(format!(":{}", layout::SHELL_PROGRAMS));
        }
        command.env(name, value);
    }
    command.envs(&session.variables);
    let Some(size) = session.terminal else {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        return Ok((command, None));
    };
    let terminal = attach_terminal(&mut command)?;
    resize(&terminal, size);
    Ok((command, Some(terminal)))
}

fn attach_terminal(command: &mut Command) -> io::Result<File> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs.try_clone()?);
    // Job control needs a session whose controlling terminal this is.
    let take_terminal = move || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(&theirs)?)
    };
    // SAFETY: the child makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(take_terminal) };
    Ok(ours.into())
}

fn resize(terminal: &File, WindowSize { rows, columns }: WindowSize) {
    let _ = tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 });
}

/// Passes on what the host sends. A program that reads nothing holds up only this thread.
pub fn forward_input(child: &mut Child, terminal: Option<&File>) -> io::Result<()> {
    let pipe = child.stdin.take().map(|pipe| File::from(OwnedFd::from(pipe)));
    let mut input = terminal.map(File::try_clone).transpose()?.or(pipe);
    let forward = move || {
        while let Ok(typed) = Typed::read(&mut io::stdin()) {
            match (typed, &mut input) {
                (Typed::Bytes(bytes), Some(input)) => _ = input.write_all(&bytes),
                (Typed::Resize(size), Some(terminal)) => resize(terminal, size),
                _ => input = None,
            }
        }
    };
    thread::Builder::new().spawn(forward).map(drop)
}
