//! A document's objects as version 2 of qpdf's JSON gives them, and changes to them.
//!
//! There a reference is `"3 0 R"`, a name `"/Name"`, and a string `"u:text"` or `"b:hex"`.

use std::collections::{HashMap, HashSet};

use rex::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
struct Description {
    pages: Vec<Page>,
    qpdf: (Value, HashMap<String, Box<RawValue>>),
}

#[derive(Deserialize)]
struct Page {
    object: String,
}

pub struct Objects {
    header: Value,
    /// Left as text, since few of a large document's objects are ever looked at.
    objects: HashMap<String, Box<RawValue>>,
    /// The reference of each page.
    pub pages: Vec<String>,
    page_indexes: HashMap<String, usize>,
    /// The destinations that have names.
    named: HashMap<String, Value>,
}

impl Objects {
    pub fn parse(json: &[u8]) -> Outcome<Self> {
        let Description { pages, qpdf: (header, objects) } = serde_json::from_slice(json)
            .map_err(|error| Fault::unexpected(format!("cannot read qpdf's JSON: {error}")))?;
        let pages: Vec<_> = pages.into_iter().map(|page| page.object).collect();
        let page_indexes = pages.iter().cloned().zip(0..).collect();
        let mut document = Self { header, objects, pages, page_indexes, named: HashMap::new() };
        document.named = document.named_destinations();
        Ok(document)
    }

    /// A stream counts as null.
    fn load(&self, key: &str) -> Option<Value> {
        let object: Value = serde_json::from_str(self.objects.get(key)?.get()).ok()?;
        Some(object["value"].clone())
    }

    /// The object that a value refers to, if it is a reference.
    pub fn referent(&self, value: &Value) -> Option<Value> {
        self.load(&format!("obj:{}", value.as_str()?))
    }

    pub fn resolve(&self, value: &Value) -> Value {
        self.referent(value).unwrap_or_else(|| value.clone())
    }

    /// The value with no references left in it, and null for what lies more than `depth` levels down.
    pub fn detach(&self, value: &Value, depth: usize) -> Value {
        match self.resolve(value) {
            Value::Array(_) | Value::Object(_) if depth == 0 => Value::Null,
            Value::Array(items) => items.iter().map(|item| self.detach(item, depth - 1)).collect(),
            Value::Object(entries) => {
                entries.into_iter().map(|(key, value)| (key, self.detach(&value, depth - 1))).collect()
            }
            plain => plain,
        }
    }

    fn items(&self, array: &Value) -> Vec<Value> {
        if let Value::Array(items) = self.resolve(array) { items } else { vec![] }
    }

    pub fn catalog_reference(&self) -> Value {
        self.load("trailer").unwrap_or_default()["/Root"].clone()
    }

    pub fn catalog(&self) -> Value {
        self.resolve(&self.catalog_reference())
    }

    /// The entries of one of the catalog's name trees.
    fn name_tree(&self, tree: &str) -> Vec<(String, Value)> {
        let mut nodes = vec![self.resolve(&self.catalog()["/Names"])[tree].clone()];
        let (mut entries, mut seen) = (vec![], HashSet::new());
        while let Some(node) = nodes.pop() {
            if !seen.insert(node.to_string()) {
                continue;
            }
            let node = self.resolve(&node);
            nodes.extend(self.items(&node["/Kids"]));
            for pair in self.items(&node["/Names"]).chunks_exact(2) {
                if let Value::String(name) = self.resolve(&pair[0]) {
                    entries.push((name, pair[1].clone()));
                }
            }
        }
        entries
    }

    /// PDF 1.1 keeps them in a dictionary, and later versions in a tree.
    fn named_destinations(&self) -> HashMap<String, Value> {
        let mut named: HashMap<_, _> = self.name_tree("/Dests").into_iter().collect();
        if let Value::Object(entries) = self.resolve(&self.catalog()["/Dests"]) {
            named.extend(entries);
        }
        named
    }

    pub fn has_attachments(&self) -> bool {
        !self.name_tree("/EmbeddedFiles").is_empty()
    }

    /// The index of the page that a destination or its name leads to, and how that page is to be shown.
    pub fn destination(&self, destination: &Value) -> Option<(usize, Vec<Value>)> {
        let mut destination = self.resolve(destination);
        if let Some(name) = destination.as_str() {
            destination = self.resolve(self.named.get(name)?);
        }
        let items = self.items(destination.get("/D").unwrap_or(&destination));
        let (page, view) = items.split_first()?;
        let index = match page.as_str() {
            Some(reference) => *self.page_indexes.get(reference)?,
            // Only a link to another file may number its page, but viewers follow these too.
            None => page.as_u64()?.try_into().ok()?,
        };
        Some((index, view.iter().map(|item| self.detach(item, 0)).collect()))
    }
}

/// New and replaced objects of a document.
pub struct Update<'a> {
    pub document: &'a Objects,
    changed: Map<String, Value>,
    last_number: u64,
}

impl<'a> Update<'a> {
    pub fn new(document: &'a Objects) -> Self {
        let last_number = document.header["maxobjectid"].as_u64().unwrap_or_default();
        Self { document, changed: Map::new(), last_number }
    }

    /// A reference that no object has yet.
    pub fn reserve(&mut self) -> Value {
        self.last_number += 1;
        format!("{} 0 R", self.last_number).into()
    }

    pub fn set(&mut self, reference: &Value, value: Value) {
        let key = format!("obj:{}", reference.as_str().unwrap_or_default());
        self.changed.insert(key, json!({ "value": value }));
    }

    pub fn into_json(self) -> Option<String> {
        (!self.changed.is_empty())
            .then(|| json!({ "qpdf": [self.document.header, self.changed] }).to_string())
    }
}
