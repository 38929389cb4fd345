//! A cluster that works: the results are those of one machine, and rex is a good guest.

use std::fs;

use serde_json::{Value, json};

use super::lab::{gate, wait_for};
use super::{Lab, Scenario, scenarios};
use crate::support::{images, repository};

pub fn scenarios() -> Vec<Scenario> {
    scenarios![
        small_jobs_are_packed_and_give_what_one_machine_gives: 2,
        steps_and_single_jobs_run_there_too: 1,
        a_jobs_log_and_files_reach_the_login_node: 1,
        allocations_fit_their_jobs: 1,
        a_server_runs_its_calls_there: 1,
        an_idle_allocation_is_given_back: 2,
        progress_says_why_jobs_are_pending: 1,
        inside_an_allocation_that_one_is_used: 2,
        the_driver_can_be_a_job: 1,
        the_manual_can_be_followed: 1,
    ]
}

fn small_jobs_are_packed_and_give_what_one_machine_gives(lab: &Lab) {
    lab.configure(
        json!({ "work_dir": null, "max_allocations": 3, "account": "lab", "sbatch_options": ["--nice=5"] }),
    );
    lab.workflow(
        r#"fn main () -> List Hash = map (\n -> S.file "tr 0-9 a-j < $0 > $1" (put_string (show n))) (range 0 40);"#,
    );
    // Neither Slurm nor a shell may read anything into the store's path.
    let rex = "rex --store-path \"it's 100%j \\$HOME\"";
    let ran = lab
        .sh(&format!("SQUEUE_FORMAT=%Z SBATCH_WAIT=1 {rex} run main.rex --out out"))
        .exits(0)
        .says("40 ran");
    let here = lab.sh(&format!("{rex} run main.rex --provider native")).exits(0).says("40 cached");
    assert_eq!(ran.json(), here.json());
    let last = ran.json()[39].as_str().unwrap().to_owned();
    assert_eq!(lab.sh(&format!("{rex} store cat {last}")).stdout, "dj");
    assert!(lab.sh(&format!("{rex} why {last}")).exits(0).stdout.contains("sh.file"));

    let submissions = lab.uses_of("sbatch");
    assert!(
        submissions.iter().all(|it| it.contains("--nice=5") && it.contains("--account=lab")),
        "{submissions:?}"
    );
    assert!((1..=3).contains(&lab.allocations().len()) && lab.uses_of("sacct").is_empty());
    // Beside the objects, there is a record for each job, and a few files in all.
    let kept = lab.files_in("it's 100%j $HOME/.rex");
    assert!((40..65).contains(&kept.len()), "{kept:?}");

    let facts = "id -u; ls /shared 2> /dev/null || echo unseen; df --output=fstype /tmp | tail -1; nproc";
    assert_eq!(lab.run(&format!("S.small {facts:?}")).exits(0).json(), "65532\nunseen\noverlay\n1\n");
    lab.assert_nothing_is_left();
}

