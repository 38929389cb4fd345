//! Facts about an image, and its raw pixels.

use std::collections::BTreeMap;
use std::str::Utf8Chunk;

use rex::prelude::*;
use rex::toolkit::text;
use serde_json::Value;

use crate::basics::Rectangle;
use crate::command::Command;
use crate::keywords::{self, Channel};

pub type Properties = BTreeMap<String, String>;

/// How closely `identify` looks.
#[derive(Rex)]
pub enum IdentifyOption {
    /// Reads only the header. That is quick, but misses damage and the properties that follow the pixels.
    Ping,
    /// Adds all that ImageMagick reports to the properties, such as `channelStatistics.red.mean`.
    Verbose,
    /// As `Verbose`, with the texture features of pixels this far apart, under `channelFeatures`.
    Features(u64),
    /// As `Verbose`, with `channelMoments` and `channelPerceptualHash`.
    Moments,
}

/// One frame of an image.
#[derive(Rex)]
pub struct ImageInfo {
    /// In upper case, such as `"JPEG"`.
    format: String,
    /// Such as `"image/jpeg"`. It is empty for a format that has none.
    mime_type: String,
    /// The frame's own width, before any turn that `orientation` asks for.
    width: u64,
    /// Its height, likewise.
    height: u64,
    /// Counted from 0.
    frame_index: u64,
    /// The bits in a sample.
    depth: u64,
    /// Such as `"sRGB"`, `"Gray"` or `"CMYK"`.
    colorspace: String,
    /// Whether it has an alpha channel.
    has_alpha: bool,
    /// `"TopLeft"` if it is upright, another pair of sides if it is not, or `"Undefined"`.
    orientation: String,
    /// What the file records, such as `comment` and `exif:Model`, and what the options add. A byte that is not
    /// UTF-8 is spelled out as `\xFC`.
    properties: Properties,
}

/// The parts of the report that describe the run, and not the image.
const INCIDENTAL: &[&str] = &[
    "name",
    "baseName",
    "permissions",
    "artifacts",
    "properties",
    "pixelsPerSecond",
    "userTime",
    "elapsedTime",
];

pub async fn identify(state: &State, image: Image, options: &[IdentifyOption]) -> Outcome<Vec<ImageInfo>> {
    let is_verbose = options.iter().any(|option| !matches!(option, IdentifyOption::Ping));
    let mut command = Command::new(&[]);
    for option in options {
        match option {
            IdentifyOption::Ping if !is_verbose => command.words("-ping"),
            IdentifyOption::Features(distance) => command
                .set("-define", format!("json:features={}", validate::nonzero("a distance", *distance)?))?,
            IdentifyOption::Moments => command.words("-define json:moments=true"),
            _ => continue,
        };
    }
    command.read(image, "").job.pair("-format", r"%w %h %z %A\n").pair("-write", "info:");
    let (run, frames) = report(state, command, is_verbose).await?;
    let describe = |(frame_index, (line, frame)): (u64, (&str, &Value))| {
        let [width, height, depth, alpha] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let text = |key| frame[key].as_str().unwrap_or_default().to_string();
        Some(ImageInfo {
            format: text("format"),
            mime_type: text("mimeType"),
            width: width.parse().ok()?,
            height: height.parse().ok()?,
            frame_index,
            depth: depth.parse().ok()?,
            colorspace: text("colorspace"),
            has_alpha: alpha != "Undefined",
            orientation: text("orientation"),
            properties: properties(frame, is_verbose),
        })
    };
    let infos: Option<_> = (0..).zip(run.stdout()?.lines().zip(&frames)).map(describe).collect();
    infos.ok_or_else(|| run.unreadable())
}

pub async fn exif(state: &State, image: Image) -> Outcome<Properties> {
    let mut command = Command::new(&["-define", "jpeg:size=1x1"]);
    command.read(image, "[0]");
    let (_, frames) = report(state, command, false).await?;
    let tag = |(key, value): (String, String)| Some((key.strip_prefix("exif:")?.into(), value));
    let frame = frames.first().unwrap_or(&Value::Null);
    // ImageMagick takes this tag out of the properties once it has read it.
    let sides = "TopLeft TopRight BottomRight BottomLeft LeftTop RightTop RightBottom LeftBottom".split(' ');
    let orientation = (1..).zip(sides).find(|(_, name)| frame["orientation"] == *name);
    let orientation = orientation.map(|(number, _)| ("Orientation".into(), number.to_string()));
    Ok(properties(frame, false).into_iter().filter_map(tag).chain(orientation).collect())
}

/// Ends the command with a report on each frame. It is JSON, in which no property can pass for another.
async fn report(state: &State, mut command: Command, with_statistics: bool) -> Outcome<(Run, Vec<Value>)> {
    if !with_statistics {
        // They cannot be turned off, but take no time for one pixel.
        command.words("-sample 1x1!");
    }
    let output = command.job.writes("json");
    let run = command.run(state).await?;
    let bytes = rex::storage::get_bytes(&state.store, run.file(&output)?).await?;
    let frames: Vec<Value> = serde_json::from_str(&without_nan(&spelled_out(&bytes)))
        .map_err(|error| Fault::unexpected(format!("cannot read ImageMagick's report: {error}")))?;
    Ok((run, frames.iter().map(|frame| frame["image"].clone()).collect()))
}

