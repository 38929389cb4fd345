//! What a subprocess gets from us besides its streams: a socket to call us on, and a signal if we die.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit};

/// Has the process sent SIGTERM if the thread that starts it ends.
pub fn stop_with_us(command: &mut Command) {
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
}

/// Lowers a limit of the process from its very start, before its allocator has reserved anything.
pub fn limit(command: &mut Command, resource: Resource, most: u64) {
    let most = Some(getrlimit(resource).current.map_or(most, |ours| ours.min(most)));
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(move || Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)) };
}

/// Gives the process one end of a socket, which it finds by passing `variable`'s value to [`take_socket`].
/// Drop the command once it has started, since it holds that end.
pub fn give_socket(command: &mut Command, variable: &str) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    command.env(variable, format!("{}:{}", theirs.as_raw_fd(), rustix::fs::fstat(&theirs)?.st_ino));
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
    Ok(ours)
}

/// The socket that our parent gave us. `None` if the variable was meant for another process, which passed it on.
pub fn take_socket(value: &str) -> Option<UnixStream> {
    let (number, inode) = value.split_once(':')?;
    let number = number.parse().ok().filter(|&number| number > 2)?;
    let target = std::fs::read_link(format!("/proc/self/fd/{number}")).ok()?;
    if target.to_str()? != format!("socket:[{inode}]") {
        return None;
    }
    // SAFETY: it is open, as its link shows, and nothing closes an inherited descriptor that nothing owns.
    let inherited = unsafe { BorrowedFd::borrow_raw(number) };
    // Inheriting it cleared this flag. Once that is set again, the socket has been taken.
    if rustix::io::fcntl_getfd(inherited).ok()?.contains(FdFlags::CLOEXEC) {
        return None;
    }
    fcntl_setfd(inherited, FdFlags::CLOEXEC).ok()?;
    // SAFETY: it was given to this process for this purpose, and the flag shows that it has no other owner.
    Some(unsafe { OwnedFd::from_raw_fd(number) }.into())
}
