//! Bar charts and histograms. Both are worked out here and drawn as plain rectangles, which mix with any series.

use rex::prelude::*;

use crate::axis::{AxisBinding, NumericBounds, UNSEEN};
use crate::color::Look;
use crate::plot2d::Layers;
use crate::script::At;
use crate::style::FillStyle;
use crate::table::{Extent, Table};

/// One set of bars.
#[derive(Rex)]
#[rex(default)]
pub struct BarSeries {
    /// Its entry in the legend.
    pub title: Option<String>,
    /// Each category with its height.
    pub values: Vec<(String, f64)>,
    /// How the bars look.
    pub fill: FillStyle,
}

/// How the bars of one category are put together.
#[derive(Rex)]
pub enum BarArrangement {
    /// Side by side.
    Clustered,
    /// End to end: positive heights upwards, and negative ones downwards.
    Stacked,
}

/// Bars over named categories. A panel has at most one chart.
///
/// Other series may share the panel. To them the categories are at x = 0, 1, 2 and so on, and a curve may
/// name them with `Categorical` data.
#[derive(Rex)]
pub struct BarChart {
    /// All must have the same categories in the same order.
    pub series: Vec<BarSeries>,
    /// How the bars of one category are put together.
    #[rex(default = BarArrangement::Clustered)]
    pub arrangement: BarArrangement,
    /// The space between clusters, in widths of a bar.
    #[rex(default = 1.0)]
    pub gap: f64,
}

struct Bar {
    middle: f64,
    width: f64,
    foot: f64,
    top: f64,
}

const STACK_WIDTH: f64 = 0.7;

impl BarChart {
    pub fn categories(&self) -> impl Iterator<Item = &str> {
        self.series.iter().take(1).flat_map(BarSeries::categories)
    }

    pub fn draw(&self, layers: &mut Layers, look: &Look) -> Outcome {
        let count = validate::nonempty("series", &self.series)?.len() as f64;
        let width = 1.0 / (count + validate::within("gap", validate::finite("gap", self.gap)?, 0.0..)?);
        // How far each category's stack has come, upwards and downwards.
        let mut stacks = vec![[0.0; 2]; self.categories().count()];
        for (index, series) in self.series.iter().enumerate() {
            ensure!(
                series.categories().eq(self.categories()),
                "series[{index}] must have the categories of series[0], in the same order"
            );
            let bar = |(position, ((_, height), stack)): (usize, (&(String, f64), &mut [f64; 2]))| {
                if matches!(self.arrangement, BarArrangement::Clustered) {
                    let middle = position as f64 + (index as f64 - (count - 1.0) / 2.0) * width;
                    return Bar { middle, width, foot: 0.0, top: *height };
                }
                let reached = &mut stack[usize::from(*height < 0.0)];
                let foot = std::mem::replace(reached, *reached + height);
                Bar { middle: position as f64, width: STACK_WIDTH, foot, top: *reached }
            };
            let bars: Vec<_> = series.values.iter().zip(&mut stacks).enumerate().map(bar).collect();
            let fill = series.fill.spell(look.series_color(index)).at("fill");
            fill.and_then(|fill| {
                draw(layers, "values", &bars, AxisBinding::Primary, series.title.as_deref(), &fill)
            })
            .at(format_args!("series[{index}]"))?;
        }
        Ok(())
    }
}

impl BarSeries {
    fn categories(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|(name, _)| name.as_str())
    }
}

fn draw(
    layers: &mut Layers,
    field: &'static str,
    bars: &[Bar],
    axes: AxisBinding,
    title: Option<&str>,
    fill: &str,
) -> Outcome {
    let table = Table::of(field, "xyxxyy", &[bars], |&Bar { middle, width, foot, top }| {
        Ok([middle, top, middle - width / 2.0, middle + width / 2.0, foot, top])
    })?;
    layers.add(&table, axes, title, &format!("boxxyerror {fill}"))?;
    // A bar that ends at the edge of the plot looks cut off, or on a log axis is not seen at all.
    let is_log = layers.is_log(axes)[1];
    let shown = || bars.iter().filter(|bar| bar.top > 0.0 || !is_log);
    let by_top = |a: &&Bar, b: &&Bar| a.top.total_cmp(&b.top);
    let (Some(lowest), Some(highest)) = (shown().min_by(by_top), shown().max_by(by_top)) else {
        return Ok(());
    };
    let beyond =
        [[lowest.middle, lowest.top * if is_log { 0.5 } else { 1.02 }], [highest.middle, highest.top * 1.02]];
    layers.add(&Table::of_points(field, &[beyond])?, axes, None, UNSEEN)
}

