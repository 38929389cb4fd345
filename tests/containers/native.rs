//! What only the native provider must do: keep a job from its own user, and work on hosts that offer little.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::json;

use super::{
    Host, Marker, NATIVE_USER, NATIVE_WATCHED, eventually, fails_with, under, unique, user, value_of,
};
use crate::support::{Outcome, REX, Sandbox, guest, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = under![["native", NATIVE_USER]:
        inherited_descriptors_and_the_terminal_are_out_of_reach,
        the_users_processes_and_keyring_are_out_of_reach,
        without_a_network_namespace_no_socket_reaches_the_host,
    ];
    trials.extend(under![[NATIVE_WATCHED]:
        the_users_files_cannot_be_changed,
        a_job_with_no_policy_needs_a_cgroup,
        a_fork_flood_is_stopped,
        calls_between_the_allowed_ones_are_refused,
        shared_pages_count_once,
        without_user_namespaces_nothing_runs,
        is_chosen_for_a_user_who_may_not_use_docker,
        one_file_is_the_whole_install,
        a_user_with_no_home_is_told_what_to_set,
    ]);
    trials.extend(
        under![["docker"]: doctor_says_how_much_quicker_native_is, the_config_file_chooses_a_provider],
    );
    trials.extend(guest::needed(images::needed_with(
        "native",
        suite!["containers::guest": the_suite_passes_on_cgroup_v2, another_host_leaves_a_live_run_alone],
    )));
    trials
}

