//! What could be written at the cursor.

mod offers;
mod repair;

use rex_lang::{Candidate, Description, SymbolKind};
use rex_syntax::Span;
use rex_syntax::ast::is_capitalised;
use serde_json::{Value, json};

use super::Request;
use crate::protocol::{Answer, markdown};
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
}

pub fn complete(request: Request<'_>) -> Answer {
    let (offset, Request { file, workspace, .. }) = (request.offset()?, request);
    let word = file.text.word_around(offset);
    let typed = Span { start: word.start, end: offset };
    let (range, prefix) = (file.text.range(typed), file.text.slice(typed).to_lowercase());
    if is_in_prose(file.tree(), offset) || prefix.starts_with(|first: char| first.is_ascii_digit()) {
        return Ok(Value::Null);
    }
    let mut repaired = repair(file, word)
        .map(|text| Snapshot::with_focus(workspace, &file.document(text), Some(word.start)));
    let file = repaired.as_mut().unwrap_or(file);
    // Those that begin with what is typed come first. Otherwise each group keeps its place.
    let mut offers = vec![];
    for (group, members) in groups(file, workspace, word.start).into_iter().enumerate() {
        offers.extend(
            members.into_iter().filter_map(|offer| Some((closeness(offer.text(), &prefix)?, group, offer))),
        );
    }
    offers.sort_by_cached_key(|(closeness, group, offer)| {
        (*closeness, *group, is_capitalised(offer.text()), offer.text().to_owned())
    });
    let mut seen = std::collections::HashSet::new();
    offers.retain(|(.., offer)| seen.insert(offer.text().to_owned()));
    let is_incomplete = offers.len() > MOST_ITEMS;
    let item = |(rank, (.., offer)): (usize, (u8, usize, Offer))| {
        let mut item = item(file, word.start, offer);
        item["sortText"] = format!("{rank:03}").into();
        item["textEdit"] = json!({ "range": range, "newText": item["label"] });
        item
    };
    let mut list = json!({ "isIncomplete": is_incomplete });
    list["items"] = offers.into_iter().take(MOST_ITEMS).enumerate().map(item).collect();
    Ok(list)
}

/// 0 if `text` begins with `prefix`, which is in lower case, and 1 if it only holds it.
fn closeness(text: &str, prefix: &str) -> Option<u8> {
    let text = text.to_ascii_lowercase();
    let begins =
        text.starts_with(prefix) || text.rsplit('.').next().is_some_and(|name| name.starts_with(prefix));
    text.contains(prefix).then_some(u8::from(!begins))
}

fn item(file: &mut Snapshot, at: u32, offer: Offer) -> Value {
    let mut item = json!({ "label": offer.text() });
    let (kind, description) = match offer {
        Offer::Item(Candidate { item, .. }) => {
            (kind_number(item.kind()), Some(file.analysis.describe(item, at)))
        }
        Offer::Word { kind, description, .. } => (kind, description),
    };
    item["kind"] = kind.into();
    if let Some(Description { declaration, docs }) = description {
        item["detail"] = declaration.lines().next().unwrap_or_default().into();
        if !docs.is_empty() {
            item["documentation"] = markdown(docs);
        }
    }
    item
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
