//! Text stays text, wherever it is put.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::drawing::{edge, pair, written};
use crate::support::tools::Case;

const AWKWARD: [&str; 14] = [
    "say \"hi\"",
    "ends with \\",
    "\\\"]; evil [label=\"",
    "\\N \\G \\l \\n \\\\",
    "`id` $(id) ${HOME}",
    "%5",
    "@/etc/passwd",
    "-Tpng",
    "<b>&amp;</b> &#65; R&D",
    "a|{b}",
    "node",
    "Ж 日本 한글 ελ",
    "two\nlines",
    "\"\n\"",
];

pub fn cases() -> Vec<Case> {
    let piece = prop::sample::select(
        &["\\", "\"", "&", "#", ";", "%", "N", "l", "lt", "<", ">", "é", "x\ny", "'", "{"][..],
    );
    // proptest would draw a set of this size again and again, until no two texts were alike.
    let random = prop::collection::vec(prop::collection::vec(piece, 1..8).prop_map(|it| it.concat()), 170);
    let random = BTreeSet::from_iter(random.new_tree(&mut TestRunner::deterministic()).unwrap().current());
    vec![
        as_written("awkward_text", AWKWARD.map(String::from).into()),
        as_written("random_text", random.into_iter().collect()),
        as_written("long_text", vec![format!("{}\n", "é\\".repeat(9)).repeat(1000) + "end", "x".repeat(99)]),
        in_every_script(),
        links(),
        written(
            "text_beside_the_same_html",
            json!({ "nodes": { "a": { "label": { "Html": "<b>x</b>" } }, "b": { "label": { "Text": "<b>x</b>" } } } }),
            "Svg",
            &[">x</text>", ">&lt;b&gt;x&lt;/b&gt;</text>"],
        ),
        written(
            "line_ends_from_any_system",
            pair(json!({ "label": { "Text": "one\r\ntwo\rthree" } })),
            "Canon",
            &[r#"label="one\ntwo\nthree""#],
        ),
        written(
            "backslashes_in_a_record",
            json!({ "nodes": { "r": { "shape": "Record", "label": { "Text": "C:\\new\\|\"&lt;\"\nend" } } } }),
            "Svg",
            &[r">C:\new\</text>", ">&quot;&amp;lt;&quot;</text>", ">end</text>"],
        ),
        written(
            "extra_cannot_break_out",
            pair(json!({ "extra": { "label": "a\\\"]; evil [x=\"\\", "odd\" key": "1" } })),
            "Svg",
            &[r">a\&quot;]; evil [x=&quot;\</text>"],
        ),
        written(
            "html_may_hold_comments_and_quotes",
            pair(json!({ "label": { "Html": "<!-- don't --><font color='red' face=\"it's\">\"so</font>" } })),
            "Svg",
            &[">&quot;so</text>"],
        ),
    ]
}

/// The lines of text in an SVG file, unescaped.
fn lines(svg: &str) -> Vec<String> {
    let unescaped = |line: &str| {
        let entities =
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&#45;", "-"), ("&amp;", "&")];
        entities.iter().fold(line.to_owned(), |line, (entity, text)| line.replace(entity, text))
    };
    svg.lines()
        .filter_map(|line| Some(unescaped(line.strip_suffix("</text>")?.rsplit_once('>')?.1)))
        .collect()
}

/// Each text is a node's key, the label of a loop on that node, and the title and name of a cluster round it.
fn as_written(name: &str, texts: Vec<String>) -> Case {
    let cluster = |text: &String| {
        let label = json!({ "label": { "Text": text } });
        let edges = [edge(text, text, label.clone())];
        (
            text.clone(),
            json!({ "kind": "Cluster", "attributes": label, "nodes": { text: {} }, "edges": edges }),
        )
    };
    let graph = json!({ "id": texts[0], "subgraphs": Value::from_iter(texts.iter().map(cluster)) });
    Case::ok(name, "render", json!([graph, "Dot", "Svg"]), move |bench, out| {
        let mut expected: Vec<_> =
            texts.iter().flat_map(|text| text.lines()).flat_map(|line| [line; 3]).collect();
        let mut drawn = lines(&bench.text(&out));
        expected.sort_unstable();
        drawn.sort();
        assert_eq!(drawn, expected);
    })
}

/// A letter that no font has is drawn as a box, which has no text in the PDF.
fn in_every_script() -> Case {
    const WORDS: [&str; 9] = ["Жук", "λόγος", "日本語", "한글", "שש", "ع", "कमल", "งาน", "→"];
    let graph = json!({ "nodes": Value::from_iter(WORDS.map(|word| (word, json!({})))) });
    Case::ok("has_fonts_for_every_script", "render", json!([graph, "Dot", "Pdf"]), |bench, out| {
        let text = bench.ok("poppler.plain_text", json!([{ "content": out["content"] }]));
        WORDS.iter().for_each(|word| assert!(text.as_str().unwrap().contains(word), "{word}: {text}"));
    })
}

fn links() -> Case {
    let link = |name: &str| json!({ "url": format!("{name}?a=\\N&b;\"<"), "target": name, "tooltip": format!("{name} \\N\\E &lt;\"\n") });
    let mut graph = pair(json!({ "stylesheet": "s.css?a&b\"?>" }));
    graph["nodes"]["a"] = json!({ "link": link("node") });
    graph["edge_defaults"] = json!({
        "link": link("edge"), "head": { "link": link("head") }, "tail": { "link": link("tail") },
        "endpoint_labels": { "head": { "Text": "h" }, "tail": { "Text": "t" } },
    });
    Case::ok("links_are_as_written", "render", json!([graph, "Dot", "Svg"]), |bench, out| {
        let svg = bench.text(&out);
        assert!(svg.contains(r#"href="s.css?a&#38;b&#34;?&#62;""#), "{svg}");
        for name in ["node", "edge", "head", "tail"] {
            let anchor = format!(
                r#"xlink:href="{name}?a=\N&amp;b;&quot;&lt;" xlink:title="{name} \N\E &amp;lt;&quot;&#10;" target="{name}""#
            );
            assert!(svg.contains(&anchor), "{anchor} is not in {svg}");
        }
    })
}
