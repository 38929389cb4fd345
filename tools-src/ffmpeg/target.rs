//! What an encoding can hold of a picture, and the filters that make the rest look right without it.

use rex::prelude::*;

use crate::encoder::{StreamEncoding, VideoEncodeOption, VideoEncoding};
use crate::filter::MediaFilter;
use crate::filter::video::VideoFilter;
use crate::picture::{Hdr, Picture, has_alpha};

/// Encoders of images, whose viewers take pixels to be square.
const IMAGES: [&str; 11] =
    ["png", "apng", "mjpeg", "gif", "libwebp", "libwebp_anim", "tiff", "bmp", "pam", "ppm", "qoi"];
/// Encoders that keep more than 8 bits, and say how they are meant.
const WITH_HDR: [&str; 11] = [
    "libx264",
    "libx265",
    "libsvtav1",
    "libaom-av1",
    "librav1e",
    "libvpx-vp9",
    "prores",
    "prores_ks",
    "ffv1",
    "v210",
    "rawvideo",
];
const WITHOUT_ALPHA: [&str; 13] = [
    "libx264",
    "libx264rgb",
    "libx265",
    "libsvtav1",
    "libaom-av1",
    "librav1e",
    "dnxhd",
    "mpeg1video",
    "mpeg2video",
    "mpeg4",
    "libtheora",
    "mjpeg",
    "ppm",
];
/// Encoders that refuse a side of odd length where pixels share their colour.
const EVEN_SIDED: [&str; 3] = ["libx264", "libx265", "libsvtav1"];
/// Formats that give each frame a time of its own.
const TIMED: [&str; 4] = ["mp4", "mov", "matroska", "webm"];

/// Filters with which a workflow sees to these matters itself.
const OWN_COLOURS: [&str; 5] = ["zscale", "tonemap", "colorspace", "lut3d", "setparams"];
const OWN_ALPHA: [&str; 3] = ["alphaextract", "extractplanes", "premultiply"];
const OWN_FIELDS: [&str; 9] =
    ["yadif", "bwdif", "w3fdif", "estdif", "fieldmatch", "pullup", "separatefields", "fieldorder", "idet"];

/// White shows through, as on a page. `premultiply` puts a picture on black, so it is given the negative.
pub const ON_WHITE: &str = "format=gbrap|gbrap16le,negate,premultiply=inplace=1,negate,format=gbrp|gbrp16le";

pub struct Target {
    codec: String,
    pub pixel_format: Option<String>,
    pub keeps_hdr: bool,
    pub keeps_alpha: bool,
    pub keeps_fields: bool,
    /// Whether each frame may keep its own time.
    keeps_times: bool,
    /// Whether the workflow says how frames are timed.
    pub has_rate: bool,
}

impl Target {
    /// `None` unless the stream is encoded as video.
    pub fn of(encoding: &StreamEncoding, format: &str) -> Option<Self> {
        match encoding {
            StreamEncoding::Video(video) if !encoding.is_copy() => Some(Self::new(video, format)),
            _ => None,
        }
    }

    /// `format` is the container's name.
    pub fn new(video: &VideoEncoding, format: &str) -> Self {
        use VideoEncodeOption::*;
        let codec = video.codec.keyword();
        let (mut pixel_format, mut is_opaque, mut keeps_fields, mut has_rate) = (None, false, false, false);
        for option in &video.options {
            match option {
                PixelFormat(name) => pixel_format = Some(name.clone()),
                EncoderOption(it) if it.name == "pix_fmt" => pixel_format = Some(it.value.clone()),
                EncoderOption(it) if it.name == "flags" => keeps_fields |= it.value.contains("ildct"),
                EncoderOption(it) => has_rate |= matches!(&*it.name, "r" | "fps_mode" | "enc_time_base"),
                FrameRate(_) => has_rate = true,
                // Of ProRes, only 4444 has alpha. The profiles 4 and 5 are its numbers.
                Profile(name) => is_opaque = codec.starts_with("prores") && !name.starts_with(['4', '5']),
                _ => {}
            }
        }
        is_opaque |= WITHOUT_ALPHA.contains(&codec);
        is_opaque |= codec.starts_with("libvpx") && !matches!(format, "webm" | "matroska");
        Self {
            codec: codec.into(),
            keeps_hdr: WITH_HDR.contains(&codec) && pixel_format.as_deref().is_none_or(is_deep),
            keeps_alpha: !is_opaque && pixel_format.as_deref().is_none_or(has_alpha),
            keeps_fields,
            has_rate,
            keeps_times: !has_rate && TIMED.contains(&format),
            pixel_format,
        }
    }

