//! `tools.ffmpeg`: converts, cuts, joins, packages and measures video and audio with FFmpeg.

#![forbid(unsafe_code)]

mod basics;
mod chapters;
mod concat;
mod convert;
mod copy;
mod cover;
mod encoder;
mod ending;
mod filter;
mod frames;
mod header;
mod info;
mod input;
mod keys;
mod ladder;
mod listing;
mod location;
mod log;
mod loudness;
mod mux;
mod output;
mod picture;
mod probe;
mod process;
mod program;
mod render;
mod slides;
mod source;
mod survey;
mod syntax;
mod target;
mod tiff;

use rex::prelude::*;
use rex::workflow::{BundledRecipe, Tool};

use basics::{ContainerFormat, TimeRange};
use concat::ConcatSpec;
use convert::{Encoding, MediaOperation, convert};
use encoder::AudioEncoding;
use frames::{FrameSelection, GifSpec, ImageEncoding, ThumbnailSpec};
use info::MediaInfo;
use input::MediaSource;
use ladder::HlsLadder;
use listing::{Capability, CapabilityDomain, VersionInfo};
use loudness::Loudness;
use mux::MuxMapping;
use output::{
    DashOutput, HlsOutput, MediaArtifact, MediaPackage, MuxOption, OutputMode, PackageKind, SegmentOutput,
};
use probe::{InspectionQuery, InspectionRecord, ProbeOptions};
use process::OnDamage;
use program::MediaProgram;
use slides::ImageSequenceSpec;

pub const TOOL: Tool = Tool {
    name: "ffmpeg",
    module: api::rex_module,
    recipe: BundledRecipe::new(&[
        "ffmpeg",
        "fontconfig",
        "fonts-dejavu-core",
        "fonts-liberation",
        "fonts-wqy-microhei",
        "libheif-examples",
        "libheif-plugin-dav1d",
        "libheif-plugin-libde265",
        "libheif-plugin-x265",
    ]),
    policy: include_str!("../../policies/ffmpeg.json"),
};

rex::tool_error!(FfmpegError(i64), FfmpegErrorKind(InvalidRequest));

/// Converts, cuts, joins, packages and measures video and audio with FFmpeg.
///
/// `transcode` does most things to one source, and `render` anything that one run of `ffmpeg` can. Inputs
/// and streams are numbered from 0. A call that would never end is refused. One that writes no frames, or
/// reads a damaged file, is an `UnexpectedOutput`. Pictures come out as a player shows them.
///
/// What is written does not tell where it was recorded, unless its options have `KeepLocation`.
#[rex::module(name = "tools.ffmpeg", error = FfmpegError)]
mod api {
    use super::*;

    /// Runs `ffmpeg` once, with any inputs, filter graph and outputs. Gives an artifact for each output, in order.
    #[rex::export]
    async fn render(state: State, program: MediaProgram) -> Outcome<Vec<MediaArtifact>> {
        render::render(&state, program).await
    }

    /// Applies `operations` to a source, and encodes it as one file.
    #[rex::export]
    async fn transcode(
        state: State,
        source: MediaSource,
        operations: Vec<MediaOperation>,
        encoding: Encoding,
    ) -> Outcome<Media> {
        let files = convert(&state, source, operations, encoding, OutputMode::SingleFile, OnDamage::Fail);
        Ok(Media { content: files.await?[0] })
    }

    /// As `transcode`, for a source that is cut off or corrupt: keeps what can be read, and warns of the rest.
    ///
    /// The result is a whole file, which every other function takes.
    #[rex::export]
    async fn salvage(
        state: State,
        source: MediaSource,
        operations: Vec<MediaOperation>,
        encoding: Encoding,
    ) -> Outcome<Media> {
        let files = convert(&state, source, operations, encoding, OutputMode::SingleFile, OnDamage::Salvage);
        Ok(Media { content: files.await?[0] })
    }

    /// Moves every stream to another kind of file, without re-encoding pictures or sound.
    ///
    /// Data, attachments and cover art that the format cannot hold are left out, with a warning.
    #[rex::export]
    async fn remux(
        state: State,
        media: Media,
        format: ContainerFormat,
        options: Vec<MuxOption>,
    ) -> Outcome<Media> {
        copy::remux(&state, media, format, &options).await
    }

    /// Keeps a stretch without re-encoding, so the video begins at the last keyframe at or before the start.
    ///
    /// Data streams, such as timecodes, are left out. To cut at any frame, `transcode` with `Trim`.
    #[rex::export]
    async fn trim_copy(
        state: State,
        media: Media,
        range: TimeRange,
        format: ContainerFormat,
    ) -> Outcome<Media> {
        copy::trim(&state, media, range, format).await
    }

    /// Plays clips in turn without re-encoding. Data streams, such as timecodes, are left out.
    ///
    /// Clips that differ in their streams, codecs, sizes, rotations or sample rates are refused.
    #[rex::export]
    async fn join_copy(state: State, media: Vec<Media>, format: ContainerFormat) -> Outcome<Media> {
        copy::join(&state, &media, format).await
    }

    /// Plays two or more clips in turn, and encodes the result. They may differ in every way.
    ///
    /// `encoding` has just the kinds that `spec` joins. A kind that no clip has is left out.
    #[rex::export]
    async fn concatenate(
        state: State,
        media: Vec<Media>,
        spec: ConcatSpec,
        encoding: Encoding,
    ) -> Outcome<Media> {
        spec.join(&state, &media, encoding).await
    }

