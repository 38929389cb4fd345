//! The parent of all native containers of one rex. It has one thread, and outlives rex for as long as they do.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use signal_hook::SigId;

use super::cgroup::Cgroup;
use super::confine::{self, Users, fork_first_process, run_and_exit};
use super::messages::{self, Request};
use super::{complain, complaint, mounts, rights, step};

/// Its `argv[0]`, and the start of its complaints.
pub const NAME: &str = "rex-keeper";
/// The argument with which it only tries whether it could make a container.
pub const TRY: &str = "--try";

/// Serves the socket that is its standard input. It is first started with the path of a copy of this binary, and then
/// starts again from that, with no argument.
pub fn main(argument: Option<OsString>) -> i32 {
    let served = match argument {
        // SAFETY: the keeper has one thread.
        Some(argument) if argument == TRY => unsafe { confine::try_namespaces() },
        Some(binary) => restart_read_only(Path::new(&binary)).map(|never| match never {}).or_else(refuse_all),
        None => Keeper::new().map_or_else(refuse_all, Keeper::serve),
    };
    served.unwrap_or_else(complain)
}

/// A worker is a copy of this process, so a job can start this binary as `/proc/self/exe`, and thereby reach its file.
/// The job may have the ID of the file's owner, so that way must lead through a read-only mount.
fn restart_read_only(binary: &Path) -> io::Result<Infallible> {
    rights::close_inherited_descriptors()?;
    let (ours, theirs) = messages::socket_pair()?;
    let users = Users::for_this_process();
    // SAFETY: the keeper has one thread.
    if unsafe { fork_first_process(users) }?.is_none() {
        // The mount needs namespaces that the keeper itself must stay out of.
        run_and_exit(users, || {
            match mounts::open_read_only(binary) {
                Ok(file) => messages::send(theirs, &"", &[file.as_fd()])?,
                Err(error) => messages::send(theirs, &error.to_string(), &[])?,
            }
            Ok(0)
        })
    }
    drop(theirs);
    let (problem, files) = messages::receive(ours)?.unwrap_or(("cannot map the user".to_owned(), vec![]));
    let file = files.first().ok_or(io::Error::other(problem))?;
    step("start rex", Err(Command::new(format!("/proc/self/fd/{}", file.as_raw_fd())).arg0(NAME).exec()))
}

/// rex hears of a problem on the standard error of the container that it wanted.
fn refuse_all(error: io::Error) -> io::Result<i32> {
    while let Some((_, descriptors)) = messages::receive::<Request>(io::stdin())? {
        if let Ok([_, _, stderr, _]) = <[OwnedFd; 4]>::try_from(descriptors) {
            refuse(stderr, &error);
        }
    }
    Ok(1)
}

fn refuse(stderr: OwnedFd, error: &io::Error) {
    let _ = File::from(stderr).write_all(complaint(error).as_bytes());
}

struct Keeper {
    users: Users,
    containers: Vec<Container>,
    /// Becomes readable when a child has exited.
    exits: UnixStream,
    on_exit: SigId,
}

struct Container {
    name: String,
    first_process: Pid,
    cgroup: Option<Cgroup>,
    /// See [`Request::Start`].
    ending: File,
}

impl Keeper {
    fn new() -> io::Result<Self> {
        if !mounts::is_read_only("/proc/self/exe")? {
            return Err(io::Error::other("rex is not on a read-only mount"));
        }
        process::umask(0o022.into());
        rustix::thread::set_name(c"rex-keeper")?;
        let (exits, signalled) = UnixStream::pair()?;
        let on_exit = signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, signalled)?;
        Ok(Self { users: Users::for_this_process(), containers: Vec::new(), exits, on_exit })
    }

    /// If rex dies, each worker sees its own input end, and exits.
    fn serve(mut self) -> io::Result<i32> {
        // The child that opened the binary may have exited before this program started.
        self.tidy_up();
        let (requests, mut has_rex) = (io::stdin(), true);
        while has_rex || !self.containers.is_empty() {
            let mut watched =
                [PollFd::new(&self.exits, PollFlags::IN), PollFd::new(&requests, PollFlags::IN)];
            retry_on_intr(|| poll(&mut watched[..1 + usize::from(has_rex)], None))?;
            let [has_exit, has_request] = watched.map(|it| !it.revents().is_empty());
            if has_request {
                match messages::receive(&requests)? {
                    Some((Request::Start { name, cgroup }, descriptors)) => {
                        self = self.start(name, cgroup, descriptors);
                    }
                    Some((Request::Kill { name }, _)) => self.kill(&name),
                    None => has_rex = false,
                }
            }
            if has_exit {
                let _ = self.exits.read(&mut [0; 64])?;
                self.tidy_up();
            }
        }
        Ok(0)
    }

    /// It takes the keeper so that the child can let go of all that belongs to the other containers.
    fn start(mut self, name: String, cgroup: Option<Cgroup>, descriptors: Vec<OwnedFd>) -> Self {
        let Ok([stdin, stdout, stderr, ending]) = <[OwnedFd; 4]>::try_from(descriptors) else { return self };
        // SAFETY: the keeper has one thread.
        match unsafe { fork_first_process(self.users) } {
            Ok(Some(first_process)) => {
                self.containers.push(Container { name, first_process, cgroup, ending: ending.into() });
            }
            Ok(None) => {
                let users = self.users;
                let redirected = dup2_stdin(&stdin).and(dup2_stdout(&stdout)).and(dup2_stderr(&stderr));
                signal_hook::low_level::unregister(self.on_exit);
                drop((self, stdin, stdout, stderr, ending));
                run_and_exit(users, || {
                    step("take the container's streams", redirected)?;
                    confine::become_worker(users)
                })
            }
            Err(error) => refuse(stderr, &error),
        }
        self
    }

    fn kill(&self, name: &str) {
        // Until a child is reaped, its ID cannot name another process.
        if let Some(container) = self.containers.iter().find(|it| it.name == name) {
            let _ = process::kill_process(container.first_process, Signal::KILL);
        }
    }

    /// Process 1 can be reaped only when all others in its namespace are gone.
    fn tidy_up(&mut self) {
        while let Ok(Some((exited, _))) = process::wait(WaitOptions::NOHANG) {
            for mut container in self.containers.extract_if(.., |it| it.first_process == exited) {
                let Some(cgroup) = container.cgroup else { continue };
                let was_killed = cgroup.has_killed_for_memory();
                cgroup.remove();
                if was_killed {
                    let _ = container.ending.write(&[1]);
                }
            }
        }
    }
}
