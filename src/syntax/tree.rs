//! A file as it is written. Its tokens, in order, are exactly its text.
//!
//! The parser only notes the kind and span of each form as it ends. The nesting is worked out here.

use std::ops::Range;

use crate::ast::is_capitalised;
use crate::{Span, SyntaxError, Token, limits, parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    File,
    /// What the parser passed over after an error.
    Skipped,

    Import,
    ImportList,
    TypeDeclaration,
    Variant,
    Function,
    Class,
    Instance,
    Method,
    TypeParameters,
    /// A function's parameters in one pair of parentheses.
    Parameters,
    /// Of a function or a lambda.
    Parameter,
    Constraint,
    Path,

    AppliedType,
    FunctionType,
    /// A tuple, or one type in parentheses.
    ParenthesisedType,
    RecordType,
    FieldType,

    Literal,
    /// A string that comes in pieces.
    String,
    Insertion,
    Name,
    Hole,
    Project,
    Accessor,
    Apply,
    /// Any operator between its operands, `::` and `|>` included.
    Infix,
    Negate,
    Is,
    /// A tuple, or one expression or operator in parentheses.
    Parenthesised,
    List,
    Fields,
    Field,
    Update,
    Lambda,
    Let,
    Binding,
    If,
    Match,
    Arm,

    NamePattern,
    LiteralPattern,
    VariantPattern,
    ConsPattern,
    ParenthesisedPattern,
    ListPattern,
    FieldsPattern,
    FieldPattern,
}

pub struct Tree {
    text: String,
    /// The children of each node lie side by side.
    children: Vec<Entry>,
    root: Entry,
    errors: Vec<SyntaxError>,
}

struct Entry {
    span: Span,
    content: Content,
}

enum Content {
    Token(Token),
    Node(NodeKind, Range<usize>),
}

/// Comments and white space belong to the smallest node that has code on both sides of them, or the root.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    children: &'t [Entry],
    pub kind: NodeKind,
    /// In bytes from the start of the text.
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Element<'t> {
    Node(Node<'t>),
    Token(Token, Span),
}

impl Tree {
    /// Past the limit on a file's size, the tree is empty and has that error.
    pub fn parse(text: &str) -> Self {
        if text.len() > limits::SOURCE_BYTES {
            let message = format!("this file is too large: the limit is {} MiB", limits::SOURCE_BYTES >> 20);
            return Self { errors: vec![SyntaxError::new(Span::default(), message)], ..Self::parse("") };
        }
        let parser::Outline { tokens, nodes, errors } = parser::outline(text);
        let mut tokens = tokens.into_iter().peekable();
        let (mut children, mut orphans) = (vec![], Vec::<Entry>::new());
        let mut adopt = |kind, span: Span, orphans: &mut Vec<Entry>| {
            while let Some((token, span)) = tokens.next_if(|(_, token)| token.start < span.end) {
                orphans.push(Entry { span, content: Content::Token(token) });
            }
            let first = children.len();
            children.extend(orphans.drain(orphans.partition_point(|it| it.span.start < span.start)..));
            Entry { span, content: Content::Node(kind, first..children.len()) }
        };
        for (kind, span) in nodes {
            let node = adopt(kind, span, &mut orphans);
            orphans.push(node);
        }
        let root = adopt(NodeKind::File, Span { start: 0, end: text.len() as u32 }, &mut orphans);
        Self { text: text.into(), children, root, errors }
    }

    pub fn root(&self) -> Node<'_> {
        match self.element(&self.root) {
            Element::Node(root) => root,
            Element::Token(..) => unreachable!("the root is a `File`"),
        }
    }

    pub fn errors(&self) -> &[SyntaxError] {
        &self.errors
    }

    pub fn text(&self, span: Span) -> &str {
        &self.text[span.start as usize..span.end as usize]
    }

    /// From the root down to the token that holds the byte at `offset`.
    pub fn path_to(&self, offset: u32) -> impl Iterator<Item = Element<'_>> {
        std::iter::successors(Some(Element::Node(self.root())), move |element| {
            let Element::Node(node) = element else { return None };
            let child = node.children.get(node.children.partition_point(|it| it.span.end <= offset))?;
            Some(self.element(child))
        })
    }

    fn element(&self, entry: &Entry) -> Element<'_> {
        match &entry.content {
            Content::Token(token) => Element::Token(*token, entry.span),
            Content::Node(kind, children) => {
                let children = &self.children[children.clone()];
                Element::Node(Node { tree: self, children, kind: *kind, span: entry.span })
            }
        }
    }
}

impl<'t> Element<'t> {
    pub fn node(self) -> Option<Node<'t>> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    pub fn token(self) -> Option<Token> {
        if let Self::Token(token, _) = self { Some(token) } else { None }
    }

    pub fn span(self) -> Span {
        let (Self::Node(Node { span, .. }) | Self::Token(_, span)) = self;
        span
    }
}

impl<'t> Node<'t> {
    pub fn text(self) -> &'t str {
        self.tree.text(self.span)
    }

    /// Whether the two are one argument when they stand side by side in a call, as in `f Point { x = 1 }`.
    pub fn takes_fields(self, next: Self) -> bool {
        let name =
            self.children().next_back().filter(|_| matches!(self.kind, NodeKind::Name | NodeKind::Project));
        next.kind == NodeKind::Fields && name.is_some_and(|name| is_capitalised(self.tree.text(name.span())))
    }

    /// The children that are not tokens.
    pub fn nodes(self) -> impl DoubleEndedIterator<Item = Self> {
        self.children().filter_map(Element::node)
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Element<'t>> {
        self.children.iter().map(|entry| self.tree.element(entry))
    }

    /// Every token beneath it, in order.
    pub fn tokens(self) -> impl Iterator<Item = (Token, Span)> {
        let mut waiting = vec![Element::Node(self)];
        std::iter::from_fn(move || {
            loop {
                match waiting.pop()? {
                    Element::Node(node) => waiting.extend(node.children().rev()),
                    Element::Token(token, span) => return Some((token, span)),
                }
            }
        })
    }
}
