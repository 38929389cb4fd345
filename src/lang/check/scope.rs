//! What each name means in each module.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, error, listed};
use crate::analysis::Symbol;
use crate::diagnostic::{Diagnostic, Remedy, nearest};
use crate::host::{Interface, Name, Primitive, SourceFile};
use crate::source::Span;
use crate::typed::{AdtId, ClassId, Constructor, FunctionId, MethodId};
use rex_syntax::ast::{File, Ident, Import, Path, path_span};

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
    /// The two `(*)` imports that bring each of these names, which go with the noun of their namespace.
    pub ambiguous: FxHashMap<(&'static str, &'a str), [(ModuleId, Span); 2]>,
    pub has_syntax_errors: bool,
    /// Names that may have been declared, but for an error that is already reported. `*` means any.
    pub lost_names: FxHashSet<&'a str>,
    /// Names whose import failed. They still hide those of the prelude.
    pub lost_imports: FxHashSet<&'a str>,
}

pub enum Origin {
    BuiltIn,
    File(SourceFile),
    Host(Arc<Interface>),
}

impl<'a> Module<'a> {
    pub fn new(name: Name, origin: Origin, file: File<'a>, span: Span) -> Self {
        Self {
            name,
            origin,
            file,
            span,
            imports: vec![],
            own: Scope::default(),
            imported: Scope::default(),
            aliases: FxHashMap::default(),
            ambiguous: FxHashMap::default(),
            has_syntax_errors: false,
            lost_names: file.lost_names.iter().copied().collect(),
            lost_imports: FxHashSet::default(),
        }
    }

    pub fn may_have_lost(&self, name: &str) -> bool {
        self.lost_names.contains(name) || self.lost_names.contains("*")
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
pub trait Namespace<'a>: Copy + Into<Option<Symbol>> {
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

impl<'a> Checker<'a> {
    pub(super) fn exported<T: Namespace<'a> + 'a>(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        T::names(&self.modules[module].own).iter().filter(|(_, item)| item.public).map(|(name, _)| *name)
    }

    pub(super) fn export<T: Namespace<'a>>(&self, module: ModuleId, name: &str) -> Option<T> {
        T::names(&self.modules[module].own).get(name).filter(|item| item.public).map(|item| item.target)
    }

    /// What an unqualified name means in the current module.
    pub(super) fn find<T: Namespace<'a>>(&self, name: &str) -> Option<T> {
        let module = &self.modules[self.module];
        let from_prelude =
            || T::names(&self.modules[PRELUDE].own).get(name).filter(|it| it.public || module.is_built_in());
        let item = T::names(&module.own).get(name).or_else(|| T::names(&module.imported).get(name));
        item.or_else(from_prelude).map(|item| item.target)
    }

