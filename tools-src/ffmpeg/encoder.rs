//! Codecs and their options.

use rex::prelude::*;

use crate::basics::{MediaKind, NameValue, Rational};
use crate::filter::{FilterOption, custom};
use crate::syntax::{Spell, name, set};

/// How the names of encoders end that need a graphics card or the like.
const HARDWARE: [&str; 8] =
    ["_amf", "_mf", "_nvenc", "_qsv", "_v4l2m2m", "_vaapi", "_videotoolbox", "_vulkan"];

/// A way to compress video.
#[derive(Clone, Rex)]
pub enum VideoCodec {
    #[rex(keyword = "libx264")]
    H264,
    #[rex(keyword = "libx265")]
    H265,
    #[rex(keyword = "libsvtav1")]
    Av1,
    #[rex(keyword = "libvpx")]
    Vp8,
    #[rex(keyword = "libvpx-vp9")]
    Vp9,
    #[rex(keyword = "prores_ks")]
    ProRes,
    /// It takes only broadcast sizes and bit rates, unless given a `Profile` such as `"dnxhr_sq"`.
    #[rex(keyword = "dnxhd")]
    DnxHd,
    #[rex(keyword = "mpeg2video")]
    Mpeg2,
    Mpeg4,
    #[rex(keyword = "libtheora")]
    Theora,
    Gif,
    Png,
    Mjpeg,
    #[rex(keyword = "rawvideo")]
    Raw,
    /// Any name from `capabilities Encoders`, except those that need special hardware.
    #[rex(verbatim)]
    Other(String),
}

/// A way to compress audio.
#[derive(Clone, Rex)]
pub enum AudioCodec {
    Aac,
    #[rex(keyword = "libopus")]
    Opus,
    #[rex(keyword = "libvorbis")]
    Vorbis,
    #[rex(keyword = "libmp3lame")]
    Mp3,
    Flac,
    Alac,
    Ac3,
    Eac3,
    #[rex(keyword = "pcm_s16le")]
    PcmS16Le,
    #[rex(keyword = "pcm_s24le")]
    PcmS24Le,
    #[rex(keyword = "pcm_f32le")]
    PcmF32Le,
    /// Any name from `capabilities Encoders`.
    #[rex(verbatim)]
    Other(String),
}

/// A way to store subtitles. Text cannot become pictures, nor pictures text.
#[derive(Clone, Rex)]
#[rex(keywords = "lower")]
pub enum SubtitleCodec {
    WebVtt,
    SubRip,
    Ass,
    /// The text that MP4 holds.
    #[rex(keyword = "mov_text")]
    MovText,
    /// Pictures, as on a DVD.
    #[rex(keyword = "dvdsub")]
    Dvd,
    /// As it is.
    Copy,
    /// Any name from `capabilities Encoders`.
    #[rex(verbatim)]
    Other(String),
}

/// A setting of one video stream's encoder.
#[derive(Clone, Rex)]
pub enum VideoEncodeOption {
    /// The average, in bits a second.
    #[rex(keyword = "b")]
    BitRate(u64),
    /// Constant quality, where lower is better. H.264 takes 0 to 51, and starts from 23.
    #[rex(keyword = "crf")]
    ConstantRateFactor(f64),
    /// The quantiser of older codecs. JPEG takes 2, the best, to 31.
    #[rex(keyword = "q")]
    Quality(f64),
    /// Speed against size: `"veryfast"` or `"slow"` for H.264 and H.265, and a number for AV1.
    Preset(String),
    /// The kind of material, such as `"film"` or `"stillimage"`.
    Tune(String),
    /// The features that a player needs, such as `"baseline"`.
    Profile(String),
    /// The limits that a player must meet, such as `"4.1"`.
    Level(String),
    /// `"yuv420p"` plays everywhere.
    #[rex(keyword = "pix_fmt")]
    PixelFormat(String),
    /// Drops or repeats frames to reach this rate.
    #[rex(keyword = "r")]
    FrameRate(Rational),
    /// The most frames from one keyframe to the next.
    #[rex(keyword = "g")]
    GroupOfPictures(u64),
    /// The most B-frames in a row.
    #[rex(keyword = "bf")]
    BFrames(u64),
    /// In bits a second. It needs `BufferSize`.
    #[rex(keyword = "maxrate")]
    MaximumBitRate(u64),
    /// The player's buffer, in bits.
    #[rex(keyword = "bufsize")]
    BufferSize(u64),
    /// Instead of a number that follows the host's CPUs.
    #[rex(keyword = "threads")]
    EncoderThreads(u64),
    /// Edits the encoded packets. Several apply in order.
    BitstreamFilter(String, Vec<FilterOption>),
    /// Any other option of the encoder.
    EncoderOption(NameValue),
}

/// A setting of one audio stream's encoder.
#[derive(Clone, Rex)]
#[rex(keywords = "snake")]
pub enum AudioEncodeOption {
    /// In bits a second.
    #[rex(keyword = "b")]
    BitRate(u64),
    /// A variable bit rate, on the codec's own scale.
    #[rex(keyword = "q")]
    Quality(f64),
    /// In Hz.
    #[rex(keyword = "ar")]
    SampleRate(u64),
    /// Mixes to this many channels.
    #[rex(keyword = "ac")]
    Channels(u64),
    /// Mixes to a layout such as `"stereo"` or `"5.1"`.
    ChannelLayout(String),
    /// Effort, as a whole number on the codec's own scale.
    CompressionLevel(f64),
    /// The highest frequency kept, in Hz.
    Cutoff(f64),
    /// Edits the encoded packets. Several apply in order.
    BitstreamFilter(String, Vec<FilterOption>),
    /// Any other option of the encoder.
    EncoderOption(NameValue),
}

