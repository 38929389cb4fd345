//! Quick fixes: a missing import, a misspelt name, missing `match` arms and a `?` hole.

use rex_lang::{Fix, SymbolKind};
use rex_syntax::{Node, NodeKind, Span, Token};
use serde_json::{Value, json};

use super::Request;
use super::cursor::{child, child_token, code_after, nodes_around};
use super::diagnostics::diagnostic;
use crate::protocol::Answer;
use crate::snapshot::Snapshot;
use crate::text::is_in_name;
use crate::workspace::Workspace;

struct Action {
    title: String,
    span: Span,
    text: String,
}

pub fn quick_fixes(request: Request<'_>) -> Answer {
    let Request { file, workspace, params, .. } = request;
    let kinds = params["context"]["only"].as_array();
    if kinds.is_some_and(|kinds| !kinds.contains(&"quickfix".into())) {
        return Ok(json!([]));
    }
    // Anywhere on its line is near enough to a problem.
    let asked = file.text.span(&params["range"])?;
    let lines = file.text.line_around(asked.start).to(file.text.line_around(asked.end));
    let near = file
        .analysis
        .problems()
        .enumerate()
        .filter(|(_, it)| it.span.start <= lines.end && lines.start <= it.span.end);
    let mut near: Vec<_> = near.map(|(at, it)| (at, it.span, diagnostic(file, workspace, &it))).collect();
    near.sort_by_key(|(_, span, _)| !span.contains(Span::at(asked.start)));
    let mut actions = vec![];
    for (problem, span, diagnostic) in near {
        for fix in file.analysis.fixes(problem) {
            for Action { title, span, text } in actions_for(file, workspace, span, fix) {
                let edit = json!({ "changes": { &file.uri: [file.text.edit(span, &text)] } });
                if !actions.iter().any(|known: &Value| known["edit"] == edit) {
                    actions.push(json!({ "title": title, "kind": "quickfix", "diagnostics": [diagnostic], "edit": edit }));
                }
            }
        }
    }
    Ok(actions.into())
}

fn actions_for(file: &Snapshot, workspace: &Workspace<'_>, problem: Span, fix: Fix) -> Vec<Action> {
    match fix {
        Fix::Respell(span, text) => vec![respell(file, span, text)],
        Fix::Import(name) => imports(file, workspace, &name, problem),
        Fix::AddArms(patterns) => add_arms(file, problem, &patterns).into_iter().collect(),
        Fix::Fill(text) => vec![fill(file, problem, &text)],
    }
}

/// In `{ a }` one word is both a field and a variable, of which only one may be misspelt.
fn respell(file: &Snapshot, span: Span, new: String) -> Action {
    let (title, old) = (format!("Change to `{new}`"), file.text.slice(span));
    let short =
        nodes_around(file.tree(), span.start).first().filter(|node| node.span == span).map(|node| node.kind);
    let meaning = file.analysis.names_at(span.start).next().map(|(_, item)| item.kind());
    let text = match (short, meaning) {
        (Some(NodeKind::Field), Some(SymbolKind::Field)) => format!("{old} = {new}"),
        (Some(NodeKind::Field), Some(_)) => format!("{new} = {old}"),
        (Some(NodeKind::FieldPattern), _) => format!("{new}: {old}"),
        _ => new,
    };
    Action { title, span, text }
}

fn imports(file: &Snapshot, workspace: &Workspace<'_>, name: &str, problem: Span) -> Vec<Action> {
    let is_qualifier = code_after(file.tree(), problem.start + name.len() as u32) == Some(Token::Dot);
    let imports: Vec<_> = file.tree().root().nodes().filter(|it| it.kind == NodeKind::Import).collect();
    let mut paths = file.module_ids(workspace);
    let files =
        imports.iter().filter_map(|import| child(*import, NodeKind::Path)).map(|path| path.text().to_owned());
    paths.extend(files.chain(file.neighbours("./").into_iter().map(|name| format!("./{name}"))));
    paths.sort();
    paths.dedup();
    let mut actions = vec![];
    for path in paths.iter().filter(|path| !path.ends_with('/')) {
        if is_qualifier && path.rsplit(['.', '/']).next() == Some(name) {
            actions.push(new_import(file, &imports, path, format!("import {path};")));
        } else if file.exports(workspace, path, name) {
            let extended = imports.iter().find_map(|import| extend_import(*import, path, name));
            actions.push(
                extended
                    .unwrap_or_else(|| new_import(file, &imports, path, format!("import {path} ({name});"))),
            );
        }
    }
    actions
}

