//! `--provider slurm`, as an ordinary user of a real cluster.
//!
//! These tests mostly wait for Slurm. So the first that is due starts one cluster, runs all that were selected at
//! once, each on nodes of its own, and takes the cluster down. The others only give their verdicts.

mod faults;
mod lab;
mod nfs;
mod recovery;
mod usage;

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::{fs, thread};

use libtest_mimic::Trial;

use self::lab::Lab;
use crate::support::selection::SELECTION;
use crate::support::{Outcome, REX, hash_of, images, repository};

#[derive(Clone, Copy)]
struct Scenario {
    name: &'static str,
    /// How many nodes its partition has.
    nodes: usize,
    test: fn(&Lab),
}

/// `FUNCTION: NODES, ...`
macro_rules! scenarios {
    ($($test:ident: $nodes:literal),+ $(,)?) => {
        vec![$($crate::cluster::Scenario { name: stringify!($test), nodes: $nodes, test: $test }),+]
    };
}
use scenarios;

pub fn trials() -> Vec<Trial> {
    let title = |scenario: &Scenario| format!("cluster::{}", scenario.name);
    let mut selected = [faults::scenarios(), recovery::scenarios(), usage::scenarios()].concat();
    selected.retain(|scenario| SELECTION.includes(&Trial::test(title(scenario), || Ok(()))));
    let round = Arc::new((selected.clone(), OnceLock::new()));
    let trial = |scenario: Scenario| {
        let round = round.clone();
        Trial::test(title(&scenario), move || {
            match round.1.get_or_init(|| run_all(&round.0)).get(scenario.name) {
                Some(failure) => Err(failure.into()),
                None => Ok(()),
            }
        })
    };
    let can_start = || rustix::process::geteuid().is_root() && Path::new("/sys/fs/cgroup/freezer").exists();
    let mut trials = images::ignored_unless(can_start, selected.into_iter().map(trial).collect());
    trials.extend(nfs::trials());
    trials
}

/// Gives the message of each scenario that fails.
fn run_all(scenarios: &[Scenario]) -> HashMap<&'static str, String> {
    // It is kept between runs, with Slurm installed in it.
    let folder = PathBuf::from(format!("/var/tmp/rex-test-cluster-{:.12}", hash_of(REX)));
    let mut settings = String::from("SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\n");
    settings += "PartitionName=closed Nodes=n1 AllowGroups=root\nPartitionName=billed Nodes=n1 AllowAccounts=theirs\n";
    let mut nodes = 2;
    for scenario in scenarios {
        let (first, last) = (nodes + 1, nodes + scenario.nodes);
        settings += &format!("PartitionName={} Nodes=n[{first}-{last}] MaxTime=60\n", scenario.name);
        nodes = last;
    }
    let mut keeper = Command::new(repository("ci/cluster"));
    keeper.arg(&folder).env("SLURM_NODES", nodes.to_string()).env("SLURM_EXTRA_CONF", settings);
    // In a group of its own, it outlives a test program that is killed, and then takes the cluster down.
    let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let said = BufReader::new(keeper.stdout.take().unwrap()).lines().next().and_then(Result::ok);
    assert_eq!(said.as_deref(), Some("up"), "the cluster did not start");
    install(&folder);

    let failures = thread::scope(|scope| {
        let start = |scenario: &Scenario| {
            let (Scenario { name, test, .. }, folder) = (*scenario, &folder);
            (
                name,
                thread::Builder::new()
                    .name(name.into())
                    .spawn_scoped(scope, move || test(&Lab::new(folder, name))),
            )
        };
        let running: Vec<_> = scenarios.iter().map(start).collect();
        let failure = |(name, thread): (_, std::io::Result<thread::ScopedJoinHandle<()>>)| {
            let panic = thread.unwrap().join().err()?;
            Some((name, panic.downcast_ref::<String>().cloned().unwrap_or("it panicked".into())))
        };
        running.into_iter().filter_map(failure).collect()
    });
    drop(keeper.stdin.take());
    assert!(keeper.wait().unwrap().success(), "the cluster did not stop");
    failures
}

/// Does what the manual says: the binary and one image, in the user's home.
fn install(cluster: &Path) {
    let home = cluster.join("shared/alice");
    Outcome::of(Command::new("install").args(["-D", "--owner=2000", REX]).arg(home.join("bin/rex"))).exits(0);
    images::built(&["base", "--provider", "native"]);
    let archive = home.join("base.tar");
    Outcome::of(
        Command::new(REX).args(["image", "export", "--provider", "native"]).arg(&archive).arg("base"),
    )
    .exits(0);
    std::os::unix::fs::chown(&archive, Some(lab::USER), None).unwrap();
    let mut import = Command::new(cluster.join("ctl"));
    import.args(["user", "ctl", "bin/rex", "image", "import", "--provider", "slurm", "base.tar"]);
    Outcome::of(&mut import).exits(0);
    fs::remove_file(archive).unwrap();
}
