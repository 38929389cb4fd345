//! What to make of what ImageMagick says. After most complaints it carries on, and exits with 0.

use rex::prelude::*;
use rex::toolkit::FailureKind;

/// Warnings after which the picture is not the one that was asked for.
const MISTAKES: &[&str] = &[
    "unrecognized color",
    "unable to read font",
    "geometry does not contain image (",
    "attempt to set read-only property",
];

/// What the decoders say when they make up pixels that they cannot read.
const LOSSES: &[&str] = &[
    "Premature end of JPEG file",
    "premature end of data segment",
    "Corrupt JPEG data: bad",
    "Corrupt JPEG data: found marker",
    // TIFF.
    "Premature EO",
    "Line length mismatch",
    "Bad code word",
    "Not enough data",
    // Ghostscript.
    "Output may be incorrect",
];

/// What to add to a message that holds these words.
const ADVICE: &[(&str, &str)] = &[
    ("unrecognized color", "a colour is a name such as \"red\", \"#336699\", or \"rgb(51,102,153)\""),
    ("invalid image index", "the image has no such frame; they are counted from 0"),
    ("no decode delegate", "this is not an image, or its format needs a `FormatHint`"),
    ("unable to open image '", "`formats` lists the formats that ImageMagick knows"),
    ("unable to read font", "`font_names` lists the fonts"),
    ("Read Exception", DAMAGED),
    ("bad adaptive filter value", DAMAGED),
    ("IDAT: ", DAMAGED),
    ("cache resources exhausted", MEMORY),
    ("emory allocation failed", MEMORY),
];
const DAMAGED: &str = "the image file is cut short or damaged: to keep what is left, first pass it through \
                       `transform (Stored image All [Salvage]) [] default`";
const MEMORY: &str = "the pixels do not fit in memory: raise `resources.memory_bytes` in the policy";

/// Fails on a wrong picture, and on lost pixels unless `salvage` asks for what is left. Gives any other warnings.
pub fn judge(run: &Run, salvage: bool) -> Outcome<Vec<String>> {
    let stderr = run.stderr();
    let says = |words: &&str| stderr.contains(words);
    if MISTAKES.iter().any(says) {
        return Err(advised(run.failure()));
    }
    if !salvage && LOSSES.iter().any(says) {
        let message = format!("{}\n{DAMAGED}", tidy(&stderr).join("\n"));
        return Err(Fault::new(FailureKind::ProcessFailed, run.exit_code(), message));
    }
    // `compare` prints its measure on the same stream, and starts no new line after it.
    let lines = tidy(&stderr).into_iter().map(|line| line.trim_start_matches(is_in_measure));
    Ok(lines.filter(|line| line.contains(' ')).map(String::from).collect())
}

fn is_in_measure(character: char) -> bool {
    character.is_ascii_digit() || " .+-e()".contains(character)
}

/// Drops repeated lines, and places in ImageMagick's source.
fn tidy(message: &str) -> Vec<&str> {
    let mut lines: Vec<_> =
        message.lines().map(|line| line.rsplit_once(" @ ").map_or(line, |it| it.0)).collect();
    lines.dedup();
    lines
}

/// Says what helps.
pub fn advised(fault: Fault) -> Fault {
    let Fault::Failure(failure) = &fault else { return fault };
    if failure.kind != FailureKind::ProcessFailed {
        return fault;
    }
    let mut lines = tidy(&failure.message);
    lines.extend(ADVICE.iter().find(|(words, _)| failure.message.contains(words)).map(|(_, advice)| *advice));
    Fault::new(failure.kind, failure.exit_code, lines.join("\n"))
}
