//! A graph as DOT and as Mermaid. Nodes have numbers for names, so a user's text is only ever inside a label.

use crate::Graph;
use crate::graph::{Edge, Kind, Node};
use crate::jobs::State;

/// An invisible character, as Mermaid writes it.
const WORD_JOINER: &str = "#8288;";

/// How a node looks.
#[derive(Clone, Copy, PartialEq)]
struct Style {
    name: &'static str,
    fill: &'static str,
    border: &'static str,
}

const INPUT: Style = Style { name: "input", fill: "#f1f3f6", border: "#9aa3b2" };
const RESULT: Style = Style { name: "result", fill: "#efeefb", border: "#6353d9" };
const RAN: Style = Style { name: "ran", fill: "#e7f6f2", border: "#12a180" };
const CACHED: Style = Style { name: "cached", fill: "#ffffff", border: "#93a5c4" };
const RUNNING: Style = Style { name: "running", fill: "#ebf2fe", border: "#3b7ef0" };
const STOPPED: Style = Style { name: "stopped", fill: "#fcf5e8", border: "#dc9a1a" };
const FAILED: Style = Style { name: "failed", fill: "#fceced", border: "#e0424a" };

/// A step has the colour of the state that most needs attention.
fn style(node: &Node) -> Style {
    match (node.kind, node.counts.keys().max()) {
        (Kind::Input, _) => INPUT,
        (Kind::Result, _) => RESULT,
        (_, Some(State::Failed)) => FAILED,
        (_, Some(State::Stopped)) => STOPPED,
        (_, Some(State::Running)) => RUNNING,
        (_, Some(State::Ran)) => RAN,
        (_, Some(State::Cached) | None) => CACHED,
    }
}

impl Graph {
    pub fn dot(&self) -> String {
        let mut text = "digraph run {\n  rankdir=LR\n".to_owned();
        text += "  node [fontname=\"sans-serif\" fontsize=11 shape=box style=\"rounded,filled\"]\n";
        text += "  edge [color=\"#7d8696\" arrowsize=0.7]\n";
        for (number, node) in self.nodes.iter().enumerate() {
            let label = Vec::from_iter(node.lines.iter().map(|line| dot_text(line))).join("\\n");
            let Style { fill, border, .. } = style(node);
            let shape = if node.kind == Kind::Step { "" } else { " shape=note style=filled" };
            text +=
                &format!("  n{number} [label=\"{label}\" fillcolor=\"{fill}\" color=\"{border}\"{shape}]\n");
        }
        for Edge { from, to, back } in &self.edges {
            text += &format!("  n{from} -> n{to}{}\n", if *back { " [style=dashed]" } else { "" });
        }
        text + "}"
    }

    pub fn mermaid(&self) -> String {
        let mut text = "flowchart LR".to_owned();
        for (number, node) in self.nodes.iter().enumerate() {
            let label = Vec::from_iter(node.lines.iter().map(|line| mermaid_text(line))).join("<br>");
            // Mermaid refuses an empty label.
            let label = if label.is_empty() { "#32;" } else { &label };
            let (open, close) = if node.kind == Kind::Step { ('(', ')') } else { ('[', ']') };
            text += &format!("\n  n{number}{open}\"{label}\"{close}");
        }
        for Edge { from, to, back } in &self.edges {
            text += &format!("\n  n{from} {} n{to}", if *back { "-.->" } else { "-->" });
        }
        for wanted @ Style { name, fill, border } in [INPUT, RESULT, RAN, CACHED, RUNNING, STOPPED, FAILED] {
            let numbers = (0..self.nodes.len()).filter(|&number| style(&self.nodes[number]) == wanted);
            let members = Vec::from_iter(numbers.map(|number| format!("n{number}"))).join(",");
            if !members.is_empty() {
                text += &format!("\n  classDef {name} fill:{fill},stroke:{border},color:#171b24");
                text += &format!("\n  class {members} {name}");
            }
        }
        text
    }
}

/// Graphviz reads both escapes and HTML's entities in a label.
fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Mermaid reads HTML, Markdown, formulas, icons and some statements inside a label. So a character is written as its
/// number, unless it is a letter, a digit, or a common mark where that can mean nothing.
fn mermaid_text(text: &str) -> String {
    let mut written = String::new();
    for (place, character) in text.char_indices() {
        let (before, after) = (&text[..place], &text[place + character.len_utf8()..]);
        let is_in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let is_plain = match character {
            '_' | '-' => is_in_word,
            '.' => after.starts_with(char::is_alphanumeric) && !before.to_ascii_lowercase().ends_with("www"),
            ' ' => !before.is_empty() && !before.ends_with("direction") && !after.is_empty(),
            ',' | '(' | ')' => !before.ends_with(char::is_numeric) || !after.starts_with(' '),
            _ => character.is_alphanumeric(),
        };
        if is_plain {
            written.push(character);
        } else {
            written += &format!("#{};", u32::from(character));
        }
        // Mermaid looks for `\n`, `$$`, `fa:` and its own placeholders even among numbered characters.
        if matches!(character, '\\' | '$' | ':' | 'ﬂ' | '¶') {
            written += WORD_JOINER;
        }
    }
    written
}
