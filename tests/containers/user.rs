//! An ordinary user with no Docker, no range of IDs and no entry in `/etc/passwd`, played by root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::unique;
use crate::support::{Outcome, REX, Sandbox, hash_of, images};

pub const ID: u32 = 54_320;
const CGROUPS: &str = "/sys/fs/cgroup";

pub struct User {
    /// The cgroups that were delegated to the user, if any.
    cgroups: Vec<PathBuf>,
}

impl User {
    pub fn new(sandbox: &Sandbox, has_cgroup: bool) -> Self {
        for folder in ["", "tools", "tmp"] {
            chown(sandbox.path(folder), Some(ID), Some(ID)).unwrap();
        }
        Self { cgroups: if has_cgroup { delegate() } else { vec![] } }
    }

    /// `program`, as this user.
    pub fn command(&self, sandbox: &Sandbox, program: &Path) -> Command {
        let enter: String = self
            .cgroups
            .iter()
            .map(|group| format!("echo $$ > '{}/login/cgroup.procs'; ", group.display()))
            .collect();
        let mut command = sandbox.command("sh");
        command
            .arg("-ec")
            .arg(format!(r#"{enter}exec setpriv --reuid={ID} --regid={ID} --clear-groups "$0" "$@""#));
        command.arg(program).env("HOME", sandbox.path("")).env("XDG_DATA_HOME", home().join("data"));
        command
    }

    /// The cgroups that rex has made beneath the user's, and not removed.
    pub fn leftover_cgroups(&self) -> Vec<PathBuf> {
        let folders = self.cgroups.iter().flat_map(|group| [group.clone(), group.join("login")]);
        let children =
            folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
        children.filter(|path| path.is_dir() && !path.ends_with("login")).collect()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        for group in &self.cgroups {
            let _ = fs::remove_dir(group.join("login"));
            let _ = fs::remove_dir(group);
        }
    }
}

/// As systemd does for a user's services: a cgroup of the user's own, with the user's processes in a child of it.
fn delegate() -> Vec<PathBuf> {
    let is_version_2 = Path::new(CGROUPS).join("cgroup.controllers").exists();
    if is_version_2 {
        fs::write(Path::new(CGROUPS).join("cgroup.subtree_control"), "+memory +cpu +pids").unwrap();
    }
    let hierarchies = if is_version_2 { &[""][..] } else { &["memory", "cpu", "pids"] };
    let name = format!("rex-test-{}", unique());
    let groups: Vec<_> =
        hierarchies.iter().map(|hierarchy| Path::new(CGROUPS).join(hierarchy).join(&name)).collect();
    for group in &groups {
        fs::create_dir_all(group.join("login")).unwrap();
        for path in ["", "cgroup.procs", "cgroup.subtree_control", "login"] {
            let _ = chown(group.join(path), Some(ID), Some(ID));
        }
    }
    groups
}

/// A copy of the binary that the user can reach, wherever the repository is.
pub fn rex() -> PathBuf {
    home().join("rex")
}

/// Holds that binary, the archive `qpdf.tar`, and the user's own copy of the image in it. It is kept between runs.
pub fn home() -> &'static Path {
    static HOME: OnceLock<PathBuf> = OnceLock::new();
    HOME.get_or_init(|| {
        let home = PathBuf::from(format!("/var/tmp/rex-test-user-{:.12}", hash_of(REX)));
        fs::create_dir_all(&home).unwrap();
        fs::set_permissions(&home, Permissions::from_mode(0o755)).unwrap();
        chown(&home, Some(ID), Some(ID)).unwrap();
        // Written by another process: a file that this one had open for writing could be busy in a forked test.
        let owner = format!("--owner={ID}");
        Outcome::of(
            Command::new("install").args(["--compare", "--mode=755", &owner, REX]).arg(home.join("rex")),
        )
        .exits(0);
        let image = images::built(&["qpdf", "--provider", "native"]);
        if !home.join("data/rex/images").join(&image["sha256:".len()..]).exists() {
            let mut export = Command::new(REX);
            export
                .args(["image", "export", "--provider", "native", "--force"])
                .arg(home.join("qpdf.tar"))
                .arg("qpdf");
            Outcome::of(&mut export).exits(0);
            let mut import = Command::new("setpriv");
            import
                .args([&format!("--reuid={ID}"), &format!("--regid={ID}"), "--clear-groups"])
                .arg(home.join("rex"));
            import.args(["image", "import", "--provider", "native"]).arg(home.join("qpdf.tar"));
            Outcome::of(import.env("XDG_DATA_HOME", home.join("data"))).exits(0);
        }
        home
    })
}
