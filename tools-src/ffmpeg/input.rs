//! What FFmpeg reads: files, packages and generators.

use rex::prelude::*;

use crate::basics::{
    Color, ContainerFormat, MediaKind, NO_MEDIA, NameValue, Rational, Time, VideoSize, length,
};
use crate::keys;
use crate::output::{MediaPackage, PackageKind};
use crate::process;
use crate::syntax::{Spell, filter, name, set};

/// A generated picture.
#[derive(Rex)]
pub enum TestPattern {
    /// Colour bars, a moving gradient and a counter.
    #[rex(keyword = "testsrc")]
    TestSource,
    /// A busier moving pattern.
    #[rex(keyword = "testsrc2")]
    TestSource2,
    /// Red, green and blue stripes.
    #[rex(keyword = "rgbtestsrc")]
    RgbTestSource,
    /// SMPTE bars for standard definition.
    #[rex(keyword = "smptebars")]
    ColorBars,
    /// SMPTE bars for high definition.
    #[rex(keyword = "smptehdbars")]
    ColorBarsHd,
    /// Concentric rings that grow finer towards the edge.
    #[rex(keyword = "zoneplate")]
    ZonePlate,
    /// Any source filter that takes `size`, `rate` and `duration`.
    #[rex(verbatim)]
    Other(String),
}

/// Video of a test pattern.
#[derive(Rex)]
pub struct TestVideoSource {
    /// What it shows.
    #[rex(default = TestPattern::TestSource2)]
    pattern: TestPattern,
    /// Of each frame.
    size: VideoSize,
    /// Frames a second.
    frame_rate: Rational,
    /// With `None` it has no end, and something else must end the output.
    duration: Option<Time>,
}

/// Video of one colour.
#[derive(Rex)]
#[rex(default)]
pub struct SolidVideoSource {
    /// What it shows.
    color: Color,
    /// Of each frame.
    size: VideoSize,
    /// Frames a second.
    frame_rate: Rational,
    /// With `None` it has no end, and something else must end the output.
    duration: Option<Time>,
}

/// A pure tone in one channel, at an eighth of full scale.
#[derive(Rex)]
pub struct SineAudioSource {
    /// In Hz.
    #[rex(default = 440.0)]
    frequency: f64,
    /// In Hz.
    #[rex(default = 48000)]
    sample_rate: u64,
    /// With `None` it has no end, and something else must end the output.
    duration: Option<Time>,
}

/// Silence.
#[derive(Rex)]
pub struct SilenceAudioSource {
    /// In Hz.
    #[rex(default = 48000)]
    sample_rate: u64,
    /// Such as `"mono"`, `"stereo"` or `"5.1"`.
    #[rex(default = "stereo")]
    channel_layout: String,
    /// With `None` it has no end, and something else must end the output.
    duration: Option<Time>,
}

/// Where streams come from.
#[derive(Rex)]
pub enum MediaSource {
    /// A file, whose format is told from its bytes.
    StoredMedia(Media),
    /// An HLS or DASH package.
    StoredPackage(MediaPackage),
    /// A generated pattern.
    TestVideo(TestVideoSource),
    /// A generated colour.
    SolidVideo(SolidVideoSource),
    /// A generated tone.
    SineAudio(SineAudioSource),
    /// Generated silence.
    SilenceAudio(SilenceAudioSource),
}

/// How an input is read.
#[derive(Rex)]
#[rex(keywords = "snake")]
pub enum InputOption {
    /// Its format, when the bytes do not tell, as with `"rawvideo"` or `"s16le"`.
    #[rex(keyword = "f")]
    Format(ContainerFormat),
    /// Where to begin.
    #[rex(keyword = "ss")]
    Seek(Time),
    /// How much to read.
    #[rex(keyword = "t")]
    Duration(Time),
    /// Where to stop.
    #[rex(keyword = "to")]
    EndAt(Time),
    /// The frame rate of raw video or of images.
    #[rex(keyword = "framerate")]
    FrameRate(Rational),
    /// The size of raw video.
    VideoSize(VideoSize),
    /// The pixel format of raw video.
    PixelFormat(String),
    /// The sample rate of raw audio, in Hz.
    SampleRate(u64),
    /// How many channels raw audio has.
    #[rex(keyword = "ch_layout")]
    Channels(u64),
    /// How many more times to read it. With -1 something else must end the output.
    StreamLoop(i64),
    /// No faster than it would play.
    #[rex(keyword = "re")]
    ReadAtNativeRate,
    /// How many packets may wait to be decoded.
    ThreadQueueSize(u64),
    /// The decoder of all its streams. For one kind, give the `DemuxerOption` `vcodec` or `acodec`.
    #[rex(keyword = "c")]
    Decoder(String),
    /// An option of the `file` protocol.
    ProtocolOption(NameValue),
    /// An option of the format's reader.
    DemuxerOption(NameValue),
}

/// One input of a program.
#[derive(Rex)]
pub struct MediaInput {
    /// What is read. It cannot be left out.
    #[rex(default = MediaSource::StoredMedia(NO_MEDIA))]
    pub source: MediaSource,
    /// How it is read.
    pub options: Vec<InputOption>,
}

impl From<Media> for MediaInput {
    fn from(media: Media) -> Self {
        Self { source: MediaSource::StoredMedia(media), options: vec![] }
    }
}

impl MediaInput {
    pub fn add_options(&self, job: &mut Job) -> Outcome {
        self.options.iter().try_for_each(|option| option.add_to(job))
    }

