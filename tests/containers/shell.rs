//! `rex shell`, through pipes and through a real terminal.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::logs::assert_has;
use super::{Host, Marker, NATIVE_WATCHED, eventually, under};
use crate::support::tools::piped;
use crate::support::{Outcome, terminal};

pub fn trials() -> Vec<Trial> {
    let mut trials = under![["docker", "runc", "native", NATIVE_WATCHED]:
        a_command_finds_the_job_as_it_failed,
        a_shell_has_a_real_terminal,
    ];
    trials.extend(under![["native"]:
        a_missing_output_is_a_failure_to_look_into,
        only_so_much_of_what_a_job_left_is_kept,
        a_command_is_a_good_part_of_a_pipeline,
        a_signal_ends_a_shell_and_restores_the_terminal,
        a_bundled_tools_job_can_be_run_again,
    ]);
    trials
}

const FAILING: &str = r#"echo \{word} "$(cat \{file})" | tee -a said
    mkdir -p deep; ln -sf ../said deep/link; touch \{file}.index; chmod +x said; exit 4"#;

fn in_shell(host: &Host, script: &str) -> Outcome {
    Outcome::of(&mut host.rex(&["shell", &host.last_id(), "--", "bash", "-c", script]))
}

fn a_command_finds_the_job_as_it_failed(host: &Host) {
    host.step("()", r#"memory = "64M", time = "1h","#, FAILING).exits(3);
    let listing = "find store -type f ! -path 'store/.rex/gate' -exec cksum {} + | sort";
    let before = Outcome::of(&mut host.sandbox.shell(listing)).stdout;

    let look =
        "pwd; test -x said && cat deep/link; ls /tmp/files/file; echo $REX_MEMORY_MB; echo oh >&2; exit 7";
    let outcome = in_shell(host, look).exits(7);
    assert_eq!(
        (&*outcome.stdout, &*outcome.stderr),
        ("/tmp/work\nit's input\nin.txt\nin.txt.index\n64\n", "oh\n")
    );
    assert_eq!(
        in_shell(host, "cd /; rex-job; echo $?; wc -l < /tmp/work/said").says("it's input").stdout,
        "4\n2\n"
    );
    let controls = "id -u; grep -c -e '^Seccomp:.2' -e '^NoNewPrivs:.1' -e '^CapEff:.0*$' /proc/self/status; \
                    ls /sys/class/net; echo changed > /bundle/inputs/files/file/in.txt || wc -l < said";
    assert_eq!(in_shell(host, controls).exits(0).says("Read-only").stdout, "65532\n3\nlo\n1\n");
    in_shell(host, "tail /dev/zero").exits(1).says("ran out of memory");
    assert_eq!(Outcome::of(&mut host.sandbox.shell(listing)).stdout, before);
}

/// A command whose controlling terminal is ours.
struct Session {
    keyboard: File,
    /// Its end, by which its settings can be read.
    theirs: OwnedFd,
    screen: Arc<Mutex<Vec<u8>>>,
    child: Child,
}

impl Session {
    fn start(command: &Command) -> Self {
        let (keyboard, theirs) = terminal::open(24, 100);
        let mut leader = Command::new("setsid");
        leader.arg("--ctty").arg(command.get_program()).args(command.get_args()).env("TERM", "xterm");
        leader.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let stream = || theirs.try_clone().unwrap();
        let child = leader.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        let (screen, mut reader) = (Arc::<Mutex<Vec<u8>>>::default(), keyboard.try_clone().unwrap());
        let shown = screen.clone();
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = std::io::Read::read(&mut reader, &mut chunk) {
                shown.lock().unwrap().extend(&chunk[..count]);
            }
        });
        Self { keyboard, theirs, screen, child }
    }

    fn types(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for the text, and forgets the screen up to its end.
    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut screen = self.screen.lock().unwrap();
            let found = screen.windows(text.len()).position(|window| window == text.as_bytes());
            found.map(|start| screen.drain(..start + text.len())).is_some()
        });
    }

    #[track_caller]
    fn ends_with(mut self, status: i32) {
        assert_eq!(self.child.wait().unwrap().code(), Some(status));
        assert!(tcgetattr(&self.theirs).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
    }
}

