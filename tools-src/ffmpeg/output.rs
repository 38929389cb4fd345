//! What FFmpeg writes: one file, numbered files, or a package.

use rex::prelude::*;

use crate::basics::{ContainerFormat, NameValue, Tags, Time, add_tags};
use crate::encoder::{StreamEncoding, VideoEncodeOption};
use crate::syntax::{self, Spell, set};

/// A protocol for streaming over HTTP.
#[derive(Clone, Copy, Rex)]
pub enum PackageKind {
    /// A player opens `index.m3u8`.
    Hls,
    /// A player opens `manifest.mpd`.
    Dash,
}

/// A folder of playlists and segments.
#[derive(Rex)]
pub struct MediaPackage {
    /// The folder in the store.
    pub content: Hash,
    /// Which protocol it is for.
    pub kind: PackageKind,
}

/// What one output of a program came to.
#[derive(Rex)]
pub enum MediaArtifact {
    /// From `SingleFile`.
    Encoded(Media),
    /// From `NumberedFiles` and `SegmentedFiles`: at least one file, in order.
    Sequence(Vec<Media>),
    /// From `HlsStreaming` and `DashStreaming`.
    Packaged(MediaPackage),
}

/// A setting of a whole output.
#[derive(Rex)]
pub enum MuxOption {
    /// Ends with the shortest stream.
    Shortest,
    /// Ends after this long.
    #[rex(keyword = "t")]
    Duration(Time),
    /// Discards what comes before this time, after filtering.
    #[rex(keyword = "ss")]
    StartAt(Time),
    /// Keeps the inputs' timestamps, instead of beginning at 0.
    #[rex(keyword = "copyts")]
    CopyInputTimestamps,
    /// `"make_zero"`, `"make_non_negative"`, `"auto"` or `"disabled"`.
    #[rex(keyword = "avoid_negative_ts")]
    AvoidNegativeTimestamps(String),
    /// How many packets may wait for the other streams to begin.
    #[rex(keyword = "max_muxing_queue_size")]
    MaximumMuxingQueueSize(u64),
    /// For MP4 and MOV: `"faststart"` lets playing begin early, and `"use_metadata_tags"` keeps any tag.
    /// Without this option, the flags are `["faststart"]`.
    #[rex(keyword = "movflags")]
    MovFlags(Vec<String>),
    /// The input whose tags are copied, instead of the first. `None` copies none.
    #[rex(keyword = "map_metadata")]
    MapMetadataFrom(Option<u64>),
    /// The input whose chapters are copied. `None` copies none.
    #[rex(keyword = "map_chapters")]
    MapChaptersFrom(Option<u64>),
    /// Keeps the tags that tell where it was recorded, and in `remux` the tracks of positions.
    KeepLocation,
    /// Any other option of an output.
    Other(NameValue),
}

/// How an HLS package is laid out.
#[derive(Rex)]
pub struct HlsOutput {
    /// The length to aim for. Cuts fall on keyframes.
    #[rex(default = Time { seconds: 6.0 })]
    pub segment_duration: Time,
    /// How many of the last segments the playlist names. 0 is all.
    playlist_size: u64,
    /// `"mpegts"` or `"fmp4"`. It also ends each name: `segment-000000.mpegts`.
    #[rex(default = "mpegts")]
    segment_format: String,
    /// FFmpeg's `hls_flags`, such as `"independent_segments"`.
    flags: Vec<String>,
    /// Adds `master.m3u8`.
    master_playlist: bool,
}

/// How a DASH package is laid out.
#[derive(Rex)]
pub struct DashOutput {
    /// The length to aim for. Cuts fall on keyframes.
    #[rex(default = Time { seconds: 6.0 })]
    segment_duration: Time,
    /// How many of the last segments the manifest names. 0 is all.
    window_size: u64,
    /// How many segments before those are kept as files.
    #[rex(default = 5)]
    extra_window_size: u64,
    /// Names the segments by a pattern, instead of listing them.
    #[rex(default = true)]
    use_template: bool,
    /// Gives the pattern each segment's exact length.
    #[rex(default = true)]
    use_timeline: bool,
}

