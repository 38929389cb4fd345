//! What can be done to a frame. A variant's keyword is its option; `apply.rs` spells the values.

use rex::prelude::*;

use crate::basics::{BlurGeometry, BoolValue, Color, Define, Point, Rectangle, ResizeGeometry, Size};
use crate::draw::{DrawStyle, DrawingPrimitive};
use crate::keywords::*;

/// A change to every frame.
///
/// Angles are in degrees, and samples run from 0 to 65535. A string is the value of ImageMagick's option
/// of the same name. What an operation sets for its own sake, such as a fill colour, a gravity or a fuzz,
/// still holds for the operations after it.
#[derive(Rex)]
pub enum ImageOperation {
    /// Picks the gamma that brings the mean to mid-gray.
    AutoGamma,
    /// Stretches the samples to the full range.
    AutoLevel,
    /// Turns a photo upright, as its EXIF orientation says. Only one that was read `AsStored` needs it.
    AutoOrient,
    /// Black and white, by the method `"OTSU"`, `"Kapur"` or `"Triangle"`.
    AutoThreshold(String),
    /// Resizes with a filter.
    Resize(ResizeGeometry),
    /// Fits within this size, keeping edges sharp. For small changes.
    AdaptiveResize(Size),
    /// Fits within this size, by the `Interpolate` setting.
    InterpolativeResize(Size),
    /// Keeps this area. It keeps its place on the old canvas too, until `ResetPage`.
    Crop(Rectangle),
    /// Forgets the canvas and offset that `Crop`, `Trim` and `Rotate` leave behind.
    ResetPage,
    /// Pads or cuts to this area, measured from the gravity. New pixels have this colour.
    Extent(Rectangle, Gravity, Color),
    /// Reads only this area of the images that are read after it. `Crop` cuts those already read.
    Extract(Rectangle),
    /// Removes the rows and the columns that cross this area.
    Chop(Rectangle),
    /// Removes this much from each side.
    Shave(Size),
    /// Removes edges of one colour. The old canvas stays, until `ResetPage`.
    Trim,
    /// Turns clockwise by this angle.
    Rotate(f64),
    /// Slants by these angles, along x and y.
    Shear(f64, f64),
    /// Shifts right and down, wrapping round.
    Roll(i64, i64),
    /// Exchanges top and bottom.
    Flip,
    /// Exchanges left and right.
    Flop,
    /// Mirrors in the diagonal from the top left.
    Transpose,
    /// Mirrors in the diagonal from the top right.
    Transverse,
    /// Fits within this size, by averaging pixels.
    Scale(Size),
    /// Fits within this size, by repeating or dropping pixels.
    Sample(Size),
    /// Fits within this size, by seam carving.
    LiquidRescale(Size),
    /// Blurs.
    Blur(BlurGeometry),
    /// Blurs all but edges, in a window such as `"5x5"`.
    BilateralBlur(String),
    /// Blurs, less so near edges.
    AdaptiveBlur(BlurGeometry),
    /// Blurs with a full two-dimensional kernel, which is slower than `Blur`.
    GaussianBlur(BlurGeometry),
    /// Smears in one direction: radius, sigma and angle.
    MotionBlur(f64, f64, f64),
    /// Smears round the centre by this angle.
    RotationalBlur(f64),
    /// Blurs where contrast is low: radius, sigma, and a threshold such as `"10%"`.
    SelectiveBlur(f64, f64, String),
    /// Sharpens.
    Sharpen(BlurGeometry),
    /// Sharpens, more so near edges.
    AdaptiveSharpen(BlurGeometry),
    /// The median of the pixels within this radius.
    Median(f64),
    /// Reduces speckles.
    Despeckle,
    /// Reduces faint noise.
    Enhance,
    /// Shows edges, found within this radius.
    Edge(f64),
    /// Imitates moonlight, by a factor such as 1.5.
    BlueShift(f64),
    /// Equalises locally: tile, bins and clip limit, such as `"25x25%+128+3"`.
    Clahe(String),
    /// Limits samples to their range.
    Clamp,
    /// Finds thin edges: radius, sigma, and a lower and an upper threshold such as `"10%"` and `"30%"`.
    Canny(f64, f64, String, String),
    /// Shows edges in relief.
    Emboss(BlurGeometry),
    /// Imitates charcoal, with this radius.
    Charcoal(f64),
    /// Imitates pencil: radius, sigma and angle.
    Sketch(f64, f64, f64),
    /// Adds noise of this strength. 1 is usual.
    AddNoise(NoiseKind, f64),
    /// As `Median`, but where that is the least or the greatest value in reach, the next one is taken.
    ReduceNoise(f64),
    /// Above 1 lightens, and below 1 darkens.
    Gamma(f64),
    /// Maps a black point and a white point to the full range, such as `"10%,90%"`.
    Level(String),
    /// Brightness and contrast, each from -100 to 100.
    BrightnessContrast(f64, f64),
    /// Raises contrast, or lowers it if `Disabled`: a strength, and a midpoint in percent.
    SigmoidalContrast(BoolValue, f64, f64),
    /// Lets shares of the pixels go black and white, such as `"2%x1%"`.
    ContrastStretch(String),
    /// As `ContrastStretch`, by moving the levels.
    LinearStretch(String),
    /// `ContrastStretch "2%x1%"`.
    Normalize,
    /// Flattens the histogram.
    Equalize,
    /// One step more contrast, or less if false.
    Contrast(bool),
    /// White above this level, such as `"50%"`, and otherwise black.
    Threshold(String),
    /// White where a pixel is above the mean of this window plus this offset, and otherwise black.
    #[rex(keyword = "lat")]
    AdaptiveThreshold(Size, i64),
    /// Black below this level.
    BlackThreshold(String),
    /// White above this level.
    WhiteThreshold(String),
    /// Mixes in an amount, such as `"30%"`, of a colour.
    Colorize(String, Color),
    /// Brightness, saturation and hue in percent. 100 leaves each as it is.
    Modulate(f64, f64, f64),
    /// Imitates an old print, with a threshold such as `"80%"`.
    SepiaTone(String),
    /// Inverts the samples above this level.
    Solarize(String),
    /// Inverts.
    Negate,
    /// Turns gray by this method.
    Grayscale(IntensityMethod),
    /// Converts the pixels.
    #[rex(keyword = "colorspace")]
    ConvertColorspace(Colorspace),
    /// Mixes channels by a square matrix of up to 6 rows, given row by row.
    ColorMatrix(Vec<f64>),
    /// White within a range of colours, such as `"gray(40%)-gray(60%)"`, and otherwise black.
    ColorThreshold(String),
    /// Changes transparency.
    Alpha(AlphaMode),
    /// Limits the operations after it to these channels.
    #[rex(keyword = "channel")]
    SelectChannels(Vec<Channel>),
    /// Makes a gray frame of each selected channel.
    #[rex(keyword = "separate")]
    SeparateChannels,
    /// Makes one frame in this colourspace, whose channels are the frames.
    CombineChannels(Colorspace),
    /// Clears a colour, with a fuzz such as `"5%"`.
    Transparent(Color, String),
    /// Replaces the first colour by the second.
    Opaque(Color, Color),
    /// Repaints the connected area of one colour that holds this point.
    FloodFill(Point, Color),
    /// Looks each sample up in this strip of colours.
    Clut(Image),
    /// Looks each colour up in this Hald image.
    HaldClut(Image),
    /// Later operations that measure the image, such as `AutoGamma`, look only where this one is white.
    ReadMask(Image),
    /// Refused, because the packaged ImageMagick would ignore it. `composite` takes a mask.
    WriteMask(Image),
    /// Applies a square kernel, given row by row.
    Convolve(Vec<f64>),
    /// Applies a kernel such as `"Disk:2"`.
    Morphology(MorphologyMethod, String),
    /// Makes two frames of the first: the magnitude and the phase of its Fourier transform.
    #[rex(keyword = "fft")]
    ForwardFft,
    /// Undoes `ForwardFft`.
    #[rex(keyword = "ift")]
    InverseFft,
    /// Numbers the connected areas, where a pixel has 4 or 8 neighbours.
    ConnectedComponents(u64),
    /// Draws the straight lines in an image of edges: window and least votes, such as `"9x9+40"`.
    HoughLines(String),
    /// Sums the samples above and to the left of each, up to the largest sample.
    Integral,
    /// Reduces to a number of colours, such as `"5"`, by clustering.
    Kmeans(String),
    /// Smooths within this radius, keeping edges.
    Kuwahara(f64),
    /// `AdaptiveThreshold` as text, such as `"15x15-5%"`.
    #[rex(keyword = "lat")]
    LocalAdaptiveThreshold(String),
    /// Raises local contrast: radius and strength, such as `"10x50"`.
    LocalContrast(String),
    /// Flattens areas of like colour: window and distance, such as `"7x7+10%"`.
    MeanShift(String),
    /// Warps by a method and its numbers. With true, the canvas is fitted to the result.
    Distort(DistortMethod, Vec<f64>, bool),
    /// Pulls towards the centre, or pushes away if negative.
    Implode(f64),
    /// Twists the centre by this angle.
    Swirl(f64),
    /// Bends along a sine: amplitude and wavelength.
    Wave(f64, f64),
    /// Straightens a scan, with a threshold such as `"40%"`.
    Deskew(String),
    /// Shifts the palette by this many places.
    #[rex(keyword = "cycle")]
    CycleColors(i64),
    /// Imitates an instant print, turned by this angle.
    Polaroid(f64),
    /// Keeps this many levels in each channel, dithered if true.
    Posterize(u64, bool),
    /// Converts to a colourspace, and keeps at most this many colours.
    #[rex(keyword = "colors")]
    Quantize(u64, Colorspace),
    /// Black and white, dithered.
    Monochrome,
    /// Dithers by a pattern such as `"o4x4"`.
    OrderedDither(String),
    /// Imitates oil paint, with this radius.
    #[rex(keyword = "paint")]
    OilPaint(f64),
    /// Raises the samples below this one to it.
    Perceptible(f64),
    /// Black and white, at random between two levels such as `"20x80%"`.
    RandomThreshold(String),
    /// White in a band with soft edges, given as four levels such as `"20,40,60,80%"`.
    RangeThreshold(String),
    /// Bevels the edges by a size such as `"5x5"`: raised if true, and otherwise sunken.
    Raise(String, bool),
    /// Lays the same pixels out in another size, such as `"100x1"`.
    Reshape(String),
    /// Clusters colours by their histograms: cluster and smoothing thresholds, such as `"1x1.5"`.
    Segment(String),
    /// Lights the image as a relief: azimuth and elevation.
    Shade(f64, f64),
    /// Scatters pixels within this radius.
    Spread(f64),
    /// A statistic such as `"Maximum"`, over a window such as `"3x3"`.
    Statistic(String, String),
    /// Sharpens by an unsharp mask, such as `"0x1+1+0.05"`.
    Unsharp(String),
    /// Fades the corners into the background colour, such as `"0x10"`.
    Vignette(String),
    /// Removes noise: a threshold as a sample value, and a softness from 0 to 1.
    WaveletDenoise(f64, f64),
    /// Removes a colour cast.
    WhiteBalance,
    /// Makes one row that holds each colour once.
    UniqueColors,
    /// Draws shapes and text in a style.
    Draw(Vec<DrawStyle>, Vec<DrawingPrimitive>),
    /// Draws text as written, at this offset from the gravity.
    Annotate(Point, String),
    /// Removes profiles, EXIF data and comments.
    #[rex(keyword = "strip")]
    StripMetadata,
    /// Sets a property such as `"comment"` to a text, as written.
    SetProperty(String, String),
    /// Removes a property.
    DeleteProperty(String),
    /// Shows each frame of an animation for this many hundredths of a second.
    AnimationDelay(u64),
    /// Plays an animation this many times. 0 is for ever.
    AnimationLoop(u64),
    /// Converts to this ICC profile. An image that has no profile is only tagged with it.
    ApplyProfile(Hash),
    /// Grades by this ASC colour correction collection.
    ColorDecisionList(Hash),
    /// Removes profiles such as `"icc"`, `"exif"` or `"*"`.
    RemoveProfile(String),
    /// Arithmetic with this number on every sample.
    Evaluate(EvaluateOperator, f64),
    /// Makes one frame by an `-fx` formula, in which `u` is the first frame and `v` the second.
    FxExpression(String),
    /// Replaces the image by its shadow: opacity, sigma and offset, such as `"80x3+5+5"`.
    Shadow(String),
    /// Adds this much on each side, in this colour.
    Border(Size, Color),
    /// Adds a bevelled frame, such as `"6x6+2+2"`, in this colour.
    Frame(String, Color),
    /// A setting for the operations after it.
    Define(Define),
}
