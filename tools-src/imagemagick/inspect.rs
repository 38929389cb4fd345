//! Facts about an image.

use std::collections::BTreeMap;
use std::str::Utf8Chunk;

use rex::prelude::*;
use rex::storage::get_bytes;
use rex::toolkit::text;
use serde_json::Value;

use crate::command::{Command, magick};
use crate::exif_text;
use crate::kind::Kind;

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
    /// As a viewer shows it, and the other functions read it: after any turn that `orientation` asks for.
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
    /// `"TopLeft"` if it is stored upright, another pair of sides if it is not, or `"Undefined"`.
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
    let read = |command: &mut Command| {
        for option in options {
            match option {
                IdentifyOption::Ping if !is_verbose => command.words("-ping"),
                IdentifyOption::Features(distance) => command.set(
                    "-define",
                    format!("json:features={}", validate::nonzero("a distance", *distance)?),
                )?,
                IdentifyOption::Moments => command.words("-define json:moments=true"),
                _ => continue,
            };
        }
        // A frame of an animation may be a patch on a larger canvas.
        let size = if command.kind(image) == Kind::Animation { "%W %H" } else { "%w %h" };
        command.read(image, "").job.pair("-format", format!(r"{size} %z %A\n")).pair("-write", "info:");
        Ok(())
    };
    let (run, frames) = report(state, read, is_verbose).await?;
    let describe = |(frame_index, (line, frame)): (u64, (&str, &Frame))| {
        let [width, height, depth, alpha] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let text = |key| frame.report[key].as_str().unwrap_or_default().to_string();
        let is_on_its_side = ["Left", "Right"].iter().any(|side| text("orientation").starts_with(side));
        let (width, height) = if is_on_its_side { (height, width) } else { (width, height) };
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
            properties: frame.properties.clone(),
        })
    };
    let infos: Option<_> = (0..).zip(run.stdout()?.lines().zip(&frames)).map(describe).collect();
    infos.ok_or_else(|| run.unreadable())
}

pub async fn exif(state: &State, image: Image) -> Outcome<Properties> {
    let read = |command: &mut Command| {
        // The tags of a JPEG come before its pixels.
        let is_jpeg = command.kind(image) == Kind::Jpeg;
        command.job.flag("-ping", is_jpeg);
        command.read(image, "[0]");
        Ok(())
    };
    let (run, frames) = report(state, read, false).await?;
    let Frame { report, properties } = frames.into_iter().next().ok_or_else(|| run.unreadable())?;
    let tag = |(key, value): (String, String)| Some((key.strip_prefix("exif:")?.into(), value));
    // ImageMagick takes this tag out of the properties once it has read it.
    let sides = "TopLeft TopRight BottomRight BottomLeft LeftTop RightTop RightBottom LeftBottom".split(' ');
    let orientation = (1..).zip(sides).find(|(_, name)| report["orientation"] == *name);
    let orientation = orientation.map(|(number, _)| ("Orientation".into(), number.to_string()));
    Ok(properties.into_iter().filter_map(tag).chain(orientation).collect())
}

struct Frame {
    report: Value,
    properties: Properties,
}

/// A report on each frame that `read` reads. It is JSON, in which no property can pass for another.
async fn report(
    state: &State,
    read: impl Fn(&mut Command) -> Outcome,
    is_verbose: bool,
) -> Outcome<(Run, Vec<Frame>)> {
    let build = |command: &mut Command| {
        read(command)?;
        // One pixel, to carry the EXIF data.
        let carrier = command.job.output("jpg");
        command.words("( -clone 0 -sample 1x1! -write").words(&format!("{carrier} +delete )"));
        if !is_verbose {
            // Statistics cannot be turned off, but take no time for one pixel.
            command.words("-sample 1x1!");
        }
        Ok((carrier, command.job.writes("json")))
    };
    let (run, (carrier, json)) = magick(state, build).await?;
    let json = get_bytes(&state.store, run.file(&json)?).await?;
    let reports: Vec<Value> = serde_json::from_str(&without_nan(&spelled_out(&json)))
        .map_err(|error| Fault::unexpected(format!("cannot read ImageMagick's report: {error}")))?;
    let frame = |report: &Value| Frame { properties: properties(report, is_verbose), report: report.clone() };
    let mut frames: Vec<_> = reports.iter().map(|report| frame(&report["image"])).collect();
    if let Some(first) = frames.first_mut() {
        exif_text::restore(&mut first.properties, &get_bytes(&state.store, run.file(&carrier)?).await?);
    }
    Ok((run, frames))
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