/// How an output is cut into files that each play alone.
#[derive(Rex)]
pub struct SegmentOutput {
    /// The length to aim for. Cuts fall on keyframes.
    #[rex(default = Time { seconds: 60.0 })]
    segment_duration: Time,
    /// Each piece begins at time 0.
    #[rex(default = true)]
    reset_timestamps: bool,
    /// The number of the first piece.
    start_number: u64,
}

/// The files that an output is written as.
#[derive(Rex)]
pub enum OutputMode {
    SingleFile,
    /// One file for each frame, numbered from here. The format must be `"image2"`.
    NumberedFiles(u64),
    /// Pieces, each in the output's format.
    SegmentedFiles(SegmentOutput),
    /// An HLS package. The output's format is not used.
    HlsStreaming(HlsOutput),
    /// A DASH package. The output's format is not used.
    DashStreaming(DashOutput),
}

/// Without this, Matroska and Ogg files hold random numbers, and the same call gives other bytes.
pub const REPRODUCIBLE: [&str; 2] = ["-fflags", "+bitexact"];

/// The formats whose index FFmpeg writes last, so that a player must fetch the end before it can begin.
const INDEXED_LAST: [&str; 7] = ["mp4", "mov", "ipod", "3gp", "3g2", "psp", "f4v"];

impl PackageKind {
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Hls => "index.m3u8",
            Self::Dash => "manifest.mpd",
        }
    }
}

impl MuxOption {
    /// The time before which these options discard everything.
    pub fn start(options: &[Self]) -> Option<Time> {
        options.iter().rev().find_map(|it| if let Self::StartAt(time) = it { Some(*time) } else { None })
    }

    /// Whether the workflow lays an MP4 file out itself.
    fn sets_layout(&self) -> bool {
        match self {
            Self::MovFlags(_) => true,
            Self::Other(NameValue { name, .. }) => {
                name.contains("frag")
                    || ["movflags", "moov_size", "segment_format_options"].contains(&&**name)
            }
            _ => false,
        }
    }

    fn add_to(&self, job: &mut Job, mode: &OutputMode) -> Outcome {
        let value: &dyn Spell = match self {
            Self::Shortest | Self::CopyInputTimestamps => {
                job.arg(format_args!("-{}", self.keyword()));
                return Ok(());
            }
            Self::Duration(time) => &time.length()?,
            Self::StartAt(time) => time,
            Self::AvoidNegativeTimestamps(how) => how,
            Self::MaximumMuxingQueueSize(packets) => packets,
            Self::MovFlags(flags) => match (syntax::flags("a flag", flags)?, mode.inner_options()) {
                (Some(flags), Some(inner)) => return set(job, inner, &format!("movflags=+{flags}")),
                (flags, _) => &{ flags },
            },
            Self::MapMetadataFrom(input) | Self::MapChaptersFrom(input) => {
                &input.map_or("-1".into(), |input| input.to_string())
            }
            Self::KeepLocation => return Ok(()),
            Self::Other(option) => return option.add_to(job, ""),
        };
        set(job, self.keyword(), value)
    }
}

impl OutputMode {
    /// Ends the arguments of one output, whose streams have been added.
    pub fn write(
        &self,
        job: &mut Job,
        format: &ContainerFormat,
        options: &[MuxOption],
        tags: &Tags,
    ) -> Outcome<Output> {
        job.args(REPRODUCIBLE);
        options.iter().try_for_each(|option| option.add_to(job, self))?;
        add_tags(job, "-metadata", tags)?;
        if INDEXED_LAST.contains(&self.container(format)?) && !options.iter().any(MuxOption::sets_layout) {
            MuxOption::MovFlags(vec!["faststart".into()]).add_to(job, self)?;
        }
        let format = format.muxer()?;
        let (output, name) = match self {
            Self::SingleFile => return Ok(job.pair("-f", format).writes("")),
            Self::NumberedFiles(first) => {
                ensure!(format == "image2", "NumberedFiles needs the format \"image2\", and has {format:?}");
                (job.pair("-f", format).pair("-start_number", first).output_numbered(), "%06d")
            }
            Self::SegmentedFiles(segments) => (segments.add_to(job, format)?, "%06d"),
            Self::HlsStreaming(hls) => (hls.add_to(job)?, PackageKind::Hls.entry_point()),
            Self::DashStreaming(dash) => (dash.add_to(job)?, PackageKind::Dash.entry_point()),
        };
        job.arg(format_args!("{output}/{name}"));
        Ok(output)
    }

