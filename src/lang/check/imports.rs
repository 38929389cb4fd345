//! Bringing imported names into scope.
//!
//! A library must be able to gain a name without breaking a program. So what a `(*)` brings yields to a
//! declaration and to a named import, a standard module's yields to any other module's, and a name that
//! two still bring is an error only where it is used.

use rex_syntax::ast::{Ident, Import, ImportedNames};
use rustc_hash::FxHashMap;

use super::Checker;
use super::scope::{Item, Module, ModuleId, Namespace, Origin, TypeName, Value};
use crate::diagnostic::{Diagnostic, Kind, Remedy, nearest};
use crate::source::Span;
use crate::typed::ClassId;

/// The `(*)` import that has brought each name, which goes with the noun of its namespace.
type Bringers<'a> = FxHashMap<(&'static str, &'a str), (ModuleId, Span)>;

impl<'a> Module<'a> {
    /// Notes the names that an import which failed would have brought.
    pub fn lose_import(&mut self, import: &Import<'a>) {
        match import.names {
            ImportedNames::Alias(alias) => self.lost_names.extend([alias.text]),
            ImportedNames::All => self.lost_names.extend(["*"]),
            ImportedNames::Items(items) => items.iter().for_each(|(_, local)| self.lose_item(local.text)),
        }
    }

    fn lose_item(&mut self, name: &'a str) {
        self.lost_names.insert(name);
        self.lost_imports.insert(name);
    }

    fn is_standard(&self) -> bool {
        !matches!(self.origin, Origin::File(_)) && self.name.starts_with("std.")
    }
}

impl<'a> Checker<'a> {
    /// Brings the current module's imports into its scope.
    pub(super) fn import_names(&mut self) {
        let mut wholesale = vec![];
        for (import, from) in self.modules[self.module].imports.clone() {
            self.note_module(import.path[import.path.len() - 1], from);
            match import.names {
                ImportedNames::Alias(alias) => self.import_alias(from, alias),
                ImportedNames::Items(items) => {
                    items.iter().for_each(|(name, local)| self.import_item(from, *name, *local))
                }
                ImportedNames::All => wholesale.push((from, import.span)),
            }
        }
        wholesale.sort_by_key(|(from, _)| self.modules[*from].is_standard());
        let mut bringers = Bringers::default();
        for (from, span) in wholesale {
            self.import_all::<Value<'a>>(from, span, &mut bringers);
            self.import_all::<TypeName>(from, span, &mut bringers);
            self.import_all::<ClassId>(from, span, &mut bringers);
            let lost = self.modules[from].file.lost_names;
            self.modules[self.module].lost_names.extend(lost);
        }
    }

    fn import_alias(&mut self, from: ModuleId, alias: Ident<'a>) {
        self.note_module(alias, from);
        if let Some((_, first)) = self.modules[self.module].aliases.insert(alias.text, (from, alias.span)) {
            let message = format!("two imports are called `{}`", alias.text);
            self.report(module_error(alias.span, message).label(first, "first here"));
            let module = &mut self.modules[self.module];
            module.aliases.remove(alias.text);
            module.lost_names.insert(alias.text);
        }
    }

    /// Imports `name` from every namespace that has it.
    fn import_item(&mut self, from: ModuleId, name: Ident<'a>, local: Ident<'a>) {
        let outcomes = [
            self.import_one::<Value<'a>>(from, name, local),
            self.import_one::<TypeName>(from, name, local),
            self.import_one::<ClassId>(from, name, local),
        ];
        if let Some(other) = outcomes.iter().find_map(|outcome| outcome.and_then(Result::err)) {
            let help = format!(
                "import it under another name, or use an alias: `import {} as M;`",
                self.modules[from].name
            );
            let message = format!("importing `{}` gives that name two meanings", local.text);
            self.report(module_error(local.span, message).label(other, "the other one").help(help));
        } else if outcomes.iter().any(Option::is_some) {
            return;
        } else {
            let exported = self
                .exported::<Value<'a>>(from)
                .chain(self.exported::<TypeName>(from))
                .chain(self.exported::<ClassId>(from));
            self.report_unexported(from, name, &exported.collect::<Vec<_>>());
        }
        self.modules[self.module].lose_item(local.text);
    }

    /// `None` if this namespace lacks the name, and an `Err` with the place of its other meaning here.
    fn import_one<T: Namespace<'a>>(
        &mut self,
        from: ModuleId,
        name: Ident<'a>,
        local: Ident<'a>,
    ) -> Option<Result<(), Span>> {
        let item = Item { target: self.export::<T>(from, name.text)?, public: false, span: local.span };
        self.note_mention(name, item.target);
        self.note_mention(local, item.target);
        let module = &mut self.modules[self.module];
        let earlier = T::names_mut(&mut module.imported).insert(local.text, item);
        let other = earlier.or_else(|| T::names(&module.own).get(local.text).copied());
        Some(other.map_or(Ok(()), |other| Err(other.span)))
    }

    fn import_all<T: Namespace<'a> + 'a>(&mut self, from: ModuleId, span: Span, bringers: &mut Bringers<'a>) {
        for name in self.exported::<T>(from).collect::<Vec<_>>() {
            let (key, Some(target)) = ((T::NOUN, name), self.export::<T>(from, name)) else { continue };
            let is_rival = |first: ModuleId| {
                first != from && self.modules[first].is_standard() == self.modules[from].is_standard()
            };
            let rival = bringers.get(&key).copied().filter(|(first, _)| is_rival(*first));
            let module = &mut self.modules[self.module];
            if let Some(first) = rival {
                module.ambiguous.insert(key, [first, (from, span)]);
            } else if !T::names(&module.own).contains_key(name)
                && !T::names(&module.imported).contains_key(name)
            {
                T::names_mut(&mut module.imported).insert(name, Item { target, public: false, span });
                bringers.insert(key, (from, span));
            }
        }
    }

    #[cold]
    pub(super) fn report_ambiguous(
        &mut self,
        name: Ident<'a>,
        [(first, here), (second, there)]: [(ModuleId, Span); 2],
    ) {
        let message = format!(
            "`{}` could come from `{}` or `{}`",
            name.text, self.modules[first].name, self.modules[second].name
        );
        let help = format!("say which: `import {} ({});`", self.sources.text(here), name.text);
        self.report(
            module_error(name.span, message)
                .label(here, "this has it")
                .label(there, "and so has this")
                .remedy(Remedy::Import(name.text.into()))
                .help(help),
        );
    }

    pub(super) fn report_unexported(&mut self, module: ModuleId, name: Ident<'a>, exported: &[&str]) {
        if self.modules[module].file.lost_names.contains(&name.text) {
            return self.note_damage();
        }
        let Module { own, name: id, origin, .. } = &self.modules[module];
        let text = name.text;
        let declared =
            own.values.contains_key(text) || own.types.contains_key(text) || own.classes.contains_key(text);
        let fault = module_error(name.span, format!("`{id}` does not export `{text}`"));
        let meant = nearest(text, exported.iter().copied());
        self.report(match origin {
            Origin::File(_) if declared && !exported.contains(&text) => {
                fault.help("declare it with `pub`".to_string())
            }
            Origin::File(_) => fault.respell(name.span, meant),
            _ => fault.help(format!("`rex doc {id}` lists what it has")).respell(name.span, meant),
        });
    }
}

fn module_error(span: Span, message: String) -> Diagnostic {
    Diagnostic::new(Kind::Module, span, message)
}
