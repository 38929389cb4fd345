//! Reports of runs in real containers.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::browser::Browser;
use super::{drawn, report};
use crate::steps::{run, with_provider};
use crate::support::{Outcome, REX, Sandbox, eventually, suite};

pub fn trials() -> Vec<Trial> {
    suite!["report": a_run_is_shown_from_inputs_to_results, a_run_is_shown_while_it_runs_and_once_stopped,
        pictures_are_bounded_and_inert, secrets_stay_out, the_content_and_folders_of_inputs_stay_out,
        a_call_with_no_result_is_a_failure, a_filter_that_removes_nothing_keeps_its_place]
}

const TOOL: &str = r#"
pub step shout (text: File) -> File = {
    memory = "300M",
    run = "seq 40 >&2; grep -v bad \{text} | tr a-z A-Z >\{text.name}.loud",
    out = "\{text.name}.loud",
};
pub step join (parts: List File) -> File = { run = "cat \{parts} >all.txt", out = "all.txt" };"#;

const WORKFLOW: &str = r#"import std.result (Failure, to_option);
fn main (texts: List File) -> Result File Failure = T.join (filter_map to_option (map T.shout texts));"#;

fn a_run_is_shown_from_inputs_to_results() {
    let (sandbox, mut browser) = (Sandbox::new(), Browser::new());
    for (name, text) in [("a", "one"), ("b", "two"), ("c", "bad")] {
        sandbox.write(format!("texts/{name}.txt"), text);
    }
    let edges = ["*.txt (3) -> shout", "join -> all.txt", "shout -> join"];
    run(&sandbox, TOOL, WORKFLOW, &["--input", "texts=@texts"]).exits(0);
    assert_eq!(drawn(&sandbox).edges, edges);
    let page = report(&sandbox);
    assert!(!fs::read_to_string(&page).unwrap().contains(sandbox.path("").to_str().unwrap()));
    browser.open(&page);
    let sections = ["Steps", "Failures", "Timeline", "Resources", "Results", "Inputs", "Software", "Jobs"];
    assert_eq!(browser.texts("h2"), sections);
    assert_eq!(browser.texts(".figures .key"), ["3 ran", "1 failed"]);
    assert_eq!(browser.texts("#results td"), ["all.txt", "join t", "8 B"]);
    assert_eq!(browser.texts("#timeline .step-name"), ["shout t", "join t"]);
    let commands = browser.texts(".commands code");
    assert!(commands[0].starts_with("rex log --job ") && commands[1].starts_with("rex shell "));
    assert!(sandbox.rex(&Vec::from_iter(commands[0].split(' ').skip(1))).exits(0).stdout.contains("c.txt"));
    let log = browser.texts(".failure pre").remove(0);
    assert!(log.starts_with("1\n2\n3\n") && log.contains("\n40\nt.rex:5"), "{log}");
    let memory = browser.texts("#resources [data-title=Memory]").remove(0);
    assert!(memory.starts_with(char::is_numeric) && memory.ends_with("iB of 300 MiB"), "{memory}");

    let background = |browser: &mut Browser, scheme: &str| {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        browser.ask("Emulation.setEmulatedMedia", features);
        browser.eval("getComputedStyle(document.body).backgroundColor")
    };
    assert_eq!(background(&mut browser, "light"), "rgb(246, 247, 249)");
    assert_eq!(background(&mut browser, "dark"), "rgb(14, 17, 23)");

    // A run that the cache answers has no timeline, and borrows its figures.
    fs::remove_file(sandbox.path("texts/c.txt")).unwrap();
    run(&sandbox, TOOL, WORKFLOW, &["--input", "texts=@texts"]).exits(0);
    browser.resize(375);
    browser.open(&report(&sandbox));
    assert_eq!(browser.texts(".figures .key"), ["3 cached"]);
    assert_eq!(browser.texts("h2"), ["Steps", "Resources", "Results", "Inputs", "Software", "Jobs"]);
    assert_eq!(browser.texts("#resources [data-title=Jobs]"), ["2", "1"]);

    for entry in fs::read_dir(sandbox.path("store")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            fs::remove_file(path).unwrap();
        }
    }
    browser.open(&report(&sandbox));
    assert_eq!(browser.texts("#results td"), ["all.txt", "join t", "no longer stored"]);
    assert!(browser.texts(".remark")[0].starts_with("An input folder is no longer stored"));
}

fn a_run_is_shown_while_it_runs_and_once_stopped() {
    let (sandbox, mut browser) = (Sandbox::new(), Browser::new());
    let tool = r#"pub step wait (seconds: i64) -> () = { run = "sleep \{seconds}" };"#;
    run(&sandbox, tool, "T.wait 0", &[]).exits(0);
    sandbox.write("main.rex", "import tools.t as T;\nT.wait 120");
    let mut command = sandbox.command(REX);
    with_provider(&mut command).args(["run", "main.rex"]).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    eventually("the job runs", || sandbox.rex(&["graph"]).stdout.contains("1 running"));
    let page = report(&sandbox);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap();
    browser.open(&page);
    assert_eq!(browser.texts(".status, .figures .key"), ["running", "1 running"]);
    assert_eq!(browser.texts("#timeline .mark.running").len(), 1);
    browser.open(&report(&sandbox));
    assert_eq!(browser.texts(".status, .figures .key"), ["interrupted", "1 stopped"]);
}

fn png(width: u32, height: u32) -> Vec<u8> {
    let mut file = vec![];
    let mut writer = png::Encoder::new(&mut file, width, height).write_header().unwrap();
    writer.write_image_data(&vec![0; (width * height) as usize]).unwrap();
    writer.finish().unwrap();
    file
}