    /// The same for a name that is written in the source.
    #[inline]
    pub(super) fn look_up<T: Namespace<'a>>(&mut self, name: Ident<'a>) -> Option<T> {
        let module = &self.modules[self.module];
        if module.lost_imports.contains(name.text) {
            return None;
        }
        if let Some(imports) = module.ambiguous.get(&(T::NOUN, name.text)) {
            self.report_ambiguous(name, *imports);
            return None;
        }
        self.find(name.text).inspect(|target: &T| self.note_mention(name, *target))
    }

    pub(super) fn alias(&self, name: &str) -> Option<ModuleId> {
        self.modules[self.module].aliases.get(name).map(|(module, _)| *module)
    }

    /// What `name` or `Alias.name` means. If nothing, that is reported.
    pub(super) fn resolve<T: Namespace<'a> + 'a>(&mut self, path: Path<'a>) -> Option<T> {
        match (path, self.alias(path[0].text)) {
            ([name], _) => self.look_up(*name).or_else(|| self.report_unknown::<T>(*name)),
            ([alias, name], Some(module)) => {
                let target = self.export(module, name.text);
                self.note_mention(*alias, Symbol::Module(module));
                match target {
                    Some(target) => self.note_mention(*name, target),
                    None => {
                        self.report_unexported(module, *name, &self.exported::<T>(module).collect::<Vec<_>>())
                    }
                }
                target
            }
            ([_, owner, ..], Some(module)) if self.modules[module].may_have_lost(owner.text) => {
                self.note_damage();
                None
            }
            ([first, ..], None) if self.modules[self.module].may_have_lost(first.text) => {
                self.note_damage();
                None
            }
            (_, alias) => {
                let aliases = self.modules[self.module].aliases.keys().copied();
                let meant = alias.is_none().then(|| nearest(path[0].text, aliases)).flatten();
                let message = format!("unknown {} `{}`", T::NOUN, self.sources.text(path_span(path)));
                let fault = error(path_span(path), message).respell(path[0].span, meant);
                self.report(fault.remedy(Remedy::Import(path[0].text.into())));
                None
            }
        }
    }

    pub(super) fn report_unknown<T: Namespace<'a> + 'a>(&mut self, name: Ident<'a>) -> Option<T> {
        let module = &self.modules[self.module];
        if module.may_have_lost(name.text) || module.ambiguous.contains_key(&(T::NOUN, name.text)) {
            self.note_damage();
            return None;
        }
        let fault = error(name.span, format!("unknown {} `{}`", T::NOUN, name.text));
        self.report(if self.report_is_full() { fault } else { self.suggest::<T>(fault, name) });
        None
    }

    fn suggest<T: Namespace<'a> + 'a>(
        &self,
        fault: Diagnostic,
        Ident { text: name, span }: Ident<'_>,
    ) -> Diagnostic {
        let (module, fault) = (&self.modules[self.module], fault.remedy(Remedy::Import(name.into())));
        let through_alias =
            module.aliases.iter().filter(|(_, (from, _))| self.export::<T>(*from, name).is_some());
        if let Some(alias) = through_alias.map(|(alias, _)| alias).min() {
            return fault.respell(span, Some(&format!("{alias}.{name}")));
        }
        let is_value = T::NOUN == Value::NOUN;
        let owner =
            (0..self.modules.len()).find(|it| *it != self.module && self.export::<T>(*it, name).is_some());
        let owner = owner.map(|it| &*self.modules[it].name).filter(|id| !id.ends_with(".rex"));
        let keyword = if is_value { "fn" } else { T::NOUN };
        if let Some(id) = owner.or_else(|| super::document::built_in_with(keyword, name)) {
            return fault.help(format!("add `import {id} ({name});`"));
        }
        let declared = T::names(&module.own).keys().chain(T::names(&module.imported).keys()).copied();
        let nearby: Vec<_> = match is_value {
            true => self.body.names_in_scope().chain(module.aliases.keys().copied()).collect(),
            false => self.type_variables.iter().map(|(name, _)| *name).collect(),
        };
        let is_variable = T::NOUN == TypeName::NOUN && name.len() == 1;
        fault
            .help(is_variable.then(|| format!("a type variable is declared first, as in `fn f<{name}> ...`")))
            .respell(span, nearest(name, declared.chain(self.exported::<T>(PRELUDE)).chain(nearby)))
    }

    /// The variant that `Type.Variant` or `Alias.Type.Variant` means. `None` if the path has another form.
    pub(super) fn typed_variant(&mut self, path: Path<'a>) -> Option<Option<Value<'a>>> {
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
            let constructor = Constructor { adt, tag: tag as u16 };
            self.note_variant_path(path, constructor);
            return Some(Some(Value::Constructors(self.arena.alloc([constructor]))));
        }
        if let Some(Value::Function(_) | Value::Method(_)) = also_value {
            return None;
        }
        let help = format!("it has {}", listed(names()));
        let message = format!("`{}` has no variant `{}`", self.definitions[adt].name.name, name.text);
        self.report(error(name.span, message).help(help).respell(name.span, nearest(name.text, names())));
        Some(None)
    }

    pub(super) fn prelude_class(&self, name: &str) -> ClassId {
        self.modules[PRELUDE].own.classes[name].target
    }

    /// A declared type of a standard module, if the program has loaded that.
    pub(super) fn standard_type(&self, module: &str, name: &str) -> Option<AdtId> {
        let TypeName::Adt(adt) = self.export(*self.loaded.get(module)?, name)? else { return None };
        Some(adt)
    }

    /// What the prelude means by a name, whatever hides it here.
    pub(super) fn prelude_value(&self, name: &str) -> Value<'a> {
        self.modules[PRELUDE].own.values[name].target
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
        Some(self.prelude_value(target))
    }
}