    /// Puts streams of several files side by side in one, in the order of `mappings`.
    #[rex::export]
    async fn mux(
        state: State,
        media: Vec<Media>,
        mappings: Vec<MuxMapping>,
        encoding: Encoding,
    ) -> Outcome<Media> {
        let made = render::render(&state, mux::program(media, &mappings, encoding)?).await?;
        Ok(made.into_iter().flat_map(artifact_media).collect::<Vec<_>>()[0])
    }

    /// Encodes the first audio stream alone.
    #[rex::export]
    async fn extract_audio(
        state: State,
        media: Media,
        encoding: AudioEncoding,
        format: ContainerFormat,
    ) -> Outcome<Media> {
        let encoding = Encoding { format, video: None, audio: Some(encoding), ..Encoding::default() };
        transcode(
            state,
            MediaSource::StoredMedia(media),
            vec![MediaOperation::SelectAudioStream(0)],
            encoding,
        )
        .await
    }

    /// Takes frames of the first video stream as images.
    #[rex::export]
    async fn extract_frames(
        state: State,
        media: Media,
        selection: FrameSelection,
        encoding: ImageEncoding,
    ) -> Outcome<Vec<Media>> {
        frames::extract(&state, media, selection, encoding).await
    }

    /// Takes one frame of the first video stream as an image.
    #[rex::export]
    async fn thumbnail(
        state: State,
        media: Media,
        spec: ThumbnailSpec,
        encoding: ImageEncoding,
    ) -> Outcome<Media> {
        spec.take(&state, media, encoding).await
    }

    /// Makes a looping GIF of a part of the first video stream, with a palette of its own.
    #[rex::export]
    async fn animated_gif(state: State, media: Media, spec: GifSpec) -> Outcome<Media> {
        spec.encode(&state, media).await
    }

    /// Makes a silent video with one frame for each image. They may differ in size and format.
    #[rex::export]
    async fn video_from_images(
        state: State,
        images: Vec<Image>,
        spec: ImageSequenceSpec,
        encoding: Encoding,
    ) -> Outcome<Media> {
        spec.encode(&state, &images, encoding).await
    }

    /// As `transcode`, but cut into files that each play alone. It takes the first stream of each kind.
    #[rex::export]
    async fn segment(
        state: State,
        source: MediaSource,
        operations: Vec<MediaOperation>,
        encoding: Encoding,
        segment: SegmentOutput,
    ) -> Outcome<Vec<Media>> {
        let mode = OutputMode::SegmentedFiles(segment);
        Ok(output::sequence(&convert(&state, source, operations, encoding, mode, OnDamage::Fail).await?))
    }

    /// As `transcode`, but as an HLS package of one size.
    #[rex::export]
    async fn package_hls(
        state: State,
        source: MediaSource,
        operations: Vec<MediaOperation>,
        encoding: Encoding,
        hls: HlsOutput,
    ) -> Outcome<MediaPackage> {
        let mode = OutputMode::HlsStreaming(hls);
        let content = convert(&state, source, operations, encoding, mode, OnDamage::Fail).await?[0];
        Ok(MediaPackage { content, kind: PackageKind::Hls })
    }

    /// Makes an HLS package of H.264 and stereo AAC in several sizes. `index.m3u8` lists them.
    #[rex::export]
    async fn package_hls_ladder(state: State, media: Media, ladder: HlsLadder) -> Outcome<MediaPackage> {
        ladder.package(&state, media).await
    }

    /// As `transcode`, but as a DASH package.
    #[rex::export]
    async fn package_dash(
        state: State,
        source: MediaSource,
        operations: Vec<MediaOperation>,
        encoding: Encoding,
        dash: DashOutput,
    ) -> Outcome<MediaPackage> {
        let mode = OutputMode::DashStreaming(dash);
        let content = convert(&state, source, operations, encoding, mode, OnDamage::Fail).await?[0];
        Ok(MediaPackage { content, kind: PackageKind::Dash })
    }

    /// Describes a file: its format, streams, chapters and programs.
    #[rex::export]
    async fn probe(state: State, media: Media, options: ProbeOptions) -> Outcome<MediaInfo> {
        options.probe(&state, media).await
    }

    /// Lists a file's packets or frames.
    #[rex::export]
    async fn inspect(state: State, media: Media, query: InspectionQuery) -> Outcome<Vec<InspectionRecord>> {
        query.inspect(&state, media).await
    }

    /// Measures the first audio stream, as EBU R 128 defines it.
    #[rex::export]
    async fn measure_loudness(state: State, media: Media) -> Outcome<Loudness> {
        loudness::measure(&state, media).await
    }

    /// The version of FFmpeg in the image.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        listing::version(&state).await
    }

    /// Lists the codecs, formats, filters or the like that FFmpeg was built with.
    #[rex::export]
    async fn capabilities(state: State, domain: CapabilityDomain) -> Outcome<Vec<Capability>> {
        domain.list(&state).await
    }

    /// The same file as an `Image`, for a frame that goes on to another tool. No program runs.
    #[rex::export]
    fn media_as_image(media: Media) -> Image {
        Image { content: media.content }
    }

    /// The same file as a `Media`, for an image that is to be an input. No program runs.
    #[rex::export]
    fn image_as_media(image: Image) -> Media {
        Media { content: image.content }
    }

    /// The files of what `render` made, in order. A package is a folder, and has none.
    #[rex::export]
    fn artifact_media(artifact: MediaArtifact) -> Vec<Media> {
        match artifact {
            MediaArtifact::Encoded(media) => vec![media],
            MediaArtifact::Sequence(files) => files,
            MediaArtifact::Packaged(_) => vec![],
        }
    }
}
