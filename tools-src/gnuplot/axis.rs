//! Axes: what a figure asks of one, what the data puts on it, and the commands that follow from both.

use rex::prelude::*;

use crate::frame::Frame;
use crate::script::{At, Script, command};
use crate::table::{Extent, Table};
use crate::text::{quote, wrap};
use crate::ticks::Ticks;

/// An interval of numbers.
#[derive(Clone, Copy, Rex)]
pub struct NumericBounds {
    /// The lower end.
    minimum: f64,
    /// The upper end, which must be above the lower.
    maximum: f64,
}

impl NumericBounds {
    pub fn extent(self, field: &str) -> Outcome<Extent> {
        let (low, high) = (validate::finite(field, self.minimum)?, validate::finite(field, self.maximum)?);
        ensure!(low < high, "{field} must have its minimum below its maximum, and goes from {low} to {high}");
        Ok(Extent { low, high })
    }
}

/// An interval of time.
#[derive(Rex)]
pub struct TimeBounds {
    /// The start.
    minimum: DateTime,
    /// The end, which must be after the start.
    maximum: DateTime,
}

/// A time as gnuplot counts it.
pub fn seconds(time: DateTime) -> f64 {
    time.seconds as f64 + f64::from(time.nanos) / 1e9
}

/// What an axis spans.
#[derive(Rex)]
pub enum AxisRange {
    /// All the data and annotations.
    Auto,
    /// These numbers.
    Numeric(NumericBounds),
    /// These times, on an axis whose curves hold times.
    Time(TimeBounds),
}

/// How values are spaced along an axis.
#[derive(Rex)]
pub enum AxisScale {
    /// Evenly.
    Linear,
    /// By their logarithm to this base, which is above 1. Values of 0 or less are not drawn.
    Log(f64),
}

/// How tick labels are written.
#[derive(Rex)]
pub enum TickFormat {
    /// To suit the range.
    Automatic,
    /// With a gnuplot number format, such as `"%.2f"`.
    Numeric(String),
    /// With a gnuplot time format, such as `"%Y-%m-%d"`, in UTC.
    Time(String),
}

/// One axis. An x axis shows times when its curves hold times; all others show numbers.
#[derive(Rex)]
pub struct Axis {
    /// Written beside it.
    pub label: Option<String>,
    /// What it spans.
    #[rex(default = AxisRange::Auto)]
    range: AxisRange,
    /// How values are spaced.
    #[rex(default = AxisScale::Linear)]
    scale: AxisScale,
    /// Makes it run from high to low.
    reversed: bool,
    /// How its tick labels are written.
    #[rex(default = TickFormat::Automatic)]
    tick_format: TickFormat,
}

/// The axes that a series is drawn against. The panel must have any secondary axis that is named.
#[derive(Clone, Copy, Rex)]
pub enum AxisBinding {
    /// Bottom and left.
    #[rex(keyword = "x1y1")]
    Primary,
    /// Top and left.
    #[rex(keyword = "x2y1")]
    SecondaryX,
    /// Bottom and right.
    #[rex(keyword = "x1y2")]
    SecondaryY,
    /// Top and right.
    #[rex(keyword = "x2y2")]
    Secondary,
}

impl AxisBinding {
    /// For x and for y: 0 if it is the primary axis, and 1 if the secondary.
    pub fn sides(self) -> [usize; 2] {
        [self as usize % 2, self as usize / 2]
    }
}

/// What the panel puts on an axis.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub data: Extent,
    /// What an automatic range must take in besides the data.
    pub extra: Extent,
    pub is_time: bool,
    /// An automatic range ends with the data, and not at the next tick.
    pub is_tight: bool,
}

impl Load {
    pub fn include(&mut self, value: f64) {
        self.extra = self.extra.with(Extent::of([value]));
    }
}

/// An axis that has been checked against its load.
pub struct Ruler<'a> {
    /// gnuplot's name for it.
    pub name: &'static str,
    field: &'static str,
    pub axis: &'a Axis,
    pub load: Load,
    /// The range, if the figure gives one.
    pub fixed: Option<Extent>,
    format: Option<&'a str>,
}

impl Axis {
    pub fn labelled(label: Option<String>) -> Self {
        Self { label, ..Self::default() }
    }

    pub fn is_log(&self) -> bool {
        matches!(self.scale, AxisScale::Log(_))
    }

    pub fn log_base(&self) -> Option<f64> {
        if let AxisScale::Log(base) = self.scale { Some(base) } else { None }
    }

