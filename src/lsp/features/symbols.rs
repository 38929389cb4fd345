//! The outline of a file, and the search for a declaration in any file.

use rex_syntax::{Node, NodeKind, Span, Token, Tree};
use serde_json::{Value, json};

use super::Request;
use super::cursor::{child, child_token};
use crate::protocol::Answer;
use crate::text::Text;
use crate::workspace::Workspace;

/// A search gives no more than this.
const MOST_FOUND: usize = 500;

pub struct Symbol {
    pub name: Span,
    /// The protocol's number.
    kind: u8,
    span: Span,
    pub children: Vec<Symbol>,
}

pub fn document_symbols(request: Request<'_>) -> Answer {
    let (file, symbols) = (&*request.file, outline(request.file.tree().root()));
    if request.capabilities["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true {
        return Ok(symbols.iter().map(|symbol| nested(&file.text, symbol)).collect());
    }
    Ok(flat(&file.uri, &file.text, &symbols, "").into())
}

pub fn workspace_symbols(workspace: &Workspace<'_>, params: &Value) -> Answer {
    let query = params["query"].as_str().unwrap_or_default().to_lowercase();
    let (Ok(files) | Err(files)) = workspace.rex_files();
    let found = files.iter().filter_map(|path| workspace.document_at(path)).flat_map(|document| {
        let text = Text::new(&document.raw);
        flat(&document.uri, &text, &outline(Tree::parse(text.all()).root()), &query)
    });
    Ok(found.take(MOST_FOUND).collect())
}

fn nested(text: &Text, symbol: &Symbol) -> Value {
    json!({
        "name": text.slice(symbol.name),
        "kind": symbol.kind,
        "range": text.range(symbol.span),
        "selectionRange": text.range(symbol.name),
        "children": symbol.children.iter().map(|child| nested(text, child)).collect::<Value>(),
    })
}

/// The symbols whose names hold `query`, each with the name of the one around it.
fn flat(uri: &str, text: &Text, symbols: &[Symbol], query: &str) -> Vec<Value> {
    let (mut waiting, mut found): (Vec<_>, _) = (symbols.iter().rev().map(|it| (it, "")).collect(), vec![]);
    while let Some((symbol, container)) = waiting.pop() {
        let name = text.slice(symbol.name);
        if name.to_lowercase().contains(query) {
            let location = json!({ "uri": uri, "range": text.range(symbol.name) });
            found.push(json!({ "name": name, "kind": symbol.kind, "location": location, "containerName": container }));
        }
        waiting.extend(symbol.children.iter().rev().map(|child| (child, name)));
    }
    found
}

/// The declarations in a file, or the members of one.
pub fn outline(node: Node<'_>) -> Vec<Symbol> {
    let fields = child(node, NodeKind::RecordType).into_iter().flat_map(Node::nodes);
    node.nodes().chain(fields).filter_map(symbol).collect()
}

fn symbol(node: Node<'_>) -> Option<Symbol> {
    const METHOD: u8 = 6;
    const FIELD: u8 = 8;
    const ENUM: u8 = 10;
    const INTERFACE: u8 = 11;
    const FUNCTION: u8 = 12;
    const OBJECT: u8 = 19;
    const ENUM_MEMBER: u8 = 22;
    const STRUCT: u8 = 23;
    let (kind, has_members) = match node.kind {
        NodeKind::Function => (FUNCTION, false),
        NodeKind::TypeDeclaration if child_token(node, Token::Bar).is_some() => (ENUM, true),
        NodeKind::TypeDeclaration => (STRUCT, true),
        NodeKind::Variant => (ENUM_MEMBER, true),
        NodeKind::FieldType => (FIELD, false),
        NodeKind::Class => (INTERFACE, true),
        NodeKind::Instance => (OBJECT, true),
        NodeKind::Method => (METHOD, false),
        _ => return None,
    };
    let name = match node.kind {
        NodeKind::Instance => child(node, NodeKind::Constraint)?.span,
        NodeKind::Method => child_token(node, Token::Name).or(child_token(node, Token::Operator))?,
        _ => child_token(node, Token::Name)?,
    };
    Some(Symbol { name, kind, span: node.span, children: if has_members { outline(node) } else { vec![] } })
}
