//! `let` and `let rec`.

use super::{Expect, Typed, Why};
use crate::check::{Checker, error};
use crate::source::Span;
use crate::typed::{ExprId, ExprKind, LocalId, Pattern};
use rex_syntax::ast::{self, Expr, ExprKind as Syntax, Ident, PatternKind};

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

    pub(super) fn binding(&mut self, binding: &'a ast::Binding<'a>) -> (Pattern, ExprId) {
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
        let whole: Vec<_> =
            bindings.iter().filter(|it| !matches!(it.value.kind, Syntax::Damaged(_))).collect();
        self.forbid_repeats("name", whole.into_iter().map(name));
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
                for at in mentions[next].clone() {
                    let (mentioned, span) = self.body.mentions[at];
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
}

/// `let n = 200` takes its one type from its uses.
fn is_bare_number(binding: &ast::Binding<'_>) -> bool {
    let value = if let Syntax::Negate(inner) = binding.value.kind { inner } else { &binding.value };
    let is_number = matches!(value.kind, Syntax::Literal(ast::Literal::Integer(_) | ast::Literal::Float(_)));
    is_number && binding.ty.is_none() && binding.type_params.is_empty()
}
