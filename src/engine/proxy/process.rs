//! One process of an outside tool, bounded in time and output, and never left running.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rex_job::Cancel;
use rex_process::{Process, piped, sleep, stop_with_us};
use smol::future::FutureExt;

/// How much of the end of standard error explains a failure.
const STDERR_SHOWN: usize = 4096;
/// How long a tool has, once asked to stop, to remove its containers: three tries of ten seconds.
const TIME_TO_TIDY: Duration = Duration::from_secs(35);

#[derive(Clone, Copy)]
pub struct Bounds {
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

pub struct Printed {
    pub stdout: String,
    /// The end of it.
    pub stderr: String,
}

/// What the command prints, given `input`. Its time counts only while `is_working` says so.
pub async fn run(
    mut command: Command,
    input: &str,
    bounds: Bounds,
    cancel: &Cancel,
    is_working: impl Fn() -> bool,
) -> Result<Printed, Breach> {
    stop_with_us(&mut command);
    let mut process = Process::spawn(piped(&mut command))?;
    drop(command);
    process.send_last(input.as_bytes());

    let mut stdout = Vec::new();
    let collect = |chunk: &[u8]| {
        stdout.extend(chunk);
        if stdout.len() as u64 > bounds.bytes { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    };
    let exited = async {
        process.run(collect).await.map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => Breach::Size(bounds.bytes),
            _ => error.into(),
        })
    };
    let stopped = async {
        cancel.cancelled().await;
        sleep(bounds.grace).await;
        Err(Breach::Stopped)
    };
    let late = async {
        const STEPS: u32 = 32;
        for _ in 0..STEPS {
            sleep(bounds.time / STEPS).await;
            while !is_working() {
                sleep(bounds.time / STEPS).await;
            }
        }
        Err(Breach::Time(bounds.time))
    };
    let status = exited.or(stopped).or(late).await;
    process.terminate(bounds.time.min(TIME_TO_TIDY)).await;

    let said = process.stderr();
    let stderr = String::from_utf8_lossy(&said[said.len().saturating_sub(STDERR_SHOWN)..]).trim().into();
    match status? {
        status if status.success() => {
            Ok(Printed { stdout: String::from_utf8(stdout).map_err(|_| Breach::NotText)?, stderr })
        }
        status => Err(Breach::Failed(status, stderr)),
    }
}
