//! Strings. Nothing inside one changes, but for the indentation that a `"""` string loses anyway.

use rex_syntax::Node;

use super::Layout;
use crate::doc::Doc;

const QUOTES: &str = "\"\"\"";
const BLANKS: [char; 2] = [' ', '\t'];

impl<'t> Layout<'t> {
    pub(super) fn string(&mut self, node: Node<'t>) -> Doc {
        let Some(lines) = lines_between_quotes(node) else { return self.docs.text(node.text()) };
        let mut body = vec![];
        for line in lines {
            body.extend([self.docs.line_break(false), self.docs.text(line)]);
        }
        let quotes = self.docs.text(QUOTES);
        let docs = [quotes, self.docs.indent(body), self.docs.line_break(false), quotes];
        self.docs.sequence(docs)
    }
}

/// The lines less their common indentation, if each pair of quotes has a line to itself.
fn lines_between_quotes(node: Node<'_>) -> Option<Vec<&str>> {
    let inside = node.text().strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    let inside = inside.strip_prefix('\n')?.trim_end_matches(BLANKS).strip_suffix('\n')?;

    if inside.trim().is_empty() || node.nodes().any(|insertion| insertion.text().contains('\n')) {
        return None;
    }
    let texts = [format!("\n{inside}")];
    let common = rex_syntax::common_indentation(&texts);
    Some(inside.split('\n').map(|line| line.strip_prefix(common).unwrap_or("")).collect())
}
