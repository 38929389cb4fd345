//! Each format and each layout.

use std::process::Command;

use serde_json::{Value, json};

use super::drawing::{Drawing, edge, laid_out, pair, written};
use crate::support::Outcome;
use crate::support::picture::{Picture, RED, WHITE, size};
use crate::support::tools::{Bench, Case};

type Check = Box<dyn FnOnce(&Bench, Value) + Send>;

pub fn cases() -> Vec<Case> {
    [text_formats(), binary_formats(), conversions(), layouts()].into_iter().flatten().collect()
}

/// A red node that says `hello`, with an edge from one of its ports.
fn sample() -> Value {
    let red = json!({ "shape": "Record", "label": { "Text": "<p> hello" }, "styles": ["Filled"], "fill_color": "red" });
    let from = json!({ "node": "a", "port": { "name": "p" } });
    json!({ "nodes": { "a": red, "b": {} }, "edges": [{ "from": from, "to": { "node": "b" } }] })
}

fn text_formats() -> Vec<Case> {
    let formats: [(_, &[_]); _] = [
        ("Canon", &["digraph {", "a:p -> b;"]),
        ("Dot", &["graph [bb=", "pos=\"e,"]),
        ("DotJson", &["\"label\": \"<p> hello\"", "\"tailport\": \"p\"\n"]),
        ("XDotJson", &["\"label\": \"<p> hello\"", "\"tailport\": \"p\"\n"]),
        ("Json0", &["\"rects\":", "\"pos\":"]),
        ("Json", &["\"_ldraw_\":", "\"text\": \"hello\""]),
        ("Eps", &["%!PS-Adobe-3.0 EPSF", "Encoding 104 /h put", "1 0 0 rg"]),
        (
            "PostScript",
            &["%!PS-Adobe-3.0\n", "Encoding 104 /h put", "%%CreationDate: Sat Jan  1 00:00:00 2000"],
        ),
        ("PostScript2", &["%!PS-Adobe-3.0\n", "(hello) alignedtext", "/PAGES pdfmark"]),
        ("Fig", &["#FIG 3.2", "hello\\001"]),
        ("Pic", &[".PS", "\"hello\" at"]),
        ("Plain", &["node a ", "edge a b "]),
        ("PlainExt", &["node a ", "edge a:p b "]),
        ("Pov", &["#version 3.6;", "\"hello\""]),
        ("Svg", &["<svg ", ">hello</text>", "fill=\"red\""]),
        ("Vml", &["<v:shape", "hello</center>"]),
        ("Vrml", &["#VRML V2.0", "# node a"]),
        ("XDot", &["xdotversion=1.7", "5 -hello"]),
        ("XDot12", &["xdotversion=1.2", "5 -hello"]),
        ("XDot14", &["xdotversion=1.4", "5 -hello"]),
    ];
    formats.map(|(format, parts)| written(&format!("format_{format}"), sample(), format, parts)).into()
}

fn binary_formats() -> Vec<Case> {
    let case = |format: &'static str, check: Check| {
        Case::ok(format!("format_{format}"), "render", json!([sample(), "Dot", format]), move |bench, out| {
            assert_eq!(out["format"], format);
            check(bench, out);
        })
    };
    let pictures = [("Gif", "GIF8"), ("Jpeg", "JFIF"), ("Webp", "WEBP")].map(|(format, mark)| {
        case(
            format,
            Box::new(move |bench, out| {
                let (width, height) = size(&bench.bytes(&out));
                assert!((80..100).contains(&width) && (150..160).contains(&height), "{width} by {height}");
                assert!(bench.text(&out).find(mark).unwrap() < 20);
            }),
        )
    });
    let compressed = [("Svgz", ">hello</text>"), ("Vmlz", "hello</center>")].map(|(format, text)| {
        case(
            format,
            Box::new(move |bench, out| {
                let file = bench.sandbox.write("drawing.gz", bench.bytes(&out));
                assert!(
                    Outcome::of(Command::new("gzip").arg("-dc").arg(file)).exits(0).stdout.contains(text)
                );
            }),
        )
    });
    let png = case(
        "Png",
        Box::new(|bench, out| {
            let picture = Picture::of_png(&bench.bytes(&bench.ok("rendered_image", json!([out]))));
            assert_eq!([picture.at(1, 1), picture.at(10, 10)], [WHITE, RED]);
        }),
    );
    let pdf = case(
        "Pdf",
        Box::new(|bench, out| {
            let pdf = bench.ok("rendered_pdf", json!([out]));
            assert_eq!(bench.ok("poppler.plain_text", json!([pdf])), "hello\n\nb\n\n\x0c");
            assert_eq!(
                bench.ok("poppler.pdfinfo", json!([pdf, {}]))["creation_date"],
                "2000-01-01T00:00:00Z"
            );
        }),
    );
    let missing = ["Ascii", "Bmp", "Gd", "Gd2", "Tga", "Tiff"].map(|format| {
        Case::err(
            format!("format_{format}"),
            "render",
            json!([sample(), "Dot", format]),
            "InvalidGraph",
            "cannot write",
        )
    });
    pictures.into_iter().chain(compressed).chain([png, pdf]).chain(missing).collect()
}

