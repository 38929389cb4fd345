//! The signature of the function that is being given its arguments.

use rex_lang::{Description, SymbolKind};
use rex_syntax::{Node, NodeKind, Span, Tree};
use serde_json::{Value, json};

use super::Request;
use super::cursor::{code_before, nodes_around};
use crate::protocol::{Answer, Markdown};
use crate::text::units_in;

pub fn signature_help(request: Request<'_>) -> Answer {
    let (offset, file) = (request.offset()?, request.file);
    for (callee, argument) in calls_around(file.tree(), offset) {
        let Some((name, item)) = file.analysis.names_at(callee.end - 1).next() else { continue };
        let Description { declaration, docs } = file.analysis.describe(item, name.start);
        let parameters = parameters(&declaration);
        if argument >= parameters.len() || matches!(item.kind(), SymbolKind::Type | SymbolKind::Module) {
            continue;
        }
        let units = |offset: u32| units_in(&declaration[..offset as usize]);
        let parameters: Value =
            parameters.iter().map(|it| json!({ "label": [units(it.start), units(it.end)] })).collect();
        let signature =
            json!({ "label": declaration, "documentation": Markdown::new(docs), "parameters": parameters });
        return Ok(json!({ "signatures": [signature], "activeSignature": 0, "activeParameter": argument }));
    }
    Ok(Value::Null)
}

/// Each function that the cursor could be giving an argument, innermost first, with which argument that is.
fn calls_around(tree: &Tree, offset: u32) -> Vec<(Span, usize)> {
    let Some((_, last)) = code_before(tree, offset).next() else { return vec![] };
    let (nodes, mut calls) = (nodes_around(tree, last.start), vec![]);
    for (at, node) in nodes.iter().enumerate() {
        let is_part =
            nodes.get(at + 1).is_some_and(|it| matches!(it.kind, NodeKind::Apply | NodeKind::Project));
        let terms: Vec<_> = match node.kind {
            NodeKind::Apply => node.nodes().collect(),
            NodeKind::Name | NodeKind::Project if !is_part => vec![*node],
            _ => continue,
        };
        let arguments = terms[1..].chunk_by(|name, fields| name.takes_fields(*fields));
        let finished = arguments.filter(|argument| argument[argument.len() - 1].span.end < offset).count();
        calls.extend((terms[0].span.end < offset).then_some((terms[0].span, finished)));
    }
    calls
}

/// The place of each parameter in `fn NAME ...` or `NAME: TYPE`.
fn parameters(declaration: &str) -> Vec<Span> {
    let is_whole = declaration.starts_with("fn ") || declaration.starts_with("step ");
    let prefix = if is_whole { "pub " } else { "declare fn " };
    // An undecided number has no type that can be written.
    let written = declaration.replace("{integer}", "_integer_").replace("{float}", "_float_");
    let tree = Tree::parse(&format!("{prefix}{written} = ?;"));
    let mut spans = vec![];
    for part in tree.root().nodes().take(1).flat_map(Node::nodes) {
        match part.kind {
            NodeKind::Parameters => spans.extend(part.nodes().map(|parameter| parameter.span)),
            NodeKind::Parameter => spans.push(part.span),
            _ => {}
        }
        let arrows = std::iter::successors(Some(part), |ty| ty.nodes().next_back());
        let arrows = arrows.take_while(|ty| ty.kind == NodeKind::FunctionType);
        spans.extend(arrows.filter_map(|ty| ty.nodes().next()).map(|from| from.span));
    }
    let (shift, length) = (prefix.len() as u32, declaration.len() as u32);
    let spans = spans.into_iter().map(|span| Span { start: span.start - shift, end: span.end - shift });
    spans.filter(|span| span.end <= length).collect()
}
