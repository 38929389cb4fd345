//! Jobs of real size: the disk, what a job asks for, and what happens when that is too little.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::lifecycle::end;
use super::{Host, Marker, NATIVE_WATCHED, eventually, under, value_of};
use crate::support::{Outcome, hash_of, images};

pub fn trials() -> Vec<Trial> {
    let mut trials = under![["docker", "runc", "native", NATIVE_WATCHED]:
        an_output_may_be_larger_than_memory,
        scratch_on_disk_is_private_and_gone_after_a_kill,
        a_full_space_is_named_and_never_cached,
        a_program_finds_what_it_expects,
        a_job_gets_what_it_asks_for,
        out_of_memory_is_tried_again_with_more,
        space_that_has_no_name_counts,
        a_job_that_lost_a_process_for_memory_ends,
        links_among_outputs_give_their_files,
        programs_in_scratch_run_only_if_the_policy_says,
    ];
    trials.extend(under![["native"]:
        a_large_output_is_moved_into_the_store,
        a_long_complaint_is_shortened_in_its_err,
        a_disk_is_filled_only_to_its_reserve,
        work_dir_holds_the_scratch_space,
        the_operator_has_the_last_word,
        a_long_log_keeps_its_head_and_tail,
        a_private_file_is_in_no_record,
        a_good_job_is_kept_when_a_later_one_fails,
        a_missing_image_stops_the_run_before_any_job,
        time_spent_suspended_is_no_timeout,
        timeout_and_max_jobs_bound_a_workflow,
        a_damaged_input_gives_no_cached_result,
        tools_list_shows_the_limits,
        the_peers_image_variable_is_heard,
    ]);
    trials
}

fn sh(script: &str) -> String {
    format!("unwrap (X.sh {})", json!(script))
}

fn latest_jobs(host: &Host) -> Vec<Value> {
    Outcome::of(&mut host.rex(&["log", "--json", "-n", "1"])).json()["jobs"].as_array().unwrap().clone()
}

fn cached_jobs(host: &Host) -> usize {
    fs::read_dir(host.sandbox.path("store/.rex/calls")).map_or(0, Iterator::count)
}

fn an_output_may_be_larger_than_memory(host: &Host) {
    host.operator_policy(json!({ "resources": { "memory_bytes": "48M" } }));
    let hash = host.workflow(r#"unwrap (X.make "head -c 150M /dev/zero > $0")"#, &[]).exits(0).json();
    assert_eq!(hash, hash_of(vec![0; 150 << 20]));
    Outcome::of(&mut host.rex(&["store", "verify"])).exits(0);
}

fn a_large_output_is_moved_into_the_store(host: &Host) {
    let script = "mkdir $0; yes | head -c 5M > large; ln large $0/large; stat -c %i large > $0/inode";
    host.workflow(&format!("unwrap (X.make {})", json!(script)), &["--out", "out"]).exits(0);
    let inode: u64 = fs::read_to_string(host.sandbox.path("out/inode")).unwrap().trim().parse().unwrap();
    let object = fs::metadata(host.sandbox.path("store").join(hash_of("y\n".repeat(5 << 19)))).unwrap();
    assert_eq!(
        (object.ino(), object.uid(), object.mode() & 0o7777),
        (inode, rustix::process::geteuid().as_raw(), 0o444)
    );
}

fn scratch_on_disk_is_private_and_gone_after_a_kill(host: &Host) {
    let litter = "mkdir -p shut/in; touch shut/in/file; chmod 0 shut/in shut; perl -e 'mkdir d and chdir d for 1..5000'";
    for round in ["first", "second"] {
        let listed =
            host.workflow(&sh(&format!("find /tmp -mindepth 1 | sort; {litter} # {round}")), &[]).exits(0);
        assert_eq!(listed.json(), "/tmp/home\n/tmp/outputs\n/tmp/work\n");
        host.assert_nothing_is_left();
    }
    for signal in [Signal::TERM, Signal::KILL] {
        let marker = Marker::new();
        let mut run = host.workflow_command(&sh(&format!("{litter}; touch litter; {marker}")), &[]);
        let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the job starts", || marker.is_running());
        end(run, signal);
        let find = || {
            Outcome::of(host.sandbox.command("find").args(["store", "-maxdepth", "7", "-name", "litter"]))
                .stdout
        };
        eventually("the job's files go", || find().is_empty());
    }
    Outcome::of(&mut host.rex(&["tools", "cleanup"])).exits(0);
}

fn a_full_space_is_named_and_never_cached(host: &Host) {
    for (key, file) in
        [("disk_bytes", "/tmp/f"), ("scratch_bytes", "/tmp/f"), ("shared_memory_bytes", "/dev/shm/f")]
    {
        host.operator_policy(json!({ "resources": { key: "4M" } }));
        // It tidies up and exits 0, as `sort` does in the middle of a pipeline.
        let hidden = format!("head -c 2G /dev/zero 2> /dev/null > {file} || true; rm {file}");
        let reserved = format!("fallocate -l 5G {file} 2> /dev/null || true");
        let reserved = (key != "disk_bytes").then_some(reserved);
        for script in reserved.into_iter().chain([hidden, format!("head -c 5M /dev/zero > {file}")]) {
            host.workflow(&sh(&script), &[])
                .exits(1)
                .says("(resource_limit)")
                .says(&format!("raise resources.{key}, now 4194304"));
        }
        assert_eq!(cached_jobs(host), 0);
    }
    host.workflow(&sh("head -c 3M /dev/zero > /dev/shm/f"), &[]).exits(0);
}

fn a_disk_is_filled_only_to_its_reserve(host: &Host) {
    fs::create_dir(host.sandbox.path("small")).unwrap();
    host.sandbox
        .write("config/rex/config.json", json!({ "work_dir": host.sandbox.path("small") }).to_string());
    let run = host.workflow_command(&sh("yes 2> /dev/null > f || true; sleep 1; rm f"), &[]);
    let mut command = host.sandbox.command("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        r#"mount -t tmpfs -o size=200M tmpfs small; "$@" || ls small"#,
        "sh",
    ]);
    command
        .arg(run.get_program())
        .args(run.get_args())
        .envs(run.get_envs().map(|(name, value)| (name, value.unwrap())));
    let outcome = Outcome::of(&mut command).says("ran out of disk space (resource_limit)").says("work_dir");
    assert_eq!((&*outcome.stdout, cached_jobs(host)), ("", 0));
}

