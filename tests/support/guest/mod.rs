//! A second kernel, for what the host's may lack: real NFS, cgroup v2 and a file system that clones.
//!
//! It is user-mode Linux, which `ci/guest` builds once. It has no network, and sees the host only
//! through the folders named in `init.sh`, which also lists what a script can use.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use libtest_mimic::Trial;

use super::{Outcome, REX, Sandbox, images, repository};

/// Trials that boot the guest. They are ignored where it cannot be built, but never with `CI=true`.
pub fn needed(trials: Vec<Trial>) -> Vec<Trial> {
    let is_installed = |program| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(program).exists())
    };
    images::ignored_unless(|| cfg!(target_arch = "x86_64") && is_installed("mmdebstrap"), trials)
}

/// Runs a Bash script as root in a fresh guest. It starts in `/mnt`, which is the sandbox, and
/// stops at the first command that fails. Standard error ends with the line at which it did.
pub fn run(sandbox: &Sandbox, script: &str) -> Outcome {
    // Each guest takes 512 MiB.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

    sandbox.write(".guest/init", include_str!("init.sh"));
    sandbox.write(".guest/script", script);
    sandbox.write(".guest/programs", format!("{REX}\n{}\n", env::current_exe().unwrap().display()));
    let _ = fs::remove_file(sandbox.path(".guest/status"));
    let start = format!(
        "\"mount -t hostfs -o {} none /mnt && exec bash /mnt/.guest/init\"",
        sandbox.path("").display()
    );

    let mut boot = sandbox.command("timeout");
    // The guest's processes are the host's too. A process namespace ends them all with the kernel.
    boot.args(["--signal=KILL", "600", "unshare", "--net", "--pid", "--fork", "--kill-child"]);
    // Root does without a user namespace, in which the guest could not use other users' files.
    boot.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    boot.args(["setsid", "--wait"]).arg(system().join("usr/bin/linux.uml"));
    boot.args([
        "mem=512M",
        "root=/dev/root",
        "rootfstype=hostfs",
        "ro",
        "con=null",
        "con0=null,fd:1",
        "quiet",
    ]);
    boot.arg(format!("rootflags={}", system().display()));
    boot.arg(format!("uml_dir={}", sandbox.path(".guest").display()));
    boot.args(["init=/bin/sh", "--", "-c", &start]);
    // Its memory is a file in this folder.
    let console = Outcome::of(boot.env("TMPDIR", "/dev/shm").stdin(Stdio::null()));

    let read = |name: &str| fs::read_to_string(sandbox.path(".guest").join(name)).unwrap_or_default();
    let (status, stdout, stderr) = (read("status").trim().parse().ok(), read("stdout"), read("stderr"));
    assert!(
        status.is_some(),
        "the guest did not finish:\n{stdout}{stderr}\n{}{}",
        console.stdout,
        console.stderr
    );
    Outcome { status, stdout, stderr }
}

fn system() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| Outcome::of(&mut Command::new(repository("ci/guest"))).exits(0).stdout.trim().into())
}
