//! Colours, palettes and the theme.

use rex::prelude::*;

use crate::script::At;
use crate::style::Font;
use crate::text::quote;

/// What `show colornames` lists.
const NAMES: &str = "\
    antiquewhite aquamarine beige bisque black blue brown brown4 chartreuse coral cyan dark-blue \
    dark-chartreuse dark-cyan dark-goldenrod dark-gray dark-green dark-grey dark-khaki dark-magenta \
    dark-olivegreen dark-orange dark-pink dark-plum dark-red dark-salmon dark-spring-green \
    dark-turquoise dark-violet dark-yellow forest-green gold goldenrod gray gray0 gray10 gray100 gray20 \
    gray30 gray40 gray50 gray60 gray70 gray80 gray90 green greenyellow grey grey0 grey10 grey100 grey20 \
    grey30 grey40 grey50 grey60 grey70 grey80 grey90 honeydew khaki khaki1 lemonchiffon light-blue \
    light-coral light-cyan light-goldenrod light-gray light-green light-grey light-magenta light-pink \
    light-red light-salmon light-turquoise magenta medium-blue mediumpurple3 midnight-blue navy olive \
    orange orange-red orangered4 orchid orchid4 pink plum purple red royalblue salmon sandybrown \
    sea-green seagreen sienna1 sienna4 skyblue slateblue slategray slategrey spring-green steelblue \
    tan1 turquoise violet web-blue web-green white yellow yellow4";

/// A quoted colour. gnuplot refuses most unknown ones itself; refused here are those that it would misread,
/// such as `#fff` (as `#000fff`) and `blueviolet` (as `blue`).
fn color(field: &str, given: &str) -> Outcome<String> {
    let name = given.to_ascii_lowercase();
    if let Some(digits) = name.strip_prefix('#').or(name.strip_prefix("0x")) {
        let is_hex = matches!(digits.len(), 6 | 8) && digits.bytes().all(|it| it.is_ascii_hexdigit());
        ensure!(is_hex, "{field} must be a colour name or \"#rrggbb\", and is {given:?}");
        return Ok(format!("\"#{digits}\""));
    }
    let is_known = NAMES.split(' ').any(|known| known == name);
    let is_misread = NAMES.split(' ').any(|known| name.starts_with(known));
    ensure!(
        is_known || !is_misread,
        "{field} is {given:?}, which gnuplot does not know: write it as \"#rrggbb\""
    );
    quote(field, &name)
}

pub fn rgb(field: &str, given: &str) -> Outcome<String> {
    Ok(format!("rgb {}", color(field, given)?))
}

/// A style's own colour, or else `usual`, which `rgb` has already spelled.
pub fn rgb_or(own: Option<&str>, usual: &str) -> Outcome<String> {
    own.map_or_else(|| Ok(usual.into()), |own| rgb("color", own))
}

/// One colour of a palette.
#[derive(Rex)]
pub struct PaletteStop {
    /// Where it lies, from 0 to 1.
    position: f64,
    /// The colour there.
    color: String,
}

/// The gradient that turns values into colours. The default is viridis.
#[derive(Rex)]
pub struct Palette {
    /// Two or more, with rising positions.
    #[rex(default = viridis())]
    stops: Vec<PaletteStop>,
    /// Takes the colours in the opposite order, at the same positions.
    reversed: bool,
}

fn viridis() -> Vec<PaletteStop> {
    let stops = [(0.0, "#440154"), (0.25, "#3b528b"), (0.5, "#21918c"), (0.75, "#5ec962"), (1.0, "#fde725")];
    stops.map(|(position, color)| PaletteStop { position, color: color.into() }).into()
}

impl Palette {
    pub fn command(&self) -> Outcome<String> {
        let stops = &self.stops;
        ensure!(
            stops.len() >= 2
                && stops.is_sorted_by(|a, b| a.position < b.position)
                && stops.iter().all(|stop| (0.0..=1.0).contains(&stop.position)),
            "stops must be two or more, with positions that rise strictly within 0 to 1"
        );
        let mut colors =
            stops.iter().map(|it| color("stops.color", &it.color)).collect::<Outcome<Vec<_>>>()?;
        if self.reversed {
            colors.reverse();
        }
        let mut spelled: Vec<_> =
            stops.iter().zip(&colors).map(|(stop, color)| format!("{:?} {color}", stop.position)).collect();
        // gnuplot would stretch stops that fall short of the ends.
        if stops[0].position > 0.0 {
            spelled.insert(0, format!("0 {}", colors[0]));
        }
        if stops[stops.len() - 1].position < 1.0 {
            spelled.push(format!("1 {}", colors[stops.len() - 1]));
        }
        Ok(format!("set palette defined ({})", spelled.join(", ")))
    }
}

/// The colours and font of a whole figure.
#[derive(Rex)]
pub struct Theme {
    /// Behind everything.
    #[rex(default = "white")]
    background_color: String,
    /// For borders, text and annotations.
    #[rex(default = "#202020")]
    foreground_color: String,
    /// For grid lines.
    #[rex(default = "#d8d8d8")]
    grid_color: String,
    /// For titles, axes and legends.
    font: Font,
    /// For panels that have none of their own.
    palette: Palette,
    /// Series with no colour take these in turn, bars first. The default suits colour-blind readers.
    #[rex(default = OKABE_ITO.map(Into::into).into())]
    color_cycle: Vec<String>,
}

const OKABE_ITO: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442", "#000000"];

/// A theme that has been checked, in gnuplot's words.
pub struct Look {
    pub background: String,
    pub foreground: String,
    pub grid: String,
    pub font: String,
    pub font_size: f64,
    pub palette: String,
    cycle: Vec<String>,
}

impl Theme {
    pub fn look(&self) -> Outcome<Look> {
        let cycle = validate::nonempty("color_cycle", &self.color_cycle)?;
        Ok(Look {
            background: rgb("background_color", &self.background_color)?,
            foreground: rgb("foreground_color", &self.foreground_color)?,
            grid: rgb("grid_color", &self.grid_color)?,
            font: self.font.spell().at("font")?,
            font_size: self.font.size_points,
            palette: self.palette.command().at("palette")?,
            cycle: cycle.iter().map(|color| rgb("color_cycle", color)).collect::<Outcome<_>>()?,
        })
    }
}

impl Look {
    pub fn series_color(&self, index: usize) -> &str {
        &self.cycle[index % self.cycle.len()]
    }
}
