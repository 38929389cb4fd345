//! The attributes of graphs and subgraphs.

use serde_json::{Value, json};

use super::drawing::{Drawing, drawn, each, edge, laid_out, numbers, pair, points, written};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [directions(), proportions(), splines(), looks(), subgraphs()].into_iter().flatten().collect()
}

fn directions() -> Vec<Case> {
    let directions = [
        ("TopToBottom", (0, -1)),
        ("LeftToRight", (1, 0)),
        ("BottomToTop", (0, 1)),
        ("RightToLeft", (-1, 0)),
    ];
    let directions = directions.map(|(direction, expected)| {
        drawn(format!("ranks_{direction}"), pair(json!({ "rank_direction": direction })), move |drawing| {
            let (a, b) = (drawing.place("a"), drawing.place("b"));
            assert_eq!((b.0.total_cmp(&a.0) as i8, b.1.total_cmp(&a.1) as i8), expected);
        })
    });
    let orderings = ["Incoming", "Outgoing"].map(|ordering| {
        let spoke = |leaf| if ordering == "Outgoing" { edge("hub", leaf, json!({})) } else { edge(leaf, "hub", json!({})) };
        let nodes = json!({ "a": {}, "b": {}, "c": {}, "hub": {} });
        let graph = json!({ "attributes": { "ordering": ordering }, "nodes": nodes, "edges": (["c", "a", "b"].map(spoke)) });
        drawn(format!("ordering_{ordering}"), graph, |drawing| {
            assert!(["c", "a", "b"].map(|leaf| drawing.place(leaf).0).is_sorted());
        })
    });
    directions.into_iter().chain(orderings).collect()
}

