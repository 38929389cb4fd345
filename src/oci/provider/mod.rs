//! Providers: the launch mechanics behind a plan. Each drives an engine's command line.

pub(crate) mod docker;
pub(crate) mod runc;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use crate::environment;
use crate::error::{JobError, Result, Status};
use crate::image::ImageFacts;
use crate::plan::PlanImage;
use crate::policy::Resources;

/// The time allowed for each probe, inspection, creation and removal.
pub(crate) const ENGINE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderKind {
    Docker,
    Runc,
}

impl ProviderKind {
    pub const ALL: [Self; 2] = [Self::Docker, Self::Runc];

    /// `chosen`, or else the provider that `REX_PROVIDER` names, if any.
    pub fn or_from_environment(chosen: Option<Self>) -> Result<Option<Self>> {
        let named = || Some(environment::variable("REX_PROVIDER")?.to_string_lossy().parse());
        chosen.map(Ok).or_else(named).transpose().map_err(|error: JobError| JobError {
            message: format!("REX_PROVIDER: {}", error.message),
            ..error
        })
    }

    pub(crate) fn contract(self) -> &'static str {
        match self {
            Self::Docker => "rex.docker-engine/v1",
            Self::Runc => "rex.runc/v1",
        }
    }

    pub(crate) fn provider(self) -> &'static dyn Provider {
        match self {
            Self::Docker => &docker::Docker,
            Self::Runc => &runc::Runc,
        }
    }
}

impl FromStr for ProviderKind {
    type Err = JobError;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            Status::InvalidInput.because(format!("the provider is docker or runc, not {name:?}"))
        })
    }
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Docker => "docker",
            Self::Runc => "runc",
        })
    }
}

/// Every method blocks, for a bounded time.
pub(crate) trait Provider: Sync {
    /// Whether there is an engine to talk to at all.
    fn answers(&self) -> Result<()>;

    /// Fails unless the engine can enforce every control.
    fn probe(&self) -> Result<()>;

    /// Looks an image up by ID or name, and never fetches it.
    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>>;

    fn create(&self, site: &Site, shape: &Shape) -> Result<()>;

    /// The command that starts the container, with the worker's streams as its own.
    fn attach(&self, site: &Site) -> Command;

    /// Whether the attached command's standard error says that the engine never started the worker.
    fn failed_to_start(&self, stderr: &[u8]) -> bool;

    /// How long the attached command is given to end by itself before the container is removed.
    fn grace(&self) -> Duration;

    fn final_state(&self, site: &Site, timeout: Duration) -> Option<State>;

    /// Ends and removes a container. True only if it is certainly gone, or never existed.
    fn remove(&self, site: &Site) -> bool;
}

/// A container's name, and its private folder on the host.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub name: String,
    pub folder: PathBuf,
}

impl Site {
    /// The folder that is mounted at `/bundle`.
    pub fn bundle(&self) -> PathBuf {
        self.folder.join("bundle")
    }
}

/// All that must be known to create a container, which is nothing about its job.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub image: PlanImage,
    pub resources: Resources,
}

/// One observation of a container.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub terminal: bool,
    pub oom_killed: bool,
    pub exit_code: Option<i64>,
}

/// Something that an engine must offer, and why it does not.
pub(crate) type Requirement = (&'static str, Result<()>);

/// Each row is what is needed, whether it is offered, and what mends it. `lack` words the refusal.
pub(crate) fn judge(rows: &[(&'static str, bool, &str)], lack: fn(&str) -> String) -> Vec<Requirement> {
    let refusal = |what, hint| unavailable(lack(what)).hint(hint);
    rows.iter()
        .map(|&(what, offered, hint)| (what, offered.then_some(()).ok_or_else(|| refusal(what, hint))))
        .collect()
}

/// Whether files must be relabelled before a container may read them.
pub(crate) fn host_has_selinux() -> bool {
    std::path::Path::new("/sys/fs/selinux/enforce").exists()
}

pub(crate) fn unavailable(message: impl Into<String>) -> JobError {
    Status::BackendUnavailable.because(message).hint("run `rex doctor`")
}

/// Whether an engine's message holds `phrase`, which is in lower case.
pub(crate) fn mentions(stderr: &[u8], phrase: &str) -> bool {
    String::from_utf8_lossy(stderr).to_ascii_lowercase().contains(phrase)
}
