//! Slurm's commands, and the reading of what they print. Each blocks.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use rex_job::{Cause, JobFailure, Result};

/// Slurm gives up on its controller long before this.
const PATIENCE: Duration = Duration::from_secs(180);

/// All that the commands see of the user's environment. Slurm keeps a job's environment where its
/// administrators can read it, and many other variables would change what the commands do or print.
const PASSED_VARIABLES: [&str; 14] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LD_LIBRARY_PATH",
    "KRB5CCNAME",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SBATCH_ACCOUNT",
    "SBATCH_CONSTRAINT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
    "SBATCH_RESERVATION",
    "SBATCH_WCKEY",
];

/// The states in which a job has no processes, or is losing them.
const ENDED_STATES: [&str; 13] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "COMPLETING",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "SPECIAL_EXIT",
    "STAGE_OUT",
    "TIMEOUT",
];

/// Reasons for which a job stays pending until somebody changes it or the cluster.
const HOPELESS_REASONS: [&str; 9] = [
    "AccountNotAllowed",
    "BadConstraints",
    "InvalidAccount",
    "InvalidQOS",
    "MaxMemPerLimit",
    "PartitionConfig",
    "PartitionNodeLimit",
    "PartitionTimeLimit",
    "QOSNotAllowed",
];

/// The user's environment.
#[derive(Clone, Default)]
pub struct Slurm(Vec<(OsString, OsString)>);

/// One line of `squeue`.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// `12`, or `12_3` in an array.
    pub id: String,
    /// What the job itself finds in `SLURM_JOB_ID`.
    pub own_id: String,
    pub state: String,
    pub time_left_ms: Option<u64>,
    pub reason: String,
}

/// How a command that failed may be taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// The controller did not answer, so it may even have done what was asked.
    NoAnswer,
    /// The user has as many jobs as the site allows, or the array is too long.
    TooMany,
    Final,
}

impl Slurm {
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self(variables.into_iter().collect())
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(known, _)| known == name)?;
        value.to_str().filter(|value| !value.is_empty())
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let passed = self.0.iter().filter(|(name, _)| PASSED_VARIABLES.iter().any(|it| name == it));
        let mut command = Command::new(program);
        command.env_clear().envs(passed.cloned());
        command
    }

    /// What a command prints, if it succeeds.
    pub(super) fn ask(&self, program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let answer = match rex_process::ask(self.command(program).args(arguments), PATIENCE) {
            Ok(answer) => answer,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let help = "run rex on a host of the cluster, with Slurm's commands on PATH";
                return Err(failure(format!("Slurm's `{program}` is not on PATH"), help));
            }
            Err(error) => return Err(failure(format!("`{program}` failed: {error}"), ASK_SINFO)),
        };
        if answer.succeeded {
            return Ok(String::from_utf8_lossy(&answer.stdout).into());
        }
        let (stderr, prefix) = (String::from_utf8_lossy(&answer.stderr), format!("{program}: error: "));
        let lines: Vec<_> = stderr.lines().map(|line| line.trim_start_matches(&prefix).trim()).collect();
        let help = if program == "sbatch" { CHECK_SETTINGS } else { ASK_SINFO };
        Err(failure(format!("`{program}` failed: {}", lines.join("; ")), help))
    }

    /// Gives the ID of the job, or of the array.
    pub(super) fn submit(&self, arguments: &[OsString]) -> Result<String> {
        let printed = self.ask("sbatch", arguments)?;
        // A site's wrapper may print more, and a federation adds `;CLUSTER`.
        let mut ids = printed.lines().rev().filter_map(|line| line.trim().split(';').next());
        let id = ids.find(|id| id.parse::<u64>().is_ok());
        id.map(Into::into)
            .ok_or_else(|| failure(format!("`sbatch` gave no job ID: {printed:?}"), CHECK_SETTINGS))
    }

    /// This user's jobs with these names, as far as the controller remembers them. That is one request, and needs no
    /// accounting database.
    pub(super) fn queue(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<Listed>> {
        self.list(&[only_ours(), format!("--name={}", Vec::from_iter(names).join(","))])
    }

    pub(super) fn list(&self, filters: &[String]) -> Result<Vec<Listed>> {
        let options =
            ["--noheader", "--all", "--array", "--states=all", "--format=%i|%A|%T|%L|%r"].map(String::from);
        Ok(self.ask("squeue", &[&options, filters].concat())?.lines().filter_map(Listed::parse).collect())
    }

    /// `which` are IDs, or options that select jobs.
    pub(super) fn cancel(&self, which: &[String]) -> Result<()> {
        let ours = ["--quiet".into(), only_ours()];
        self.ask("scancel", &[&ours, which].concat()).map(drop)
    }
}

