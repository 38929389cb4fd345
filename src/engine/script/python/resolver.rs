//! Annotations and classes to shapes.

use std::collections::BTreeMap;

use ruff_python_ast::{Expr, Operator, Stmt};
use ruff_text_size::{Ranged, TextRange};
use serde_json::Value;

use super::declarations::{docstring, plain_name, string};
use super::modules::{Module, Modules, Offered};
use super::shapes::{Member, Record, Shape, Signature, optional};
use super::{Flaw, defaults, parse};

/// Aliases can refer to themselves, or double at every step.
const DEEPEST: usize = 64;
const MOST_STEPS: usize = 1_000_000;

pub struct Resolver<'a> {
    modules: &'a Modules<'a>,
    /// The file whose names are in scope.
    module: &'a Module<'a>,
    pub uses_file: bool,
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

impl<'a> Resolver<'a> {
    pub fn new(modules: &'a Modules<'a>, module: &'a Module<'a>) -> Self {
        Self { modules, module, uses_file: false, records: BTreeMap::new(), depth: 0, steps: 0 }
    }

    pub fn signature(&mut self, function: &Offered<'a>) -> Result<Signature, Flaw> {
        let signature = self.within(function.module, |this| this.read_signature(function));
        signature.map_err(|flaw| flaw.in_file(function.module.source))
    }

