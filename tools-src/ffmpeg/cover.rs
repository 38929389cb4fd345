//! Cover art, which FFmpeg reads as a video stream of one picture.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{ContainerFormat, Tags, Time};
use crate::input::MediaSource;
use crate::output::{MuxOption, OutputMode};
use crate::source::Source;
use crate::survey::is_cover;
use crate::syntax::set;
use crate::{location, process};

/// Whether FFmpeg writes a cover that is copied into this format as a cover.
pub fn fits(format: &str) -> bool {
    matches!(format, "mp4" | "ipod" | "mp3" | "flac")
}

/// How many streams an output has of the kinds that a cover can become.
#[derive(Default)]
pub struct Counts {
    pub videos: usize,
    pub attachments: usize,
}

/// The covers of a source, on their way to an output.
#[derive(Default)]
pub struct Covers {
    /// Each from an input of its own, as `-map` names it, with its stream there.
    streams: Vec<(String, Value)>,
    keeps_location: bool,
    /// For Matroska, which would play a stream as video: each image, with its subtype of `image/`.
    attachments: Vec<(Hash, &'static str)>,
}

impl Covers {
    /// Adds inputs for them to a job that has one. The output discards all before `start`.
    pub async fn read(
        state: &State,
        job: &mut Job,
        source: &Source,
        format: &str,
        start: Option<Time>,
        options: &[MuxOption],
    ) -> Outcome<Self> {
        let keeps_location = location::is_kept(options);
        let mut covers = Self { keeps_location, ..Self::default() };
        for stream in source.survey.streams().filter(|stream| is_cover(stream)) {
            match subtype(stream) {
                Some(_) if fits(format) => {
                    if start.is_some() {
                        // Only as a file of its own can it be put late enough to be kept.
                        let content = extract(state, source, stream, keeps_location).await?;
                        set(job, "itsoffset", &start)?;
                        MediaSource::StoredMedia(Media { content }).add_to(job)?;
                    } else {
                        source.add_to(job)?;
                    }
                    let index = stream["index"].as_u64().filter(|_| start.is_none()).unwrap_or(0);
                    covers.streams.push((format!("{}:{index}", covers.inputs() + 1), stream.clone()));
                }
                Some(subtype) if format == "matroska" => {
                    covers.attachments.push((extract(state, source, stream, keeps_location).await?, subtype));
                }
                _ => state.warn(format!("the cover art is left out, since {format} cannot hold it")),
            }
        }
        Ok(covers)
    }

    /// How many inputs `read` added.
    pub fn inputs(&self) -> usize {
        self.streams.len()
    }

    /// Adds them to an output whose other streams are all mapped.
    pub fn add_to(&self, job: &mut Job, others: Counts) {
        for ((map, stream), place) in self.streams.iter().zip(others.videos..) {
            copy(job.pair("-map", map), &format!(":v:{place}"), stream, self.keeps_location);
            job.pair(&format!("-disposition:v:{place}"), "attached_pic");
        }
        for (at, (file, subtype)) in self.attachments.iter().enumerate() {
            let (path, tag) = (job.input(*file, ""), format!("-metadata:s:t:{}", others.attachments + at));
            let name = if at == 0 { "cover".into() } else { format!("cover{at}") };
            job.pair("-attach", path).pair(&tag, format_args!("mimetype=image/{subtype}"));
            job.pair(&tag, format_args!("filename={name}.{}", subtype.replace("jpeg", "jpg")));
        }
    }
}

/// Passes a cover on with the same pixels. It may be a photo, whose own tags tell where it was taken.
pub fn copy(job: &mut Job, specifier: &str, stream: &Value, keeps_location: bool) {
    let to_clean = subtype(stream).filter(|_| !keeps_location);
    job.pair(&format!("-c{specifier}"), if to_clean == Some("png") { "png" } else { "copy" });
    if to_clean == Some("jpeg") {
        // The segments of EXIF and XMP, of IPTC, and of comments.
        job.pair(&format!("-bsf{specifier}"), "filter_units=remove_types=225|237|254");
    }
}

fn subtype(stream: &Value) -> Option<&'static str> {
    match stream["codec_name"].as_str()? {
        "mjpeg" => Some("jpeg"),
        "png" => Some("png"),
        _ => None,
    }
}

async fn extract(state: &State, source: &Source, stream: &Value, keeps_location: bool) -> Outcome<Hash> {
    let mut job = process::ffmpeg();
    source.add_to(&mut job)?;
    job.pair("-map", format_args!("0:{}", stream["index"])).args(["-frames:v", "1"]);
    copy(&mut job, ":v", stream, keeps_location);
    let output =
        OutputMode::SingleFile.write(&mut job, &ContainerFormat::named("image2"), &[], &Tags::new())?;
    process::run(state, job).await?.file(&output)
}
