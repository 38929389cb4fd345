//! Takes from a native container all that its process could still do to the host.

use std::os::fd::BorrowedFd;
use std::{fs, io};

use rex_job::layout;
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{Gid, Resource, Rlimit, Uid, getrlimit, setrlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::sock_filter;

use super::{Order, step};

// `build.rs` compiles these from `policies/seccomp.json`: ALLOWED, FORBIDDEN and FORBIDDEN_WITHOUT_NETWORK.
include!(concat!(env!("OUT_DIR"), "/filters.rs"));

/// Whoever started rex may have left it a descriptor, and one of a folder would lead out of the container.
pub fn close_inherited_descriptors() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Some(number @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse().ok()) {
            // SAFETY: it was listed as open, and this process has no other thread that could close it.
            fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC)?;
        }
    }
    Ok(())
}

/// Leaves the job's user with no capability, and no way to gain one.
pub fn drop_all(order: &Order, has_own_users: bool) -> io::Result<()> {
    lower_limit(Resource::Core, 0)?;
    if order.cgroup.is_none() && has_own_users && counts_processes_by_namespace() {
        lower_limit(Resource::Nproc, order.spec.limits.pids)?;
    }
    bound_capabilities(CapabilitySet::empty())?;
    if !has_own_users {
        let (user, group) = (Uid::from_raw(layout::USER), Gid::from_raw(layout::USER));
        step("drop the groups", thread::set_thread_groups(&[]))?;
        step("change the group", thread::set_thread_res_gid(group, group, group))?;
        step("change the user", thread::set_thread_res_uid(user, user, user))?;
    }
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    step("drop the capabilities", thread::set_capabilities(None, sets))?;
    step("set no-new-privileges", thread::set_no_new_privs(true))
}

/// No program that this process starts can have any but `kept`.
pub fn bound_capabilities(kept: CapabilitySet) -> io::Result<()> {
    for capability in
        (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)).filter(|it| !kept.contains(*it))
    {
        match thread::remove_capability_from_bounding_set(capability) {
            // That was one more than this kernel has.
            Err(Errno::INVAL) => break,
            removed => step("drop a capability", removed)?,
        }
    }
    Ok(())
}

fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(most, |allowed| allowed.min(most)));
    step("lower a resource limit", setrlimit(resource, Rlimit { current: most, maximum: most }))
}

/// Before Linux 5.14, the limit on processes counts all of the user's, wherever they are.
fn counts_processes_by_namespace() -> bool {
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    version >= vec![5, 14]
}

/// A call that is not on the list gives ENOSYS, so that a C library falls back to an older one. Those that a
/// program may try and be refused give EPERM, as under Docker. Of two errors, the later filter's wins.
pub fn install_filters(has_network: bool) -> io::Result<()> {
    let filters: &[_] = if has_network { &[ALLOWED] } else { &[ALLOWED, WITHOUT_NETWORK] };
    for filter in filters {
        step("install the seccomp filter", seccompiler::apply_filter(filter).map_err(io::Error::other))?;
    }
    Ok(())
}
