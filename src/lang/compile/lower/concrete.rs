//! The types that the code being compiled is used at.

use super::Lowering;
use crate::compile::Compiler;
use crate::typed::Scheme;
use crate::types::{Args, Con, Node as TypeNode, Ty};

impl Lowering<'_, '_, '_> {
    /// `ty` with the types in scope put in, as the one `Ty` that stands for it.
    pub fn concrete(&mut self, ty: Ty) -> Ty {
        let types = &mut self.compiler.types;
        let (ty, node) = types.resolve(ty);
        let (con, args) = match node {
            _ if !types.step() => return Ty::UNKNOWN,
            TypeNode::Con { con: Con::Primitive(_) | Con::Unknown | Con::Error, .. } => return ty,
            TypeNode::Con { con, args, .. } => (con, args),
            TypeNode::Apply(head, args) => {
                let args = types.items(args).to_vec();
                let head = self.concrete(head);
                let whole = self.compiler.types.apply(head, &args);
                return self.concrete(whole);
            }
            _ => return self.types.get(&ty).copied().unwrap_or(Ty::UNKNOWN),
        };
        if let Some(known) = self.compiler.concrete_forms.get(&ty) {
            return *known;
        }
        let args = self.concrete_all(args);
        let Compiler { types, concrete, concrete_forms, .. } = &mut *self.compiler;
        let form = *concrete.entry((con, args)).or_insert_with_key(|(con, args)| types.con(*con, args));
        concrete_forms.insert(form, form);
        if let TypeNode::Con { closed: true, .. } = node {
            concrete_forms.insert(ty, form);
        }
        form
    }

    pub fn concrete_all(&mut self, args: Args) -> Vec<Ty> {
        crate::grow_stack(|| {
            (0..args.len()).map(|at| self.concrete(self.compiler.types.item(args, at))).collect()
        })
    }

    /// The types that one version of `scheme` is told from another by.
    pub fn key(&mut self, scheme: &Scheme, args: &[Ty]) -> Vec<Ty> {
        args.iter()
            .zip(&scheme.matters)
            .map(|(ty, matters)| if *matters { self.concrete(*ty) } else { Ty::UNKNOWN })
            .collect()
    }

    /// The same, for the types of one use in a body.
    pub fn key_of_use(&mut self, scheme: &Scheme, args: Args) -> Vec<Ty> {
        let args = self.compiler.types.items(args).to_vec();
        self.key(scheme, &args)
    }

    /// Runs `inner` with a scheme's parameters at `types`.
    pub fn at_types<T>(&mut self, params: &[Ty], types: &[Ty], inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer: Vec<_> =
            params.iter().zip(types).map(|(param, ty)| self.types.insert(*param, *ty)).collect();
        let result = inner(self);
        for (param, ty) in params.iter().zip(outer) {
            self.types.insert(*param, ty.unwrap_or(Ty::UNKNOWN));
        }
        result
    }
}
