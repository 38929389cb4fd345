//! Fonts and text. `-annotate` has one font and no shaping; Pango has all fonts, but only makes new images.

use rex::prelude::*;

use crate::basics::{Color, Point};
use crate::command::Command;

/// The fonts that are tried, in order, for text that names none, each with the ranges that it has glyphs for.
const FONTS: [(&str, &str); 2] = [
    (
        "DejaVu-Sans",
        "\t-\n -~\u{a0}-\u{2e9}\u{300}-\u{34f}Ά-ԥԱ-ևႠ-ჼḀ-ỻἀ-῾\u{2000}-⁞⁰-₵₸-₺₽-₽℀-℉ℋ-ⅉ⅐-ↅ←-⌑①-⑩─-⚜✁-➾",
    ),
    (
        "WenQuanYi-Micro-Hei",
        "\t-\n -~\u{a0}-ſΆ-ώЀ-ԓẠ-ỹ–-„†-•‥-‧←-⇿①-⒵\u{3000}-〗ぁ-ゔァ-ヶ・-ヾㄅ-ㄩㄱ-ㆎ一-鿃가-힣！-～｡-ﾟ",
    ),
];

/// Scripts that are written from right to left, or whose letters join or change places.
const SHAPED: &str = "\u{590}-\u{dff}\u{f00}-\u{109f}\u{1780}-\u{18af}\u{fb1d}-\u{fdff}\u{fe70}-\u{fefc}";

/// `ranges` is a run of `a-z`.
fn holds(ranges: &str, character: char) -> bool {
    let (firsts, lasts) = (ranges.chars().step_by(3), ranges.chars().skip(2).step_by(3));
    firsts.zip(lasts).any(|(first, last)| (first..=last).contains(&character))
}

impl Command {
    pub fn font(&mut self, font: Hash) -> &mut Self {
        self.has_font = true;
        self.file("-font", font, "ttf")
    }

    pub fn font_name(&mut self, name: &str) -> Outcome<&mut Self> {
        self.has_font = true;
        let name = validate::word("a font's name", validate::operand("a font's name", name.trim())?, " -")?;
        self.set("-font", name.replace(' ', "-"))
    }

    /// Picks a font for the text unless one was named, refuses what would not come out right, and gives it back.
    pub fn prepare_text(&mut self, text: &str) -> Outcome<String> {
        let text = validate::lines("text", text)?;
        let refusal =
            |reason: &str| Fault::unsupported(format!("{text:?} {reason}; `text_image` can draw it"));
        if text.chars().any(|it| holds(SHAPED, it)) {
            return Err(refusal("is in a script that needs shaping, which ImageMagick does not do here"));
        }
        if !self.has_font {
            let font = FONTS.iter().find(|(_, ranges)| text.chars().all(|it| holds(ranges, it)));
            let (font, _) =
                font.ok_or_else(|| refusal("is in none of the default fonts, so it needs a `FontName`"))?;
            self.set("-font", font)?;
        }
        Ok(text)
    }

    pub fn annotate(&mut self, at: &Point, text: &str) -> Outcome<&mut Self> {
        let text = self.prepare_text(text)?;
        let (x, y) = (validate::finite("x", at.x)?, validate::finite("y", at.y)?);
        Ok(self.words("-annotate").text(&format!("{x:+}{y:+}"), &text))
    }

    /// Adds a frame of centred text, wrapped at `width`.
    pub fn typeset(&mut self, text: &str, style: &TextImageOptions) -> Outcome<&mut Self> {
        self.color("-fill", &style.color)?.color("-background", &style.background)?;
        // Only at a density of 96 do lines wrap at the image's own width, and there a pixel is 3/4 of a point.
        self.words("-density 96")
            .set("-pointsize", validate::positive("point_size", style.point_size)? * 0.75)?;
        match style.width {
            Some(width) => self.set("-size", format!("{}x", validate::nonzero("width", width)?))?,
            None => self.words("+size"),
        };
        // The text goes in a define, which is taken as it is. In a file's name, `[0]` and `*` would be syntax.
        let text = Some(validate::lines("text", text)?).filter(|text| !text.is_empty()).unwrap_or(" ".into());
        self.job.pair("-define", format!("rex:text={text}")).pair("-font", "DejaVu Sans");
        self.words("-define pango:markup=false -define pango:wrap=word-char -define pango:align=center");
        Ok(self.words("pango:%[rex:text] +size +density"))
    }
}

/// How `text_image` sets its text.
#[derive(Rex)]
pub struct TextImageOptions {
    /// The size of the letters in pixels.
    #[rex(default = 24.0)]
    pub point_size: f64,
    /// The colour of the letters.
    #[rex(default = Color::named("black"))]
    pub color: Color,
    /// The colour behind them.
    #[rex(default = Color::named("none"))]
    pub background: Color,
    /// The image's width, at which lines wrap. With `None` it is as wide as the longest line.
    pub width: Option<u64>,
}
