//! Follows the README and every page of the manual, as a reader would.
//!
//! A block whose fence names a file, as in "```python stats.py", is saved under that name. Any other `rex`
//! block must check, and if a `json` block comes next, must print that. In a `console` block each `$`
//! line is run, and must print the lines below it, if there are any.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::tools::quickest_provider;
use crate::support::{Outcome, REX, Sandbox, images, pdf, repository, trial};

const TOOLS: [&str; 6] = ["ffmpeg", "gnuplot", "graphviz", "imagemagick", "poppler", "qpdf"];

pub fn trials() -> Vec<Trial> {
    let folders =
        ["docs", "docs/tools"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let pages = folders
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .chain([repository("README.md")]);
    let page = |path: PathBuf| {
        trial(format!("docs::{}", path.file_stem().unwrap().display()), move || follow(&path))
    };
    images::needed(pages.map(page).collect())
}

struct Reader {
    sandbox: Sandbox,
    provider: String,
}

fn follow(page: &Path) {
    let text = fs::read_to_string(page).unwrap();
    check_links(page, &text);
    let blocks: Vec<_> =
        text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect();
    let is_used = |image: &&str| blocks.iter().any(|(_, body)| body.contains(image));
    let reader = Reader::new(&TOOLS.into_iter().chain(["python"]).filter(is_used).collect::<Vec<_>>());
    for (at, (fence, body)) in blocks.iter().enumerate() {
        match (fence.split_once(' '), *fence, blocks.get(at + 1)) {
            (Some((_, file)), ..) => _ = reader.sandbox.write(file, body),
            (_, "console", _) => {
                format!("\n{body}").split("\n$ ").skip(1).for_each(|step| reader.types(step))
            }
            (_, "rex", Some(("json", result))) => {
                assert_eq!(reader.tries(body, "run").json(), serde_json::from_str::<Value>(result).unwrap());
            }
            (_, "rex", _) => _ = reader.tries(body, "check"),
            _ => {}
        }
    }
}

fn check_links(page: &Path, text: &str) {
    let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    for target in targets.filter(|target| !target.contains("://")) {
        let (file, heading) = target.split_once('#').unwrap_or((target, ""));
        let file = if file.is_empty() { page.into() } else { page.with_file_name(file) };
        let anchor = |line: &str| {
            line.to_lowercase()
                .replace(|it: char| !it.is_alphanumeric() && it != ' ', "")
                .trim()
                .replace(' ', "-")
        };
        let has_heading = || {
            fs::read_to_string(&file).unwrap().lines().any(|it| it.starts_with('#') && anchor(it) == heading)
        };
        assert!(file.exists() && (heading.is_empty() || has_heading()), "{target} leads nowhere");
    }
}

impl Reader {
    /// Has the files that the pages speak of.
    fn new(images: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(repository("examples"), sandbox.path("examples")).unwrap();
        sandbox.write("paper.pdf", pdf::with_pages(&["one", "two", "three"]));
        sandbox.write("papers/a.pdf", pdf::with_pages(&["Yeast under heat stress", "Methods"]));
        sandbox.write("papers/b.pdf", pdf::with_pages(&["A map of the gut"]));
        Self { sandbox, provider: quickest_provider(images) }
    }

    fn shell(&self, command: &str) -> Outcome {
        let path =
            format!("{}:{}", Path::new(REX).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = self.sandbox.command("sh");
        Outcome::of(shell.env("PATH", path).env("REX_PROVIDER", &self.provider).args(["-c", command]))
            .exits(0)
    }

    fn types(&self, step: &str) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let printed = self.shell(command).stdout;
        assert!(expected.trim().is_empty() || printed.trim() == expected.trim(), "{command}\n{printed}");
    }

    fn tries(&self, source: &str, command: &str) -> Outcome {
        self.sandbox.write("block.rex", source);
        for tool in TOOLS.into_iter().filter(|tool| source.contains(&format!("tools.{tool}"))) {
            self.shell(&format!("rex tools install {tool}"));
        }
        let outcome = self.shell(&format!("rex {command} block.rex"));
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
        outcome
    }
}
