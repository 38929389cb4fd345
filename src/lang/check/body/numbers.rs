//! The types of numbers that nothing decides, and whether each literal fits its type.

use rustc_hash::FxHashMap;

use crate::check::{Checker, error};
use crate::host::{Data, Primitive};
use crate::source::Span;
use crate::typed::{Constraint, Known, Literal};
use crate::types::{Bound, Con, Node, Ty, Types};

/// The integer literals that do not fit an `i32`. They are followed through generic `let`s, so that
/// each use of `sizes = [3000000000]` gets a type that holds them.
#[derive(Default)]
pub struct LargeLiterals {
    open: Vec<(Ty, i128)>,
    /// The least and greatest literal of each parameter of a `let`.
    of_param: FxHashMap<Ty, [i128; 2]>,
}

impl LargeLiterals {
    pub fn mark(&self) -> usize {
        self.open.len()
    }

    pub fn note(&mut self, literal: &Literal) {
        if let Literal::Integer(value, ty) = *literal
            && i32::try_from(value).is_err()
        {
            self.open.push((ty, value));
        }
    }

    /// Ends a definition that began at `mark`.
    pub fn generalise(&mut self, mark: usize, types: &mut Types) {
        for (ty, value) in self.open.split_off(mark) {
            match types.resolve(ty) {
                (param, Node::Param { .. }) => {
                    let [least, greatest] = self.of_param.entry(param).or_default();
                    (*least, *greatest) = (value.min(*least), value.max(*greatest));
                }
                (var, Node::Var { .. }) => self.open.push((var, value)),
                _ => {}
            }
        }
    }

    pub fn instantiate(&mut self, params: &[Ty], vars: &[Ty]) {
        for (param, var) in params.iter().zip(vars) {
            self.open.extend(self.of_param.get(param).into_iter().flatten().map(|value| (*var, *value)));
        }
    }
}

/// What is asked of one open variable.
#[derive(Default)]
struct Demands {
    constraints: Vec<Constraint>,
    /// The classes that are directly on it.
    classes: Vec<Option<Known>>,
    least: i128,
    greatest: i128,
}

impl Demands {
    fn fit(&self, primitive: Primitive) -> bool {
        let Some(range) = primitive.integer_range() else { return true };
        let may_go_negative = self.classes.contains(&Some(Known::Subtractive));
        range.contains(&self.least)
            && range.contains(&self.greatest)
            && (primitive.is_signed() || !may_go_negative)
    }
}

