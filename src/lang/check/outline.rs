//! What an `Analysis` keeps of each module once the checker's own tables are gone.

use rex_syntax::ast::{Declaration, DeclarationKind, ExprKind};

use super::Checker;
use super::scope::{Module, ModuleId, Origin, PRELUDE, Scope, TypeName, Value};
use crate::analysis::{Index, IndexedModule, Symbol};
use crate::source::Span;
use crate::types::{Aliases, Con};

impl Checker<'_> {
    pub(super) fn note_modules(&mut self, root: ModuleId) {
        let Some(mut index) = self.index.take() else { return };
        index.aliases = self.aliases();
        for module in &self.modules {
            note_declarations(&mut index, module);
            index.modules.push(IndexedModule {
                name: module.name.clone(),
                span: module.span,
                interface: if let Origin::Host(interface) = &module.origin {
                    Some(interface.clone())
                } else {
                    None
                },
                exports: entries(&module.own).filter(|it| it.is_public).map(|it| it.symbol).collect(),
                reached_by: None,
            });
        }
        // A module is loaded after the first that imports it.
        for (importer, module) in self.modules.iter().enumerate() {
            for (import, imported) in &module.imports {
                let via =
                    if importer == root { Some(import.span) } else { index.modules[importer].reached_by };
                index.modules[*imported].reached_by = index.modules[*imported].reached_by.or(via);
            }
        }
        let module = &self.modules[root];
        index.declaration_starts = module.file.declarations.iter().map(|it| it.span.start).collect();
        index.bodies = module.file.declarations.iter().filter_map(body_of).collect();
        let is_hidden = |name| [&module.own, &module.imported].iter().any(|it| it.values.contains_key(name));
        let prelude = entries(&self.modules[PRELUDE].own).filter(|it| it.is_public && !is_hidden(it.name));
        let names = entries(&module.own).chain(entries(&module.imported)).chain(prelude);
        index
            .visible
            .extend(module.aliases.iter().map(|(name, (id, _))| ((*name).into(), Symbol::Module(*id))));
        index.visible.extend(names.map(|it| (it.name.into(), it.symbol)));
        self.index = Some(index);
    }

    fn aliases(&mut self) -> Aliases {
        let (mut aliases, types) =
            (Aliases::default(), self.modules.iter().flat_map(|module| &module.own.types));
        for (name, target) in types.map(|(name, item)| (*name, item.target)).collect::<Vec<_>>() {
            let TypeName::Alias(alias) = target else { continue };
            let (_, ty) = self.alias_type(alias, Span::default());
            if let Some((Con::Record(shape), _)) = self.types.as_con(ty) {
                aliases.entry(shape).or_default().push((name.into(), ty));
            }
        }
        aliases
    }
}

/// `None` unless it is a function whose signature is whole.
fn body_of(declaration: &Declaration<'_>) -> Option<Span> {
    let DeclarationKind::Function(function) = declaration.kind else { return None };
    let is_whole = !matches!(function.body?.kind, ExprKind::Damaged(_));
    is_whole.then_some(Span { start: function.signature.end, end: declaration.span.end })
}

fn note_declarations(index: &mut Index, module: &Module<'_>) {
    for declaration in module.file.declarations {
        let whole = declaration.span;
        let (name, span) = match declaration.kind {
            DeclarationKind::Function(function) => (function.name, whole.to(function.signature)),
            DeclarationKind::Type(ty) => (ty.name, whole),
            DeclarationKind::Class(class) => {
                index.declarations.extend(class.methods.iter().map(|it| (it.name.span.start, it.span)));
                (class.name, whole)
            }
            _ => continue,
        };
        index.declarations.insert(name.span.start, span);
    }
}

struct Entry<'a> {
    name: &'a str,
    symbol: Symbol,
    is_public: bool,
}

/// A variant's name that several types share comes once for each.
fn entries<'a>(scope: &Scope<'a>) -> impl Iterator<Item = Entry<'a>> {
    let values = scope.values.iter().flat_map(|(name, item)| {
        let shared = if let Value::Constructors(all @ [_, _, ..]) = item.target { all } else { &[] };
        let symbols = shared.iter().map(|it| Some(Symbol::Variant(*it))).chain([item.target.into()]);
        symbols.map(|symbol| (*name, symbol, item.public))
    });
    let types = scope.types.iter().map(|(name, item)| (*name, item.target.into(), item.public));
    let classes = scope.classes.iter().map(|(name, item)| (*name, item.target.into(), item.public));
    let all = values.chain(types).chain(classes);
    all.filter_map(|(name, symbol, is_public)| Some(Entry { name, symbol: symbol?, is_public }))
}
