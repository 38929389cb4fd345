//! A 3-D panel.

use rex::prelude::*;

use crate::annotation::{Annotation3D, Overlay};
use crate::axis::{Axis, Load, stretch};
use crate::color::{Look, Palette};
use crate::contours::{BANDS, step};
use crate::frame::{Entries, Frame, Grid, Legend};
use crate::level_labels::Floor;
use crate::levels;
use crate::script::{At, Script, command};
use crate::series3d::{Series3D, Surface3D, SurfaceMode};
use crate::table::Extent;
use crate::view::View3D;

/// The most gaps between contour lines.
const LINE_GAPS: f64 = 8.0;

/// A plot in space. It takes no setting from other panels.
#[derive(Rex)]
#[rex(default)]
pub struct Plot3D {
    /// Written above it.
    title: Option<String>,
    /// One edge of the floor.
    x_axis: Axis,
    /// The other.
    y_axis: Axis,
    /// The upright axis.
    z_axis: Axis,
    /// The heights that the palette spans.
    color_axis: Axis,
    /// Lines on the floor.
    grid: Grid,
    /// The list of the series.
    legend: Legend,
    /// `None` is the theme's.
    palette: Option<Palette>,
    /// Draws the palette beside a plot that uses it.
    show_colorbox: bool,
    /// Where it is seen from.
    view: View3D,
    /// At least one.
    series: Vec<Series3D>,
    /// Drawn over the series.
    annotations: Vec<Annotation3D>,
}

/// The clauses of an `splot` command, and what they put on the axes.
#[derive(Default)]
struct Layers {
    clauses: Vec<String>,
    entries: Entries,
    loads: [Load; 3],
    color: Load,
}

impl Plot3D {
    pub fn draw(&self, script: &mut Script, mut frame: Frame) -> Outcome {
        frame.begin(script, self.palette.as_ref())?;
        script.add(self.view.command().at("view")?);
        command!(script, "set xyplane relative {:?}\nset pm3d depthorder border retrace", self.floor_drop());
        let Layers { mut clauses, entries, loads: [x, y, z], color } = self.layers(script, frame.look)?;
        let mut rulers = [
            self.x_axis.ruler("x", "x_axis", x)?,
            self.y_axis.ruler("y", "y_axis", y)?,
            self.z_axis.ruler("z", "z_axis", z)?,
        ];
        let mut overlay = Overlay { script, look: frame.look, rulers: &mut rulers };
        for (index, annotation) in self.annotations.iter().enumerate() {
            overlay.draw_3d(annotation).at(format_args!("annotations[{index}]"))?;
        }
        clauses.extend(stretch(script, &rulers)?);
        let (bottom, height) = (frame.origin[1] + frame.size[1] * 0.2, frame.size[1] * 0.6);
        let colorbox = [bottom, height].map(|length| format!("screen {:?}", length / frame.canvas[1]));
        frame.colorbox(script, &self.color_axis, color, Some(colorbox).filter(|_| self.show_colorbox))?;
        frame.legend(script, &self.legend, &entries, !color.data.is_empty());
        let floor = frame.origin[1];
        self.view.write_axes(script, &mut frame, &rulers)?;
        frame.lower_legend(script, &self.legend, &entries, floor);
        frame.place(script, self.title.as_deref(), None)?;
        // It would touch a legend in the top corners.
        script.add("set title offset 0, 0.8");
        frame.grid(script, &self.grid, [&rulers[0], &rulers[1]]);
        self.write_levels(
            script,
            &Floor {
                frame: &frame,
                view: &self.view,
                drop: self.floor_drop(),
                rulers: [&rulers[0], &rulers[1]],
            },
        )?;

        command!(script, "splot {}", clauses.join(", \\\n"));
        Ok(())
    }

    /// How far the floor lies below the z axis, as a share of that axis.
    fn floor_drop(&self) -> f64 {
        let has_labels =
            |it: &Series3D| it.is(SurfaceMode::ContourLines) || it.is(SurfaceMode::FilledContours);
        // gnuplot cannot place a label below a logarithmic axis.
        if self.z_axis.is_log() && self.series.iter().any(has_labels) { 0.0 } else { 0.15 }
    }

    /// Chooses the levels of the contours, and labels them.
    fn write_levels(&self, script: &mut Script, floor: &Floor) -> Outcome {
        let (mut surfaces, mut lines) = (vec![], vec![]);
        for (index, series) in self.series.iter().enumerate() {
            let Series3D::Surface(Surface3D { grid, mode, .. }) = series else { continue };
            let heights = Extent::of(grid.values.iter().flatten().flatten().copied());
            let evenly = |count| {
                let step = step(heights, count).at(format_args!("series[{index}]"))?;
                Outcome::Ok(levels::multiples(heights, step))
            };
            match mode {
                SurfaceMode::FilledContours => surfaces.push((grid, evenly(BANDS)?)),
                SurfaceMode::ContourLines => {
                    lines.extend(levels::powers(grid, &self.z_axis).map_or_else(|| evenly(LINE_GAPS), Ok)?);
                    surfaces.push((grid, vec![]));
                }
                SurfaceMode::Wireframe | SurfaceMode::Colored => {}
            }
        }
        if !lines.is_empty() {
            // gnuplot has one list of levels for all the surfaces of a panel.
            lines.sort_by(f64::total_cmp);
            lines.dedup();
            let listed: Vec<_> = lines.iter().map(|level| format!("{level:?}")).collect();
            command!(script, "set cntrparam levels discrete {}", listed.join(", "));
            surfaces.iter_mut().for_each(|(_, levels)| levels.clone_from(&lines));
        }
        if !surfaces.is_empty() {
            let background = &floor.frame.look.background;
            command!(script, "set style textbox opaque noborder margins 0.3, 0.3 fillcolor {background}");
            floor.label(script, &surfaces);
        }
        Ok(())
    }

    fn layers(&self, script: &mut Script, look: &Look) -> Outcome<Layers> {
        let contours = self.series.iter().filter(|it| it.is(SurfaceMode::ContourLines)).count();
        if contours > 0 {
            ensure!(contours == self.series.len(), "series mixes ContourLines with another kind of series");
            script.add("set contour base\nset cntrlabel onecolor\nunset cornerpoles");
        }
        let mut layers = Layers::default();
        for (index, series) in validate::nonempty("series", &self.series)?.iter().enumerate() {
            layers.add(script, series, look.series_color(index)).at(format_args!("series[{index}]"))?;
        }
        Ok(layers)
    }
}

impl Layers {
    fn add(&mut self, script: &mut Script, series: &Series3D, color: &str) -> Outcome {
        let (table, title, style) = series.layer(color)?;
        for (load, extent) in self.loads.iter_mut().zip(table.extents) {
            load.data = load.data.with(extent);
        }
        if matches!(series, Series3D::Surface(_)) {
            self.loads[..2].iter_mut().for_each(|load| load.is_tight = true);
        }
        if series.is(SurfaceMode::Colored) || series.is(SurfaceMode::FilledContours) {
            self.color.data = self.color.data.with(table.extents[2]);
        }
        let source = script.source(&table);
        self.clauses.push(format!("{source} {} with {style}", self.entries.title(title)?));
        Ok(())
    }
}
