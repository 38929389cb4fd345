//! Shapes, which give both the Rex types and the worker's conversions.

use rex_job::Wants;
use rex_lang::is_reserved;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub enum Shape {
    Int,
    Float,
    Str,
    Bool,
    None,
    Path,
    /// `Annotated[Path, "File"]`.
    File,
    List(Box<Shape>),
    /// `tuple[T, ...]`, which is a list to Rex.
    Series(Box<Shape>),
    Dict(Box<Shape>),
    Optional(Box<Shape>),
    Tuple(Vec<Shape>),
    Record(String),
}

/// A parameter or a field.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub python: String,
    pub rex: String,
    pub shape: Shape,
    /// A parameter that cannot be passed by name.
    pub positional: bool,
    /// A key that a `TypedDict` may lack, which `None` stands for.
    pub omissible: bool,
    #[serde(skip)]
    pub docs: String,
    /// The JSON of a field's default, if that is a literal.
    #[serde(skip)]
    pub default: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    /// The module that declares the class.
    pub module: String,
    /// A `TypedDict`, and not a class with attributes.
    pub is_dict: bool,
    pub fields: Vec<Member>,
    #[serde(skip)]
    pub docs: String,
}

#[derive(Debug, Serialize)]
pub struct Signature {
    pub python: String,
    pub params: Vec<Member>,
    pub result: Shape,
    #[serde(skip)]
    pub wants: Wants,
    #[serde(skip)]
    pub docs: String,
}

/// A word that Rex reserves gets an underscore, as it would in Python.
pub fn rex_name(python: &str) -> String {
    if is_reserved(python) { format!("{python}_") } else { python.into() }
}

impl Member {
    pub fn new(python: &str, shape: Shape) -> Self {
        let (rex, docs) = (rex_name(python), String::new());
        Self { python: python.into(), rex, shape, positional: false, omissible: false, docs, default: None }
    }

    /// Python has no type for a secret, so text is known for one by its name.
    pub fn is_secret(&self) -> bool {
        self.shape.may_hold_text() && crate::script::secrets::is_secret(&self.python)
    }
}

impl Shape {
    fn may_hold_text(&self) -> bool {
        match self {
            Self::Str | Self::Record(_) => true,
            Self::List(item) | Self::Series(item) | Self::Dict(item) | Self::Optional(item) => {
                item.may_hold_text()
            }
            Self::Tuple(items) => items.iter().any(Self::may_hold_text),
            Self::Int | Self::Float | Self::Bool | Self::None | Self::Path | Self::File => false,
        }
    }
}

impl Record {
    pub fn add(&mut self, field: Member) {
        self.fields.retain(|earlier| earlier.python != field.python);
        self.fields.push(field);
    }
}

pub fn optional(shape: Shape) -> Shape {
    if matches!(shape, Shape::Optional(_)) { shape } else { Shape::Optional(shape.into()) }
}
