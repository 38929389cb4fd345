//! Renaming. The edits are tried on a copy first, and refused if any name would come to mean something else.

use std::collections::BTreeSet;
use std::path::Path;

use rex_lang::host::Primitive;
use rex_lang::{Item, SymbolKind};
use rex_syntax::ast::is_capitalised;
use rex_syntax::{NodeKind, Span, Token};
use serde_json::{Map, Value, json};

use super::Request;
use super::cursor::{child_token, nodes_around};
use super::references::Target;
use crate::protocol::{Answer, Refusal};
use crate::snapshot::Snapshot;
use crate::text::is_in_name;
use crate::workspace::{Document, Workspace, has_extension};

/// The name under the cursor.
struct Subject {
    span: Span,
    item: Item,
    target: Target,
    /// It is a name that an `import` gave, which only this file uses.
    is_alias: bool,
}

/// The new name in place of the old, with what a short form such as `{ a }` needs around it.
struct Edit {
    span: Span,
    before: String,
    after: String,
}

/// The edits of one file.
struct Change {
    uri: String,
    edits: Vec<Value>,
    result: Document,
    /// Where the new name then stands.
    renamed: Vec<u32>,
    kind: SymbolKind,
    errors: usize,
}

pub fn prepare(request: Request<'_>) -> Answer {
    Ok(request.file.text.range(subject(&request)?.span))
}

pub fn rename(request: Request<'_>) -> Answer {
    let (file, workspace, subject) = (&*request.file, request.workspace, subject(&request)?);
    let new = request.params["newName"].as_str().ok_or_else(|| Refusal::lacks("a new name"))?;
    let (old, target) = (file.text.slice(subject.span), &subject.target);
    check_name(old, new, target.kind)?;
    let change = |file: &Snapshot, mut mentions: Vec<Span>| {
        mentions.retain(|span| file.text.slice(*span) == old);
        require_understood(file, old)?;
        Ok((!mentions.is_empty()).then(|| change(file, &mentions, &subject, new)))
    };
    require_only_a_name(file, target)?;
    let own = file.analysis.names().filter(|(_, item)| *item == subject.item).map(|(span, _)| span);
    let own = if subject.is_alias { own.collect() } else { target.mentions(file, workspace) };
    let mut changes = Vec::from_iter(change(file, own)?);
    if !subject.is_alias && !target.is_local() {
        let too_many = |_: BTreeSet<_>| {
            Refusal::failed("the workspace has too many files to search; open a smaller folder")
        };
        for other in target.other_files(workspace, &file.path, workspace.rex_files().map_err(too_many)?) {
            require_only_a_name(&other, target)?;
            let mentions = target.mentions(&other, workspace);
            if !mentions.is_empty() {
                changes.extend(change(&other, mentions)?);
            }
        }
    }
    try_out(workspace, &changes, new)?;
    Ok(json!({ "changes": changes.into_iter().map(|it| (it.uri, it.edits.into())).collect::<Map<_, _>>() }))
}

fn subject(request: &Request<'_>) -> Result<Subject, Refusal> {
    let (file, nothing) = (&*request.file, || Refusal::failed("there is no name here to rename"));
    let (span, item) = file.names_at(request.offset()?).into_iter().next().ok_or_else(nothing)?;
    let (target, name) =
        (Target::of(file, request.workspace, item).ok_or_else(nothing)?, file.text.slice(span));
    let is_alias = target.kind == SymbolKind::Module || name != target.name;
    let is_editable =
        target.site.is_some() && (file.path == *target.home || has_extension(Path::new(&target.home), "rex"));
    if !name.chars().all(is_in_name) || request.workspace.is_reference(&file.path) {
        return Err(nothing());
    }
    if !is_alias && !is_editable {
        return Err(Refusal::failed(format!(
            "`{name}` belongs to `{}`, which is not a Rex file of yours",
            target.home
        )));
    }
    if (name, target.kind) == ("main", SymbolKind::Function) {
        return Err(Refusal::failed("a workflow starts at `main`, so that keeps its name"));
    }
    Ok(Subject { span, item, target, is_alias })
}

fn check_name(old: &str, new: &str, kind: SymbolKind) -> Result<(), Refusal> {
    let is_word =
        new.chars().all(is_in_name) && new.starts_with(|first: char| !first.is_ascii_digit()) && new != "_";
    let fault = match kind {
        _ if !is_word => "a name is ASCII letters, digits and `_`, and does not begin with a digit",
        _ if rex_syntax::is_reserved(new) => "it is a reserved word",
        SymbolKind::Type | SymbolKind::TypeVariable if Primitive::from_name(new).is_some() => {
            "it is a built-in type"
        }
        _ if is_capitalised(old) == is_capitalised(new) => return Ok(()),
        SymbolKind::Variant | SymbolKind::Local => {
            "in a pattern, a capital first letter is what makes a name a variant"
        }
        _ => return Ok(()),
    };
    Err(Refusal::failed(format!("`{new}` will not do: {fault}")))
}

