//! The arguments of each operation.

use rex::prelude::*;

use crate::basics::BoolValue;
use crate::command::Command;
use crate::keywords::IntensityMethod;
use crate::operation::ImageOperation::{self, *};
use crate::{draw, keywords, syntax};

impl ImageOperation {
    pub fn apply(&self, command: &mut Command) -> Outcome {
        let name = &format!("-{}", self.keyword());
        let signed = |minus: bool| format!("{}{}", if minus { '-' } else { '+' }, self.keyword());
        command.has_colorspace |= matches!(self, ConvertColorspace(_) | CombineChannels(_) | Quantize(..));
        if matches!(self, Opaque(..) | Frame(..) | SepiaTone(_) | BlueShift(_) | ColorMatrix(_) | HaldClut(_))
        {
            command.in_color();
        }
        match self {
            AutoGamma | AutoLevel | AutoOrient | Trim | Flip | Flop | Transpose | Transverse | Despeckle
            | Enhance | Clamp | Normalize | Equalize | Negate | SeparateChannels | ForwardFft
            | InverseFft | Integral | Monochrome | WhiteBalance | UniqueColors | StripMetadata => {
                command.words(name)
            }
            ResetPage => command.words("+repage"),
            Contrast(more) => command.words(&signed(*more)),

            AutoThreshold(value)
            | BilateralBlur(value)
            | Clahe(value)
            | Level(value)
            | ContrastStretch(value)
            | LinearStretch(value)
            | Threshold(value)
            | BlackThreshold(value)
            | WhiteThreshold(value)
            | SepiaTone(value)
            | Solarize(value)
            | ColorThreshold(value)
            | HoughLines(value)
            | Kmeans(value)
            | LocalAdaptiveThreshold(value)
            | LocalContrast(value)
            | MeanShift(value)
            | Deskew(value)
            | OrderedDither(value)
            | RandomThreshold(value)
            | RangeThreshold(value)
            | Segment(value)
            | Unsharp(value)
            | Vignette(value)
            | Shadow(value) => command.set(name, value)?,
            Rotate(number)
            | RotationalBlur(number)
            | Edge(number)
            | BlueShift(number)
            | Charcoal(number)
            | Gamma(number)
            | Kuwahara(number)
            | Implode(number)
            | Swirl(number)
            | Polaroid(number)
            | OilPaint(number)
            | Spread(number) => command.set(name, number)?,
            AdaptiveResize(size)
            | InterpolativeResize(size)
            | Shave(size)
            | Scale(size)
            | Sample(size)
            | LiquidRescale(size) => command.set(name, size)?,
            Blur(reach)
            | AdaptiveBlur(reach)
            | GaussianBlur(reach)
            | Sharpen(reach)
            | AdaptiveSharpen(reach)
            | Emboss(reach) => command.set(name, reach)?,
            Crop(area) | Chop(area) => command.set(name, area)?,
            Extract(area) => {
                command.extract = Some(area.to_string());
                command.set(name, area)?
            }
            Shear(x, y) | Wave(x, y) | Shade(x, y) => command.set(name, format!("{x}x{y}"))?,
            MotionBlur(radius, sigma, angle) | Sketch(radius, sigma, angle) => {
                command.set(name, format!("{radius}x{sigma}{angle:+}"))?
            }

            Resize(geometry) => command.set(name, geometry.spelled()?)?,
            Roll(x, y) => command.set(name, format!("{x:+}{y:+}"))?,
            SelectiveBlur(radius, sigma, limit) => command.set(name, format!("{radius}x{sigma}+{limit}"))?,
            Canny(radius, sigma, low, high) => command.set(name, format!("{radius}x{sigma}+{low}+{high}"))?,
            BrightnessContrast(brightness, contrast) => {
                let percent = |field, value: &f64| validate::within(field, *value, -100.0..=100.0);
                command.set(
                    name,
                    format!("{}x{}", percent("brightness", brightness)?, percent("contrast", contrast)?),
                )?
            }
            SigmoidalContrast(more, strength, middle) => {
                command.set(&signed(matches!(more, BoolValue::Enabled)), format!("{strength}x{middle}%"))?
            }
            AdaptiveThreshold(window, offset) => {
                command.set(name, format!("{}{offset:+}", window.nonzero()?))?
            }
            Modulate(brightness, saturation, hue) => {
                command.set(name, format!("{brightness},{saturation},{hue}"))?
            }
            WaveletDenoise(threshold, softness) => command.set(name, format!("{threshold}x{softness}"))?,
            // ImageMagick's own MS overflows to white.
            Grayscale(IntensityMethod::MeanSquare) => {
                command.words("-grayscale RMS -channel Gray -evaluate Pow 2 +channel")
            }
            Grayscale(method) => command.set(name, method.keyword())?,
            ConvertColorspace(colorspace) => command.set(name, colorspace.keyword())?,
            CombineChannels(colorspace) => command.set("+combine", colorspace.keyword())?,
            Alpha(mode) => command.set(name, mode.keyword())?,
            SelectChannels(channels) => command.set(name, keywords::channels(channels)?)?,
            ColorMatrix(values) => command.set(name, syntax::matrix("a colour matrix", values, 6)?)?,
            Convolve(values) => command.set(name, syntax::matrix("a kernel", values, usize::MAX)?)?,
            ConnectedComponents(neighbours) => {
                ensure!(matches!(neighbours, 4 | 8), "connectivity must be 4 or 8, and is {neighbours}");
                command.set(name, neighbours)?
            }
            Reshape(size) => command.set(name, format!("{size}!"))?,
            CycleColors(places) => command.set(name, places)?,
            Raise(size, raised) => command.set(&signed(*raised), size)?,
            RemoveProfile(names) => command.set("+profile", names)?,
            DeleteProperty(property) => command.set("+set", property_name(property)?)?,
            AnimationLoop(times) => {
                command.set("-loop", validate::within("a loop count", *times, ..=65535)?)?
            }

            // Options with two values.
            Median(radius) => command.pair("-statistic", "Median", window(*radius)?)?,
            ReduceNoise(radius) => command.pair("-statistic", "NonPeak", window(*radius)?)?,
            Statistic(statistic, window) => command.pair(name, statistic, window)?,
            Morphology(method, kernel) => command.pair(name, method.keyword(), kernel)?,
            Evaluate(operator, number) => command.pair(name, operator.keyword(), number)?,
            // The same thing where no sample is negative, and `magick` has lost `-perceptible`.
            Perceptible(least) => command.pair("-evaluate", "Max", least)?,
            AnimationDelay(time) => {
                command.pair("-set", "delay", validate::within("a delay", *time, ..=65535)?)?
            }
            Distort(method, numbers, fitted) => {
                let numbers = syntax::joined(validate::nonempty("a distortion's numbers", numbers)?, ",");
                command.pair(&signed(!fitted), method.keyword(), numbers)?
            }

            // Options that take a setting first.
            Extent(area, gravity, color) => {
                command.set("-gravity", gravity.keyword())?.color("-background", color)?.set(name, area)?
            }
            AddNoise(kind, strength) => command.set("-attenuate", strength)?.set("+noise", kind.keyword())?,
            Colorize(amount, color) => command.color("-fill", color)?.set(name, amount)?,
            Transparent(color, fuzz) => command.set("-fuzz", fuzz)?.color(name, color)?,
            Opaque(old, new) => command.color("-fill", new)?.color(name, old)?,
            FloodFill(at, color) => {
                command.color("-fill", color)?.set("-draw", format!("color {at} floodfill"))?
            }
            Posterize(levels, dither) => {
                command.words(if *dither { "-dither Riemersma" } else { "+dither" }).set(name, levels)?
            }
            Quantize(colors, colorspace) => command
                .set("-colorspace", colorspace.keyword())?
                .set(name, validate::nonzero("colours", *colors)?)?,
            Border(size, color) => command.color("-bordercolor", color)?.set(name, size)?,
            Frame(geometry, color) => command.color("-mattecolor", color)?.set(name, geometry)?,

            // Files and text.
            Clut(table) | HaldClut(table) => {
                command.each_frame(|it| Ok(it.read(*table, "[0]").words(name)))?
            }
            ReadMask(mask) => command.words(name).read(*mask, "[0]"),
            WriteMask(_) => {
                let instead = "`composite` the changed image over the original, with the mask";
                return Err(Fault::unsupported(format!(
                    "the packaged ImageMagick ignores write masks: {instead}"
                )));
            }
            ApplyProfile(profile) => command.file("-profile", *profile, "icc"),
            ColorDecisionList(list) => command.file("-cdl", *list, "ccc"),
            Draw(styles, primitives) => draw::draw(command, styles, primitives)?,
            Annotate(at, text) => command.annotate(at, text)?,
            SetProperty(property, text) => command.words("-set").text(property_name(property)?, text),
            FxExpression(formula) => {
                ensure!(!formula.trim_start().starts_with('@'), "a formula must not begin with `@`");
                command.job.pair("-fx", formula);
                command
            }
            Define(define) => command.define(define)?,
        };
        Ok(())
    }
}

/// The side of the square that reaches `radius` pixels from its centre.
fn window(radius: f64) -> Outcome<f64> {
    Ok(2.0 * validate::within("a radius", radius, 0.0..)?.round().max(1.0) + 1.0)
}

fn property_name(name: &str) -> Outcome<&str> {
    ensure!(!name.eq_ignore_ascii_case("profile"), "the property `profile` names a file: use `ApplyProfile`");
    validate::word("a property's name", validate::operand("a property's name", name)?, "-_:.")
}
