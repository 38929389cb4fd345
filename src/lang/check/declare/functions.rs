//! `fn` and `declare fn`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::UncheckedBody;
use crate::check::scope::{Item, Value};
use crate::check::{Checker, error, repeated};
use crate::source::Span;
use crate::typed::{AdtId, Body, Constraint, Define, Function, FunctionId, Projection, Scheme};
use crate::types::{Bound, Con, Node, Ty};
use rex_syntax::ast::{self, Declaration, DeclarationKind};

impl<'a> Checker<'a> {
    pub(super) fn declare_functions(&mut self, declarations: &'a [Declaration<'a>]) {
        let undefined = Arc::new(Scheme::plain(Ty::ERROR));
        // Those with bodies come first, since their signatures prevail.
        for with_body in [true, false] {
            for declaration in declarations {
                match declaration.kind {
                    DeclarationKind::Function(source) if source.body.is_some() == with_body => {
                        self.declare_function(source, declaration.public, &undefined);
                    }
                    _ => {}
                }
            }
        }
    }

    fn declare_function(&mut self, source: &'a ast::Function<'a>, public: bool, undefined: &Arc<Scheme>) {
        let (name, built_in) = (source.name, self.modules[self.module].is_built_in());
        let earlier = self.modules[self.module].own.values.get_mut(name.text);
        let clash = match (earlier, source.body) {
            (Some(Item { target: Value::Function(id), public: exported, .. }), None) => {
                *exported |= public;
                let id = *id;
                self.note_mention(name, Value::Function(id));
                return self.declared.signatures.push((self.module, id, source));
            }
            (None | Some(Item { target: Value::Method(_), .. }), _) => None,
            (Some(earlier), _) => Some(earlier.span),
        };
        let body = match source.body {
            Some(_) => Body::Unchecked,
            None if built_in => Body::Native,
            None => Body::Absent,
        };
        let function =
            Function { name: name.text.into(), span: name.span, built_in, scheme: undefined.clone(), body };
        let id = self.definitions.add(function);
        self.declared.signatures.push((self.module, id, source));
        self.note_definition(name, Value::Function(id));
        let item = Item { target: Value::Function(id), public, span: name.span };
        match clash {
            Some(first) => self.report(repeated("name", name, first)),
            None => drop(self.modules[self.module].own.values.insert(name.text, item)),
        }
    }

    pub(super) fn define_functions(&mut self) {
        for (module, id, source) in std::mem::take(&mut self.declared.signatures) {
            self.module = module;
            self.type_variables.clear();
            let params = self.declare_type_variables(source.type_params, 0, 0);
            let mut ty = self.written_type(&source.ty);
            if source.is_step {
                ty = self.declare_step(id, source, ty);
            }
            let constraints = self.constraints_on(ty, source.constraints);
            if self.definitions[id].span != source.name.span {
                self.compare_signatures(id, &params, ty, source.ty.span);
                continue;
            }
            let mut scheme = self.scheme(params, constraints, vec![], ty);
            if !self.definitions[id].built_in {
                self.forbid_repeats("parameter", source.params.iter().copied());
                self.declared.param_names.insert(id, source.params);
                self.keep_error_types(&mut scheme);
                self.note_type(source.name.span, ty);
            }
            if !source.defaults.is_empty() {
                self.declared.with_defaults.insert(id, source);
            }
            if let Some(expr) = &source.body {
                let after_arrow = |ty: &'a ast::Type<'a>| {
                    if let ast::TypeKind::Function(_, to) = ty.kind { to } else { ty }
                };
                let result = source.params.iter().fold(&source.ty, |ty, _| after_arrow(ty));
                self.defer_body(id, expr, result.span, scheme.constraints.clone(), false);
            }
            self.definitions[id].scheme = Arc::new(scheme);
        }
    }

    /// Notes a body for later. A built-in one is checked only if the program can reach it.
    pub(super) fn defer_body(
        &mut self,
        id: FunctionId,
        expr: &'a ast::Expr<'a>,
        declared_at: Span,
        givens: Vec<Constraint>,
        is_method: bool,
    ) {
        let type_variables = self.type_variables.clone();
        let body =
            UncheckedBody { module: self.module, type_variables, expr, declared_at, is_method, givens };
        self.declared.bodies.insert(id, body);
        if !self.definitions[id].built_in {
            self.unchecked.push(id);
        }
    }

    fn compare_signatures(&mut self, id: FunctionId, params: &[Ty], ty: Ty, span: Span) {
        let first = self.definitions[id].scheme.clone();
        let mut numbered = |ty: Ty, params: &[Ty]| {
            let mut order = vec![];
            self.types.each_variable(ty, &mut |_, param, _| order.push(param));
            let stand_in = |param: &Ty| order.iter().position(|it| it == param).unwrap_or(0);
            let units: Vec<_> = params
                .iter()
                .map(|it| self.types.con(Con::Unknown, &vec![Ty::UNKNOWN; stand_in(it)]))
                .collect();
            self.types.substitute(ty, params, &units)
        };
        let (a, b) = (numbered(first.ty, &first.params), numbered(ty, params));
        if !self.failed() && !self.types.same(a, b) {
            let (first_type, function) = (self.print(first.ty), &self.definitions[id]);
            let message = format!("`{}` is declared with two different types", function.name);
            self.report(error(span, message).label(function.span, format!("here it is `{first_type}`")));
        }
    }

    pub(in crate::check) fn scheme(
        &mut self,
        params: Vec<Ty>,
        constraints: Vec<Constraint>,
        projections: Vec<Projection>,
        ty: Ty,
    ) -> Scheme {
        let mut mentioned = FxHashSet::default();
        for ty in constraints.iter().map(|it| it.ty).chain(projections.iter().map(|it| it.base)) {
            self.types.each_variable(ty, &mut |_, param, _| _ = mentioned.insert(param));
        }
        let matters = |param: &Ty| {
            let is_number =
                matches!(self.types.node(*param), Node::Param { bound: Bound::Integer | Bound::Float, .. });
            is_number || mentioned.contains(param)
        };
        Scheme { matters: params.iter().map(matters).collect(), params, constraints, projections, ty }
    }

    /// Specialises on the error type of each `Result` parameter, so that `unwrap` can show the error.
    fn keep_error_types(&mut self, scheme: &mut Scheme) {
        let mut waiting = if scheme.params.is_empty() { vec![] } else { vec![scheme.ty] };
        while let Some(ty) = waiting.pop() {
            let Node::Con { con, args, closed: false } = self.types.node(ty) else { continue };
            if con == Con::Adt(AdtId::RESULT)
                && args.len() > 0
                && let Node::Param { index, .. } = self.types.node(self.types.item(args, 0))
            {
                scheme.matters[index as usize] = true;
            }
            if self.types.step() {
                waiting.extend(self.types.items(args));
            }
        }
    }
}
