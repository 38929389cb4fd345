//! Turning what a `let` definition leaves open into the parameters of its type.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::check::Checker;
use crate::typed::{Constraint, Known, Projection, Scheme};
use crate::types::{Bound, Node, Ty};

/// How much was already open when a definition began.
pub struct Start {
    types: Ty,
    pub type_variables: usize,
    wanted: usize,
    large: usize,
    projections: usize,
    overloads: usize,
    braces: usize,
}

/// The variables that a definition is generalised over.
struct Chosen {
    level: u32,
    params: Vec<Ty>,
    set: FxHashSet<Ty>,
}

impl Checker<'_> {
    pub(super) fn enter_definition(&mut self) -> Start {
        self.body.level += 1;
        Start {
            types: self.types.mark(),
            type_variables: self.type_variables.len(),
            wanted: self.body.wanted.len(),
            large: self.body.large.mark(),
            projections: self.body.projections.len(),
            overloads: self.body.overloads.len(),
            braces: self.body.braces.len(),
        }
    }

    /// Ends a definition. Gives a scheme for each of `types`, all with the same parameters, or none if
    /// there is nothing to generalise.
    pub(super) fn generalise(&mut self, start: Start, declared: Vec<Ty>, types: &[Ty]) -> Vec<Arc<Scheme>> {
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
        self.body.large.generalise(start.large, &mut self.types);
        // What is left is the enclosing definition's to decide.
        for (var, ..) in self.types.open_since(start.types) {
            self.types.lower(var, self.body.level);
        }
        let size = chosen.params.len() + constraints.len() + projections.len();
        if chosen.params.is_empty() || !(0..size * types.len()).all(|_| self.types.step()) {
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
        let mut numbers: Vec<_> = bounded.chain(constrained).collect();
        numbers
            .retain(|(var, bound)| matches!(bound, Bound::Integer | Bound::Float) && is_unseen(self, *var));
        self.default_unseen_numbers(&numbers, start.wanted, start.large);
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
}
