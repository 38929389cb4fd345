//! The evidence for each control, from inside real containers. All providers pass the same tests.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;

use libtest_mimic::Trial;
use rustix::process::geteuid;
use serde_json::{Value, json};

use super::{
    Host, HostTest, MIB, Marker, NATIVE_USER, NATIVE_WATCHED, eventually, fails_with, on_hosts, value_of,
};
use crate::support::Outcome;

macro_rules! named {
    ($($test:ident,)+) => { &[$((stringify!($test), $test)),+] };
}

pub const TESTS: &[HostTest] = named![
    runs_unprivileged_under_seccomp,
    only_scratch_is_writable,
    namespaces_are_private,
    cgroup_holds_the_policy,
    scratch_is_bounded,
    host_files_are_unreachable,
    host_listener_is_unreachable,
    environment_is_only_what_is_allowed,
    worker_is_closed_to_the_program,
    process_limit_holds,
    twenty_ooms_are_each_a_resource_limit,
    oom_of_a_child_is_never_a_success,
    oom_of_the_worker_is_found_by_the_provider,
    exit_codes_are_results,
    detached_child_dies_at_the_timeout,
    background_child_does_not_outlast_the_program,
    streams_are_bounded,
    files_and_folders_go_in_and_out,
    unsound_outputs_are_refused,
    arguments_stay_text,
    missing_things_are_named,
    every_job_starts_fresh,
];

pub fn trials() -> Vec<Trial> {
    on_hosts(&["docker", "runc", "native", NATIVE_USER, NATIVE_WATCHED], "conformance::", TESTS)
}

fn small_memory() -> Value {
    json!({ "resources": { "memory_bytes": 32 * MIB, "scratch_bytes": MIB } })
}

const ALLOCATE: &str = r#"perl -e '$x = "a" x $ARGV[0]' 400000000"#;

fn runs_unprivileged_under_seccomp(host: &Host) {
    let status = host.shell("cat /proc/self/status");
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
    assert_eq!([field("Uid:"), field("Gid:")], ["65532\t65532\t65532\t65532"; 2]);
    // Only root can drop the groups that it came with.
    assert!(matches!(field("Groups:"), "" | "65532") || !geteuid().is_root(), "{status}");
    assert_eq!(["CapInh:", "CapPrm:", "CapEff:", "CapBnd:", "CapAmb:"].map(field), ["0000000000000000"; 5]);
    assert_eq!([field("NoNewPrivs:"), field("Seccomp:")], ["1", "2"]);
    assert!(host.shell("unshare --user true 2>&1 || true").contains("Operation not permitted"));
}

fn only_scratch_is_writable(host: &Host) {
    let mounts = host.shell("cat /proc/self/mounts");
    let mounts: Vec<Vec<&str>> = mounts.lines().map(|line| line.split(' ').collect()).collect();
    let options =
        |path| mounts.iter().rfind(|mount| mount[1] == path).unwrap()[3].split(',').collect::<Vec<_>>();
    for (path, expected) in [
        ("/", &["ro"][..]),
        ("/bundle", &["ro"]),
        ("/sys", &["ro"]),
        ("/proc/sys", &["ro"]),
        ("/tmp", &["rw", "nosuid", "nodev", "noexec", "size=16384k"]),
        ("/dev/shm", &["nosuid", "nodev", "noexec", "size=64k"]),
    ] {
        assert!(expected.iter().all(|option| options(path).contains(option)), "{path}: {:?}", options(path));
    }
    let writable = mounts.iter().filter(|mount| mount[3].starts_with("rw"));
    writable.for_each(|mount| {
        assert!(["tmpfs", "devtmpfs", "proc", "devpts", "mqueue"].contains(&mount[2]), "{mount:?}")
    });
    let script = r#"
        stat -c %a /tmp
        for folder in / /etc /var/tmp /dev /bundle /bundle/inputs /tmp "$PWD" "$HOME"; do
            if touch "$folder/new"; then echo "$folder"; fi
        done
        cp /usr/bin/true /tmp/true; /tmp/true; echo $?"#;
    assert_eq!(host.shell(script), "1777\n/tmp\n/tmp/work\n/tmp/home\n126\n");
}

