//! Reads an image as a viewer shows it: upright, in its true colours, and with each frame whole.

use rex::prelude::*;

use crate::basics::FrameSelection;
use crate::command::Command;
use crate::findings;
use crate::kind::Kind;

/// Ghostscript's package brings it.
const SRGB_PROFILE: &str = "/usr/share/color/icc/ghostscript/srgb.icc";

/// What becomes of the colours of an image that is not in sRGB.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Colors {
    /// They are converted, so that images and named colours can be mixed, and any format shows them rightly.
    #[default]
    Srgb,
    /// An RGB profile stays with its pixels. Ink is converted.
    AnyRgb,
    /// They stay as they are.
    Any,
}

impl Command {
    /// Adds these frames to the list.
    pub fn read_as_seen(&mut self, image: Image, frames: &FrameSelection) -> Outcome<&mut Self> {
        let path = self.words("(").path(image);
        self.read_upright(image, &path, frames)?.remove_pdf_alpha(image).settle(image);
        Ok(self.words(")"))
    }

    /// Reads the image from `path` into a list that is empty, and turns it upright.
    pub fn read_upright(&mut self, image: Image, path: &str, frames: &FrameSelection) -> Outcome<&mut Self> {
        let kind = self.kind(image);
        if kind == Kind::Pdf && !self.has_colorspace {
            // ImageMagick would draw a document that so much as mentions ink in CMYK, and convert that crudely.
            self.words("-colorspace sRGB");
        }
        // A frame of an animation is drawn over those before it, so they must all be read.
        if kind == Kind::Animation && !matches!(frames, FrameSelection::All | FrameSelection::Frame(0)) {
            self.job.arg(path);
            self.words("-coalesce -write mpr:frames -delete 0--1").read_frames("mpr:frames", frames)?;
        } else {
            self.read_frames(path, frames)?.job.flag("-coalesce", kind == Kind::Animation);
        }
        Ok(self.hide_location(image).words("-auto-orient"))
    }

    pub fn read_frames(&mut self, path: &str, frames: &FrameSelection) -> Outcome<&mut Self> {
        match frames {
            FrameSelection::All => self.job.arg(path),
            frames => self.job.arg(format!("{path}[{}]", frames.spelled()?)),
        };
        Ok(self)
    }

    /// Ghostscript leaves the paper clear.
    pub fn remove_pdf_alpha(&mut self, image: Image) -> &mut Self {
        if self.kind(image) == Kind::Pdf { self.on_white() } else { self }
    }

    /// Gives gray frames room for colour. Some operators would turn the colours that they add to gray.
    pub fn in_color(&mut self) -> &mut Self {
        if self.colors == Colors::Srgb && !self.has_colorspace {
            self.words("-colorspace sRGB")
        } else {
            self
        }
    }

    /// Lays the frames on white. The background colour stays as the workflow set it.
    pub fn on_white(&mut self) -> &mut Self {
        self.words("-background white -alpha remove");
        match &self.background {
            Some(color) => self.job.pair("-background", color),
            None => self.job.arg("+background"),
        };
        self
    }

    /// Brings the colours and the compression of the frames of `image` to what the command needs.
    pub fn settle(&mut self, image: Image) -> &mut Self {
        let (kind, path) = (self.kind(image), self.path(image));
        let is_unusual = self.findings.unusual_colors.contains(&path);
        if self.colors == Colors::Srgb || is_unusual {
            // The first converts an image that has a profile, and only tags one that has none.
            self.apply_profile(SRGB_PROFILE).words("+profile icc");
        }
        if is_unusual {
            self.words("-colorspace sRGB");
        } else if self.colors != Colors::Any {
            self.report(findings::COLORSPACE, &path, "%[colorspace]");
        }
        self.settle_compression(kind, &path);
        if !self.keeps_samples {
            // An encoder would go by the type that was read, such as gray, whatever has been added since.
            self.words("-set type Undefined");
        }
        if self.findings.shallow.contains(&path) {
            // A scan of one bit would pass that on, with a fax's compression, to all that is made of it.
            self.words("-set depth 8 -set compress Zip");
        } else if !self.keeps_samples {
            self.report(findings::DEPTH, &path, "%z");
        }
        self
    }

    /// A profile is read as an image is, so it too would be cut to the area of an `Extract`.
    pub fn apply_profile(&mut self, path: &str) -> &mut Self {
        self.job.flag("+extract", self.extract.is_some());
        self.job.pair("-profile", path).option("-extract", self.extract.as_ref());
        self
    }

    /// Frames are written with the compression that they were read with. A PDF stores most kinds all but raw.
    fn settle_compression(&mut self, kind: Kind, path: &str) -> &mut Self {
        match kind {
            _ if !self.writes_pdf => self,
            Kind::Jpeg => self,
            Kind::OtherLossy => self.words("-set compress JPEG"),
            Kind::Tiff if !self.findings.uncompressed.contains(path) => {
                self.report(findings::COMPRESSION, path, "%C")
            }
            _ => self.words("-set compress Zip"),
        }
    }

    /// Prints a line about each frame, for `Findings`.
    fn report(&mut self, topic: &str, path: &str, escape: &str) -> &mut Self {
        self.job.pair("-format", format!(r"{topic} {path} {escape}\n"));
        self.words("-write info: +format")
    }
}
