//! `rex completions`, in the shells themselves.

use libtest_mimic::Trial;

use crate::support::{Outcome, Sandbox, trial};

/// A line that is typed before Tab, and what that offers.
const CASES: [(&str, &str); 9] = [
    ("rex fm", "fmt"),
    ("rex store ex", "export"),
    ("rex --store-path run store ex", "export"),
    ("rex fmt --ch", "--check"),
    ("rex run report.rex --dry", "--dry-run"),
    ("rex run -j 2 --provider ru", "runc"),
    ("rex completions z", "zsh"),
    ("rex check rep", "report.rex"),
    ("rex --tool-dir rep", "report.rex"),
];

/// Starts the shell `$1`, sets it up with `$3`, types `$2`, Tab and Enter, and prints the line that was run.
const TYPIST: &str = r#"
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$3"'; rex() { echo "<"typed rex "$@"; echo "type"d; }; PS1="rea""dy> "'
zpty -r shell line '*ready> *'
zpty -w shell "$2"$'\t'
zpty -r shell line $'*<typed*\ntyped*'
print -r -- "${${line##*<typed }%%$'\r'*}"
zpty -d shell
"#;

pub fn trials() -> Vec<Trial> {
    let typed = [
        ("bash", "bash --norc -i", "source <(rex completions bash)"),
        ("zsh", "zsh -fi", "bindkey -e; autoload compinit; compinit -uD; source <(rex completions zsh)"),
    ];
    let typed = typed.map(|(name, shell, setup)| {
        trial(format!("editor::shells::{name}"), move || {
            for (line, word) in CASES {
                let whole = format!("{} {word}\n", line.rsplit_once(' ').unwrap().0);
                assert_eq!(printed(&["zsh", "-fc", TYPIST, "zsh", shell, line, setup]), whole);
            }
        })
    });
    let fish = trial("editor::shells::fish", || {
        for (line, word) in CASES {
            let offered = printed(&[
                "fish",
                "--no-config",
                "-c",
                "rex completions fish | source; complete -C $argv[1]",
                line,
            ]);
            assert_eq!(offered.lines().map(|it| it.split('\t').next().unwrap()).collect::<Vec<_>>(), [word]);
        }
    });
    super::needing("zsh", typed.into()).into_iter().chain(super::needing("fish", vec![fish])).collect()
}

fn printed(command: &[&str]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("report.rex", "1");
    let mut shell = sandbox.shell("exec timeout 120 \"$@\"");
    shell.arg("sh").args(command).env("HOME", sandbox.path("tmp")).env("TERM", "vt100");
    Outcome::of(&mut shell).exits(0).stdout
}