impl Checker<'_> {
    pub(super) fn default_numbers(&mut self, mark: Ty) {
        let open = self.types.open_since(mark);
        if self.body.wanted.is_empty() && open.iter().all(|(.., bound)| *bound == Bound::Free) {
            return;
        }
        let (mut demands, candidates) = (self.demands(0, 0, 0), self.candidates());
        for (var, level, bound) in open {
            let (open, demands) = (Node::Var { level, bound }, demands.remove(&var).unwrap_or_default());
            let has = |class| demands.classes.contains(&Some(class));
            let kind = match bound {
                Bound::Integer => Some(Bound::Integer),
                Bound::Free if has(Known::Integral) => Some(Bound::Integer),
                _ if bound == Bound::Float || has(Known::Field) => Some(Bound::Float),
                _ => None,
            };
            let is_numeric = |class: &Option<Known>| class.is_some_and(Known::is_numeric);
            let is_eligible = (kind.is_some() || demands.classes.iter().any(is_numeric))
                && demands
                    .classes
                    .iter()
                    .all(|it| is_numeric(it) || matches!(it, Some(Known::Eq | Known::Ord)));
            let mut chosen = None;
            for candidate in candidates.iter().copied().filter(|_| is_eligible) {
                // An `f32` elsewhere in the body is no reason to lose this float's digits.
                let is_lossy = kind.is_some() && self.types.as_primitive(candidate) == Some(Primitive::F32);
                if !is_lossy && self.suits(candidate, var, open, &demands) {
                    chosen = Some(candidate);
                    break;
                }
            }
            if let Some(ty) = chosen.or_else(|| Some(self.usual_number(kind?, var, open, &demands))) {
                self.types.set(var, Node::Link(ty));
            }
        }
        self.solve_from(0);
    }

    /// Decides variables of a `let` definition, each an integer or a float. The marks say where it began.
    pub(super) fn default_unseen_numbers(&mut self, numbers: &[(Ty, Bound)], wanted: usize, large: usize) {
        if numbers.is_empty() {
            return;
        }
        let mut demands = self.demands(wanted, large, self.body.literals.len());
        for (ty, kind) in numbers {
            if let (var, open @ Node::Var { .. }) = self.types.resolve(*ty) {
                let number = self.usual_number(*kind, var, open, &demands.remove(&var).unwrap_or_default());
                self.types.set(var, Node::Link(number));
            }
        }
    }

    fn usual_number(&mut self, kind: Bound, var: Ty, open: Node, demands: &Demands) -> Ty {
        if kind == Bound::Integer {
            let narrowest =
                [Primitive::I32, Primitive::I64, Primitive::U64].into_iter().find(|it| demands.fit(*it));
            return Ty::of(narrowest.unwrap_or(Primitive::I64));
        }
        // The program may have an instance for `f32` alone.
        let (double, single) = (Ty::of(Primitive::F64), Ty::of(Primitive::F32));
        let needs_single = !self.suits(double, var, open, demands) && self.suits(single, var, open, demands);
        if needs_single { single } else { double }
    }

    /// From the wanted instances, large literals and literals that come after these many of each.
    fn demands(&mut self, wanted: usize, large: usize, literals: usize) -> FxHashMap<Ty, Demands> {
        let mut all = FxHashMap::<Ty, Demands>::default();
        for wanted in &self.body.wanted[wanted..] {
            let whole = self.types.resolve(wanted.ty).0;
            self.types.each_variable(whole, &mut |_, var, _| {
                let demands = all.entry(var).or_default();
                demands.constraints.push(Constraint { class: wanted.class, ty: whole });
                demands.classes.extend((var == whole).then_some(self.definitions[wanted.class].known));
            });
        }
        let integers = self.body.literals[literals..].iter().filter_map(|(literal, _)| match *literal {
            Literal::Integer(value, ty) => Some((ty, value)),
            _ => None,
        });
        for (ty, value) in integers.chain(self.body.large.open[large..].iter().copied()) {
            if let (var, Node::Var { .. }) = self.types.resolve(ty) {
                let demands = all.entry(var).or_default();
                (demands.least, demands.greatest) = (demands.least.min(value), demands.greatest.max(value));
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
        let usual = [Primitive::F64, Primitive::I32, Primitive::String].map(Ty::of);
        firsts.into_iter().map(|(_, ty)| ty).chain(usual).collect()
    }

    fn suits(&mut self, candidate: Ty, var: Ty, open: Node, demands: &Demands) -> bool {
        let (Some((con, _)), Node::Var { bound, .. }) = (self.types.as_con(candidate), open) else {
            return false;
        };
        if self.types.as_primitive(candidate).is_some_and(|primitive| !demands.fit(primitive)) {
            return false;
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

    pub(super) fn check_literal(&mut self, literal: &Literal, span: Span) {
        let (Literal::Integer(_, ty) | Literal::Float(_, ty)) = *literal else { return };
        if matches!(literal, Literal::Float(0.0, _)) && Data::loses_number(self.sources.text(span), 0.0) {
            return self.report(error(span, "this number is too small for `f64`, and would be 0"));
        }
        let Some(primitive) = self.types.as_primitive(ty) else {
            // Its type is a parameter, so it is checked at each type that it is used at.
            self.needs_specialising |= match literal {
                Literal::Integer(value, _) => !(0..=127).contains(value),
                _ => literal.range_fault(Primitive::F32).is_some(),
            };
            return;
        };
        // A negative number of an unsigned type has its own error.
        let is_reported = matches!(literal, Literal::Integer(..0, _)) && !primitive.is_signed();
        if let Some(message) = literal.range_fault(primitive).filter(|_| !is_reported) {
            self.report(error(span, message));
        }
    }
}
