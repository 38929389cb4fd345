//! Names and logs stay text, and the host's folders stay out.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::browser::Browser;
use super::{drawn, file, job, logged, report};
use crate::support::{hash_of, suite};

pub fn trials() -> Vec<Trial> {
    suite!["report": hostile_names_stay_text, the_folders_of_the_host_are_left_out]
}

/// Each means something to HTML, JSON, JavaScript, DOT, Mermaid or a terminal. A `|` parts them.
const PIECES: &str = "</script>|<script>|<!--|-->|<img src=x>|<b>|]]>|&amp;|&#60;|&|\"|'|`|\\|\\n|\\N|\\u003c|${x}|{|}|[|]|(|)|;|:|\
    %%|#35;|$$x$$|**|_|fa:fa-x|direction TB|->| |\n|\r|\t|\0|\x1b[2J|\u{85}|\u{2028}|\u{202e}|\u{ffff}|é|ﬂ°°|漢|__proto__|a";

fn hostile(random: &mut fastrand::Rng) -> String {
    let pieces = Vec::from_iter(PIECES.split('|'));
    String::from_iter((0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())])) + "z"
}

/// What a reader must see.
fn shown(name: &str) -> String {
    name.replace(|it: char| it.is_control() || "\u{2028}\u{202e}\u{ffff}".contains(it), "\u{fffd}")
}

fn hostile_names_stay_text() {
    let mut browser = Browser::new();
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let names = Vec::from_iter((0..25).map(|number| format!("{}{number}", hostile(&mut random))));
        let file_names = Vec::from_iter(names.iter().map(|name| name.replace('/', "")));
        let (mut events, mut results) = (vec![], vec![]);
        for (name, file_name) in names.iter().zip(&file_names) {
            let input = format!("in{file_name}");
            events.push(json!({ "event": "imported", "path": format!("/a/b/{input}"), "hash": hash_of(&input), "kind": "blob" }));
            let mut job = job(name, &[&input], file_name);
            for field in ["tool", "label", "site", "error", "image"] {
                job[field] = name.as_str().into();
            }
            (job["outcome"], job["stderr"]) = ("failed".into(), format!("<pre>{}", shown(name)).into());
            job["exit_code"] = 1.into();
            events.push(job);
            results.push(file(file_name));
        }
        events.push(json!({ "event": "returned", "objects": results }));
        let sandbox = logged(&file_names[0], events);

        let steps = names.iter().map(|name| vec![shown(name), shown(name), "1 failed".into()]);
        let inputs = file_names.iter().map(|name| vec![format!("in{}", shown(name))]);
        let nodes = Vec::from_iter(steps.chain(inputs).chain(file_names.iter().map(|it| vec![shown(it)])));
        let graph = drawn(&sandbox);
        assert_eq!((&graph.nodes, graph.edges.len()), (&nodes, 50), "seed {seed}");
        let mermaid = sandbox.rex(&["graph", "--format", "mermaid"]).exits(0).stdout;
        assert_eq!(Vec::from_iter(mermaid.lines().filter_map(mermaid_label)), nodes, "seed {seed}");

        browser.open(&report(&sandbox));
        assert_eq!(browser.texts("script").len(), 2, "seed {seed}");
        assert_eq!(browser.texts("img, pre *, b *, td.text b").len(), 0, "seed {seed}");
        assert_eq!(browser.texts("h1"), [shown(&file_names[0])]);
        let each = |form: fn(String) -> String| Vec::from_iter(names.iter().map(|name| form(shown(name))));
        assert_eq!(browser.texts(".failure b"), each(|name| format!("{name} {name}")), "seed {seed}");
        assert_eq!(browser.texts(".failure .error"), each(|name| name), "seed {seed}");
        assert_eq!(browser.texts(".failure pre"), each(|name| format!("<pre>{name}")), "seed {seed}");
    }
}

/// The lines of a node's label, which may hold nothing that Mermaid reads but numbered characters.
fn mermaid_label(statement: &str) -> Option<Vec<String>> {
    let [_, label, _] = Vec::from_iter(statement.split('"'))[..] else { return None };
    assert!(!label.contains("direction "), "{label}");
    let decoded = |line: &str| {
        let mut text = String::new();
        for (place, piece) in line.split('#').enumerate() {
            let (code, plain) = if place == 0 { ("", piece) } else { piece.split_once(';').unwrap() };
            assert!(plain.chars().all(|it| it.is_alphanumeric() || " _-.,()".contains(it)), "{line}");
            text.extend(code.parse().ok().and_then(char::from_u32));
            text += plain;
        }
        assert!(!["\\n", "$$", "fa:fa-", "ﬂ°"].iter().any(|active| text.contains(active)), "{line}");
        text.replace('\u{2060}', "")
    };
    Some(label.split("<br>").map(decoded).collect())
}

fn the_folders_of_the_host_are_left_out() {
    let import =
        |path: &str| json!({ "event": "imported", "path": path, "hash": hash_of(path), "kind": "blob" });
    let mut failed = job("read", &[], "out");
    failed["outcome"] = "failed".into();
    failed["site"] = "../../home/ada/my study/main.rex:3:1".into();
    failed["subject"] = "/srv/clinic/ref.fa and others".into();
    failed["error"] = "no room in /home/ada".into();
    failed["exit_code"] = 1.into();
    failed["stderr"] =
        "at /home/ada/my study/tools/t.rex:4\n'/srv/clinic/ref.fa' /tmp/work/x /home/adam 1/2".into();
    let events =
        [import("/home/ada/my study/data/a.fq"), import("/srv/clinic/ref.fa"), import("/tmp/b"), failed];
    let (sandbox, mut browser) = (logged("/home/ada/my study/main.rex", events), Browser::new());
    let page = report(&sandbox);
    let text = fs::read_to_string(&page).unwrap();
    assert!(!["ada/", "study", "clinic"].iter().any(|folder| text.contains(folder)));
    browser.open(&page);
    assert_eq!(browser.texts("#inputs td.text"), ["b", "ref.fa", "data/a.fq"]);
    assert_eq!(
        browser.texts(".failure summary > *"),
        ["read ref.fa and others", "no room in …", "main.rex:3:1"]
    );
    assert_eq!(browser.texts(".failure pre"), ["at …/tools/t.rex:4\n'…/ref.fa' /tmp/work/x /home/adam 1/2"]);
}
