//! `rex new`.

use libtest_mimic::Trial;
use serde_json::json;

use super::Lab;
use crate::support::{Outcome, Sandbox, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["new": no_file_is_replaced];
    trials.extend(images::needed(suite!["new": the_printed_commands_work]));
    trials
}

fn the_printed_commands_work() {
    let lab = Lab::with_images(&["base"]);
    let shell = |line: &str| Outcome::of(lab.sandbox.shell(line).env("REX_PROVIDER", &lab.provider)).exits(0);
    let printed = shell(r#"umask 0; rex new -- "-it's new""#).stdout;
    let commands = Vec::from_iter(printed.lines().filter(|line| line.starts_with("  ")));
    let ran = shell(&format!("{} >result.json", commands.join(" && ")));
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
    let result: serde_json::Value = serde_json::from_str(&lab.read("-it's new/result.json")).unwrap();
    assert_eq!(json!([0, 1].map(|at| &result["Ok"]["samples"][at]["count"])), json!([2, 1]));
    let pooled = ">a1\nACGTACGTACGTAC\n>a3\nGGCCGGCCATAT\n>b2\nATATATGCGCGCATATATGC\n";
    assert_eq!(lab.read("-it's new/results/pooled.fa"), pooled);
}

fn no_file_is_replaced() {
    let sandbox = Sandbox::new();
    let sheet = sandbox.write("study/samples.csv", "mine");
    sandbox.rex(&["new", "study"]).exits(2).says("study/samples.csv exists");
    assert_eq!(std::fs::read_to_string(sheet).unwrap(), "mine");
    assert!(!sandbox.path("study/workflow.rex").exists());
    sandbox.rex(&["new", "study/samples.csv"]).exits(1).says("cannot write study/samples.csv/workflow.rex");
    assert!(!sandbox.rex(&["new", "."]).exits(0).stdout.contains("cd "));
}
