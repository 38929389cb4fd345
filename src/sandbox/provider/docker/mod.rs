//! Docker Engine, through its command line.

mod info;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use rex_image::docker::{ENGINE_TIMEOUT, ask, command, mentions, remove_container};
use rex_image::{DockerImages, ImageStore};
use rex_job::{Cause, Context, Enforcement, Feature, JobFailure, OciImage, Result, layout};
use rex_process::{Process, piped};
use serde::Deserialize;

use self::info::Info;
use super::{
    CPU_LIST, ContainerDir, ContainerSpec, Finding, Provider, ProviderKind, State, host_has_selinux,
};
use crate::bundle::worker_command;

/// Every container carries this label, whose value is the folder of its run.
const RUN_LABEL: &str = "org.rex.run";

#[derive(Default)]
pub struct Docker {
    /// Once the daemon has answered.
    info: OnceLock<Info>,
}

impl Docker {
    fn info(&self) -> Result<&Info> {
        if let Some(info) = self.info.get() {
            return Ok(info);
        }
        let info = Info::read()?;
        Ok(self.info.get_or_init(|| info))
    }
}

impl Provider for Docker {
    fn kind(&self) -> ProviderKind {
        ProviderKind::Docker
    }

    fn images(&self) -> &dyn ImageStore {
        &DockerImages
    }

    fn answers(&self) -> Result<()> {
        self.info().map(drop)
    }

    fn probe(&self, enforcement: Enforcement) -> Result<()> {
        self.info()?.requirements(enforcement).into_iter().try_for_each(|finding| finding.map(drop))
    }

    fn diagnose(&self) -> Vec<Finding> {
        let info = match self.info() {
            Ok(info) => info,
            Err(failure) => return vec![Err(failure)],
        };
        let mut findings: Vec<_> = info.describe().into_iter().map(Ok).collect();
        if is_remote() {
            let message = "the Docker daemon is remote, so it cannot mount this host's store";
            findings.push(Err(JobFailure::lacks(Feature::LocalDaemon, message)));
        }
        findings.extend(info.requirements(Enforcement::Kernel));
        findings
    }

    fn create(&self, dir: &ContainerDir, spec: &ContainerSpec) -> Result<()> {
        let limits = &spec.limits;
        let mut run_label = OsString::from(format!("--label={RUN_LABEL}="));
        run_label.push(dir.folder.parent().unwrap_or(&dir.folder));
        let mut create = command(["create", "--pull=never", "--interactive", "--name", &dir.name]);
        create
            .args(["--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"])
            .args(["--network=none", "--ipc=private", "--cgroupns=private", "--init=false"])
            .args(["--restart=no", "--no-healthcheck", "--log-driver=none", "--ulimit=core=0"])
            .args([
                format!("--platform={}", spec.platform),
                format!("--user={0}:{0}", layout::USER),
                format!("--hostname={}", layout::HOSTNAME),
                format!("--memory={}", limits.memory_bytes),
                format!("--memory-swap={}", limits.memory_bytes),
                format!("--cpu-period={}", layout::CPU_PERIOD),
                format!("--cpu-quota={}", spec.cpu_quota()),
                format!("--pids-limit={}", limits.pids),
                format!("--shm-size={}", limits.mount_size(limits.shared_memory_bytes)),
            ])
            .args(mounts(dir, spec).cannot("describe the container")?)
            .arg(run_label);
        let worker = worker_command(dir);
        create.args(["--workdir=/", "--entrypoint", &worker[0], spec.image.as_str()]).args(&worker[1..]);
        let answer = ask(&mut create, ENGINE_TIMEOUT)?;
        if answer.succeeded {
            return Ok(());
        }
        let failure = if mentions(&answer.stderr, "no such image") {
            let image = OciImage::new("", spec.image.as_str(), spec.platform);
            JobFailure {
                message: "the image was removed during the run".into(),
                ..DockerImages.missing(&image)
            }
        } else if mentions(&answer.stderr, "invalid mount config") {
            let message = "the Docker daemon cannot see this run's files, so it is remote or confined";
            JobFailure::lacks(Feature::LocalDaemon, message)
        } else {
            JobFailure::unavailable("Docker refused to create the container", Cause::EngineFault)
        };
        Err(failure.quoting(&answer.stderr))
    }

    fn start(&self, dir: &ContainerDir) -> Result<Process> {
        let mut start = command(["start", "--attach", "--interactive", &dir.name]);
        Process::spawn(piped(&mut start)).cannot("start the container")
    }

