//! Docker Engine, through its command line.

pub(crate) mod info;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use self::info::Info;
use super::{ENGINE_TIMEOUT, Provider, Shape, Site, State, host_has_selinux, mentions, unavailable};
use crate::error::{JobError, Result, Status};
use crate::image::ImageFacts;
use crate::layout;
use crate::pipes::{self, Answer};

/// Every container carries this label, whose value is the folder of its run.
const RUN_LABEL: &str = "org.rex.run";

pub struct Docker;

pub fn command() -> Command {
    Command::new("docker")
}

pub fn ask(command: &mut Command, timeout: Duration) -> Result<Answer> {
    pipes::ask(command, timeout).map_err(|error| match error.kind() {
        ErrorKind::NotFound => unavailable("the `docker` command is not installed")
            .hint("install Docker Engine or runc (`sudo apt install runc`), then run `rex setup`"),
        ErrorKind::TimedOut => unavailable(format!("Docker did not answer within {} s", timeout.as_secs())),
        _ => unavailable(format!("cannot run `docker`: {error}")),
    })
}

fn no_daemon(stderr: &[u8]) -> JobError {
    let error = if mentions(stderr, "permission denied") {
        unavailable("this user may not use the Docker daemon")
            .hint("run `sudo usermod -aG docker $USER` and log in again, then `rex doctor`")
    } else {
        unavailable("no Docker daemon answers")
            .hint("start it with `sudo systemctl start docker`, then run `rex doctor`")
    };
    error.quoting(stderr)
}

impl Provider for Docker {
    fn answers(&self) -> Result<()> {
        Info::read().map(drop)
    }

    fn probe(&self) -> Result<()> {
        Info::read()?.requirements().into_iter().try_for_each(|(_, met)| met)
    }

    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>> {
        let answer = ask(command().args(["image", "inspect", "--", reference]), ENGINE_TIMEOUT)?;
        if let Ok([facts]) = serde_json::from_slice::<[ImageFacts; 1]>(&answer.stdout) {
            return Ok(Some(facts));
        }
        if mentions(&answer.stderr, "no such image") {
            return Ok(None);
        }
        self.answers()?;
        Err(unavailable("Docker cannot describe the image").quoting(&answer.stderr))
    }

    fn create(&self, site: &Site, Shape { image, resources }: &Shape) -> Result<()> {
        let mut run_label = OsString::from(format!("--label={RUN_LABEL}="));
        run_label.push(site.folder.parent().unwrap_or(&site.folder));
        let mut create = command();
        create
            .args(["create", "--pull=never", "--interactive", "--name", &site.name])
            .args(["--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"])
            .args(["--network=none", "--ipc=private", "--cgroupns=private", "--init=false"])
            .args(["--restart=no", "--no-healthcheck", "--log-driver=none", "--ulimit=core=0"])
            .args([
                format!("--platform={}", image.platform),
                format!("--user={0}:{0}", layout::USER),
                format!("--hostname={}", layout::HOSTNAME),
                format!("--memory={}", resources.memory_bytes),
                format!("--memory-swap={}", resources.memory_bytes),
                format!("--cpu-period={}", layout::CPU_PERIOD),
                format!("--cpu-quota={}", resources.cpu_millis * layout::CPU_PERIOD / 1000),
                format!("--pids-limit={}", resources.pids),
                format!("--shm-size={}", layout::SHARED_MEMORY_BYTES),
                format!(
                    "--tmpfs={}:rw,nosuid,nodev,noexec,mode=1777,size={}",
                    layout::SCRATCH,
                    resources.scratch_bytes
                ),
            ])
            .args([bundle_mount(&site.bundle()), run_label]);
        let worker = crate::staging::worker_command(site);
        create.args(["--workdir=/", "--entrypoint", &worker[0], image.id.as_str()]).args(&worker[1..]);
        let answer = ask(&mut create, ENGINE_TIMEOUT)?;
        if answer.succeeded {
            return Ok(());
        }
        let error = if mentions(&answer.stderr, "no such image") {
            Status::RuntimeImageUnavailable
                .because("the image was removed during the run")
                .hint("run `rex setup`")
        } else if mentions(&answer.stderr, "bind source path does not exist") {
            unavailable("the Docker daemon cannot see the store, so it is remote or confined")
        } else {
            unavailable("Docker refused to create the container")
        };
        Err(error.quoting(&answer.stderr))
    }

    fn attach(&self, site: &Site) -> Command {
        let mut start = command();
        start.args(["start", "--attach", "--interactive", &site.name]);
        start
    }

    fn failed_to_start(&self, stderr: &[u8]) -> bool {
        mentions(stderr, "error response from daemon")
    }

    fn grace(&self) -> Duration {
        Duration::ZERO
    }

    fn final_state(&self, site: &Site, timeout: Duration) -> Option<State> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reported {
            running: bool,
            status: String,
            #[serde(rename = "OOMKilled")]
            oom_killed: bool,
            exit_code: i64,
        }
        let arguments = ["container", "inspect", "--format={{json .State}}", &site.name];
        let answer = ask(command().args(arguments), timeout).ok().filter(|answer| answer.succeeded)?;
        // Going through a map refuses a JSON array, which serde would take for a struct.
        let fields: serde_json::Map<_, _> = serde_json::from_slice(&answer.stdout).ok()?;
        let state: Reported = serde_json::from_value(fields.into()).ok()?;
        let terminal = !state.running && matches!(&*state.status, "exited" | "dead");
        Some(State { terminal, oom_killed: state.oom_killed, exit_code: Some(state.exit_code) })
    }

    fn remove(&self, site: &Site) -> bool {
        ask(command().args(["rm", "--force", "--volumes", &site.name]), ENGINE_TIMEOUT)
            .is_ok_and(|answer| answer.succeeded || mentions(&answer.stderr, "no such container"))
    }
}

fn bundle_mount(source: &Path) -> OsString {
    let source = source.as_os_str().as_bytes();
    let argument = if host_has_selinux() {
        // Only this form can relabel.
        [b"--volume=", source, format!(":{}:ro,z", layout::BUNDLE).as_bytes()].concat()
    } else {
        // One CSV record, in which the path may hold commas and quotes.
        let quoted = source.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..]);
        let rest = format!("\",target={},readonly,bind-propagation=rprivate", layout::BUNDLE);
        [b"--mount=type=bind,\"source=", &quoted[..], rest.as_bytes()].concat()
    };
    OsString::from_vec(argument)
}
