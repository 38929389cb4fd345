//! `let`, `let rec` and generalisation.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::host::Primitive;
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind as Syntax, Ident, PatternKind};
use crate::typed::{Constraint, ExprId, ExprKind, Known, Literal, LocalId, Pattern, Projection, Scheme};
use crate::types::{Bound, Node, Ty};

/// How much was already open when a definition began.
struct Start {
    types: Ty,
    type_variables: usize,
    wanted: usize,
    projections: usize,
    overloads: usize,
    braces: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn let_in(
        &mut self,
        bindings: &'a [ast::Binding<'a>],
        body: &'a Expr<'a>,
        mut expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let bindings = bindings.iter().map(|binding| self.binding(binding)).collect();
        let body = self.one_of_many(body, &mut expect, Why::Branch);
        self.node(span, ExprKind::Let(bindings, body.id), body.ty)
    }

    fn binding(&mut self, binding: &'a ast::Binding<'a>) -> (Pattern, ExprId) {
        let PatternKind::Bind(name) = binding.pattern.kind else {
            let value = self.annotated_value(binding);
            return (self.binding_pattern(&binding.pattern, value.ty, binding.value.span), value.id);
        };
        let (value, scheme) = if is_bare_number(binding) {
            (self.infer(&binding.value), None)
        } else {
            let start = self.enter_definition();
            let declared = self.declare_type_variables(binding.type_params, 0, self.body.level);
            let value = self.annotated_value(binding);
            (value, self.generalise(start, declared, &[value.ty]).pop())
        };
        let local = self.new_local(binding.pattern.span, value.ty);
        self.definitions[local].scheme = scheme;
        self.bind(name, local, value.variant);
        (Pattern::Bind(local), value.id)
    }

    fn annotated_value(&mut self, binding: &'a ast::Binding<'a>) -> Typed {
        let Some(written) = binding.ty else { return self.infer(&binding.value) };
        let ty = self.written_type(written);
        self.check_widening(&binding.value, Expect { ty, why: Why::Annotation(written.span) })
    }

    pub(super) fn let_rec(
        &mut self,
        bindings: &'a [ast::Binding<'a>],
        body: &'a Expr<'a>,
        mut expect: Option<Expect>,
        span: Span,
    ) -> Typed {
        let name = |it: &ast::Binding<'a>| Ident {
            text: if let PatternKind::Bind(text) = it.pattern.kind { text } else { "_" },
            span: it.pattern.span,
        };
        self.forbid_repeats("name", bindings.iter().map(name));
        let start = self.enter_definition();
        let (mut declared, mut members) = (vec![], vec![]);
        for binding in bindings {
            let params = self.declare_type_variables(binding.type_params, declared.len(), self.body.level);
            let expect = match binding.ty {
                Some(written) => {
                    Expect { ty: self.written_type(written), why: Why::Annotation(written.span) }
                }
                None => Expect { ty: self.fresh(), why: Why::Recursive(binding.pattern.span) },
            };
            let local = self.new_local(binding.pattern.span, expect.ty);
            self.bind(name(binding).text, local, None);
            members.push((local, expect, self.type_variables.split_off(start.type_variables)));
            declared.extend(params);
        }
        let (mut values, mut mentions) = (vec![], vec![]);
        for (binding, (local, expect, type_variables)) in bindings.iter().zip(&members) {
            self.type_variables.extend(type_variables);
            let first_mention = self.body.mentions.len();
            values.push((*local, self.check_widening(&binding.value, *expect).id));
            mentions.push(first_mention..self.body.mentions.len());
            self.type_variables.truncate(start.type_variables);
        }
        self.check_definition_order(&values, &mentions);
        let types: Vec<_> = members.iter().map(|(_, expect, _)| expect.ty).collect();
        for ((local, _), scheme) in values.iter().zip(self.generalise(start, declared, &types)) {
            self.definitions[*local].scheme = Some(scheme);
        }
        let body = self.one_of_many(body, &mut expect, Why::Branch);
        self.node(span, ExprKind::LetRec(values.into(), body.id), body.ty)
    }

    /// A definition that is not a lambda may reach only earlier ones, so no value contains itself.
    fn check_definition_order(&mut self, values: &[(LocalId, ExprId)], mentions: &[std::ops::Range<usize>]) {
        let mut sound = vec![false; values.len()];
        for (index, (local, value)) in values.iter().enumerate() {
            let mut waiting =
                if let ExprKind::Lambda(..) = self.definitions[*value].kind { vec![] } else { vec![index] };
            while let Some(next) = waiting.pop() {
                for (mentioned, span) in self.body.mentions[mentions[next].clone()].to_vec() {
                    match values.binary_search_by_key(&mentioned, |(local, _)| *local) {
                        Ok(other) if other >= index => {
                            let defined = self.definitions[*local].span;
                            let message =
                                format!("{} is needed before it is defined", self.quote(span, "this"));
                            let note = "in a `let rec`, only lambdas may use later names";
                            return self
                                .report(error(span, message).label(defined, "to compute this").note(note));
                        }
                        Ok(other) if !std::mem::replace(&mut sound[other], true) => waiting.push(other),
                        _ => {}
                    }
                }
            }
        }
    }

    fn enter_definition(&mut self) -> Start {
        self.body.level += 1;
        Start {
            types: self.types.mark(),
            type_variables: self.type_variables.len(),
            wanted: self.body.wanted.len(),
            projections: self.body.projections.len(),
            overloads: self.body.overloads.len(),
            braces: self.body.braces.len(),
        }
    }

    /// Ends a definition. Gives a scheme for each of `types`, all with the same parameters, or none if
    /// there is nothing to generalise.
    fn generalise(&mut self, start: Start, declared: Vec<Ty>, types: &[Ty]) -> Vec<Arc<Scheme>> {
        while self.narrow_overloads(start.overloads) | self.resolve_projections(start.projections) {}
        self.solve_from(start.wanted);
        self.body.level -= 1;
        self.type_variables.truncate(start.type_variables);
        self.keep_shared_variables(&start);
        let mut chosen =
            Chosen { level: self.body.level, set: declared.iter().copied().collect(), params: declared };
        types.iter().for_each(|ty| self.choose(*ty, &mut chosen));
        let projections = self.take_projections(&start, &mut chosen);
        self.default_unseen(&start, &chosen);
        let constraints = self.take_constraints(&start, &mut chosen);
        for (index, param) in chosen.params.iter().enumerate() {
            if let Node::Var { bound, .. } = self.types.node(*param) {
                self.types.set(*param, Node::Param { index: index as u32, level: 0, bound });
            }
        }
        // What is left is the enclosing definition's to decide.
        for (var, ..) in self.types.open_since(start.types) {
            self.types.lower(var, self.body.level);
        }
        if chosen.params.is_empty() {
            return vec![];
        }
        let scheme = |ty: &Ty| {
            Arc::new(self.scheme(chosen.params.clone(), constraints.clone(), projections.clone(), *ty))
        };
        types.iter().map(scheme).collect()
    }

    /// A variable stays as it is if a use of the definition could still decide an overload with it, or
    /// if it is a field of something from outside.
    fn keep_shared_variables(&mut self, start: &Start) {
        let level = self.body.level;
        for overload in &self.body.overloads[start.overloads..] {
            self.types.lower(overload.ty, level);
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for open in &self.body.projections[start.projections..] {
                let Projection { base, result, .. } = open.projection;
                let is_shared = !matches!(self.types.node(base), Node::Var { level: own, .. } if own > level);
                if is_shared || open.is_update {
                    changed |= self.types.lower(base, level) | self.types.lower(result, level);
                }
            }
        }
    }

    fn choose(&mut self, ty: Ty, chosen: &mut Chosen) {
        self.types.each_variable(ty, &mut |_, var, node| {
            if matches!(node, Node::Var { level, .. } if level > chosen.level) && chosen.set.insert(var) {
                chosen.params.push(var);
            }
        });
    }

    fn take_projections(&mut self, start: &Start, chosen: &mut Chosen) -> Vec<Projection> {
        let mut taken = vec![];
        loop {
            let before = taken.len();
            for open in self.body.projections.split_off(start.projections) {
                if chosen.set.contains(&self.types.resolve(open.projection.base).0) && self.types.step() {
                    self.choose(open.projection.result, chosen);
                    taken.push(open.projection);
                } else {
                    self.body.projections.push(open);
                }
            }
            if taken.len() == before {
                return taken;
            }
        }
    }

    /// Numbers and braces that the definition's type does not show are beyond the reach of any use.
    fn default_unseen(&mut self, start: &Start, chosen: &Chosen) {
        // What a projection from this definition's own values gives is about to be decided, not hidden.
        for open in &self.body.projections[start.projections..] {
            self.types.lower(open.projection.result, chosen.level);
        }
        let is_unseen = |checker: &mut Self, ty: Ty| match checker.types.resolve(ty) {
            (var, Node::Var { level, .. }) => level > chosen.level && !chosen.set.contains(&var),
            _ => false,
        };
        for (ty, span) in self.body.braces.split_off(start.braces) {
            if is_unseen(self, ty) {
                self.default_braces(ty, span);
            } else if self.types.is_open(ty) {
                self.body.braces.push((ty, span));
            }
        }
        self.solve_from(start.wanted);
        let bounded = self.types.open_since(start.types).into_iter().map(|(var, _, bound)| (var, bound));
        let constrained = self.body.wanted[start.wanted..].iter().map(|wanted| {
            match self.definitions[wanted.class].known {
                Some(Known::Integral) => (wanted.ty, Bound::Integer),
                Some(Known::Field) => (wanted.ty, Bound::Float),
                _ => (wanted.ty, Bound::Free),
            }
        });
        for (var, bound) in bounded.chain(constrained).collect::<Vec<_>>() {
            match bound {
                Bound::Integer if is_unseen(self, var) => {
                    self.types.set(var, Node::Link(Ty::of(Primitive::I32)))
                }
                Bound::Float if is_unseen(self, var) => {
                    self.types.set(var, Node::Link(Ty::of(Primitive::F32)))
                }
                _ => {}
            }
        }
        self.solve_from(start.wanted);
    }

    fn take_constraints(&mut self, start: &Start, chosen: &mut Chosen) -> Vec<Constraint> {
        let mut taken = vec![];
        for wanted in self.body.wanted.split_off(start.wanted) {
            if self.types.any_variable(wanted.ty, |variable, _| chosen.set.contains(&variable)) {
                self.choose(wanted.ty, chosen);
                taken.push(Constraint { class: wanted.class, ty: wanted.ty });
            } else {
                self.body.wanted.push(wanted);
            }
        }
        taken
    }

    /// A literal whose type became a parameter is checked against each type that it is used at.
    pub(super) fn note_generic_literal(&mut self, literal: &Literal) {
        self.needs_specialising |=
            matches!(literal, Literal::Integer(value, _) if !(0..=127).contains(value));
    }
}

/// The variables that a definition is generalised over.
struct Chosen {
    level: u32,
    params: Vec<Ty>,
    set: FxHashSet<Ty>,
}

/// `let n = 200` takes its one type from its uses.
fn is_bare_number(binding: &ast::Binding<'_>) -> bool {
    let value = if let Syntax::Negate(inner) = binding.value.kind { inner } else { &binding.value };
    let is_number = matches!(value.kind, Syntax::Literal(ast::Literal::Integer(_) | ast::Literal::Float(_)));
    is_number && binding.ty.is_none() && binding.type_params.is_empty()
}
