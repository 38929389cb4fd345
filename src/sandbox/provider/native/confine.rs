//! How a copy of the keeper becomes the first process of a container.

use std::{fs, io};

use rex_job::{Enforcement, layout};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::process::{self, DumpableBehavior, Gid, Pid, Signal, Uid, WaitOptions, getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{Order, complain, mounts, rights, step};
use crate::{protocol, read, worker};

/// An order names each large file of its job.
const LARGEST_ORDER: u64 = 128 << 20;

/// Whose IDs a container has.
#[derive(Clone, Copy, PartialEq)]
pub enum Users {
    /// The host's, of which it takes the job's.
    Shared,
    /// Those of a user namespace, in which this user and group are the job's.
    Own(Uid, Gid),
}

impl Users {
    pub fn for_this_process() -> Self {
        if can_become_job_user() { Self::Shared } else { Self::Own(geteuid(), getegid()) }
    }
}

/// Like fork(2), but the child is process 1 of a new PID namespace. It is the child that gets `None`, and it must end
/// with [`run_and_exit`].
///
/// # Safety
/// This process must have one thread, so that the child finds no lock held.
pub unsafe fn fork_first_process(users: Users) -> io::Result<Option<Pid>> {
    let own_users = if users == Users::Shared { 0 } else { libc::CLONE_NEWUSER };
    let flags = libc::c_long::from(libc::SIGCHLD | libc::CLONE_NEWPID | own_users);
    // SAFETY: with no new stack and nothing shared, clone(2) copies the process as fork(2) does.
    match unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) } {
        -1 => step("make the user and PID namespaces", Err(io::Error::last_os_error())),
        child => Ok(Pid::from_raw(child as i32)),
    }
}

/// The whole life of a process 1.
pub fn run_and_exit(users: Users, work: impl FnOnce() -> io::Result<i32>) -> ! {
    let mapped = match users {
        Users::Shared => Ok(()),
        Users::Own(user, group) => map_user(layout::USER, user, group),
    };
    signal_hook::low_level::exit(mapped.and_then(|()| work()).unwrap_or_else(complain))
}

/// Makes the container that the first message on standard input orders, and serves as its worker.
pub fn become_worker(users: Users) -> io::Result<i32> {
    let mut order: Order = protocol::read_message(&mut worker::orders()?, LARGEST_ORDER)?;
    if let Some(Err(error)) = order.cgroup.as_ref().map(|cgroup| cgroup.create(&order.spec)) {
        if order.spec.limits.enforcement == Enforcement::Kernel {
            return step("make the cgroup", Err(error));
        }
        order.cgroup = None;
    }
    confine(&order, users != Users::Shared)?;
    rustix::thread::set_name(c"rex-worker")?;
    Ok(i32::from(worker::serve().is_err()))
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

/// In this process's new user namespace, the user and the group have the ID `inside`, and no other exists.
pub(super) fn map_user(inside: u32, user: Uid, group: Gid) -> io::Result<()> {
    step("give up setgroups", fs::write("/proc/self/setgroups", "deny"))?;
    step("map the user", fs::write("/proc/self/uid_map", format!("{inside} {} 1", user.as_raw())))?;
    step("map the group", fs::write("/proc/self/gid_map", format!("{inside} {} 1", group.as_raw())))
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
    step("start a session", process::setsid())?;
    rights::drop_all(order, has_own_users)?;
    // Changing the user clears these two. The worker needs its own files in `/proc`, until it starts the program.
    step("tie the container to its keeper", process::set_parent_process_death_signal(Some(Signal::KILL)))?;
    step("own the files in /proc", process::set_dumpable_behavior(DumpableBehavior::Dumpable))?;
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
///
/// # Safety
/// This process must have one thread.
pub unsafe fn try_namespaces() -> io::Result<i32> {
    let users = Users::for_this_process();
    // SAFETY: the caller's promise is the same.
    let Some(child) = (unsafe { fork_first_process(users) })? else {
        run_and_exit(users, || {
            let has_network = enter_other_namespaces()?;
            mounts::try_mounting()?;
            rights::install_filters(has_network)?;
            if !has_network {
                println!("no network namespace");
            }
            Ok(0)
        })
    };
    let ended = process::waitpid(Some(child), WaitOptions::empty())?;
    Ok(ended.and_then(|(_, status)| status.exit_status()).unwrap_or(1))
}
