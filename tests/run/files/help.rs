//! What `rex run FILE --help` and `rex check` say of the inputs.

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["files": help_lists_the_inputs, check_shows_the_defaults]
}

const WORKFLOW: &str = "import std.file (File);
type Row = Row { sample: String, reads: File, mate: Option File };

/// Calls variants.
fn main (
    /// One row for each lane.
    /// \u{1b}[2J
    sheet: List Row,
    fasta: File,
    /// The least mapping quality.
    mapq: i64 = 20,
) ->
    /// Such as chr1.
    (region: Option String) -> i64 = mapq;";

const HELP: &str = r"Usage: rex run main.rex --input sheet=@SHEET --input fasta=@PATH [--input mapq=VALUE] [--input region=VALUE] [OPTIONS]

Calls variants.

Inputs:
  sheet: List Row
      One row for each lane.
      \u{1b}[2J
      A CSV or TSV sheet with the columns sample, reads, mate (optional).
  fasta: File
  mapq: i64 = 20
      The least mapping quality.
  region: Option String
      Such as chr1.

`rex run --help` lists the options.
";

fn help_lists_the_inputs() {
    let sandbox = Sandbox::new();
    for flags in [&["--help"][..], &["--input", "mapq=1", "-h"]] {
        assert_eq!(sandbox.run(WORKFLOW, flags).exits(0).stdout, HELP);
    }
    assert_eq!(sandbox.rex(&["help", "run", "main.rex"]).exits(0).stdout, HELP);
    assert!(sandbox.run("1 / 0", &["--help"]).exits(0).stdout.contains("It has no inputs."));
    sandbox.run("1 +", &["--help"]).exits(2).says("main.rex:1:");
    assert!(!sandbox.path("store").exists());
}

fn check_shows_the_defaults() {
    let sandbox = Sandbox::new();
    let signature = r#"fn main (a: Option (Option f64) = Some (Some (-1.0))) -> (b: List (String, Mode) = [("x\n", Level 3)]) -> (c: { n: u8 } = { n = 1 }) -> (d: Bool) -> u8"#;
    sandbox.write("main.rex", format!("type Mode = Fast | Level u8; {signature} = 0;"));
    assert_eq!(sandbox.rex(&["check", "main.rex"]).exits(0).stdout.trim(), signature);

    sandbox.write("main.rex", WORKFLOW);
    let params = sandbox.rex(&["check", "main.rex", "--json"]).exits(0).json()["main"]["params"].take();
    assert_eq!(
        (&params[2]["default"], &params[2]["docs"]),
        (&json!(20), &json!("The least mapping quality."))
    );
    assert_eq!(params[1].get("default"), None);
}
