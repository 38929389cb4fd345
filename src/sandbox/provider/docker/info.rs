//! What `docker info` says of the daemon, and whether that is enough.

use rex_image::docker::{ENGINE_TIMEOUT, ask, command, mentions};
use rex_job::{Enforcement, Feature, JobFailure, Result};
use serde::Deserialize;

use crate::provider::{Finding, Requirement, host_has_selinux};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Info {
    server_version: String,
    docker_root_dir: String,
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
        let answer = ask(&mut command(["info", "--format={{json .}}"]), ENGINE_TIMEOUT)?;
        let info: Self = serde_json::from_slice(&answer.stdout).map_err(|_| no_daemon(&answer.stderr))?;
        if info.podman_host.is_some() {
            return Err(JobFailure::lacks(
                Feature::DockerEngine,
                "`docker` is Podman, which rex cannot drive",
            ));
        }
        // These can come with exit status 0.
        match &info.server_errors {
            Some(errors) if !errors.is_empty() => Err(no_daemon(errors.join("\n").as_bytes())),
            _ if !answer.succeeded => Err(no_daemon(&answer.stderr)),
            _ => Ok(info),
        }
    }

    /// The settings of one of the daemon's security options, such as `seccomp` or `rootless`.
    fn security_option(&self, name: &str) -> Option<&str> {
        self.security_options.iter().flatten().find_map(|option| {
            let (first, settings) = option.split_once(',').unwrap_or((option, ""));
            (first.strip_prefix("name=") == Some(name)).then_some(settings)
        })
    }

    /// The daemon's version, and what is unusual about it.
    pub fn describe(&self) -> Vec<String> {
        let mut notes = vec![format!("Docker {} answers", self.server_version)];
        if self.security_option("rootless").is_some() {
            notes.push("is rootless: jobs run under one of your subordinate IDs".into());
        }
        if self.security_option("userns").is_some() {
            notes.push("remaps users: jobs run under a subordinate ID".into());
        }
        if self.security_option("selinux").is_some() || host_has_selinux() {
            notes.push(
                "runs under SELinux: staged files are relabelled, so the store's path may hold no colon"
                    .into(),
            );
        }
        notes
    }

    pub fn requirements(&self, enforcement: Enforcement) -> Vec<Finding> {
        let is_rootless = self.security_option("rootless").is_some();
        let cgroups = if is_rootless { Feature::DelegatedCgroups } else { Feature::Cgroups };
        let has_seccomp =
            matches!(self.security_option("seccomp"), Some("profile=default" | "profile=builtin"));
        let mut requirements = vec![
            Requirement::new("Linux containers", self.os_type == "linux", Feature::LinuxContainers),
            Requirement::new("its built-in seccomp profile", has_seccomp, Feature::DefaultSeccompProfile),
            Requirement::new(
                "no-new-privileges",
                !self.docker_root_dir.starts_with("/var/snap/"),
                Feature::UnconfinedDaemon,
            ),
        ];
        if enforcement == Enforcement::Kernel {
            requirements.extend([
                Requirement::new("a memory limit", self.memory_limit, cgroups),
                Requirement::new("a swap limit", self.swap_limit, cgroups),
                Requirement::new("a CPU quota", self.cpu_cfs_quota && self.cpu_cfs_period, cgroups),
                Requirement::new("a process limit", self.pids_limit, cgroups),
            ]);
        }
        requirements
            .iter()
            .map(|it| it.finding(|what| format!("this Docker daemon does not offer {what}")))
            .collect()
    }
}

fn no_daemon(stderr: &[u8]) -> JobFailure {
    let failure = if mentions(stderr, "permission denied") {
        JobFailure::lacks(Feature::DockerAccess, "this user may not use the Docker daemon")
    } else {
        JobFailure::lacks(Feature::DockerDaemon, "no Docker daemon answers")
    };
    failure.quoting(stderr)
}