    pub fn ruler(&self, name: &'static str, field: &'static str, load: Load) -> Outcome<Ruler<'_>> {
        let (sort, other) = if load.is_time { ("times", "Numeric") } else { ("numbers", "Time") };
        let mismatch = |part| Fault::invalid(format!("{field}.{part} is {other}, but the axis shows {sort}"));
        let bounds = match (&self.range, load.is_time) {
            (AxisRange::Auto, _) => None,
            (AxisRange::Numeric(bounds), false) => Some(*bounds),
            (AxisRange::Time(it), true) => {
                Some(NumericBounds { minimum: seconds(it.minimum), maximum: seconds(it.maximum) })
            }
            _ => return Err(mismatch("range")),
        };
        let format = match (&self.tick_format, load.is_time) {
            (TickFormat::Automatic, _) => None,
            (TickFormat::Numeric(format), false) | (TickFormat::Time(format), true) => Some(&**format),
            _ => return Err(mismatch("tick_format")),
        };
        if let AxisScale::Log(base) = self.scale {
            ensure!(!load.is_time, "{field}.scale cannot be Log, since the axis shows times");
            ensure!(
                base.is_finite() && base > 0.0 && base != 1.0,
                "{field}.scale needs a base above 1, and has {base}"
            );
        }
        let fixed = bounds.map(|bounds| bounds.extent("range")).transpose().at(field)?;
        // gnuplot would widen a single instant by 1% of the time since 1970.
        let is_instant = load.is_time && load.data.span() == 0.0;
        let fixed =
            fixed.or(is_instant.then_some(Extent { low: load.data.low - 60.0, high: load.data.high + 60.0 }));
        Ok(Ruler { name, field, axis: self, load, fixed, format })
    }
}

impl Ruler<'_> {
    pub fn is_x(&self) -> bool {
        self.name.starts_with('x')
    }

    /// Nothing says what it spans, so it gets no ticks.
    fn is_idle(&self) -> bool {
        self.extent().is_empty()
    }

    fn extent(&self) -> Extent {
        self.fixed.unwrap_or(self.load.data.with(self.load.extra))
    }

    /// A value that the axis is sure to show.
    pub fn highest(&self) -> f64 {
        if self.is_idle() { 1.0 } else { self.extent().high }
    }

    /// How far along a tight axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let spaced = |value: f64| if self.axis.is_log() { value.ln() } else { value };
        let [low, high] = [self.extent().low, self.extent().high].map(spaced);
        let share = (spaced(value) - low) / (high - low);
        if self.axis.reversed { 1.0 - share } else { share }
    }

    /// Ticks for an axis that reaches so far across and up, in multiples of the font's size.
    pub fn ticks(&self, reach: [f64; 2]) -> Ticks {
        match self.axis.scale {
            AxisScale::Log(base) => Ticks::of_log(self.extent(), self.format, reach, base),
            _ if self.load.is_time => Ticks::of_time(self.extent(), self.format, reach[0]),
            _ => Ticks::of_numbers(
                self.extent(),
                self.format,
                reach,
                self.load.is_tight || self.fixed.is_some(),
            ),
        }
    }

    pub fn write(&self, script: &mut Script, frame: &Frame, length: f64, ticks: &Ticks) -> Outcome {
        let (name, color) = (self.name, &frame.look.foreground);
        if let AxisScale::Log(base) = self.axis.scale {
            command!(script, "set logscale {name} {base:?}");
        }
        command!(script, "set {name}range {}", self.range());
        command!(script, "set {name}tics {} textcolor {color}", ticks.spacing);
        let sort = if self.load.is_time { "timedate" } else { "numeric" };
        command!(script, "set format {name} {} {sort}", quote("tick_format", &ticks.format).at(self.field)?);
        if self.is_idle() {
            command!(script, "set {name}range [1:10]\nunset {name}tics");
        }
        if let Some(label) = &self.axis.label {
            let label = quote("label", &wrap(label, length)).at(self.field)?;
            command!(script, "set {name}label {label} textcolor {color}");
        }
        Ok(())
    }

    fn range(&self) -> String {
        let reverse = if self.axis.reversed { "reverse" } else { "noreverse" };
        let extend = if self.load.is_tight || self.load.is_time { "noextend" } else { "" };
        match self.fixed {
            Some(Extent { low, high }) if self.axis.reversed => format!("[{high:?}:{low:?}]"),
            Some(Extent { low, high }) => format!("[{low:?}:{high:?}]"),
            None => format!("[*:*] {reverse} {extend}"),
        }
    }
}

/// The style of a plot clause that is there only for its effect on the axes.
pub const UNSEEN: &str = "lines linetype nodraw";

/// A clause that stretches the automatic ranges of x, y and any z to what they must take in besides the data.
/// gnuplot's own `[*<0:5<*]` loses data on reversed and logarithmic axes.
pub fn stretch(script: &mut Script, rulers: &[Ruler]) -> Outcome<Option<String>> {
    if rulers.iter().all(|ruler| ruler.fixed.is_some() || ruler.load.extra.is_empty()) {
        return Ok(None);
    }
    let ends = |ruler: &Ruler| match ruler.load.extra {
        extra if ruler.fixed.is_some() || extra.is_empty() => [ruler.highest(); 2],
        extra => [extra.low, extra.high],
    };
    let corner = |end: &usize| Ok(rulers.iter().map(|ruler| ends(ruler)[*end]).collect::<Vec<_>>());
    let table = Table::of("annotations", &"xyz"[..rulers.len()], &[[0], [1]], corner)?;
    Ok(Some(format!("{} notitle with {UNSEEN}", script.source(&table))))
}
