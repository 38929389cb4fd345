//! The file, and the declarations in it.

use rex_syntax::{NodeKind, Token};

use super::{Layout, is_spaced};
use crate::doc::Doc;
use crate::parts::{Part, parts};

impl<'t> Layout<'t> {
    pub(super) fn file(&mut self, parts: &[Part<'t>]) -> Doc {
        let mut docs = vec![];
        for (at, part) in parts.iter().enumerate() {
            // Declarations that shared a line get the blank line that their author would have left.
            let is_short = matches!(part.kind(), Some(NodeKind::Import | NodeKind::TypeDeclaration));
            let continues_run = at > 0 && is_short && parts[at - 1].kind() == part.kind();
            let leaves_blank_line = part.follows_blank_line() || (part.breaks_before == 0 && !continues_run);
            docs.push(self.docs.line_break(leaves_blank_line));
            match part.is(Token::End) {
                true => docs.extend(self.comments_before(&part.comments_before)),
                false => docs.push(self.part(part)),
            }
        }
        self.docs.sequence(docs)
    }

    pub(super) fn function(&mut self, parts: &[Part<'t>]) -> Doc {
        let (parts, semicolon) = parts.split_at(parts.len() - 1);
        let sign = parts.iter().position(|part| part.is(Token::Equals));
        let (head, body) = parts.split_at(sign.unwrap_or(parts.len()));
        let (signature, constraints) = head.split_at(position(head, Token::Where));
        let mut head = vec![self.signature(signature)];
        if let Some(keyword) = constraints.first() {
            let clause = [self.line_before(keyword), self.words(NodeKind::Function, constraints)];
            let clause = self.docs.indent(clause);
            head.push(self.docs.group([clause]));
        }
        if let [sign, body] = body {
            head.extend([self.docs.space(), self.part(sign), self.function_body(sign, body)]);
        }
        head.push(self.part(&semicolon[0]));
        self.docs.sequence(head)
    }

    /// One list of parameters breaks inside its parentheses. Curried parameters break before their arrows.
    fn signature(&mut self, signature: &[Part<'t>]) -> Doc {
        let (first, rest) = signature.split_at(position(signature, Token::Arrow));
        let steps: Vec<_> = rest.chunk_by(|_, next| !next.is(Token::Arrow)).collect();
        if let ([.., name, list], [result]) = (first, &steps[..])
            && let Some(node) =
                list.node().filter(|it| it.kind == NodeKind::Parameters && it.nodes().count() > 1)
        {
            let mut docs = vec![self.words(NodeKind::Function, &first[..first.len() - 1])];
            docs.extend(is_spaced(NodeKind::Function, name, list).then(|| self.docs.space()));
            let code = self.list(node.kind, &parts(self.tree, node));
            docs.extend([self.with_comments(list, code, None), self.docs.space()]);
            let result = self.words(NodeKind::Function, result);
            // A result that its author broke need not break the parameters.
            if self.docs.widths(result).flat == crate::doc::UNBOUNDED {
                let head = self.docs.group(docs);
                return self.docs.sequence([head, result]);
            }
            docs.push(result);
            return self.docs.group(docs);
        }
        let head = self.words(NodeKind::Function, first);
        let mut docs = vec![];
        for step in steps {
            let (line, step) = (self.line_before(&step[0]), self.words(NodeKind::Function, step));
            docs.push(self.docs.group([line, step]));
        }
        let steps = self.docs.indent(docs);
        self.docs.sequence([head, steps])
    }

    pub(super) fn type_declaration(&mut self, parts: &[Part<'t>]) -> Doc {
        if !parts.iter().any(|part| part.is(Token::Bar)) {
            return self.words(NodeKind::TypeDeclaration, parts);
        }
        let (head, variants) = parts.split_at(position(parts, Token::Equals));
        let head = self.words(NodeKind::TypeDeclaration, head);
        let is_broken = variants.iter().any(Part::starts_line);
        let mut docs = vec![];
        for variant in variants.chunk_by(|_, next| !next.is(Token::Bar)) {
            docs.push(if is_broken {
                self.docs.line_break(variant[0].follows_blank_line())
            } else {
                self.docs.line()
            });
            // The comments above a variant stay above it, so they go before its `|`.
            let [sign, name, end @ ..] = variant else { continue };
            let is_moved = name.has_comment_above() && sign.comments_after.is_empty();
            if is_moved {
                docs.extend(self.comments_before(&sign.comments_before));
                docs.extend(self.comments_before(&name.comments_before));
                docs.extend([self.code(sign), self.docs.space(), self.code(name)]);
                docs.extend(self.comments_after(&name.comments_after, None));
                docs.push(self.words(NodeKind::TypeDeclaration, end));
            } else {
                docs.push(self.words(NodeKind::TypeDeclaration, variant));
            }
        }
        let variants = self.docs.indent(docs);
        self.docs.group([head, variants])
    }

    /// A class, an instance or a `match`: a head, and then methods or arms in braces.
    pub(super) fn block(&mut self, kind: NodeKind, parts: &[Part<'t>]) -> Doc {
        let (head, braces) = parts.split_at(position(parts, Token::OpenBrace));
        let head = self.words(kind, head);
        let [open, items @ .., close] = braces else { return head };
        let edge = match close.starts_line() || items.first().is_some_and(Part::starts_line) {
            _ if items.is_empty() && !open.has_comments() && !close.has_comments() => self.docs.sequence([]),
            true => self.docs.line_break(false),
            false => self.docs.line(),
        };
        let mut body = self.lines(items);
        if let Some(first) = body.first_mut() {
            *first = edge;
        }
        let braces = self.enclose(open, body, edge, close);
        let docs = [head, self.docs.space(), self.docs.group([braces])];
        self.docs.sequence(docs)
    }
}

/// Where the first `token` is, or else the end.
fn position(parts: &[Part<'_>], token: Token) -> usize {
    parts.iter().position(|part| part.is(token)).unwrap_or(parts.len())
}
