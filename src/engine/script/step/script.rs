//! The text that the shell reads, and the way back from its lines to those of the tool file.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use rex::Rex;
use rex::engine::FromRex;
use rex::modules::std::file::File;
use rex::toolkit::{Fault, Outcome};
use rex_job::{Secrets, layout};
use rex_lang::host::Data;
use rex_lang::script::{self, Rendered, ScriptError, Value};

use crate::script::staging::Staging;

/// Makes bash say at which line a script failed. It also fails the script for a command inside `<( )` or `$( )`,
/// which `-e` would let pass with its output cut short, unless a reader cut it off (status 141).
/// Other shells can do neither, and could not even read this.
const PREAMBLE: &str = r#"[ -z "${BASH_VERSION-}" ] || eval '
set -E; shopt -s inherit_errexit 2>/dev/null || true
_rex_failed() {
    [[ $- == *e* && ($BASH_SUBSHELL == 0 || $2 != 141) ]] || return 0
    echo "$0: line $1: the script failed here" >&2
    [[ $BASH_SUBSHELL == 0 ]] || { echo "$2" >"$0.status"; kill -s USR1 $$; }
}
exit() { set -- "${1-$?}"; [[ $1 == 0 || $BASH_SUBSHELL != 0 ]] || _rex_failed $BASH_LINENO "$1"; builtin exit "$1"; }
trap "_rex_failed \$LINENO \$?" ERR
trap "builtin exit \$(<\"\$0.status\")" USR1'
"#;
const FAILED: &str = "the script failed here";

/// As `std.step` declares it.
#[derive(Rex)]
pub enum Part {
    /// With its file, its first line, and whether its further lines are those of the file.
    Code(String, String, i64, bool),
    Number(String),
    Text(String),
    Input(File),
    Items(Vec<Part>),
    Allowed(Box<Part>),
    Nested(Vec<Part>),
}

impl Part {
    /// The parts of a `Script` or a `Path`.
    pub fn list(wrapper: Data) -> Outcome<Vec<Self>> {
        let Data::Variant(_, mut lists) = wrapper else { return Ok(vec![]) };
        Ok(lists.pop().map(Vec::from_rex).transpose()?.unwrap_or_default())
    }

    fn holds_script(&self) -> bool {
        match self {
            Self::Code(..) | Self::Nested(_) => true,
            Self::Items(items) => items.iter().any(Self::holds_script),
            Self::Allowed(inner) => inner.holds_script(),
            _ => false,
        }
    }
}

#[derive(Clone, Default)]
pub struct Place {
    /// Without its folder, so that a failure is the same value wherever the project lies.
    file: Arc<str>,
    line: i64,
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// Where each line of a job's script was written.
pub struct Lines {
    /// How many come before the author's own.
    preamble: usize,
    places: Vec<Place>,
}

pub fn render(
    parts: &[Part],
    staging: &mut Staging,
    uses_stdout: bool,
    secrets: &mut Secrets,
) -> Outcome<(String, Lines)> {
    let mut flat =
        Flat { staging, parts: vec![], lines: vec![], holes: vec![], here: None, starts_line: true };
    flat.add_all(parts)?;
    let Rendered { values, script } = script::render(&flat.parts).map_err(|error| flat.refusal(error))?;
    let mut text = PREAMBLE.to_owned();
    if !uses_stdout {
        // Then what a program prints is a log, which may be of any length.
        text += "exec >&2\n";
    }
    if secrets.is_empty() {
        text += &values;
    } else {
        // The script is logged, and any of its values may have been made from a secret.
        text += &format!(". {}\n", layout::private_file(secrets.files.len()));
        secrets.files.push(values);
    }
    let lines = Lines { preamble: text.matches('\n').count(), places: flat.lines };
    Ok((text + &script, lines))
}

/// A script with the scripts inside it spliced in.
struct Flat<'a> {
    staging: &'a mut Staging,
    parts: Vec<script::Part<'a, Value>>,
    lines: Vec<Place>,
    holes: Vec<Place>,
    here: Option<Place>,
    starts_line: bool,
}

impl<'a> Flat<'a> {
    fn add_all(&mut self, parts: &'a [Part]) -> Outcome {
        parts.iter().try_for_each(|part| rex_lang::grow_stack(|| self.add(part)))
    }

