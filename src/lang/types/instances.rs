//! Choosing the instance of a class for a type. The checker and the specialiser must agree on it.

use super::{Bound, Con, Node, Ty, Types};
use crate::host::Primitive;
use crate::typed::{AdtId, ClassId, Definitions, Instance, InstanceId, Known, Label};

pub enum Selection {
    /// With the types of the instance's parameters.
    Instance(InstanceId, Vec<Ty>),
    /// Built into the machine.
    Primitive(Primitive),
    /// Worked out part by part, because the program writes no instance of its own.
    Structural,
    /// A record that may pass for a `Dict`.
    AsDict,
    /// The type is not known well enough yet.
    Undecided,
    Missing,
}

/// How an instance's head stands to a type, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Never,
    /// Only for some choices of a declared type variable.
    Sometimes,
    /// It depends on a variable that is still open.
    NotYet,
    Always,
}

impl Types {
    pub fn select(&mut self, definitions: &Definitions, class: ClassId, ty: Ty) -> Selection {
        let (class, node) = (&definitions[class], self.node(ty));
        let head = match node {
            Node::Con { con: Con::Primitive(it), .. } if primitive_has(class.known, it) => {
                return Selection::Primitive(it);
            }
            Node::Con { con, .. } => Some(con),
            _ => None,
        };
        let (mut nearest, mut fallback) = (Fit::Never, None);
        for id in class.instances_for(head) {
            let instance = &definitions[id];
            match self.fit(instance, ty) {
                (Fit::Always, args) if instance.is_fallback => fallback = Some(Selection::Instance(id, args)),
                (Fit::Always, args) => return Selection::Instance(id, args),
                (fit, _) => nearest = nearest.max(fit),
            }
        }
        let is_open = |types: &mut Self| match node {
            Node::Apply(head, _) => types.is_open(head),
            _ => matches!(node, Node::Var { .. }),
        };
        match (nearest, head) {
            (Fit::NotYet, _) => Selection::Undecided,
            (_, None) if is_open(self) => Selection::Undecided,
            (Fit::Never, Some(con)) => fallback.unwrap_or(match con {
                _ if is_structural(class.known, con) => Selection::Structural,
                Con::Record(shape) if !definitions[shape].is_empty() => Selection::AsDict,
                _ => Selection::Missing,
            }),
            _ => Selection::Missing,
        }
    }

    /// Matches an instance's head against `ty` without changing `ty`.
    pub fn fit(&mut self, instance: &Instance, ty: Ty) -> (Fit, Vec<Ty>) {
        let mut args = vec![None; instance.params.len()];
        let fit = self.fit_pattern(instance.head, ty, &mut args);
        (fit, args.into_iter().map(|arg| arg.unwrap_or(Ty::UNKNOWN)).collect())
    }

    fn fit_pattern(&mut self, pattern: Ty, ty: Ty, bound: &mut [Option<Ty>]) -> Fit {
        let (wanted, given) = match (self.node(pattern), self.node(ty)) {
            (Node::Param { index, .. }, _) => {
                let earlier = *bound[index as usize].get_or_insert(ty);
                return match self.same(earlier, ty) {
                    true => Fit::Always,
                    false => self.doubtful_fit(earlier, ty),
                };
            }
            (Node::Con { con, args, .. }, Node::Con { con: other, args: given, .. }) => {
                if con != other || args.len() != given.len() {
                    return Fit::Never;
                }
                (self.items(args).to_vec(), self.items(given).to_vec())
            }
            (Node::Apply(head, args), _) if let Some((front, last)) = self.split_off(ty, args.len()) => {
                ([&[head], self.items(args)].concat(), [&[front], self.items(last)].concat())
            }
            (Node::Apply(..), Node::Con { .. }) => return Fit::Never,
            _ => return self.doubtful_fit(pattern, ty),
        };
        let fits = wanted.into_iter().zip(given).map(|(pattern, ty)| self.fit_pattern(pattern, ty, bound));
        crate::grow_stack(|| fits.min().unwrap_or(Fit::Always))
    }

