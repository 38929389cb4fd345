//! Poppler exits with 0 whatever it had to skip. Its complaints say whether the result is whole.

use std::collections::HashSet;

use rex::prelude::*;
use rex::toolkit::FailureKind;
use rex_tool_qpdf::damage::reports_loss;

/// What Poppler says when it leaves out a part of a page.
const LOSSES: &[&str] = &[
    // Streams.
    "in flate stream",
    "in ASCIIHex stream",
    "Bad LZW stream",
    "Unknown filter",
    "Bad 'Filter' attribute",
    "Invalid object stream",
    // Pages.
    "Kid object (page",
    "Kids object (page",
    "Failed to create page",
    "Page contents object",
    "Weird page contents",
    "XObject '",
    "Bad image parameters",
];

/// What it says when it cannot decode a picture.
pub const PICTURES: &[&str] = &[
    "Could not find start of jpeg data",
    "libjpeg failed",
    "Did no succeed opening JPX Stream.",
    "Unexpected EOF in JBIG2 stream",
    "in JBIG2 MMR stream",
    ") in CCITTFax stream",
    "CCITTFax row is wrong length",
];

/// What it says when it leaves out text.
pub const TEXT: &[&str] = &["No font in ", "Couldn't create a font"];

/// An object is not where the file says. Poppler searches for it, and does not tell whether it found it.
const MISPLACED: &str = "not found but needed, try to reconstruct";

/// A damaged stream can give a complaint for each of its bytes.
const MOST_LINES: usize = 10;

/// What a call makes of damage.
pub struct Damage {
    pub pdf: Pdf,
    /// Which of `TEXT` and `PICTURES` the result would miss.
    pub needs: &'static [&'static [&'static str]],
    pub salvage: bool,
}

impl Damage {
    /// Runs the job, and shows its complaints. Lost data is a failure, unless `salvage` asks for what is left.
    pub async fn run(&self, state: &State, job: Job) -> Outcome<Run> {
        let run = job.run(state).await?;
        let mut complaints = run.stderr().into_owned();
        if complaints.contains(MISPLACED) && !self.salvage {
            complaints += &self.ask_qpdf(state).await?;
        }
        let losses = summary(complaints.lines().filter(|line| self.is_loss(line)));
        if !losses.is_empty() && !self.salvage {
            let message =
                format!("part of the document cannot be read; the option `salvage` keeps the rest\n{losses}");
            return Err(Fault::new(FailureKind::ProcessFailed, run.exit_code(), message));
        }
        if !complaints.trim().is_empty() {
            state.warn(summary(complaints.lines()));
        }
        Ok(run)
    }

    /// The wrapper may have run qpdf, so some of the lines are its.
    fn is_loss(&self, line: &str) -> bool {
        let has = |words: &&str| line.contains(words);
        LOSSES.iter().any(has) || self.needs.iter().copied().flatten().any(has) || reports_loss(line)
    }

    /// qpdf makes the same search, and names the objects that are gone.
    async fn ask_qpdf(&self, state: &State) -> Outcome<String> {
        let mut job = Job::new("qpdf");
        job.accept(&[0, 2, 3]).reads(self.pdf.content, "pdf").arg("/dev/null");
        Ok(job.run(state).await?.stderr().into_owned())
    }
}

fn summary<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    let mut lines: Vec<_> = lines.filter(|line| seen.insert(*line)).collect();
    let more = format!("and {} more", lines.len().saturating_sub(MOST_LINES));
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., [&*more]);
    }
    lines.join("\n")
}