fn work_dir_holds_the_scratch_space(host: &Host) {
    host.sandbox
        .write("config/rex/config.json", json!({ "work_dir": host.sandbox.path("node/disk") }).to_string());
    let marker = Marker::new();
    let run = host
        .workflow_command(&sh(&format!("touch here; {marker}")), &[])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the job starts", || marker.is_running());
    assert!(
        Outcome::of(host.sandbox.command("find").args([".", "-name", "here"]))
            .stdout
            .starts_with("./node/disk/rex-")
    );
    end(run, Signal::KILL);
    eventually("the job stops by itself", || !marker.is_running());
    let hash = host.workflow(r#"unwrap (X.make "head -c 1M /dev/zero > $0")"#, &[]).exits(0).json();
    assert_eq!(hash, hash_of(vec![0; 1 << 20]));
    assert_eq!(fs::read_dir(host.sandbox.path("node/disk")).unwrap().count(), 0);
}

fn a_program_finds_what_it_expects(host: &Host) {
    let script = r#"
        whoami; id -gn
        perl -le 'print join ".", unpack "C4", gethostbyname $_ for @ARGV' localhost $(uname -n) | uniq
        mkdir d; ln -s file d/link; touch d/file; tar cf d.tar d; rm -r d; tar xf d.tar; chmod -R go-w d
        setarch linux64 true; chrt --batch 0 true
        perl -e 'open $files[$_], "<", "/dev/null" or die $! for 1..1100'
        head -c 100M /dev/zero > /dev/shm/large"#;
    assert_eq!(host.workflow(&sh(script), &[]).exits(0).json(), "rex\nrex\n127.0.0.1\n");
}

fn a_job_gets_what_it_asks_for(host: &Host) {
    let cpus = std::thread::available_parallelism().unwrap().get();
    let counted = "echo $(nproc) $(getconf _NPROCESSORS_ONLN) $REX_CPUS $REX_MEMORY_MB";
    assert_eq!(host.workflow(&sh(counted), &[]).exits(0).json(), "1 1 1 2048\n");
    let asking = |cpus: &str, time: &str, script: &str| {
        format!(r#"unwrap (X.asking {cpus} "300M" "1G" "{time}" {})"#, json!(script))
    };
    // What a job asks for is no part of its key.
    assert_eq!(host.workflow(&asking("1000.0", "1h", counted), &[]).exits(0).json(), "1 1 1 2048\n");
    assert_eq!(
        host.workflow(&asking("1000.0", "1h", counted), &["--no-cache"]).exits(0).json(),
        format!("{cpus} {cpus} {cpus} 300\n")
    );
    assert!(
        Outcome::of(&mut host.rex(&["log", "-n", "1"]))
            .stdout
            .contains("resources.cpu_millis was cut from 1000 CPUs to")
    );
    // Under systemd, runc rounds such a quota up.
    host.workflow(&asking("0.125", "1h", "true"), &[]).exits(0);
    host.workflow(&asking("1.0", "0.3s", "sleep 600"), &[]).exits(1).says("(timeout)");
    host.workflow(&asking("1.0", "12", "true"), &[]).exits(1).says("the job's time is").says("such as 90s");
}

/// A script that holds so many MiB for a moment.
fn holding(mebibytes: u64, tag: &str) -> String {
    format!(
        "perl -e 'vec($x, $ARGV[0], 8) = 1; select undef, undef, undef, 0.3' {}; echo $REX_MEMORY_MB # {tag}",
        mebibytes << 20
    )
}

fn out_of_memory_is_tried_again_with_more(host: &Host) {
    let all = |scripts: Vec<String>| {
        format!(r#"map (\script -> unwrap (X.asking 1.0 "40M" "1G" "1h" script)) {}"#, json!(scripts))
    };
    let outcome =
        host.workflow(&all(["a", "b", "c"].map(|tag| holding(100, tag)).into()), &["--jobs", "1"]).exits(0);
    assert_eq!(outcome.says("with 40.0 MiB; trying again with 80.0 MiB").json(), json!(vec!["160\n"; 3]));
    let mut tries: Vec<_> =
        latest_jobs(host).iter().map(|job| job["tries"].as_array().map_or(0, Vec::len)).collect();
    tries.sort_unstable();
    assert_eq!(tries, [0, 0, 2]);
    host.workflow(&all(vec![holding(400, "d")]), &[])
        .exits(1)
        .says("have the job ask for more than 160.0 MiB");
    host.operator_policy(json!({ "resources": { "max_memory_bytes": "60M" } }));
    host.workflow(&all(vec![holding(100, "e")]), &[])
        .exits(1)
        .says("raise the ceiling resources.max_memory_bytes, now 62914560");
}

fn space_that_has_no_name_counts(host: &Host) {
    host.operator_policy(json!({ "resources": { "disk_bytes": "4M", "memory_bytes": "64M" } }));
    let deleted = "exec 3> f; rm f; head -c 8M /dev/zero >&3; sleep 600";
    host.workflow(&sh(deleted), &[]).exits(1).says("raise resources.disk_bytes");
    let memfd_create = if cfg!(target_arch = "x86_64") { 319 } else { 279 };
    let in_memory = format!(
        r#"perl -e 'open F, ">&=", syscall {memfd_create}, $name = "a", 0; syswrite F, "a" x 1e6 for 1..200; sleep 600'"#
    );
    host.workflow(&sh(&in_memory), &[]).exits(1).says("ran out of memory");
}

fn a_job_that_lost_a_process_for_memory_ends(host: &Host) {
    host.operator_policy(json!({ "resources": { "memory_bytes": "64M" } }));
    let waiting = "perl -e 'vec($x, 200e6, 8) = 1; sleep 600' || true; sleep 600";
    host.workflow(&sh(waiting), &[]).exits(1).says("ran out of memory");
}

fn the_operator_has_the_last_word(host: &Host) {
    let asking = |memory: &str, script: String| {
        format!(r#"unwrap (X.asking 1.0 "{memory}" "1G" "1h" {})"#, json!(script))
    };
    host.operator_policy(json!({ "resources": { "max_memory_bytes": "100M" } }));
    assert_eq!(host.workflow(&asking("64M", holding(1, "small")), &[]).exits(0).json(), "64\n");
    assert_eq!(host.workflow(&asking("6G", holding(1, "large")), &[]).exits(0).json(), "100\n");
    assert!(Outcome::of(&mut host.rex(&["log", "-n", "1"])).stdout.contains("cut from 6.0 GiB to 100.0 MiB"));
    assert_eq!(host.workflow(&asking("64M", holding(75, "grows")), &[]).exits(0).json(), "100\n");
    host.operator_policy(json!({ "resources": { "memory_bytes": "64M" } }));
    assert_eq!(host.workflow(&asking("6G", holding(1, "final")), &[]).exits(0).json(), "64\n");
    assert!(
        !host.workflow(&asking("6G", holding(75, "final")), &[]).exits(1).stderr.contains("trying again")
    );
}

fn links_among_outputs_give_their_files(host: &Host) {
    let script = "mkdir -p $0/run; echo 42 > $0/run/n; ln -s run $0/latest; ln -s /etc/hosts $0/hosts
        head -c 1M /dev/zero > large; ln -s $PWD/large $0/a; ln -s a $0/b";
    host.workflow(&format!("unwrap (X.make {})", json!(script)), &["--out", "out"]).exits(0);
    let read = |name: &str| fs::read(host.sandbox.path("out").join(name)).unwrap();
    assert_eq!(
        [read("latest/n"), read("a"), read("b")],
        [b"42\n".into(), vec![0; 1 << 20], vec![0; 1 << 20]]
    );
    assert!(read("hosts").starts_with(b"127.0.0.1 localhost rex\n"));
}

fn programs_in_scratch_run_only_if_the_policy_says(host: &Host) {
    let script = "mkdir bin; cp /usr/bin/true .; mv true bin; bin/true; echo $?";
    for disk in [json!({}), json!({ "disk_bytes": "1G" })] {
        for (executable, printed) in [(false, "126\n"), (true, "0\n")] {
            let value = value_of(host.run(
                json!({ "resources": disk, "scratch": { "executable": executable } }),
                &[],
                script,
            ));
            // Docker can forbid it on disk only through Landlock.
            let can_forbid = host.provider != "docker"
                || disk == json!({})
                || fs::read_to_string("/proc/kallsyms").unwrap().contains("landlock");
            assert!(value["stdout"] == printed || !can_forbid, "{disk}: {value}");
        }
    }
}

fn a_long_log_keeps_its_head_and_tail(host: &Host) {
    let value =
        value_of(host.run(json!({ "limits": { "max_log_bytes": 20 } }), &[], "seq 1000000 >&2; echo done"));
    assert_eq!(
        (&value["stdout"], &value["stderr"]),
        (&json!("done\n"), &json!("1\n2\n3\n4\n5\n[6888878 bytes left out]\n1000000\n"))
    );
    assert_eq!(host.workflow(&sh("yes | head -c 40M >&2; echo done"), &[]).exits(0).json(), "done\n");
}

fn a_private_file_is_in_no_record(host: &Host) {
    let source = r#"fn main (password: String) -> (String, String) =
        (unwrap (X.private "cat $0; stat -f -c ' %T' $0" password), unwrap_err_message (X.private "cat $0 >&2; exit 1" password));
        fn unwrap_err_message (result: Result String X.ToolError) -> String = match result with { case Err e -> e.message; case Ok text -> text; };"#;
    for password in ["hunter2", "hunter3", "hunter2"] {
        let outcome = host.workflow(source, &["--input", &format!("password={password}")]).exits(0);
        assert_eq!(outcome.json(), json!([format!("{password} tmpfs\n"), "<secret>"]));
        assert!(!outcome.stderr.contains("hunter"));
    }
    Outcome::of(host.sandbox.command("grep").args(["-r", "hunter", "store"])).exits(1);
}

fn a_good_job_is_kept_when_a_later_one_fails(host: &Host) {
    for outcome in ["ran", "cached"] {
        host.workflow(r#"X.both "echo index" "exit 1""#, &[]).exits(3);
        assert_eq!(
            latest_jobs(host).iter().map(|job| job["outcome"].clone()).collect::<Vec<_>>(),
            [outcome, "failed"]
        );
    }
}

fn a_missing_image_stops_the_run_before_any_job(host: &Host) {
    host.sandbox.write("absent.rex", concat!("// rex-packages: absent\n", include_str!("data/x.rex")));
    Outcome::of(&mut host.rex(&["tools", "install", "absent.rex"])).exits(0);
    let source = |used: &str| {
        format!(
            "import tools.absent as A;\nfn later (text: String) -> String = unwrap (A.sh text);\n{used} ({})",
            sh("echo true")
        )
    };
    let refused = host
        .workflow(&source("later"), &[])
        .exits(1)
        .says(":local of `absent` is not on this host")
        .says("rex setup absent");
    assert!(!refused.stderr.contains("ran ") && cached_jobs(host) == 0, "{}", refused.stderr);
    // A tool that the workflow cannot reach needs no image.
    host.workflow(&source(""), &[]).exits(0);
}

fn time_spent_suspended_is_no_timeout(host: &Host) {
    host.operator_policy(json!({ "limits": { "wall_time_ms": "4s" } }));
    let marker = Marker::new();
    // More than a pipe holds, so that the reply is still on its way when rex wakes.
    let mut run = host.workflow_command(&sh(&format!("{marker} || true; yes | head -c 3M")), &[]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the job starts", || marker.is_running());
    kill_process(Pid::from_child(&run), Signal::STOP).unwrap();
    kill_process(marker.process().unwrap(), Signal::TERM).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(4200));
    assert_eq!(end(run, Signal::CONT).exits(0).json().as_str().unwrap().len(), 3 << 20);
}

fn timeout_and_max_jobs_bound_a_workflow(host: &Host) {
    let marker = Marker::new();
    let spin = "fn spin (n: i32) -> i32 = spin n;";
    for source in [sh(&marker.to_string()), format!("{spin} (spin 0, {})", sh(&marker.to_string()))] {
        host.workflow(&source, &["--timeout", "1s"])
            .exits(1)
            .says("did not finish in 1.0 s")
            .says("--timeout");
        assert!(!marker.is_running());
    }
    host.sandbox.run(&format!("{spin} spin 0"), &["--timeout", "0.1s"]).exits(1).says("did not finish");

    let chain = r#"fn count (text: String) -> String = if text == "5\n" then text else count (unwrap (X.sh ("expr 1 + " + text))); count "0""#;
    host.workflow(chain, &["--max-jobs", "3"]).exits(1).says("more jobs than the 3").says("--max-jobs");
    assert_eq!(cached_jobs(host), 3);
    assert_eq!(host.workflow(chain, &["--max-jobs", "2"]).exits(0).json(), "5\n");
    // The jobs that it lets start are not stopped by the one that it refuses.
    let wide = r#"map (\tag -> unwrap (X.sh ("sleep 0.3 # " + tag))) ["a", "b", "c"]"#;
    host.workflow(wide, &["--max-jobs", "2", "--jobs", "3"]).exits(1).says("--max-jobs");
    assert_eq!(cached_jobs(host), 7);
}

fn a_damaged_input_gives_no_cached_result(host: &Host) {
    host.sandbox.write("in", "sound");
    let (hash, marker) = (host.import("in"), Marker::new());
    let source =
        format!(r#"fn main (file: Hash) -> String = unwrap (X.on "{marker} || true; cat $0" file);"#);
    let mut run = host.workflow_command(&source, &["--input", &format!("file={hash}")]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the job starts", || marker.is_running());
    Outcome::of(host.sandbox.command("sh").args([
        "-ec",
        "chmod u+w $0; printf s0und > $0",
        &format!("store/{hash}"),
    ]))
    .exits(0);
    kill_process(marker.process().unwrap(), Signal::TERM).unwrap();
    Outcome::from(run.wait_with_output().unwrap()).exits(1).says("is damaged");
    assert_eq!(cached_jobs(host), 0);
}

fn tools_list_shows_the_limits(host: &Host) {
    host.workflow("1", &[]).exits(0);
    images::install(&host.sandbox, &["gnuplot"]);
    let list = || Outcome::of(&mut host.rex(&["tools", "list"])).exits(0).stdout;
    assert!(
        list().contains("1 CPU, 2.0 GiB, 24 h, /tmp on disk")
            && list().contains("5 min, /tmp 512.0 MiB in memory"),
        "{}",
        list()
    );
    host.operator_policy(json!({ "limits": { "max_wall_time_ms": "90min" }, "resources": { "cpu_millis": 500, "disk_bytes": "20G" } }));
    assert!(list().contains("0.5 CPUs, 2.0 GiB, 1 h 30 min, /tmp 20.0 GiB on disk"), "{}", list());
}

fn the_peers_image_variable_is_heard(host: &Host) {
    images::install(&host.sandbox, &["qpdf"]);
    let version = |image: &str| {
        Outcome::of(
            host.rex(&["eval", "import tools.qpdf as Q; Q.version"]).env("REX_WORKFLOW_QPDF_IMAGE", image),
        )
    };
    version(&host.image).exits(0);
    version(&format!("sha256:{:064}", 0)).exits(1).says("is not on this host");
    version("qpdf:12").exits(2).says("REX_WORKFLOW_QPDF_IMAGE is not a full image ID");
}

fn a_long_complaint_is_shortened_in_its_err(host: &Host) {
    let script = "exec >&2; echo first; yes éé | head -n 200000; echo last; exit 1";
    let result = host.workflow(&format!("X.sh {script:?}"), &[]).exits(3).json();
    let message = result["Err"]["message"].as_str().unwrap();
    assert!(message.starts_with("first\néé") && message.ends_with("éé\nlast"));
    assert!(message.len() < 66_000 && message.contains(" bytes left out]"), "{}", message.len());
}