/// Adds `name` to the list of `import`, if that is a list of names from `path`.
fn extend_import(import: Node<'_>, path: &str, name: &str) -> Option<Action> {
    let list = child(import, NodeKind::ImportList)
        .filter(|_| child(import, NodeKind::Path).is_some_and(|it| it.text() == path))?;
    let (_, last) = list.tokens().filter(|(token, _)| *token == Token::Name).last()?;
    Some(Action {
        title: format!("Import `{name}` from `{path}`"),
        span: Span::at(last.end),
        text: format!(", {name}"),
    })
}

/// Puts `line` among the imports, in order. The first import goes below the comments about the whole file.
fn new_import(file: &Snapshot, imports: &[Node<'_>], path: &str, line: String) -> Action {
    let title = format!("Add `{line}`");
    let is_earlier = |import: &&Node<'_>| child(**import, NodeKind::Path).is_some_and(|it| it.text() <= path);
    if let Some(earlier) = imports.iter().rfind(is_earlier) {
        let rest = Span { start: earlier.span.end, end: file.text.line_around(earlier.span.end).end };
        let at = if file.text.slice(rest).trim_start().starts_with("//") { rest.end } else { rest.start };
        return Action { title, span: Span::at(at), text: format!("\n{line}") };
    }
    if let Some(first) = imports.first() {
        return Action { title, span: Span::at(first.span.start), text: format!("{line}\n") };
    }
    let is_heading =
        |line: &&str| line.starts_with("#!") || (line.starts_with("//") && !line.starts_with("///"));
    let heading: usize = file.text.all().split_inclusive('\n').take_while(is_heading).map(str::len).sum();
    let gap = if file.text.all()[heading..].starts_with('\n') { "" } else { "\n" };
    Action { title, span: Span::at(heading as u32), text: format!("{line}\n{gap}") }
}

fn add_arms(file: &Snapshot, problem: Span, patterns: &[String]) -> Option<Action> {
    let nodes = nodes_around(file.tree(), problem.start);
    let node = nodes.first().filter(|node| node.kind == NodeKind::Match)?;
    let (last, close) = (node.nodes().next_back()?.span, child_token(*node, Token::CloseBrace)?);
    let line = file.text.line_around(last.start);
    let before = file.text.slice(Span { start: line.start, end: last.start });
    let gap = if before.trim().is_empty() { format!("\n{before}") } else { " ".into() };
    // A comment after the last arm stays on its line.
    let line_end = file.text.line_around(last.end).end;
    let rest = file.text.slice(Span { start: last.end, end: line_end });
    let (at, gap) = match rest.trim_start().starts_with("//") && line_end < close.start {
        true => (line_end, format!("\n{}", &before[..before.len() - before.trim_start().len()])),
        false => (last.end, gap),
    };
    let text = patterns.iter().map(|pattern| format!("{gap}case {pattern} -> ?;")).collect();
    Some(Action { title: "Add the missing arms".into(), span: Span::at(at), text })
}

fn fill(file: &Snapshot, hole: Span, expression: &str) -> Action {
    let nodes = nodes_around(file.tree(), hole.start);
    let is_operand = nodes.get(1).is_some_and(|it| matches!(it.kind, NodeKind::Apply | NodeKind::Project));
    let is_atom = !expression.contains(' ') || expression.starts_with(['(', '{']);
    let text = if is_operand && !is_atom { format!("({expression})") } else { expression.into() };
    let (before, after) = (&file.text.all()[..hole.start as usize], &file.text.all()[hole.end as usize..]);
    let gap = |is_touching: bool| if is_touching { " " } else { "" };
    let text = format!("{}{text}{}", gap(before.ends_with(is_in_name)), gap(after.starts_with(is_in_name)));
    Action { title: format!("Fill with `{expression}`"), span: hole, text }
}