    fn add(&mut self, part: &'a Part) -> Outcome {
        match part {
            Part::Code(code, file, line, follows_file) => {
                let file: Arc<str> = Path::new(file).file_name().unwrap_or_default().to_string_lossy().into();
                for (offset, text) in (0..).zip(code.split_inclusive('\n')) {
                    let line = if *follows_file { line + offset } else { *line };
                    let here = self.here.insert(Place { file: file.clone(), line });
                    if std::mem::replace(&mut self.starts_line, text.ends_with('\n')) {
                        self.lines.push(here.clone());
                    }
                }
                self.parts.push(script::Part::Code(code));
            }
            Part::Nested(parts) => self.add_all(parts)?,
            Part::Allowed(inner) if inner.holds_script() => self.add(inner)?,
            Part::Items(items) if part.holds_script() => {
                for (index, item) in items.iter().enumerate() {
                    self.parts.extend((index > 0).then_some(script::Part::Code(" ")));
                    self.add(item)?;
                }
            }
            _ => {
                let value = self.value(part, false)?;
                let mut here = self.here.clone().unwrap_or_default();
                here.line += i64::from(self.starts_line && !self.lines.is_empty());
                self.holes.push(here);
                self.parts.push(script::Part::Hole(value));
            }
        }
        Ok(())
    }

    fn value(&mut self, part: &Part, is_allowed: bool) -> Outcome<Value> {
        Ok(match part {
            Part::Number(text) => Value::Number(text.clone()),
            Part::Text(text) if is_allowed => Value::Option(text.clone()),
            Part::Text(text) => Value::Text(text.clone()),
            Part::Input(file) => Value::Text(self.staging.path_of(file)?),
            Part::Allowed(inner) => self.value(inner, true)?,
            Part::Items(items) => {
                Value::List(items.iter().map(|item| self.value(item, is_allowed)).collect::<Outcome<_>>()?)
            }
            Part::Code(..) | Part::Nested(_) => Value::List(vec![]),
        })
    }

    fn refusal(&self, ScriptError { hole, message, help }: ScriptError) -> Fault {
        let place = hole.map(|hole| &self.holes[hole]).or(self.lines.first());
        let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
        Fault::invalid(format!(
            "{message}{place}{}",
            help.map(|help| format!("\nhelp: {help}")).unwrap_or_default()
        ))
    }
}

impl Lines {
    /// The place and the rest of a line that the shell has written: `SCRIPT: line 3: ...`, or `SCRIPT: 3: ...`.
    fn parse<'t>(&self, line: &'t str) -> Option<(&'t str, &Place, &'t str)> {
        let (before, after) = line.split_once(layout::SCRIPT)?;
        let after = after.strip_prefix(": ")?;
        let (number, rest) = after.trim_start_matches("line ").split_once(':')?;
        let index = number.parse::<usize>().ok()?.checked_sub(self.preamble + 1)?;
        Some((before, self.places.get(index).or(self.places.last())?, rest))
    }

    pub fn first(&self) -> Place {
        self.places.first().cloned().unwrap_or_default()
    }

    /// `stderr` with the places of the tool file in the shell's own messages.
    pub fn translate(&self, stderr: &str) -> String {
        let translate = |line: &str| match self.parse(line) {
            Some((before, place, rest)) => format!("{before}{place}:{rest}"),
            None => line.into(),
        };
        stderr.split_inclusive('\n').map(translate).collect()
    }

    /// What a failed script printed, less the lines of the trap, and where it failed if that is known.
    pub fn split_place(&self, stderr: &str) -> (String, Option<&Place>) {
        let (mut said, mut place) = (String::new(), None);
        for line in stderr.lines() {
            match self.parse(line) {
                Some((before, found, rest)) if rest.trim() == FAILED => {
                    place = place.or(Some(found));
                    said += before;
                }
                _ => said.extend([line, "\n"]),
            }
        }
        // The shell's own last words, as for a variable that is not set, come with no trap.
        let last = stderr.trim_end().lines().next_back().and_then(|line| self.parse(line));
        (said, place.or(last.map(|(_, place, _)| place)))
    }
}
