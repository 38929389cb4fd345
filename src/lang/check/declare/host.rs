//! The declarations of a module that the host implements.

use std::collections::hash_map::Entry;

use std::sync::Arc;

use crate::check::Checker;
use crate::check::scope::{Item, Origin, TypeName, Value};
use crate::diagnostic::{Diagnostic, Kind};
use crate::host::{self, Interface, Name};
use crate::limits;
use crate::typed::{AdtId, Body, Define, Function, FunctionId, Instance, Scheme};
use crate::types::{Con, Ty};
use rex_syntax::ast::Ident;

impl<'a> Checker<'a> {
    fn host_interface(&self) -> Option<Arc<Interface>> {
        if let Origin::Host(interface) = &self.modules[self.module].origin {
            Some(interface.clone())
        } else {
            None
        }
    }

    fn host_name(&self, name: &str) -> Ident<'a> {
        Ident { text: self.arena.alloc_str(name), span: self.modules[self.module].span }
    }

    fn host_fault(&mut self, fault: &str) -> Ty {
        self.declared.has_faulty_host = true;
        let module = &self.modules[self.module];
        self.report(Diagnostic::new(
            Kind::Module,
            module.span,
            format!("the module `{}` {fault}", module.name),
        ));
        Ty::ERROR
    }

    pub(super) fn declare_host_names(&mut self, interface: &Arc<Interface>) {
        let own = &mut self.modules[self.module].own;
        own.types.reserve(interface.adts.len());
        own.values.reserve(
            interface.functions.len() + interface.adts.iter().map(|it| it.variants.len()).sum::<usize>(),
        );
        for adt in &interface.adts {
            let is_wide = adt.variants.len() > limits::WIDTH
                || adt.variants.iter().any(|it| it.args.len() > limits::WIDTH);
            if is_wide || self.modules[self.module].own.types.contains_key(&*adt.name.name) {
                self.host_fault(&format!("declares `{}` twice, or with too many parts", adt.name.name));
                continue;
            }
            let variants: Vec<_> = adt.variants.iter().map(|it| self.host_name(&it.name)).collect();
            let params = self.declare_host_params(&adt.params);
            self.declare_adt(self.host_name(&adt.name.name), params, &variants, true);
        }
        for alias in &interface.aliases {
            let params = self.declare_host_params(&alias.params);
            self.declare_alias(self.host_name(&alias.name), params, None, true);
        }
        for (index, function) in interface.functions.iter().enumerate() {
            let id =
                self.host_function(function.name.clone(), Ty::ERROR, Body::Host(interface.clone(), index));
            let name @ Ident { text, span } = self.host_name(&function.name);
            self.note_definition(name, Value::Function(id));
            self.modules[self.module]
                .own
                .values
                .insert(text, Item { target: Value::Function(id), public: true, span });
        }
    }

    fn declare_host_params(&mut self, names: &[Name]) -> Vec<Ty> {
        let names: Vec<_> = names.iter().map(|name| self.host_name(name)).collect();
        self.type_variables.clear();
        let params = self.declare_type_variables(&names, 0, 0);
        self.declared.arities.extend(params.iter().map(|param| (*param, 0)));
        params
    }

    fn restore_host_params(&mut self, names: &[Name], params: &[Ty]) {
        let names: Vec<_> = names.iter().map(|name| self.host_name(name)).collect();
        self.restore_type_variables(&names, params);
    }

    /// The variants' arguments and the functions, once every module's types have names.
    pub(super) fn define_host_types(&mut self) {
        let Some(interface) = self.host_interface().filter(|_| !self.declared.has_faulty_host) else {
            return;
        };
        for adt in &interface.adts {
            let Some(id) =
                self.host_adt(&host::TypeName { module: interface.name.clone(), ..adt.name.clone() })
            else {
                continue;
            };
            self.restore_host_params(&adt.params, &self.definitions[id].params.clone());
            for (tag, variant) in adt.variants.iter().enumerate() {
                let args = variant.args.iter().map(|ty| self.host_type(ty)).collect();
                self.define_variant(id, tag, args);
            }
        }
        for alias in &interface.aliases {
            let Some(TypeName::Alias(index)) = self.find(&alias.name) else { continue };
            let (params, _) = self.alias_type(index, self.modules[self.module].span);
            self.restore_host_params(&alias.params, &params);
            let ty = self.host_type(&alias.ty);
            self.define_host_alias(index, ty);
        }
        self.type_variables.clear();
        for function in &interface.functions {
            let params: Vec<_> = function.params.iter().map(|param| self.host_type(&param.ty)).collect();
            let result = self.host_type(&function.result);
            let ty = self.types.function(&params, result);
            if let Some(Value::Function(id)) = self.find(&function.name) {
                self.definitions[id].scheme = Arc::new(Scheme::plain(ty));
            }
        }
    }

    pub(super) fn declare_host_defaults(&mut self) {
        let Some(interface) = self.host_interface() else { return };
        self.type_variables.clear();
        for (ty, value) in &interface.defaults {
            let (head, span) = (self.host_type(ty), self.modules[self.module].span);
            let methods = vec![self.host_function("default".into(), head, Body::Constant(value.clone()))];
            // It yields, so that a tool can gain a default without breaking a program that has its own.
            let instance =
                Instance { params: vec![], head, context: vec![], methods, is_fallback: true, span };
            self.add_instance(self.prelude_class("Default"), instance, false);
        }
    }

    pub(in crate::check) fn host_function(&mut self, name: Name, ty: Ty, body: Body) -> FunctionId {
        let (span, scheme) = (self.modules[self.module].span, Arc::new(Scheme::plain(ty)));
        self.definitions.add(Function { name, span, built_in: true, scheme, body })
    }

    fn host_adt(&self, name: &host::TypeName) -> Option<AdtId> {
        let is_own =
            matches!(&self.modules[self.module].origin, Origin::Host(own) if own.name == name.module);
        let owner = if is_own { self.module } else { *self.loaded.get(&*name.module)? };
        if let TypeName::Adt(adt) = self.modules[owner].own.types.get(&*name.name)?.target {
            Some(adt)
        } else {
            None
        }
    }

    fn host_type(&mut self, ty: &host::Type) -> Ty {
        if let host::Type::Primitive(primitive) = ty {
            return Ty::of(*primitive);
        }
        let mut parts: Vec<_> =
            crate::grow_stack(|| ty.parts().into_iter().map(|it| self.host_type(it)).collect());
        let con = match ty {
            _ if parts.len() > limits::WIDTH => return self.host_fault("has a type with too many parts"),
            host::Type::Primitive(primitive) => Con::Primitive(*primitive),
            host::Type::List(_) => Con::Adt(AdtId::LIST),
            host::Type::Option(_) => Con::Adt(AdtId::OPTION),
            host::Type::Dict(_) => Con::Adt(AdtId::DICT),
            host::Type::Result(..) => {
                parts.reverse();
                Con::Adt(AdtId::RESULT)
            }
            host::Type::Tuple(_) => Con::Tuple,
            host::Type::Record(fields) => {
                let names: Vec<_> = fields.iter().map(|field| self.host_name(&field.name)).collect();
                self.forbid_repeats("field", names.iter().copied());
                let record = self.record_type(names.iter().map(|name| name.text).zip(parts).collect());
                if let Some((Con::Record(shape), _)) = self.types.as_con(record)
                    && let Entry::Vacant(order) = self.definitions.written_orders.entry(shape)
                {
                    order.insert(fields.iter().map(|field| field.name.clone()).collect());
                    // The order of files must stand, as `--out` keeps an index no older than the file before it.
                    if !fields.iter().any(|field| field.ty.is_file()) {
                        self.definitions.provisional_orders.insert(shape);
                    }
                }
                self.note_field_definitions(names.into_iter(), record);
                return record;
            }
            host::Type::Adt(name, _) => match self.host_adt(name) {
                Some(adt) if self.definitions[adt].params.len() == parts.len() => Con::Adt(adt),
                _ => {
                    return self.host_fault(&format!(
                        "uses the type `{ty}`, which `{}` does not declare",
                        name.module
                    ));
                }
            },
            host::Type::Param(name) | host::Type::Opaque(name) => {
                let variable =
                    self.type_variables.iter().find(|(known, _)| *known == &**name).map(|(_, ty)| *ty);
                return variable.unwrap_or_else(|| {
                    self.host_fault(&format!("uses `{name}`, which is not a type of data"))
                });
            }
        };
        self.types.con(con, &parts)
    }
}
