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
    "Bad form bounding box",
    // Drawing commands. At the end of a stream these come with no offset.
    "Unknown operator '",
    ") args to '",
    "operator is wrong type",
    "args in content stream",
];

/// An error with an offset in the file comes from reading a page or a stream. It is a loss unless it is known not to be.
const AT_AN_OFFSET: &str = "Syntax Error (";

const HARMLESS: &[&str] = &[
    // Poppler finds the end of the stream by itself.
    "Bad 'Length' attribute in stream",
    "Missing 'endstream'",
    // Commands that draw nothing.
    "No current point in closepath",
    "No path in ",
    "Mismatched EMC operator",
    "Marked Content '",
    "Restoring state when no valid states",
    "operator before d0/d1",
    // A wrong offset has Poppler read stray bytes before it rebuilds the table of objects. Among drawing commands,
    // a token that it cannot read is followed by an error about the operator.
    "Illegal character '",
    "in hex string",
    "Unterminated ",
    "Command token too long",
    "End of file inside ",
    "Dictionary key must be a name object",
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

/// What it says when it cannot fill or stroke a shape as the page asks.
pub const PAINT: &[&str] = &[
    "Bad color space",
    "Incorrect number of arguments in '",
    "Unknown pattern",
    "No current point in lineto",
    "No current point in curveto",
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
    /// Which of `TEXT`, `PICTURES` and `PAINT` the result would miss.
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
        let losses = summary(without_overruns(&complaints).filter(|line| self.is_loss(line)));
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
        if LOSSES.iter().any(has) || self.needs.iter().copied().flatten().any(has) || reports_loss(line) {
            return true;
        }
        let is_known = [HARMLESS, TEXT, PICTURES, PAINT].into_iter().flatten().any(has);
        line.starts_with(AT_AN_OFFSET) && !is_known
    }

    /// qpdf makes the same search, and names the objects that are gone.
    async fn ask_qpdf(&self, state: &State) -> Outcome<String> {
        let mut job = Job::new("qpdf");
        job.accept(&[0, 2, 3]).reads(self.pdf.content, "pdf").arg("/dev/null");
        Ok(job.run(state).await?.stderr().into_owned())
    }
}

/// Where a stream's length is wrong, Poppler draws all of it, and then reads on into the file's own keywords.
/// Leaves out its complaints about those.
fn without_overruns(complaints: &str) -> impl Iterator<Item = &str> {
    const KEYWORDS: [&str; 8] = ["endobj", "obj", "R", ">>", "stream", "xref", "trailer", "startxref"];
    let mut is_past_end = false;
    complaints.lines().filter(move |line| {
        let operator = line.split_once("Unknown operator ").map(|(_, name)| name.trim_matches('\''));
        let is_stray = match operator {
            Some(name) => KEYWORDS.contains(&name),
            None => line.contains("Leftover args") || line.contains("End of file inside "),
        };
        is_past_end = operator == Some("endstream") || (is_past_end && is_stray);
        !is_past_end
    })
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
