//! `--help` and `--version`, for every command that `rex --help` leads to and for every tool's name.

use std::fs;

use libtest_mimic::Trial;

use crate::support::tools::link;
use crate::support::{Outcome, Sandbox, repository, suite};

pub fn trials() -> Vec<Trial> {
    suite!["help":
        every_command_explains_itself,
        the_manual_has_every_command_and_option,
        every_name_has_help_and_a_version,
        help_can_be_an_argument,
    ]
}

/// The entries under a heading, each as its name and what is said of it.
fn section<'a>(help: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.is_empty());
    let entries = lines.filter(|line| !line.starts_with("   ")).map(str::trim_start);
    entries.map(|line| line.split_once("  ").or(line.split_once(' ')).unwrap_or((line, ""))).collect()
}

/// Checks a command and those beneath it, and gives their number.
fn walk(sandbox: &Sandbox, path: &[&str]) -> usize {
    let help = sandbox.rex(&[path, &["--help"]].concat()).exits(0).stdout;
    let paragraphs: Vec<_> = help.split("\n\n").collect();
    assert!(paragraphs[0].starts_with(&[&["Usage: rex"], path].concat().join(" ")), "{help}");
    assert!(paragraphs[1].ends_with('.') && paragraphs[1].split(' ').count() > 3, "{help}");
    for heading in ["Positional Arguments:", "Options:", "Commands:"] {
        assert!(section(&help, heading).iter().all(|(_, text)| text.trim().contains(' ')), "{help}");
    }

    assert_eq!(sandbox.rex(&[path, &["-h"]].concat()).exits(0).stdout, help);
    for at in 0..path.len() {
        for word in ["help", "--help"] {
            let arguments = [&path[..at], &[word], &path[at..]].concat();
            assert_eq!(sandbox.rex(&arguments).exits(0).stdout, help, "{arguments:?}");
        }
    }
    let commands = section(&help, "Commands:");
    1 + commands.iter().map(|(name, _)| walk(sandbox, &[path, &[name]].concat())).sum::<usize>()
}

fn every_command_explains_itself() {
    let sandbox = Sandbox::new();
    assert!(walk(&sandbox, &[]) > 30);
    assert!(!sandbox.path("store").exists());
}

/// The commands beneath `path`, and their long options, that the manual does not mention.
fn undocumented(sandbox: &Sandbox, manual: &str, path: &[&str]) -> Vec<String> {
    let help = sandbox.rex(&[path, &["--help"]].concat()).exits(0).stdout;
    let words = || manual.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    let names = section(&help, "Options:").into_iter().flat_map(|(names, _)| names.split([',', ' ']));
    let options = names.filter(|name| name.starts_with("--"));
    let commands = Vec::from_iter(section(&help, "Commands:").into_iter().map(|(name, _)| name));
    let mut missing = Vec::new();
    for name in options.chain(commands.iter().copied()) {
        if !words().any(|word| word == name) {
            missing.push([path, &[name]].concat().join(" "));
        }
    }
    for command in commands {
        missing.extend(undocumented(sandbox, manual, &[path, &[command]].concat()));
    }
    missing
}

fn the_manual_has_every_command_and_option() {
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let manual = String::from_iter(pages.map(|page| fs::read_to_string(page).unwrap()));
    let missing = undocumented(&Sandbox::new(), &manual, &[]);
    assert!(missing.is_empty(), "no page of docs/ mentions {missing:?}");
}

fn every_name_has_help_and_a_version() {
    let (sandbox, version) = (Sandbox::new(), env!("CARGO_PKG_VERSION"));
    for flag in ["--version", "-V"] {
        assert_eq!(sandbox.rex(&[flag]).exits(0).stdout, format!("rex {version}\n"));
    }
    for entry in fs::read_dir(repository("tools-src")).unwrap() {
        let tool = entry.unwrap().file_name().into_string().unwrap();
        let program = link(&sandbox, &tool);
        let prints =
            |words: &str| Outcome::of(sandbox.command(&program).args(words.split(' '))).exits(0).stdout;
        assert_eq!(prints("--version"), format!("rex-tool-{tool} {version}\n"));
        for words in ["--help", "-h", "help", "manifest --help", "execute --help", "execute version -h"] {
            let help = prints(words);
            assert!(help.starts_with(&format!("Usage: `rex-tool-{tool} manifest`")), "{help}");
            assert!(help.contains("\n  version() -> "), "{help}");
        }
    }
}

fn help_can_be_an_argument() {
    let sandbox = Sandbox::new();
    sandbox.write("help", "1 + 2");
    assert_eq!(sandbox.rex(&["run", "help"]).exits(0).json(), 3);
    assert_eq!(sandbox.rex(&["--tool-dir", "help", "run", "help"]).exits(0).json(), 3);
}
