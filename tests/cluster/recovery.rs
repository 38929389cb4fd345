//! What becomes of the jobs when their driver ends first.

use serde_json::json;

use super::lab::{gate, wait_for};
use super::{Lab, Scenario, scenarios};

pub fn scenarios() -> Vec<Scenario> {
    scenarios![
        ctrl_c_leaves_nothing_in_the_queue: 1,
        // Their two jobs must run at once, even if each gets an allocation.
        jobs_outlive_a_driver_that_is_killed: 2,
        jobs_outlive_a_login_that_drops: 2,
        ctrl_c_stops_the_jobs_of_a_dead_run_too: 1,
        secrets_are_kept_from_other_users: 1,
    ]
}

fn gated_jobs(lab: &Lab, names: &[&str]) {
    lab.workflow(&format!("map S.small {:?}", names.iter().map(|name| gate(name)).collect::<Vec<_>>()));
}

fn ctrl_c_leaves_nothing_in_the_queue(lab: &Lab) {
    gated_jobs(lab, &["a", "b", "c", "d", "e", "f"]);
    let driver = lab.start();
    wait_for("a job starts", || {
        lab.files_in("scratch").iter().any(|it| it.to_string_lossy().contains("/gate-")).then_some(())
    });
    driver.until_it_says("pending");
    driver.signal("INT");
    driver.end().exits(130);
    assert_eq!(lab.queue().len(), 0);
    lab.assert_nothing_is_left();
}

fn jobs_outlive_a_driver_that_is_killed(lab: &Lab) {
    jobs_outlive(lab, "KILL");
}

fn jobs_outlive_a_login_that_drops(lab: &Lab) {
    jobs_outlive(lab, "HUP");
}

/// One job ends while there is no driver, and the other once the next has begun. A repeat would wait for ever.
fn jobs_outlive(lab: &Lab, signal: &str) {
    gated_jobs(lab, &["a", "b"]);
    let (first, a, b) = (lab.start(), lab.gate("a"), lab.gate("b"));
    first.signal(signal);
    assert_eq!(first.end().stderr.contains("scancel --name rex-"), signal == "HUP");
    a.open("early");
    wait_for("the first job ends", || a.is_gone().then_some(()));

    // Another workflow in the same store leaves the results alone.
    lab.write("other.rex", r#"import tools.sh as S; S.small "true""#);
    lab.sh("rex run other.rex --provider native; rex run other.rex").exits(0);
    lab.write("other.rex", r#"import tools.sh as S; S.small "true; true""#);
    lab.sh("rex run other.rex").exits(0).says("a run that died still has jobs running");
    let dry = lab.sh("rex run main.rex --dry-run").exits(0).says("0 jobs would run next");
    assert_eq!(dry.stdout.matches("taken over from a run that died").count(), 2);
    let submissions = lab.uses_of("sbatch").len();
    let second = lab.start();
    second.until_it_says("waiting for jobs that an earlier run left running");
    b.open("late");
    assert_eq!(second.end().exits(0).says("2 ran").json(), json!(["early", "late"]));
    assert_eq!(lab.uses_of("sbatch").len(), submissions);
    assert_eq!(lab.sh("rex log -n 1").stdout.matches("taken over from a run that died").count(), 2);
    lab.until_the_queue_is_empty();
    assert_eq!(lab.sh("rex run main.rex").exits(0).says("2 cached").json(), json!(["early", "late"]));
    lab.assert_nothing_is_left();
}

fn ctrl_c_stops_the_jobs_of_a_dead_run_too(lab: &Lab) {
    gated_jobs(lab, &["a"]);
    let (first, _) = (lab.start(), lab.gate("a"));
    first.signal("KILL");
    first.end();
    let second = lab.start();
    second.until_it_says("left running");
    second.signal("INT");
    second.end().exits(130);
    assert_eq!(lab.queue().len(), 0);
    lab.assert_nothing_is_left();
}

fn secrets_are_kept_from_other_users(lab: &Lab) {
    const SECRET: &str = "hunter2-0451";
    // The workflow does not hold the secret whole, so no file of the test's does.
    lab.workflow(&format!(r#"S.with_secret {:?} ("hunter2" + "-0451")"#, format!("{}; cat $0", gate("a"))));
    lab.sh("mkdir -m 755 store; chmod 755 .").exits(0);
    let (first, gate) = (lab.start(), lab.gate("a"));
    let (allocation, pid) = (lab.queue().remove(0), lab.read("pid"));

    let search = format!("grep -rls {SECRET} {}/ /tmp /var/tmp || true", lab.inside("."));
    let as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "sh", "-c", &search];
    assert!(lab.ctl(&["user", "ctl", "sh", "-c", &search]).stdout.contains(".orders"));
    assert_eq!(lab.ctl(&[&["root", &allocation.node][..], &as_nobody].concat()).stdout, "");
    let shown = lab
        .ctl(&["root", &allocation.node, "sh", "-c", "ps -efww; ss -lnp; cat /var/lib/slurm/slurmd/job*/*"])
        .stdout;
    assert!(
        shown.contains("--slurm-agent") && !shown.contains(SECRET) && !shown.contains("((\"rex"),
        "{shown}"
    );
    assert!(!lab.ctl(&["root", "ctl", "ss", "-lnp"]).stdout.contains(&format!("pid={},", pid.trim())));
    assert!(!lab.read("commands").contains(SECRET));

    // The result outlasts its driver, and the secret does not.
    first.signal("KILL");
    first.end();
    gate.open("it is ");
    lab.until_the_queue_is_empty();
    assert_eq!(lab.ctl(&["user", "ctl", "sh", "-c", &search]).stdout, "");
    assert_eq!(lab.sh("rex run main.rex").exits(0).json(), format!("it is {SECRET}"));
}
