//! What could be written at the cursor.

mod offers;
mod repair;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use rex_lang::{Candidate, Description, SymbolKind};
use rex_syntax::Span;
use rex_syntax::ast::is_capitalised;
use serde::Serialize;
use serde_json::Value;

use super::Request;
use crate::protocol::{Answer, Markdown, written};
use crate::snapshot::Snapshot;
use offers::groups;
use repair::{is_in_prose, repair};

/// With more, the editor is told to ask again when more is typed.
const MOST_ITEMS: usize = 250;

enum Offer {
    Item(Candidate),
    /// Something that the analysis does not know, with the protocol's number for its kind.
    Word {
        text: String,
        kind: u8,
        description: Option<Description>,
    },
}

impl Offer {
    const MODULE: u8 = 9;
    const KEYWORD: u8 = 14;

    fn word(text: impl Into<String>, kind: u8) -> Self {
        Self::Word { text: text.into(), kind, description: None }
    }

    fn text(&self) -> &str {
        match self {
            Self::Item(candidate) => &candidate.text,
            Self::Word { text, .. } => text,
        }
    }

    /// With the protocol's number for its kind.
    fn describe(&self, file: &mut Snapshot, at: u32) -> (u8, Option<Description>) {
        match self {
            Self::Item(Candidate { item, .. }) => {
                (kind_number(item.kind()), Some(file.analysis.describe(*item, at)))
            }
            Self::Word { kind, description, .. } => (*kind, description.clone()),
        }
    }
}

// These answers follow every key and are long, so they are written straight from structs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List<'a> {
    is_incomplete: bool,
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item<'a> {
    label: &'a str,
    kind: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    documentation: Option<Markdown>,
    sort_text: String,
    text_edit: Edit<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Edit<'a> {
    range: &'a Value,
    new_text: &'a str,
}

pub fn complete(request: Request<'_>) -> Answer<String> {
    let (offset, Request { file, workspace, .. }) = (request.offset()?, request);
    let word = file.text.word_around(offset);
    let typed = Span { start: word.start, end: offset };
    let (range, prefix) = (file.text.range(typed), file.text.slice(typed).to_lowercase());
    let mut tree = file.tree_around(offset);
    if is_in_prose(&tree, offset) || prefix.starts_with(|first: char| first.is_ascii_digit()) {
        return written(Value::Null);
    }
    let (mut repaired, mut at) = (None, word.start);
    if let Some((text, start)) = repair(file, &tree, word) {
        let copy = repaired.insert(Snapshot::with_focus(workspace, &file.document(text), Some(start)));
        (tree, at) = (copy.tree_around(start), start);
    }
    let file = repaired.as_mut().unwrap_or(file);
    let groups = groups(file, &tree, workspace, at);
    let mut offers = ranked(&groups, &prefix);
    let items = offers.by_ref().take(MOST_ITEMS).enumerate().map(|(rank, offer)| {
        let (kind, description) = offer.describe(file, at);
        let detail = description.as_ref().map(|it| it.declaration.lines().next().unwrap_or_default().into());
        Item {
            label: offer.text(),
            kind,
            detail,
            documentation: description.filter(|it| !it.docs.is_empty()).map(|it| Markdown::new(it.docs)),
            sort_text: format!("{rank:03}"),
            text_edit: Edit { range: &range, new_text: offer.text() },
        }
    });
    written(List { items: items.collect(), is_incomplete: offers.next().is_some() })
}

/// Those that begin with what is typed come first. Otherwise each group keeps its place.
fn ranked<'a>(groups: &'a [Vec<Offer>], prefix: &str) -> impl Iterator<Item = &'a Offer> + use<'a> {
    let mut order = vec![];
    for (group, offers) in groups.iter().enumerate() {
        for (position, text) in offers.iter().map(Offer::text).enumerate() {
            let key = |closeness| Reverse((closeness, group, is_capitalised(text), text, position));
            order.extend(closeness(text, prefix).map(key));
        }
    }
    // Only the first few of thousands are wanted, and a heap does not sort the rest.
    let (mut heap, mut seen) = (BinaryHeap::from(order), HashSet::new());
    std::iter::from_fn(move || heap.pop())
        .map(|Reverse((_, group, _, _, position))| &groups[group][position])
        .filter(move |offer| seen.insert(offer.text()))
}

/// 0 if `text` begins with `prefix`, which is in lower case, and 1 if it only holds it.
fn closeness(text: &str, prefix: &str) -> Option<u8> {
    if prefix.is_empty() {
        return Some(0);
    }
    let text = text.to_ascii_lowercase();
    let begins =
        || text.starts_with(prefix) || text.rsplit('.').next().is_some_and(|name| name.starts_with(prefix));
    text.contains(prefix).then(|| u8::from(!begins()))
}

fn kind_number(kind: SymbolKind) -> u8 {
    match kind {
        SymbolKind::Method => 2,
        SymbolKind::Function => 3,
        SymbolKind::Field => 5,
        SymbolKind::Local => 6,
        SymbolKind::Class => 8,
        SymbolKind::Module => Offer::MODULE,
        SymbolKind::Variant => 20,
        SymbolKind::Type => 22,
        SymbolKind::TypeVariable => 25,
    }
}
