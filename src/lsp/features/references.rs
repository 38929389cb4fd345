//! Every mention of an item, in every file of the workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rex_lang::host::Name;
use rex_lang::{Item, SymbolKind};
use rex_syntax::Span;
use serde_json::{Value, json};

use super::Request;
use super::definition::in_tool;
use crate::protocol::Answer;
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

/// An item as any file would know it, since each file is checked by itself.
#[derive(PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub kind: SymbolKind,
    /// The file or the module ID of its declaration.
    pub home: String,
    /// Its name in that declaration, if that is in a file of Rex.
    pub site: Option<Span>,
    pub owner: Vec<Name>,
}

impl Target {
    pub fn of(file: &Snapshot, workspace: &Workspace<'_>, item: Item) -> Option<Self> {
        let tool = in_tool(file, workspace, item);
        let (file, item) = tool.as_ref().map_or((file, item), |(tool, item)| (tool, *item));
        let definition = file.analysis.definition(item)?;
        let home = file
            .tool_files
            .get(definition.module)
            .map_or(definition.module.into(), |it| it.path.display().to_string());
        let site = definition.site.filter(|site| !site.is_built_in).map(|site| site.span);
        Some(Self {
            name: definition.name.into(),
            kind: item.kind(),
            home,
            site,
            owner: file.analysis.owner(item).into(),
        })
    }

    /// Whether only the file that declares it can see it.
    pub fn is_local(&self) -> bool {
        matches!(self.kind, SymbolKind::Local | SymbolKind::TypeVariable)
    }

    fn is(&self, other: &Self) -> bool {
        match self.kind {
            // Record types with the same fields are one type, wherever each is written.
            SymbolKind::Field => {
                (&self.name, self.kind, &self.owner) == (&other.name, other.kind, &other.owner)
            }
            _ => self == other,
        }
    }

    /// Its names in `file`, in order.
    pub fn mentions(&self, file: &Snapshot, workspace: &Workspace<'_>) -> Vec<Span> {
        let is_alike = |item: Item| {
            item.kind() == self.kind && file.analysis.definition(item).is_some_and(|it| it.name == self.name)
        };
        let (mut verdicts, mut spans) = (Vec::<(Item, bool)>::new(), vec![]);
        for (span, item) in file.analysis.names().filter(|(_, item)| is_alike(*item)) {
            let known = verdicts.iter().rev().find(|(known, _)| *known == item).map(|(_, is_it)| *is_it);
            let is_it =
                known.unwrap_or_else(|| Self::of(file, workspace, item).is_some_and(|it| self.is(&it)));
            verdicts.extend(known.is_none().then_some((item, is_it)));
            spans.extend(is_it.then_some(span));
        }
        spans
    }

    /// Those of `files`, and its own, that could mention it, but for `asked`. Each is checked when it is needed.
    pub fn other_files<'w>(
        &self,
        workspace: &'w Workspace<'w>,
        asked: &Path,
        mut files: BTreeSet<PathBuf>,
    ) -> impl Iterator<Item = Snapshot> {
        files.extend(self.site.map(|_| PathBuf::from(&self.home)));
        files.retain(|path| path != asked && !self.is_local());
        let word = self.name.trim_end_matches(".rex").rsplit(['.', '/']).next().unwrap_or_default();
        let documents = files.into_iter().filter_map(|path| workspace.document_at(&path));
        documents
            // A file may pass a record on without naming its fields.
            .filter(move |document| self.kind == SymbolKind::Field || document.raw.contains(word))
            .map(|document| Snapshot::new(workspace, &document))
    }
}

pub fn references(request: Request<'_>) -> Answer {
    let (file, workspace) = (&*request.file, request.workspace);
    let item = file.names_at(request.offset()?).into_iter().next();
    let Some(target) = item.and_then(|(_, item)| Target::of(file, workspace, item)) else {
        return Ok(Value::Null);
    };
    let with_declaration = request.params["context"]["includeDeclaration"] != false;
    let locations = |file: &Snapshot| -> Vec<Value> {
        let is_declaration = |span: &Span| target.site == Some(*span) && file.path == *target.home;
        let mentions = target.mentions(file, workspace).into_iter();
        mentions
            .filter(|span| with_declaration || !is_declaration(span))
            .map(|span| file.location(span))
            .collect()
    };
    let (Ok(files) | Err(files)) =
        if target.is_local() { Ok(BTreeSet::new()) } else { workspace.rex_files() };
    let others = target.other_files(workspace, &file.path, files).flat_map(|other| locations(&other));
    Ok(locations(file).into_iter().chain(others).collect())
}

pub fn highlights(request: Request<'_>) -> Answer {
    let file = &*request.file;
    let Some((_, wanted)) = file.names_at(request.offset()?).into_iter().next() else {
        return Ok(Value::Null);
    };
    let mentions = file.analysis.names().filter(|(_, item)| *item == wanted);
    Ok(mentions.map(|(span, _)| json!({ "range": file.text.range(span) })).collect())
}