fn namespaces_are_private(host: &Host) {
    let inside = host.shell("readlink /proc/self/ns/*");
    for kind in ["pid", "ipc", "cgroup", "net", "mnt", "uts"] {
        let ours = fs::read_link(format!("/proc/self/ns/{kind}")).unwrap();
        assert!(inside.contains(&format!("{kind}:[")) && !inside.contains(ours.to_str().unwrap()), "{kind}");
    }
    assert_eq!(host.shell("processes=(/proc/[0-9]*); echo ${#processes[@]} $HOSTNAME"), "2 rex\n");
}

fn cgroup_holds_the_policy(host: &Host) {
    let policy = json!({ "resources": { "memory_bytes": 96 * MIB, "cpu_millis": 500, "pids": 40 } });
    let script = "cd /sys/fs/cgroup
        if [ -e cgroup.controllers ]; then
            echo $(cat memory.max) $(( $(cat memory.max) + $(cat memory.swap.max) )) $(cat cpu.max pids.max)
        else
            echo $(cat memory/memory.{,memsw.}limit_in_bytes cpu/cpu.cfs_{quota,period}_us pids/pids.max)
        fi";
    let expected = if host.has_cgroup { "100663296 100663296 50000 100000 40\n" } else { "\n" };
    assert_eq!(value_of(host.run(policy, &[], script))["stdout"], expected);
}

fn scratch_is_bounded(host: &Host) {
    let policy = json!({ "resources": { "scratch_bytes": 2 * MIB } });
    let script = "for f in /tmp/f /dev/shm/f; do head -c 8M /dev/zero > $f; echo $? $(stat -c %s $f); done";
    let outcome = host.run(policy, &[], script).says("raise resources.scratch_bytes");
    assert_eq!(value_of(outcome)["stdout"], "1 2097152\n1 65536\n");
}

fn host_files_are_unreachable(host: &Host) {
    let marker = host.sandbox.write("marker", "on the host");
    host.import("marker");
    let script = format!(
        "for path in '{}' '{}' /var/run/docker.sock; do [ -e \"$path\" ] && echo \"$path\"; done; find /bundle | sort",
        marker.display(),
        host.sandbox.path("store").display(),
    );
    assert_eq!(host.shell(&script), "/bundle\n/bundle/inputs\n/bundle/rex-worker\n");
}

fn host_listener_is_unreachable(host: &Host) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo hello > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let inside = value_of(host.run(json!({}), &[], &connect));
    assert!(inside["stderr"].as_str().unwrap().contains("Connection refused"), "{inside}");
    assert_eq!(host.shell("tail -n +2 /proc/net/route | wc -l"), "0\n");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    // The same command does connect from the host.
    Outcome::of(host.sandbox.command("bash").args(["-c", &connect])).exits(0);
    listener.accept().unwrap();
}

