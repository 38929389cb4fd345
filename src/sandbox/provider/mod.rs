//! Providers: the mechanics of making a container. Docker and runc are driven through their command lines.

mod docker;
pub(crate) mod native;
mod runc;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rex_image::{ImageStore, UnpackedImages};
use rex_job::{Enforcement, Feature, ImageId, JobFailure, Limits, OciPlatform, Result, Status, layout};
use rex_process::Process;
use serde::{Deserialize, Serialize};

use crate::bundle::SHARED_WORKER;

/// The files in `/sys` from which the C library learns how many processors there are.
const CPU_LIST: &str = "/sys/devices/system/cpu/online";

/// Files that tell of the host, or that control it. Docker hides the same.
const MASKED: [&str; 12] = [
    "/proc/acpi",
    "/proc/asound",
    "/proc/interrupts",
    "/proc/kcore",
    "/proc/keys",
    "/proc/latency_stats",
    "/proc/sched_debug",
    "/proc/scsi",
    "/proc/timer_list",
    "/proc/timer_stats",
    "/sys/devices/virtual/powercap",
    "/sys/firmware",
];
const READ_ONLY: [&str; 5] = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderKind {
    Docker,
    Runc,
    Native,
    /// Native containers on the nodes of a cluster. On this host it has the images of `Native`.
    Slurm,
}

/// What providers need to know of this host and its user.
#[derive(Clone, Debug)]
pub struct Host {
    pub images: UnpackedImages,
    /// The `rex` binary that serves as the worker.
    pub worker: PathBuf,
    /// The folders of `PATH`.
    pub search_path: Vec<PathBuf>,
    /// `USER`, for one who is not in `/etc/passwd`.
    pub user: Option<String>,
    /// `XDG_RUNTIME_DIR`.
    pub runtime_dir: Option<OsString>,
}

impl ProviderKind {
    /// Those that make containers on this host.
    pub const ALL: [Self; 3] = [Self::Docker, Self::Runc, Self::Native];

    /// Asks nothing of the host yet.
    pub fn provider(self, host: &Host) -> Arc<dyn Provider> {
        match self {
            Self::Docker => Arc::new(docker::Docker::default()),
            Self::Runc => Arc::new(runc::Runc::new(host.clone())),
            Self::Native | Self::Slurm => Arc::new(native::Native::new(host.clone())),
        }
    }

    pub(crate) fn contract(self) -> &'static str {
        match self {
            Self::Docker => "rex.docker-engine/v1",
            Self::Runc => "rex.runc/v1",
            Self::Native | Self::Slurm => "rex.native/v1",
        }
    }
}

impl FromStr for ProviderKind {
    type Err = JobFailure;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL
            .into_iter()
            .chain([Self::Slurm])
            .find(|kind| kind.to_string().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            Status::InvalidInput
                .because(format!("the provider is docker, runc, native or slurm, not {name:?}"))
        })
    }
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Docker => "docker",
            Self::Runc => "runc",
            Self::Native => "native",
            Self::Slurm => "slurm",
        })
    }
}

/// What is well, in a few words, or what is not.
pub type Finding = Result<String>;

/// Every method blocks, for a bounded time.
pub trait Provider: Send + Sync {
    fn kind(&self) -> ProviderKind;

    fn images(&self) -> &dyn ImageStore;

    /// Whether this user can make containers with it at all.
    fn answers(&self) -> Result<()>;

    /// Fails unless it can apply every control.
    fn probe(&self, enforcement: Enforcement) -> Result<()>;

    /// All that `rex doctor` can learn of it without running a job.
    fn diagnose(&self) -> Vec<Finding>;

    /// Prepares a container, whose bundle holds the worker and no inputs yet.
    fn create(&self, dir: &ContainerDir, spec: &ContainerSpec) -> Result<()>;

    /// Starts the container. The streams of the process are the worker's.
    fn start(&self, dir: &ContainerDir) -> Result<Process>;

    /// How many containers of one kind to make ahead of their jobs, at most.
    fn spares(&self) -> usize {
        1
    }

