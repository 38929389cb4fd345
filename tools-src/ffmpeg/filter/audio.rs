//! Filters of one audio stream.

use rex::prelude::*;

use super::{FadeDirection, FilterOption, custom};
use crate::basics::Time;
use crate::syntax::filter;

/// Targets for loudness. The default is that of EBU R 128.
#[derive(Rex)]
pub struct LoudnessNormalization {
    /// In LUFS.
    #[rex(default = -23.0)]
    integrated_loudness: f64,
    /// In LU.
    #[rex(default = 7.0)]
    loudness_range: f64,
    /// The ceiling, in dBTP.
    #[rex(default = -1.0)]
    true_peak: f64,
}

/// A fade from or to silence.
#[derive(Rex)]
pub struct AudioFade {
    /// From silence, or to it.
    #[rex(default = FadeDirection::In)]
    direction: FadeDirection,
    /// When it begins.
    start: Time,
    /// How long it takes.
    #[rex(default = Time::SECOND)]
    duration: Time,
}

/// A change to sound. A level is linear, with 1.0 at full scale, unless it is said to be in dB.
#[derive(Rex)]
pub enum AudioFilter {
    /// Multiplies the level.
    Volume(f64),
    /// Evens out loudness in one pass. It gives 192 kHz, so follow it with `Resample`.
    NormalizeLoudness(LoudnessNormalization),
    /// To this many Hz.
    Resample(u64),
    /// Mixes to a layout such as `"mono"` or `"5.1"`.
    ChannelLayout(String),
    /// Fades in or out.
    Fade(AudioFade),
    /// Delays each channel in turn, to the millisecond. Further channels stay as they are.
    Delay(Vec<Time>),
    /// Multiplies the speed by 0.5 to 100, and keeps the pitch.
    Tempo(f64),
    /// Changes one band: its centre in Hz, its width in Hz, and the gain in dB.
    Equalizer(f64, f64, f64),
    /// Removes what is below this many Hz.
    HighPass(f64),
    /// Removes what is above this many Hz.
    LowPass(f64),
    /// Turns down what is loud: the threshold level, the ratio, and the attack and release in milliseconds.
    Compressor(f64, f64, f64, f64),
    /// Keeps peaks at or below this level.
    Limiter(f64),
    /// Turns down what is quiet: the threshold level and the ratio.
    Gate(f64, f64),
    /// Adds an echo: the gain before, the gain after, its delay, and its level.
    Echo(f64, f64, Time, f64),
    /// Drops the beginning, until the sound has been above this many dB for this long.
    RemoveSilence(f64, Time),
    /// Plays backwards. The whole stream is held in memory.
    Reverse,
    /// Any of FFmpeg's audio filters, by name.
    Custom(String, Vec<FilterOption>),
}

impl AudioFilter {
    pub fn spell(&self) -> Outcome<String> {
        match self {
            Self::Volume(factor) => filter("volume", &[("volume", factor)]),
            Self::NormalizeLoudness(to) => filter(
                "loudnorm",
                &[("I", &to.integrated_loudness), ("LRA", &to.loudness_range), ("TP", &to.true_peak)],
            ),
            Self::Resample(rate) => filter("aresample", &[("sample_rate", rate)]),
            Self::ChannelLayout(layout) => filter("aformat", &[("channel_layouts", layout)]),
            Self::Fade(AudioFade { direction, start, duration }) => {
                filter("afade", &[("t", &direction.keyword()), ("st", start), ("d", &duration.length()?)])
            }
            Self::Delay(delays) => {
                let each =
                    validate::nonempty("Delay", delays)?.iter().map(|it| Ok(it.milliseconds()?.to_string()));
                filter("adelay", &[("delays", &each.collect::<Outcome<Vec<_>>>()?.join("|"))])
            }
            Self::Tempo(factor) => filter("atempo", &[("tempo", factor)]),
            Self::Equalizer(centre, width, gain) => {
                filter("equalizer", &[("f", centre), ("width_type", &"h"), ("width", width), ("gain", gain)])
            }
            Self::HighPass(cutoff) => filter("highpass", &[("f", cutoff)]),
            Self::LowPass(cutoff) => filter("lowpass", &[("f", cutoff)]),
            Self::Compressor(threshold, ratio, attack, release) => filter(
                "acompressor",
                &[("threshold", threshold), ("ratio", ratio), ("attack", attack), ("release", release)],
            ),
            // With `level`, alimiter would turn the result back up to full scale.
            Self::Limiter(limit) => filter("alimiter", &[("limit", limit), ("level", &false)]),
            Self::Gate(threshold, ratio) => filter("agate", &[("threshold", threshold), ("ratio", ratio)]),
            Self::Echo(before, after, delay, decay) => filter(
                "aecho",
                &[
                    ("in_gain", before),
                    ("out_gain", after),
                    ("delays", &delay.milliseconds()?),
                    ("decays", decay),
                ],
            ),
            Self::RemoveSilence(decibels, time) => {
                let threshold = format!("{}dB", validate::finite("RemoveSilence", *decibels)?);
                filter(
                    "silenceremove",
                    &[("start_periods", &1_u64), ("start_threshold", &threshold), ("start_duration", time)],
                )
            }
            Self::Reverse => filter("areverse", &[]),
            Self::Custom(name, options) => custom(name, options),
        }
    }
}
