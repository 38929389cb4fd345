//! The chapters of clips that play in turn. FFmpeg would keep none, or one clip's at the wrong times.

use rex::prelude::*;

use crate::info::{items, number};
use crate::source::Source;

/// Adds an input that has all their chapters, if there are any, and says whether it did.
pub fn add_input(job: &mut Job, clips: &[Source]) -> bool {
    let (mut text, mut offset) = (String::new(), 0.0);
    for clip in clips {
        let length = clip.survey.duration().unwrap_or_default();
        for chapter in items(&clip.survey.0["chapters"]) {
            let [start, end] = ["start_time", "end_time"].map(|key| {
                let seconds = number::<f64>(&chapter[key]).unwrap_or_default().min(length).max(0.0);
                ((offset + seconds) * 1000.0).round()
            });
            // MP4 begins its first chapter at 0, whatever it is told.
            if text.is_empty() && start > 0.0 {
                text += &entry(0.0, start, "");
            }
            text += &entry(start, end.max(start), chapter["tags"]["title"].as_str().unwrap_or_default());
        }
        offset += length;
    }
    if !text.is_empty() {
        let path = job.input_bytes(format!(";FFMETADATA1\n{text}"), "txt");
        job.args(["-f", "ffmetadata", "-i", &path]);
    }
    !text.is_empty()
}

/// The times are in milliseconds.
fn entry(start: f64, end: f64, title: &str) -> String {
    let escaped =
        title.chars().flat_map(|it| "=;#\\\r\n".contains(it).then_some('\\').into_iter().chain([it]));
    // FFmpeg takes any line that ends in a backslash to go on, even if that one is escaped.
    let end_of_line = if title.ends_with('\\') { " \n" } else { "\n" };
    let title: String = escaped.collect();
    format!("[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={title}{end_of_line}")
}
