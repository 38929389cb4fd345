//! One command line of `magick`, and what to make of its complaints.

use std::fmt::Display;

use rex::prelude::*;
use rex::toolkit::FailureKind;

use crate::basics::{Color, Define};
use crate::syntax;

/// Warnings after which ImageMagick carries on, and exits with 0 and a wrong picture.
const FATAL_WARNINGS: &[&str] = &[
    "unrecognized color",
    "unable to read font",
    "geometry does not contain image (",
    "Premature end of JPEG file",
    "premature end of data segment",
    "attempt to set read-only property",
];

/// What to add to a message that holds these words.
const ADVICE: &[(&str, &str)] = &[
    ("unrecognized color", "a colour is a name such as \"red\", \"#336699\", or \"rgb(51,102,153)\""),
    ("invalid image index", "the image has no such frame; they are counted from 0"),
    ("no decode delegate", "this is not an image, or its format needs a `FormatHint`"),
    ("unable to open image '", "`formats` lists the formats that ImageMagick knows"),
    ("unable to read font", "`font_names` lists the fonts"),
    ("remature end of", "the image file is cut short or damaged"),
    ("cache resources exhausted", MEMORY),
    ("emory allocation failed", MEMORY),
];
const MEMORY: &str = "the pixels do not fit in memory: raise `resources.memory_bytes` in the policy";

const FRAME_COUNT: &str = "frames=";

pub struct Command {
    pub job: Job,
    /// Whether the workflow has named a font, so that none is picked for it.
    pub has_font: bool,
    /// How many frames each `each_frame` meets, where an earlier run has told.
    frame_counts: std::vec::IntoIter<usize>,
}

impl Command {
    /// `magick`, with the name of a subcommand or other first arguments.
    pub fn new(first: &[&str]) -> Self {
        let mut job = Job::new("magick");
        job.message(Message::StderrElseStdout).args(first);
        Self { job, has_font: false, frame_counts: Default::default() }
    }

    /// Arguments that are our own, parted by spaces.
    pub fn words(&mut self, words: &str) -> &mut Self {
        self.job.args(words.split(' '));
        self
    }

    /// An option whose value is a number, keyword or geometry.
    pub fn set(&mut self, option: &str, value: impl Display) -> Outcome<&mut Self> {
        self.job.pair(option, syntax::value(&format!("the value of {option}"), &value.to_string())?);
        Ok(self)
    }

    /// An option with two such values.
    pub fn pair(&mut self, option: &str, first: &str, second: impl Display) -> Outcome<&mut Self> {
        let (field, second) = (format!("the value of {option}"), second.to_string());
        self.job.args([option, syntax::value(&field, first)?, syntax::value(&field, &second)?]);
        Ok(self)
    }

    /// An option whose value is text, to be taken as written.
    pub fn text(&mut self, option: &str, text: &str) -> &mut Self {
        self.job.pair(option, syntax::literal(text));
        self
    }

    pub fn color(&mut self, option: &str, color: &Color) -> Outcome<&mut Self> {
        let color = color.checked()?;
        if matches!(option, "-fill" | "-stroke") {
            // These two take an unknown colour for a pattern's file. An option that takes only colours names the fault.
            self.set("-undercolor", color)?.words("+undercolor");
        }
        self.set(option, color)
    }

    pub fn define(&mut self, define: &Define) -> Outcome<&mut Self> {
        self.job.pair("-define", define.spelled()?);
        Ok(self)
    }

    /// An option whose value is a stored file.
    pub fn file(&mut self, option: &str, content: Hash, extension: &str) -> &mut Self {
        self.job.arg(option).reads(content, extension);
        self
    }

    /// The path of an image. It has no extension, so its bytes decide its format.
    pub fn path(&mut self, image: Image) -> String {
        self.job.input(image.content, "")
    }

    /// Reads an image, with a suffix such as `[0]`.
    pub fn read(&mut self, image: Image, suffix: &str) -> &mut Self {
        let path = self.path(image);
        self.job.arg(path + suffix);
        self
    }

    /// Replaces each frame by what `step` makes of it, for the operators that take their operands from the list.
    pub fn each_frame(&mut self, step: impl Fn(&mut Self) -> Outcome<&mut Self>) -> Outcome<&mut Self> {
        self.job.pair("-print", format!(r"{FRAME_COUNT}%n\n"));
        for _ in 0..self.frame_counts.next().unwrap_or(1) {
            step(self.words("( -clone 0"))?.words(") -delete 0");
        }
        Ok(self)
    }

    pub async fn run(self, state: &State) -> Outcome<Run> {
        let run = self.job.run(state).await.map_err(advised)?;
        let complaints = run.stderr().into_owned();
        match FATAL_WARNINGS.iter().any(|warning| complaints.contains(warning)) {
            true => Err(advised(run.failure())),
            false => Ok(run),
        }
    }
}

/// Runs the command that `build` makes, with a fixed seed so that noise is the same each time.
///
/// A command line has no loops. `each_frame` supposes one frame, and the command is built and run
/// again in the rare case that there were more.
pub async fn magick<T>(state: &State, build: impl Fn(&mut Command) -> Outcome<T>) -> Outcome<(Run, T)> {
    let attempt = async |frame_counts: Vec<usize>| -> Outcome<(Run, T)> {
        let mut command = Command { frame_counts: frame_counts.into_iter(), ..Command::new(&["-seed", "1"]) };
        let outputs = build(&mut command)?;
        Ok((command.run(state).await?, outputs))
    };
    let first = attempt(vec![]).await?;
    let count = |line: &str| line.strip_prefix(FRAME_COUNT)?.parse().ok();
    let counts: Vec<usize> = first.0.stdout()?.lines().filter_map(count).collect();
    if counts.iter().all(|count| *count == 1) { Ok(first) } else { attempt(counts).await }
}

/// Drops repeated lines and places in ImageMagick's source, and says what helps.
fn advised(fault: Fault) -> Fault {
    let Fault::Failure(failure) = &fault else { return fault };
    if failure.kind != FailureKind::ProcessFailed {
        return fault;
    }
    let message = &failure.message;
    let mut lines: Vec<_> =
        message.lines().map(|line| line.rsplit_once(" @ ").map_or(line, |it| it.0)).collect();
    lines.dedup();
    lines.extend(ADVICE.iter().find(|(words, _)| message.contains(words)).map(|(_, advice)| *advice));
    Fault::new(failure.kind, failure.exit_code, lines.join("\n"))
}
