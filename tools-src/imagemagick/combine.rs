//! Several images in, one out: comparisons, overlays and montages.

use rex::prelude::*;

use crate::basics::{Color, Define, Rectangle, Size};
use crate::command::Command;
use crate::keywords::{self, Channel, ComparisonMetric, ComposeOperator, Gravity};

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
    let mut command = Command::new(&["compare"]);

    command.words("-precision 12").set("-metric", metric.keyword())?;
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
    let job = &mut command.read(images[0], "[0]").read(images[1], "[0]").words("-identify").job;
    let difference = job.accept(&[0, 1]).writes("png");
    let run = command.run(state).await?;
    // Warnings share the stream with the number.
    let distortion = run.stderr().lines().find_map(|line| {
        line.split("compare:").next()?.split(' ').next()?.parse().ok().filter(|it: &f64| it.is_finite())
    });
    // The edge of a smaller image is repeated, so the metric alone may find no difference.
    let sizes: Vec<_> = run.stdout()?.lines().map(|line| line.split(' ').nth(2).map(String::from)).collect();
    Ok(Comparison {
        equal: run.exit_code() == Some(0) && sizes.first() == sizes.last(),
        metric,
        distortion: distortion.ok_or_else(|| run.unreadable())?,
        difference: run.files_or_none(&difference).first().map(|&content| Image { content }),
    })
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
    command.read(overlay, "[0]");
    let area = options.iter().rev().find_map(|it| if let Geometry(area) = it { Some(area) } else { None });
    if let Some(Rectangle { width, height, .. }) = area.filter(|area| area.width > 0 || area.height > 0) {
        let side = |pixels: &u64| if *pixels > 0 { pixels.to_string() } else { String::new() };
        command.set("-resize", format!("{}x{}", side(width), side(height)))?;
    }
    command
        .words("+repage -write mpr:overlay +delete")
        .read(background, "")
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
        Ok(mask.into_iter().fold(command, |command, mask| command.read(mask, "[0]")).words("-composite"))
    })?;
    Ok(())
}

/// How a montage's tiles are arranged.
#[derive(Rex)]
pub enum MontageLayout {
    /// One page, near to a square.
    Automatic,
    /// One page of this many columns.
    Columns(u64),
    /// One page of this many rows.
    Rows(u64),
    /// As many pages as it takes, of these columns and rows.
    Grid(u64, u64),
}

/// How a montage looks. Of `Geometry` and `Spacing`, only the last counts.
#[derive(Rex)]
pub enum MontageOption {
    /// The size that images are fitted in and the space round them. The default is `"120x120>+4+3"`.
    Geometry(String),
    /// Where an image lies in its tile.
    Gravity(Gravity),
    /// The colour of the page.
    Background(Color),
    /// A border of this width and colour round each image.
    Border(u64, Color),
    /// A bevelled frame round each tile, such as `"6x6+2+2"`.
    Frame(String),
    Shadow,
    /// One text, as written, under every tile. `photo_sheet` gives each its own.
    Label(String),
    /// A stored TrueType or OpenType file.
    Font(Hash),
    /// One of `font_names`.
    FontName(String),
    /// The size of the label in points.
    PointSize(f64),
    /// Keeps the images at their own size, with this space on each side.
    Spacing(Size),
}

pub fn montage(images: &[Image], layout: &MontageLayout, options: &[MontageOption]) -> Outcome<Command> {
    use MontageOption::*;
    let mut command = Command::new(&["montage"]);
    let (mut geometry, mut label) = ("120x120>+4+3".to_string(), "");
    for option in options {
        match option {
            Geometry(given) => geometry = given.clone(),
            Spacing(Size { width, height }) => geometry = format!("+{width}+{height}"),
            Label(text) => label = text,
            Gravity(gravity) => _ = command.set("-gravity", gravity.keyword())?,
            Background(color) => _ = command.color("-background", color)?,
            Border(width, color) => _ = command.color("-bordercolor", color)?.set("-border", width)?,
            Frame(frame) => _ = command.set("-frame", frame)?,
            Shadow => _ = command.words("-shadow"),
            Font(font) => _ = command.font(*font),
            FontName(font) => _ = command.font_name(font)?,
            PointSize(size) => _ = command.set("-pointsize", size)?,
        }
    }
    let count = |count: &u64| validate::nonzero("a montage's columns and rows", *count);
    command.job.option(
        "-tile",
        match layout {
            MontageLayout::Automatic => None,
            MontageLayout::Columns(columns) => Some(format!("{}x", count(columns)?)),
            MontageLayout::Rows(rows) => Some(format!("x{}", count(rows)?)),
            MontageLayout::Grid(columns, rows) => Some(format!("{}x{}", count(columns)?, count(rows)?)),
        },
    );
    let label = command.prepare_text(label)?;
    command.set("-geometry", &geometry)?;
    let shrunk = tile_size(&geometry).map(|size| format!("[{size}>]")).unwrap_or_default();
    for image in validate::nonempty("images", images)? {
        command.read(*image, &shrunk);
    }
    match label.is_empty() {
        true => command.words("+set label"),
        false => command.words("-set").text("label", &label),
    };
    Ok(command)
}

/// The box that a geometry fits images in. Shrinking each as it is read keeps one full image in memory at a time.
fn tile_size(geometry: &str) -> Option<Size> {
    let (width, height) = geometry.split(['+', '-', '>']).next()?.split_once('x')?;
    let size = Size { width: width.parse().ok()?, height: height.parse().ok()? };
    (size.nonzero().is_ok() && !geometry.contains(['^', '!', '%', '@', '<'])).then_some(size)
}
