//! Faults of the cluster cost time, and never a result.

use serde_json::json;

use super::lab::{Allocation, Driver, Gate, gate, wait_for};
use super::{Lab, Scenario, scenarios};

pub fn scenarios() -> Vec<Scenario> {
    scenarios![
        a_node_is_killed: 2,
        a_node_is_cut_off_and_goes_on_writing: 2,
        a_job_that_is_cut_off_gets_a_longer_allocation: 1,
        scancel_leaves_no_half_result: 1,
        a_job_that_needs_more_memory_gets_a_larger_allocation: 1,
        a_kill_by_slurms_memory_limit_counts_too: 1,
        refusals_come_at_once: 1,
        a_busy_controller_is_asked_again: 1,
    ]
}

/// Starts one job, which runs `before` and then waits at its gate.
fn first_try<'a>(lab: &'a Lab, before: &str) -> (Driver<'a>, Gate, Allocation) {
    lab.workflow(&format!("S.small {:?}", format!("{before}{}", gate("a"))));
    let (driver, gate) = (lab.start(), lab.gate("a"));
    (driver, gate, lab.queue().remove(0))
}

/// Lets the second try end, and sees that its result is the one that is given and cached.
fn second_try_wins(lab: &Lab, driver: Driver, second: &Gate, why: &str) {
    second.open("second");
    assert_eq!(driver.end().exits(0).says(why).says("trying again").json(), "second");
    assert_eq!(lab.sh("rex run main.rex").exits(0).says("1 cached").json(), "second");
    assert!(lab.sh("rex store verify > /dev/null; rex log").exits(0).stdout.contains("1 cached"));
}

fn a_node_is_killed(lab: &Lab) {
    let (driver, _, allocation) = first_try(lab, "");
    lab.ctl(&["kill", &allocation.node]);
    second_try_wins(
        lab,
        driver,
        &lab.gate("a"),
        &format!("on {} was lost: its node failed", allocation.node),
    );
}

fn a_node_is_cut_off_and_goes_on_writing(lab: &Lab) {
    let (driver, first, allocation) = first_try(lab, "");
    let signal_agent =
        |signal| lab.ctl(&["user", &allocation.node, "pkill", signal, "-f", "--", "--slurm-agent"]);
    lab.ctl(&["cut", &allocation.node]);
    // An agent stops as soon as it sees that it has been given up on. This one sees that too late.
    signal_agent("-STOP");
    let second = lab.gate("a");
    first.open("first");
    signal_agent("-CONT");
    wait_for("the first try is over", || first.is_gone().then_some(()));
    second_try_wins(lab, driver, &second, "its node failed");
}

fn a_job_that_is_cut_off_gets_a_longer_allocation(lab: &Lab) {
    lab.configure(json!({ "allocation_time": "1min" }));
    let (driver, _, first) = first_try(lab, "");
    let second = lab.gate("a");
    let allocations = lab.allocations();
    assert_eq!((first.size.as_str(), allocations[0].state.as_str()), ("1 244M 1:00", "TIMEOUT"));
    let minutes = allocations[1].size.rsplit([' ', ':']).nth(1).unwrap().parse::<u32>().unwrap();
    assert!(minutes >= 4, "{allocations:?}");
    second_try_wins(lab, driver, &second, "by the time limit of the allocation");
}

fn scancel_leaves_no_half_result(lab: &Lab) {
    let (driver, _, allocation) = first_try(lab, "trap 'echo half; exit 0' TERM; ");
    lab.ctl(&["user", "ctl", "scancel", &allocation.id]);
    second_try_wins(lab, driver, &lab.gate("a"), "it was cancelled");
    lab.assert_nothing_is_left();
}

/// Holds 150 MiB for long enough to be seen.
const HUNGRY: &str = "{ head -c 150M /dev/zero; sleep 2; } | tail | wc -c";

