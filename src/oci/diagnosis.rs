//! What `rex doctor` can learn of an engine without running a job.

use std::process::Command;

use crate::error::{Context, Result};
use crate::pipes;
use crate::provider::docker::{self, info::Info};
use crate::provider::{ENGINE_TIMEOUT, ProviderKind, host_has_selinux, runc, unavailable};

/// What is well, in a few words, or what is not and how to mend it.
pub type Finding = Result<String>;

/// Examines the engine and each control that it must enforce.
pub fn diagnose(provider: ProviderKind) -> Vec<Finding> {
    let (mut findings, requirements) = match provider {
        ProviderKind::Docker => match Info::read() {
            Ok(info) => (describe_docker(&info), info.requirements()),
            Err(error) => return vec![Err(error)],
        },
        ProviderKind::Runc => (vec![describe_runc()], runc::requirements()),
    };
    findings.extend(requirements.into_iter().map(|(what, met)| met.map(|()| format!("offers {what}"))));
    findings
}

fn describe_docker(info: &Info) -> Vec<Finding> {
    let mut findings = vec![Ok(format!("Docker {} answers", info.server_version))];
    let notes = [
        (
            info.security_option("rootless").is_some(),
            "is rootless: jobs run under one of your subordinate IDs",
        ),
        (info.security_option("userns").is_some(), "remaps users: jobs run under a subordinate ID"),
        (
            info.security_option("selinux").is_some() || host_has_selinux(),
            "runs under SELinux: staged files are relabelled, so the store's path may hold no colon",
        ),
    ];
    findings.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| Ok(note.into())));
    if is_remote() {
        let error = unavailable("the Docker daemon is remote, so it cannot mount this host's store");
        findings
            .push(Err(error
                .hint("unset DOCKER_HOST and run `docker context use default`, or pass `--provider runc`")));
    }
    findings
}

/// The current context takes `DOCKER_HOST` into account.
fn is_remote() -> bool {
    let arguments = ["context", "inspect", "--format={{.Endpoints.docker.Host}}"];
    let answer = docker::ask(docker::command().args(arguments), ENGINE_TIMEOUT);
    let endpoint =
        answer.map(|answer| String::from_utf8_lossy(&answer.stdout).into_owned()).unwrap_or_default();
    let local = ["unix://", "tcp://localhost:", "tcp://127.0.0.1:", "tcp://[::1]:"];
    endpoint.contains("://") && !local.iter().any(|prefix| endpoint.starts_with(prefix))
}

fn describe_runc() -> Finding {
    let answer =
        pipes::ask(Command::new(runc::program()?).arg("--version"), ENGINE_TIMEOUT).cannot("run runc")?;
    let text = String::from_utf8_lossy(&answer.stdout);
    let version = text.lines().next().and_then(|line| line.strip_prefix("runc version ")).unwrap_or("0");
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers < vec![1, 1] || !text.contains("libseccomp") {
        let error = unavailable("runc must be 1.1 or later, and built with seccomp");
        return Err(error.hint("install your distribution's runc").quoting(&answer.stdout));
    }
    Ok(format!("runc {version} is installed{}", if runc::is_rootless() { ", and runs rootless" } else { "" }))
}
