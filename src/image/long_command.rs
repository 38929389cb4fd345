//! Runs the long commands of image work, which have no deadline but can be cancelled.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::process::{Command, Stdio};

use rex_job::{Cancel, Context, Result, Status};
use rex_process::Process;
use rustix::process::Signal;
use smol::io::{AsyncBufReadExt, BufReader};
use smol::stream::StreamExt;

/// How many of its last lines a failed command is quoted with.
const LINES_KEPT: usize = 15;

#[derive(Default)]
pub struct LongCommand<'a> {
    pub stdin: Option<&'a File>,
    /// Without one, standard output joins standard error.
    pub stdout: Option<&'a File>,
    pub on_line: Option<&'a dyn Fn(&str)>,
}

impl LongCommand<'_> {
    /// `action` completes the sentence "cannot ...".
    pub fn run(self, command: Command, action: &str, cancel: &Cancel) -> Result<()> {
        let program = command.get_program().to_string_lossy().into_owned();
        let watched = smol::block_on(self.watch(command, cancel));
        let (succeeded, lines) = watched.cannot(format!("run `{program}`"))?;
        cancel.check()?;
        if succeeded {
            return Ok(());
        }
        let failure = Status::BackendUnavailable.because(format!("cannot {action}: `{program}` failed"));
        Err(failure.quoting(Vec::from(lines).join("\n").as_bytes()))
    }

    async fn watch(self, mut command: Command, cancel: &Cancel) -> io::Result<(bool, VecDeque<String>)> {
        let (reader, writer) = io::pipe()?;
        command.stdin(self.stdin.map(File::try_clone).transpose()?.map_or(Stdio::null(), Stdio::from));
        match self.stdout {
            Some(file) => command.stdout(file.try_clone()?),
            None => command.stdout(writer.try_clone()?),
        };
        let mut process = Process::spawn(command.stderr(writer))?;
        // It holds the pipe's other end, which would keep the pipe from ever closing.
        drop(command);

        let mut kept = VecDeque::new();
        let read = async {
            let mut lines = BufReader::new(smol::Async::new(reader)?).split(b'\n');
            while let Some(line) = lines.try_next().await? {
                let line = String::from_utf8_lossy(&line).into_owned();
                if let Some(on_line) = self.on_line {
                    on_line(&line);
                }
                kept.push_back(line);
                kept.drain(..kept.len().saturating_sub(LINES_KEPT));
            }
            io::Result::Ok(())
        };
        // The command is asked to stop and is still read to the end, so that it can tidy up.
        let stop = async {
            cancel.cancelled().await;
            process.signal(Signal::TERM);
            std::future::pending().await
        };
        smol::future::or(stop, read).await?;
        Ok((process.wait().await?.success(), kept))
    }
}
