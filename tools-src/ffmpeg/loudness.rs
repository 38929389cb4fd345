//! Measuring loudness as EBU R 128 defines it.

use rex::prelude::*;

use crate::process::{self, OnDamage};
use crate::source::Source;

/// What the meter prints when nothing was loud or long enough to count.
const ABSOLUTE_GATE: f64 = -70.0;

/// How loud a recording is, to a tenth of a decibel.
#[derive(Rex)]
pub struct Loudness {
    /// In LUFS. `None` for silence, and for less than 0.4 seconds of sound.
    integrated_loudness: Option<f64>,
    /// From the quiet passages to the loud ones, in LU.
    loudness_range: f64,
    /// In dBTP. `None` for digital silence.
    true_peak: Option<f64>,
}

pub async fn measure(state: &State, media: Media) -> Outcome<Loudness> {
    let mut job = process::ffmpeg();
    Source::new(state, media.into(), OnDamage::Fail).await?.add_to(&mut job)?;
    // The summary is a log message.
    job.args(["-loglevel", "level+info", "-map", "0:a:0", "-filter:a", "ebur128=peak=true:framelog=quiet"]);
    job.args(["-f", "null", "-"]);
    let run = process::query(state, job).await?;
    let log = run.stderr();
    let summary = log.rsplit_once("Summary:").ok_or_else(|| run.unreadable())?.1;
    let figure = |label: &str| {
        let mut words = summary.split_whitespace().skip_while(|word| *word != label);
        words.nth(1).and_then(|word| word.parse::<f64>().ok()).ok_or_else(|| run.unreadable())
    };
    Ok(Loudness {
        integrated_loudness: Some(figure("I:")?).filter(|it| *it > ABSOLUTE_GATE),
        loudness_range: figure("LRA:")?,
        true_peak: Some(figure("Peak:")?).filter(|it| it.is_finite()),
    })
}
