//! `rex completions`. Each shell's script asks `rex` itself at every Tab, and `rex` reads its own help.
//! So no script goes out of date, and a new command or option needs nothing here.

use argh::{FromArgValue, FromArgs};
use rex_cli_common::Config;

use crate::error::Result;
use crate::output;

/// Print the script that makes Tab complete rex's commands and options in a shell.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "completions",
    help_triggers("-h", "--help"),
    example = "source <({command_name} bash)\nsource <({command_name} zsh)\n{command_name} fish | source"
)]
pub struct Command {
    /// bash, zsh or fish
    #[argh(positional)]
    shell: Shell,

    /// for the scripts: list what could stand for the last of these words, each with a tab and its description
    #[argh(positional, greedy)]
    words: Vec<String>,
}

#[derive(FromArgValue)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

struct Entry {
    name: String,
    description: String,
}

/// What `--help` says of one command.
struct Help(String);

impl Command {
    pub fn run(self, _: &Config) -> Result {
        let text = match (&self.words[..], self.shell) {
            ([_, before @ .., typed], _) => {
                let matching =
                    candidates(before, typed).into_iter().filter(|entry| entry.name.starts_with(typed));
                matching.map(|entry| format!("{}\t{}\n", entry.name, entry.description)).collect()
            }
            (_, Shell::Bash) => include_str!("rex.bash").to_owned(),
            (_, Shell::Zsh) => include_str!("rex.zsh").to_owned(),
            (_, Shell::Fish) => include_str!("rex.fish").to_owned(),
        };
        output::stdout(|out| out.write_all(text.as_bytes())).map(|()| 0.into())
    }
}

/// With none, the shell completes a file's name.
fn candidates(before: &[String], typed: &str) -> Vec<Entry> {
    let (mut command, mut help, mut option) = (vec![], Help::of(&[]), None);
    for word in before {
        if option.take().is_some() {
            continue;
        }
        if help.takes_value(word) {
            option = Some(word);
        } else if help.entries("Commands:").iter().any(|entry| entry.name == *word) {
            command.push(&**word);
            help = Help::of(&command);
        }
    }
    match option {
        Some(option) => choices(help.entries("Options:").iter().find(|entry| entry.name == *option)),
        None if typed.starts_with('-') => help.entries("Options:"),
        None => {
            let mut entries = help.entries("Commands:");
            entries.extend(choices(help.entries("Positional Arguments:").first()));
            entries
        }
    }
}

/// The values of an argument whose description lists them, as in "auto, plain or none (default: auto)".
fn choices(argument: Option<&Entry>) -> Vec<Entry> {
    let description = argument.map_or("", |it| it.description.split(" (").next().unwrap_or_default());
    let Some((most, last)) = description.split_once(" or ") else { return vec![] };
    let values: Vec<_> = most.split(", ").chain([last]).collect();
    let is_list = values.iter().all(|value| value.chars().all(|it| it.is_ascii_lowercase()));
    values
        .into_iter()
        .filter(|_| is_list)
        .map(|value| Entry { name: value.into(), description: String::new() })
        .collect()
}

impl Help {
    fn of(command: &[&str]) -> Self {
        Self(super::help_text(command))
    }

    /// Those under a heading, once for each spelling.
    fn entries(&self, heading: &str) -> Vec<Entry> {
        let section =
            self.0.split("\n\n").find_map(|section| section.strip_prefix(heading)).unwrap_or_default();
        let mut entries = vec![];
        // A description goes on in lines that are indented further.
        for entry in section.replace("\n   ", " ").lines() {
            let words: Vec<_> = entry.split_whitespace().collect();
            let spellings = 1 + words.iter().take_while(|word| word.ends_with(',')).count();
            let Some((names, description)) = words.split_at_checked(spellings) else { continue };
            let entry = |name: &&str| Entry {
                name: name.trim_end_matches(',').into(),
                description: description.join(" "),
            };
            entries.extend(names.iter().map(entry));
        }
        entries
    }

    fn takes_value(&self, option: &str) -> bool {
        let (usage, options) = (self.0.lines().next().unwrap_or_default(), self.entries("Options:"));
        // The usage line has only one spelling of each.
        let description = options.iter().find(|entry| entry.name == option).map(|entry| &entry.description);
        let mut spellings = options.iter().filter(|entry| Some(&entry.description) == description);
        spellings.any(|entry| usage.contains(&format!("{} <", entry.name)))
    }
}
