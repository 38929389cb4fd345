//! Class constraints: wanted by uses, and met by instances or by what a signature gives.

use rustc_hash::FxHashSet;

use crate::check::{Checker, error};
use crate::limits;
use crate::source::Span;
use crate::typed::{ClassId, Constraint, Known};
use crate::types::{Bound, Con, Node, Selection, Ty, primitive_has, structural_parts};

#[derive(Clone, Copy)]
pub struct Wanted {
    pub class: ClassId,
    pub ty: Ty,
    pub span: Span,
}

/// The search for one constraint's instances.
#[derive(Default)]
struct Search {
    /// Constraints that wait for a variable to be decided.
    open: Vec<Constraint>,
    /// Those met or being met. A type may need its own instance, so they are assumed to hold.
    assumed: Vec<(Con, Constraint)>,
    depth: usize,
}

enum Unmet {
    NoInstance(Constraint),
    Endless,
}

/// How many uses of one generic type a search follows, before it leaves the rest to the specialiser.
const USES_FOLLOWED: usize = 50;

impl Checker<'_> {
    pub(super) fn want(&mut self, class: ClassId, ty: Ty, span: Span) {
        self.body.wanted.push(Wanted { class, ty, span });
    }

    /// A literal may have a declared variable's type only if that is constrained to suit it.
    pub(super) fn constrain_literal_params(&mut self, span: Span) {
        while let Some((param, bound)) = self.types.literal_params.pop() {
            self.want(
                self.prelude_class(if bound == Bound::Integer { "Integral" } else { "Field" }),
                param,
                span,
            );
        }
    }

    /// Reduces the wanted constraints from `first` on to those that must wait.
    pub(super) fn solve_from(&mut self, first: usize) {
        if first >= self.body.wanted.len() {
            return;
        }
        let mut kept = FxHashSet::default();
        for Wanted { class, ty, span } in self.body.wanted.split_off(first) {
            if self.types.as_primitive(ty).is_some_and(|it| primitive_has(self.definitions[class].known, it))
            {
                continue;
            }
            let (mut search, goal) = (Search::default(), Constraint { class, ty });
            if let Err(unmet) = self.meet(goal, &mut search) {
                self.report_unmet(goal, unmet, span);
                continue;
            }
            for Constraint { class, ty } in search.open {
                let ty = self.types.resolve(ty).0;
                if kept.insert((class, ty)) {
                    self.want(class, ty, span);
                }
            }
            self.constrain_literal_params(span);
        }
    }

    /// Whether `goal` holds outright.
    pub(super) fn holds(&mut self, goal: Constraint) -> bool {
        let mut search = Search::default();
        self.meet(goal, &mut search).is_ok() && search.open.is_empty()
    }

    pub(in crate::check) fn follows_from(&mut self, givens: Vec<Constraint>, goal: Constraint) -> bool {
        self.body.givens = self.with_superclasses(givens);
        self.holds(goal)
    }

    fn meet(&mut self, goal: Constraint, search: &mut Search) -> Result<(), Unmet> {
        let Constraint { class, ty } = goal;
        let is_given =
            self.body.givens.iter().any(|given| given.class == class && self.types.same(given.ty, ty));
        if is_given || self.types.resolve(ty).0 == Ty::ERROR || !self.types.step() {
            return Ok(());
        }
        let needs = match self.types.select(&self.definitions, class, ty) {
            Selection::Primitive(_) => return Ok(()),
            Selection::Instance(id, args) => {
                let instance = &self.definitions[id];
                let mut apply = |it: &Constraint| Constraint {
                    ty: self.types.substitute(it.ty, &instance.params, &args),
                    ..*it
                };
                instance.context.iter().map(&mut apply).collect()
            }
            Selection::Structural => {
                let parts = structural_parts(&mut self.types, &self.definitions, ty).into_iter().flatten();
                parts.map(|ty| Constraint { class, ty }).collect()
            }
            Selection::AsDict if self.only_consumes(class) => {
                let dict =
                    self.types.record_as_dict(ty, self.body.level).map_err(|_| Unmet::NoInstance(goal))?;
                return self
                    .meet(Constraint { class, ty: dict }, search)
                    .map_err(|_| Unmet::NoInstance(goal));
            }
            // A constraint on a variable that a `let` declares becomes part of that `let`'s type.
            Selection::Missing
                if !self.types.any_variable(ty, |_, it| matches!(it, Node::Param { level: 1.., .. })) =>
            {
                return Err(Unmet::NoInstance(goal));
            }
            Selection::AsDict => return Err(Unmet::NoInstance(goal)),
            Selection::Undecided | Selection::Missing => {
                search.open.push(goal);
                return Ok(());
            }
        };
        self.meet_all(goal, needs, search)
    }

    fn meet_all(
        &mut self,
        goal: Constraint,
        needs: Vec<Constraint>,
        search: &mut Search,
    ) -> Result<(), Unmet> {
        if needs.is_empty() {
            return Ok(());
        }
        let con = self.types.as_con(goal.ty).map_or(Con::Unknown, |(con, _)| con);
        let mut uses = 0;
        for (_, earlier) in
            search.assumed.iter().filter(|(other, it)| *other == con && it.class == goal.class)
        {
            if self.types.same(earlier.ty, goal.ty) {
                return Ok(());
            }
            uses += 1;
        }
        let is_declared = matches!(con, Con::Adt(adt) if !adt.is_container());
        if is_declared && uses >= USES_FOLLOWED {
            self.needs_specialising = true;
            return Ok(());
        }
        if search.depth == limits::INSTANCE_DEPTH {
            return Err(Unmet::Endless);
        }
        if uses < USES_FOLLOWED {
            search.assumed.push((con, goal));
        }
        search.depth += 1;
        let outcome = crate::grow_stack(|| needs.into_iter().try_for_each(|need| self.meet(need, search)));
        search.depth -= 1;
        outcome
    }

    /// Whether every method is handed a value of the class's type, and never makes one. Then the class
    /// is harmless for a type that has no values, and cannot pass off a `Dict` as a record.
    pub(super) fn only_consumes(&mut self, class: ClassId) -> bool {
        let above = self.with_superclasses(vec![Constraint { class, ty: Ty::UNKNOWN }]);
        let methods = above.iter().flat_map(|it| &self.definitions[it.class].methods);
        let consumes = |scheme: &crate::typed::Scheme| {
            let (subject, mut rest, mut is_taken) = (scheme.constraints[0].ty, scheme.ty, false);
            while let Some((from, to)) = self.types.as_function(rest) {
                if from != subject && self.types.any_variable(from, |it, _| it == subject) {
                    return false;
                }
                (rest, is_taken) = (to, is_taken || from == subject);
            }
            is_taken && !self.types.any_variable(rest, |it, _| it == subject)
        };
        self.definitions[class].known != Some(Known::Json)
            && methods.map(|it| &*self.definitions[*it].scheme).all(consumes)
    }

    #[cold]
    fn report_unmet(&mut self, goal: Constraint, unmet: Unmet, span: Span) {
        let (user, needed) = (self.quote(span, "this"), self.constraint_text(goal));
        let Unmet::NoInstance(missing) = unmet else {
            return self
                .report(error(span, format!("the instances for `{needed}` depend on others without end")));
        };
        if self.may_have_lost_instance(&self.definitions[missing.class].name) {
            return self.note_damage();
        }
        let (noun, lacking) = (self.printer().noun(goal.ty), self.constraint_text(missing));
        let class = &self.definitions[missing.class];
        let help = match (self.types.node(missing.ty), class.known) {
            (Node::Param { .. } | Node::Apply(..), _) => {
                Some(format!("add `{lacking}` to the declaration's constraints"))
            }
            (Node::Con { con: Con::Function, .. }, _) if lacking == needed => {
                Some("is an argument missing?".into())
            }
            (Node::Con { con: Con::Primitive(it), .. }, Some(Known::AdditiveGroup)) if it.is_integer() => {
                Some(format!("`{}` has no negative numbers", it.name()))
            }
            (Node::Con { con: Con::Primitive(it), .. }, Some(Known::Field)) if it.is_integer() => {
                Some("this needs floats: write `2.0`, or convert with `to_f64` from `std.math`".into())
            }
            _ => None,
        };
        let fault = match &*class.name {
            "Unwrap" if self.sources.file(span).built_in || user == "`unwrap`" => {
                error(span, format!("{user} needs an Option or a Result, but is given {noun}"))
            }
            "ScriptValue" => {
                let help = "it takes text, numbers, files and scripts, and lists and options of those";
                return self
                    .report(error(span, format!("{noun} cannot stand in a script")).help(help.to_string()));
            }
            _ => error(span, format!("{user} cannot be used with {noun}"))
                .here(format!("there is no instance `{lacking}`")),
        };
        let fault = if lacking == needed { fault } else { fault.note(format!("`{needed}` depends on it")) };
        self.report(fault.help(help));
    }

    /// Whether a declaration that a syntax error spoilt may have been an instance of this class.
    pub(super) fn may_have_lost_instance(&self, class: &str) -> bool {
        self.failed() && self.modules.iter().any(|module| module.lost_names.contains(class))
    }

    pub(super) fn constraint_text(&mut self, constraint: Constraint) -> String {
        let ty = self.printer().argument(constraint.ty);
        format!("{} {ty}", self.definitions[constraint.class].name)
    }
}
