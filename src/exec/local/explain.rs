//! Names what went wrong with a job, from what its worker saw.

use rex_job::{Attempt, Cause, JobFailure, JobOutput, Limit, Status, layout};
use rex_sandbox::protocol::{Control, Ending, Refusal};

pub fn explain(attempt: &Attempt, refusal: Refusal) -> JobFailure {
    let program = attempt.spec.program();
    match refusal {
        Refusal::Timeout => limit_failure(attempt, Limit::Time),
        Refusal::OutOfMemory => limit_failure(attempt, Limit::Memory),
        Refusal::StreamLimit => limit_failure(attempt, Limit::Streams),
        Refusal::Full(limit) => limit_failure(attempt, limit),
        Refusal::DiskFull => Status::ResourceLimit
            .because(format!("`{program}` ran out of disk space"))
            .caused_by(Cause::DiskFull),
        Refusal::CommandTooLong => {
            Status::InvalidInput.because(format!("the arguments of `{program}` are more than Linux allows"))
        }
        Refusal::ProgramMissing => Status::WorkerFailed
            .because(format!("the image has no program `{program}`"))
            .caused_by(Cause::ProgramMissing),
        Refusal::ProgramNotStarted => Status::WorkerFailed
            .because(format!("`{program}` cannot be executed"))
            .caused_by(Cause::ProgramNotExecutable),
        Refusal::PlanMismatch => Status::WorkerFailed
            .because("the worker refused a plan that does not match its digest or its inputs")
            .caused_by(Cause::EngineSetup),
        Refusal::ControlMissing(control) => {
            let message =
                format!("the engine did not apply {}, so the program was not run", describe(control));
            JobFailure::unavailable(message, Cause::EngineSetup)
        }
    }
}

/// The limit that a program met and outlived, if any.
pub fn limit_reached(attempt: &Attempt, output: &JobOutput, ending: Ending) -> Option<JobFailure> {
    if let Some(limit) = ending.full {
        return Some(limit_failure(attempt, limit));
    }
    let has_failed = output.exit_code != Some(0);
    // A write can fail with no trace but the program's complaint: under a quota, or if it reserves its space first.
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_complaint =
        |line: &&str| line.contains("No space left on device") || line.contains("Disk quota exceeded");
    if let Some(complaint) =
        stderr.lines().find(is_complaint).filter(|_| has_failed || attempt.limits.stop_when_full)
    {
        return Some(match attempt.limits.disk_bytes {
            _ if complaint.contains(layout::SHARED_MEMORY) => limit_failure(attempt, Limit::SharedMemory),
            Some(_) => explain(attempt, Refusal::DiskFull),
            None => limit_failure(attempt, Limit::Scratch),
        });
    }
    (has_failed && ending.pids_exhausted).then(|| limit_failure(attempt, Limit::Processes))
}

fn limit_failure(attempt: &Attempt, limit: Limit) -> JobFailure {
    let fault = match limit {
        Limit::Time => "ran out of time",
        Limit::Memory => "ran out of memory",
        Limit::Processes => "ran out of processes and threads",
        Limit::Scratch => "filled its scratch space",
        Limit::Disk => "filled its disk space",
        Limit::SharedMemory => "filled its shared memory, /dev/shm",
        Limit::Streams | Limit::Log => "printed too much",
        Limit::Request | Limit::Cpu => "passed a limit",
    };
    attempt.limits.failure(limit, format!("`{}` {fault}", attempt.spec.program()))
}

fn describe(control: Control) -> &'static str {
    match control {
        Control::User => "the unprivileged user",
        Control::Capabilities => "the dropping of capabilities",
        Control::NoNewPrivileges => "no-new-privileges",
        Control::Seccomp => "a seccomp filter",
        Control::ReadOnlyMounts => "the read-only mounts",
        Control::Scratch => "the bounds on scratch space",
        Control::Memory => "the limit on memory and swap",
        Control::Cpu => "the CPU quota",
        Control::Pids => "the limit on processes",
    }
}
