//! Filters that draw text, and the choice of a font.

use rex::prelude::*;

use crate::basics::{Color, NO_MEDIA};
use crate::process;
use crate::syntax::filter;

/// Text to write on the picture.
#[derive(Rex)]
pub struct DrawTextFilter {
    /// Drawn as written, `%` and `\` included. A newline begins a new line.
    text: String,
    /// Of its left edge, as an expression. The default centres it.
    #[rex(default = "(w-text_w)/2")]
    x: String,
    /// Of its top edge, as an expression. The default centres it.
    #[rex(default = "(h-text_h)/2")]
    y: String,
    /// A TrueType or OpenType font, which comes before `font_family`. Text that it lacks is refused.
    font_file: Option<Media>,
    /// Such as `"DejaVu Serif"` or `"monospace"`. The nearest font that has every letter of the text is taken.
    font_family: Option<String>,
    /// In pixels.
    #[rex(default = 24.0)]
    font_size: f64,
    /// Of the letters.
    #[rex(default = Color { value: "white".into() })]
    font_color: Color,
    /// Of a box behind the text. `None` draws no box.
    box_color: Option<Color>,
    /// The box's margin, in pixels.
    box_border: u64,
}

/// Subtitles to draw into the picture.
#[derive(Rex)]
pub struct SubtitleFilter {
    /// A subtitle file, or a video that has text subtitles. It cannot be left out.
    #[rex(default = NO_MEDIA)]
    subtitles: Media,
    /// Which of its subtitle streams, from 0.
    stream_index: Option<u64>,
    /// Fonts that styles may name, besides those of the image.
    fonts: Vec<Media>,
    /// ASS style fields that override the file's: `"FontName=DejaVu Serif,FontSize=30"`.
    force_style: Option<String>,
}

impl DrawTextFilter {
    pub async fn spell(&self, state: &State, job: &mut Job) -> Outcome<String> {
        let text = validate::lines("text", &self.text)?;
        let font_file = self.font(state, job, &text).await?;
        filter(
            "drawtext",
            &[
                ("expansion", &"none"),
                ("text", &text),
                ("x", &self.x),
                ("y", &self.y),
                ("fontfile", &font_file),
                ("font", &self.font_family),
                ("fontsize", &validate::positive("font_size", self.font_size)?),
                ("fontcolor", &self.font_color),
                ("box", &self.box_color.is_some()),
                ("boxcolor", &self.box_color),
                ("boxborderw", &self.box_border),
            ],
        )
    }

    /// The path of a font that has all of `text`, or `None` where any font of the image will do.
    /// drawtext has no fallback: it draws a box for a missing letter, and ignores a file that is no font.
    async fn font(&self, state: &State, job: &mut Job, text: &str) -> Outcome<Option<String>> {
        let letters = || text.chars().filter(|it| !it.is_whitespace());
        let mut query = Job::new(if self.font_file.is_some() { "fc-query" } else { "fc-match" });
        query.arg("--format=%{file}\n%{charset}\n");
        match self.font_file {
            Some(font) => query.arg("--index=0").reads(font.content, "").accept(&[0, 1]),
            None if text.is_ascii() => return Ok(None),
            None => {
                let family =
                    self.font_family.as_deref().unwrap_or("Sans").replace(['\\', '-', ':', ','], " ");
                let codes: Vec<_> = letters().map(|it| format!("{:x}", u32::from(it))).collect();
                query.arg(format_args!("{family}:charset={}", codes.join(" ")))
            }
        };
        let answer = process::query(state, query).await?.stdout()?.to_owned();
        let (path, ranges) =
            answer.split_once('\n').ok_or_else(|| Fault::invalid("font_file is not a font"))?;
        let ranges: Vec<_> = ranges.split_whitespace().filter_map(range).collect();
        if let Some(letter) = letters().find(|it| !ranges.iter().any(|range| range.contains(&u32::from(*it))))
        {
            let problem = format!("the font cannot draw {letter:?} (U+{:04X})", u32::from(letter));
            return Err(Fault::invalid(problem + ": give a font_file that has every letter of the text"));
        }
        self.font_file.map_or_else(|| Ok(path.into()), |font| process::stored(job, font)).map(Some)
    }
}

/// `20-7e` or `a0`, as fontconfig lists the characters of a font.
fn range(text: &str) -> Option<std::ops::RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(u32::from_str_radix(first, 16).ok()?..=u32::from_str_radix(last, 16).ok()?)
}

impl SubtitleFilter {
    pub async fn spell(&self, state: &State, job: &mut Job) -> Outcome<String> {
        let fonts = match self.fonts.is_empty() {
            true => None,
            false => {
                Some(process::folder(state, job, self.fonts.iter().map(|it| it.content).collect(), "").await?)
            }
        };
        let file = process::stored(job, self.subtitles)?;
        filter(
            "subtitles",
            &[
                ("filename", &file),
                ("si", &self.stream_index),
                ("fontsdir", &fonts),
                ("force_style", &self.force_style),
            ],
        )
    }
}
