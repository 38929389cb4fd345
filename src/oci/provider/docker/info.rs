//! What `docker info` says of the daemon, and whether that is enough.

use serde::Deserialize;

use super::{ask, command, no_daemon};
use crate::error::Result;
use crate::provider::{ENGINE_TIMEOUT, Requirement, judge, unavailable};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Info {
    pub server_version: String,
    pub docker_root_dir: String,
    #[serde(rename = "OSType")]
    os_type: String,
    server_errors: Option<Vec<String>>,
    security_options: Option<Vec<String>>,
    memory_limit: bool,
    swap_limit: bool,
    cpu_cfs_quota: bool,
    cpu_cfs_period: bool,
    pids_limit: bool,
    /// Only Podman has this.
    #[serde(rename = "host")]
    podman_host: Option<serde::de::IgnoredAny>,
}

impl Info {
    pub fn read() -> Result<Self> {
        let answer = ask(command().args(["info", "--format={{json .}}"]), ENGINE_TIMEOUT)?;
        let info: Self = serde_json::from_slice(&answer.stdout).map_err(|_| no_daemon(&answer.stderr))?;
        if info.podman_host.is_some() {
            return Err(unavailable("`docker` is Podman, which rex cannot drive")
                .hint("install runc and pass `--provider runc`, or install Docker Engine"));
        }
        // These can come with exit status 0.
        match &info.server_errors {
            Some(errors) if !errors.is_empty() => Err(no_daemon(errors.join("\n").as_bytes())),
            _ if !answer.succeeded => Err(no_daemon(&answer.stderr)),
            _ => Ok(info),
        }
    }

    /// The settings of one of the daemon's security options, such as `seccomp` or `rootless`.
    pub fn security_option(&self, name: &str) -> Option<&str> {
        self.security_options.iter().flatten().find_map(|option| {
            let (first, settings) = option.split_once(',').unwrap_or((option, ""));
            (first.strip_prefix("name=") == Some(name)).then_some(settings)
        })
    }

    /// Each thing that the daemon must offer, with the reason if it does not.
    pub fn requirements(&self) -> Vec<Requirement> {
        let cgroups = if self.security_option("rootless").is_some() {
            "rootless Docker needs cgroup v2, and `Delegate=cpu memory pids` in a drop-in for user@.service"
        } else {
            "boot with `cgroup_enable=memory swapaccount=1`, or with cgroup v2"
        };
        let requirements = [
            ("Linux containers", self.os_type == "linux", "switch Docker to Linux containers"),
            ("a memory limit", self.memory_limit, cgroups),
            ("a swap limit", self.swap_limit, cgroups),
            ("a CPU quota", self.cpu_cfs_quota && self.cpu_cfs_period, cgroups),
            ("a process limit", self.pids_limit, cgroups),
            (
                "its built-in seccomp profile",
                matches!(self.security_option("seccomp"), Some("profile=default" | "profile=builtin")),
                "remove `seccomp-profile` from /etc/docker/daemon.json and restart Docker",
            ),
            (
                "no-new-privileges",
                !self.docker_root_dir.starts_with("/var/snap/"),
                "Docker from a snap cannot; install it from your distribution, or pass `--provider runc`",
            ),
        ];
        judge(&requirements, |what| format!("this Docker daemon does not offer {what}"))
    }
}