    fn within<T>(&mut self, module: &'a Module<'a>, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.module, module);
        let resolved = resolve(self);
        self.module = outer;
        resolved
    }

    fn read_signature(&mut self, &Offered { name, def, ref wants, .. }: &Offered) -> Result<Signature, Flaw> {
        let (given, source) = (&def.parameters, &self.module.source.text);
        if let Some(rest) = given.vararg.as_ref().or(given.kwarg.as_ref()) {
            let fault = format!("parameter `{}` of `{name}` has no fixed name", &source[rest.range]);
            return Err(Flaw::new(rest.range, fault));
        }
        let mut params = vec![];
        for (at, param) in given.iter_non_variadic_params().enumerate() {
            let subject = format!("parameter `{}` of `{name}`", param.name());
            let shape = self.annotation(param.annotation(), &subject, param.range)?;
            params.push(Member {
                positional: at < given.posonlyargs.len(),
                ..Member::new(param.name(), shape)
            });
        }
        require_distinct(&params, def.name.range)?;
        let result =
            self.annotation(def.returns.as_deref(), &format!("the result of `{name}`"), def.name.range)?;
        Ok(Signature {
            python: name.into(),
            params,
            result,
            wants: wants.clone(),
            docs: docstring(def.body.first()),
        })
    }

    fn annotation(&mut self, expr: Option<&Expr>, subject: &str, at: TextRange) -> Result<Shape, Flaw> {
        let expr = expr.ok_or_else(|| Flaw::annotation(at, format!("{subject} has no annotation")))?;
        self.shape(expr, &self.module.source.text).map_err(|unfit| match unfit {
            Unfit::Annotation(why) => {
                Flaw::annotation(at, format!("{subject} has an unsupported annotation: {why}"))
            }
            Unfit::Field(flaw) if self.depth > 0 => flaw,
            Unfit::Field(flaw) => Flaw { fault: format!("{}, and {subject} needs it", flaw.fault), ..flaw },
        })
    }

    /// `source` is the text that `expr` was read from: the file, or a string in it.
    fn shape(&mut self, expr: &Expr, source: &str) -> Result<Shape, Unfit> {
        let (declarations, declared) = (&self.module.declarations, self.modules.declared(self.module, expr));
        let unfit = |why| unfit(&source[expr.range()], why);
        self.nested(|this| match expr {
            Expr::NoneLiteral(_) => Ok(Shape::None),
            Expr::StringLiteral(_) => {
                let (inner, text) =
                    string(expr).and_then(parse::annotation).ok_or_else(|| unfit("is not a type"))?;
                this.shape(&inner, &text)
            }
            Expr::BinOp(union) if union.op == Operator::BitOr => {
                this.applied("Union", &[&union.left, &union.right], expr, source)
            }
            Expr::Subscript(applied) => {
                let name = declarations.library_name(&applied.value).unwrap_or_default();
                this.applied(name, &items(&applied.slice), expr, source)
            }
            _ if let Some((module, name)) = this.class_named(expr) => {
                this.within(module, |this| this.record(name))
            }
            _ if let Some((module, name)) = declared
                && let Some(value) = module.declarations.aliases.get(name) =>
            {
                this.within(module, |this| this.shape(value, &module.source.text))
            }
            _ => Ok(match declarations.library_name(expr).ok_or_else(|| unfit("is not a type"))? {
                "int" => Shape::Int,
                "float" => Shape::Float,
                "str" => Shape::Str,
                "bool" => Shape::Bool,
                "Path" | "PosixPath" => Shape::Path,
                "list" | "dict" | "tuple" | "List" | "Dict" | "Tuple" => {
                    return Err(unfit("must say what it holds"));
                }
                _ => return Err(unfit("has no counterpart in Rex")),
            }),
        })
    }

    fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T, Unfit>) -> Result<T, Unfit> {
        if self.depth == DEEPEST || self.steps >= MOST_STEPS {
            return Err(Unfit::Annotation("it is too large, or is an alias of itself".into()));
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let resolved = rex_lang::grow_stack(|| resolve(self));
        self.depth -= 1;
        resolved
    }

    /// `whole` is `name[items]`.
    fn applied(&mut self, name: &str, items: &[&Expr], whole: &Expr, source: &str) -> Result<Shape, Unfit> {
        let unfit = |why| Err(unfit(&source[whole.range()], why));
        let mut shape = |item: &Expr| self.shape(item, source);
        Ok(match (name, items) {
            ("list" | "List" | "Sequence", [item]) => Shape::List(shape(item)?.into()),
            ("dict" | "Dict" | "Mapping", [key, value]) => match shape(key)? {
                Shape::Str => Shape::Dict(shape(value)?.into()),
                _ => return unfit("has keys that are not `str`"),
            },
            ("tuple" | "Tuple", [item, Expr::EllipsisLiteral(_)]) => Shape::Series(shape(item)?.into()),
            ("tuple" | "Tuple", [_, _, ..]) => {
                Shape::Tuple(items.iter().map(|item| shape(item)).collect::<Result<_, _>>()?)
            }
            ("Optional", [item]) | ("Union", [item, Expr::NoneLiteral(_)] | [Expr::NoneLiteral(_), item]) => {
                optional(shape(item)?)
            }
            ("Union", _) => return unfit("is a union, and only `T | None` is supported"),
            ("Annotated", [item, notes @ ..]) if notes.iter().any(|note| string(note) == Some("File")) => {
                match shape(item)? {
                    Shape::Path | Shape::File => {
                        self.uses_file = true;
                        Shape::File
                    }
                    _ => {
                        return unfit(
                            "is not a `Path`; put `Annotated[Path, \"File\"]` inside the list or union",
                        );
                    }
                }
            }
            ("Annotated" | "Final" | "Required" | "NotRequired" | "ReadOnly", [item, ..]) => shape(item)?,
            _ => return unfit("has no counterpart in Rex"),
        })
    }

    fn class_named(&self, expr: &Expr) -> Option<(&'a Module<'a>, &'a str)> {
        let declared = self.modules.declared(self.module, expr);
        declared.filter(|(module, name)| module.declarations.classes.contains_key(name))
    }

    fn record(&mut self, name: &str) -> Result<Shape, Unfit> {
        let module = &self.module.source.module;
        match self.records.get(name) {
            Some(other) if other.module != *module => {
                let other = &other.module;
                return Err(Unfit::Annotation(format!(
                    "`{module}.{name}` and `{other}.{name}` have one name in Rex"
                )));
            }
            Some(_) => {}
            None => {
                // Entered first, so that a class may mention itself.
                self.records.insert(name.into(), Record { module: module.clone(), ..Record::default() });
                let record = self.class(name)?;
                self.records.insert(name.into(), record);
            }
        }
        Ok(Shape::Record(name.into()))
    }

    fn class(&mut self, name: &str) -> Result<Record, Unfit> {
        let Module { declarations, source, .. } = self.module;
        let class = declarations.classes[name];
        let in_file = |flaw: Flaw| Unfit::Field(flaw.in_file(source));
        let mut record = Record {
            module: source.module.clone(),
            docs: docstring(class.body.first()),
            ..Record::default()
        };
        let is_dataclass = declarations.is_dataclass(name);
        let (mut inherits_fields, mut adds_fields) = (false, is_dataclass);
        for base in class.bases().iter().rev() {
            match (self.class_named(base), declarations.library_name(base)) {
                (Some((home, parent)), _) => {
                    match self.nested(|this| this.within(home, |this| this.class(parent))) {
                        Ok(inherited) => {
                            (inherits_fields, record.is_dict) = (true, inherited.is_dict);
                            inherited.fields.into_iter().for_each(|field| record.add(field));
                        }
                        // A base that only adds methods.
                        Err(Unfit::Annotation(_)) if !home.declarations.is_dataclass(parent) => {}
                        Err(unfit) => return Err(unfit),
                    }
                }
                (_, Some("TypedDict")) => record.is_dict = true,
                (_, Some("NamedTuple")) => adds_fields = true,
                _ => {}
            }
        }
        if adds_fields || record.is_dict {
            let total = class.arguments.as_ref().and_then(|it| it.find_keyword("total"));
            let is_total =
                total.is_none_or(|it| it.value.as_boolean_literal_expr().is_some_and(|it| it.value));
            self.add_fields(name, &class.body, is_total, &mut record).map_err(in_file)?;
        } else if !inherits_fields {
            return Err(Unfit::Annotation(format!(
                "`{name}` is not a dataclass, a TypedDict or a NamedTuple"
            )));
        }
        require_distinct(&record.fields, class.name.range).map_err(in_file)?;
        Ok(record)
    }

    fn add_fields(
        &mut self,
        class: &str,
        body: &[Stmt],
        is_total: bool,
        record: &mut Record,
    ) -> Result<(), Flaw> {
        for (at, statement) in body.iter().enumerate() {
            let Stmt::AnnAssign(field) = statement else { continue };
            let Some(name) = plain_name(&field.target) else { continue };
            let qualifiers = self.qualifiers(&field.annotation);
            let says = |word| qualifiers.iter().any(|it| it == word);
            if says("ClassVar") || says("KW_ONLY") {
                continue;
            }
            let shape = self.annotation(
                Some(&field.annotation),
                &format!("field `{name}` of `{class}`"),
                field.range,
            )?;
            let mut member = Member { docs: docstring(body.get(at + 1)), ..Member::new(name, shape) };
            member.default =
                field.value.as_ref().and_then(|value| defaults::default(value, &self.module.declarations));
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
        Ok(())
    }

    /// The outermost names of an annotation, as `ReadOnly`, `NotRequired` and `int` in `ReadOnly[NotRequired[int]]`.
    fn qualifiers(&self, annotation: &Expr) -> Vec<String> {
        let quoted = string(annotation).and_then(parse::annotation);
        let outermost = quoted.as_ref().map_or(annotation, |(inner, _)| inner);
        let layers = std::iter::successors(Some(outermost), |it| {
            items(&it.as_subscript_expr()?.slice).first().copied()
        });
        let heads = layers.map(|it| it.as_subscript_expr().map_or(it, |applied| &applied.value));
        heads.filter_map(|head| self.module.declarations.library_name(head)).map(String::from).collect()
    }
}

fn require_distinct(members: &[Member], at: TextRange) -> Result<(), Flaw> {
    let mut renamed = members.iter().filter(|it| it.rex != it.python);
    match renamed.find(|it| members.iter().any(|other| other.python == it.rex)) {
        Some(Member { python, rex, .. }) => {
            Err(Flaw::new(at, format!("`{python}` and `{rex}` have one name in Rex")))
        }
        None => Ok(()),
    }
}

/// What stands between an annotation's square brackets.
fn items(slice: &Expr) -> Vec<&Expr> {
    slice.as_tuple_expr().map_or(vec![slice], |tuple| tuple.elts.iter().collect())
}

fn unfit(written: &str, why: &str) -> Unfit {
    Unfit::Annotation(format!("`{written:.200}` {why}"))
}
