//! Ticks whose labels fit. gnuplot draws about ten however short the axis, and writes dates as `03/04`.
//!
//! Lengths are in multiples of the font's size.

use crate::table::Extent;
use crate::text::{DIGIT, LINE, width};

pub struct Ticks {
    /// Options of `set xtics`.
    pub spacing: String,
    pub format: String,
    /// The likely width of a label.
    pub width: f64,
}

/// The most intervals that gnuplot makes by itself.
const USUAL_COUNT: f64 = 12.0;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;
const YEAR: f64 = 365.25 * DAY;

/// A unit of time: its name, its length, the multiples of it that make good steps, and its format.
type Unit = (&'static str, f64, &'static [f64], &'static str);

const UNITS: [Unit; 6] = [
    ("seconds", 1.0, &[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5], "%H:%M:%.3S\n%Y-%m-%d"),
    ("seconds", 1.0, &[1.0, 2.0, 5.0, 10.0, 15.0, 30.0], "%H:%M:%S\n%Y-%m-%d"),
    ("minutes", MINUTE, &[1.0, 2.0, 5.0, 10.0, 15.0, 30.0], "%H:%M\n%Y-%m-%d"),
    ("hours", HOUR, &[1.0, 2.0, 3.0, 6.0, 12.0], "%H:%M\n%Y-%m-%d"),
    ("days", DAY, &[1.0, 2.0, 4.0, 7.0, 14.0], "%Y-%m-%d"),
    ("months", YEAR / 12.0, &[1.0, 2.0, 3.0, 6.0], "%Y-%m"),
];

impl Ticks {
    /// `reach` is how far the axis goes across and up. One that `is_tight` does not grow to end on ticks.
    pub fn of_numbers(extent: Extent, format: Option<&str>, reach: [f64; 2], is_tight: bool) -> Self {
        let usual = round_step(extent.span() / USUAL_COUNT);
        let whole = extent.low.abs().max(extent.high.abs()).log10().floor().clamp(0.0, 11.0) + 1.0;
        let decimals = if usual < 1.0 { (1.0 - usual.log10().floor()).min(6.0) } else { 0.0 };
        let digits = whole + decimals + f64::from(extent.low < 0.0);
        let width = digits * DIGIT + format.map_or(0.0, width);
        let count = labels_that_fit(reach, width);
        let mut step = round_step(extent.span() / (count - 1.0).max(2.0));
        if is_tight && step > extent.span() / 2.0 {
            // It takes two ticks to give a scale.
            step = round_step(extent.span() / 5.0);
        }
        // gnuplot's own six digits would give 1000001 and 1000002 the same label.
        let format = format.unwrap_or("%.12g").into();
        Self { spacing: step_if(count < USUAL_COUNT, step), format, width }
    }

    pub fn of_log(extent: Extent, format: Option<&str>, reach: [f64; 2], base: f64) -> Self {
        let width = 6.0 * DIGIT + format.map_or(0.0, width);
        let powers_to_a_tick = (extent.high / extent.low).log(base) / labels_that_fit(reach, width).max(2.0);
        let spacing = step_if(powers_to_a_tick > 1.0, base.powf(powers_to_a_tick.ceil()));
        Self { spacing, format: format.unwrap_or("%g").into(), width }
    }

    pub fn of_time(extent: Extent, format: Option<&str>, length: f64) -> Self {
        // `%Y` is the one common field that is wider than its code.
        let width = |usual| width(&format.unwrap_or(usual).replace("%Y", "0000").replace('%', "0")) + DIGIT;
        let least = |usual| extent.span() / (length / (width(usual) + 1.0)).clamp(2.0, USUAL_COUNT);
        let step_in = |(unit, seconds, multiples, usual): Unit| {
            Some((*multiples.iter().find(|multiple| *multiple * seconds >= least(usual))?, unit, usual))
        };
        let years = (round_step(least("%Y") / YEAR).max(1.0), "years", "%Y");
        let (multiple, unit, usual) = UNITS.into_iter().find_map(step_in).unwrap_or(years);
        let spacing = format!("time {multiple} {unit}");
        Self { spacing, format: format.unwrap_or(usual).into(), width: width(usual) }
    }
}

fn labels_that_fit([across, up]: [f64; 2], width: f64) -> f64 {
    (across / (width + 1.0)).max(up / LINE)
}

/// Otherwise gnuplot chooses.
fn step_if(is_crowded: bool, step: f64) -> String {
    if is_crowded && step.is_normal() { format!("{step:?}") } else { String::new() }
}

/// The first of 1, 2 and 5 times a power of ten that is at least `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|step| *step >= least).unwrap_or(10.0 * power)
}
