//! The attributes of nodes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::drawing::{drawn, each, laid_out, numbers, points};
use crate::support::tools::Case;

const SHAPES: &str = "Box Polygon Ellipse Circle Point Egg Triangle PlainText Plain Diamond Trapezium Parallelogram House
    Pentagon Hexagon Septagon Octagon DoubleCircle DoubleOctagon TripleOctagon InvertedTriangle=invtriangle
    InvertedTrapezium=invtrapezium InvertedHouse=invhouse Square Star Underline Cylinder Note Tab Folder
    ThreeDimensionalBox=box3d Component Promoter CodingSequence=cds Terminator UntranslatedRegion=utr PrimerSite
    RestrictionSite FivePrimeOverhang=fivepoverhang ThreePrimeOverhang=threepoverhang NoOverhang=noverhang Assembly
    Signature Insulator RiboSite RnaStability=rnastab ProteaseSite ProteinStability=proteinstab
    ReversePromoter=rpromoter RightArrow=rarrow LeftArrow=larrow LeftPromoter=lpromoter Record RoundedRecord=Mrecord";

/// Each variant of a table like `SHAPES`, and its name in DOT.
pub fn spellings(table: &'static str) -> impl Iterator<Item = (&'static str, String)> {
    let spelled = |word: &'static str| {
        word.split_once('=').map_or((word, word.to_lowercase()), |(it, dot)| (it, dot.into()))
    };
    table.split_whitespace().map(spelled)
}

pub fn cases() -> Vec<Case> {
    vec![shapes(), styles(), sizes(), polygons(), details()]
}

/// All stand on one spot, so that two outlines are equal only if their shapes are.
fn shapes() -> Case {
    let nodes = Value::from_iter(spellings(SHAPES).map(|(shape, _)| (shape, json!({ "shape": shape }))));
    let defaults = json!({ "label": { "Text": "x" }, "polygon": { "sides": 9 }, "extra": { "pos": "0,0" } });
    laid_out("every_shape", json!({ "nodes": nodes, "node_defaults": defaults }), "Nop", |drawing| {
        let mut outlines = BTreeMap::new();
        for (shape, name) in spellings(SHAPES) {
            let node = drawing.get(shape);
            assert_eq!(node["shape"], name);
            assert_eq!(
                outlines.insert(format!("{} {}", node["_draw_"], node["width"]), shape),
                None,
                "{shape}"
            );
        }
    })
}

fn styles() -> Case {
    let styles = ["Filled", "Invisible", "Diagonals", "Rounded", "Dashed", "Dotted", "Solid", "Bold"];
    let mut nodes = Value::from_iter(styles.map(|style| (style, json!({ "styles": [style] }))));
    nodes["both"] = json!({ "styles": ["Dotted", "Filled"] });
    let defaults = json!({ "shape": "Box", "outline_color": "red", "fill_color": "blue" });
    drawn("every_node_style", json!({ "nodes": nodes, "node_defaults": defaults }), |drawing| {
        let drawn = |node: &str, field| {
            Value::from_iter(each(&drawing.get(node)["_draw_"], field).into_iter().cloned())
        };
        assert_eq!(drawn("Filled", "color"), json!(["#ff0000", "#0000ff"]));
        assert_eq!(drawn("Solid", "color"), json!(["#ff0000"]));
        assert_eq!(drawn("Invisible", "op"), json!([]));
        assert!(
            drawn("Diagonals", "op").to_string().contains('L')
                && drawn("Rounded", "op").to_string().contains('b')
        );
        for (node, style) in
            [("Dashed", "dashed"), ("Dotted", "dotted"), ("Solid", "solid"), ("Bold", "setlinewidth(2)")]
        {
            assert_eq!(drawn(node, "style")[0], style);
        }
        assert_eq!(
            (&drawn("both", "style")[0], &drawn("both", "color")[1]),
            (&json!("dotted"), &json!("#0000ff"))
        );
    })
}

fn sizes() -> Case {
    let sized = |sizing: &str| json!({ "size": { "width": 0.25, "height": 2, "sizing": sizing } });
    let nodes = Value::from_iter(["AtLeast", "Fixed", "FixedShape"].map(|sizing| (sizing, sized(sizing))));
    let graph = json!({ "nodes": nodes, "node_defaults": { "shape": "Box" } });
    Case::ok("every_sizing", "render", json!([graph, "Dot", "Json"]), |bench, out| {
        let drawing = super::drawing::Drawing(bench.text(&out).parse().unwrap());
        for (name, outline_grows, room_grows) in
            [("AtLeast", true, true), ("Fixed", false, false), ("FixedShape", false, true)]
        {
            let node = drawing.get(name);
            let corners = points(&node["_draw_"]);
            assert_eq!((corners[0].0 - corners[1].0).abs() > 19.0, outline_grows, "{name}");
            assert_eq!(
                (numbers(&node["width"])[0] > 0.25, &node["height"]),
                (room_grows, &json!("2")),
                "{name}"
            );
        }
    })
}

fn polygons() -> Case {
    let options = json!({
        "regular": { "regular": true, "sides": 7, "peripheries": 3 }, "turned": { "orientation_degrees": 45 },
        "distorted": { "distortion": 1 }, "skewed": { "skew": 1 },
    });
    let nodes = options.as_object().unwrap().iter().map(|(name, it)| (name, json!({ "polygon": it })));
    let graph = json!({ "nodes": Value::from_iter(nodes), "node_defaults": { "shape": "Polygon" } });
    drawn("polygons", graph, |drawing| {
        let corners = |name: &str| points(&drawing.get(name)["_draw_"]);
        let regular = drawing.get("regular");
        assert_eq!((each(&regular["_draw_"], "points").len(), corners("regular").len()), (3, 7));
        assert!((numbers(&regular["width"])[0] - numbers(&regular["height"])[0]).abs() < 0.01);
        assert!(corners("turned").iter().any(|(x, _)| (x - drawing.place("turned").0).abs() < 0.1));
        // The corners run from the top right, anticlockwise.
        let (distorted, skewed) = (corners("distorted"), corners("skewed"));
        assert!(distorted[0].0 > distorted[3].0 && distorted[1].0 < distorted[2].0, "{distorted:?}");
        assert!(skewed[0].0 > skewed[3].0 && skewed[1].0 > skewed[2].0, "{skewed:?}");
    })
}

fn details() -> Case {
    let node = json!({
        "font": { "family": "Noto Sans", "size_points": 9.5, "color": "#123456" },
        "external_label": { "Text": "beside" }, "extra": { "penwidth": "3", "label": "\\N!\\l" },
    });
    drawn("node_details", json!({ "nodes": { "a": node } }), |drawing| {
        let (outline, words) = (&drawing.get("a")["_draw_"], &drawing.get("a")["_ldraw_"]);
        assert_eq!(each(words, "text"), ["a!", "beside"]);
        assert_eq!(
            ["face", "color", "align"].map(|field| each(words, field)[0]),
            ["Noto Sans", "#123456", "l"]
        );
        assert_eq!(
            (each(words, "size")[0], each(outline, "style")[0]),
            (&json!(9.5), &json!("setlinewidth(3)"))
        );
    })
}
