//! A PDF as the cases examine it: its bytes, and its objects as qpdf's JSON gives them.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::tools::Bench;

pub struct Document {
    /// The file, read as text.
    pub raw: String,
    pub size: usize,
    pub json: Value,
}

impl Document {
    pub fn read(bench: &Bench, pdf: &Value, password: Option<&str>) -> Self {
        let described = bench.ok("json", json!([pdf, password, { "stream_data": "Inline" }]));
        Self {
            raw: bench.text(pdf),
            size: bench.bytes(pdf).len(),
            json: bench.text(&described["json"]).parse().unwrap(),
        }
    }

    /// What a reference such as `"3 0 R"` stands for. Any other value is itself.
    pub fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        let object =
            value.as_str().and_then(|reference| self.json["qpdf"][1].get(format!("obj:{reference}")));
        object.map_or(value, |object| object.get("value").unwrap_or(&object["stream"]))
    }

    pub fn catalog(&self) -> &Value {
        self.resolve(&self.json["qpdf"][1]["trailer"]["value"]["/Root"])
    }

    pub fn page(&self, index: usize) -> &Value {
        self.resolve(&self.json["pages"][index]["object"])
    }

    pub fn data(&self, stream: &Value) -> String {
        let encoded = self.resolve(stream)["data"].as_str().unwrap();
        String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap()).into()
    }

    pub fn content(&self, page: usize) -> String {
        let streams = self.json["pages"][page]["contents"].as_array().unwrap();
        streams.iter().map(|stream| self.data(stream) + "\n").collect()
    }

    /// The words on each page, in the order in which they are drawn.
    pub fn texts(&self) -> Vec<String> {
        let pages = 0..self.json["pages"].as_array().unwrap().len();
        pages.map(|page| self.words(&self.content(page), self.page(page)).join(" ")).collect()
    }

    fn words(&self, content: &str, owner: &Value) -> Vec<String> {
        let tokens: Vec<_> = content.split_whitespace().collect();
        let drawn = |pair: &[&str]| match pair {
            [text, "Tj"] => vec![text.trim_matches(['(', ')']).into()],
            [name, "Do"] => {
                let form = self.resolve(&self.resolve(&self.resolve(&owner["/Resources"])["/XObject"])[name]);
                self.words(&self.data(form), &form["dict"])
            }
            _ => vec![],
        };
        tokens.windows(2).flat_map(drawn).collect()
    }
}
