//! Tells the warnings after which a result is whole from those that report lost data.
//!
//! The exit code does not: it is 3 for both, and 0 for a warning about a stamp, or about a part that is split off.

use rex::prelude::*;

/// What qpdf says when it leaves out, or cannot read, a part of the document.
const LOSSES: &[&str] = &[
    // Streams.
    "treating stream as empty",
    "error decoding stream data",
    "error while getting stream data",
    "input stream is complete but output may still be valid",
    "decrypted improperly",
    // Objects.
    "not found in file after regenerating",
    "error reading object",
    "giving up on reading object",
    "supposed object stream",
    "treating as null",
    "token as null",
    "token type as null",
    // Pages.
    "Pages tree includes non-dictionary object",
    // A file that is cut short.
    "EOF after endobj",
    "EOF while reading token",
    "unexpected EOF",
];

pub fn reports_loss(printed: &str) -> bool {
    LOSSES.iter().any(|words| printed.contains(words))
}

/// Shows what qpdf worked around, and gives it. Lost data is a failure, unless `salvage` asks for what is left.
pub(crate) fn warnings(state: &State, run: &Run, salvage: bool) -> Outcome<String> {
    let warnings = run.stderr().trim().to_owned();
    if reports_loss(&warnings) && !salvage {
        let advice = "part of the document cannot be read; `transform` with `Salvage` keeps the rest\n";
        return Err(run.failure().prefixed(advice));
    }
    if !warnings.is_empty() {
        state.warn(&warnings);
    }
    Ok(warnings)
}
