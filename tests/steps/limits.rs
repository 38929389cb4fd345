//! A step that meets a limit.

use libtest_mimic::Trial;

use super::run;
use crate::support::{Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["steps": keep_going_writes_the_samples_that_ended]
}

fn keep_going_writes_the_samples_that_ended() {
    let sandbox = Sandbox::new();
    let tool = r#"pub step wait (seconds: i64, time: String) -> Dict File =
        { time, run = "sleep \{seconds}; mkdir qc; echo done >qc/log", out = "*/log" };"#;
    let workflow = r#"{ quick = T.wait 0 "1h", slow = T.wait 600 "1s" }"#;
    run(&sandbox, tool, workflow, &["--keep-going", "--out", "out"]).exits(1).says("ran out of time");
    assert_eq!(std::fs::read(sandbox.path("out/quick/qc/log")).unwrap(), b"done\n");
    assert!(!sandbox.path("out/slow").exists());
}