    /// Takes account of what the workflow's own filters do on the way.
    pub fn after<'a>(mut self, filters: impl IntoIterator<Item = &'a MediaFilter> + Clone) -> Self {
        for filter in filters.clone() {
            if let MediaFilter::Video(VideoFilter::PixelFormat(format)) = filter {
                self.pass_through(format);
            }
        }
        for name in filters.into_iter().filter_map(MediaFilter::name) {
            self.keeps_hdr |= OWN_COLOURS.contains(&name);
            self.keeps_alpha |= OWN_ALPHA.contains(&name);
            self.keeps_fields |= OWN_FIELDS.contains(&name);
        }
        self
    }

    /// Takes account of a conversion to this pixel format on the way.
    pub fn pass_through(&mut self, pixel_format: &str) {
        self.keeps_hdr &= is_deep(pixel_format);
        self.keeps_alpha &= has_alpha(pixel_format);
    }

    /// The filters that go before all others: those of `frames`, and then of `colours`.
    pub fn prepare(&self, picture: &Picture) -> Vec<String> {
        [self.frames(picture), self.colours(picture)].concat()
    }

    pub fn is_image(&self) -> bool {
        IMAGES.contains(&&*self.codec)
    }

    /// Makes whole frames, of the right shape.
    pub fn frames(&self, picture: &Picture) -> Vec<String> {
        let mut filters = self.deinterlace(picture);
        if picture.pixel_shape.is_some() && self.is_image() {
            filters.push("scale=w='round(iw*max(sar,1))':h='round(ih/min(sar,1))',setsar=1".into());
        }
        filters
    }

    pub fn deinterlace(&self, picture: &Picture) -> Vec<String> {
        let is_due = picture.is_interlaced && !self.keeps_fields;
        is_due.then(|| "bwdif=mode=send_frame:deint=interlaced".into()).into_iter().collect()
    }

    /// Does without HDR and transparency. These are slow, so they best follow a filter that drops frames.
    pub fn colours(&self, picture: &Picture) -> Vec<String> {
        let mut filters = self.tone_map(picture);
        if picture.has_alpha && !self.keeps_alpha {
            filters.push(ON_WHITE.into());
        }
        filters
    }

    pub fn tone_map(&self, picture: &Picture) -> Vec<String> {
        let Some(Hdr { transfer, primaries, matrix }) = picture.hdr.as_ref().filter(|_| !self.keeps_hdr)
        else {
            return vec![];
        };
        let steps = [
            &format!("setparams=color_trc={transfer}:color_primaries={primaries}:colorspace={matrix}"),
            // zscale takes no side of odd length where pixels share their colour.
            "format=yuv444p16le",
            // ITU-R BT.2408 puts the white of paper at 203 nits. All up to 70% of that stays as it is.
            "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.7:peak=10:desat=0",
            "zscale=t=bt709:m=bt709:r=tv:dither=ordered,format=yuv444p",
            "sidedata=delete:type=MASTERING_DISPLAY_METADATA,sidedata=delete:type=CONTENT_LIGHT_LEVEL",
        ];
        steps.map(String::from).into()
    }

    /// The filters that go after all others. `label` must be unique in the graph.
    pub fn finish(&self, picture: &Picture, label: &str) -> Vec<String> {
        let codec = &*self.codec;
        let is_flattened = picture.has_alpha && !self.keeps_alpha;
        let is_rgb = is_flattened || ["rgb", "bgr", "gbr"].iter().any(|it| picture.pixel_format.contains(it));
        let mut filters = vec![];
        // JPEG and WebP have only this matrix. In video it must be stated, or a player guesses from the size.
        if matches!(codec, "mjpeg" | "libwebp" | "libwebp_anim") || (is_rgb && EVEN_SIDED.contains(&codec)) {
            filters.push("scale=out_color_matrix=bt601".into());
        }
        let is_remade = is_flattened || (picture.hdr.is_some() && !self.keeps_hdr);
        let is_halved = match &self.pixel_format {
            Some(format) => ["420", "422", "nv12", "p010"].iter().any(|it| format.contains(it)),
            None => codec == "libsvtav1" || (is_remade && picture.pixel_format.contains("420")),
        };
        if EVEN_SIDED.contains(&codec) {
            // With no sizes, crop takes off only what the pixel format cannot hold.
            filters.push(if is_halved { "crop=trunc(iw/2)*2:trunc(ih/2)*2" } else { "crop" }.into());
        }
        if is_halved && self.pixel_format.is_none() && is_remade && !self.is_image() {
            filters.push("format=yuv420p".into());
        }
        if codec == "gif" && picture.has_alpha && self.pixel_format.is_none() {
            // The encoder's fixed palette has no transparent entry.
            let sample = format!("split[{label}.all][{label}.sample];[{label}.sample]");
            let palette = format!("palettegen=stats_mode=single[{label}.palette]");
            filters.push(format!("{sample}{palette};[{label}.all][{label}.palette]paletteuse=new=1"));
        }
        filters
    }

    /// Adds what the encoder needs to be told. The workflow's own options follow, and so have the last word.
    pub fn add_options(&self, job: &mut Job, picture: &Picture, stream: &str) {
        if self.codec == "libvpx" && picture.has_alpha && self.keeps_alpha {
            job.pair(&format!("-auto-alt-ref{stream}"), 0);
        }
        if picture.is_cover && !self.is_image() {
            // It is video now, and no format takes that for a cover.
            job.pair(&format!("-disposition{stream}"), 0);
        }
        if picture.is_variable && self.keeps_times && matches!(&*self.codec, "libx264" | "libx265") {
            // With B-frames an MP4 ends early, where its last frames are held for long.
            job.pair(&format!("-bf{stream}"), 0).pair(&format!("-enc_time_base{stream}"), "filter");
        }
    }
}

/// Whether a pixel format has more than 8 bits of brightness, as `yuv420p10le` and `p010le` do.
fn is_deep(format: &str) -> bool {
    ["p10", "p12", "p14", "p16", "p010", "p016"].iter().any(|depth| format.contains(depth))
}
