// Draws three diagrams, binds them into a PDF, reads its text back and renders its pages as PNG files.
//
//     rex setup graphviz qpdf poppler
//     rex run examples/diagram-book.rex --out book
import std.artifacts (Image, Pdf);
import std.file (File, from_pdf, write_text);
import std.list (flat_map, range);
import std.result (Failure, collect);
import std.text (lines);
import tools.graphviz as G;
import tools.poppler as P;
import tools.qpdf as Q;

type Book = { book: File, pages: List Image, text: File, titles: List String };

fn font (points: f64) -> Option G.Font =
    Some G.Font { family = Some "Noto Sans", size_points = Some points, color = Some "#1f2937" };

/// What the pages share: A4 on its side, a title at the top, soft boxes and grey arrows.
fn page (title: String, nodes: List (String, G.NodeAttributes), edges: List G.Edge) -> G.Graph =
    G.Graph {
        attributes = G.GraphAttributes {
            label = Some (G.Text "\{title}\n "),
            font = font 26.0,
            size = Some G.GraphSize { width = 8.0, height = Some 6.3 },
            ratio = Some G.Fill,
            extra = { labelloc = "t", viewport = "842,595,1", margin = "0", mindist = "0.2" },
        },
        node_defaults = G.NodeAttributes {
            font = font 14.0,
            shape = Some G.NodeShape.Box,
            styles = Some [G.Rounded, G.Filled],
            outline_color = Some "#64748b",
        },
        edge_defaults = G.EdgeAttributes { font = font 12.0, colors = Some ["#64748b"], arrow_scale = Some 0.8 },
        nodes = dict_from_entries nodes,
        edges,
    };

fn node (color: String, name: String) -> (String, G.NodeAttributes) =
    (name, G.NodeAttributes { fill_color = Some color });

fn arrow (from: String, to: String, attributes: G.EdgeAttributes) -> G.Edge =
    { G.edge_between from to with { attributes } };

fn workflow (diagrams: List String) -> G.Graph =
    let step = \from to call -> arrow from to G.EdgeAttributes { label = Some (G.Text "    \{call}") }
    in page "How this book was made"
        (map (node "#dbeafe") diagrams
            + [node "#fef3c7" "three PDFs"]
            + map (node "#dcfce7") ["book.pdf", "text.txt", "pages/*.png"])
        (map (\diagram -> step diagram "three PDFs" "graphviz.render") diagrams + [
            step "three PDFs" "book.pdf" "qpdf.merge_pdfs",
            step "book.pdf" "text.txt" "poppler.plain_text",
            step "book.pdf" "pages/*.png" "poppler.page_images",
        ]);

fn cycle (title: String, stages: List String) -> G.Graph =
    page title (map (node "#dcfce7") stages)
        (map (\(from, to) -> G.edge_between from to) (zip stages (skip 1 stages + take 1 stages)));

/// Each arrow multiplies by the prime of its colour.
fn divisors (n: i32) -> G.Graph =
    let all = filter (\d -> n % d == 0) (range 1 (n + 1)),
        times = \(prime, color) -> map
            (\d -> arrow (show d) (show (d * prime)) G.EdgeAttributes {
                colors = Some [color],
                label = if d == 1 then Some (G.Text "   × \{prime}") else None,
            })
            (filter (\d -> n % (d * prime) == 0) all)
    in page "The divisors of \{n}" (map (\d -> node "#ede9fe" (show d)) all)
        (flat_map times [(2, "#2563eb"), (3, "#ea580c"), (5, "#16a34a")]);

fn draw (layout: G.LayoutEngine, graph: G.Graph) -> Result Pdf Failure =
    let rendered <- G.render graph layout G.RenderFormat.Pdf in G.rendered_pdf rendered;

fn main() -> Result Book Failure =
    let diagrams <- collect [
            draw G.LayoutEngine.Dot (workflow ["a workflow", "a cycle", "a lattice"]),
            draw G.Circo (cycle "The citric acid cycle" [
                "citrate", "isocitrate", "α-ketoglutarate", "succinyl-CoA", "succinate", "fumarate", "malate",
                "oxaloacetate",
            ]),
            draw G.LayoutEngine.Dot (divisors 180),
        ],
        merged <- Q.merge_pdfs diagrams,
        // These two do not depend on each other, so they run at the same time.
        text <- P.plain_text merged.pdf,
        pages <- P.page_images merged.pdf default
    in Ok {
        book = from_pdf "book.pdf" merged.pdf,
        pages,
        text = write_text "text.txt" text,
        titles = text |> string_split "\f" |> flat_map (\page -> take 1 (lines page)),
    };
