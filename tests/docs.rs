//! Follows the README and every page of the manual, as a reader would.
//!
//! A block whose fence names a file, as in "```python stats.py", is saved under that name. Any other `rex`
//! block is run, on the sample inputs, and if a `json` block comes next, must print that. In a `console`
//! block each `$` line is run, and must print the lines below it, if there are any; `...` is any text on one line.
//! The one `sh` block of the manual is slow, and is typed by `rust::a_new_crate_is_a_tool`.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::tools::quickest_provider;
use crate::support::{Outcome, Sandbox, images, pdf, repository, trial};

const TOOLS: [&str; 6] = ["ffmpeg", "gnuplot", "graphviz", "imagemagick", "poppler", "qpdf"];

/// The value of each input that a page's workflow takes.
const INPUTS: [&str; 8] = [
    "pdf=@paper.pdf",
    "chapters=@papers",
    "password=secret",
    "steps=[\"wash\",\"dry\"]",
    "dot=@graph.dot",
    "photo=@photo.ppm",
    "video=@clip.y4m",
    "caption=Hello",
];

pub fn trials() -> Vec<Trial> {
    let folders =
        ["docs", "docs/tools"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let pages = folders
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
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
                assert_eq!(reader.runs(body).json(), serde_json::from_str::<Value>(result).unwrap());
            }
            (_, "rex", _) => _ = reader.runs(body),
            (_, "text", _) => assert!(!body.starts_with("$ "), "make this a `console` block:\n{body}"),
            _ => {}
        }
    }
}

fn is_like(line: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return line == pattern };
    line.strip_prefix(start)
        .is_some_and(|line| (0..=line.len()).filter_map(|at| line.get(at..)).any(|end| is_like(end, rest)))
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

/// A genome, and a sheet of two samples with a read each.
fn write_reads(sandbox: &Sandbox) {
    let mut random = fastrand::Rng::with_seed(1);
    let genome: String = (0..1000).filter_map(|_| random.choice(['A', 'C', 'G', 'T'])).collect();
    sandbox.write("genome.fa", format!(">chr1\n{genome}\n"));
    for (name, start) in [("a", 100), ("b", 500)] {
        let (bases, qualities) = (&genome[start..start + 100], "I".repeat(100));
        sandbox.write(format!("{name}.fq"), format!("@{name}\n{bases}\n+\n{qualities}\n"));
    }
    sandbox.write("lanes.csv", "sample,reads\nA,a.fq\nB,b.fq\n");
}

impl Reader {
    /// Has the files that the pages speak of.
    fn new(images: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(repository("examples"), sandbox.path("examples")).unwrap();
        sandbox.write("paper.pdf", pdf::with_pages(&["one", "two", "three"]));
        sandbox.write("papers/a.pdf", pdf::with_pages(&["Yeast under heat stress", "Methods"]));
        sandbox.write("papers/b.pdf", pdf::with_pages(&["A map of the gut"]));
        sandbox.write("scans/a.txt", "one");
        sandbox.write("scans/sub/b.txt", "two");
        sandbox.write("graph.dot", "graph { a -- b }");
        sandbox.write("photo.ppm", format!("P6 16 16 255\n{}", "red".repeat(256)));
        sandbox.write("clip.y4m", format!("YUV4MPEG2 W16 H16 F25:1 C444\nFRAME\n{}", "yuv".repeat(256)));
        write_reads(&sandbox);
        sandbox.write(".variables", "");
        Self { sandbox, provider: quickest_provider(images) }
    }

    fn shell(&self, command: &str) -> Outcome {
        // Variables last from one command to the next, as they would in one terminal.
        let command = &format!("set -ae; . ./.variables; {command}\nexport -p > .variables");
        Outcome::of(self.sandbox.shell(command).env("REX_PROVIDER", &self.provider)).exits(0)
    }

    fn types(&self, step: &str) {
        let step = step.replace("\\\n", "");
        let (command, expected) = step.split_once('\n').unwrap_or((&step, ""));
        let printed = self.shell(command).stdout;
        let [lines, patterns] = [&printed, expected].map(|text| Vec::from_iter(text.trim().lines()));
        let agrees =
            lines.len() == patterns.len() && lines.iter().zip(&patterns).all(|it| is_like(it.0, it.1));
        assert!(patterns.is_empty() || agrees, "{command}\n{printed}");
    }

    fn runs(&self, source: &str) -> Outcome {
        self.sandbox.write("block.rex", source);
        for tool in TOOLS.into_iter().filter(|tool| source.contains(&format!("tools.{tool}"))) {
            self.shell(&format!("rex tools install {tool}"));
        }
        let main = source.lines().find(|line| line.starts_with("fn main")).unwrap_or("");
        let taken =
            INPUTS.iter().filter(|input| main.contains(&format!("({}:", input.split('=').next().unwrap())));
        let flags = String::from_iter(taken.map(|input| format!(" --input '{input}'")));
        let outcome = self.shell(&format!("rex run block.rex{flags}"));
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
        outcome
    }
}
