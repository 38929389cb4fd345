//! What the requests to all four programs share: the document, its pages and its passwords.

use rex::prelude::*;
use rex_tool_qpdf::password::{IN_HEX, file};

/// The programs read numbers as C `int`s, and let larger ones wrap round.
pub const LARGEST_NUMBER: u64 = i32::MAX as u64;

/// A run of `program` on `pdf`, opened with either of two passwords. `wrapper.sh` takes these first arguments.
pub fn opening(program: &str, pdf: Pdf, passwords: [&Option<String>; 2]) -> Outcome<Job> {
    let mut job = Job::new(program);
    job.message(Message::StdoutThenStderr).reads(pdf.content, "pdf");
    for password in passwords.into_iter().flatten() {
        let arguments = file(&mut job, &format!("{IN_HEX}\n--password="), password.as_bytes(), "")?;
        job.pair("-password", arguments);
    }
    Ok(job)
}

/// Keeps the program to the pages `[first, last]`.
pub fn select(job: &mut Job, pages: [Option<u64>; 2]) -> Outcome {
    let first = validate::nonzero("first_page", pages[0].unwrap_or(1))?;
    let last = validate::nonzero("last_page", pages[1].unwrap_or(u64::MAX))?;
    ensure!(first <= last, "last_page ({last}) is before first_page ({first})");
    // Without a last page, pdfinfo would describe only the first.
    job.pair("-f", first.min(LARGEST_NUMBER)).pair("-l", last.min(LARGEST_NUMBER));
    Ok(())
}

/// Adds `option` with a value that must be finite and above 0.
pub fn positive(job: &mut Job, option: &str, field: &str, value: Option<f64>) -> Outcome {
    job.option(option, value.map(|value| validate::positive(field, value)).transpose()?);
    Ok(())
}

/// A part of a page, in pixels at the resolution of the call.
#[derive(Rex)]
#[rex(default)]
pub struct PixelRectangle {
    /// The distance from the page's left edge.
    x: u64,
    /// The distance from the page's top edge.
    y: u64,
    /// The width. 0 reaches to the right edge.
    width: u64,
    /// The height. 0 reaches to the bottom edge.
    height: u64,
}

impl PixelRectangle {
    pub fn add_to(&self, job: &mut Job) -> Outcome {
        // Small enough that the programs can add a position and a size.
        const FARTHEST: u64 = 1_000_000_000;
        let size = |size| if size == 0 { FARTHEST } else { size };
        let parts = [
            ("-x", "crop.x", self.x),
            ("-y", "crop.y", self.y),
            ("-W", "crop.width", size(self.width)),
            ("-H", "crop.height", size(self.height)),
        ];
        for (option, field, value) in parts {
            job.pair(option, validate::within(field, value, 0..=FARTHEST)?);
        }
        Ok(())
    }
}
