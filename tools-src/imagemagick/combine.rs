//! Several images in, one out: comparisons and overlays.

use rex::prelude::*;

use crate::basics::{Color, Define, FrameSelection, Rectangle};
use crate::command::{Command, PREPARED, magick_twice};
use crate::keywords::{self, Channel, ComparisonMetric, ComposeOperator, Gravity};

const FIRST: &FrameSelection = &FrameSelection::Frame(0);

/// How to compare.
#[derive(Rex)]
pub enum CompareOption {
    /// How far apart two colours may be and still count as equal, such as `"5%"`.
    Fuzz(String),
    /// The colour that marks the pixels that differ.
    HighlightColor(Color),
    /// The colour that marks the others.
    LowlightColor(Color),
    /// How the marks are laid on the first image. `Src` shows the marks alone.
    Compose(ComposeOperator),
    /// The channels to compare.
    Channels(Vec<Channel>),
}

/// How two images differ.
#[derive(Rex)]
pub struct Comparison {
    /// Whether they have one size, and the metric found no difference.
    equal: bool,
    /// The metric that was asked for.
    metric: ComparisonMetric,
    /// Its value. Errors in samples are on a scale of 65535.
    distortion: f64,
    /// A PNG that marks the pixels that differ.
    difference: Option<Image>,
}

pub async fn compare(
    state: &State,
    images: [Image; 2],
    metric: ComparisonMetric,
    options: &[CompareOption],
) -> Outcome<Comparison> {
    let (run, difference) =
        magick_twice(state, |command| comparison(command, images, &metric, options)).await?;
    // Warnings share the stream with the number.
    let distortion = run.stderr().lines().find_map(|line| {
        line.split("compare:").next()?.split(' ').next()?.parse().ok().filter(|it: &f64| it.is_finite())
    });
    // The edge of a smaller image is repeated, so the metric alone may find no difference.
    let printed = String::from_utf8_lossy(&run.execution().stdout);
    let sizes: Vec<_> = printed.lines().rev().take(2).collect();
    Ok(Comparison {
        equal: run.exit_code() == Some(0) && sizes.first() == sizes.last(),
        metric,
        distortion: distortion.ok_or_else(|| run.unreadable())?,
        difference: run.files_or_none(&difference).first().map(|&content| Image { content }),
    })
}

fn comparison(
    command: &mut Command,
    images: [Image; 2],
    metric: &ComparisonMetric,
    options: &[CompareOption],
) -> Outcome<Output> {
    command.keeps_samples = true;
    command.read_as_seen(images[0], FIRST)?.read_as_seen(images[1], FIRST)?;
    command.job.pair("-format", r"%wx%h\n").pair("-write", "info:");
    command.then("compare").words("-precision 12").set("-metric", metric.keyword())?;
    for option in options {
        let name = &format!("-{}", option.keyword());
        match option {
            CompareOption::Fuzz(fuzz) => command.set(name, fuzz)?,
            CompareOption::HighlightColor(color) | CompareOption::LowlightColor(color) => {
                command.color(name, color)?
            }
            CompareOption::Compose(operator) => command.set(name, operator.keyword())?,
            CompareOption::Channels(channels) => command.set("-channel", keywords::channels(channels)?)?,
        };
    }
    Ok(command.job.arg(PREPARED).accept(&[0, 1]).writes("png"))
}

/// How to place an overlay.
#[derive(Rex)]
pub enum CompositeOption {
    /// Where its position is measured from.
    Gravity(Gravity),
    /// The box that it is fitted in, and its offset. A width and height of 0 keep its size.
    Geometry(Rectangle),
    /// In place of the operator, adds percentages of the overlay and the background: `"30"` or `"30x70"`.
    Blend(String),
    /// In place of the operator, lays it on at this percentage of its opacity, such as `"30"`.
    Dissolve(String),
    /// Repeats it over the whole background.
    Tile,
    /// Limits the result's samples to their range.
    Clamp,
    /// A setting of the operator.
    Define(Define),
}

pub fn composite(
    command: &mut Command,
    [background, overlay]: [Image; 2],
    mask: Option<Image>,
    operator: &ComposeOperator,
    options: &[CompositeOption],
) -> Outcome {
    use CompositeOption::*;
    command.read_as_seen(overlay, FIRST)?;
    let area = options.iter().rev().find_map(|it| if let Geometry(area) = it { Some(area) } else { None });
    if let Some(Rectangle { width, height, .. }) = area.filter(|area| area.width > 0 || area.height > 0) {
        let side = |pixels: &u64| if *pixels > 0 { pixels.to_string() } else { String::new() };
        command.set("-resize", format!("{}x{}", side(width), side(height)))?;
    }
    command
        .words("+repage -write mpr:overlay +delete")
        .read_as_seen(background, &FrameSelection::All)?
        .in_color()
        .set("-compose", operator.keyword())?;
    for option in options {
        match option {
            Gravity(gravity) => command.set("-gravity", gravity.keyword())?,

            Blend(amount) | Dissolve(amount) => {
                command.set("-compose", option.keyword())?.set("-define", format!("compose:args={amount}"))?
            }
            Clamp => command.words("-define compose:clamp=true"),
            Define(define) => command.define(define)?,
            Geometry(_) | Tile => continue,
        };
    }
    if matches!(
        operator,
        ComposeOperator::In | ComposeOperator::Out | ComposeOperator::Xor | ComposeOperator::Src
    ) {
        // These clear pixels, which without an alpha channel would turn black.
        command.words("-alpha set");
    }
    let is_tiled = options.iter().any(|option| matches!(option, Tile));
    let placed = match area {
        _ if is_tiled => "-size %wx%h ( -background none tile:mpr:overlay ) +size".into(),
        Some(Rectangle { x, y, .. }) => format!("mpr:overlay -geometry {x:+}{y:+}"),
        None => "mpr:overlay".into(),
    };
    command.each_frame(|command| {
        command.words(&placed);
        if let Some(mask) = mask {
            command.read_as_seen(mask, FIRST)?;
        }
        Ok(command.words("-composite"))
    })?;
    Ok(())
}
