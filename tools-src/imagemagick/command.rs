//! One command line of `magick`.

use std::fmt::Display;

use rex::prelude::*;
use rex::storage::Store;

use crate::appearance::Colors;
use crate::basics::{Color, Define};
use crate::findings::{self, Findings};
use crate::kind::Kind;
use crate::location::Metadata;
use crate::{complaints, syntax};

/// Where the first command of `magick_twice` leaves its frames.
pub const PREPARED: &str = "/tmp/prepared.miff";

pub struct Command {
    pub job: Job,
    pub store: Store,
    /// Whether the workflow has named a font, so that none is picked for it.
    pub has_font: bool,
    /// Likewise for a colourspace.
    pub has_colorspace: bool,
    /// The background colour that was last set.
    pub background: Option<String>,
    /// The area that reads are cut to.
    pub extract: Option<String>,
    pub colors: Colors,
    /// Whether the result needs no more bits in a sample than its source has.
    pub keeps_samples: bool,
    pub writes_pdf: bool,
    pub metadata: Metadata,
    /// Whether the format that is written may hold properties of any name, as PNG does.
    pub writes_properties: bool,
    /// Whether lost pixels are only warned of.
    pub salvage: bool,
    /// What rex itself has to say of the result.
    pub warnings: Vec<String>,
    /// What an earlier run has told.
    pub findings: Findings,
}

impl Command {
    pub fn new(state: &State, program: &str) -> Self {
        let mut job = Job::new(program);
        job.message(Message::StderrElseStdout);
        Self {
            job,
            store: state.store.clone(),
            has_font: false,
            has_colorspace: false,
            background: None,
            extract: None,
            colors: Colors::default(),
            keeps_samples: false,
            writes_pdf: false,
            metadata: Metadata::default(),
            writes_properties: true,
            salvage: false,
            warnings: vec![],
            findings: Findings::default(),
        }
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
        if option == "-background" {
            self.background = Some(color.into());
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

    pub fn kind(&self, image: Image) -> Kind {
        Kind::of(&self.store, image)
    }

    /// Reads an image as it is stored, with a suffix such as `[0]`.
    pub fn read(&mut self, image: Image, suffix: &str) -> &mut Self {
        let path = self.path(image);
        self.job.arg(path + suffix);
        self
    }

    /// Replaces each frame by what `step` makes of it, for the operators that take their operands from the list.
    pub fn each_frame(&mut self, step: impl Fn(&mut Self) -> Outcome<&mut Self>) -> Outcome<&mut Self> {
        self.job.pair("-print", format!(r"{} %n\n", findings::FRAMES));
        for _ in 0..self.findings.frame_counts.pop_front().unwrap_or(1) {
            step(self.words("( -clone 0"))?.words(") -delete 0");
        }
        Ok(self)
    }

    /// In `magick_twice`, ends the first command by writing `PREPARED`, and starts the subcommand that follows it.
    pub fn then(&mut self, subcommand: &str) -> &mut Self {
        self.job.args(["-compress", "none", PREPARED, "--then", subcommand]);
        self
    }

    /// Gives the run and its warnings.
    pub async fn run(mut self, state: &State) -> Outcome<(Run, Vec<String>)> {
        let run = self.job.run(state).await.map_err(complaints::advised)?;
        self.warnings.extend(complaints::judge(&run, self.salvage)?);
        Ok((run, self.warnings))
    }
}

/// Runs the command that `build` makes. It is built again if the first run has unusual `Findings`.
pub async fn magick<T>(state: &State, build: impl Fn(&mut Command) -> Outcome<T>) -> Outcome<(Run, T)> {
    run(state, "magick", build).await
}

/// As `magick`, for `compare`, `montage` and `stream`. These cannot read an image as a viewer shows it, so a first
/// command prepares their input. See `Command::then`.
pub async fn magick_twice<T>(state: &State, build: impl Fn(&mut Command) -> Outcome<T>) -> Outcome<(Run, T)> {
    run(state, "magick-twice", build).await
}

async fn run<T>(
    state: &State,
    program: &str,
    build: impl Fn(&mut Command) -> Outcome<T>,
) -> Outcome<(Run, T)> {
    let attempt = async |findings: Findings| {
        let mut command = Command { findings, ..Command::new(state, program) };
        // Noise is the same each time, and a page is what a viewer shows of it.
        command.words("-seed 1 -define pdf:use-cropbox=true");
        let outputs = build(&mut command)?;
        let (run, warnings) = command.run(state).await?;
        Outcome::Ok((run, warnings, outputs))
    };
    let first = attempt(Findings::default()).await?;
    let findings = Findings::parse(&String::from_utf8_lossy(&first.0.execution().stdout));
    let (run, warnings, outputs) = if findings.are_usual() { first } else { attempt(findings).await? };
    if !warnings.is_empty() {
        state.warn(warnings.join("\n"));
    }
    Ok((run, outputs))
}