/// A property holds whatever bytes the file gave it. One that is not UTF-8 is spelled `\xFC`, in JSON's way.
fn spelled_out(json: &[u8]) -> String {
    let spell =
        |chunk: Utf8Chunk| chunk.valid().to_owned() + &text::escaped(chunk.invalid()).replace('\\', r"\\");
    json.utf8_chunks().map(spell).collect()
}

/// A statistic that is undefined is printed as C prints it, which is not JSON.
fn without_nan(json: &str) -> String {
    let mended = |line: &str| match line.trim_end_matches(',').rsplit_once(": ") {
        Some((key, "nan" | "-nan" | "inf" | "-inf")) => {
            format!("{key}: null{}", if line.ends_with(',') { "," } else { "" })
        }
        _ => line.into(),
    };
    json.lines().map(mended).collect()
}

fn properties(frame: &Value, is_verbose: bool) -> Properties {
    let mut all = Properties::new();
    let own = frame["properties"].as_object().into_iter().flatten();
    let reported = frame.as_object().into_iter().flatten();
    own.filter(|(key, _)| is_verbose || *key != "signature")
        .chain(reported.filter(|(key, _)| is_verbose && !INCIDENTAL.contains(&key.as_str())))
        .for_each(|(key, value)| flatten(key.clone(), value, &mut all));
    all
}

fn flatten(key: String, value: &Value, all: &mut Properties) {
    match value {
        Value::Object(parts) => {
            parts.iter().for_each(|(part, value)| flatten(format!("{key}.{part}"), value, all))
        }
        Value::String(text) => _ = all.insert(key, text.clone()),
        Value::Null => _ = all.insert(key, String::new()),
        _ => _ = all.insert(key, value.to_string()),
    }
}

/// Which pixels to take.
#[derive(Default, Rex)]
pub enum PixelRegion {
    #[default]
    Whole,
    /// The part of this area that lies in the image.
    Rectangle(Rectangle),
}

/// The type of a sample, in the byte order of the host.
#[derive(Default, Rex)]
pub enum PixelStorageType {
    /// 8 bits, unsigned.
    #[default]
    Char,
    /// 16 bits, unsigned.
    Short,
    /// The same as `Long`.
    #[rex(keyword = "long")]
    Integer,
    /// 32 bits, unsigned.
    Long,
    /// 32 bits, from 0 to 65535.
    Float,
    /// 64 bits, from 0 to 65535.
    Double,
    /// ImageMagick's own, which here is `Short`.
    Quantum,
}

/// What `extract_pixels` takes. The default is the whole image as RGB bytes.
#[derive(Rex)]
pub struct PixelSpec {
    /// The area.
    region: PixelRegion,
    /// The samples of each pixel, in order. `All` is `Rgba`.
    #[rex(default = vec![Channel::Rgb])]
    channels: Vec<Channel>,
    /// The type of each sample.
    storage_type: PixelStorageType,
}

/// Raw pixels.
#[derive(Rex)]
pub struct PixelBuffer {
    /// The samples, pixel by pixel, row by row from the top, and frame by frame. There is no header.
    content: Hash,
    /// As they were asked for.
    channels: Vec<Channel>,
    /// As it was asked for.
    storage_type: PixelStorageType,
}

pub async fn extract_pixels(state: &State, image: Image, spec: PixelSpec) -> Outcome<PixelBuffer> {
    let map =
        keywords::channels(&spec.channels)?.replace("gray", "I").replace("all", "RGBA").replace(',', "");
    let map = map.to_ascii_uppercase();
    ensure!(
        map.chars().all(|it| "RGBACMYKIOP".contains(it)),
        "{map:?} is not made of the letters RGBACMYKIOP"
    );
    let is_ink = map.contains(['C', 'M', 'Y', 'K']);
    ensure!(
        !is_ink || !map.contains(['R', 'G', 'B']),
        "the channels must be either RGB or CMYK, and are {map}"
    );

    // `stream` passes rows on as they are decoded, which in a BMP or an interlaced file is not from the top.
    let mut decode = Command::new(&[]);
    decode.read(image, "").words("+repage");
    if let PixelRegion::Rectangle(area) = &spec.region {
        decode.set("-crop", area)?;
    }
    decode.words(if is_ink { "-colorspace CMYK" } else { "-colorspace sRGB" });
    let plain = decode.words("-alpha set -compress none -strip").job.writes("miff");
    let plain = decode.run(state).await?.file(&plain)?;

    let mut stream = Command::new(&["stream", "-map", &map, "-storage-type", spec.storage_type.keyword()]);
    let samples = stream.job.reads(plain, "miff").writes("raw");
    let content = stream.run(state).await?.file(&samples)?;
    Ok(PixelBuffer { content, channels: spec.channels, storage_type: spec.storage_type })
}
