//! ImageMagick's keywords. It reads them in any letter case.

use rex::prelude::*;

use crate::syntax;

/// Declares enums whose variants spell themselves, each with an `Other` for the keywords that it lacks.
macro_rules! keywords {
    ($($(#[$docs:meta])* $name:ident { $($(#[$variant_docs:meta])* $variant:ident $(= $keyword:literal)?)* })*) => {$(
        $(#[$docs])*
        #[derive(Rex)]
        #[rex(keywords = "lower")]
        pub enum $name {
            $($(#[$variant_docs])* $(#[rex(keyword = $keyword)])? $variant,)*
            /// Another of ImageMagick's keywords. `capabilities` lists them.
            #[rex(verbatim)]
            Other(String),
        }
    )*};
}

keywords! {
    /// How pixels are weighted when an image is resized.
    Filter {
        Point Box Triangle Hermite Hann Hamming Blackman Gaussian Quadratic Cubic Catrom Mitchell Lanczos Robidoux
    }
    /// What the channels of a pixel mean.
    Colorspace {
        Srgb
        /// Linear light. Ordinary images are `Srgb`.
        Rgb
        Gray Cmyk Lab Lch Hsl Hsv Xyz Yuv
    }
    /// How a colour becomes a shade of gray.
    IntensityMethod {
        Average Brightness Lightness Mean MeanSquare = "ms" Rec601Luma Rec601Luminance Rec709Luma Rec709Luminance
        RootMeanSquare = "rms"
    }
    /// A channel, or several.
    Channel {
        Red = "R" Green = "G" Blue = "B" Alpha = "A" Black = "K" Cyan = "C" Magenta = "M" Yellow = "Y" Gray
        Rgb = "R,G,B" Rgba = "R,G,B,A" Cmyk = "C,M,Y,K" Cmyka = "C,M,Y,K,A" All
    }
    /// What to do with transparency.
    AlphaMode {
        /// Turns the alpha channel on, with the values that it last had.
        Activate = "on"
        /// Turns it off.
        Deactivate = "off"
        /// Adds an opaque one, if there is none.
        Set
        Opaque Transparent
        /// Makes it the image, in gray.
        Extract
        /// Fills it with the image's shades of gray.
        Copy
        /// As `Copy`, and paints the image in the background colour.
        Shape
        /// Gives fully transparent pixels the background colour.
        Background
    }
    /// How noise is distributed.
    NoiseKind { Gaussian Impulse Laplacian MultiplicativeGaussian = "multiplicative" Poisson Random Uniform }
    /// How an overlay (the source) is mixed with the background (the destination).
    ComposeOperator {
        Over Atop In Out Xor Multiply Screen Overlay Darken Lighten Difference Exclusion Plus Minus Copy CopyAlpha
        DstOver Src Dst
    }
    /// How a format that has a choice, such as TIFF, packs its pixels.
    Compression {
        None BZip Fax Group4 Jpeg
        /// Refused: the packaged JPEG library cannot write it.
        LosslessJpeg
        Lzw Rle Zip Zstd
    }
    /// The order in which pixels are written. `Plane` makes a JPEG progressive.
    Interlace { None Line Plane Partition Gif Jpeg Png }
    /// How a kernel is applied to shapes.
    MorphologyMethod {
        Convolve Correlate Erode Dilate Open Close EdgeIn EdgeOut Edge TopHat BottomHat HitAndMiss Thinning Thicken
    }
    /// A mapping from one set of coordinates to another.
    DistortMethod {
        Affine AffineProjection ScaleRotateTranslate Perspective PerspectiveProjection BilinearForward
        BilinearReverse Polynomial Arc Polar DePolar Barrel BarrelInverse
    }
    /// Arithmetic on every sample.
    EvaluateOperator { Add Subtract Multiply Divide Pow Log Min Max Set Threshold And Or Xor }
    /// How the difference of two images is measured.
    ComparisonMetric {
        /// The number of pixels that differ.
        AbsoluteError = "ae"
        Fuzz MeanAbsoluteError = "mae" MeanErrorPerPixel = "mepp" MeanSquaredError = "mse"
        /// 1 for equal images.
        NormalizedCrossCorrelation = "ncc"
        PeakAbsoluteError = "pae"
        /// In decibels. ImageMagick gives 0 for equal images, so look at `equal` first.
        PeakSignalToNoiseRatio = "psnr"
        RootMeanSquaredError = "rmse"
        /// 1 for equal images.
        StructuralSimilarity = "ssim"
        StructuralDissimilarity = "dssim"
    }
    /// Something that ImageMagick can list.
    CapabilityDomain {
        Align Alpha Channel Colorspace Command Compose Compress Distort Dither Evaluate Filter Font Format Gravity
        Interlace Interpolate Kernel Metric Morphology Noise Orientation Policy Storage Tool Type Units
    }
}

/// The edge, corner or centre that positions are measured from.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum Gravity {
    NorthWest,
    North,
    NorthEast,
    West,
    Center,
    East,
    SouthWest,
    South,
    SouthEast,
}

/// The value of `-channel`.
pub fn channels(channels: &[Channel]) -> Outcome<String> {
    Ok(syntax::joined(validate::nonempty("channels", channels)?.iter().map(Keyword::keyword), ","))
}