fn a_job_that_needs_more_memory_gets_a_larger_allocation(lab: &Lab) {
    let ran = lab.run(&format!("S.small {HUNGRY:?}")).exits(0);
    assert_eq!(ran.says("with 100.0 MiB; trying again with 200.0 MiB").json(), "157286400\n");
    let allocations = lab.allocations();
    let mib = |it: &Allocation| it.size.split([' ', 'M']).nth(1).unwrap().parse::<u32>().unwrap();
    assert!(mib(&allocations[0]) == 244 && mib(&allocations[1]) >= 344, "{allocations:?}");
}

/// The kernel kills `tail` before the job has reached its own limit, and the script goes on to exit 0.
fn a_kill_by_slurms_memory_limit_counts_too(lab: &Lab) {
    lab.workflow(&format!(r#"S.sized {:?} 1.0 "400M" """#, format!("{} > /dev/null; {HUNGRY}", gate("a"))));
    let (driver, first) = (lab.start(), lab.gate("a"));
    let shrink = "for job in /sys/fs/cgroup/memory/slurm*/uid_*/job_*; do \
                  echo 120M | tee $job/memory.limit_in_bytes $job/memory.memsw.limit_in_bytes; done";
    lab.ctl(&["root", &lab.queue()[0].node, "sh", "-ec", shrink]);
    first.open("go");
    lab.gate("a").open("go");
    assert_eq!(
        driver.end().exits(0).says("with 400.0 MiB; trying again with 800.0 MiB").json(),
        "157286400\n"
    );
}

fn refusals_come_at_once(lab: &Lab) {
    let cases = [
        (json!({ "partition": "nowhere" }), "Slurm has no partition \"nowhere\"; its partitions are main"),
        (json!({ "partition": "closed" }), "not permitted to use this partition"),
        (json!({ "partition": "billed", "account": "mine" }), "use this partition (billed allows theirs)"),
        (json!({ "sbatch_options": ["--constraint=quantum"] }), "Invalid feature specification"),
        (json!({ "sbatch_options": ["--time=5"] }), "set slurm.allocation_time or max_time instead"),
        (json!({ "sbatch_options": ["--constraint", "avx"] }), "write each as one long option"),
        (json!({ "partitions": "main" }), "unknown field `partitions`"),
        (json!({ "max_time": "90" }), "expected a time such as"),
        (json!({ "work_dir": "$NO_SUCH_DISK/me" }), "names $NO_SUCH_DISK, which is not set"),
    ];
    lab.workflow(r#"S.small "true""#);
    for (settings, message) in cases {
        lab.configure(settings);
        let refused = lab.sh("rex run main.rex").says(message);
        assert!(
            matches!(refused.status, Some(1 | 2)) && !refused.stderr.contains("trying again"),
            "{refused:?}"
        );
    }
    lab.configure(json!({}));
    lab.sh("PATH=/shared/alice/bin rex run main.rex").exits(1).says("Slurm's `sinfo` is not on PATH");
    lab.sh("REX_STORE=/var/tmp/store rex run main.rex")
        .exits(1)
        .says("the store must have the same path on every node");
    assert_eq!(lab.ctl(&["user", "ctl", "squeue", "-h", "--partition=closed,billed"]).stdout, "");
    lab.assert_nothing_is_left();
}

/// The first submission is taken, although `sbatch` says that it timed out.
fn a_busy_controller_is_asked_again(lab: &Lab) {
    let flaky = "#!/bin/sh\n/usr/bin/sbatch \"$@\"\nmkdir \"${0%/*}/asked\" 2> /dev/null || exit 0\n\
                 echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1\n";
    lab.write("shims/sbatch", flaky);
    let ran = lab.run(r#"S.small "echo once""#).exits(0);
    assert_eq!(ran.says("waiting for Slurm: `sbatch` failed: Socket timed out").json(), "once\n");
    assert_eq!(lab.allocations().len(), 2);
    lab.assert_nothing_is_left();
}
