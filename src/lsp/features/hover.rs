//! The declaration and docs of a name, or the type of any other expression.

use rex_lang::{Description, Item, SymbolKind};
use serde_json::{Value, json};

use super::Request;
use super::definition::in_tool;
use crate::protocol::{Answer, Markdown};
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

pub fn hover(request: Request<'_>) -> Answer {
    let (offset, file) = (request.offset()?, request.file);
    let Some((span, item)) = file.analysis.names_at(offset).next() else {
        let is_code =
            file.tree().path_to(offset).last().and_then(|it| it.token()).is_some_and(super::cursor::is_code);
        let typed = file.analysis.type_at(offset).filter(|_| is_code);
        return Ok(typed.map_or(
            Value::Null,
            |(span, ty)| json!({ "contents": Markdown::new(code(&ty)), "range": file.text.range(span) }),
        ));
    };
    let Description { mut declaration, docs } = file.analysis.describe(item, span.start);
    if declaration.starts_with("fn ") && is_step_of_tool(file, request.workspace, item) {
        declaration.replace_range(.."fn".len(), "step");
    }
    let mut sections = vec![code(&declaration)];
    // What the type variables stand for is often the very question.
    let is_generic = item.kind() == SymbolKind::Method
        || declaration.split([':', '(']).next().is_some_and(|it| it.contains('<'));
    let is_declaration =
        file.analysis.definition(item).and_then(|it| it.site).is_some_and(|site| site.span == span);
    if let Some((_, ty)) = file
        .analysis
        .type_at(offset)
        .filter(|(typed, _)| is_generic && !is_declaration && typed.end == span.end)
    {
        sections.push(format!("Here: `{ty}`"));
    }
    sections.extend((!docs.is_empty()).then_some(docs));
    Ok(json!({ "contents": Markdown::new(sections.join("\n\n")), "range": file.text.range(span) }))
}

/// A tool's interface has only functions, so it is the tool's own file that tells.
fn is_step_of_tool(file: &Snapshot, workspace: &Workspace<'_>, item: Item) -> bool {
    in_tool(file, workspace, item)
        .is_some_and(|(mut tool, item)| tool.analysis.describe(item, 0).declaration.starts_with("step "))
}

fn code(text: &str) -> String {
    format!("```rex\n{text}\n```")
}