    /// Adds a stream's encoding. Unless that spaces the keyframes itself, one is put wherever a cut is due.
    pub fn encode(&self, job: &mut Job, encoding: &StreamEncoding, stream: &str) -> Outcome {
        if let StreamEncoding::Video(video) = encoding
            && !video.options.iter().any(|option| matches!(option, VideoEncodeOption::GroupOfPictures(_)))
            && let Self::SegmentedFiles(SegmentOutput { segment_duration, .. })
            | Self::HlsStreaming(HlsOutput { segment_duration, .. })
            | Self::DashStreaming(DashOutput { segment_duration, .. }) = self
        {
            job.pair(&format!("-force_key_frames{stream}"), keyframes_every(*segment_duration)?);
        }
        encoding.add_to(job, stream)
    }

    /// The format that holds the streams: that of each piece, where there are pieces.
    pub fn container<'a>(&self, format: &'a ContainerFormat) -> Outcome<&'a str> {
        let muxer = format.muxer()?;
        Ok(match self {
            Self::HlsStreaming(hls) if hls.segment_format == "mpegts" => "mpegts",
            Self::HlsStreaming(_) => "hls",
            Self::DashStreaming(_) => "dash",
            _ => muxer,
        })
    }

    /// The option that reaches the muxer of each piece.
    fn inner_options(&self) -> Option<&str> {
        match self {
            Self::SingleFile | Self::NumberedFiles(_) => None,
            Self::SegmentedFiles(_) => Some("segment_format_options"),
            Self::HlsStreaming(_) => Some("hls_segment_options"),
            Self::DashStreaming(_) => Some("format_options"),
        }
    }

    pub fn artifact(&self, files: &[Hash]) -> MediaArtifact {
        let package = |kind| MediaArtifact::Packaged(MediaPackage { content: files[0], kind });
        match self {
            Self::SingleFile => MediaArtifact::Encoded(Media { content: files[0] }),
            Self::NumberedFiles(_) | Self::SegmentedFiles(_) => MediaArtifact::Sequence(sequence(files)),
            Self::HlsStreaming(_) => package(PackageKind::Hls),
            Self::DashStreaming(_) => package(PackageKind::Dash),
        }
    }
}

pub fn sequence(files: &[Hash]) -> Vec<Media> {
    files.iter().map(|&content| Media { content }).collect()
}

/// A value for `-force_key_frames`.
pub fn keyframes_every(time: Time) -> Outcome<String> {
    Ok(format!("expr:gte(t,n_forced*{})", time.length()?))
}

impl SegmentOutput {
    fn add_to(&self, job: &mut Job, format: &str) -> Outcome<Output> {
        job.pair("-f", "segment").pair("-segment_format", format);
        job.pair("-segment_time", self.segment_duration.length()?);
        job.pair("-reset_timestamps", u8::from(self.reset_timestamps));
        Ok(job.pair("-segment_start_number", self.start_number).output_numbered())
    }
}

impl HlsOutput {
    fn add_to(&self, job: &mut Job) -> Outcome<Output> {
        let (folder, format) = (job.output_tree(), &*self.segment_format);
        ensure!(
            matches!(format, "mpegts" | "fmp4"),
            "segment_format must be \"mpegts\" or \"fmp4\", and is {format:?}"
        );
        job.pair("-f", "hls").pair("-hls_time", self.segment_duration.length()?);
        job.pair("-hls_list_size", self.playlist_size).pair("-hls_segment_type", format);
        job.option("-hls_flags", syntax::flags("a flag", &self.flags)?);
        job.option("-master_pl_name", self.master_playlist.then_some("master.m3u8"));
        job.pair("-hls_segment_filename", format_args!("{folder}/segment-%06d.{format}"));
        Ok(folder)
    }
}

impl DashOutput {
    fn add_to(&self, job: &mut Job) -> Outcome<Output> {
        job.pair("-f", "dash").pair("-seg_duration", self.segment_duration.length()?);
        job.pair("-window_size", self.window_size).pair("-extra_window_size", self.extra_window_size);
        job.pair("-use_template", u8::from(self.use_template));
        Ok(job.pair("-use_timeline", u8::from(self.use_timeline)).output_tree())
    }
}
