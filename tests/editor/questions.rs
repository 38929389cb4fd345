//! Asks the server each question in `questions.txt`, and compares its answer, put into words.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::client::{Client, bytes, edited, offset};
use crate::support::{repository, suite};

const CURSOR: char = '‸';

pub fn trials() -> Vec<Trial> {
    suite!["editor::questions": each_has_its_answer]
}

fn each_has_its_answer() {
    let (sandbox, path) = (super::project(), repository("tests/editor/questions.txt"));
    let (mut client, expected) = (Client::new(&sandbox), fs::read_to_string(&path).unwrap());
    let mut actual = String::new();
    for line in expected.lines().filter(|line| !line.starts_with("  ")) {
        actual += &format!("{line}\n");
        if let Some(question) = line.strip_prefix("> ") {
            let answer = answer(&mut client, question).replace(&client.uri("")["file://".len()..], "");
            actual.extend(
                answer
                    .lines()
                    .filter(|line| !line.trim().is_empty())
                    .map(|line| format!("  {}\n", line.trim_end())),
            );
        }
    }
    if std::env::var_os("REX_UPDATE_TRANSCRIPTS").is_some() {
        return fs::write(path, actual).unwrap();
    }
    for (actual, expected) in actual.split("\n> ").zip(expected.split("\n> ")) {
        assert!(actual == expected, "expected:\n{expected}\nbut the answer is:\n{actual}");
    }
    assert!(!sandbox.path("work/tools/was-run").exists() && !sandbox.path("store").exists());
}

fn answer(client: &mut Client, question: &str) -> String {
    let (head, place) = question.split_once(" : ").unwrap();
    let (words, place): (Vec<_>, _) = (head.split(' ').collect(), place.replace('⏎', "\n"));
    let (method, file, argument) = (words[0], words[1], words.get(2));
    let (old, new) = place.split_once(" ⇒ ").unwrap_or((&place, &place));
    client.open_saved(file);
    let cursor =
        client.replace(file, &old.replace(CURSOR, ""), &new.replace(CURSOR, "")) + new.find(CURSOR).unwrap();
    let result = match method {
        "diagnostics" => Ok(client.diagnostics(file).into()),
        "workspaceSymbol" => client.request("workspace/symbol", json!({ "query": argument })),
        "semanticTokens" => client.ask("semanticTokens/full", file, cursor, json!({})),
        _ => client.ask(method, file, cursor, json!({ "newName": argument })),
    };
    let words = match result {
        Ok(result) if result.is_null() || result == json!([]) || result["items"] == json!([]) => {
            "nothing".into()
        }
        Ok(result) => in_words(client, method, &client.uri(file), &result),
        Err(message) => format!("refused: {message}"),
    };
    client.close(file);
    words
}

fn in_words(client: &Client, method: &str, uri: &str, result: &Value) -> String {
    let each = |items: &Value, show: &dyn Fn(&Value) -> String| -> String {
        items.as_array().unwrap().iter().map(|item| show(item) + "\n").collect()
    };
    let located = |it: &Value| marked(client, it["uri"].as_str().unwrap_or(uri), &it["range"]);
    match method {
        "diagnostics" => each(result, &|it| {
            format!("{}\nseverity {}: {}", located(it), it["severity"], text(&it["message"]))
        }),
        "hover" => text(&result["contents"]["value"]).into(),
        "completion" => {
            let items = result["items"].as_array().unwrap();
            let labels: Vec<_> = items.iter().take(6).map(|it| text(&it["label"])).collect();
            format!("{}\nfirst: {}", labels.join(" "), items[0]["detail"].as_str().unwrap_or("-"))
        }
        "signatureHelp" => {
            let signature = &result["signatures"][0];
            let ends =
                &signature["parameters"][result["activeParameter"].as_u64().unwrap() as usize]["label"];
            let range = json!({ "start": { "line": 0, "character": ends[0] }, "end": { "line": 0, "character": ends[1] } });
            with_marks(text(&signature["label"]), &range)
        }
        "definition" => located(result),
        "references" | "documentHighlight" => each(result, &located),
        "rename" => changed_lines(client, result),
        "codeAction" => {
            each(result, &|it| format!("{}\n{}", text(&it["title"]), changed_lines(client, &it["edit"])))
        }
        "formatting" => changed_lines(client, &json!({ "changes": { uri: result } })),
        "documentSymbol" => each(result, &outline),
        "workspaceSymbol" => each(result, &|it| located(&it["location"])),
        "semanticTokens" => tokens(&client.text_at(uri), &result["data"]),
        _ => panic!("{method}"),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The name of a file, and the line that `range` is in.
fn marked(client: &Client, uri: &str, range: &Value) -> String {
    format!("{}: {}", uri.rsplit('/').next().unwrap(), with_marks(&client.text_at(uri), range))
}

fn with_marks(text: &str, range: &Value) -> String {
    let range = bytes(text, range);
    let (before, after) =
        (text[..range.start].rsplit('\n').next().unwrap(), text[range.end..].split('\n').next().unwrap());
    format!("{}«{}»{after}", before.trim_start(), &text[range])
}

fn changed_lines(client: &Client, edit: &Value) -> String {
    let mut lines = String::new();
    for (uri, edits) in edit["changes"].as_object().unwrap() {
        let (old, name) = (client.text_at(uri), uri.rsplit('/').next().unwrap());
        let new = edited(&old, edits);
        let changed = new.lines().filter(|line| old.lines().all(|known| known != *line));
        lines.extend(changed.map(|line| format!("{name}: {line}\n")));
    }
    lines
}

fn outline(symbol: &Value) -> String {
    let children: String =
        symbol["children"].as_array().unwrap().iter().map(|it| format!(" [{}]", outline(it))).collect();
    format!("{} {}{children}", text(&symbol["name"]), symbol["kind"])
}

fn tokens(text: &str, data: &Value) -> String {
    let data: Vec<u64> = serde_json::from_value(data.clone()).unwrap();
    let (mut line, mut column, mut words) = (0, 0, vec![]);
    for token in data.chunks(5) {
        (line, column) = (line + token[0], if token[0] == 0 { column + token[1] } else { token[1] });
        let [start, end] =
            [column, column + token[2]].map(|at| offset(text, &json!({ "line": line, "character": at })));
        words.push(format!("«{}»{}.{}", &text[start..end], token[3], token[4]));
    }
    words.join(" ")
}
