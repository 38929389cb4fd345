//! What each name means in each module.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Checker, error, listed};
use crate::diagnostic::{Diagnostic, Kind, did_you_mean};
use crate::host::{Interface, Name, Primitive, SourceFile};
use crate::source::Span;
use crate::syntax::ast::{File, Ident, Import, ImportedNames, Path, path_span};
use crate::typed::{AdtId, ClassId, Constructor, FunctionId, MethodId};

pub type ModuleId = usize;
pub const PRELUDE: ModuleId = 0;

pub struct Module<'a> {
    pub name: Name,
    pub origin: Origin,
    pub file: File<'a>,
    /// The start of its file, or the import of a module that has none.
    pub span: Span,
    pub imports: Vec<(&'a Import<'a>, ModuleId)>,
    pub own: Scope<'a>,
    pub imported: Scope<'a>,
    pub aliases: FxHashMap<&'a str, (ModuleId, Span)>,
}

pub enum Origin {
    BuiltIn,
    File(SourceFile),
    Host(Arc<Interface>),
}

impl<'a> Module<'a> {
    pub fn new(name: Name, origin: Origin, file: File<'a>, span: Span) -> Self {
        let (own, imported, aliases) = Default::default();
        Self { name, origin, file, span, imports: vec![], own, imported, aliases }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn)
    }
}

pub type Names<'a, T> = FxHashMap<&'a str, Item<T>>;

#[derive(Default)]
pub struct Scope<'a> {
    pub values: Names<'a, Value<'a>>,
    pub types: Names<'a, TypeName>,
    pub classes: Names<'a, ClassId>,
}

#[derive(Clone, Copy)]
pub struct Item<T> {
    pub target: T,
    pub public: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Function(FunctionId),
    Method(MethodId),
    /// More than one when types share a variant's name.
    Constructors(&'a [Constructor]),
}

#[derive(Clone, Copy)]
pub enum TypeName {
    Primitive(Primitive),
    Adt(AdtId),
    Alias(usize),
}

/// One of the three kinds of thing that a name can stand for.
pub trait Namespace<'a>: Copy {
    const NOUN: &'static str;

    fn names<'s>(scope: &'s Scope<'a>) -> &'s Names<'a, Self>;
    fn names_mut<'s>(scope: &'s mut Scope<'a>) -> &'s mut Names<'a, Self>;
}

macro_rules! namespace {
    ($target:ty, $field:ident, $noun:literal) => {
        impl<'a> Namespace<'a> for $target {
            const NOUN: &'static str = $noun;

            fn names<'s>(scope: &'s Scope<'a>) -> &'s Names<'a, Self> {
                &scope.$field
            }

            fn names_mut<'s>(scope: &'s mut Scope<'a>) -> &'s mut Names<'a, Self> {
                &mut scope.$field
            }
        }
    };
}

