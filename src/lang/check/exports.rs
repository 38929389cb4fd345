//! A library as those who import it through a host see it.

use rex_syntax::ast::DeclarationKind;
use rex_syntax::module_docs;

use super::load::STEP_MODULE;
use super::scope::{ModuleId, TypeName};
use super::{Checker, error};
use crate::host::{self, Adts, Alias, Interface, Type};
use crate::typed::FunctionId;
use crate::types::{Reflector, Ty};

impl Checker<'_> {
    /// `entries` describe the functions `ids`, and have their docs.
    pub(super) fn exports(
        &mut self,
        root: ModuleId,
        entries: &[host::Function],
        ids: &[FunctionId],
    ) -> Interface {
        let module = &self.modules[root];
        let (name, docs) = (module.name.clone(), module_docs(&self.sources.file(module.span).text));
        let (mut interface, mut adts) = (Interface { name, docs, ..Interface::default() }, Adts::default());
        for (entry, id) in entries.iter().zip(ids) {
            let signature = self.split_signature(*id);
            let (mut described, mentioned) = self.describe_signatures(&[signature], |it| it.keeping_params());
            let function = host::Function { docs: entry.docs.clone(), ..described.remove(0) };
            let types = function.params.iter().map(|param| &param.ty).chain([&function.result]);
            if let Some(fault) = unfit(types, &mentioned).filter(|_| !self.failed()) {
                let message = format!("`{}` is `pub`, so its type cannot hold {fault}", function.name);
                let help = "only plain data passes between a workflow and a tool";
                self.report(error(self.definitions[*id].span, message).help(help.to_string()));
            }
            adts.extend(mentioned.iter().cloned());
            interface.functions.push(function);
        }
        for declaration in self.modules[root].file.declarations.iter().filter(|it| it.public) {
            let DeclarationKind::Type(source) = declaration.kind else { continue };
            let name = source.name.text;
            let (is_alias, ty) = match self.modules[root].own.types[name].target {
                TypeName::Adt(adt) => (false, self.types.adt(adt, &self.definitions[adt].params)),
                TypeName::Alias(index) => (true, self.alias_type(index, source.name.span).1),
                TypeName::Primitive(_) => continue,
            };
            // One that is not data still serves the files that import this one.
            let Some((ty, mentioned)) = self.describe_data(ty) else { continue };
            adts.extend(mentioned.iter().cloned());
            if is_alias {
                let params = source.params.iter().map(|param| param.text.into()).collect();
                interface.aliases.push(Alias {
                    name: name.into(),
                    docs: self.docs_of(root, name),
                    params,
                    ty,
                });
            }
        }
        interface.adts.extend(adts.iter().map(|adt| self.with_docs(adt)));
        interface.adts.sort_by(|a, b| (&a.name.name, &a.name.module).cmp(&(&b.name.name, &b.name.module)));
        interface
    }

    fn describe_data(&mut self, ty: Ty) -> Option<(Type, Adts)> {
        let mut reflector = Reflector::new(&mut self.types, &self.definitions).keeping_params();
        let (described, mentioned) = (reflector.describe(ty), reflector.finish());
        let is_data = unfit([&described], &mentioned).is_none();
        is_data.then_some((described, mentioned))
    }
}

/// A part of these types that must not leave a tool. If a script could enter one, a workflow could choose a program.
fn unfit<'t>(types: impl IntoIterator<Item = &'t Type>, adts: &'t Adts) -> Option<String> {
    if adts.iter().any(|adt| &*adt.name.module == STEP_MODULE) {
        return Some("a `Script`".into());
    }
    let held = adts.iter().flat_map(|adt| &adt.variants).flat_map(|variant| &variant.args);
    let mut parts = types.into_iter().chain(held).flat_map(Type::walk);
    parts.find(|part| matches!(part, Type::Opaque(_))).map(|part| format!("`{part}`"))
}