    fn doubtful_fit(&mut self, a: Ty, b: Ty) -> Fit {
        let is_open = |_, node| matches!(node, Node::Var { .. });
        match self.may_unify(a, b) {
            false => Fit::Never,
            true if self.any_variable(a, is_open) || self.any_variable(b, is_open) => Fit::NotYet,
            true => Fit::Sometimes,
        }
    }

    /// Where a value of type `base` keeps `label`, and the type of what is there.
    pub fn slot_of(
        &mut self,
        definitions: &Definitions,
        base: Ty,
        variant: Option<u16>,
        label: &Label,
    ) -> Option<(usize, Ty)> {
        let (con, args) = self.as_con(base)?;
        let at = match (con, label) {
            (Con::Tuple, Label::Position(at)) => *at,
            (Con::Record(shape), Label::Name(name)) => definitions[shape].binary_search(name).ok()?,
            (Con::Adt(adt), Label::Name(name)) if args.len() == definitions[adt].params.len() => {
                let variant = definitions.record_variant(adt, variant)?;
                let (at, args) =
                    (definitions[variant.shape?].binary_search(name).ok()?, self.items(args).to_vec());
                return Some((at, self.substitute(variant.slots[at], &definitions[adt].params, &args)));
            }
            _ => return None,
        };
        Some((at, *self.items(args).get(at)?))
    }

    /// Fresh variables for a scheme's parameters.
    pub fn instantiate(&mut self, params: &[Ty], level: u32) -> Vec<Ty> {
        let vars: Vec<_> = params.iter().map(|_| self.var(level, Bound::Free)).collect();
        for (param, var) in params.iter().zip(&vars) {
            let bound = match self.node(*param) {
                Node::Param { bound: Bound::Braces(record), .. } => {
                    Bound::Braces(self.substitute(record, params, &vars))
                }
                Node::Param { bound, .. } if self.step() => bound,
                _ => continue,
            };
            self.set(*var, Node::Var { level, bound });
        }
        vars
    }
}

/// Whether the machine itself has an instance of a prelude class for a primitive.
pub fn primitive_has(class: Option<Known>, primitive: Primitive) -> bool {
    let (integer, float) = (primitive.is_integer(), primitive.is_float());
    let (number, string) = (integer || float, primitive == Primitive::String);
    class.is_some_and(|class| match class {
        Known::AdditiveMonoid => number || string,
        Known::MultiplicativeMonoid | Known::Semiring | Known::Subtractive | Known::Divisive => number,
        Known::Numeric => number,
        Known::AdditiveGroup | Known::Ring => float || primitive.is_signed(),
        Known::Field => float,
        Known::Integral => integer,
        Known::Eq | Known::Show | Known::Json => true,
        Known::Ord => number || string || primitive == Primitive::Char,
        Known::Parse => !string,
        Known::Default => primitive <= Primitive::String,
    })
}

fn is_structural(class: Option<Known>, con: Con) -> bool {
    match (class, con) {
        (Some(Known::Eq | Known::Show), Con::Adt(adt)) => adt != AdtId::PROMISE,
        (Some(Known::Json), Con::Adt(adt)) => adt != AdtId::PROMISE,
        (Some(Known::Eq | Known::Show | Known::Json), Con::Record(_) | Con::Tuple) => true,
        (Some(Known::Ord), Con::Tuple | Con::Primitive(Primitive::DateTime)) => true,
        _ => false,
    }
}

/// For each variant of `ty`, the types of its slots. A tuple or record has one variant.
pub fn structural_parts(types: &mut Types, definitions: &Definitions, ty: Ty) -> Vec<Vec<Ty>> {
    let Some((con, args)) = types.as_con(ty) else { return vec![] };
    let args = types.items(args).to_vec();
    match con {
        Con::Primitive(Primitive::DateTime) => vec![vec![Ty::of(Primitive::I64); 2]],
        Con::Adt(adt) if !matches!(adt, AdtId::DICT | AdtId::LIST) => {
            let adt = &definitions[adt];
            if adt.params.len() != args.len() {
                return vec![];
            }
            let mut slots =
                |slots: &[Ty]| slots.iter().map(|it| types.substitute(*it, &adt.params, &args)).collect();
            adt.variants.iter().map(|variant| slots(&variant.slots)).collect()
        }
        _ => vec![args],
    }
}
