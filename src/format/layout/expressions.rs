//! Calls, operators, `let` and `if`, and what follows a sign such as `=`.

use rex_syntax::{Node, NodeKind, Token};

use super::Layout;
use crate::doc::{Doc, Piece};
use crate::parts::{Part, chain};

/// A last argument no wider than this moves to the next line whole, rather than break inside.
const SHORT_ARGUMENT: u32 = 30;
/// The same, where it is not the only argument that is more than a word.
const ONE_OF_SEVERAL: u32 = 100;
/// How far inside an expression to look for the bracket that ends it.
const OPENER_DEPTH: usize = 8;

impl<'t> Layout<'t> {
    /// A binding, field, method, arm or lambda: a head, a sign, a value, and perhaps a `;`.
    pub(super) fn definition(&mut self, kind: NodeKind, parts: &[Part<'t>]) -> Doc {
        let is_sign =
            |part: &Part<'_>| matches!(part.token(), Some(Token::Equals | Token::LeftArrow | Token::Arrow));
        let mut docs = match parts.iter().position(is_sign) {
            Some(sign) => vec![
                self.words(kind, &parts[..=sign]),
                self.value(&parts[sign], &parts[sign + 1]),
                self.words(kind, &parts[sign + 2..]),
            ],
            None => vec![self.words(kind, parts)],
        };
        if kind == NodeKind::Method && !parts[parts.len() - 1].is(Token::Semicolon) {
            docs.push(self.docs.text(";"));
        }
        self.docs.sequence(docs)
    }

    /// What follows `sign`, with the space or the break before it.
    fn value(&mut self, sign: &Part<'t>, value: &Part<'t>) -> Doc {
        use NodeKind as Kind;
        let Some(node) = value.node() else { return self.after_space(value) };
        let has_comment_between =
            value.has_comment_above() || sign.comments_after.iter().any(|it| it.breaks_after > 0);
        let is_bracket = matches!(node.kind, Kind::Fields | Kind::List);
        if has_comment_between || (value.starts_line() && !is_bracket) {
            let docs = [self.docs.line_break(false), self.part(value)];
            return self.docs.indent(docs);
        }
        match node.kind {
            Kind::Fields | Kind::List | Kind::Literal | Kind::String => self.after_space(value),
            Kind::Let | Kind::If => self.whole_or_below(value),
            _ => {
                let prefers_same_line =
                    ends_in_opener(node, OPENER_DEPTH) || self.operator(node) == Some("|>");
                let body = self.part(value);
                self.docs.add(Piece::Hang { body, prefers_same_line })
            }
        }
    }

    /// A body of several lines starts below its signature, unless it is a record, a list or a lambda.
    pub(super) fn function_body(&mut self, sign: &Part<'t>, body: &Part<'t>) -> Doc {
        let stays = body.node().is_some_and(|node| match node.kind {
            NodeKind::Fields | NodeKind::List | NodeKind::Lambda => true,
            NodeKind::String => node.text().contains('\n'),
            NodeKind::Apply => node.nodes().map(|it| it.kind).skip(1).eq([NodeKind::Fields]),
            _ => false,
        });
        if stays || body.starts_line() { self.value(sign, body) } else { self.whole_or_below(body) }
    }

    fn after_space(&mut self, part: &Part<'t>) -> Doc {
        let docs = [self.docs.space(), self.part(part)];
        self.docs.sequence(docs)
    }

    fn whole_or_below(&mut self, part: &Part<'t>) -> Doc {
        let part = self.part(part);
        let filled = self.docs.fill(part);
        self.docs.indent([filled])
    }

    pub(super) fn call(&mut self, parts: &[Part<'t>]) -> Doc {
        // In `f Point { x = 1 }`, the name and the braces are one argument.
        let is_one = |name: &Part<'t>, next: &Part<'t>| {
            name.node().zip(next.node()).is_some_and(|(name, next)| name.takes_fields(next))
        };
        let terms: Vec<_> = parts.chunk_by(is_one).collect();
        let docs: Vec<_> = terms.iter().map(|term| self.words(NodeKind::Apply, term)).collect();
        let plain = terms.iter().skip(1).take_while(|term| is_plain(term)).count();
        let (mut rows, mut row) = (vec![], vec![]);
        for (at, (term, doc)) in terms.iter().zip(&docs).enumerate().skip(1) {
            if term[0].starts_line() {
                rows.extend([self.docs.group(std::mem::take(&mut row)), self.docs.line_break(false)]);
                row.push(*doc);
            } else if at <= plain {
                row.push(self.docs.fill(*doc));
            } else {
                row.extend([self.docs.line(), *doc]);
            }
        }
        rows.push(self.docs.group(row));
        let arguments = self.docs.indent(rows);
        let broken = self.docs.sequence([docs[0], arguments]);
        let last = &parts[parts.len() - 1];
        let is_only_tuple = parts.len() == 2 && last.node().is_some_and(is_tuple);
        let may_open = terms.len() > 1 && !terms[1..].iter().any(|term| term[0].starts_line());
        match may_open && (is_only_tuple || last.node().is_some_and(|it| ends_in_opener(it, OPENER_DEPTH))) {
            true if plain + 2 >= terms.len() => self.opened_at_end(&docs, SHORT_ARGUMENT, broken),
            true => self.opened_at_end(&docs, ONE_OF_SEVERAL, broken),
            false => broken,
        }
    }

    /// All of `docs` on one line up to a break inside the last, if that fits, and otherwise `broken`.
    fn opened_at_end(&mut self, docs: &[Doc], short: u32, broken: Doc) -> Doc {
        let (last, first) = (docs[docs.len() - 1], &docs[..docs.len() - 1]);
        if self.docs.widths(last).flat <= short {
            return broken;
        }
        let first: Vec<_> = first.iter().flat_map(|doc| [*doc, self.docs.space()]).collect();
        let first = self.docs.sequence(first);
        if self.docs.widths(first).flat == crate::doc::UNBOUNDED {
            return broken;
        }
        let first = self.docs.add(Piece::Flat(first));
        let opened = self.docs.sequence([first, last]);
        self.docs.add(Piece::Either(opened, broken))
    }

    fn operator(&self, node: Node<'t>) -> Option<&'t str> {
        let mut children =
            node.children().filter(|_| matches!(node.kind, NodeKind::Infix | NodeKind::FunctionType));
        let operator =
            children.find(|it| it.token().is_some_and(|it| !matches!(it, Token::Space | Token::Comment)));
        operator.map(|it| self.tree.text(it.span()))
    }

    /// A chain of operators that bind alike, which breaks before them.
    pub(super) fn operators(&mut self, node: Node<'t>) -> Doc {
        let level = |node| self.operator(node).map(|it| rex_syntax::precedence(it).0);
        let parts = chain(self.tree, node, |_, link| link.kind == node.kind && level(link) == level(node));
        let is_list_of_steps = matches!(self.operator(node), Some("|>" | "&&" | "||"));
        let (mut terms, mut rest, mut is_broken) = (vec![self.part(&parts[0])], vec![], false);
        for link in parts[1..].chunks(2) {
            let starts_line = link.iter().any(Part::starts_line);
            is_broken |= starts_line;
            let line = if starts_line { self.docs.line_break(false) } else { self.docs.line() };
            let term = self.words(node.kind, link);
            terms.push(term);
            match is_list_of_steps {
                true => rest.extend([line, term]),
                false => rest.push(self.docs.group([line, term])),
            }
        }
        let rest = self.docs.indent(rest);
        let broken = self.docs.group([terms[0], rest]);
        let ends_in_list = parts[parts.len() - 1].kind() == Some(NodeKind::List);
        if ends_in_list && !is_broken { self.opened_at_end(&terms, SHORT_ARGUMENT, broken) } else { broken }
    }

    pub(super) fn let_in(&mut self, parts: &[Part<'t>]) -> Doc {
        let keywords = parts.iter().take_while(|part| part.token().is_some()).count();
        let (head, [first, bindings @ .., keyword, body]) = parts.split_at(keywords) else {
            return self.words(NodeKind::Let, parts);
        };
        let head = self.words(NodeKind::Let, head);
        let gap = if first.has_comment_above() { self.docs.line_break(false) } else { self.docs.space() };
        let mut docs = vec![gap, self.part(first)];
        docs.extend(self.lines(bindings));
        let is_broken = keyword.starts_line() || body.starts_line();
        let line = if is_broken { self.docs.line_break(false) } else { self.docs.line() };
        // A lone binding has no others to stand apart from, so what it opens closes under the `let`.
        let is_alone = bindings.is_empty() && !first.has_comments() && !parts[keywords - 1].has_comments();
        let mut docs = vec![head, if is_alone { self.docs.sequence(docs) } else { self.docs.indent(docs) }];
        if body.kind() == Some(NodeKind::Let) && !keyword.has_comment_above() {
            docs.extend([self.after_space(keyword), line, self.part(body)]);
        } else if body.has_comment_above() || !keyword.comments_after.is_empty() {
            docs.extend([line, self.part(keyword), self.value(keyword, body)]);
        } else if body.kind() == Some(NodeKind::If) {
            docs.extend([line, self.part(keyword), self.whole_or_below(body)]);
        } else {
            docs.extend([line, self.part(keyword), self.after_space(body)]);
        }
        self.aligned(docs)
    }

    pub(super) fn if_else(&mut self, node: Node<'t>) -> Doc {
        let follows_else = |before: Option<&Part<'_>>| before.is_some_and(|part| part.is(Token::Else));
        let parts = chain(self.tree, node, |before, link| link.kind == NodeKind::If && follows_else(before));
        let is_broken = parts.iter().any(|it| it.starts_line() && (it.is(Token::Else) || it.is(Token::Then)));
        let mut docs = vec![];
        for branch in parts.chunk_by(|_, next| !next.is(Token::Else)) {
            let [head @ .., value] = branch else { continue };
            if !docs.is_empty() {
                docs.push(if is_broken { self.docs.line_break(false) } else { self.docs.line() });
            }
            docs.extend([self.words(NodeKind::If, head), self.value(&head[head.len() - 1], value)]);
        }
        self.aligned(docs)
    }

    fn aligned(&mut self, docs: Vec<Doc>) -> Doc {
        let group = self.docs.group(docs);
        self.docs.add(Piece::Align(group))
    }
}

/// Such arguments stay beside their function when the others go below it.
fn is_plain(term: &[Part<'_>]) -> bool {
    use NodeKind::{Accessor, Hole, Literal, Name, Project, String};
    matches!(term, [only] if matches!(only.kind(), Some(Name | Literal | String | Project | Accessor | Hole)))
}

fn is_tuple(node: Node<'_>) -> bool {
    node.kind == NodeKind::Parenthesised && node.children().any(|it| it.token() == Some(Token::Comma))
}

/// Whether it ends in something that reads well when it opens on one line and goes on below.
fn ends_in_opener(node: Node<'_>, depth: usize) -> bool {
    use NodeKind as Kind;
    match node.kind {
        Kind::Fields | Kind::List | Kind::Update | Kind::Match | Kind::Lambda => true,
        Kind::String => node.text().contains('\n'),
        Kind::Parenthesised | Kind::Apply if depth > 0 && !is_tuple(node) => {
            node.nodes().next_back().is_some_and(|last| ends_in_opener(last, depth - 1))
        }
        _ => false,
    }
}
