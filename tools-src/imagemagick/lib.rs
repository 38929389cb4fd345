//! `tools.imagemagick`: converts, edits, draws, combines and inspects images with ImageMagick 7.

#![forbid(unsafe_code)]

mod appearance;
mod apply;
mod basics;
mod batch;
mod combine;
mod command;
mod complaints;
mod draw;
mod encode;
mod exif_text;
mod fidelity;
mod findings;
mod inspect;
mod instruction;
mod keywords;
mod kind;
mod location;
mod montage;
mod operation;
mod photos;
mod pixels;
mod recipe;
mod salvage;
mod source;
mod syntax;
mod text;

use std::collections::BTreeSet;

use rex::prelude::*;
use rex::workflow::Tool;

use basics::{FrameSelection, Size};
use combine::{CompareOption, Comparison, CompositeOption};
use command::{Command, magick_twice};
use encode::{Encoding, ImageOutput};
use inspect::{IdentifyOption, ImageInfo, Properties};
use instruction::ImageInstruction;
use keywords::{CapabilityDomain, ComparisonMetric, ComposeOperator};
use montage::{MontageLayout, MontageOption};
use operation::ImageOperation;
use photos::PhotoSheetOptions;
use pixels::{PixelBuffer, PixelSpec};
use source::ImageSource;
use text::TextImageOptions;

pub const TOOL: Tool = Tool {
    name: "imagemagick",
    module: api::rex_module,
    recipe: recipe::RECIPE,
    policy: include_str!("../../policies/imagemagick.json"),
};

rex::tool_error!(ImageMagickError(i32), ImageMagickErrorKind(InvalidRequest, UnsupportedOperation));

/// The packaged ImageMagick.
#[derive(Rex)]
struct VersionInfo {
    /// Such as `ImageMagick 7.1.1-43 Q16 x86_64 ...`.
    version: String,
    /// How it was built, as words parted by spaces.
    features: String,
    /// The libraries that it uses, likewise.
    delegates: String,
}

/// Converts, edits, draws, combines and inspects images with ImageMagick 7.
///
/// A stored image's bytes decide its format, and it is read as a viewer shows it: upright, in its true colours, and
/// with each frame of an animation whole. What is transparent is white in a format that has no alpha channel.
///
/// What is written does not tell where a picture was taken, unless the encoding has `KeepLocation`.
///
/// Text is drawn and stored as written: ImageMagick's `%` escapes
/// and `@file` arguments do not apply. The same call always writes the same bytes.
#[rex::module(name = "tools.imagemagick", error = ImageMagickError)]
mod api {
    use super::*;

    /// Follows the instructions in order, and writes the frames that are left.
    #[rex::export]
    async fn render(
        state: State,
        instructions: Vec<ImageInstruction>,
        encoding: Encoding,
    ) -> Outcome<ImageOutput> {
        let build = |command: &mut Command| {
            fidelity::for_instructions(command, &instructions, &encoding);
            instruction::apply_all(command, &instructions)
        };
        encoding.render(&state, build).await
    }

    /// Reads one source, applies the operations in order, and writes the result.
    #[rex::export]
    async fn transform(
        state: State,
        source: ImageSource,
        operations: Vec<ImageOperation>,
        encoding: Encoding,
    ) -> Outcome<ImageOutput> {
        render(state, vec![ImageInstruction::Read(source), ImageInstruction::Group(operations)], encoding)
            .await
    }

    /// The same as `transform`, under a name that suits a canvas or a gradient.
    #[rex::export]
    async fn generate(
        state: State,
        source: ImageSource,
        operations: Vec<ImageOperation>,
        encoding: Encoding,
    ) -> Outcome<ImageOutput> {
        transform(state, source, operations, encoding).await
    }

    /// Transforms each image on its own into one file, all in one job. The results are in the same order.
    ///
    /// That is quickest for many small images. For large ones, `map` over `transform`: the calls run side by
    /// side, each is cached, and one bad file does not fail the rest.
    #[rex::export]
    async fn transform_many(
        state: State,
        images: Vec<Image>,
        operations: Vec<ImageOperation>,
        encoding: Encoding,
    ) -> Outcome<Vec<Image>> {
        batch::transform_many(&state, &images, &operations, &encoding).await
    }

    /// Shrinks the first frame to fit `size`: upright, in sRGB, and without metadata such as a GPS position.
    #[rex::export]
    async fn photo_thumbnail(state: State, image: Image, size: Size, encoding: Encoding) -> Outcome<Image> {
        let build = |command: &mut Command| photos::thumbnail(command, image, &size).map(drop);
        encoding.render(&state, build).await?.only()
    }

    /// A contact sheet: one page of thumbnails, each over its caption. Captions wrap, and may be in any script.
    #[rex::export]
    async fn photo_sheet(
        state: State,
        pictures: Vec<(String, Image)>,
        options: PhotoSheetOptions,
        encoding: Encoding,
    ) -> Outcome<Image> {
        encoding.render(&state, |command| photos::sheet(command, &pictures, &options)).await?.only()
    }

    /// A PNG of centred text in any script, or in several, to `composite` or append.
    #[rex::export]
    async fn text_image(state: State, text: String, options: TextImageOptions) -> Outcome<Image> {
        let build = |command: &mut Command| command.typeset(&text, &options).map(|it| _ = it.words("-strip"));
        Encoding::default().render(&state, build).await?.only()
    }

    /// Describes each frame.
    #[rex::export]
    async fn identify(state: State, image: Image, options: Vec<IdentifyOption>) -> Outcome<Vec<ImageInfo>> {
        inspect::identify(&state, image, &options).await
    }

