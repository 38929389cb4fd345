//! What 2-D and 3-D panels share: their place on the canvas, title, grid, legend and colour box.
//!
//! gnuplot fits a plot's margins to its labels, so each panel is given a whole cell and left to do that.
//! Room is kept here for what gnuplot forgets. Lengths are in multiples of the font's size.

use rex::prelude::*;

use crate::axis::{Axis, Load, Ruler};
use crate::color::{Look, Palette};
use crate::script::{At, Script, command};
use crate::text::{LINE, line_count, quote, width, wrap};

/// Dotted lines at the ticks.
#[derive(Rex)]
pub struct Grid {
    /// At the ticks of the x axis.
    #[rex(default = true)]
    x: bool,
    /// At the ticks of the y axis.
    #[rex(default = true)]
    y: bool,
    /// Adds a line between each pair.
    minor: bool,
}

/// Where the legend is. The four corners are inside the plot.
#[derive(Clone, Copy, Rex)]
pub enum LegendPosition {
    #[rex(keyword = "inside top left")]
    TopLeft,
    #[rex(keyword = "inside top right")]
    TopRight,
    #[rex(keyword = "inside bottom left")]
    BottomLeft,
    #[rex(keyword = "inside bottom right")]
    BottomRight,
    #[rex(keyword = "rmargin top")]
    OutsideRight,
    #[rex(keyword = "bmargin center")]
    Below,
}

/// The list of the series that have titles.
#[derive(Rex)]
pub struct Legend {
    /// Whether it is drawn.
    #[rex(default = true)]
    visible: bool,
    /// Where it is.
    #[rex(default = LegendPosition::TopRight)]
    position: LegendPosition,
    /// Puts the entries side by side.
    horizontal: bool,
    /// Puts each sample before its text.
    reversed: bool,
}

impl Legend {
    /// Where it can hide none of the data.
    pub fn beside() -> Self {
        Self { position: LegendPosition::OutsideRight, ..Self::default() }
    }
}

/// One cell of the figure.
pub struct Frame<'a> {
    pub look: &'a Look,
    /// The width and height of the whole canvas.
    pub canvas: [f64; 2],
    /// From the canvas's bottom left.
    pub origin: [f64; 2],
    pub size: [f64; 2],
}

/// The legend's entries.
#[derive(Default)]
pub struct Entries {
    count: f64,
    most_lines: f64,
    widest: f64,
}

impl Entries {
    /// The part of a plot clause that names a series.
    pub fn title(&mut self, title: Option<&str>) -> Outcome<String> {
        let Some(title) = title else { return Ok("notitle".into()) };
        self.count += 1.0;
        self.widest = self.widest.max(width(title));
        self.most_lines = self.most_lines.max(line_count(title));
        Ok(format!("title {} noenhanced", quote("title", title)?))
    }
}

impl Legend {
    /// About how much of a plot's width and height it takes away.
    pub fn room(&self, entries: &Entries, [across, up]: [f64; 2]) -> [f64; 2] {
        let (width, height) = (entries.widest + 4.0, entries.most_lines * LINE);
        let runs = |each: f64, room: f64| (entries.count / (room / each).floor().max(1.0)).ceil();
        match self.position {
            _ if !self.visible || entries.count == 0.0 => [0.0, 0.0],
            LegendPosition::OutsideRight => [width * runs(height, up), 0.0],
            LegendPosition::Below if self.horizontal => [0.0, height * runs(width, across)],
            LegendPosition::Below => [0.0, height * entries.count],
            _ => [0.0, 0.0],
        }
    }
}

const TITLE_SCALE: f64 = 1.1;
const COLORBOX_WIDTH: f64 = 1.5;