namespace!(Value<'a>, values, "name");
namespace!(TypeName, types, "type");
namespace!(ClassId, classes, "class");

fn module_error(span: Span, message: String) -> Diagnostic {
    Diagnostic::new(Kind::Module, span, message)
}

impl<'a> Checker<'a> {
    /// Brings the current module's imports into its scope.
    pub(super) fn import_names(&mut self) {
        for (import, from) in self.modules[self.module].imports.clone() {
            match import.names {
                ImportedNames::Alias(alias) => {
                    if let Some((_, first)) =
                        self.modules[self.module].aliases.insert(alias.text, (from, alias.span))
                    {
                        let message = format!("two imports are called `{}`", alias.text);
                        self.report(module_error(alias.span, message).label(first, "first here"));
                    }
                }
                ImportedNames::All => {
                    // These two are in scope anyway, and programs older than they are may declare them.
                    let is_new = |name: &&str| from == PRELUDE && matches!(*name, "not" | "Unwrap");
                    for text in self.exported_names(from).into_iter().filter(|name| !is_new(name)) {
                        self.import_name(from, text, Ident { text, span: import.span });
                    }
                }
                ImportedNames::Items(items) => {
                    for (name, local) in items {
                        if !self.import_name(from, name.text, *local) {
                            self.report_unexported(from, *name, &self.exported_names(from));
                        }
                    }
                }
            }
        }
    }

    fn exported_names(&self, module: ModuleId) -> Vec<&'a str> {
        let mut names: Vec<_> = (self.exported::<Value<'a>>(module))
            .chain(self.exported::<TypeName>(module))
            .chain(self.exported::<ClassId>(module))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(super) fn exported<T: Namespace<'a> + 'a>(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        T::names(&self.modules[module].own).iter().filter(|(_, item)| item.public).map(|(name, _)| *name)
    }

    /// Imports `name` from every namespace that has it. False if none has.
    fn import_name(&mut self, from: ModuleId, name: &str, local: Ident<'a>) -> bool {
        let outcomes = [
            self.import_one::<Value<'a>>(from, name, local),
            self.import_one::<TypeName>(from, name, local),
            self.import_one::<ClassId>(from, name, local),
        ];
        if let Some(Some(Err(other))) = outcomes.iter().find(|it| matches!(it, Some(Err(_)))) {
            let help = format!(
                "import it under another name, or use an alias: `import {} as M;`",
                self.modules[from].name
            );
            let message = format!("importing `{}` gives that name two meanings", local.text);
            self.report(module_error(local.span, message).label(*other, "the other one").help(help));
        }
        outcomes.iter().any(Option::is_some)
    }

    fn import_one<T: Namespace<'a>>(
        &mut self,
        from: ModuleId,
        name: &str,
        local: Ident<'a>,
    ) -> Option<Result<(), Span>> {
        let item = Item { target: self.export::<T>(from, name)?, public: false, span: local.span };
        let module = &mut self.modules[self.module];
        let earlier = T::names_mut(&mut module.imported).insert(local.text, item);
        Some(
            earlier
                .or_else(|| T::names(&module.own).get(local.text).copied())
                .map_or(Ok(()), |it| Err(it.span)),
        )
    }

    fn export<T: Namespace<'a>>(&self, module: ModuleId, name: &str) -> Option<T> {
        T::names(&self.modules[module].own).get(name).filter(|item| item.public).map(|item| item.target)
    }

    fn report_unexported(&mut self, module: ModuleId, name: Ident<'a>, exported: &[&str]) {
        let Module { own, name: id, origin, .. } = &self.modules[module];
        let text = name.text;
        let declared =
            own.values.contains_key(text) || own.types.contains_key(text) || own.classes.contains_key(text);
        let help = match origin {
            Origin::File(_) if declared && !exported.contains(&text) => Some("declare it with `pub`".into()),
            Origin::File(_) => did_you_mean(text, exported.iter().copied()),
            _ => did_you_mean(text, exported.iter().copied())
                .or(Some(format!("`rex doc {id}` lists what it has"))),
        };
        self.report(module_error(name.span, format!("`{id}` does not export `{text}`")).help(help));
    }

    /// What an unqualified name means in the current module.
    pub(super) fn find<T: Namespace<'a>>(&self, name: &str) -> Option<T> {
        let module = &self.modules[self.module];
        let from_prelude =
            || T::names(&self.modules[PRELUDE].own).get(name).filter(|it| it.public || module.is_built_in());
        let item = T::names(&module.own).get(name).or_else(|| T::names(&module.imported).get(name));
        item.or_else(from_prelude).map(|item| item.target)
    }

    pub(super) fn alias(&self, name: &str) -> Option<ModuleId> {
        self.modules[self.module].aliases.get(name).map(|(module, _)| *module)
    }

    /// What `name` or `Alias.name` means. If nothing, that is reported.
    pub(super) fn resolve<T: Namespace<'a> + 'a>(&mut self, path: Path<'_>) -> Option<T> {
        match (path, self.alias(path[0].text)) {
            ([name], _) => self.find(name.text).or_else(|| self.report_unknown::<T>(*name)),
            ([_, name], Some(module)) => self.export(module, name.text).or_else(|| {
                let name = Ident { text: self.arena.alloc_str(name.text), span: name.span };
                self.report_unexported(module, name, &self.exported::<T>(module).collect::<Vec<_>>());
                None
            }),
            (_, alias) => {
                let aliases = self.modules[self.module].aliases.keys().copied();
                let help = alias.is_none().then(|| did_you_mean(path[0].text, aliases)).flatten();
                let message = format!("unknown {} `{}`", T::NOUN, self.sources.text(path_span(path)));
                self.report(error(path_span(path), message).help(help));
                None
            }
        }
    }

    fn report_unknown<T: Namespace<'a> + 'a>(&mut self, name: Ident<'_>) -> Option<T> {
        let help = if self.report_is_full() { None } else { self.suggest::<T>(name.text) };
        self.report(error(name.span, format!("unknown {} `{}`", T::NOUN, name.text)).help(help));
        None
    }

    fn suggest<T: Namespace<'a> + 'a>(&self, name: &str) -> Option<String> {
        let module = &self.modules[self.module];
        let through_alias =
            module.aliases.iter().filter(|(_, (from, _))| self.export::<T>(*from, name).is_some());
        if let Some(alias) = through_alias.map(|(alias, _)| alias).min() {
            return Some(format!("did you mean `{alias}.{name}`?"));
        }
        let is_value = T::NOUN == Value::NOUN;
        let owner =
            (0..self.modules.len()).find(|it| *it != self.module && self.export::<T>(*it, name).is_some());
        let owner = owner.map(|it| &*self.modules[it].name).filter(|id| !id.ends_with(".rex"));
        if let Some(id) = owner.or_else(|| is_value.then(|| super::document::built_in_with(name)).flatten()) {
            return Some(format!("add `import {id} ({name});`"));
        }
        let declared = T::names(&module.own).keys().chain(T::names(&module.imported).keys()).copied();
        let nearby: Vec<_> = match is_value {
            true => self.body.names_in_scope().chain(module.aliases.keys().copied()).collect(),
            false => self.type_variables.iter().map(|(name, _)| *name).collect(),
        };
        did_you_mean(name, declared.chain(self.exported::<T>(PRELUDE)).chain(nearby)).or_else(|| {
            let is_variable = T::NOUN == TypeName::NOUN && name.len() == 1;
            is_variable.then(|| format!("a type variable is declared first, as in `fn f<{name}> ...`"))
        })
    }

    /// The variant that `Type.Variant` or `Alias.Type.Variant` means. `None` if the path has another form.
    pub(super) fn typed_variant(&mut self, path: Path<'_>) -> Option<Option<Value<'a>>> {
        let (owner, also_value, name) = match (path, self.alias(path[0].text)) {
            ([owner, name], None) => (self.find(owner.text)?, self.find(owner.text), name),
            ([_, owner, name], Some(from)) => {
                (self.export(from, owner.text)?, self.export(from, owner.text), name)
            }
            _ => return None,
        };
        let TypeName::Adt(adt) = owner else { return None };
        let names = || self.definitions[adt].variants.iter().map(|variant| &*variant.name);
        if let Some(tag) = names().position(|known| known == name.text) {
            return Some(Some(Value::Constructors(self.arena.alloc([Constructor { adt, tag: tag as u16 }]))));
        }
        if let Some(Value::Function(_) | Value::Method(_)) = also_value {
            return None;
        }
        let help = did_you_mean(name.text, names()).unwrap_or_else(|| format!("it has {}", listed(names())));
        let message = format!("`{}` has no variant `{}`", self.definitions[adt].name.name, name.text);
        self.report(error(name.span, message).help(help));
        Some(None)
    }

    pub(super) fn prelude_class(&self, name: &str) -> ClassId {
        self.modules[PRELUDE].own.classes[name].target
    }

    /// The `prim_` names of rex 4.0.0, each another name for a prelude value.
    pub(super) fn primitive_alias(&self, name: &str) -> Option<Value<'a>> {
        let target = match name.strip_prefix("prim_")? {
            "add" => "+",
            "sub" => "-",
            "mul" => "*",
            "div" => "/",
            "mod" => "%",
            "eq" | "list_eq" => "==",
            "ne" | "list_ne" => "!=",
            "lt" => "<",
            "le" => "<=",
            "gt" => ">",
            "ge" => ">=",
            "flat_map" => "bind",
            "list_length" | "string_length" | "dict_length" => "length",
            "dict_map" => "map",
            "dict_filter" => "filter",
            "dict_filter_map" => "filter_map",
            "to_f64" => "number_to_f64",
            "widen_int" => "convert_integer",
            same @ ("zero" | "one" | "negate" | "cmp" | "show" | "parse" | "map" | "filter"
            | "filter_map") => same,
            same @ ("foldl" | "foldr" | "fold" | "or_else" | "take" | "skip" | "zip" | "unzip") => same,
            _ => return None,
        };
        Some(self.modules[PRELUDE].own.values[target].target)
    }
}
