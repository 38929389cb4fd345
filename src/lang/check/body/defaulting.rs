//! The end of a body: deciding what its own text left open, and reporting what cannot be decided.

use rustc_hash::FxHashSet;

use crate::check::{Checker, error};
use crate::diagnostic::Remedy;
use crate::source::Span;
use crate::typed::{Constraint, InstanceId};
use crate::types::{Bound, Fit, Node, Ty, Variance};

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
            self.report(error(span, message).here(here).remedy(Remedy::Fill(ty)));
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
}
