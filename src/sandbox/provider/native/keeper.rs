//! The process that makes one native container, and outlives it. It has one thread.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::{fs, io};

use rex_job::{Enforcement, layout};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::process::{Signal, getegid, geteuid, set_parent_process_death_signal};
use rustix::thread::UnshareFlags;

use super::{OOM_KILLED, Order, mounts, rights};
use crate::bundle::worker_command;
use crate::read;

/// Its `argv[0]`, and the start of its complaints.
pub const NAME: &str = "rex-keeper";

/// Makes the container that the file describes. With no file, it only tries whether it could.
pub fn main(order: Option<OsString>) -> i32 {
    let result = order.map_or_else(try_namespaces, |file| keep(serde_json::from_slice(&fs::read(file)?)?));
    result.map_or_else(complain, |status| i32::from(!status.success()))
}

pub(super) fn complain(error: io::Error) -> i32 {
    eprintln!("{NAME}: {error}");
    1
}

/// Says which step an error of the kernel belongs to.
pub(super) fn step<T>(action: &str, result: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("cannot {action}: {}", error.into())))
}

fn keep(mut order: Order) -> io::Result<ExitStatus> {
    rights::close_inherited_descriptors()?;
    rustix::process::umask(0o022.into());
    let (cgroup, oom_note) = (order.cgroup.clone(), order.dir.folder.join(OOM_KILLED));
    if let Some(Err(error)) = cgroup.as_ref().map(|cgroup| cgroup.create(&order.spec)) {
        if let Some(unfinished) = order.cgroup.take() {
            unfinished.remove();
        }
        if order.spec.limits.enforcement == Enforcement::Kernel {
            return step("make the cgroup", Err(error));
        }
    }
    let worker = worker_command(&order.dir);
    let mut worker_process = Command::new(&worker[0]);
    worker_process.args(&worker[1..]).env_clear();
    let result = in_first_process(&mut worker_process, move |has_own_users| confine(&order, has_own_users));
    if let Some(cgroup) = cgroup {
        if cgroup.has_killed_for_memory() {
            fs::write(oom_note, "")?;
        }
        cgroup.remove();
    }
    result
}

/// Starts `command` as process 1 of a new PID namespace, after `prepare` has run there, and waits for it.
/// `prepare` is told whether there is a user namespace too.
fn in_first_process(
    command: &mut Command,
    prepare: impl Fn(bool) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<ExitStatus> {
    let has_own_users = !can_become_job_user();
    if has_own_users {
        enter_user_namespace(layout::USER)?;
    }
    step("make a PID namespace", unshare(UnshareFlags::NEWPID))?;
    // Only an error's number would reach the parent, so the child says what went wrong itself.
    let prepare = move || prepare(has_own_users).map_err(|error| std::process::exit(complain(error)));
    // SAFETY: this process has one thread, so its child may allocate and take locks before `exec`.
    unsafe { command.pre_exec(prepare) };
    step("start the worker", command.status())
}

/// True for root, unless it is only the root of a user namespace with too few IDs.
fn can_become_job_user() -> bool {
    let covers_job_user = |line: &str| {
        let numbers: Vec<u64> = line.split_whitespace().filter_map(|number| number.parse().ok()).collect();
        matches!(numbers[..], [first, _, count] if (first..first + count).contains(&layout::USER.into()))
    };
    let is_mapped = |file| fs::metadata(file).is_err() || read(file).lines().any(covers_job_user);
    geteuid().is_root() && is_mapped("/proc/self/uid_map") && is_mapped("/proc/self/gid_map")
}

/// Inside, this user and group have the ID `inside`, and no other exists.
pub(super) fn enter_user_namespace(inside: u32) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    step("make a user namespace", unshare(UnshareFlags::NEWUSER))?;
    step("give up setgroups", fs::write("/proc/self/setgroups", "deny"))?;
    step("map the user", fs::write("/proc/self/uid_map", format!("{inside} {user} 1")))?;
    step("map the group", fs::write("/proc/self/gid_map", format!("{inside} {group} 1")))
}

/// Turns process 1 into a container. Each step needs rights that a later one takes away.
fn confine(order: &Order, has_own_users: bool) -> io::Result<()> {
    // Before the cgroup namespace is made, so that this cgroup is its root.
    if let Some(cgroup) = &order.cgroup {
        step("enter the cgroup", cgroup.enter())?;
    }
    let has_network = enter_other_namespaces()?;
    mounts::enter_root(order)?;
    // A new session has no terminal, and no process group in common with anything outside.
    step("start a session", rustix::process::setsid())?;
    rights::drop_all(order, has_own_users)?;
    // Changing the user clears this, so it comes after.
    step("tie the container to its keeper", set_parent_process_death_signal(Some(Signal::KILL)))?;
    rights::install_filters(has_network)
}

/// Tells whether there is one for the network. Many clusters turn those off.
fn enter_other_namespaces() -> io::Result<bool> {
    let required =
        UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS | UnshareFlags::NEWCGROUP;
    step("make the namespaces", unshare(required))?;
    step("set the host name", rustix::system::sethostname(layout::HOSTNAME.as_bytes()))?;
    let has_network = unshare(UnshareFlags::NEWNET).is_ok();
    if has_network {
        step("bring up loopback", bring_up_loopback())?;
    }
    Ok(has_network)
}

/// Sends rtnetlink(7) an `RTM_NEWLINK` that sets `IFF_UP` on interface 1. The kernel acts before `send` returns.
fn bring_up_loopback() -> io::Result<()> {
    let up = (libc::IFF_UP as u32).to_ne_bytes();
    let header = [
        &32_u32.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
    ];
    let link = [&[0; 4][..], &1_u32.to_ne_bytes(), &up, &up];
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(socket, &[header, link].concat().concat(), SendFlags::empty())?;
    Ok(())
}

pub(super) fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: only `FILES` is unsafe, by taking descriptors from other threads, and it is never among the flags.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}

/// Does what a site is likeliest to forbid, and prints a line if there can be no network namespace.
fn try_namespaces() -> io::Result<ExitStatus> {
    in_first_process(&mut Command::new("/never-started"), |_| {
        let has_network = enter_other_namespaces()?;
        mounts::try_mounting()?;
        rights::install_filters(has_network)?;
        if !has_network {
            println!("no network namespace");
        }
        std::process::exit(0)
    })
}
