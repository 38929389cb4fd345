//! Runs the long commands of image work, which have no deadline but stop on a signal.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Context, JobError, Result, Status};
use crate::pipes::{poll, readable};
use crate::signals;

/// How many of its last lines a failed command is quoted with.
const LINES_KEPT: usize = 15;

#[derive(Default)]
pub struct Chore<'a> {
    pub stdin: Option<&'a File>,
    /// Without one, standard output joins standard error.
    pub stdout: Option<&'a File>,
    pub on_line: Option<&'a dyn Fn(&str)>,
}

impl Chore<'_> {
    /// `action` completes the sentence "cannot ...".
    pub fn run(self, command: Command, action: &str) -> Result<()> {
        let _hold = signals::hold();
        let program = command.get_program().to_string_lossy().into_owned();
        let (succeeded, lines) = self.watch(command).cannot(format!("run `{program}`"))?;
        if signals::received().is_some() {
            return Err(JobError::cancelled());
        }
        let failure = || Status::BackendUnavailable.because(format!("cannot {action}: `{program}` failed"));
        if succeeded { Ok(()) } else { Err(failure().quoting(Vec::from(lines).join("\n").as_bytes())) }
    }

    fn watch(self, mut command: Command) -> io::Result<(bool, VecDeque<String>)> {
        let (reader, writer) = io::pipe()?;
        let stream = |file: Option<&File>, otherwise| {
            file.map_or(Ok(otherwise), |file| file.try_clone().map(Stdio::from))
        };
        command
            .stdin(stream(self.stdin, Stdio::null())?)
            .stdout(stream(self.stdout, writer.try_clone()?.into())?);
        let mut child = command.stderr(writer).process_group(0).spawn()?;
        drop(command);
        let mut lines = VecDeque::new();
        let output = Stoppable { reader, group: Some(Pid::from_child(&child)) };
        for line in BufReader::new(output).split(b'\n').map_while(io::Result::ok) {
            let line = String::from_utf8_lossy(&line).into_owned();
            self.on_line.inspect(|on_line| on_line(&line));
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(LINES_KEPT));
        }
        Ok((child.wait()?.success(), lines))
    }
}

/// Passes a signal on, and then reads to the end, so that the command can tidy up.
struct Stoppable {
    reader: io::PipeReader,
    group: Option<Pid>,
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(group) = self.group
            && let [true, _] =
                poll([readable(signals::latch().as_ref()), readable(Some(&self.reader))], None)?
        {
            let _ = kill_process_group(group, Signal::TERM);
            self.group = None;
        }
        self.reader.read(buffer)
    }
}
