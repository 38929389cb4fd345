//! One process of an outside tool, bounded in time and output, and never left running.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rex_oci::signals;
use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};
use smol::Timer;
use smol::future::FutureExt;
use smol::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use smol::process::Child;

use crate::workflow::relay::MARK;

/// How much of the end of standard error explains a failure.
const STDERR_KEPT: usize = 4096;
/// An event lists every file that its job made.
const LONGEST_EVENT: u64 = 64 << 20;
/// How long a tool has, once asked to stop, to remove its containers: three tries of ten seconds.
const TIME_TO_TIDY: Duration = Duration::from_secs(35);
/// How long the pipes may stay open after the exit, held by something that the tool started.
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub bytes: u64,
    /// How long it is left to finish by itself when the run is stopped.
    pub grace: Duration,
}

/// Each completes a sentence about the tool.
#[derive(Debug, thiserror::Error)]
pub enum Breach {
    #[error("cannot be run: {0}")]
    Io(#[from] io::Error),
    #[error("did not finish in {:.1} s", .0.as_secs_f32())]
    Time(Duration),
    #[error("printed more than {0} bytes")]
    Size(u64),
    #[error("printed what is not UTF-8")]
    NotText,
    #[error("failed ({0})\n{1}")]
    Failed(ExitStatus, String),
    #[error("was stopped")]
    Stopped,
}

/// What the command prints, given `input`. It is stopped when `stop` completes, or a signal ends this process.
/// `hear` is given each marked line of its standard error.
pub async fn run(
    command: Command,
    input: String,
    limits: Limits,
    stop: impl Future<Output = ()>,
    hear: impl FnMut(&[u8]),
) -> Result<String, Breach> {
    let _tidy_before_exit = signals::hold();
    let mut child = spawn(command)?;
    let stopped = async {
        stop.or(signals::wait()).await;
        Timer::after(limits.grace).await;
        Err(Breach::Stopped)
    };
    let late = async {
        Timer::after(limits.time).await;
        Err(Breach::Time(limits.time))
    };
    let (stderr, mut said) = (child.stderr.take().ok_or(Breach::Stopped)?, Vec::new());
    let (alive, gone) = smol::channel::bounded::<()>(1);
    let supervise = async {
        let result = stopped.or(late).or(converse(&mut child, input, limits.bytes)).await;
        end(&mut child, limits.time.min(TIME_TO_TIDY)).await;
        drop(alive);
        result
    };
    let drained = async {
        let _ = gone.recv().await;
        Timer::after(TIME_TO_DRAIN).await;
        Ok(())
    };
    // Standard error is read to the very end: a closed pipe would kill a tool that speaks while it tidies up.
    let (result, heard) = smol::future::zip(supervise, drained.or(listen(stderr, &mut said, hear))).await;
    match heard.and(result)? {
        (status, printed) if status.success() => String::from_utf8(printed).map_err(|_| Breach::NotText),
        (status, _) => Err(Breach::Failed(status, String::from_utf8_lossy(&said).trim().into())),
    }
}

fn spawn(mut command: Command) -> io::Result<Child> {
    // In a group of its own, Ctrl-C reaches only us, and our own signal reaches all that the tool started.
    command.process_group(0);
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
    smol::process::Command::from(command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}

async fn converse(child: &mut Child, input: String, limit: u64) -> Result<(ExitStatus, Vec<u8>), Breach> {
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(Breach::Stopped)?;
    let mut printed = Vec::new();
    let send = async move {
        // A tool that does not read its input shows the cause in its status.
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        std::future::pending().await
    };
    let read = async {
        match stdout.take(limit + 1).read_to_end(&mut printed).await? as u64 > limit {
            true => Err(Breach::Size(limit)),
            false => Ok(()),
        }
    };
    let exited = async {
        child.status().await?;
        Timer::after(TIME_TO_DRAIN).await;
        Ok(())
    };
    read.or(send).or(exited).await?;
    Ok((child.status().await?, printed))
}

/// Passes on marked lines, and keeps the end of all else.
async fn listen(
    stream: impl AsyncRead + Unpin,
    kept: &mut Vec<u8>,
    mut hear: impl FnMut(&[u8]),
) -> Result<(), Breach> {
    let mut stream = BufReader::with_capacity(64 << 10, stream);
    loop {
        if (&mut stream).take(64 << 10).read_until(MARK, kept).await? == 0 {
            return Ok(());
        }
        if kept.pop_if(|last| *last == MARK).is_some() {
            let mut line = Vec::new();
            (&mut stream).take(LONGEST_EVENT).read_until(b'\n', &mut line).await?;
            hear(line.trim_ascii_end());
        }
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
        // A flood is always ready to be read, and must not keep the deadline from being seen.
        smol::future::yield_now().await;
    }
}

/// Asks the tool to stop, and makes it stop after `patience`.
async fn end(child: &mut Child, patience: Duration) {
    for signal in [Signal::TERM, Signal::KILL] {
        // Until the child is reaped, its ID cannot name another process group.
        let (Ok(None), Some(group)) = (child.try_status(), Pid::from_raw(child.id() as i32)) else { return };
        let _ = kill_process_group(group, signal);
        async { drop(child.status().await) }.or(async { _ = Timer::after(patience).await }).await;
    }
}