fn steps_and_single_jobs_run_there_too(lab: &Lab) {
    lab.write("project/tools/text.rex", include_str!("data/text.rex"));
    lab.write("project/main.rex", "import std.file (File); import tools.text as T; fn main (file: File) -> File = unwrap (T.shout (unwrap (T.shout file)));");
    lab.write("project/a.txt", "quiet\n");
    lab.sh("cd project; rex setup main.rex; rex run main.rex --input file=@a.txt --out out")
        .exits(0)
        .says("2 ran");
    assert_eq!(lab.sh("cat project/out/*.txt").stdout, "QUIET!!\n");

    let job = format!("rex job run --image {}", images::built(&["base", "--provider", "native"]));
    lab.sh(&format!("{job} -- true")).exits(1).says("can make no cgroup");
    lab.write("best.json", r#"{"schema_version": "rex.execution/v1", "resources": {"enforcement": "best"}}"#);
    let submissions = lab.uses_of("sbatch").len();
    assert_eq!(
        lab.sh(&format!("{job} --policy best.json -- echo hi")).exits(0).json()["value"]["stdout"],
        "hi\n"
    );
    assert_eq!(lab.uses_of("sbatch").len(), submissions + 1);
}

fn a_jobs_log_and_files_reach_the_login_node(lab: &Lab) {
    lab.workflow(&format!(
        "S.small {:?}",
        format!("echo before >&2; echo half > part; {}; exit 3", gate("a"))
    ));
    let (driver, gate) = (lab.start(), lab.gate("a"));
    let run = lab.sh("rex log --json").exits(0).json();
    let id = run["unfinished"][0]["id"].as_str().unwrap();
    let followed = std::thread::scope(|scope| {
        let follower = scope.spawn(|| lab.sh(&format!("rex log --job {id} --follow > followed")).exits(0));
        wait_for("the log is followed", || lab.read("followed").contains("\nbefore\n").then_some(()));
        gate.open("after");
        follower.join().unwrap();
        lab.read("followed")
    });
    assert!(
        followed.contains("\nbefore\nafter\n--- failed (") && followed.contains("--- used CPU time"),
        "{followed}"
    );
    driver.end().says(&format!("rex shell {id}"));
    let submissions = lab.uses_of("sbatch").len();
    assert_eq!(lab.sh(&format!("rex shell {id} -- cat part")).exits(0).stdout, "half\n");
    assert_eq!((lab.uses_of("sbatch").len(), lab.files_in("store/.rex/printed").len()), (submissions, 1));
    lab.assert_nothing_is_left();
}

fn a_server_runs_its_calls_there(lab: &Lab) {
    lab.workflow(r#"get_string (S.file "tr 0-9 a-j < $0 > $1" (put_string "39"))"#);
    lab.write("best.json", r#"{"schema_version": "rex.execution/v1", "resources": {"enforcement": "best"}}"#);
    lab.write(
        "call",
        "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"main\"}}\n",
    );
    // The server's input stays open until it has answered.
    let line =
        "mkfifo end; cat call end | rex serve --stdio --policy best.json main.rex | (head -1; : > end)";
    assert_eq!(lab.sh(line).exits(0).json()["result"]["structuredContent"], json!({"result": "dj"}));
    assert_eq!(lab.allocations().len(), 1);
}

fn allocations_fit_their_jobs(lab: &Lab) {
    lab.configure(json!({ "allocation_time": "5min", "max_allocations": 1 }));
    // Each job waits for the one before, whose allocation is idle by then, and is too short or too small.
    let workflow = r#"
        let a = S.small "printf echo",
            b = S.sized (a + " -n echo") 1.0 "100M" "20min",
            c = S.sized (b + " $REX_CPUS $REX_MEMORY_MB") 2.0 "3G" "" in
        (c, S.sized ("echo $REX_CPUS $REX_MEMORY_MB # " + c) 64.0 "1T" "12h")"#;
    assert_eq!(lab.run(workflow).exits(0).json(), json!(["2 3072\n", "2 3686\n"]));
    let sizes: Vec<_> = lab.allocations().into_iter().map(|it| it.size).collect();
    assert_eq!(sizes, ["1 244M 5:00", "1 244M 25:00", "2 3232M 5:00", "2 3846M 1:00:00"]);
    assert!(lab.sh("rex log").stdout.contains("limits.wall_time_ms was cut from 12 h to 58 min"));
}

fn an_idle_allocation_is_given_back(lab: &Lab) {
    lab.configure(json!({ "idle_time": "1s" }));
    lab.workflow(&format!(r#"map (\script -> S.sized script 2.0 "1G" "") {:?}"#, [gate("a"), gate("b")]));
    let (driver, a, b) = (lab.start(), lab.gate("a"), lab.gate("b"));
    a.open("a");
    wait_for("one allocation is left", || (lab.queue().len() == 1).then_some(()));
    b.open("b");
    assert_eq!(driver.end().exits(0).json(), json!(["a", "b"]));
    lab.until_the_queue_is_empty();
    assert!(lab.allocations().iter().all(|it| it.state == "COMPLETED"), "{:?}", lab.allocations());
}

fn progress_says_why_jobs_are_pending(lab: &Lab) {
    let other =
        lab.sh(&format!("/usr/bin/sbatch --parsable -p {} -c 2 --wrap 'sleep 600'", lab.name)).exits(0);
    lab.workflow(r#"S.small "echo at last""#);
    let driver = lab.start();
    driver.until_it_says("waiting for Slurm: 1 allocation is pending, as the nodes are busy (Resources)");
    lab.sh(&format!("scancel {}", other.stdout)).exits(0);
    assert_eq!(driver.end().exits(0).json(), "at last\n");
}

fn inside_an_allocation_that_one_is_used(lab: &Lab) {
    // Four at once need every CPU of both nodes.
    let names = ["a", "b", "c", "d"];
    lab.workflow(&format!("map S.small {:?}", names.map(gate)));
    let inside = |line: &str| lab.sh(&format!("salloc --quiet -p {} -N 2 -c 2 -t 10 {line}", lab.name));
    std::thread::scope(|scope| {
        let run = scope.spawn(|| inside("rex run main.rex 2> stderr"));
        names.map(|name| lab.gate(name)).iter().for_each(|gate| gate.open("x"));
        assert_eq!(run.join().unwrap().exits(0).json(), json!(["x", "x", "x", "x"]));
    });
    lab.workflow(r#"S.sized "true" 1.0 "100M" "30min""#);
    inside("rex run main.rex").exits(1).says("the allocation that rex was started in ends sooner");

    lab.workflow(r#"S.sized "echo $REX_MEMORY_MB" 1.0 "2G" """#);
    lab.sh(&format!(
        "/usr/bin/sbatch --wait -p {} -c 2 --mem 1000M --wrap 'rex run main.rex > result'",
        lab.name
    ));
    assert_eq!(serde_json::from_str::<Value>(&lab.read("result")).ok(), Some("900\n".into()));
    assert_eq!(lab.uses_of("sbatch"), [""; 0]);
    lab.assert_nothing_is_left();
}

fn the_driver_can_be_a_job(lab: &Lab) {
    lab.workflow(r#"S.small "echo done""#);
    lab.sh(&format!("/usr/bin/sbatch --wait -p {} --wrap 'rex run main.rex > result'", lab.name));
    assert_eq!((lab.read("result").trim(), lab.allocations().len()), (r#""done\n""#, 2));
}

/// Saves the page's files, and types its commands from `rex setup` on.
fn the_manual_can_be_followed(lab: &Lab) {
    let page = fs::read_to_string(repository("docs/cluster.md")).unwrap();
    let mut printed = String::new();
    for (fence, body) in page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match fence.split_once(' ') {
            Some((_, "config.json")) => {
                _ = lab.write("config/rex/config.json", &body.replace("batch", lab.name))
            }
            Some((_, file)) => _ = lab.write(file, body),
            None if fence == "sh" && body.contains("rex doctor") => printed += &lab.sh(body).exits(0).stdout,
            None => {}
        }
    }
    for line in ["gives a job up to 2 CPUs", "scratch space in /var/tmp", "after it was queued", "\"3\\n\""] {
        assert!(printed.contains(line), "{line:?} is not in:\n{printed}");
    }
}