/// How video is encoded.
#[derive(Clone, Rex)]
pub struct VideoEncoding {
    /// The encoder.
    #[rex(default = VideoCodec::H264)]
    pub codec: VideoCodec,
    /// Its settings, in order.
    pub options: Vec<VideoEncodeOption>,
}

/// How audio is encoded.
#[derive(Clone, Rex)]
pub struct AudioEncoding {
    /// The encoder.
    #[rex(default = AudioCodec::Aac)]
    pub codec: AudioCodec,
    /// Its settings, in order.
    pub options: Vec<AudioEncodeOption>,
}

/// How subtitles are encoded.
#[derive(Clone, Rex)]
pub struct SubtitleEncoding {
    /// The encoder.
    #[rex(default = SubtitleCodec::MovText)]
    codec: SubtitleCodec,
    /// Its settings, in order.
    options: Vec<NameValue>,
}

/// How one stream of an output is written.
#[derive(Clone, Rex)]
pub enum StreamEncoding {
    /// As it is. The kind is that of the stream.
    Copy(MediaKind),
    /// Encoded as video.
    Video(VideoEncoding),
    /// Encoded as audio.
    Audio(AudioEncoding),
    /// Encoded as subtitles.
    Subtitle(SubtitleEncoding),
    /// A data stream, with a codec's name and its options. FFmpeg has only `"copy"`.
    Data(String, Vec<NameValue>),
}

impl StreamEncoding {
    pub fn kind(&self) -> MediaKind {
        match self {
            Self::Copy(kind) => kind.clone(),
            Self::Video(_) => MediaKind::Video,
            Self::Audio(_) => MediaKind::Audio,
            Self::Subtitle(_) => MediaKind::Subtitle,
            Self::Data(..) => MediaKind::Data,
        }
    }

    /// Also where `copy` is given as the name of a codec.
    pub fn is_copy(&self) -> bool {
        match self {
            Self::Video(video) => video.codec.keyword() == "copy",
            Self::Audio(audio) => audio.codec.keyword() == "copy",
            Self::Subtitle(subtitle) => subtitle.codec.keyword() == "copy",
            Self::Copy(_) | Self::Data(..) => true,
        }
    }

    /// `stream` is the specifier of the output streams, with its colon: `:v:0`.
    pub fn add_to(&self, job: &mut Job, stream: &str) -> Outcome {
        let mut encoder = Encoder { job, stream, bitstream_filters: vec![] };
        let codec = match self {
            Self::Copy(_) => "copy",
            Self::Video(VideoEncoding { codec, options }) => {
                options.iter().try_for_each(|it| encoder.video(it))?;
                codec.keyword()
            }
            Self::Audio(AudioEncoding { codec, options }) => {
                options.iter().try_for_each(|it| encoder.audio(it))?;
                codec.keyword()
            }
            Self::Subtitle(SubtitleEncoding { codec, options }) => {
                options.iter().try_for_each(|it| it.add_to(encoder.job, stream))?;
                codec.keyword()
            }
            Self::Data(codec, options) => {
                ensure!(
                    codec == "copy",
                    "FFmpeg has no encoder of data streams, so {codec:?} must be \"copy\""
                );
                options.iter().try_for_each(|it| it.add_to(encoder.job, stream))?;
                codec
            }
        };
        encoder.finish(codec)
    }
}

/// The options of one stream, as they are added to a job.
struct Encoder<'a> {
    job: &'a mut Job,
    stream: &'a str,
    /// Gathered, because only the last `-bsf` of a stream counts.
    bitstream_filters: Vec<String>,
}

impl Encoder<'_> {
    fn video(&mut self, option: &VideoEncodeOption) -> Outcome {
        use VideoEncodeOption::*;
        let value: &dyn Spell = match option {
            BitRate(it) | MaximumBitRate(it) | BufferSize(it) => it,
            GroupOfPictures(it) | BFrames(it) | EncoderThreads(it) => it,
            ConstantRateFactor(it) | Quality(it) => it,
            Preset(it) | Tune(it) | Profile(it) | Level(it) | PixelFormat(it) => it,
            FrameRate(it) => it,
            BitstreamFilter(name, options) => return self.bitstream_filter(name, options),
            EncoderOption(it) => return it.add_to(self.job, self.stream),
        };
        self.set(option.keyword(), value)
    }

    fn audio(&mut self, option: &AudioEncodeOption) -> Outcome {
        use AudioEncodeOption::*;
        let value: &dyn Spell = match option {
            BitRate(it) | SampleRate(it) | Channels(it) => it,
            Quality(it) | CompressionLevel(it) | Cutoff(it) => it,
            ChannelLayout(it) => it,
            BitstreamFilter(name, options) => return self.bitstream_filter(name, options),
            EncoderOption(it) => return it.add_to(self.job, self.stream),
        };
        self.set(option.keyword(), value)
    }

    fn bitstream_filter(&mut self, name: &str, options: &[FilterOption]) -> Outcome {
        self.bitstream_filters.push(custom(name, options)?);
        Ok(())
    }

    fn set(&mut self, option: &str, value: &dyn Spell) -> Outcome {
        set(self.job, &format!("{option}{}", self.stream), value)
    }

    fn finish(mut self, codec: &str) -> Outcome {
        let needs_hardware = HARDWARE.iter().any(|ending| codec.ends_with(ending));
        ensure!(!needs_hardware, "the encoder `{codec}` needs hardware that a job cannot reach");
        self.set("c", &name("a codec", codec)?)?;
        self.set("bsf", &Some(self.bitstream_filters.join(",")).filter(|all| !all.is_empty()))
    }
}
