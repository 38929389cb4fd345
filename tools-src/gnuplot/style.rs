//! How text, lines, points and areas look. `usual` is the colour for a style that names none.

use rex::prelude::*;

use crate::color::rgb_or;
use crate::text::quote;

/// A typeface at a size.
#[derive(Rex)]
pub struct Font {
    /// Such as `"Liberation Serif"` or `"DejaVu Sans:Bold"`. Letters that it lacks come from other fonts.
    #[rex(default = "DejaVu Sans")]
    family: String,
    /// Above 0 and at most 512. A point is 1/72 inch, or 4/3 pixel.
    #[rex(default = 10.0)]
    pub size_points: f64,
}

impl Font {
    pub fn spell(&self) -> Outcome<String> {
        let family = self.family.trim();
        // A comma would start the size, and gnuplot copies the name into an SVG attribute unescaped.
        ensure!(
            !family.is_empty() && !family.contains([',', '"', '<', '>', '&', '\n']),
            "family must be the name of one font, without any of , \" < > &, and is {family:?}"
        );
        let size =
            validate::within("size_points", validate::positive("size_points", self.size_points)?, ..=512.0)?;
        Ok(format!("font {}", quote("family", &format!("{family},{size}"))?))
    }
}

/// Where text lies in relation to its position.
#[derive(Rex)]
pub enum TextAlignment {
    /// It starts there.
    Left,
    /// Its middle is there.
    Center,
    /// It ends there.
    Right,
}

/// The pattern of a line.
#[derive(Clone, Copy, Rex)]
pub enum DashPattern {
    Solid,
    Dashed,
    Dotted,
    DashDot,
}

/// How a line looks.
#[derive(Rex)]
pub struct LineStyle {
    /// `None` is the series' turn in the theme's cycle, or the foreground for an annotation.
    color: Option<String>,
    /// Above 0. A width of 1 is one pixel.
    #[rex(default = 1.5)]
    width: f64,
    /// Its pattern.
    #[rex(default = DashPattern::Solid)]
    dash: DashPattern,
}

impl LineStyle {
    pub fn spell(&self, usual: &str) -> Outcome<String> {
        let (color, width) =
            (rgb_or(self.color.as_deref(), usual)?, validate::positive("width", self.width)?);
        Ok(format!("linecolor {color} linewidth {width:?} dashtype {}", self.dash as u8 + 1))
    }
}

/// The mark at a point.
#[derive(Clone, Copy, Rex)]
pub enum PointShape {
    Plus = 1,
    Cross,
    Star,
    Square,
    FilledSquare,
    Circle,
    FilledCircle,
    Triangle,
    FilledTriangle,
    Diamond = 12,
    FilledDiamond,
}

/// How points look.
#[derive(Rex)]
pub struct PointStyle {
    /// `None` is the series' turn in the theme's cycle. Points on a line or an error bar take its colour.
    pub color: Option<String>,
    /// Above 0.
    #[rex(default = 1.0)]
    pub size: f64,
    /// The mark.
    #[rex(default = PointShape::Circle)]
    pub shape: PointShape,
}

impl PointStyle {
    pub fn spell(&self, usual: &str) -> Outcome<String> {
        Ok(format!("linecolor {} {}", rgb_or(self.color.as_deref(), usual)?, self.mark()?))
    }

    /// Without the colour.
    pub fn mark(&self) -> Outcome<String> {
        Ok(format!("pointtype {} pointsize {:?}", self.shape as u8, validate::positive("size", self.size)?))
    }
}

/// What an area is filled with.
#[derive(Rex)]
pub enum FillMode {
    /// Its colour.
    Solid,
    /// 0 is empty, 1 and 2 are cross-hatched, 3 is full, and 4 to 7 are striped. Higher numbers repeat these.
    Pattern(i64),
}

/// How an area looks.
#[derive(Rex)]
pub struct FillStyle {
    /// `None` is the series' turn in the theme's cycle.
    color: Option<String>,
    /// From 0 to 1. Patterns ignore it.
    #[rex(default = 0.35)]
    opacity: f64,
    /// What it is filled with.
    #[rex(default = FillMode::Solid)]
    mode: FillMode,
    /// Outlines the area.
    border: bool,
}

impl FillStyle {
    pub fn spell(&self, usual: &str) -> Outcome<String> {
        let opacity = validate::within("opacity", self.opacity, 0.0..=1.0)?;
        let fill = match self.mode {
            FillMode::Solid => format!("solid {opacity:?}"),
            FillMode::Pattern(number) => format!("pattern {}", validate::within("mode", number, 0..)? % 8),
        };
        let border = if self.border { "border" } else { "noborder" };
        Ok(format!(
            "linecolor {} fillstyle transparent {fill} {border}",
            rgb_or(self.color.as_deref(), usual)?
        ))
    }
}

/// The tip of an arrow.
#[derive(Rex)]
pub enum ArrowHead {
    /// A bare line.
    #[rex(keyword = "nohead")]
    None,
    /// An outlined triangle.
    #[rex(keyword = "head empty")]
    Open,
    /// A solid triangle.
    #[rex(keyword = "head filled")]
    Filled,
}