fn only_ours() -> String {
    format!("--user={}", rustix::process::getuid().as_raw())
}

const ASK_SINFO: &str = "see whether `sinfo` answers";
pub const CHECK_SETTINGS: &str =
    "check the `slurm` settings in $XDG_CONFIG_HOME/rex/config.json (by default under ~/.config)";

pub fn failure(message: impl Into<String>, help: &str) -> JobFailure {
    JobFailure::unavailable(message, Cause::Cluster(help.into()))
}

impl Refusal {
    /// The commands exit 1 whatever went wrong, so only their words can tell.
    pub fn of(failure: &JobFailure) -> Self {
        let message = failure.message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&["maxsubmit", "grpsubmit", "invalid job array"]) {
            Self::TooMany
        } else if says(&[
            "timed out",
            "unable to contact",
            "temporarily",
            "try again",
            "zero bytes",
            "standby",
        ]) {
            Self::NoAnswer
        } else {
            Self::Final
        }
    }
}

impl Listed {
    fn parse(line: &str) -> Option<Self> {
        let [id, own_id, state, left, reason] = line.splitn(5, '|').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            id: id.into(),
            own_id: own_id.into(),
            state: state.into(),
            time_left_ms: parse_time(left),
            reason: reason.into(),
        })
    }

    pub fn has_ended(&self) -> bool {
        ENDED_STATES.contains(&self.state.as_str())
    }

    /// Whether a plain `squeue` lists it.
    pub fn is_shown(&self) -> bool {
        !self.has_ended() || self.state == "COMPLETING"
    }

    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    /// Whether it is pending for good. A limit for each job, unlike one for each user, is never met by waiting.
    pub fn is_hopeless(&self) -> bool {
        let reason = self.reason.as_str();
        let is_over_limit =
            reason.contains("PerJob") || reason.contains("PerNode") || reason.starts_with("QOSMin");
        // For an account or a QOS that the partition does not allow, Slurm gives a sentence in place of a code.
        let is_not_permitted = reason.contains("use this partition");
        self.is_pending() && (HOPELESS_REASONS.contains(&reason) || is_over_limit || is_not_permitted)
    }
}

/// `[DAYS-][HOURS:]MINUTES:SECONDS`, in milliseconds. `None` for a word such as `UNLIMITED`.
pub fn parse_time(text: &str) -> Option<u64> {
    let (days, clock) = text.trim().split_once('-').unwrap_or(("0", text.trim()));
    let mut seconds = 0;
    for part in clock.splitn(3, ':') {
        seconds = seconds * 60 + u64::from(part.parse::<u32>().ok()?);
    }
    Some((u64::from(days.parse::<u32>().ok()?) * 86_400 + seconds) * 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_times() {
        let times = ["0:07", "59:57", "1:00:00", "2-00:00:30", "UNLIMITED", "INVALID", ""].map(parse_time);
        assert_eq!(
            times,
            [Some(7000), Some(3_597_000), Some(3_600_000), Some(172_830_000), None, None, None]
        );
    }

    #[test]
    fn tells_a_wait_from_a_refusal() {
        let is_hopeless =
            |reason| Listed::parse(&format!("7_1|7|PENDING|1:00|{reason}")).unwrap().is_hopeless();
        assert!(
            ["PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "InvalidQOS"]
                .into_iter()
                .all(is_hopeless)
        );
        assert!(
            !["Resources", "QOSMaxJobsPerUserLimit", "ReqNodeNotAvail, Reserved"]
                .into_iter()
                .any(is_hopeless)
        );

        let refusal = |said: &str| Refusal::of(&failure(said, ""));
        assert_eq!(
            refusal("QOSMaxSubmitJobPerUserLimit; Job violates accounting/QOS policy"),
            Refusal::TooMany
        );
        assert_eq!(refusal("Socket timed out on send/recv operation"), Refusal::NoAnswer);
        assert_eq!(refusal("Invalid account or account/partition combination specified"), Refusal::Final);
    }
}