    /// For `ffprobe`, which takes only the options that say what the bytes are.
    pub fn add_probe_options(&self, job: &mut Job) -> Outcome {
        use InputOption::*;
        let mut options = self.options.iter().filter(|option| {
            matches!(option, Format(_) | VideoSize(_) | PixelFormat(_) | SampleRate(_) | Channels(_))
        });
        options.try_for_each(|option| option.add_to(job))
    }

    /// Removes the options that unlock it. With any, it is read from a copy, so its format goes too.
    pub fn take_keys(&mut self) -> Vec<NameValue> {
        let mut found = Vec::new();
        for option in std::mem::take(&mut self.options) {
            match option {
                InputOption::ProtocolOption(it) | InputOption::DemuxerOption(it) if keys::is_key(&it) => {
                    found.push(it)
                }
                other => self.options.push(other),
            }
        }
        self.options.retain(|option| found.is_empty() || !matches!(option, InputOption::Format(_)));
        found
    }

    /// Whether it is told what its bytes are.
    pub fn has_format(&self) -> bool {
        self.options.iter().any(|option| matches!(option, InputOption::Format(_)))
    }

    pub fn is_endless(&self) -> bool {
        let loops = self.options.iter().any(|option| matches!(option, InputOption::StreamLoop(..0)));
        let is_cut = self.options.iter().any(|option| match option {
            InputOption::Duration(_) | InputOption::EndAt(_) => true,
            InputOption::ProtocolOption(it) | InputOption::DemuxerOption(it) => {
                matches!(&*it.name, "t" | "to")
            }
            _ => false,
        });
        (loops || self.source.is_endless()) && !is_cut
    }
}

impl InputOption {
    fn add_to(&self, job: &mut Job) -> Outcome {
        let value: &dyn Spell = match self {
            Self::Format(format) => &format.demuxer()?,
            Self::Seek(time) | Self::EndAt(time) => time,
            Self::Duration(time) => &time.length()?,
            Self::FrameRate(rate) => rate,
            Self::VideoSize(size) => size,
            Self::PixelFormat(format) => format,
            Self::SampleRate(count) | Self::ThreadQueueSize(count) => count,
            // FFmpeg 7 has no `-channels`. `2c` is the usual layout of two channels.
            Self::Channels(count) => &format!("{count}c"),
            Self::StreamLoop(count) => count,
            Self::Decoder(decoder) => &name("a decoder", decoder)?,
            Self::ProtocolOption(option) | Self::DemuxerOption(option) => return option.add_to(job, ""),
            Self::ReadAtNativeRate => {
                job.arg("-re");
                return Ok(());
            }
        };
        set(job, self.keyword(), value)
    }
}

impl MediaPackage {
    /// Gives it to the job, and tells the path of its playlist or manifest there.
    pub fn entry_in(&self, job: &mut Job) -> String {
        format!("{}/{}", job.input_tree(self.content), self.kind.entry_point())
    }
}

impl MediaSource {
    pub fn add_to(&self, job: &mut Job) -> Outcome {
        let (source, options): (_, &[(_, &dyn Spell)]) = match self {
            Self::StoredMedia(media) => {
                let path = process::stored(job, *media)?;
                job.pair("-i", path);
                return Ok(());
            }
            Self::StoredPackage(package) => {
                let entry = package.entry_in(job);
                // FFmpeg would not open a segment whose name ends in `.fmp4`.
                job.option("-extension_picky", matches!(package.kind, PackageKind::Hls).then_some(0));
                job.pair("-i", entry);
                return Ok(());
            }
            Self::TestVideo(TestVideoSource { pattern, size, frame_rate, .. }) => {
                // Without these a zone plate is plain grey.
                let rings = if matches!(pattern, TestPattern::ZonePlate) { &Some(256_u64) } else { &None };
                (pattern.keyword(), &[("size", size), ("rate", frame_rate), ("kx2", rings), ("ky2", rings)])
            }
            Self::SolidVideo(it) => {
                ("color", &[("color", &it.color), ("size", &it.size), ("rate", &it.frame_rate)])
            }
            Self::SineAudio(it) => {
                ("sine", &[("frequency", &it.frequency), ("sample_rate", &it.sample_rate)])
            }
            Self::SilenceAudio(it) => {
                ("anullsrc", &[("sample_rate", &it.sample_rate), ("channel_layout", &it.channel_layout)])
            }
        };
        let duration = length(self.generated_length().flatten())?;
        job.pair("-f", "lavfi").pair("-i", filter(source, &[options, &[("duration", &duration)]].concat())?);
        Ok(())
    }

    /// The `duration` of a generator.
    fn generated_length(&self) -> Option<Option<Time>> {
        match self {
            Self::StoredMedia(_) | Self::StoredPackage(_) => None,
            Self::TestVideo(TestVideoSource { duration, .. })
            | Self::SolidVideo(SolidVideoSource { duration, .. })
            | Self::SineAudio(SineAudioSource { duration, .. })
            | Self::SilenceAudio(SilenceAudioSource { duration, .. }) => Some(*duration),
        }
    }

    pub fn is_stored(&self) -> bool {
        self.generated_length().is_none()
    }

    fn is_endless(&self) -> bool {
        matches!(self.generated_length(), Some(None))
    }

    pub fn generates_endless(&self, kind: &MediaKind) -> bool {
        let is_video = matches!(self, Self::TestVideo(_) | Self::SolidVideo(_));
        self.is_endless() && *kind == if is_video { MediaKind::Video } else { MediaKind::Audio }
    }
}