fn conversions() -> Vec<Case> {
    let rendered = |format: &str| json!([{ "content": "@file", "format": format }]);
    vec![
        Case::err("svg_is_no_pdf", "rendered_pdf", rendered("Svg"), "InvalidGraph", "is svg, and not pdf"),
        Case::err("json_is_no_image", "rendered_image", rendered("Json"), "InvalidGraph", "not an image"),
    ]
}

fn layouts() -> Vec<Case> {
    const LEAVES: [&str; 4] = ["a", "b", "c", "d"];
    /// How far each leaf is from the hub.
    fn spokes(drawing: &Drawing) -> [f64; 4] {
        let hub = drawing.place("hub");
        LEAVES.map(|leaf| drawing.place(leaf)).map(|(x, y)| (x - hub.0).hypot(y - hub.1))
    }
    fn surrounds_the_hub(drawing: Drawing) {
        let mut sides = LEAVES.map(|leaf| drawing.place(leaf).1 > drawing.place("hub").1).to_vec();
        sides.dedup();
        assert!(
            sides.len() > 1 && spokes(&drawing).iter().all(|length| *length > 20.0),
            "{:?}",
            spokes(&drawing)
        );
    }
    let star = |layout: &str, check: fn(Drawing)| {
        let nodes = json!({ "hub": {}, "a": {}, "b": {}, "c": {}, "d": {} });
        let graph = json!({ "nodes": nodes, "edges": LEAVES.map(|leaf| edge("hub", leaf, json!({}))) });
        laid_out(format!("layout_{layout}"), graph, layout, check)
    };
    let pinned = |layout: &'static str| {
        let mut graph = pair(json!({ "extra": { "notranslate": "true" } }));
        graph["nodes"] = json!({ "a": { "extra": { "pos": "0,0" } }, "b": { "extra": { "pos": "300,40" } } });
        graph["edge_defaults"] = json!({ "extra": { "pos": "0,0 99,99 199,99 300,40" } });
        laid_out(format!("layout_{layout}"), graph, layout, move |drawing| {
            assert_eq!(drawing.place("b"), (300.0, 40.0));
            assert_eq!(drawing.edges()[0]["pos"].as_str().unwrap().contains("199,99"), layout == "Nop2");
        })
    };
    vec![
        star("Dot", |drawing| assert_eq!(LEAVES.map(|leaf| drawing.place(leaf).1), [18.0; 4])),
        star("Neato", surrounds_the_hub),
        star("Fdp", surrounds_the_hub),
        star("Sfdp", surrounds_the_hub),
        star("Circo", surrounds_the_hub),
        star("Twopi", |drawing| assert_eq!(spokes(&drawing).map(f64::round), [72.0; 4])),
        star("Osage", |drawing| assert_eq!(drawing.place("a").1, drawing.place("b").1)),
        star("Patchwork", |drawing| {
            assert!(drawing.get("hub")["shape"] == "box" && spokes(&drawing).iter().all(|it| *it < 80.0))
        }),
        pinned("Nop"),
        pinned("Nop2"),
        Case::err(
            "layout_with_no_positions",
            "render",
            json!([sample(), "Nop", "Svg"]),
            "ProcessFailed",
            "has no position",
        ),
    ]
}
