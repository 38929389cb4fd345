//! Items between brackets.

use rex_syntax::{NodeKind, Token};

use super::Layout;
use crate::doc::{Doc, Piece};
use crate::parts::Part;

pub fn is_list(kind: NodeKind) -> bool {
    use NodeKind as Kind;
    is_parenthesised(kind)
        || matches!(kind, Kind::ImportList | Kind::Parameters | Kind::List | Kind::ListPattern)
        || matches!(kind, Kind::RecordType | Kind::Fields | Kind::FieldsPattern)
}

fn is_parenthesised(kind: NodeKind) -> bool {
    matches!(kind, NodeKind::Parenthesised | NodeKind::ParenthesisedType | NodeKind::ParenthesisedPattern)
}

impl<'t> Layout<'t> {
    /// The caller puts it in a group, which decides whether it breaks.
    pub(super) fn list(&mut self, kind: NodeKind, parts: &[Part<'t>]) -> Doc {
        let [open, inside @ .., close] = parts else { return self.words(kind, parts) };
        let is_grouping = is_parenthesised(kind) && matches!(inside, [only] if !only.has_comma);
        let has_line_comment = parts.iter().any(|part| {
            part.has_comment_above() || part.comments_after.iter().any(|comment| comment.breaks_after > 0)
        });
        if (is_grouping || inside.is_empty()) && !has_line_comment {
            return self.words(NodeKind::Path, parts);
        }
        let items: Vec<_> = inside.split_inclusive(|part| part.has_comma).collect();
        let is_broken = close.starts_line() || items.iter().any(|item| item[0].starts_line());
        let comma = self.docs.text(",");
        // A comma is what makes a tuple of one.
        let needs_comma = is_broken || (is_parenthesised(kind) && items.len() == 1);
        let last_comma = if needs_comma { comma } else { self.docs.add(Piece::TrailingComma) };
        let edge = match is_broken {
            true => self.docs.line_break(false),
            false => self.docs.add(Piece::Line { is_space: open.is(Token::OpenBrace) }),
        };
        let is_filled =
            kind == NodeKind::ImportList || (kind == NodeKind::List && inside.iter().all(is_literal));
        let mut body = vec![];
        // Items that share a line of a broken list stay together, if they fit.
        let mut remaining = items.len();
        for row in items.chunk_by(|_, next| !next[0].starts_line()) {
            body.push(if body.is_empty() { edge } else { self.line_before(&row[0][0]) });
            let mut docs = vec![];
            for item in row {
                remaining -= 1;
                let comma = if remaining == 0 { last_comma } else { comma };
                // A filled item is a group of its own, but the last comma depends on the list's group.
                let is_outside =
                    is_filled && remaining == 0 && !is_broken && !item.iter().any(Part::has_comments);
                let item = self.item(kind, item, Some(comma).filter(|_| !is_grouping && !is_outside));
                match (docs.is_empty(), is_filled) {
                    (true, _) => docs.push(item),
                    (false, true) => docs.push(self.docs.fill(item)),
                    (false, false) => docs.extend([self.docs.line(), item]),
                }
                docs.extend(is_outside.then_some(comma));
            }
            body.push(if is_broken { self.docs.group(docs) } else { self.docs.sequence(docs) });
        }
        self.enclose(open, body, edge, close)
    }

    /// `body` begins with a place to break, and `edge` is the one before `close`.
    pub(super) fn enclose(
        &mut self,
        open: &Part<'t>,
        mut body: Vec<Doc>,
        edge: Doc,
        close: &Part<'t>,
    ) -> Doc {
        if !close.comments_before.is_empty() {
            body.push(self.docs.line_break(close.follows_blank_line() && !body.is_empty()));
            body.extend(close.comments_before.iter().map(|it| self.docs.add(Piece::LineComment(it.text))));
        }
        let mut docs = vec![self.part(open), self.docs.indent(body), edge, self.code(close)];
        docs.extend(self.comments_after(&close.comments_after, None));
        self.docs.sequence(docs)
    }

    fn item(&mut self, kind: NodeKind, item: &[Part<'t>], comma: Option<Doc>) -> Doc {
        let (last, first) = (&item[item.len() - 1], &item[..item.len() - 1]);
        let code = self.code(last);
        let last = self.with_comments(last, code, comma);
        if first.is_empty() {
            return last;
        }
        let docs = [self.words(kind, first), self.docs.space(), last];
        self.docs.sequence(docs)
    }
}

fn is_literal(part: &Part<'_>) -> bool {
    let Some(node) = part.node() else { return false };
    let node = if node.kind == NodeKind::Negate { node.nodes().next() } else { Some(node) };
    node.is_some_and(|node| node.kind == NodeKind::Literal)
}
