//! The three kinds of output. They are scaled alike, at 96 pixels to the inch, so a figure looks the same in each.

use std::ops::RangeInclusive;

use rex::prelude::*;

use crate::figure::Figure;
use crate::script::{At, Script, command};
use crate::text::escape_for_svg;

/// The size of a PNG image.
#[derive(Rex)]
pub struct PngOptions {
    /// From 1 to 32767.
    #[rex(default = 960)]
    width_px: u64,
    /// From 1 to 32767.
    #[rex(default = 540)]
    height_px: u64,
    /// Leaves the background clear.
    transparent: bool,
}

/// The size of an SVG image.
#[derive(Rex)]
pub struct SvgOptions {
    /// From 2 to 32768.
    #[rex(default = 960)]
    width_px: u64,
    /// From 2 to 32768.
    #[rex(default = 540)]
    height_px: u64,
}

/// The size of a PDF page.
#[derive(Rex)]
pub struct PdfOptions {
    /// Above 0 and at most 200.
    #[rex(default = 10.0)]
    width_inches: f64,
    /// Above 0 and at most 200.
    #[rex(default = 5.625)]
    height_inches: f64,
}

pub struct Canvas {
    terminal: String,
    extension: &'static str,
    inches: [f64; 2],
    is_clear: bool,
}

impl PngOptions {
    pub fn canvas(&self) -> Outcome<Canvas> {
        // The largest surface that cairo makes.
        let canvas = Canvas::of_pixels("pngcairo", "png", [self.width_px, self.height_px], 1..=32767)?;
        Ok(Canvas { is_clear: self.transparent, ..canvas })
    }
}

impl SvgOptions {
    pub fn canvas(&self) -> Outcome<Canvas> {
        Canvas::of_pixels("svg fontscale 1.3333", "svg", [self.width_px, self.height_px], 2..=32768)
    }
}

impl PdfOptions {
    pub fn canvas(&self) -> Outcome<Canvas> {
        let side = |field, inches| -> Outcome<f64> {
            // gnuplot rounds down to a whole point, which would make A4 one too short.
            let points =
                (validate::within(field, validate::positive(field, inches)?, ..=200.0)? * 72.0).round();
            Ok((points.max(1.0) + 0.01) / 72.0)
        };
        let (width, height) =
            (side("width_inches", self.width_inches)?, side("height_inches", self.height_inches)?);
        let terminal =
            format!("pdfcairo size {width:?}in, {height:?}in fontscale 0.75 linewidth 1.5 pointscale 0.75");
        Ok(Canvas { terminal, extension: "pdf", inches: [width, height], is_clear: false })
    }
}

impl Canvas {
    fn of_pixels(
        terminal: &str,
        extension: &'static str,
        [width, height]: [u64; 2],
        allowed: RangeInclusive<u64>,
    ) -> Outcome<Self> {
        validate::within("width_px", width, allowed.clone())?;
        validate::within("height_px", height, allowed)?;
        let inches = [width, height].map(|pixels| pixels as f64 / 96.0);
        Ok(Self {
            terminal: format!("{terminal} size {width}, {height}"),
            extension,
            inches,
            is_clear: false,
        })
    }

    pub async fn render(&self, state: &State, figure: Figure) -> Outcome<Hash> {
        let mut job = Job::new("gnuplot");
        let output = job.output(self.extension);
        let script = job.input_bytes(self.script(figure, &output)?, "gp");
        job.freeze_clock().arg("--default-settings").arg(script);
        let run = job.run(state).await?;
        let (file, warnings) = (run.file(&output)?, run.message());
        if !warnings.is_empty() {
            state.warn(&warnings);
        }
        Ok(file)
    }

    fn script(&self, figure: Figure, output: &Output) -> Outcome<String> {
        let (look, mut script) = (figure.theme.look().at("theme")?, Script::default());
        script.add("set encoding utf8");
        let background =
            if self.is_clear { "transparent".into() } else { format!("background {}", look.background) };
        command!(script, "set terminal {} noenhanced {} {background}", self.terminal, look.font);
        command!(script, "set output \"{output}\"");
        figure.draw(&mut script, &look, self.inches.map(|inches| inches * 72.0 / look.font_size))?;
        let script = script.finish();
        Ok(if self.extension == "svg" { escape_for_svg(&script) } else { script })
    }
}