fn a_shell_has_a_real_terminal(host: &Host) {
    host.step("()", "", FAILING).exits(3);
    let prompt = format!("rex {}:/tmp/work$ ", host.last_id());
    let mut session = Session::start(&host.rex(&["shell", &host.last_id()]));
    session.shows("`rex-job` runs the job's script");
    session.shows(&prompt);
    session.types("cat sa\t; stty size; echo $TERM $(tty)\r");
    session.shows("it's input\r\n24 100\r\nxterm /dev/pts/0\r\n");
    terminal::resize(&session.keyboard, 50, 132);
    session.types("until stty size | grep 132; do sleep 0.05; done\r");
    session.shows("50 132\r\n");

    let marker = Marker::new();
    session.types(&format!("{marker}\r"));
    eventually("the command runs", || marker.is_running());
    session.types("\x1a");
    session.shows("Stopped");
    session.shows(&prompt);
    session.types("kill -KILL %1; wait; yes | tr y z\r");
    session.shows("z\r\nz\r\nz\r\n");
    session.types("\x03");
    session.shows(&prompt);
    session.types("echo status $?\r");
    session.shows("status 130");

    // The terminal inside is another one, which knows nothing of ours.
    let ours = rustix::fs::fstat(&session.theirs).unwrap().st_dev;
    session.types(&format!("stat -Lc %d /proc/$$/fd/* 2> /dev/null | grep -cx {ours} | sed s/^/shared=/\r"));
    session.shows("shared=0\r\n");
    session.types(&format!("{marker} & exit 9\r"));
    session.ends_with(9);
    assert!(!marker.is_running());
}

fn a_signal_ends_a_shell_and_restores_the_terminal(host: &Host) {
    host.step("()", "", "true").exits(0);
    let session = Session::start(&host.rex(&[
        "shell",
        &host.last_id(),
        "--",
        "sh",
        "-c",
        "test -t 0 && echo ready; cat",
    ]));
    session.shows("ready");
    kill_process(Pid::from_child(&session.child), Signal::TERM).unwrap();
    session.ends_with(143);
}

fn a_missing_output_is_a_failure_to_look_into(host: &Host) {
    let outcome = host.step("File", r#"out = "right","#, "echo here > wrong").exits(3);
    outcome.says("made no \"right\"").says("1 failed").says(&format!("rex shell {}", host.last_id()));
    assert_eq!(in_shell(host, "cat wrong").exits(0).stdout, "here\n");
    host.step("Option File", r#"out = "right","#, "echo there > wrong").exits(0);
    assert_eq!(in_shell(host, "ls").exits(0).stdout, "");
}

fn only_so_much_of_what_a_job_left_is_kept(host: &Host) {
    host.step(
        "()",
        "",
        "truncate -s 1T huge; seq 100000 > small; mkfifo pipe; ln -s /bundle/rex-worker link; false",
    )
    .exits(3);
    let outcome = in_shell(host, "ls; wc -l < small")
        .exits(0)
        .says("no room to keep the largest of what the job left: 1 file");
    assert_eq!(outcome.stdout, "link\nsmall\n100000\n");
    assert!(host.last_job()["left"]["bytes"].as_u64() < Some(700_000));
}

fn a_command_is_a_good_part_of_a_pipeline(host: &Host) {
    host.step("()", r#"memory = "64M","#, "true").exits(0);
    let id = host.last_id();
    assert_eq!(piped(&mut host.rex(&["shell", &id]), "echo $((6 * 7)); exit 5").exits(5).stdout, "42\n");
    // More than its memory, and than any log, passes through whole.
    let line = format!("seq 12000000 | rex shell {id} -- cat | cksum; seq 12000000 | cksum");
    let sums = Outcome::of(&mut host.sandbox.shell(&line)).exits(0).stdout;
    assert_eq!(sums.lines().next(), sums.lines().nth(1));
    assert_eq!(
        Outcome::of(&mut host.sandbox.shell(&format!("rex shell {id} -- yes | head -1"))).stdout,
        "y\n"
    );
    in_shell(host, "kill -TERM $$").exits(143);
    Outcome::of(host.rex(&["shell", &id, "--", "nothing"]).stdin(Stdio::null()))
        .exits(1)
        .says("no program `nothing`");
}

fn a_bundled_tools_job_can_be_run_again(host: &Host) {
    crate::support::tools::link(&host.sandbox, "qpdf");
    host.sandbox.write("bad.pdf", "no PDF");
    let source = "import std.artifacts (Pdf); import tools.qpdf as Q; fn main (pdf: Pdf) -> Bool = is_ok (Q.show_npages pdf None);";
    host.sandbox.write("main.rex", source);
    host.says(&["run", "main.rex", "--input", "pdf=@bad.pdf"]);
    let again = Outcome::of(&mut host.rex(&["shell", &host.last_id(), "--", "rex-job"])).exits(2);
    assert_has(&again.stderr, &["can't find PDF header"]);
    assert_eq!(again.stderr, host.says(&["log", "--job", &host.last_id(), "--stream", "stderr"]));
}
