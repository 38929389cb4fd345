//! Going to a declaration: in any file, in a tool, or in a page that stands for a module with no file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rex_lang::{Item, ModuleDocs, SymbolKind};
use rex_syntax::{Span, Tree};
use serde_json::{Value, json};

use super::Request;
use super::symbols::{Symbol, outline};
use crate::ToolKind;
use crate::protocol::{Answer, Refusal};
use crate::snapshot::Snapshot;
use crate::text::{Text, is_in_name};
use crate::workspace::Workspace;

pub fn definition(request: Request<'_>) -> Answer {
    let Some((_, item)) = request.file.names_at(request.offset()?).into_iter().next() else {
        return Ok(Value::Null);
    };
    match in_tool(request.file, request.workspace, item) {
        Some((tool, item)) => locate(&tool, request.workspace, item),
        None => locate(request.file, request.workspace, item),
    }
}

/// A workflow sees only the interface of a tool that is written in Rex. This is the item in the tool's own file.
pub fn in_tool(file: &Snapshot, workspace: &Workspace<'_>, item: Item) -> Option<(Snapshot, Item)> {
    let definition = file.analysis.definition(item)?;
    let source = file.tool_files.get(definition.module).filter(|it| it.kind == ToolKind::Rex)?;
    let tool = Snapshot::of_file(workspace, &source.path)?;
    let is_same = |other: &Item| {
        let has_name = tool.analysis.definition(*other).is_some_and(|it| it.name == definition.name);
        other.kind() == item.kind() && has_name && tool.analysis.owner(*other) == file.analysis.owner(item)
    };
    let is_own = |it: &Item| tool.analysis.definition(*it).is_some_and(|it| tool.path == *it.module);
    let found = tool.analysis.names().map(|(_, item)| item).filter(is_same).min_by_key(|it| !is_own(it))?;
    Some((tool, found))
}

fn locate(file: &Snapshot, workspace: &Workspace<'_>, item: Item) -> Answer {
    let Some(definition) = file.analysis.definition(item) else { return Ok(Value::Null) };
    let (name, module) = (definition.name, definition.module);
    let location = |path: &Path, text: &Text, span: Option<Span>| json!({ "uri": workspace.uri_at(path), "range": text.range(span.unwrap_or_default()) });
    let python = file.tool_files.get(module).filter(|it| it.kind == ToolKind::Python);
    let python = python.and_then(|it| workspace.document_at(&it.path));
    Ok(match (definition.site, python) {
        (Some(site), _) if site.is_built_in => {
            location(&write_page(workspace, module, site.text)?, &Text::new(site.text), Some(site.span))
        }
        (Some(site), _) => file.location_of(workspace, site),
        (None, Some(document)) => {
            let text = Text::new(&document.raw);
            location(&document.path, &text, in_python(&text, name, item.kind()))
        }
        (None, None)
            if let Some(tool) = file.tool_files.get(module).filter(|it| it.kind == ToolKind::Rex) =>
        {
            location(&tool.path, &Text::new(""), None)
        }
        (None, None) if module == "std.prelude" => Value::Null,
        (None, None) => {
            let Some(docs) = file.module_docs(workspace, module) else { return Ok(Value::Null) };
            let text = Text::new(&page(&docs));
            let owner = file.analysis.owner(item);
            let span = in_page(&text, &outline(Tree::parse(text.all()).root()), name, item.kind(), owner);
            location(&write_page(workspace, module, text.all())?, &text, span)
        }
    })
}

/// The name in the line of Python that declares it.
fn in_python(text: &Text, name: &str, kind: SymbolKind) -> Option<Span> {
    let mut start = 0;
    for line in text.all().split_inclusive('\n') {
        let rest = match kind {
            SymbolKind::Function => line.strip_prefix("def ").or(line.strip_prefix("async def ")),
            SymbolKind::Type => line.strip_prefix("class ").or(line.strip_prefix("type ")).or(Some(line)),
            SymbolKind::Variant => line.strip_prefix("class ").or(line.strip_prefix("    ")),
            SymbolKind::Field => line.strip_prefix("    ").or(line.strip_prefix('\t')),
            _ => None,
        };
        start += line.len();
        if let Some(rest) = rest.filter(|rest| rest.split(|it| !is_in_name(it)).next() == Some(name)) {
            let start = (start - rest.len()) as u32;
            return Some(Span { start, end: start + name.len() as u32 });
        }
    }
    None
}

fn in_page(
    text: &Text,
    declarations: &[Symbol],
    name: &str,
    kind: SymbolKind,
    owner: &[rex_lang::host::Name],
) -> Option<Span> {
    let called = |symbols: &[Symbol], name: &str| symbols.iter().position(|it| text.slice(it.name) == name);
    let siblings = match kind {
        SymbolKind::Variant => &declarations[called(declarations, owner.first()?)?].children,
        SymbolKind::Field => {
            let mut records =
                declarations.iter().flat_map(|it| it.children.iter().chain([it])).map(|it| &it.children);
            records.find(|fields| {
                fields.len() == owner.len() && owner.iter().all(|it| called(fields, it).is_some())
            })?
        }
        _ => declarations,
    };
    Some(siblings[called(siblings, name)?].name)
}

/// A module's declarations as Rex, without their bodies.
fn page(module: &ModuleDocs) -> String {
    let comment = |marker: &str, docs: &str| -> String {
        docs.lines().map(|line| format!("{marker} {line}").trim_end().to_owned() + "\n").collect()
    };
    let mut text = comment("//!", &module.docs);
    for item in &module.items {
        let keyword = if item.declaration.starts_with("fn ") { "pub declare" } else { "pub" };
        text += &format!(
            "\n{}{keyword} {};\n",
            comment("///", &item.docs),
            item.declaration.trim_end_matches(';')
        );
    }
    text
}

fn write_page(workspace: &Workspace<'_>, module: &str, text: &str) -> Result<PathBuf, Refusal> {
    let folder = workspace.host.reference_folder();
    let folder =
        folder.ok_or_else(|| Refusal::failed(format!("`{module}` has no file; see `rex doc {module}`")))?;
    let write = || -> io::Result<PathBuf> {
        let path = folder.join(format!("{module}.rex"));
        if fs::read(&path).ok().is_none_or(|old| old != text.as_bytes()) {
            fs::create_dir_all(&folder)?;
            let mut file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o444)).tempfile_in(&folder)?;
            file.write_all(text.as_bytes())?;
            file.persist(&path)?;
        }
        path.canonicalize()
    };
    write().map_err(|error| Refusal::failed(format!("cannot write to {}: {error}", folder.display())))
}
