//! Links that name their destination, as those of a table of contents do, are given the page itself.
//!
//! The names cannot simply be carried over: two documents from one program use the same ones.

use std::collections::HashSet;

use serde_json::Value;

use super::Part;
use super::objects::Update;

/// From a page to its list of annotations, to one of them, and to that one's action.
const DEEPEST: usize = 3;

struct Mender<'a, 'b> {
    update: &'a mut Update<'b>,
    parts: &'a [Part<'a>],
    /// Copies of one page share their annotations.
    seen: HashSet<String>,
}

/// `origins` gives the index of the part that each page of the result came from.
pub fn mend(update: &mut Update, parts: &[Part], origins: impl Iterator<Item = usize>) {
    let pages = &update.document.pages;
    let mut mender = Mender { update, parts, seen: HashSet::new() };
    for (page, origin) in pages.iter().zip(origins) {
        mender.visit(&mut page.as_str().into(), &parts[origin], 0);
    }
}

impl Mender<'_, '_> {
    fn visit(&mut self, value: &mut Value, origin: &Part, depth: usize) {
        let Some(object) = self.update.document.referent(value) else {
            return self.visit_direct(value, origin, depth);
        };
        if self.seen.insert(value.to_string()) {
            let mut mended = object.clone();
            self.visit_direct(&mut mended, origin, depth);
            if mended != object {
                self.update.set(value, mended);
            }
        }
    }

    fn visit_direct(&mut self, value: &mut Value, origin: &Part, depth: usize) {
        let is_jump = value["/S"] == "/GoTo";
        if let Some(destination) = value.get_mut(if is_jump { "/D" } else { "/Dest" }) {
            self.replace_name(destination, origin);
        }
        let inner: Vec<_> = match value {
            _ if depth == DEEPEST => return,
            Value::Array(annotations) => annotations.iter_mut().collect(),
            _ => value.get_mut(if depth == 0 { "/Annots" } else { "/A" }).into_iter().collect(),
        };
        for value in inner {
            self.visit(value, origin, depth + 1);
        }
    }

    /// The page may have come with another part of the same document. If it was left out, the link leads nowhere.
    fn replace_name(&self, destination: &mut Value, origin: &Part) {
        let name = self.update.document.resolve(destination);
        if name.is_string() {
            let siblings = self.parts.iter().filter(|part| part.pdf == origin.pdf);
            let found = [origin].into_iter().chain(siblings).find_map(|part| part.translate(&name));
            *destination = found.unwrap_or_default();
        }
    }
}
