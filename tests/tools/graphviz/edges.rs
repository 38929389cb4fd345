//! The ends and the attributes of edges.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::drawing::{Drawing, drawn, each, edge, laid_out, numbers, pair, points};
use super::nodes::spellings;
use crate::support::tools::Case;

const ARROWS: &str =
    "Normal Inverted=inv Dot OpenDot=odot InvertedDot=invdot OpenInvertedDot=invodot Tee Empty
    InvertedEmpty=invempty Open HalfOpen Diamond OpenDiamond=odiamond Box OpenBox=obox Crow None";

pub fn cases() -> Vec<Case> {
    vec![arrows(), compass_points(), named_ports(), lines(), ends(), labels(), weights()]
}

/// Edges from `a` to `b` that all take one course, so that they differ only by their attributes.
fn alike(name: &str, attributes: impl IntoIterator<Item = Value>, check: fn(Drawing)) -> Case {
    let graph = json!({
        "nodes": { "a": { "extra": { "pos": "0,0" } }, "b": { "extra": { "pos": "200,0" } } },
        "edge_defaults": { "extra": { "pos": "s,30,0 e,170,0 40,0 80,0 120,0 160,0" } },
        "edges": Value::from_iter(attributes.into_iter().map(|it| edge("a", "b", it))),
    });
    laid_out(name, graph, "Nop2", check)
}

fn arrows() -> Case {
    let both =
        |(arrow, _)| json!({ "direction": "Both", "head": { "arrow": arrow }, "tail": { "arrow": arrow } });
    alike("every_arrow", spellings(ARROWS).map(both), |drawing| {
        let mut marks = BTreeMap::new();
        for ((arrow, name), edge) in spellings(ARROWS).zip(drawing.edges()) {
            assert_eq!([&edge["arrowhead"], &edge["arrowtail"]], [&*name; 2]);
            assert_eq!(each(&edge["_tdraw_"], "op").is_empty(), arrow == "None");
            assert_eq!(marks.insert(edge["_hdraw_"].to_string(), arrow), None, "{arrow}");
        }
        assert_eq!(marks.len(), 17);
    })
}

fn compass_points() -> Case {
    // The last two leave towards the other node, which is below.
    const SIDES: [(&str, i8, i8); 10] = [
        ("North", 0, 1),
        ("NorthEast", 1, 1),
        ("East", 1, 0),
        ("SouthEast", 1, -1),
        ("South", 0, -1),
        ("SouthWest", -1, -1),
        ("West", -1, 0),
        ("NorthWest", -1, 1),
        ("Center", 0, -1),
        ("Any", 0, -1),
    ];
    let nodes = SIDES
        .iter()
        .flat_map(|(side, ..)| [side.to_string(), format!("to {side}")])
        .map(|key| (key, json!({})));
    let leaving = |(side, ..): (&str, _, _)| json!({ "from": { "node": side, "port": { "compass": side } }, "to": { "node": format!("to {side}") } });
    let graph = json!({ "nodes": Value::from_iter(nodes), "edges": SIDES.map(leaving), "node_defaults": { "shape": "Box" } });
    drawn("every_compass_point", graph, |drawing| {
        for (side, across, up) in SIDES {
            let edge =
                drawing.edges().into_iter().find(|edge| edge["tail"] == drawing.get(side)["_gvid"]).unwrap();
            let (start, middle) = (points(&edge["_draw_"])[0], drawing.place(side));
            let sign = |offset: f64| (offset / 15.0).trunc().clamp(-1.0, 1.0) as i8;
            assert_eq!((sign(start.0 - middle.0), sign(start.1 - middle.1)), (across, up), "{side}");
        }
    })
}

fn named_ports() -> Case {
    let table = r#"<table><tr><td port="left">wide cell</td><td>wide cell</td></tr></table>"#;
    let graph = json!({
        "nodes": {
            "record": { "shape": "Record", "label": { "Text": "wide field|{x|<a \"b\"> y}" } },
            "table": { "shape": "Plain", "label": { "Html": table } },
        },
        "edges": [{
            "from": { "node": "record", "port": { "name": "a \"b\"", "compass": "South" } },
            "to": { "node": "table", "port": { "name": "left" } },
        }],
    });
    drawn("named_ports", graph, |drawing| {
        assert_eq!(each(&drawing.get("record")["_ldraw_"], "text"), ["wide field", "x", "y"]);
        let course = points(&drawing.edges()[0]["_draw_"]);
        assert!(
            course[0].0 > drawing.place("record").0 + 20.0
                && course.last().unwrap().0 < drawing.place("table").0 - 20.0
        );
    })
}