    /// A start spends part of its time waiting for the kernel and the disk, which other starts can use. But it costs
    /// too much to risk on a first guess, and under SELinux it is what relabels the inputs.
    fn starts_early(&self, is_likely: bool) -> bool {
        is_likely && !host_has_selinux()
    }

    fn start_failure(&self, stderr: &[u8]) -> Option<JobFailure> {
        mentions(stderr, "error response from daemon")
            .then(|| JobFailure::unavailable("the engine could not start the container", Cause::EngineFault))
    }

    fn grace(&self) -> Duration {
        Duration::ZERO
    }

    fn state(&self, dir: &ContainerDir, timeout: Duration) -> Option<State> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reported {
            running: bool,
            status: String,
            #[serde(rename = "OOMKilled")]
            oom_killed: bool,
            exit_code: i64,
        }
        let mut inspect = command(["container", "inspect", "--format={{json .State}}", &dir.name]);
        let answer = ask(&mut inspect, timeout).ok().filter(|answer| answer.succeeded)?;
        // Going through a map refuses a JSON array, which serde would take for a struct.
        let fields: serde_json::Map<_, _> = serde_json::from_slice(&answer.stdout).ok()?;
        let state: Reported = serde_json::from_value(fields.into()).ok()?;
        let terminal = !state.running && matches!(&*state.status, "exited" | "dead");
        Some(State { terminal, oom_killed: state.oom_killed, exit_code: Some(state.exit_code) })
    }

    fn remove(&self, dir: &ContainerDir) -> bool {
        remove_container(&dir.name)
    }
}

/// The current context takes `DOCKER_HOST` into account.
fn is_remote() -> bool {
    let mut inspect = command(["context", "inspect", "--format={{.Endpoints.docker.Host}}"]);
    let Ok(answer) = ask(&mut inspect, ENGINE_TIMEOUT) else { return false };
    let endpoint = String::from_utf8_lossy(&answer.stdout);
    let local = ["unix://", "tcp://localhost:", "tcp://127.0.0.1:", "tcp://[::1]:"];
    endpoint.contains("://") && !local.iter().any(|prefix| endpoint.starts_with(prefix))
}

/// The options for the container's mounts. It writes the small files that some of them show.
fn mounts(dir: &ContainerDir, spec: &ContainerSpec) -> std::io::Result<Vec<OsString>> {
    let mut mounts = vec![bind(&dir.bundle, layout::BUNDLE, Access::ReadOnly)];
    // Docker cannot make a folder `noexec`, so the worker sees to that.
    mounts.push(if spec.limits.disk_bytes.is_some() {
        bind(&dir.scratch, layout::SCRATCH, Access::ReadWrite)
    } else {
        let size = spec.limits.mount_size(spec.limits.scratch_bytes);
        format!("--tmpfs={}:rw,{},mode=1777,size={size}", layout::SCRATCH, spec.scratch_options()).into()
    });
    for (target, text) in layout::NAME_FILES {
        let source = dir.bundle.with_file_name(target.trim_start_matches("/etc/"));
        fs::write(&source, text)?;
        fs::set_permissions(&source, Permissions::from_mode(0o644))?;
        mounts.push(bind(&source, target, Access::ReadOnly));
    }
    if spec.shows_cpu_list() {
        mounts.push(bind(&dir.cpu_list(), CPU_LIST, Access::ReadOnly));
    }
    mounts.extend(spec.file_mounts(dir).map(|(source, target)| bind(&source, &target, Access::ReadOnly)));
    Ok(mounts)
}

#[derive(PartialEq)]
enum Access {
    ReadOnly,
    ReadWrite,
}

fn bind(source: &Path, target: &str, access: Access) -> OsString {
    let source = source.as_os_str().as_bytes();
    let argument = if host_has_selinux() {
        // Only this form can relabel.
        let mode = if access == Access::ReadOnly { "ro" } else { "rw" };
        [b"--volume=", source, format!(":{target}:{mode},z").as_bytes()].concat()
    } else {
        // One CSV record, in which the paths may hold commas and quotes.
        let quoted = source.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..]);
        let target = target.replace('"', "\"\"");
        let rest = format!(
            "\",\"target={target}\",readonly={},bind-propagation=rprivate",
            access == Access::ReadOnly
        );
        [b"--mount=type=bind,\"source=", &quoted[..], rest.as_bytes()].concat()
    };
    OsString::from_vec(argument)
}