/// How a histogram's range is divided, into at most 1,000,000 bins.
#[derive(Rex)]
pub enum HistogramBins {
    /// Into this many.
    Count(u64),
    /// Into bins this wide. The last may reach past the range.
    Width(f64),
}

/// What the height of a histogram's bar means.
#[derive(Rex)]
pub enum HistogramNormalization {
    /// The number of samples in the bin.
    Counts,
    /// Their share of all the samples in range.
    Probability,
    /// That share over the bin's width.
    Density,
}

/// The distribution of samples. A bin includes its lower edge, and the last its upper edge too.
#[derive(Rex)]
pub struct Histogram {
    /// The values to count.
    samples: Vec<f64>,
    /// Its entry in the legend.
    title: Option<String>,
    /// How the range is divided.
    #[rex(default = HistogramBins::Count(20))]
    bins: HistogramBins,
    /// Samples outside it are left out. `None` spans them all.
    range: Option<NumericBounds>,
    /// What a bar's height means.
    #[rex(default = HistogramNormalization::Counts)]
    normalization: HistogramNormalization,
    /// The axes that it is drawn against.
    #[rex(default = AxisBinding::Primary)]
    axes: AxisBinding,
    /// How the bars look.
    fill: FillStyle,
}

const MOST_BINS: f64 = 1e6;
/// In bins. 0.3 lies on an edge of bins 0.1 wide, although in floating point 0.3 / 0.1 is below 3.
const EDGE_SLACK: f64 = 1e-9;

impl Histogram {
    pub fn draw(&self, layers: &mut Layers, color: &str) -> Outcome {
        let range = self.range()?;
        let (count, width) = match self.bins {
            HistogramBins::Count(count) => {
                (validate::nonzero("bins", count)? as f64, range.span() / count as f64)
            }
            HistogramBins::Width(width) => {
                ((range.span() / validate::positive("bins", width)? - EDGE_SLACK).ceil().max(1.0), width)
            }
        };
        ensure!(count <= MOST_BINS, "bins must number at most {MOST_BINS}, and would be {count}");
        ensure!(width.is_normal(), "bins cannot divide the range from {:?} to {:?}", range.low, range.high);
        let mut counts = vec![0.0; count as usize];
        for sample in self.samples.iter().filter(|sample| range.contains(**sample)) {
            counts[((sample - range.low) / width + EDGE_SLACK).min(count - 1.0) as usize] += 1.0;
        }
        let total: f64 = counts.iter().sum();
        ensure!(total > 0.0, "range leaves out every sample");
        let divisor = match self.normalization {
            HistogramNormalization::Counts => 1.0,
            HistogramNormalization::Probability => total,
            HistogramNormalization::Density => total * width,
        };
        let bar = |(bin, count): (usize, &f64)| {
            let middle = range.low + (bin as f64 + 0.5) * width;
            Bar { middle, width: width * 0.9, foot: 0.0, top: count / divisor }
        };
        let bars: Vec<_> = counts.iter().enumerate().map(bar).collect();
        draw(layers, "samples", &bars, self.axes, self.title.as_deref(), &self.fill.spell(color).at("fill")?)
    }

    fn range(&self) -> Outcome<Extent> {
        for sample in validate::nonempty("samples", &self.samples)? {
            validate::finite("samples", *sample)?;
        }
        match (self.range, Extent::of(self.samples.iter().copied())) {
            (Some(bounds), _) => bounds.extent("range"),
            (None, Extent { low, high }) if low == high => Ok(Extent { low: low - 0.5, high: high + 0.5 }),
            (None, all) => Ok(all),
        }
    }
}