/// Refuses a file where a syntax error hides the meaning of something called `name`.
fn require_understood(file: &Snapshot, name: &str) -> Result<(), Refusal> {
    let tree = file.tree();
    let is_damaged = |span: Span| {
        tree.errors().iter().any(|error| span.start <= error.span.end && error.span.start <= span.end)
    };
    for (token, span) in tree.root().nodes().filter(|it| is_damaged(it.span)).flat_map(|it| it.tokens()) {
        let is_hidden = match token {
            Token::Name => tree.text(span) == name && file.analysis.names_at(span.start).next().is_none(),
            _ => token == Token::Unclosed && tree.text(span).contains(name),
        };
        if is_hidden {
            let place = format!("{}:{}", file.path.display(), file.text.line_and_column(span.start).0 + 1);
            return Err(Refusal::failed(format!(
                "a syntax error hides what `{name}` means at {place}; mend that first"
            )));
        }
    }
    Ok(())
}

fn require_only_a_name(file: &Snapshot, target: &Target) -> Result<(), Refusal> {
    if target.kind != SymbolKind::Field || !file.analysis.reads_by_name(&target.owner) {
        return Ok(());
    }
    let (name, file) = (&target.name, file.path.file_name().unwrap_or_default().display());
    Err(Refusal::failed(format!(
        "renaming `{name}` could change a result: {file} uses such a record as a `Dict`, as an error, or as a step's JSON"
    )))
}

fn change(file: &Snapshot, mentions: &[Span], subject: &Subject, new: &str) -> Change {
    let (mut text, mut copied, mut edits, mut renamed) = (String::new(), 0, vec![], vec![]);
    for Edit { span, before, after } in mentions.iter().filter_map(|span| edit(file, *span, subject)) {
        text += file.text.slice(Span { start: copied, end: span.start });
        renamed.push((text.len() + before.len()) as u32);
        let replacement = format!("{before}{new}{after}");
        edits.push(file.text.edit(span, &replacement));
        text += &replacement;
        copied = span.end;
    }
    text += &file.text.all()[copied as usize..];
    Change {
        uri: file.uri.clone(),
        edits,
        result: file.document(text),
        renamed,
        kind: subject.target.kind,
        errors: errors(file),
    }
}

fn edit(file: &Snapshot, span: Span, subject: &Subject) -> Option<Edit> {
    let (old, nodes) = (file.text.slice(span), nodes_around(file.tree(), span.start));
    let import = nodes.get(1).filter(|it| it.kind == NodeKind::Import && nodes[0].kind == NodeKind::Path);
    let sign = match nodes[0].kind {
        NodeKind::Field if nodes[0].span == span => Some(" = "),
        NodeKind::FieldPattern if nodes[0].span == span => Some(": "),
        _ => None,
    };
    let (before, after) = match (sign, import) {
        (Some(sign), _) if subject.target.kind == SymbolKind::Field => {
            (String::new(), format!("{sign}{old}"))
        }
        (Some(sign), _) => (format!("{old}{sign}"), String::new()),
        // A module keeps its own name, and gets an alias.
        (_, Some(import)) if child_token(*import, Token::As).is_some() || import.nodes().count() > 1 => {
            return None;
        }
        (_, Some(_)) => (format!("{old} as "), String::new()),
        _ => Default::default(),
    };
    Some(Edit { span, before, after })
}

fn errors(file: &Snapshot) -> usize {
    file.analysis.problems().filter(|problem| problem.is_error).count()
}

fn try_out(workspace: &Workspace<'_>, changes: &[Change], new: &str) -> Result<(), Refusal> {
    let mut trial = workspace.clone();
    trial.documents.extend(changes.iter().map(|change| (change.uri.clone(), change.result.clone())));
    for change in changes {
        let file = Snapshot::new(&trial, &change.result);
        let name = file.path.file_name().unwrap_or_default().display();
        let items_at = |start: &u32| file.analysis.names_at(*start).map(|(_, item)| item);
        let item = change.renamed.iter().flat_map(items_at).find(|item| item.kind() == change.kind);
        let mentions =
            file.analysis.names().filter(|(span, it)| Some(*it) == item && file.text.slice(*span) == new);
        if !mentions.map(|(span, _)| span.start).eq(change.renamed.iter().copied()) {
            return Err(Refusal::failed(format!("`{new}` already means something else in {name}")));
        }
        if let Some(problem) =
            file.analysis.problems().find(|it| it.is_error).filter(|_| errors(&file) > change.errors)
        {
            let message = problem.message.lines().next().unwrap_or_default();
            let line = file.text.line_and_column(problem.span.start).0 + 1;
            return Err(Refusal::failed(format!("`{new}` would cause an error at {name}:{line}: {message}")));
        }
    }
    Ok(())
}