/// Left alone, the pair is 54 by 108 points, and its SVG 62 by 116.
fn proportions() -> Vec<Case> {
    let spread = |name: &str, ratio: Value, expected: [f64; 2]| {
        let graph = pair(json!({ "ratio": ratio, "size": { "width": 3, "height": 4 } }));
        drawn(format!("ratio_{name}"), graph, move |drawing| {
            assert_eq!(numbers(&drawing.0["bb"])[2..], expected)
        })
    };
    let sized = |name: &str, attributes: Value, parts| written(name, pair(attributes), "Svg", parts);
    // With straight edges, the two wide nodes would make this 369 points across.
    let wide = json!({ "size": { "width": 3 } });
    let slanted = json!({
        "attributes": { "ratio": "Compress", "size": { "width": 1, "height": 1.5 } },
        "nodes": { "a": wide, "b": {}, "c": {}, "d": wide },
        "edges": [edge("a", "b", json!({})), edge("c", "d", json!({})), edge("a", "d", json!({ "weight": 0 }))],
    });
    vec![
        spread("Value", json!({ "Value": 4 }), [54.0, 216.0]),
        spread("Fill", json!("Fill"), [216.0, 288.0]),
        spread("Expand", json!("Expand"), [144.0, 288.0]),
        drawn("ratio_Compress", slanted, |drawing| assert_eq!(numbers(&drawing.0["bb"])[2], 288.0)),
        sized(
            "ratio_Auto",
            json!({ "ratio": "Auto", "extra": { "page": "8,11" } }),
            &[r#"width="62pt" height="116pt""#],
        ),
        sized("size_shrinks", json!({ "size": { "width": 1 } }), &[r#"width="38pt" height="72pt""#]),
        sized(
            "size_grows",
            json!({ "size": { "width": 9, "height": 2, "minimum": true } }),
            &[r#"height="144pt""#],
        ),
        sized(
            "margin_all_round",
            json!({ "margin": { "horizontal": 1 } }),
            &[r#"width="206pt" height="260pt""#],
        ),
        sized(
            "margin_each_way",
            json!({ "margin": { "horizontal": 1, "vertical": 0 } }),
            &[r#"width="206pt" height="116pt""#],
        ),
        sized("rotates", json!({ "rotate": 90 }), &[r#"width="116pt" height="62pt""#, "rotate(-90)"]),
    ]
}

/// The edge from `a` to `c` has `b` in its way.
fn splines() -> Vec<Case> {
    fn is_straight(points: &[(f64, f64)]) -> bool {
        let ((x0, y0), (x1, y1)) = (points[0], points[points.len() - 1]);
        points.iter().all(|(x, y)| ((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)).abs() < 20.0)
    }
    let routed = |mode: &'static str, layout: &str, check: fn(&[(f64, f64)]) -> bool| {
        // Nop takes places in points, and Fdp in inches.
        let unit = if layout == "Nop" { 72.0 } else { 1.0 };
        let at = |x: f64, y: f64| json!({ "extra": { "pos": format!("{},{}!", x * unit, y * unit) } });
        let nodes = json!({ "a": at(0.0, 0.0), "b": at(1.5, 0.4), "c": at(3.0, 0.8), "d": at(0.0, 3.0) });
        let graph = json!({ "attributes": { "splines": mode }, "nodes": nodes, "edges": [edge("a", "c", json!({}))] });
        laid_out(format!("splines_{mode}"), graph, layout, move |drawing| {
            let points = drawing.edges()[0].get("_draw_").map(points).unwrap_or_default();
            assert!(check(&points), "{points:?}");
        })
    };
    vec![
        routed("None", "Nop", |points| points.is_empty()),
        routed("Line", "Nop", is_straight),
        routed("Polyline", "Nop", |points| {
            !is_straight(points) && points.windows(4).step_by(3).all(is_straight)
        }),
        routed("Curved", "Nop", |points| points.len() == 4 && !is_straight(points)),
        routed("Ortho", "Nop", |points| points.windows(2).all(|it| it[0].0 == it[1].0 || it[0].1 == it[1].1)),
        routed("Spline", "Nop", |points| !points.windows(4).step_by(3).all(is_straight)),
        routed("Compound", "Fdp", |points| !is_straight(points)),
    ]
}

fn looks() -> Vec<Case> {
    let attributes = json!({
        "label": { "Text": "Title" }, "font": { "family": "Courier", "size_points": 20, "color": "blue" },
        "background_color": "yellow", "color": "green", "center": true,
    });
    let mut titled = pair(attributes);
    titled["subgraphs"] = json!({ "box": { "kind": "Cluster", "nodes": { "c": {} } } });
    let mut twice = pair(json!({}));
    (twice["strict"], twice["kind"]) = (true.into(), "Undirected".into());
    twice["edges"] = json!([edge("a", "b", json!({})), edge("b", "a", json!({}))]);
    let mut crowded = pair(json!({ "overlap": "scale" }));
    crowded["node_defaults"] = json!({ "shape": "Circle", "size": { "width": 4 } });
    vec![
        drawn("has_a_title_once", titled, |drawing| {
            let title = &drawing.0["_ldraw_"];
            assert_eq!(
                ["text", "face", "color"].map(|field| each(title, field)[0]),
                ["Title", "Courier", "#0000ff"]
            );
            assert_eq!(each(title, "size"), [20.0]);
            assert!(
                each(&drawing.0["_draw_"], "color").contains(&&json!("#ffff00"))
                    && drawing.0["center"] == "true"
            );
            assert_eq!(each(&drawing.get("cluster_box")["_draw_"], "color")[0], "#00ff00");
            assert_eq!(drawing.get("cluster_box").get("_ldraw_"), None);
        }),
        drawn("strict_and_undirected", twice, |drawing| {
            assert_eq!((drawing.edges().len(), drawing.edges()[0].get("_hdraw_")), (1, None));
        }),
        laid_out("keeps_nodes_apart", crowded, "Neato", |drawing| {
            let (a, b) = (drawing.place("a"), drawing.place("b"));
            assert!((a.0 - b.0).hypot(a.1 - b.1) >= 288.0);
        }),
    ]
}

fn subgraphs() -> Vec<Case> {
    // Beside the chain a -> b -> c stands x, alone in a subgraph.
    let ranked = |rank: &str, members: Value, check: fn([f64; 4]) -> bool| {
        let graph = json!({
            "nodes": { "a": {}, "b": {}, "c": {} },
            "edges": [edge("a", "b", json!({})), edge("b", "c", json!({}))],
            "subgraphs": { "s": { "attributes": { "rank": rank }, "nodes": { "x": {} }, "edges": members } },
        });
        drawn(format!("rank_{rank}"), graph, move |drawing: Drawing| {
            let heights = ["a", "b", "c", "x"].map(|node| drawing.place(node).1);
            assert!(check(heights), "{heights:?}");
        })
    };
    let inner = json!({ "label": { "Html": "<b>In</b>" }, "padding": 30, "color": "red", "background_color": "blue" });
    let nested = json!({ "subgraphs": {
        "outer": { "kind": "Cluster", "id": "shell", "subgraphs": ["inner"], "attributes": { "extra": { "style": "dashed" } } },
        "inner": { "kind": "Cluster", "attributes": inner, "nodes": { "a": {} } },
    } });
    vec![
        ranked("Same", json!([edge("b", "x", json!({}))]), |[_, b, _, x]| x == b),
        ranked("Minimum", json!([]), |[a, _, _, x]| x == a),
        ranked("Source", json!([]), |[a, _, _, x]| x > a),
        ranked("Maximum", json!([]), |[_, _, c, x]| x == c),
        ranked("Sink", json!([]), |[_, _, c, x]| x < c),
        drawn("clusters_nest", nested, |drawing| {
            let (outer, inner) = (drawing.get("cluster_shell"), drawing.get("cluster_inner"));
            let (around, within) = (numbers(&outer["bb"]), numbers(&inner["bb"]));
            assert_eq!((within[0] - around[0], within[2] - within[0]), (8.0, 54.0 + 2.0 * 30.0));
            assert_eq!(each(&inner["_draw_"], "color"), ["#ff0000", "#0000ff"]);
            assert_eq!(
                (each(&inner["_ldraw_"], "text")[0], each(&outer["_draw_"], "style")[0]),
                (&json!("In"), &json!("dashed"))
            );
        }),
    ]
}
