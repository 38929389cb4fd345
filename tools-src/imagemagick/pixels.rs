//! The raw samples of an image.

use rex::prelude::*;

use crate::appearance::Colors;
use crate::basics::{FrameSelection, Rectangle};
use crate::command::{Command, PREPARED, magick_twice};
use crate::keywords::{self, Channel};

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
    let build = |command: &mut Command| {
        command.colors = if is_ink { Colors::Any } else { Colors::Srgb };
        command.keeps_samples = true;
        command.read_as_seen(image, &FrameSelection::All)?.words("+repage");
        if let PixelRegion::Rectangle(area) = &spec.region {
            command.set("-crop", area)?;
        }
        if !map.contains(['A', 'O']) {
            command.on_white();
        }
        command.words(if is_ink { "-colorspace CMYK" } else { "-colorspace sRGB" });
        command.words("-alpha set -strip").then("stream").set("-map", &map)?;
        Ok(command.set("-storage-type", spec.storage_type.keyword())?.words(PREPARED).job.writes("raw"))
    };
    let (run, samples) = magick_twice(state, build).await?;
    let content = run.file(&samples)?;
    Ok(PixelBuffer { content, channels: spec.channels, storage_type: spec.storage_type })
}