    /// The EXIF tags by name, such as `Model`, `DateTimeOriginal` and `GPSLatitude`. An image may have none.
    #[rex::export]
    async fn read_exif(state: State, image: Image) -> Outcome<Properties> {
        inspect::exif(&state, image).await
    }

    /// Measures how the first frames of two images differ. That they do is an `Ok`.
    #[rex::export]
    async fn compare(
        state: State,
        first: Image,
        second: Image,
        metric: ComparisonMetric,
        options: Vec<CompareOption>,
    ) -> Outcome<Comparison> {
        combine::compare(&state, [first, second], metric, &options).await
    }

    /// Lays the overlay's first frame on each frame of the background, whose size the result has.
    ///
    /// The mask lies on the background, which stays as it is where the mask is black.
    #[rex::export]
    async fn composite(
        state: State,
        background: Image,
        overlay: Image,
        mask: Option<Image>,
        operator: ComposeOperator,
        options: Vec<CompositeOption>,
        encoding: Encoding,
    ) -> Outcome<ImageOutput> {
        let images = [background, overlay];
        encoding
            .render(&state, |command| combine::composite(command, images, mask, &operator, &options))
            .await
    }

    /// Lays every frame of the images out as tiles.
    #[rex::export]
    async fn montage(
        state: State,
        images: Vec<Image>,
        layout: MontageLayout,
        options: Vec<MontageOption>,
        encoding: Encoding,
    ) -> Outcome<ImageOutput> {
        let build = |command: &mut Command| montage::montage(command, &images, &layout, &options, &encoding);
        let (run, folder) = magick_twice(&state, build).await?;
        encoding.collect(&run, &folder)
    }

    /// The samples of an image as a stored file, in sRGB or, for the channels of ink, in CMYK.
    ///
    /// Unless `Alpha` is among the channels, what is transparent is white.
    #[rex::export]
    async fn extract_pixels(state: State, image: Image, spec: PixelSpec) -> Outcome<PixelBuffer> {
        pixels::extract_pixels(&state, image, spec).await
    }

    /// The version of ImageMagick in the image.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        let mut command = Command::new(&state, "magick");
        command.words("-version");
        let (run, _) = command.run(&state).await?;
        let (version, features) = (run.after("Version: ")?, run.after("Features: ")?);
        Ok(VersionInfo { version, features, delegates: run.after("Delegates (built-in): ")? })
    }

    /// The formats that ImageMagick knows, in upper case and sorted. Some are only read, or only written.
    #[rex::export]
    async fn formats(state: State) -> Outcome<Vec<String>> {
        let name = |line: &String| {
            let [name, _module, mode, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            matches!(mode.as_bytes(), [b'r' | b'-', b'w' | b'-', b'+' | b'-']).then(|| name.replace('*', ""))
        };
        let names: BTreeSet<_> =
            capabilities(state, CapabilityDomain::Format).await?.iter().filter_map(name).collect();
        Ok(names.into_iter().collect())
    }

    /// The names that `FontName` takes, in which a space may stand for a hyphen.
    #[rex::export]
    async fn font_names(state: State) -> Outcome<Vec<String>> {
        let lines = capabilities(state, CapabilityDomain::Font).await?;
        Ok(lines.iter().filter_map(|line| Some(line.strip_prefix("Font: ")?.into())).collect())
    }

    /// The lines of `magick -list`, trimmed, without the blank ones.
    #[rex::export]
    async fn capabilities(state: State, domain: CapabilityDomain) -> Outcome<Vec<String>> {
        let mut command = Command::new(&state, "magick");
        command.set("-list", domain.keyword())?;
        let (run, _) = command.run(&state).await?;
        Ok(run.stdout()?.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect())
    }

    /// Every frame of a stored image, as a source.
    #[rex::export]
    fn stored_image(image: Image) -> ImageSource {
        ImageSource::Stored(image, FrameSelection::All, vec![])
    }

    /// One file of this format, such as `"jpeg"`, with no options.
    #[rex::export]
    fn encode_as(format: String) -> Encoding {
        Encoding::of(&format)
    }

    /// The one image of an output. Several are an `Err`.
    #[rex::export]
    fn output_image(output: ImageOutput) -> Outcome<Image> {
        output.only()
    }

    /// The images of an output, however many.
    #[rex::export]
    fn output_images(output: ImageOutput) -> Vec<Image> {
        output.all()
    }

    /// A PDF with a page for each frame of the images. Photos are stored as JPEG, and the rest without loss.
    #[rex::export]
    async fn images_to_pdf(state: State, images: Vec<Image>) -> Outcome<Pdf> {
        let build = |command: &mut Command| {
            // Each page has colours and a depth of its own.
            command.keeps_samples = true;
            command.colors = appearance::Colors::Any;
            for image in validate::nonempty("images", &images)? {
                command.read_as_seen(*image, &FrameSelection::All)?;
            }
            command.words("+repage");
            Ok(())
        };
        Ok(Pdf { content: Encoding::of("pdf").render(&state, build).await?.only()?.content })
    }

    /// A PDF as an image whose frames are its pages. `Density` sets the resolution that they are read at.
    #[rex::export]
    fn pdf_as_image(pdf: Pdf) -> Image {
        Image { content: pdf.content }
    }

    /// An image that was written in the format `"pdf"`, as what it is.
    #[rex::export]
    fn image_as_pdf(image: Image) -> Pdf {
        Pdf { content: image.content }
    }
}
