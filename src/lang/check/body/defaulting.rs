//! The end of a body: deciding what its own text left open, and reporting what cannot be decided.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{Checker, error};
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{Constraint, InstanceId, Known, Literal};
use crate::types::{Bound, Con, Fit, Node, Ty, Variance};

/// What is asked of one open variable.
#[derive(Default)]
struct Demands {
    constraints: Vec<Constraint>,
    /// The classes that are directly on it.
    classes: Vec<Option<Known>>,
    least: i128,
    greatest: i128,
}

impl Checker<'_> {
    /// `mark` is the first type that the body made, and `errors` the count before it.
    pub(super) fn settle_body(&mut self, mark: Ty, errors: usize) {
        while self.narrow_overloads(0) | self.resolve_projections(0) || self.force_projection() {}
        self.take_record_instances();
        for (ty, span) in std::mem::take(&mut self.body.braces) {
            self.default_braces(ty, span);
        }
        self.solve_from(0);
        self.default_numbers(mark);
        while self.narrow_overloads(0) | self.take_only_instance() {
            self.default_numbers(mark);
        }
        for (ty, span) in std::mem::take(&mut self.body.holes) {
            let message = format!("this hole needs {}", self.printer().noun(ty));
            let here = format!("`{}` goes here", self.print(ty));
            self.report(error(span, message).here(here));
        }
        for (literal, span) in std::mem::take(&mut self.body.literals) {
            self.check_literal(&literal, span);
        }
        // After an error, what is open is most likely open because of it.
        let (overloads, wanted) =
            (std::mem::take(&mut self.body.overloads), std::mem::take(&mut self.body.wanted));
        self.body.projections.clear();
        if self.errors > errors {
            return;
        }
        for overload in overloads {
            self.report_shared_name(self.definitions[overload.expr].span, &overload.candidates);
        }
        for wanted in wanted {
            if self.errors == errors && !(self.types.is_open(wanted.ty) && self.only_consumes(wanted.class)) {
                let needed = self.constraint_text(Constraint { class: wanted.class, ty: wanted.ty });
                let message =
                    format!("it is not clear which type {} is used at", self.quote(wanted.span, "this"));
                let help = "say which with `is`, as in `parse text is Option i32`".to_string();
                self.report(
                    error(wanted.span, message)
                        .here(format!("an instance `{needed}` must be chosen"))
                        .help(help),
                );
            }
        }
    }

    /// Braces that nothing else decides are a record if the program has an instance for that record.
    fn take_record_instances(&mut self) {
        for wanted in &self.body.wanted {
            if let Node::Var { bound: Bound::Braces(record), .. } = self.types.node(wanted.ty)
                && self.definitions[wanted.class]
                    .instances
                    .contains_key(&self.types.as_con(record).map(|(con, _)| con))
            {
                let _ = self.types.unify(record, wanted.ty, Variance::Equal);
            }
        }
    }

    pub(super) fn default_braces(&mut self, ty: Ty, span: Span) {
        if self.types.braces_to_dict(ty).is_err() {
            let message = format!("the values of a `Dict` need one type, but these are `{}`", self.print(ty));
            let help =
                "braces make a record only where a record type is expected: add an annotation".to_string();
            self.report(error(span, message).help(help));
            let _ = self.types.spread_error(ty);
        }
        self.constrain_literal_params(span);
    }

    fn default_numbers(&mut self, mark: Ty) {
        let open = self.types.open_since(mark);
        if self.body.wanted.is_empty() && open.iter().all(|(.., bound)| *bound == Bound::Free) {
            return;
        }
        let (mut demands, candidates) = (self.demands(), self.candidates());
        for (var, level, bound) in open {
            let demands = demands.remove(&var).unwrap_or_default();
            let has = |class| demands.classes.contains(&Some(class));
            let literal = match bound {
                _ if bound == Bound::Integer || (bound == Bound::Free && has(Known::Integral)) => {
                    Some(Primitive::I32)
                }
                _ if bound == Bound::Float || has(Known::Field) => Some(Primitive::F32),
                _ => None,
            };
            let is_numeric = |class: &Option<Known>| class.is_some_and(Known::is_numeric);
            let is_eligible = (literal.is_some() || demands.classes.iter().any(is_numeric))
                && demands
                    .classes
                    .iter()
                    .all(|it| is_numeric(it) || matches!(it, Some(Known::Eq | Known::Ord)));
            let mut candidates = candidates.iter().copied().filter(|_| is_eligible);
            let chosen = candidates.find(|it| self.suits(*it, var, Node::Var { level, bound }, &demands));
            if let Some(ty) = chosen.or(literal.map(Ty::of)) {
                self.types.set(var, Node::Link(ty));
            }
        }
        self.solve_from(0);
    }

    fn demands(&mut self) -> FxHashMap<Ty, Demands> {
        let mut all = FxHashMap::<Ty, Demands>::default();
        for wanted in &self.body.wanted {
            let whole = self.types.resolve(wanted.ty).0;
            self.types.each_variable(whole, &mut |_, var, _| {
                let demands = all.entry(var).or_default();
                demands.constraints.push(Constraint { class: wanted.class, ty: whole });
                demands.classes.extend((var == whole).then_some(self.definitions[wanted.class].known));
            });
        }
        for (literal, _) in &self.body.literals {
            if let Literal::Integer(value, ty) = literal
                && let (var, Node::Var { .. }) = self.types.resolve(*ty)
            {
                let demands = all.entry(var).or_default();
                (demands.least, demands.greatest) = (demands.least.min(*value), demands.greatest.max(*value));
            }
        }
        all
    }

    /// The body's own plain types, outermost and leftmost first, and then the usual ones.
    fn candidates(&mut self) -> Vec<Ty> {
        let mut firsts = FxHashMap::<Con, (_, Ty)>::default();
        for (span, ty) in &self.body.seen {
            if let Some((con @ (Con::Primitive(_) | Con::Adt(_)), _)) =
                self.types.as_con(*ty).filter(|it| it.1.len() == 0)
            {
                let place = (span.start, std::cmp::Reverse(span.end));
                let first = firsts.entry(con).or_insert((place, *ty));
                first.0 = first.0.min(place);
            }
        }
        let mut firsts: Vec<_> = firsts.into_values().collect();
        firsts.sort_unstable();
        let usual = [Primitive::F32, Primitive::I32, Primitive::String].map(Ty::of);
        firsts.into_iter().map(|(_, ty)| ty).chain(usual).collect()
    }

    fn suits(&mut self, candidate: Ty, var: Ty, open: Node, demands: &Demands) -> bool {
        let (Some((con, _)), Node::Var { bound, .. }) = (self.types.as_con(candidate), open) else {
            return false;
        };
        if let Some(range) = self.types.as_primitive(candidate).and_then(Primitive::integer_range) {
            let may_go_negative = demands.classes.contains(&Some(Known::Subtractive));
            if !range.contains(&demands.least)
                || !range.contains(&demands.greatest)
                || (may_go_negative && *range.start() == 0)
            {
                return false;
            }
        }
        bound.admits(con)
            && demands.constraints.iter().all(|constraint| {
                // As a parameter for a moment, the variable can be replaced without being solved.
                self.types.set(var, Node::Param { index: 0, level: 0, bound: Bound::Free });
                let ty = self.types.substitute(constraint.ty, &[var], &[candidate]);
                self.types.set(var, open);
                self.holds(Constraint { ty, ..*constraint })
            })
    }

    /// A partly known type that only one instance could fit takes that instance's head.
    fn take_only_instance(&mut self) -> bool {
        let (mut changed, mut tried) = (false, FxHashSet::default());
        for wanted in self.body.wanted.clone() {
            let Some((con, _)) = self.types.as_con(wanted.ty).filter(|_| tried.insert(wanted.ty)) else {
                continue;
            };
            let instances = self.definitions[wanted.class].instances_for(Some(con));
            let fitting: Vec<InstanceId> = instances
                .filter(|it| self.types.fit(&self.definitions[*it], wanted.ty).0 == Fit::NotYet)
                .collect();
            if let [only] = fitting[..] {
                let instance = &self.definitions[only];
                let vars = self.types.instantiate(&instance.params, self.body.level);
                let head = self.types.substitute(instance.head, &instance.params, &vars);
                changed |=
                    self.types.unify(head, wanted.ty, Variance::Equal).is_ok() && !self.types.exhausted();
                self.constrain_literal_params(wanted.span);
            }
        }
        self.solve_from(0);
        changed
    }

    fn check_literal(&mut self, literal: &Literal, span: Span) {
        let (Literal::Integer(_, ty) | Literal::Float(_, ty)) = *literal else { return };
        let Some(primitive) = self.types.as_primitive(ty) else {
            // Its type is a parameter, so it is checked at each type that it is used at.
            self.needs_specialising |=
                matches!(literal, Literal::Integer(value, _) if !(0..=127).contains(value));
            return;
        };
        // A negative number of an unsigned type has its own error.
        let is_reported = matches!(literal, Literal::Integer(..0, _)) && !primitive.is_signed();
        if let Some(message) = literal.range_fault(primitive).filter(|_| !is_reported) {
            let help = matches!(primitive, Primitive::I32 | Primitive::F32).then(|| {
                format!(
                    "without an annotation a number is an `{0}`: add `is {1}64`",
                    primitive.name(),
                    &primitive.name()[..1]
                )
            });
            self.report(error(span, message).help(help));
        }
    }
}
