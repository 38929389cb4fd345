//! Annotations to shapes, which give both the Rex types and the worker's conversions.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::Flaw;
use super::declarations::{Annotated, Class, Declarations, Def, Tokens, split};
use super::tokens::Token::{Group, Mark, Text, Word};
use super::tokens::{Quoted, lines};
use rex_lang::is_reserved;

/// Aliases can refer to themselves, or double at every step.
const DEEPEST: usize = 64;
const MOST_STEPS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub enum Shape {
    Int,
    Float,
    Str,
    Bool,
    None,
    Path,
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
    pub docs: String,
}

pub struct Resolver<'a> {
    declarations: &'a Declarations<'a>,
    /// The classes that the signatures so far mention.
    pub records: BTreeMap<String, Record>,
    depth: usize,
    steps: usize,
}

/// What is wrong with an annotation, or with a field of a class that it names.
enum Unfit {
    Annotation(String),
    Field(Flaw),
}

/// A word that Rex reserves gets an underscore, as it would in Python.
pub fn rex_name(python: &str) -> String {
    if is_reserved(python) { format!("{python}_") } else { python.into() }
}

impl<'a> Resolver<'a> {
    pub fn new(declarations: &'a Declarations<'a>) -> Self {
        Self { declarations, records: BTreeMap::new(), depth: 0, steps: 0 }
    }

    pub fn signature(&mut self, def: &Def) -> Result<Signature, Flaw> {
        let mut params: Vec<Member> = vec![];
        for &tokens in &def.params {
            match (tokens, Annotated::read(tokens, def.line)) {
                (_, Some(param)) => params
                    .push(self.member(&param, &format!("parameter `{}` of `{}`", param.name, def.name))?),
                ([Mark('/')], _) => params.iter_mut().for_each(|param| param.positional = true),
                ([Mark('*')], _) => {}
                _ => {
                    let fault = format!("parameter `{}` of `{}` has no fixed name", Quoted(tokens), def.name);
                    return Err(Flaw::new(def.line, fault));
                }
            }
        }
        let result = self.annotation(def.result, &format!("the result of `{}`", def.name), def.line)?;
        Ok(Signature { python: def.name.into(), params, result, docs: def.docs.clone() })
    }

    fn member(&mut self, it: &Annotated, subject: &str) -> Result<Member, Flaw> {
        let (shape, default) =
            (self.annotation(it.annotation, subject, it.line)?, it.value.and_then(literal));
        let (python, rex, docs) = (it.name.into(), rex_name(it.name), it.docs.clone());
        Ok(Member { python, rex, shape, positional: false, omissible: false, docs, default })
    }

    fn annotation(&mut self, tokens: Option<Tokens>, subject: &str, line: usize) -> Result<Shape, Flaw> {
        let tokens = tokens.ok_or_else(|| Flaw::annotation(line, format!("{subject} has no annotation")))?;
        self.shape(tokens).map_err(|unfit| match unfit {
            Unfit::Annotation(why) => {
                Flaw::annotation(line, format!("{subject} has an unsupported annotation: {why}"))
            }
            Unfit::Field(flaw) if self.depth > 0 => flaw,
            Unfit::Field(flaw) => Flaw { fault: format!("{}, and {subject} needs it", flaw.fault), ..flaw },
        })
    }

    fn shape(&mut self, tokens: Tokens) -> Result<Shape, Unfit> {
        self.nested(|this| match (tokens, &split(tokens, '|')[..]) {
            ([Group('(', inner)], _) => this.shape(inner),
            ([Text(text)], _) => match lines(text).as_deref() {
                Ok([only]) => this.shape(&only.tokens),
                _ => Err(unfit(tokens, "is not a type")),
            },
            (_, choices @ [_, _, ..]) => this.optional(tokens, choices),
            ([.., Word(name), Group('[', items)], _) => this.applied(tokens, name, &split(items, ',')),
            ([Word(name)], _) if this.declarations.classes.contains_key(name) => this.record(name),
            ([Word(name)], _) if let Some(value) = this.alias(name) => this.shape(value),
            ([.., Word(name)], _) => simple(tokens, name),
            _ => Err(unfit(tokens, "is not a type")),
        })
    }

    fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T, Unfit>) -> Result<T, Unfit> {
        if self.depth == DEEPEST || self.steps >= MOST_STEPS {
            return Err(Unfit::Annotation("it is too large, or is an alias of itself".into()));
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let resolved = resolve(self);
        self.depth -= 1;
        resolved
    }

    /// `Path = pathlib.Path` is an alias, and `from x import Path as Path` is not.
    fn alias(&self, name: &str) -> Option<Tokens<'a>> {
        self.declarations.aliases.get(name).copied().filter(|value| *value != [Word(name)])
    }

    fn optional(&mut self, whole: Tokens, choices: &[Tokens]) -> Result<Shape, Unfit> {
        match choices {
            [item, [Word("None")]] | [[Word("None")], item] => Ok(optional(self.shape(item)?)),
            _ => Err(unfit(whole, "is a union, and only `T | None` is supported")),
        }
    }

    fn applied(&mut self, whole: Tokens, name: &str, items: &[Tokens]) -> Result<Shape, Unfit> {
        Ok(match (name, items) {
            ("list" | "List" | "Sequence", [item]) => Shape::List(self.shape(item)?.into()),
            ("dict" | "Dict" | "Mapping", [key, value]) => match self.shape(key)? {
                Shape::Str => Shape::Dict(self.shape(value)?.into()),
                _ => return Err(unfit(whole, "has keys that are not `str`")),
            },
            ("tuple" | "Tuple", [item, [Mark('.'), Mark('.'), Mark('.')]]) => {
                Shape::Series(self.shape(item)?.into())
            }
            ("tuple" | "Tuple", [_, _, ..]) => {
                Shape::Tuple(items.iter().map(|item| self.shape(item)).collect::<Result<_, _>>()?)
            }
            ("Optional", [item]) => optional(self.shape(item)?),
            ("Union", _) => self.optional(whole, items)?,
            ("Annotated" | "Final" | "Required" | "NotRequired" | "ReadOnly", [item, ..]) => {
                self.shape(item)?
            }
            _ => return Err(unfit(whole, "has no counterpart in Rex")),
        })
    }

    fn record(&mut self, name: &str) -> Result<Shape, Unfit> {
        if !self.records.contains_key(name) {
            // Entered first, so that a class may mention itself.
            self.records.insert(name.into(), Record::default());
            let record = self.class(name)?;
            self.records.insert(name.into(), record);
        }
        Ok(Shape::Record(name.into()))
    }

    fn class(&mut self, name: &str) -> Result<Record, Unfit> {
        let Class { docs, is_dataclass, bases, fields } = &self.declarations.classes[name];
        let mut record = Record { docs: docs.clone(), ..Record::default() };
        let (mut has_fields, mut is_total) = (*is_dataclass, true);
        for &base in bases.iter().rev() {
            match base {
                [Word("total"), Mark('='), total] => is_total = *total == Word("True"),
                [.., Word("TypedDict")] => record.is_dict = true,
                [.., Word("NamedTuple")] => has_fields = true,
                [Word(parent)]
                    if self
                        .declarations
                        .classes
                        .get(parent)
                        .is_some_and(|it| it.is_dataclass || !is_dataclass) =>
                {
                    let inherited = self.nested(|this| this.class(parent))?;
                    (has_fields, record.is_dict) = (true, inherited.is_dict);
                    inherited.fields.into_iter().for_each(|field| record.add(field));
                }
                _ => {}
            }
        }
        if !has_fields && !record.is_dict {
            return Err(Unfit::Annotation(format!(
                "`{name}` is not a dataclass, a TypedDict or a NamedTuple"
            )));
        }
        for field in fields {
            let says = |word| field.annotation.is_some_and(|tokens| tokens.contains(&Word(word)));
            if says("ClassVar") || says("KW_ONLY") {
                continue;
            }
            let mut member =
                self.member(field, &format!("field `{}` of `{name}`", field.name)).map_err(Unfit::Field)?;
            if record.is_dict && (says("NotRequired") || !(is_total || says("Required"))) {
                member = Member {
                    shape: optional(member.shape),
                    omissible: true,
                    default: Some(Value::Null),
                    ..member
                };
            }
            record.add(member);
        }
        Ok(record)
    }
}

impl Member {
    /// Python has no type for a secret, so text is known for one by its name.
    pub fn is_secret(&self) -> bool {
        let name = self.python.to_lowercase();
        let is_text = self.shape == Shape::Str || self.shape == optional(Shape::Str);
        is_text
            && ["password", "passphrase", "secret", "token", "api_key"].iter().any(|end| name.ends_with(end))
    }
}

impl Record {
    fn add(&mut self, field: Member) {
        self.fields.retain(|earlier| earlier.python != field.python);
        self.fields.push(field);
    }
}

fn simple(whole: Tokens, name: &str) -> Result<Shape, Unfit> {
    Ok(match name {
        "int" => Shape::Int,
        "float" => Shape::Float,
        "str" => Shape::Str,
        "bool" => Shape::Bool,
        "None" => Shape::None,
        "Path" | "PosixPath" => Shape::Path,
        "list" | "dict" | "tuple" | "List" | "Dict" | "Tuple" => {
            return Err(unfit(whole, "must say what it holds"));
        }
        _ => return Err(unfit(whole, "has no counterpart in Rex")),
    })
}

fn optional(shape: Shape) -> Shape {
    if matches!(shape, Shape::Optional(_)) { shape } else { Shape::Optional(shape.into()) }
}

fn unfit(tokens: Tokens, why: &str) -> Unfit {
    Unfit::Annotation(format!("`{}` {why}", Quoted(tokens)))
}

/// The JSON of a default that is plain enough to read without running it.
fn literal(value: Tokens) -> Option<Value> {
    match value {
        [Word("None")] => Some(Value::Null),
        [Word(truth @ ("True" | "False"))] => Some(json!(*truth == "True")),
        // What is left of a backslash may be an escape that was not undone.
        [Text(text)] => (!text.contains('\\')).then(|| json!(text)),
        [.., Word("field"), Group('(', options)] => {
            split(options, ',').into_iter().find_map(|option| match option {
                [Word("default"), Mark('='), value @ ..] => literal(value),
                [Word("default_factory"), Mark('='), Word("list")] => Some(json!([])),
                [Word("default_factory"), Mark('='), Word("dict")] => Some(json!({})),
                _ => None,
            })
        }
        number => Quoted(number).to_string().replace('_', "").parse().ok().filter(Value::is_number),
    }
}