fn environment_is_only_what_is_allowed(host: &Host) {
    // Docker's client adds these to every container.
    host.sandbox.write("docker/config.json", r#"{"proxies": {"default": {"noProxy": "injected"}}}"#);
    let policy = json!({ "environment": { "allow": ["SAMPLE", "REX_TEST_UNSET"] } });
    let mut job = host.job(policy, &[], "env --null --unset=_ --unset=SHLVL --unset=PWD | sort -z");
    job.env("SAMPLE", "a b\n'c'").env("OTHER", "private").env("DOCKER_CONFIG", host.sandbox.path("docker"));
    let path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    let granted = if host.has_cgroup { "" } else { "REX_CPUS=1\0REX_MEMORY_MB=256\0" };
    let expected = format!("HOME=/tmp/home\0LANG=C.UTF-8\0{path}\0{granted}SAMPLE=a b\n'c'\0TMPDIR=/tmp\0");
    assert_eq!(value_of(Outcome::of(&mut job))["stdout"], expected);
}

fn worker_is_closed_to_the_program(host: &Host) {
    let script = "cat /proc/1/environ; echo $?; ls /proc/1/fd; echo $?; cat; echo $?; ls /proc/self/fd";
    assert_eq!(host.shell(script), "1\n2\n0\n0\n1\n2\n3\n");
}

fn process_limit_holds(host: &Host) {
    let script = r#"exec perl -e '
        for (1..50) { my $child = fork; last unless defined $child; unless ($child) { sleep 60; exit } $made++ }
        print $made; exit 1'"#;
    let outcome = host.run(json!({ "resources": { "pids": 16 } }), &[], script).says("raise resources.pids");
    // The worker and perl itself are the other two.
    assert_eq!(value_of(outcome)["stdout"], "14");
}

fn twenty_ooms_are_each_a_resource_limit(host: &Host) {
    for _ in 0..20 {
        fails_with("resource_limit", host.run(small_memory(), &[], ALLOCATE))
            .says("raise resources.memory_bytes");
    }
}

fn oom_of_a_child_is_never_a_success(host: &Host) {
    let script = format!("{ALLOCATE}; echo fine > /tmp/outputs/out; exit 0");
    fails_with("resource_limit", host.run(small_memory(), &["--output", "out"], &script));
    assert!(!host.sandbox.path("store").join(blake3::hash(b"fine\n").to_hex().as_str()).exists());
}

fn oom_of_the_worker_is_found_by_the_provider(host: &Host) {
    let mut policy = small_memory();
    policy["limits"] = json!({ "max_output_bytes": 512 * MIB });
    // With equal scores the kernel picks the larger process: the worker, which holds the captured stream.
    let script = "cat /proc/1/oom_score_adj > /proc/self/oom_score_adj && exec yes";
    let outcome = host.run(policy, &[], script);
    let under_systemd = match host.provider {
        "docker" => super::docker(&["info", "--format={{.CgroupDriver}}"]).trim() == "systemd",
        "runc" => !geteuid().is_root(),
        _ => false,
    };
    // systemd may remove an empty cgroup, and the evidence with it, before anyone has looked.
    let evidence_lost = under_systemd && outcome.json()["status"] == "worker_failed";
    fails_with(if evidence_lost { "worker_failed" } else { "resource_limit" }, outcome);
}

fn exit_codes_are_results(host: &Host) {
    let value = value_of(host.run(json!({}), &[], "echo out; echo err >&2; exit 23"));
    assert_eq!(value, json!({ "exit_code": 23, "stdout": "out\n", "stderr": "err\n", "outputs": {} }));
    for script in ["exit 137", "kill -KILL $$"] {
        assert_eq!(value_of(host.run(small_memory(), &[], script))["exit_code"], 137);
    }
}

fn detached_child_dies_at_the_timeout(host: &Host) {
    let marker = Marker::new();
    let mut job = host.job(
        json!({ "limits": { "wall_time_ms": 5000 } }),
        &[],
        &format!("(setsid {marker} &); sleep 300"),
    );
    let child = job.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the detached child runs", || marker.is_running());
    fails_with("timeout", child.wait_with_output().unwrap().into())
        .says("raise limits.wall_time_ms, now 5000");
    assert!(!marker.is_running());
}

fn background_child_does_not_outlast_the_program(host: &Host) {
    let marker = Marker::new();
    assert_eq!(host.shell(&format!("setsid {marker} & echo done")), "done\n");
    assert!(!marker.is_running());
}

fn streams_are_bounded(host: &Host) {
    let policy = || json!({ "limits": { "max_output_bytes": 200_000 } });
    let print = |extra| format!("yes | head -c 100000 >&2; yes | head -c {}", 100_000 + extra);
    let value = value_of(host.run(policy(), &[], &print(0)));
    assert_eq!([&value["stdout"], &value["stderr"]], [&json!("y\n".repeat(50_000)); 2]);
    for script in [&*print(1), "yes"] {
        fails_with("output_limit", host.run(policy(), &[], script)).says("raise limits.max_output_bytes");
    }
}

fn files_and_folders_go_in_and_out(host: &Host) {
    let large: Vec<u8> = (0..3 * MIB).map(|index| (index % 251) as u8).collect();
    host.sandbox.write("file", &large);
    host.sandbox.write("empty", "");
    host.sandbox.write("folder/-a b,\"c\"/é\n", "nested");
    host.sandbox.write("folder/braces", "{}");
    let [file, empty, folder] = ["file", "empty", "folder"].map(|name| host.import(name));
    let inputs = [format!("a b.PDF={file}"), format!("empty={empty}"), format!("folder={folder}")];
    let mut options: Vec<&str> = inputs.iter().flat_map(|input| ["--input", input]).collect();
    options.extend(["a b.PDF", "empty", "folder", "absent"].into_iter().flat_map(|name| ["--output", name]));
    let script =
        "cp -r /bundle/inputs/* /tmp/outputs && chmod 0 /tmp/outputs/* && ! echo x >> /bundle/inputs/empty";
    let value = value_of(host.run(json!({}), &options, script));
    assert_eq!(value["exit_code"], 0, "{value}");
    assert_eq!(value["outputs"], json!({ "a b.PDF": file, "empty": empty, "folder": folder }));
}

fn unsound_outputs_are_refused(host: &Host) {
    for (script, status, message) in [
        ("ln -s absent out", "worker_failed", "\"out\" is a symbolic link to nothing"),
        ("ln -s /proc/self/environ out", "worker_failed", "\"out\" is a symbolic link"),
        ("ln -s /dev/zero out", "worker_failed", "is a pipe, socket or device"),
        ("mkdir out; ln -s .. out/up", "worker_failed", "\"out/up\" is a symbolic link"),
        ("mkfifo out", "worker_failed", "is a pipe, socket or device"),
        (r"mkdir out; touch out/$'\xff'", "worker_failed", "not UTF-8"),
        ("mkdir -p out/$(seq -s / 40)", "worker_failed", "too many folders deep"),
        ("truncate -s 1T out", "output_limit", "raise resources.scratch_bytes"),
    ] {
        fails_with(status, host.run(json!({}), &["--output", "out"], &format!("cd /tmp/outputs; {script}")))
            .says(message);
    }
}

fn arguments_stay_text(host: &Host) {
    let arguments =
        ["", "--help", "help", "$(id) `id` $HOME", "a\nb", "'\"\\", "*", "日本語", &"x".repeat(100_000)];
    let mut job = host.job(json!({}), &[], r#"printf '%s\0' "$@""#);
    let value = value_of(Outcome::of(job.arg("bash").args(arguments)));
    assert_eq!(value["stdout"], arguments.join("\0") + "\0");
}

fn missing_things_are_named(host: &Host) {
    let run = |image: &str, rest: &[&str]| Outcome::of(host.job_in(image, json!({})).args(rest));
    let zeroes = "0".repeat(64);
    fails_with("worker_failed", run(&host.image, &["--", "absent"]))
        .says("the image has no program `absent`");
    fails_with("worker_failed", run(&host.image, &["--", "/etc/passwd"])).says("cannot be executed");
    fails_with("invalid_input", run(&host.image, &["--input", &format!("a={zeroes}"), "--", "true"]))
        .says("has no object");
    fails_with("runtime_image_unavailable", run(&format!("sha256:{zeroes}"), &["--", "true"]))
        .says("rex image list");
    let foreign = if cfg!(target_arch = "aarch64") { "linux/amd64" } else { "linux/arm64" };
    fails_with("runtime_image_unavailable", run(&host.image, &["--platform", foreign, "--", "true"]))
        .says("is not for");
    let tiny = json!({ "limits": { "max_input_bytes": 2000 } });
    fails_with("invalid_input", host.run(tiny, &[], &":".repeat(2000))).says("raise limits.max_input_bytes");
}

fn every_job_starts_fresh(host: &Host) {
    let script = "find /tmp /dev/shm -type f | wc -l; touch /tmp/left /dev/shm/left";
    assert_eq!([host.shell(script), host.shell(script)], ["0\n"; 2]);
}
