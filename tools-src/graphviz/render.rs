//! Runs `dot`.

use rex::prelude::*;

/// How nodes are placed.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum LayoutEngine {
    /// In ranks, for flows and hierarchies.
    Dot,
    /// By springs, for networks of up to about a thousand nodes.
    Neato,
    /// By forces, with clusters.
    Fdp,
    /// By forces, for very large networks.
    Sfdp,
    /// On circles.
    Circo,
    /// In rings round a root.
    Twopi,
    /// In rows, cluster by cluster.
    Osage,
    /// As a tree map, by the `area` of each node.
    Patchwork,
    /// At the `pos` of each node, in points.
    Nop,
    /// The same, and keeps the `pos` of each edge too.
    Nop2,
}

/// The kind of file to write. `Ascii`, `Bmp`, `Gd`, `Gd2`, `Tga` and `Tiff` are not in the packaged Graphviz.
#[derive(Clone, Copy, PartialEq, Rex)]
#[rex(keywords = "lower")]
pub enum RenderFormat {
    Ascii,
    Bmp,
    /// DOT, tidied but not laid out.
    Canon,
    /// DOT with positions.
    Dot,
    /// JSON with no layout.
    #[rex(keyword = "dot_json")]
    DotJson,
    Eps,
    /// For xfig.
    Fig,
    Gd,
    Gd2,
    Gif,
    Jpeg,
    /// JSON with positions and drawing operations.
    Json,
    /// JSON with positions.
    Json0,
    Pdf,
    /// For troff. Its text must be ASCII, with no double quote or backslash.
    Pic,
    /// A line of text for each node and edge.
    Plain,
    /// `Plain` with ports.
    #[rex(keyword = "plain-ext")]
    PlainExt,
    Png,
    #[rex(keyword = "ps")]
    PostScript,
    /// PostScript with notes for a PDF converter. Its text must be Latin-1, and its fonts PostScript's own.
    #[rex(keyword = "ps2")]
    PostScript2,
    /// For POV-Ray. Its text cannot hold a double quote or a backslash.
    Pov,
    Svg,
    /// SVG, compressed with gzip.
    Svgz,
    Tga,
    Tiff,
    Vml,
    /// VML, compressed with gzip.
    Vmlz,
    /// A scene without the picture files that would label its nodes.
    Vrml,
    Webp,
    /// DOT with positions and drawing operations.
    XDot,
    #[rex(keyword = "xdot1.2")]
    XDot12,
    #[rex(keyword = "xdot1.4")]
    XDot14,
    /// JSON with no new layout, and with the drawing operations that the source holds.
    #[rex(keyword = "xdot_json")]
    XDotJson,
}

impl RenderFormat {
    /// Refuses what Graphviz would fail on, or would write wrongly with no complaint.
    fn can_draw(self, source: &str) -> Outcome {
        use RenderFormat::{Ascii, Bmp, Gd, Gd2, Pic, PostScript2, Pov, Tga, Tiff};
        let name = self.keyword();
        ensure!(
            !matches!(self, Ascii | Bmp | Gd | Gd2 | Tga | Tiff),
            "the packaged Graphviz cannot write {name}: choose Svg, Pdf or Png, which tools.imagemagick converts"
        );
        let beyond = |last: char| source.chars().find(|it| *it > last);
        let escaped =
            || [(r#"\""#, '"'), (r"\\", '\\')].iter().find(|it| source.contains(it.0)).map(|it| it.1);
        let lost = match self {
            PostScript2 => beyond('\u{ff}'),
            Pic => beyond('\u{7f}').or_else(escaped),
            Pov => escaped(),
            _ => None,
        };
        ensure!(
            lost.is_none(),
            "Graphviz cannot write {:?} in {name}: choose Svg or Pdf",
            lost.unwrap_or_default()
        );
        Ok(())
    }
}

/// A drawing. `rendered_pdf` and `rendered_image` make artifacts of it.
#[derive(Rex)]
pub struct RenderedGraph {
    /// The file's bytes in the store.
    #[rex(default = Hash::from_bytes([0; 32]))]
    pub content: Hash,
    /// The format that was asked for.
    #[rex(default = RenderFormat::Svg)]
    pub format: RenderFormat,
    /// What Graphviz worked around, such as an unknown colour. Empty if there was nothing.
    warnings: String,
}

pub async fn run(
    state: &State,
    source: String,
    layout: LayoutEngine,
    format: RenderFormat,
) -> Outcome<RenderedGraph> {
    format.can_draw(&source)?;
    // Graphviz's own PostScript has only Latin-1 letters and no fonts, so cairo writes that too.
    let printed = matches!(format, RenderFormat::Pdf | RenderFormat::PostScript | RenderFormat::Eps);
    let mut job = Job::new("dot");
    if printed {
        job.freeze_clock();
    }
    job.joined("-K", [layout.keyword()]).arg(format!(
        "-T{}{}",
        format.keyword(),
        if printed { ":cairo" } else { "" }
    ));
    let (input, output) = (job.input_bytes(source, "gv"), job.output(""));
    job.pair("-o", &output).arg(input);
    let run = job.run(state).await?;
    let (content, warnings) = (run.file(&output)?, run.message());
    if !warnings.is_empty() {
        state.warn(&warnings);
    }
    Ok(RenderedGraph { content, format, warnings })
}
