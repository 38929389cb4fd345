//! Shows a logged run to a person: as a graph of its steps, and as one HTML page.
//!
//! The page is JSON and a script that draws it. All that may be shown is decided here, and all geometry there.

#![forbid(unsafe_code)]

mod failures;
mod files;
mod graph;
mod images;
mod jobs;
mod notation;
mod page;
mod pictures;
mod run;
mod wording;

pub use graph::Graph;
pub use images::FindImage;
pub use page::{OPENING, page};
pub use run::TracedRun;
