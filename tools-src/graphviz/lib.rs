//! `tools.graphviz`: lays out and draws graphs with Graphviz.

#![forbid(unsafe_code)]

mod attributes;
mod edge;
mod graph;
mod node;
mod render;
mod source;
mod syntax;
mod writer;

use rex::prelude::*;
use rex::toolkit::VersionInfo;
use rex::workflow::{BundledRecipe, Tool};

use edge::{Edge, Endpoint};
use graph::Graph;
use render::{LayoutEngine, RenderFormat, RenderedGraph};

pub const TOOL: Tool = Tool {
    name: "graphviz",
    module: api::rex_module,
    recipe: BundledRecipe::new(&[
        "graphviz",
        "libfaketime",
        "fontconfig",
        "fonts-dejavu-core",
        "fonts-liberation",
        "fonts-noto-color-emoji",
        "fonts-noto-core",
        "fonts-wqy-microhei",
    ]),
    policy: include_str!("../../policies/graphviz.json"),
};

rex::tool_error!(GraphvizError(i64), GraphvizErrorKind(InvalidGraph));

/// Lays out and draws graphs with Graphviz, from `Graph` values or from DOT source.
///
/// A field that is `None` leaves the choice to Graphviz. A colour is a name such as `"steelblue"`, or
/// `"#rrggbb"`. Each `extra` holds further attributes by their DOT names, with values as DOT reads them, so
/// that `\l` and `\N` keep their meaning there and nowhere else.
#[rex::module(name = "tools.graphviz", error = GraphvizError)]
mod api {
    use super::*;

    /// Lays out a graph and draws it.
    #[rex::export]
    async fn render(
        state: State,
        graph: Graph,
        layout: LayoutEngine,
        format: RenderFormat,
    ) -> Outcome<RenderedGraph> {
        render::run(&state, writer::write(&graph)?, layout, format).await
    }

    /// Lays out and draws one graph that is written in the DOT language, such as `digraph { a -> b }`.
    #[rex::export]
    async fn render_source(
        state: State,
        source: String,
        layout: LayoutEngine,
        format: RenderFormat,
    ) -> Outcome<RenderedGraph> {
        render::run(&state, source::checked(&source)?, layout, format).await
    }

    /// The DOT source that `render` would draw. No program is started.
    #[rex::export]
    fn dot_source(graph: Graph) -> Outcome<String> {
        writer::write(&graph)
    }

    /// An edge between the nodes with these keys, with no attributes of its own.
    #[rex::export]
    fn edge_between(from: String, to: String) -> Edge {
        Edge {
            from: Endpoint { node: from, port: None },
            to: Endpoint { node: to, port: None },
            ..Edge::default()
        }
    }

    /// A drawing in the format `Pdf`, as an artifact. Any other format is an `Err`.
    #[rex::export]
    fn rendered_pdf(rendered: RenderedGraph) -> Outcome<Pdf> {
        ensure!(
            rendered.format == RenderFormat::Pdf,
            "the drawing is {}, and not pdf",
            rendered.format.keyword()
        );
        Ok(Pdf { content: rendered.content })
    }

    /// A drawing in `Png`, `Jpeg`, `Gif`, `Webp` or `Svg`, as an artifact. Any other format is an `Err`.
    #[rex::export]
    fn rendered_image(rendered: RenderedGraph) -> Outcome<Image> {
        use RenderFormat::{Gif, Jpeg, Png, Svg, Webp};
        let format = rendered.format;
        ensure!(
            matches!(format, Png | Jpeg | Gif | Webp | Svg),
            "the drawing is {}, and not an image",
            format.keyword()
        );
        Ok(Image { content: rendered.content })
    }

    /// The version of Graphviz in the image.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        let mut job = Job::new("dot");
        job.arg("-V");
        job.run(&state).await?.version("version ")
    }
}