impl Frame<'_> {
    /// About how long the x and y axes will be.
    pub fn lengths(&self) -> [f64; 2] {
        [self.size[0] - 8.0, self.size[1] - 5.0 * LINE]
    }

    /// Takes strips from the left and right of the cell, but never more than a third of it for each.
    pub fn keep(&mut self, strips: [f64; 2]) {
        let [left, right] = strips.map(|strip| strip.clamp(0.0, self.size[0] / 3.0));
        self.origin[0] += left;
        self.size[0] -= left + right;
    }

    /// Likewise from the bottom.
    pub fn keep_below(&mut self, strip: f64) {
        let strip = strip.clamp(0.0, self.size[1] / 3.0);
        self.origin[1] += strip;
        self.size[1] -= strip;
    }

    /// Starts the panel.
    pub fn begin(&self, script: &mut Script, palette: Option<&Palette>) -> Outcome {
        script.add(palette.map_or_else(|| Ok(self.look.palette.clone()), Palette::command).at("palette")?);
        command!(script, "set border linecolor {}\nset tics out nomirror scale 0.6", self.look.foreground);
        script.add("unset colorbox\nunset pointintervalbox");
        Ok(())
    }

    /// Gives the plot what is left of the cell.
    pub fn place(&self, script: &mut Script, title: Option<&str>, ratio: Option<f64>) -> Outcome {
        let [width, height] = self.canvas;
        command!(script, "set origin {:?}, {:?}", self.origin[0] / width, self.origin[1] / height);
        let ratio = ratio.map_or("noratio".into(), |ratio| format!("ratio {ratio:?}"));
        command!(script, "set size {ratio} {:?}, {:?}", self.size[0] / width, self.size[1] / height);
        if let Some(title) = title {
            let title = quote("title", &wrap(title, self.lengths()[0] / TITLE_SCALE))?;
            let (size, color) = (self.look.font_size * TITLE_SCALE, &self.look.foreground);
            command!(script, "set title {title} font \",{size:.2}\" textcolor {color}");
        }
        Ok(())
    }

    pub fn grid(&self, script: &mut Script, grid: &Grid, rulers: [&Ruler; 2]) {
        let line = format!("linetype 1 linecolor {} linewidth 1 dashtype (2, 4)", self.look.grid);
        for (_, ruler) in [grid.x, grid.y].into_iter().zip(rulers).filter(|(wanted, _)| *wanted) {
            let name = ruler.name;
            command!(script, "set grid {name}tics back {line}, {line}");
            if grid.minor {
                command!(script, "set m{name}tics 2\nset grid m{name}tics");
            }
        }
    }

    /// An opaque legend stays readable over a filled plot.
    pub fn legend(&self, script: &mut Script, legend: &Legend, entries: &Entries, is_opaque: bool) {
        if !legend.visible || entries.count == 0.0 {
            return script.add("unset key");
        }
        command!(
            script,
            "set key {} {} {} {} samplen 3 spacing {:?} textcolor {} {}",
            legend.position.keyword(),
            if legend.horizontal { "horizontal" } else { "vertical" },
            if legend.reversed { "reverse Left" } else { "noreverse Right" },
            if is_opaque { "opaque" } else { "noopaque" },
            entries.most_lines + 0.1,
            self.look.foreground,
            // gnuplot lets it touch the label of the x axis.
            if matches!(legend.position, LegendPosition::Below) { "width 2 height 1" } else { "" },
        );
    }

    /// Moves a legend that is below a 3-D plot down to `bottom`. gnuplot would put it among the ticks.
    pub fn lower_legend(&mut self, script: &mut Script, legend: &Legend, entries: &Entries, bottom: f64) {
        if legend.room(entries, self.lengths())[1] > 0.0 {
            self.keep_below(2.0 * LINE);
            command!(
                script,
                "set key offset screen 0, screen {:?}",
                (bottom - self.origin[1]) / self.canvas[1]
            );
        }
    }

    /// Sets up the colour axis, and takes a strip of the cell for its box if that is shown.
    /// `extent` is the box's bottom and its height, as gnuplot's coordinates.
    pub fn colorbox(
        &mut self,
        script: &mut Script,
        axis: &Axis,
        load: Load,
        extent: Option<[String; 2]>,
    ) -> Outcome {
        let (ruler, length) = (axis.ruler("cb", "color_axis", load)?, self.lengths()[1]);
        let ticks = ruler.ticks([0.0, length]);
        ruler.write(script, self, length, &ticks)?;
        if let Some([bottom, height]) = extent.filter(|_| !load.data.is_empty()) {
            let label =
                axis.label.as_ref().map_or(0.0, |label| (line_count(&wrap(label, length)) + 1.0) * LINE);
            self.keep([0.0, COLORBOX_WIDTH + ticks.width + label + 2.0]);
            let (left, width) =
                ((self.origin[0] + self.size[0]) / self.canvas[0], COLORBOX_WIDTH / self.canvas[0]);
            command!(
                script,
                "set colorbox user origin screen {left:?}, {bottom} size screen {width:?}, {height}"
            );
        }
        Ok(())
    }
}
