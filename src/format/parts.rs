//! The children of a node as the layout needs them: code, with the comments, commas and line breaks beside it.

use rex_syntax::{Element, Node, NodeKind, Token, Tree};

#[derive(Clone, Copy)]
pub struct Comment<'t> {
    pub text: &'t str,
    /// The line breaks just before it.
    pub breaks_before: usize,
    /// The line breaks just after it.
    pub breaks_after: usize,
}

pub struct Part<'t> {
    pub element: Element<'t>,
    /// The line breaks before it, or before its first comment.
    pub breaks_before: usize,
    pub comments_before: Vec<Comment<'t>>,
    /// They begin on the line where it ends.
    pub comments_after: Vec<Comment<'t>>,
    pub has_comma: bool,
}

impl<'t> Part<'t> {
    pub fn node(&self) -> Option<Node<'t>> {
        self.element.node()
    }

    pub fn kind(&self) -> Option<NodeKind> {
        self.node().map(|node| node.kind)
    }

    pub fn token(&self) -> Option<Token> {
        self.element.token()
    }

    pub fn is(&self, token: Token) -> bool {
        self.token() == Some(token)
    }

    pub fn starts_line(&self) -> bool {
        self.breaks_before > 0 || self.has_comment_above()
    }

    pub fn follows_blank_line(&self) -> bool {
        self.breaks_before > 1
    }

    pub fn has_comment_above(&self) -> bool {
        self.comments_before.iter().any(|comment| comment.breaks_after > 0)
    }

    pub fn has_comments(&self) -> bool {
        !self.comments_before.is_empty() || !self.comments_after.is_empty()
    }
}

/// The parts of `node`. A file's last part is an `End`, which holds the comments below its code.
pub fn parts<'t>(tree: &'t Tree, node: Node<'t>) -> Vec<Part<'t>> {
    let end =
        (node.kind == NodeKind::File).then_some(Element::Token(Token::End, rex_syntax::Span::default()));
    let (mut parts, mut comments, mut breaks) = (Vec::<Part<'t>>::new(), Vec::<Comment<'t>>::new(), 0);
    for element in node.children().chain(end) {
        match element {
            Element::Token(Token::Space, span) => {
                breaks += tree.text(span).matches('\n').count();
                if let Some(last) = comments.last_mut() {
                    last.breaks_after = breaks;
                }
            }
            Element::Token(Token::Comment, span) => {
                let breaks_before = std::mem::take(&mut breaks);
                comments.push(Comment { text: tree.text(span).trim_end(), breaks_before, breaks_after: 0 });
            }
            Element::Token(Token::Comma, _) => {
                // A comma that begins a line does not make a blank one with the break after it.
                breaks = breaks.min(1);
                if let Some(last) = parts.last_mut() {
                    take_comments_after(last, &mut comments, true);
                    last.has_comma = true;
                }
            }
            _ => {
                if let Some(last) = parts.last_mut() {
                    take_comments_after(last, &mut comments, element.token().is_some_and(is_ending));
                }
                let own_breaks = std::mem::take(&mut breaks);
                let breaks_before = comments.first().map_or(own_breaks, |first| first.breaks_before);
                let comments_before = std::mem::take(&mut comments);
                parts.push(Part {
                    element,
                    breaks_before,
                    comments_before,
                    comments_after: vec![],
                    has_comma: false,
                });
            }
        }
    }
    parts
}

/// Gives `part` the comments on its line, unless they lead up to more code there.
fn take_comments_after<'t>(part: &mut Part<'t>, comments: &mut Vec<Comment<'t>>, nothing_follows: bool) {
    if part.comments_after.last().is_some_and(|last| last.breaks_after > 0) {
        return;
    }
    let on_its_line = comments.iter().take_while(|comment| comment.breaks_before == 0).count();
    if nothing_follows || comments[..on_its_line].last().is_some_and(|last| last.breaks_after > 0) {
        part.comments_after.extend(comments.drain(..on_its_line));
    }
}

fn is_ending(token: Token) -> bool {
    use Token::{CloseBrace, CloseBracket, CloseParen, End, Semicolon};
    matches!(token, CloseParen | CloseBracket | CloseBrace | Semicolon | End)
}

/// The parts of `node`, with each that `continues` the chain replaced by its own parts.
pub fn chain<'t>(
    tree: &'t Tree,
    node: Node<'t>,
    continues: impl Fn(Option<&Part<'t>>, Node<'t>) -> bool,
) -> Vec<Part<'t>> {
    let (mut waiting, mut chain) = (parts(tree, node), vec![]);
    waiting.reverse();
    while let Some(part) = waiting.pop() {
        let Some(link) = part.node().filter(|link| continues(chain.last(), *link)) else {
            chain.push(part);
            continue;
        };
        let mut inner = parts(tree, link);
        let last = inner.len() - 1;
        (inner[0].breaks_before, inner[0].comments_before) = (part.breaks_before, part.comments_before);
        inner[last].comments_after = part.comments_after;
        waiting.extend(inner.into_iter().rev());
    }
    chain
}