    /// Whether to start a container before it has a job. `is_likely` says that one is waiting, or that a chain is under way.
    fn starts_early(&self, _is_likely: bool) -> bool {
        false
    }

    /// Whether this user may take over the files that a job writes on disk.
    fn shares_files(&self) -> bool {
        rustix::process::geteuid().is_root()
    }

    /// The failure to report, if the standard error of the process says that the worker never started.
    fn start_failure(&self, stderr: &[u8]) -> Option<JobFailure>;

    /// How long the process is given to end by itself, once its input is closed.
    fn grace(&self) -> Duration;

    fn state(&self, dir: &ContainerDir, timeout: Duration) -> Option<State>;

    /// Ends and removes a container. True only if it is certainly gone, or never existed.
    fn remove(&self, dir: &ContainerDir) -> bool;
}

/// A container's name, and its places on the host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ContainerDir {
    pub name: String,
    /// Private to the provider. That it exists is the record that there is a container to remove.
    pub folder: PathBuf,
    /// Is mounted at `/bundle`.
    pub bundle: PathBuf,
    /// Is mounted at `/tmp`, if that is on disk.
    pub scratch: PathBuf,
}

impl ContainerDir {
    /// A file that is shown in place of the host's list of processors.
    pub fn cpu_list(&self) -> PathBuf {
        self.bundle.with_file_name("cpus")
    }

    /// The copy of the worker that every bundle of the run links to.
    pub fn shared_worker(&self) -> PathBuf {
        self.folder.with_file_name(SHARED_WORKER).join(layout::WORKER_NAME)
    }

    /// Where the job's named files are staged.
    pub fn staged_files(&self) -> PathBuf {
        self.bundle.join("inputs").join(layout::FILES_INPUT)
    }
}

/// All that must be known to create a container. For most jobs that is nothing about the job itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContainerSpec {
    pub image: ImageId,
    pub platform: OciPlatform,
    pub limits: Limits,
    /// The named files that are mounted, and not copied, by their paths beneath the folder of files.
    #[serde(default)]
    pub large_files: Vec<String>,
}

impl ContainerSpec {
    /// The source and the target of each mount of a large file. They are read-only, and come after `/tmp`.
    fn file_mounts(&self, dir: &ContainerDir) -> impl Iterator<Item = (PathBuf, String)> {
        let staged = dir.staged_files();
        self.large_files.iter().map(move |path| (staged.join(path), format!("{}/{path}", layout::FILES)))
    }

    /// Whether the job is kept to some of the processors, and told only of those.
    pub fn has_own_cpus(&self) -> bool {
        self.limits.enforcement == Enforcement::Best
    }

    fn shows_cpu_list(&self) -> bool {
        self.has_own_cpus() && Path::new(CPU_LIST).exists()
    }

    /// The options of `/tmp` other than its size.
    fn scratch_options(&self) -> &'static str {
        if self.limits.executable_scratch { "nosuid,nodev,exec" } else { "nosuid,nodev,noexec" }
    }

    fn cpu_quota(&self) -> u64 {
        self.limits.cpu_millis * layout::CPU_PERIOD / 1000
    }
}

/// One observation of a container.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub terminal: bool,
    pub oom_killed: bool,
    pub exit_code: Option<i64>,
}

/// Something that a provider must offer.
struct Requirement {
    what: &'static str,
    is_met: bool,
    /// What the host lacks if it is not.
    feature: Feature,
}

impl Requirement {
    fn new(what: &'static str, is_met: bool, feature: Feature) -> Self {
        Self { what, is_met, feature }
    }

    /// `refusal` words the failure.
    fn finding(&self, refusal: fn(&str) -> String) -> Finding {
        match self.is_met {
            true => Ok(format!("offers {}", self.what)),
            false => Err(JobFailure::lacks(self.feature, refusal(self.what))),
        }
    }
}

/// Whether files must be relabelled before a container may read them.
pub(crate) fn host_has_selinux() -> bool {
    Path::new("/sys/fs/selinux/enforce").exists()
}
