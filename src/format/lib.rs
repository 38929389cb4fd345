//! Lays out Rex source in the one style.
//!
//! `parts` attaches each comment to the code beside it, `layout` says where each form may break, and
//! `printer` chooses the breaks. Only white space changes, and the separator after the last item of a list.

#![forbid(unsafe_code)]

mod doc;
mod layout;
mod parts;
mod printer;

use rex_syntax::{Token, Tree};

/// Why a text is left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    SyntaxError,
    TooDeep,
    /// The formatter has a fault: its result was not the same code.
    CodeWouldChange,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::SyntaxError => "it has a syntax error",
            Self::TooDeep => "it has a chain of more than 50,000 operators, branches or `let`s",
            Self::CodeWouldChange => "internal error: formatting would change the code",
        })
    }
}

/// The layout keeps the breaks that it finds, so a break that one pass makes can move a comment in the next.
const MOST_PASSES: usize = 4;
/// Each level of the tree takes some kilobytes to lay out, and each link of a chain is a level.
const DEEPEST: usize = 50_000;

/// `text` in the one style. If its first line ends in CRLF, they all do.
pub fn format(text: &str) -> Result<String, Refusal> {
    let unified = rex_syntax::unify_line_ends(text);
    let mut tree = Tree::parse(&unified);
    if !tree.errors().is_empty() {
        return Err(Refusal::SyntaxError);
    }
    if is_too_deep(&tree) {
        return Err(Refusal::TooDeep);
    }
    for _ in 0..MOST_PASSES {
        let laid_out = layout::lay_out(&tree);
        if laid_out == tree.text(tree.root().span) {
            break;
        }
        let next = Tree::parse(&laid_out);
        if !next.errors().is_empty() || content(&next) != content(&tree) {
            return Err(Refusal::CodeWouldChange);
        }
        tree = next;
    }
    let formatted = tree.text(tree.root().span);
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if has_crlf { formatted.replace('\n', "\r\n") } else { formatted.into() })
}

fn is_too_deep(tree: &Tree) -> bool {
    let mut waiting = vec![(tree.root(), 0)];
    while let Some((node, depth)) = waiting.pop() {
        if depth > DEEPEST {
            return true;
        }
        waiting.extend(node.nodes().map(|child| (child, depth + 1)));
    }
    false
}

/// The code and the comments of a file, without all that the formatter may change.
fn content(tree: &Tree) -> (Vec<&str>, Vec<&str>) {
    let (mut code, mut comments) = (vec![], vec![]);
    for (token, span) in tree.root().tokens() {
        let text = tree.text(span);
        match token {
            Token::Space => {}
            Token::Comment => comments.push(text.trim_end()),
            Token::Text => code.extend(text.split('\n').map(str::trim_start)),
            Token::CloseParen | Token::CloseBracket | Token::CloseBrace => {
                code.pop_if(|last| matches!(*last, "," | ";"));
                code.push(text);
            }
            _ => code.push(text),
        }
    }
    (code, comments)
}
