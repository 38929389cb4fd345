//! Where each form may break. A form that its author broke stays broken.

mod declarations;
mod expressions;
mod lists;
mod strings;

use rex_syntax::{Element, Node, NodeKind, Token, Tree};

use crate::doc::{Doc, Docs, Piece};
use crate::parts::{Comment, Part, parts};

struct Layout<'t> {
    tree: &'t Tree,
    docs: Docs<'t>,
}

pub fn lay_out(tree: &Tree) -> String {
    let mut layout = Layout { tree, docs: Docs::default() };
    let file = rex_syntax::grow_stack(|| layout.node(tree.root()));
    crate::printer::print(&layout.docs, file)
}

impl<'t> Layout<'t> {
    fn node(&mut self, node: Node<'t>) -> Doc {
        use NodeKind as Kind;
        let parts = || parts(self.tree, node);
        match node.kind {
            Kind::File => self.file(&parts()),
            Kind::Function => self.function(&parts()),
            Kind::TypeDeclaration => self.type_declaration(&parts()),
            Kind::Class | Kind::Instance | Kind::Match => self.block(node.kind, &parts()),
            Kind::String => self.string(node),
            Kind::Apply => self.call(&parts()),
            Kind::Infix | Kind::FunctionType => self.operators(node),
            Kind::Let => self.let_in(&parts()),
            Kind::If => self.if_else(node),
            Kind::Binding | Kind::Field | Kind::Method | Kind::Arm | Kind::Lambda => {
                self.definition(node.kind, &parts())
            }
            kind if lists::is_list(kind) => {
                let list = self.list(kind, &parts());
                self.docs.group([list])
            }
            kind => self.words(kind, &parts()),
        }
    }

    /// Parts side by side, with no place to break between them.
    fn words(&mut self, parent: NodeKind, parts: &[Part<'t>]) -> Doc {
        let mut docs = vec![];
        for (at, part) in parts.iter().enumerate() {
            if at > 0 && is_spaced(parent, &parts[at - 1], part) {
                docs.push(self.docs.space());
            }
            docs.push(self.part(part));
        }
        self.docs.sequence(docs)
    }

    fn part(&mut self, part: &Part<'t>) -> Doc {
        let (code, comma) = (self.code(part), part.has_comma.then(|| self.docs.text(",")));
        self.with_comments(part, code, comma)
    }

    fn code(&mut self, part: &Part<'t>) -> Doc {
        match part.element {
            Element::Node(node) => rex_syntax::grow_stack(|| self.node(node)),
            Element::Token(_, span) => self.docs.text(self.tree.text(span)),
        }
    }

    /// `separator` goes before a comment that ends the line, and after any other.
    fn with_comments(&mut self, part: &Part<'t>, code: Doc, separator: Option<Doc>) -> Doc {
        let mut docs = self.comments_before(&part.comments_before);
        docs.push(code);
        docs.extend(self.comments_after(&part.comments_after, separator));
        self.docs.sequence(docs)
    }

    fn comments_before(&mut self, comments: &[Comment<'t>]) -> Vec<Doc> {
        let mut docs = vec![];
        for comment in comments {
            if comment.breaks_after == 0 {
                docs.extend([self.docs.text(comment.text), self.docs.space()]);
                continue;
            }
            docs.push(self.docs.add(Piece::LineComment(comment.text)));
            if comment.breaks_after > 1 {
                docs.push(self.docs.line_break(true));
            }
        }
        docs
    }

    fn comments_after(&mut self, comments: &[Comment<'t>], mut separator: Option<Doc>) -> Vec<Doc> {
        let mut docs = vec![];
        for comment in comments {
            if comment.breaks_after > 0 {
                docs.extend(separator.take());
                docs.push(self.docs.add(Piece::EndComment(comment.text)));
            } else {
                docs.extend([self.docs.space(), self.docs.text(comment.text)]);
            }
        }
        docs.extend(separator);
        docs
    }

    /// A place to break before `part`, which is taken if the author took it.
    fn line_before(&mut self, part: &Part<'t>) -> Doc {
        if part.starts_line() { self.docs.line_break(part.follows_blank_line()) } else { self.docs.line() }
    }

    /// Parts that have a line each, unless they all fit on one.
    fn lines(&mut self, parts: &[Part<'t>]) -> Vec<Doc> {
        parts.iter().flat_map(|part| [self.line_before(part), self.part(part)]).collect()
    }
}

fn is_spaced(parent: NodeKind, left: &Part<'_>, right: &Part<'_>) -> bool {
    use NodeKind as Kind;
    match (parent, left.token(), right.token()) {
        _ if left.has_comma => true,
        // A `/` would begin another kind of comment.
        (_, Some(Token::Operator), _) if !right.comments_before.is_empty() => true,
        (Kind::Path | Kind::Negate | Kind::LiteralPattern | Kind::TypeParameters, ..) => false,
        // `1 .0` is not `1.0`.
        (_, _, Some(Token::Dot)) => left.node().is_some_and(is_integer),
        // The name of a method may be an operator: `+ : a -> a -> a`.
        (Kind::Method, _, Some(Token::Colon)) => true,
        (_, _, Some(Token::Colon | Token::Semicolon | Token::CloseParen)) => false,
        (_, Some(Token::OpenParen | Token::Dot | Token::Backslash), _) => false,
        (_, Some(Token::Operator), _) => true,
        _ => match right.node() {
            Some(node) if node.kind == Kind::Parameters => node.nodes().next().is_some(),
            Some(node) => node.kind != Kind::TypeParameters,
            None => true,
        },
    }
}

fn is_integer(node: Node<'_>) -> bool {
    node.kind == NodeKind::Literal && node.children().any(|it| it.token() == Some(Token::Integer))
}
