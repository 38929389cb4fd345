//! One tree of bookmarks from those of all the parts.

use std::collections::HashSet;

use rex::prelude::*;
use serde_json::{Map, Value, json};

use super::Part;
use super::objects::Update;

/// Far more levels than any document has. It bounds the recursion.
const DEEPEST: usize = 100;

struct Bookmark {
    /// Its title, look and target.
    entries: Map<String, Value>,
    is_open: bool,
    children: Vec<Bookmark>,
}

pub fn rebuild(update: &mut Update, parts: &[Part]) -> Outcome {
    let mut bookmarks = vec![];
    for part in parts {
        let root = part.objects.resolve(&part.objects.catalog()["/Outlines"]);
        bookmarks.extend(read(part, &root, &mut HashSet::new(), 0)?);
    }
    if bookmarks.is_empty() {
        return Ok(());
    }
    let root = update.reserve();
    let entries = Map::from_iter([("/Type".into(), "/Outlines".into())]);
    write(update, &root, Bookmark { entries, is_open: true, children: bookmarks });
    if let Value::Object(mut catalog) = update.document.catalog() {
        catalog.insert("/Outlines".into(), root);
        update.set(&update.document.catalog_reference(), catalog.into());
    }
    Ok(())
}

/// The children of `parent` that lead into this part. A part that is a whole document keeps all of them.
fn read(part: &Part, parent: &Value, seen: &mut HashSet<String>, depth: usize) -> Outcome<Vec<Bookmark>> {
    ensure!(depth <= DEEPEST, "they are nested more than {DEEPEST} deep");
    let objects = part.objects;
    let is_whole = part.placed.len() == objects.pages.len();
    let (mut bookmarks, mut next) = (vec![], parent["/First"].clone());
    // A damaged list may lead back into itself.
    while !next.is_null() && seen.insert(next.to_string()) {
        let item = objects.resolve(&next);
        next = item["/Next"].clone();
        let copy = |key: &str| (key.to_owned(), objects.detach(&item[key], 1));
        let mut entries = Map::from_iter(["/Title", "/C", "/F"].map(copy));

        let action = objects.resolve(&item["/A"]);
        let is_jump = objects.resolve(&action["/S"]) == "/GoTo";
        let destination = part.translate(if is_jump { &action["/D"] } else { &item["/Dest"] });
        let leads_here = destination.is_some();
        if let Some(destination) = destination {
            entries.insert("/Dest".into(), destination);
        } else if !is_jump {
            // Such as a web address.
            entries.insert("/A".into(), objects.detach(&action, 2));
        }

        let children = read(part, &item, seen, depth + 1)?;
        if item.is_object() && (is_whole || leads_here || !children.is_empty()) {
            let is_open = objects.resolve(&item["/Count"]).as_i64().is_none_or(|count| count >= 0);
            bookmarks.push(Bookmark { entries, is_open, children });
        }
    }
    Ok(bookmarks)
}

/// Writes a bookmark and its descendants. Gives how many of those show.
fn write(update: &mut Update, reference: &Value, bookmark: Bookmark) -> i64 {
    let Bookmark { mut entries, is_open, children } = bookmark;
    let references: Vec<_> = children.iter().map(|_| update.reserve()).collect();
    let mut count = 0;
    for (index, mut child) in children.into_iter().enumerate() {
        child.entries.insert("/Parent".into(), reference.clone());
        child.entries.insert("/Prev".into(), json!(references[..index].last()));
        child.entries.insert("/Next".into(), json!(references.get(index + 1)));
        count += 1 + write(update, &references[index], child);
    }
    if count > 0 {
        entries.insert("/First".into(), json!(references.first()));
        entries.insert("/Last".into(), json!(references.last()));
        entries.insert("/Count".into(), json!(if is_open { count } else { -count }));
    }
    entries.retain(|_, value| !value.is_null());
    update.set(reference, entries.into());
    if is_open { count } else { 0 }
}
