//! Lists of DOT attributes, and the values that graphs, nodes and edges all use.

use std::collections::BTreeMap;

use rex::prelude::*;

use crate::syntax;

/// Further attributes, by their DOT names.
pub type Extra = BTreeMap<String, String>;

/// A record whose fields are DOT attributes.
pub trait Record {
    fn add_to(&self, list: &mut List);
}

/// Something that DOT can spell.
pub trait Value {
    /// The quoted value of the attribute `name`.
    fn spell(&self, name: &str) -> Outcome<String>;
}

/// Attributes as they are gathered. A bad value is reported when the list is written.
#[derive(Default)]
pub struct List(Vec<(String, Outcome<String>)>);

impl List {
    pub fn of(record: &impl Record) -> Self {
        let mut list = Self::default();
        record.add_to(&mut list);
        list
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    pub fn set(&mut self, name: &str, value: &Option<impl Value>) -> &mut Self {
        self.with(name, value, |name, value| value.spell(name))
    }

    /// `set`, for a value with a spelling of its own.
    pub fn with<T>(
        &mut self,
        name: &str,
        value: &Option<T>,
        spell: impl Fn(&str, &T) -> Outcome<String>,
    ) -> &mut Self {
        self.0.extend(value.as_ref().map(|value| (name.into(), spell(name, value))));
        self
    }

    /// `set`, for the name of a colour or a font.
    pub fn name(&mut self, name: &str, value: &Option<String>) -> &mut Self {
        self.with(name, value, |name, value| plain(name, value))
    }

    pub fn record(&mut self, record: &Option<impl Record>) -> &mut Self {
        record.iter().for_each(|record| record.add_to(self));
        self
    }

    pub fn font(&mut self, prefix: &str, font: &Option<Font>) -> &mut Self {
        let Some(font) = font else { return self };
        self.name(&format!("{prefix}fontname"), &font.family)
            .set(&format!("{prefix}fontsize"), &font.size_points)
            .name(&format!("{prefix}fontcolor"), &font.color)
    }

    pub fn link(&mut self, prefix: &str, link: &Option<Link>) -> &mut Self {
        let Some(link) = link else { return self };
        // Graphviz takes the escapes out of a tooltip twice.
        let tooltip = link.tooltip.as_ref().map(|tooltip| tooltip.replace('\\', r"\\"));
        self.set(&format!("{prefix}href"), &Some(link.url.clone()))
            .set(&format!("{prefix}target"), &link.target)
            .set(&format!("{prefix}tooltip"), &tooltip)
    }

    /// Comes after the typed fields, none of which it may repeat.
    pub fn extra(&mut self, extra: &Extra) {
        let spell = |(name, value): (&String, &String)| {
            let repeated = || Fault::invalid(format!("extra sets {name}, which a typed field also sets"));
            (name.clone(), if self.has(name) { Err(repeated()) } else { syntax::quoted(name, value) })
        };
        let extra: Vec<_> = extra.iter().map(spell).collect();
        self.0.extend(extra);
    }

    /// ` [name="value", ...]`, or nothing for an empty list.
    pub fn write(self) -> Outcome<String> {
        let pair = |(name, value): (String, Outcome<String>)| {
            validate::nonempty("a key of extra", name.as_bytes())?;
            Ok(format!("{}={}", syntax::quoted("a key of extra", &name)?, value?))
        };
        let pairs: Vec<_> = self.0.into_iter().map(pair).collect::<Outcome<_>>()?;
        Ok(if pairs.is_empty() { String::new() } else { format!(" [{}]", pairs.join(", ")) })
    }
}

/// A value that Graphviz copies into SVG and PostScript with no escapes at all.
pub fn plain(name: &str, value: &str) -> Outcome<String> {
    let markup = value.chars().find(|it| "\"<>&\\(){}[]%\t\n\r".contains(*it));
    ensure!(markup.is_none(), "{name} cannot hold {:?}, and is {value:?}", markup.unwrap_or_default());
    syntax::quoted(name, value)
}

/// One number, or two with a comma between them, and then `suffix`.
pub fn point(name: &str, x: f64, y: Option<f64>, suffix: &str) -> Outcome<String> {
    let y = y.map(|y| validate::finite(name, y)).transpose()?.map(|y| format!(",{y}"));
    Ok(format!("\"{}{}{suffix}\"", validate::finite(name, x)?, y.unwrap_or_default()))
}

impl Value for String {
    fn spell(&self, name: &str) -> Outcome<String> {
        syntax::text(name, self)
    }
}

impl Value for f64 {
    fn spell(&self, name: &str) -> Outcome<String> {
        point(name, *self, None, "")
    }
}

impl Value for i64 {
    fn spell(&self, _: &str) -> Outcome<String> {
        Ok(self.to_string())
    }
}

impl Value for bool {
    fn spell(&self, _: &str) -> Outcome<String> {
        Ok(self.to_string())
    }
}

/// A list of styles.
impl<T: Keyword> Value for Vec<T> {
    fn spell(&self, name: &str) -> Outcome<String> {
        let styles: Vec<_> = validate::nonempty("styles", self)?.iter().map(T::keyword).collect();
        syntax::quoted(name, &styles.join(","))
    }
}

/// The spelling of an enum, for [`List::with`].
pub fn keyword(name: &str, variant: &impl Keyword) -> Outcome<String> {
    syntax::quoted(name, variant.keyword())
}

/// The words on a graph, a node or an edge.
#[derive(Rex)]
pub enum Label {
    /// Drawn as written, with a new line at each line break. On a `Record` or a `RoundedRecord`, `|` divides
    /// fields, `{ }` turns their direction and `<name>` declares a port.
    Text(String),
    /// Graphviz's HTML-like markup, such as `<b>x</b><sub>1</sub>` or a `<table>`, without an outer `< >`.
    Html(String),
}

impl Value for Label {
    fn spell(&self, name: &str) -> Outcome<String> {
        match self {
            Self::Text(text) => syntax::text(name, &text.replace("\r\n", "\n").replace('\r', "\n")),
            Self::Html(markup) => syntax::html(name, markup),
        }
    }
}

/// How a label is lettered.
#[derive(Rex)]
#[rex(default)]
pub struct Font {
    /// Such as `"Liberation Sans"`, `"DejaVu Sans Mono"` or `"Noto Serif"`. Other fonts supply the letters it lacks.
    family: Option<String>,
    /// The size. `None` is 14.
    size_points: Option<f64>,
    /// The colour of the letters.
    color: Option<String>,
}

/// Where a click leads, in SVG and PDF.
#[derive(Rex)]
#[rex(default)]
pub struct Link {
    /// The address.
    url: String,
    /// The browser window that opens it, such as `"_blank"`.
    target: Option<String>,
    /// Shown under the pointer.
    tooltip: Option<String>,
}