fn lines() -> Case {
    let styles = ["Solid", "Dashed", "Dotted", "Bold", "Invisible"].map(|style| json!({ "styles": [style] }));
    let others = [json!({ "colors": ["red", "#0000ff"] }), json!({ "arrow_scale": 3 })];
    alike("every_edge_style", styles.into_iter().chain(others), |drawing| {
        let edges = drawing.edges();
        let styles: Vec<_> = edges[..4].iter().map(|edge| each(&edge["_draw_"], "style")[0]).collect();
        assert_eq!(styles, ["solid", "dashed", "dotted", "setlinewidth(2)"]);
        assert_eq!(edges[4].get("_draw_"), None);
        assert_eq!(each(&edges[5]["_draw_"], "color"), ["#ff0000", "#0000ff"]);
        let length =
            |edge: &Value| points(&edge["_hdraw_"]).windows(2).next().map(|it| (it[1].0 - it[0].0).round());
        assert_eq!((length(edges[0]), length(edges[6])), (Some(10.0), Some(30.0)));
    })
}

fn ends() -> Case {
    let directions = ["Forward", "Backward", "Both", "None"]
        .map(|direction| edge("a", "b", json!({ "direction": direction })));
    let grouped = json!({ "head": { "port_group": "g", "clip_to_node": true } });
    let unclipped = json!({ "tail": { "clip_to_node": false } });
    let others = [edge("c", "e", grouped.clone()), edge("d", "e", grouped), edge("f", "g", unclipped)];
    let nodes = Value::from_iter("abcdefg".chars().map(|key| (key, json!({}))));
    drawn("edge_ends", json!({ "nodes": nodes, "edges": ([&directions[..], &others].concat()) }), |drawing| {
        let edges = drawing.edges();
        let arrows: Vec<_> =
            edges[..4].iter().map(|edge| ["_hdraw_", "_tdraw_"].map(|end| edge.get(end).is_some())).collect();
        assert_eq!(arrows, [[true, false], [false, true], [true, true], [false, false]]);
        let tips = [edges[4], edges[5]].map(|edge| numbers(&edge["pos"])[0]);
        assert!((tips[0] - tips[1]).abs() < 1.0, "{tips:?}");
        assert!((points(&edges[6]["_draw_"])[0].1 - drawing.place("f").1).abs() < 2.0);
    })
}

fn labels() -> Case {
    let mut graph = pair(json!({}));
    graph["edge_defaults"] = json!({
        "label": { "Text": "middle" }, "decorate_label": true, "font": { "size_points": 7 },
        "endpoint_labels": {
            "head": { "Text": "head" }, "tail": { "Html": "<i>tail</i>" }, "distance": 5, "angle_degrees": 90,
            "font": { "family": "Courier", "size_points": 9, "color": "red" },
        },
    });
    drawn("edge_labels", graph, |drawing| {
        let edge = drawing.edges()[0];
        assert_eq!(
            ["_ldraw_", "_hldraw_", "_tldraw_"].map(|it| each(&edge[it], "text")[0]),
            ["middle", "head", "tail"]
        );
        assert_eq!(["_ldraw_", "_hldraw_"].map(|it| each(&edge[it], "size")[0]), [7.0, 9.0]);
        assert_eq!(["face", "color"].map(|field| each(&edge["_hldraw_"], field)[0]), ["Courier", "#ff0000"]);
        assert!(each(&edge["_ldraw_"], "op").contains(&&json!("L")));
        assert_eq!((drawing.place("b").0 - numbers(&edge["head_lp"])[0]).round(), 50.0);
    })
}

fn weights() -> Case {
    let edges = [edge("a", "b", json!({})), edge("a", "c", json!({ "weight": 9 }))];
    drawn(
        "a_heavy_edge_is_straight",
        json!({ "nodes": { "a": {}, "b": {}, "c": {} }, "edges": edges }),
        |drawing| {
            assert_eq!(drawing.place("a").0, drawing.place("c").0);
        },
    )
}
