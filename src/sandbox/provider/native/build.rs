//! The container in which packages are installed. No job ever runs in one.
//!
//! Unlike a job's, it has the host's network and a root folder that it can write, and its user is root. That root is
//! the only user there is, so a filter tells installers that changing a file's owner, or their own, has succeeded.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, io};

use landlock::{Ruleset, RulesetAttr, Scope};
use rex_job::{Context, Result, layout};
use rustix::process::{Signal, getegid, geteuid, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, UnshareFlags};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde::{Deserialize, Serialize};

use super::confine::{map_user, unshare};
use super::mounts::{self, NO_PROGRAMS, NO_RIGHTS, READ, bind, inside};
use super::{complain, rights, step};

/// The `argv[0]` of the process that makes the container.
pub const NAME: &str = "rex-builder";

const PRETENDED: &[libc::c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setgid,
    libc::SYS_setgroups,
    libc::SYS_setregid,
    libc::SYS_setresgid,
    libc::SYS_setresuid,
    libc::SYS_setreuid,
    libc::SYS_setuid,
];

#[derive(Serialize, Deserialize)]
pub struct BuildContainer {
    /// An unpacked image, which the command changes.
    pub root: PathBuf,
    /// Is shown at `/bundle`, read-only.
    pub bundle: PathBuf,
    /// Is made, and shown at `/tmp`.
    pub scratch: PathBuf,
    /// Files and folders of the host's. Each is shown read-only in the bundle, named by its place here.
    pub shared: Vec<PathBuf>,
    pub command: Vec<String>,
}

impl BuildContainer {
    /// The process that runs the container, and ends with its status. `rex` is this binary.
    pub fn prepare(&self, rex: &Path) -> Result<Command> {
        super::try_namespaces(rex)?;
        let order = self.root.with_extension("json");
        let write = || {
            fs::create_dir(&self.scratch)?;
            for (index, path) in self.shared.iter().enumerate() {
                let mount_point = self.bundle.join(index.to_string());
                if path.is_dir() { fs::create_dir(mount_point)? } else { fs::write(mount_point, "")? }
            }
            fs::write(&order, serde_json::to_vec(self)?)
        };
        write().cannot("describe the container")?;
        let mut command = Command::new(rex);
        command.arg0(NAME).arg(order);
        Ok(command)
    }

    fn run(self) -> io::Result<ExitStatus> {
        rights::close_inherited_descriptors()?;
        let (user, group) = (geteuid(), getegid());
        if !user.is_root() {
            step("make a user namespace", unshare(UnshareFlags::NEWUSER))?;
            map_user(0, user, group)?;
        }
        step("tie the build to rex", set_parent_process_death_signal(Some(Signal::KILL)))?;
        step("make a PID namespace", unshare(UnshareFlags::NEWPID))?;
        let mut command = Command::new(self.command.first().map_or("", String::as_str));
        command.args(self.command.iter().skip(1)).env_clear();
        let confine = move || self.confine().map_err(|error| std::process::exit(complain(error)));
        // SAFETY: this process has one thread, so its child may allocate and take locks before `exec`.
        unsafe { command.pre_exec(confine) };
        step("start the installer", command.status())
    }

    fn confine(&self) -> io::Result<()> {
        step(
            "make the namespaces",
            unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS),
        )?;
        step("set the host name", rustix::system::sethostname(layout::HOSTNAME.as_bytes()))?;
        self.enter_root()?;
        step("start a session", rustix::process::setsid())?;
        // Root gains its capabilities anew at each `exec`, up to this bound.
        rights::bound_capabilities(CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER)?;
        let mut sets = rustix::thread::capabilities(None)?;
        sets.inheritable = CapabilitySet::empty();
        step("drop the capabilities", rustix::thread::set_capabilities(None, sets))?;
        step("set no-new-privileges", rustix::thread::set_no_new_privs(true))?;
        step("tie the container to its keeper", set_parent_process_death_signal(Some(Signal::KILL)))?;
        // Abstract sockets, such as a desktop's, belong to the network. Linux can shut them out from 6.12 on.
        let scoped = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
        scoped.and_then(|rules| rules.restrict_self()).map_err(io::Error::other)?;
        rights::install_filters(true)?;
        step("install the seccomp filter", pretend_to_change_owners().map_err(io::Error::other))
    }

    fn enter_root(&self) -> io::Result<()> {
        mounts::keep_mounts_private()?;
        bind(&self.root, &self.root, NO_RIGHTS)?;
        step("enter the image", env::set_current_dir(&self.root))?;
        bind(&self.bundle, &inside(layout::BUNDLE), NO_RIGHTS | READ)?;
        for (index, path) in self.shared.iter().enumerate() {
            bind(path, &inside(layout::BUNDLE).join(index.to_string()), NO_RIGHTS | READ)?;
        }
        bind(&self.scratch, &inside(layout::SCRATCH), NO_RIGHTS)?;
        mounts::mount_dev(256 << 20)?;
        mounts::mount_new("proc", "/proc", NO_PROGRAMS, "")?;
        mounts::hide_kernel_files()?;
        mounts::leave_host()
    }
}

/// The kernel skips a call whose filter gives an error number, and 0 is success.
fn pretend_to_change_owners() -> Result<(), seccompiler::Error> {
    let calls: BTreeMap<_, _> = PRETENDED.iter().map(|&call| (call, vec![])).collect();
    let filter = SeccompFilter::new(
        calls,
        SeccompAction::Allow,
        SeccompAction::Errno(0),
        env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

pub fn main(order: Option<OsString>) -> i32 {
    let run = || serde_json::from_slice::<BuildContainer>(&fs::read(order.unwrap_or_default())?)?.run();
    run().map_or_else(complain, |status| i32::from(!status.success()))
}