/// `command`, behind a shell line that ends by running `"$@"`.
fn behind(host: &Host, launcher: &[&str], command: &Command) -> Command {
    let mut wrapped = host.sandbox.command(launcher[0]);
    wrapped.args(&launcher[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped
}

/// `rex` on a host where namespaces of this kind are turned off.
fn with_none(host: &Host, kind: &str, arguments: &[&str]) -> Command {
    let script = format!(r#"echo 0 > /proc/sys/user/max_{kind}_namespaces; exec "$@""#);
    let mut command = host.program("unshare".as_ref());
    command.args(["--map-root-user", "sh", "-ec", &script, "sh"]).arg(host.binary()).args(arguments);
    command
}

/// A job on such a host.
fn job_with_none(host: &Host, kind: &str, command: &[&str]) -> Outcome {
    let policy = super::write_policy(&host.sandbox, json!({ "resources": { "enforcement": "best" } }));
    let mut job = with_none(host, kind, &["job", "run", "--image", &host.image, "--policy"]);
    Outcome::of(job.arg(policy).arg("--").args(command))
}

fn inherited_descriptors_and_the_terminal_are_out_of_reach(host: &Host) {
    let job =
        host.job(json!({}), &[], "ls /proc/self/fd; (: < /dev/tty) 2>&1; cut -d ' ' -f 5-7 /proc/1/stat");
    let outcome =
        Outcome::of(&mut behind(host, &["sh", "-c", r#"exec 7< / 8> leaked; exec "$@""#, "sh"], &job));
    // Process 1 leads its own group and session, which has no terminal.
    let expected = "0\n1\n2\n3\nbash: line 1: /dev/tty: No such device or address\n1 1 0\n";
    assert_eq!(value_of(outcome)["stdout"], expected);
}

fn the_users_processes_and_keyring_are_out_of_reach(host: &Host) {
    let marker = Marker::new();
    let mut bystander = host.program("sh".as_ref()).args(["-c", &format!("exec {marker}")]).spawn().unwrap();
    eventually("the bystander runs", || marker.is_running());
    let keyctl = if cfg!(target_arch = "aarch64") { 219 } else { 250 };
    // `keyctl(KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING)`.
    let script = format!(
        r#"kill -0 {}; echo $?; perl -e 'print syscall({keyctl}, 0, -3, 0), " $!\n"'; wc -c < /proc/keys
        trap '' TERM; kill -TERM -1; kill -TERM 0; echo survived"#,
        bystander.id()
    );
    assert_eq!(host.shell(&script), "1\n-1 Operation not permitted\n0\nsurvived\n");
    assert!(marker.is_running());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

fn without_a_network_namespace_no_socket_reaches_the_host(host: &Host) {
    let name = format!("rex-test-{}", unique());
    let address = |kind: &str| SocketAddr::from_abstract_name(format!("{name}-{kind}")).unwrap();
    let (stream, datagram) = (
        UnixListener::bind_addr(&address("stream")).unwrap(),
        UnixDatagram::bind_addr(&address("datagram")).unwrap(),
    );
    let script = format!(
        r#"use Socket; sub try {{ print $_[0] ? "yes\n" : "$!\n" }}
        try(socket my $unix, AF_UNIX, SOCK_STREAM, 0); try(socket my $tcp, AF_INET, SOCK_STREAM, 0);
        try(socketpair my $c, my $d, AF_UNIX, SOCK_DGRAM, 0); try(socketpair my $e, my $f, AF_UNIX, SOCK_RAW, 0);
        try(socketpair my $a, my $b, AF_UNIX, SOCK_STREAM, 0);
        try(connect $a, pack_sockaddr_un "\0{name}-stream"); try(bind $a, pack_sockaddr_un "\0{name}-own");
        try(send $a, "x", 0, pack_sockaddr_un "\0{name}-datagram");
        try(syscall(425, 1, my $parameters = "\0" x 120) >= 0);"#
    );
    let value = value_of(job_with_none(host, "net", &["perl", "-e", &script]));
    let (no, connected) = ("Operation not permitted", "Transport endpoint is already connected");
    assert_eq!(value["stdout"], [no, no, no, no, "yes", no, no, connected, no, ""].join("\n"), "{value}");
    stream.set_nonblocking(true).unwrap();
    datagram.set_nonblocking(true).unwrap();
    assert!(stream.accept().is_err() && datagram.recv(&mut [0]).is_err());
    assert!(
        Outcome::of(&mut with_none(host, "net", &["doctor"])).exits(0).stdout.contains("have no loopback")
    );
}

fn the_users_files_cannot_be_changed(host: &Host) {
    host.sandbox.write("file", "sound");
    let hash = host.import("file");
    let modes = || {
        [user::rex(), host.sandbox.path("store").join(&hash)].map(|path| fs::metadata(path).unwrap().mode())
    };
    let before = modes();
    // The job's user owns all of these.
    let script = r#"
        for file in /bundle/inputs/in /bundle/rex-worker /usr/bin/qpdf /etc/passwd /dev/null /proc/1/exe; do
            chmod 777 $file || touch -c -d yesterday $file || ln $file /tmp/link || echo kept
        done 2> /dev/null | uniq -c | xargs
        echo changed 2> /dev/null > /bundle/inputs/in || mv /usr/bin/qpdf /tmp 2> /dev/null || echo kept
        mount -o remount,rw /bundle 2> /dev/null || unshare -Urm true 2> /dev/null || echo kept
        ln -s /bundle/inputs/in /tmp/outputs/out"#;
    let value = value_of(host.run(json!({}), &["--input", &format!("in={hash}"), "--output", "out"], script));
    assert_eq!(
        (&value["stdout"], &value["outputs"]["out"]),
        (&json!("6 kept\nkept\nkept\n"), &json!(hash)),
        "{value}"
    );
    assert_eq!(modes(), before);
    Outcome::of(&mut host.rex(&["store", "verify"])).exits(0);
}

fn a_job_with_no_policy_needs_a_cgroup(host: &Host) {
    let refused = Outcome::of(&mut host.rex(&["job", "run", "--image", &host.image, "--", "true"]));
    fails_with("backend_unavailable", refused).says("can make no cgroup").says("enforcement");
    assert!(Outcome::of(&mut host.rex(&["doctor"])).exits(0).stdout.contains("a watcher enforces"));
    host.workflow(r#"X.sh "true""#, &[]).exits(0);
    assert!(Outcome::of(&mut host.rex(&["log"])).stdout.contains("enforced by a watcher"));
}

fn a_user_with_no_home_is_told_what_to_set(host: &Host) {
    for mut command in [host.job(json!({}), &[], "true"), host.rex(&["image", "build", "qpdf"])] {
        let outcome = Outcome::of(command.env_remove("HOME").env_remove("XDG_DATA_HOME"));
        outcome.exits(2).says("no home folder").says("XDG_DATA_HOME");
    }
}

fn a_fork_flood_is_stopped(host: &Host) {
    host.operator_policy(json!({ "resources": { "pids": 40 } }));
    let marker = Marker::new();
    let flood = format!(
        "exec perl -e 'for (1..400) {{ defined(my $child = fork) or exit 1; exec qw({marker}) unless $child }}'"
    );
    host.workflow(&format!("X.sh {}", json!(flood)), &[])
        .exits(1)
        .says("(resource_limit)")
        .says("raise resources.pids");
    assert!(!marker.is_running());
}

fn calls_between_the_allowed_ones_are_refused(host: &Host) {
    // syslog, acct, swapoff, delete_module, open_by_handle_at and open_tree; then unshare, setns and bpf.
    let (unknown, forbidden) = match cfg!(target_arch = "aarch64") {
        true => ("116 89 225 106 265 428", "97 268 280"),
        false => ("103 163 168 176 304 428", "272 308 321"),
    };
    let errors = r#"perl -e 'syscall(0 + $_, 0, 0, 0), print $! + 0, " " for @ARGV'"#;
    let policy = json!({ "resources": { "enforcement": "best" } });
    let printed = value_of(host.run(policy, &[], &format!("{errors} {unknown} {forbidden}")));
    assert_eq!(printed["stdout"], "38 ".repeat(6) + &"1 ".repeat(3));
}

fn shared_pages_count_once(host: &Host) {
    let policy = json!({ "resources": { "memory_bytes": "128M" } });
    let script =
        r#"perl -e '$x = "a" x $ARGV[0]; fork or do { sleep 1; exit } for 1..8; 1 while wait > 0' 30000000"#;
    assert_eq!(value_of(host.run(policy, &[], script))["exit_code"], 0);
}

fn without_user_namespaces_nothing_runs(host: &Host) {
    let proof = host.sandbox.path("ran-on-the-host");
    fails_with("backend_unavailable", job_with_none(host, "user", &["touch", proof.to_str().unwrap()]))
        .says("user namespaces are turned off");
    assert!(!proof.exists());
    let mut unchosen = with_none(host, "user", &["doctor"]);
    let no_daemon = format!("unix://{}", host.sandbox.path("none").display());
    unchosen.env_remove("REX_PROVIDER").env("DOCKER_HOST", no_daemon);
    for mut doctor in [with_none(host, "user", &["doctor"]), unchosen] {
        assert!(Outcome::of(&mut doctor).exits(1).stdout.contains("sysctl -w user.max_user_namespaces="));
    }
}

fn is_chosen_for_a_user_who_may_not_use_docker(host: &Host) {
    // A socket of the test's own, which only root may open.
    let socket = host.sandbox.path("docker.sock");
    let _daemon = UnixListener::bind(&socket).unwrap();
    fs::set_permissions(&socket, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    let mut doctor = host.rex(&["doctor"]);
    doctor.env_remove("REX_PROVIDER").env("DOCKER_HOST", format!("unix://{}", socket.display()));
    let report = Outcome::of(&mut doctor).exits(0).stdout;
    assert!(
        report.contains("may not use the Docker daemon, so native is used")
            && report.contains("under every control"),
        "{report}"
    );
}

/// The root file system holds the binary, one archive and the workflow. It has no shell and no `/etc`.
fn one_file_is_the_whole_install(host: &Host) {
    const TOOLS: [&str; 3] = ["graphviz", "poppler", "qpdf"];
    let root = host.sandbox.path("root");
    for folder in ["proc", "dev", "home", "old"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    chown(root.join("home"), Some(user::ID), Some(user::ID)).unwrap();
    for tool in TOOLS {
        images::built(&[tool, "--provider", "native"]);
    }
    Outcome::of(
        Command::new(REX)
            .args(["image", "export", "--provider", "native"])
            .arg(root.join("images.tar"))
            .args(TOOLS),
    )
    .exits(0);
    Outcome::of(Command::new("install").args([
        REX.into(),
        repository("examples/diagram-book.rex"),
        root.clone(),
    ]))
    .exits(0);

    // Perl is in memory before the host's files go out of sight. The numbers are those of x86-64 or of arm64.
    let (pivot_root, umount2) = if cfg!(target_arch = "aarch64") { (41, 39) } else { (155, 166) };
    let id = user::ID;
    let enter = format!(
        r#"syscall({pivot_root}, my $new = ".", my $old = "old") == 0 && chdir "/home" or die $!;
        syscall({umount2}, my $path = "/old", 2) == 0 or die $!;
        $) = "{id} {id}"; $( = {id}; ($<, $>) = ({id}, {id}); %ENV = (HOME => "/home", REX_TOOL_DIR => "/home/tools");
        exec "/rex", @ARGV"#
    );
    let mount = r#"mount --bind root root; cd root; mount -t proc proc proc; mount --rbind /dev dev; exec perl -e "$0" -- "$@""#;
    let rex = |line: &str| {
        let mut command = host.sandbox.command("unshare");
        command.args(["--mount", "--net", "sh", "-ec", mount, &enter]).args(line.split(' '));
        Outcome::of(command.stdin(Stdio::null())).exits(0)
    };
    rex("image import /images.tar").says("loading qpdf into native");
    rex("setup graphviz poppler qpdf");
    rex("run /diagram-book.rex --out out");
    let pictures =
        Outcome::of(Command::new("find").arg(root.join("home/out")).args(["-name", "*.png"])).stdout;
    assert!(pictures.lines().count() > 1, "{pictures}");
    for picture in pictures.lines() {
        assert!(fs::read(picture).unwrap().starts_with(b"\x89PNG"));
    }
    assert_eq!(fs::metadata(root.join("home/out")).unwrap().uid(), user::ID);
}

fn doctor_says_how_much_quicker_native_is(host: &Host) {
    let report = Outcome::of(&mut host.rex(&["doctor"])).exits(0).stdout;
    assert!(
        report.lines().any(|line| line.starts_with("note  native") && line.contains("times quicker")),
        "{report}"
    );
}

fn the_config_file_chooses_a_provider(host: &Host) {
    let provider = |variable: &str, flag: &[&str]| {
        let mut plan = host.rex(&["job", "plan", "--image", &host.image]);
        Outcome::of(plan.env("REX_PROVIDER", variable).args(flag).args(["--", "true"]))
    };
    host.sandbox.write("config/rex/config.json", "\u{feff}{\r\n\"provider\": \"Native\"\r\n}\r\n");
    assert_eq!(provider("", &[]).json()["provider"], "rex.native/v1");
    assert_eq!(provider("runc", &[]).json()["provider"], "rex.runc/v1");
    assert_eq!(provider("runc", &["--provider", "docker"]).json()["provider"], "rex.docker-engine/v1");
    for (text, message) in [
        (r#"{"provider": "podman"}"#, "docker, runc, native or slurm"),
        (r#"{"providers": "native"}"#, "unknown field `providers`"),
        (r#"{"work_dir": "scratch"}"#, "an absolute path"),
    ] {
        host.sandbox.write("config/rex/config.json", text);
        provider("", &[]).exits(2).says("config.json").says(message);
        host.sandbox.rex(&["eval", "1 + 2"]).exits(0);
    }
}

/// Lines that put the host's files in the guest's place, so that a command finds the same binary and images there.
const ON_HOST_FILES: &str = r#"
    mkdir /run/host; mount -t hostfs -o / none /run/host
    for folder in proc sys dev run; do mount --rbind /$folder /run/host/$folder; done
    mount -t tmpfs tmpfs /run/host/tmp
    on_host_files() { unshare --mount sh -c 'cd /run/host && pivot_root . tmp && umount -l /tmp && cd /tmp && exec "$@"' sh "$@"; }
"#;

fn the_suite_passes_on_cgroup_v2() {
    user::home();
    let (suites, home) = (std::env::current_exe().unwrap(), std::env::home_dir().unwrap());
    let run = |filter| {
        format!("on_host_files env CI=true HOME={home:?} {suites:?} --test-threads 1 --quiet {filter}\n")
    };
    let filters = ["containers::native_user::conformance::", "containers::native::conformance::"];
    let outcome =
        guest::run(&Sandbox::new(), &format!("{ON_HOST_FILES}{}", filters.map(run).concat())).exits(0);
    assert_eq!(
        outcome.stdout.matches(&format!("ok. {} passed", super::conformance::TESTS.len())).count(),
        2,
        "{}",
        outcome.stdout
    );
}

fn another_host_leaves_a_live_run_alone() {
    let image = images::built(&["qpdf", "--provider", "native"]);
    let data = std::env::var_os("XDG_DATA_HOME")
        .map_or(std::env::home_dir().unwrap().join(".local/share"), Into::into);
    let script = format!(
        r#"start_nfs
        mkdir /run/data; mount -t hostfs -o {data:?} none /run/data
        export XDG_DATA_HOME=/run/data REX_PROVIDER=native
        echo '{{"schema_version": "rex.execution/v1", "limits": {{"wall_time_ms": "5min"}}, "resources": {{"disk_bytes": "1G"}}}}' > /tmp/policy.json
        echo sample > /tmp/file
        job=(rex job run --policy /tmp/policy.json --image {image} --input in="$(on a rex store import /tmp/file)" --output out)
        on a "${{job[@]}}" -- sh -ec 'touch started; until [ -e go ]; do sleep 0.1; done; cat /bundle/inputs/in; yes | head -c 1M > /tmp/outputs/out' > /tmp/result &
        eventually compgen -G '/run/a/store/.rex/containers/*/rex-*/tmp/work/started' > /tmp/started
        on b "${{job[@]}}" -- true > /dev/null
        on b rex tools cleanup
        touch "$(dirname "$(cat /tmp/started)")/go"
        wait $!
        cat /tmp/result
        on b rex store verify > /dev/null
        ls -A /srv/store/.rex/containers"#
    );
    let printed = guest::run(&Sandbox::new(), &script).exits(0).stdout;
    let [swept, result] = printed.lines().collect::<Vec<_>>()[..] else { panic!("{printed}") };
    assert_eq!(swept, "dead runs: 0, containers removed: 0");
    let output = blake3::hash("y\n".repeat(1 << 19).as_bytes());
    assert!(
        result.contains(r#""stdout":"sample\n""#) && result.contains(output.to_hex().as_str()),
        "{result}"
    );
}
