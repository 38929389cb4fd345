//! What stands around a place in the tree.

use rex_syntax::{Element, Node, NodeKind, Span, Token, Tree};

pub fn is_code(token: Token) -> bool {
    !matches!(token, Token::Space | Token::Comment)
}

/// The token that holds the byte at `offset`.
pub fn token_at(tree: &Tree, offset: u32) -> Option<(Token, Span)> {
    match tree.path_to(offset).last()? {
        Element::Token(token, span) => Some((token, span)),
        Element::Node(_) => None,
    }
}

/// The tokens of code that begin before `offset`, nearest first.
pub fn code_before(tree: &Tree, offset: u32) -> impl Iterator<Item = (Token, Span)> {
    let before = |offset: u32| token_at(tree, offset.checked_sub(1)?);
    std::iter::successors(before(offset), move |(_, span)| before(span.start))
        .filter(|(token, _)| is_code(*token))
}

/// The first token of code that ends after `offset`.
pub fn code_after(tree: &Tree, offset: u32) -> Option<Token> {
    let tokens = std::iter::successors(token_at(tree, offset), |(_, span)| token_at(tree, span.end));
    tokens.map(|(token, _)| token).find(|token| is_code(*token))
}

/// The nodes around the byte at `offset`, innermost first.
pub fn nodes_around(tree: &Tree, offset: u32) -> Vec<Node<'_>> {
    let mut nodes: Vec<_> = tree.path_to(offset).filter_map(Element::node).collect();
    nodes.reverse();
    nodes
}

pub fn child(node: Node<'_>, kind: NodeKind) -> Option<Node<'_>> {
    node.nodes().find(|child| child.kind == kind)
}

pub fn child_token(node: Node<'_>, token: Token) -> Option<Span> {
    node.children().find(|child| child.token() == Some(token)).map(Element::span)
}
