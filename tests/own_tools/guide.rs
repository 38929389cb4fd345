//! Follows the pages on running workflows and writing tools, as a reader would.
//!
//! A block whose fence names a file, as in "```python stats.py", is saved under that name. In a `console`
//! block each `$` line is run, and must print the lines below it.

use std::path::Path;

use libtest_mimic::Trial;

use super::Lab;
use crate::support::{Outcome, REX, images, pdf, repository, trial};

pub fn trials() -> Vec<Trial> {
    let pages = ["writing-a-tool", "running"];
    images::needed(pages.map(|page| trial(format!("guide::{page}"), move || follow(page))).into())
}

fn follow(page: &str) {
    let lab = Lab::with_images(&["python", "qpdf"]);
    std::os::unix::fs::symlink(repository("examples"), lab.sandbox.path("examples")).unwrap();
    lab.sandbox.write("paper.pdf", pdf::with_pages(&["one", "two", "three"]));
    let text = std::fs::read_to_string(repository(&format!("docs/{page}.md"))).unwrap();
    let mut commands = 0;
    for (fence, body) in text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match fence.split_once(' ') {
            Some((_, file)) => drop(lab.sandbox.write(file, body)),
            None if fence == "console" => {
                commands += format!("\n{body}").split("\n$ ").skip(1).map(|step| run(&lab, step)).count()
            }
            None => {}
        }
    }
    assert!(commands > 0);
}

fn run(lab: &Lab, step: &str) {
    let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
    let path = format!("{}:{}", Path::new(REX).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = lab.sandbox.command("sh");
    shell.env("PATH", path).env("REX_PROVIDER", &lab.provider).args(["-c", command]);
    let printed = Outcome::of(&mut shell).exits(0).stdout;
    assert!(expected.trim().is_empty() || printed.trim() == expected.trim(), "{command}\n{printed}");
}