fn pictures_are_bounded_and_inert() {
    let (sandbox, mut browser) = (Sandbox::new(), Browser::new());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let drawing = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="50" height="20" onload="window.ran = true">
        <script>window.ran = true</script><image href="http://{address}/a.png"/></svg>"#
    );
    sandbox.write("figures/a.svg", drawing);
    sandbox.write("figures/b-heavy.png", [png(1, 1), vec![0; 3 << 20]].concat());
    let mut vast = png(1, 1);
    vast[16..24].copy_from_slice(&[0, 0, 128, 0, 0, 0, 128, 0]);
    sandbox.write("figures/c-vast.png", vast);
    sandbox.write("figures/d-not.png", "<script>window.ran = true</script>");
    for width in 1..=25 {
        sandbox.write(format!("figures/e{width}"), png(width, 1));
    }
    let tool =
        r#"pub step copy (from: File) -> File = { run = "cp -R \{from} made; touch made/x", out = "made" };"#;
    let workflow = "import std.result (Failure);\nfn main (from: File) -> Result File Failure = T.copy from;";
    run(&sandbox, tool, workflow, &["--input", "from=@figures"]).exits(0);
    browser.open(&report(&sandbox));
    eventually("all are shown", || browser.eval("[...document.images].every(it => it.naturalWidth)") == true);
    let widths = Vec::from_iter([50].into_iter().chain(1..=23));
    assert_eq!(browser.eval("[...document.images].map(it => it.naturalWidth)"), json!(widths));
    assert!(browser.texts("#results .note")[0].starts_with("No preview for 4 more pictures"));
    assert_eq!(browser.eval("'ran' in window"), false);

    // The policy stops even a request that the page's own script makes.
    assert_eq!(browser.eval(&format!("fetch('http://{address}/').catch(() => 'refused')")), "refused");
    // A reader can open a picture in a tab of its own, where the policy no longer holds.
    let source = browser.eval("document.images[0].src");
    browser.go_to(source.as_str().unwrap());
    assert_eq!(browser.eval("[document.documentElement.tagName, 'ran' in window]"), json!(["svg", false]));
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

fn secrets_stay_out() {
    const SECRET: &str = "hunter2-hunter2";
    let sandbox = Sandbox::new();
    sandbox.write(
        "tools/t.rex",
        r#"pub step leak () -> () = { run = "echo it is $TOKEN | tee /dev/stderr; false" };"#,
    );
    sandbox.write("main.rex", "import tools.t as T;\nT.leak");
    sandbox.write(
        "policy.json",
        r#"{ "schema_version": "rex.execution/v1", "environment": { "allow": ["TOKEN"] } }"#,
    );
    let mut command = sandbox.command(REX);
    with_provider(&mut command).env("TOKEN", SECRET).args(["run", "main.rex", "--policy", "policy.json"]);
    Outcome::of(&mut command).exits(3);
    let page = fs::read_to_string(report(&sandbox)).unwrap();
    assert!(page.contains("it is \\u003csecret>") && !page.contains(SECRET));
}

fn the_content_and_folders_of_inputs_stay_out() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    elsewhere.write("cohort/x.txt", "confidential");
    let tool = r#"
        pub step text (file: File) -> String = { run = "cat \{file}; false" };
        pub step number (file: File) -> i64 = { run = "cat \{file}" };
        pub step slow (file: File) -> File = { time = "1s", run = "cat \{file}; sleep 60" };"#;
    let workflow =
        "fn main (f: File) -> List Bool = [is_ok (T.text f), is_ok (T.number f), is_ok (T.slow f)];";
    let folder = elsewhere.path("");
    let input = format!("f=@../{}/cohort/x.txt", folder.file_name().unwrap().display());
    run(&sandbox, tool, workflow, &["--keep-going", "--input", &input]).exits(1).says("3 failed");
    for is_collected in [false, true] {
        if is_collected {
            fs::remove_dir_all(sandbox.path("store/.rex/printed")).unwrap();
        }
        let page = fs::read_to_string(report(&sandbox)).unwrap();
        assert!(page.contains("x.txt") && !page.contains("confidential") && !page.contains("cohort"));
    }
}

fn a_call_with_no_result_is_a_failure() {
    let (sandbox, mut browser) = (Sandbox::new(), Browser::new());
    let tool = r#"pub step make (name: String) -> File = { run = "touch \{name}", out = "good" };"#;
    run(&sandbox, tool, r#"map (\name -> is_ok (T.make name)) ["good", "other", "-5cm"]"#, &[]).exits(0);
    let log = sandbox.rex(&["log"]).exits(0).stdout;
    assert!(log.contains("1 ran, 2 failed") && log.contains("failed  t.make -5cm"), "{log}");
    browser.open(&report(&sandbox));
    let mut errors = browser.texts(".failure .error");
    errors.sort();
    assert!(errors[0].starts_with("text that begins with `-`"), "{errors:?}");
    assert_eq!(errors[1], r#"the script ended well, but made no "good""#);
}

fn a_filter_that_removes_nothing_keeps_its_place() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n");
    let tool = r#"
        pub step clean (text: File) -> File = { run = "grep -v bad \{text} >clean.txt", out = "clean.txt" };
        pub step count (text: File) -> File = { run = "wc -l <\{text}" };"#;
    let workflow =
        "import std.result (Failure);\nfn main (f: File) -> Result File Failure = bind T.count (T.clean f);";
    run(&sandbox, tool, workflow, &["--input", "f=@a.txt"]).exits(0);
    assert_eq!(drawn(&sandbox).edges, ["a.txt -> clean", "clean -> count", "count -> count.out"]);
}
