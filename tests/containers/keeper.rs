//! The one process of which every native worker is a copy: what a worker takes from it, and what its death does.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use libtest_mimic::Trial;
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::{Pid, Signal, kill_process};

use super::lifecycle::end;
use super::{Host, Marker, NATIVE_USER, NATIVE_WATCHED, eventually, under};

pub fn trials() -> Vec<Trial> {
    under![["native", NATIVE_USER, NATIVE_WATCHED]:
        a_worker_holds_nothing_of_the_hosts_or_of_another_job,
        a_keeper_that_is_killed_ends_its_jobs_and_is_replaced,
    ]
}

fn file_of(process: Pid, name: &str) -> PathBuf {
    format!("/proc/{}/{name}", process.as_raw_pid()).into()
}

fn parent_of(process: Pid) -> Pid {
    let status = fs::read_to_string(file_of(process, "status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap();
    Pid::from_raw(parent.trim().parse().unwrap()).unwrap()
}

/// Starts a workflow with a job for each marker, and waits for them all.
fn start(host: &Host, markers: &[Marker]) -> Child {
    let calls: Vec<_> = markers.iter().map(|marker| format!(r#"X.sh "exec {marker}""#)).collect();
    let mut run = host.workflow_command(&format!("[{}]", calls.join(", ")), &["--jobs", "3"]);
    let run =
        run.env("USERS_TOKEN", "hunter2").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the jobs start", || markers.iter().all(Marker::is_running));
    run
}

fn a_worker_holds_nothing_of_the_hosts_or_of_another_job(host: &Host) {
    // Only root may look into a worker.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let markers = [(); 3].map(|()| Marker::new());
    let run = start(host, &markers);
    let workers = markers.each_ref().map(|marker| parent_of(marker.process().unwrap()));
    let keeper = parent_of(workers[0]);
    eventually("the keeper has no child that has exited", || {
        let children = file_of(keeper, &format!("task/{}/children", keeper.as_raw_pid()));
        let is_running = |child: &str| fs::read_link(format!("/proc/{child}/exe")).is_ok();
        fs::read_to_string(children).unwrap().split_whitespace().all(is_running)
    });
    let open_files = |process| {
        let descriptors = fs::read_dir(file_of(process, "fd")).unwrap().flatten();
        descriptors.filter_map(|entry| entry.path().read_link().ok()).collect::<Vec<_>>()
    };
    for worker in workers {
        assert_eq!(parent_of(worker), keeper);
        // A job can start this file as `/proc/self/exe`.
        assert!(statvfs(file_of(worker, "exe")).unwrap().f_flag.contains(StatVfsMountFlags::RDONLY));
        assert_eq!(fs::read_to_string(file_of(worker, "cmdline")).unwrap(), "rex-keeper\0");
        assert!(!fs::read_to_string(file_of(worker, "environ")).unwrap().contains("hunter2"));
        let others = workers.into_iter().filter(|other| *other != worker).chain([keeper]);
        let theirs: Vec<_> = others.flat_map(open_files).collect();
        let shared: Vec<_> = open_files(worker).into_iter().filter(|file| theirs.contains(file)).collect();
        // Each opens files of the same names in its own `/proc` and `/dev`. A pipe or a socket has no such name.
        assert!(shared.iter().all(|file| file.is_absolute()), "{shared:?}");
    }
    end(run, Signal::TERM).exits(143);
}

fn a_keeper_that_is_killed_ends_its_jobs_and_is_replaced(host: &Host) {
    let markers = [Marker::new()];
    let run = start(host, &markers);
    let first_try = markers[0].process().unwrap();
    let cgroups = fs::read_to_string(file_of(first_try, "cgroup")).unwrap();
    kill_process(parent_of(parent_of(first_try)), Signal::KILL).unwrap();
    eventually("the job ends", || !file_of(first_try, "cmdline").exists());
    eventually("it is tried again", || markers[0].is_running());
    end(run, Signal::TERM).exits(143);

    // Each line is `NUMBER:CONTROLLERS:PATH`.
    let own: Vec<_> = cgroups.lines().filter(|line| line.contains("/rex-") && line.ends_with("-0")).collect();
    assert_eq!(!own.is_empty(), host.has_cgroup, "{cgroups}");
    for line in own {
        let (controllers, path) = line.split_once(':').unwrap().1.split_once(':').unwrap();
        assert!(!fs::exists(format!("/sys/fs/cgroup/{controllers}{path}")).unwrap(), "{line}");
    }
}
