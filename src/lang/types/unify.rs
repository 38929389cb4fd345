//! Making two types agree.
//!
//! This is plain unification with one exception: a record may flow to a place that wants a `Dict`,
//! never the other way. That keeps every value of a record type to exactly its fields.

use super::{Args, Bound, Con, Node, Ty, Types};
use crate::typed::AdtId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Different,
    /// A type would have to contain itself.
    Infinite,
    /// A declared type variable would be seen outside its `let`.
    Escapes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variance {
    /// A value of the second type goes where the first is expected.
    Flows,
    Equal,
}

type Outcome = Result<(), Mismatch>;

impl Types {
    pub fn unify(&mut self, expected: Ty, found: Ty, variance: Variance) -> Outcome {
        let ((expected, wanted), (found, given)) = (self.resolve(expected), self.resolve(found));
        if expected == found || !self.step() {
            return Ok(());
        }
        match (wanted, given) {
            (_, Node::Var { bound: Bound::Free, .. }) => self.bind(found, expected),
            (Node::Var { bound: Bound::Free, .. }, _) => self.bind(expected, found),
            _ if expected == Ty::ERROR => self.spread_error(found),
            _ if found == Ty::ERROR => self.spread_error(expected),
            (Node::Var { bound: Bound::Braces(record), .. }, _) => {
                crate::grow_stack(|| self.decide_braces(expected, record, found, variance))
            }
            (_, Node::Var { bound: Bound::Braces(record), .. }) => {
                crate::grow_stack(|| self.accept_braces(expected, found, record, variance))
            }
            (_, Node::Var { bound, .. }) => self.bind_number(found, bound, expected),
            (Node::Var { bound, .. }, _) => self.bind_number(expected, bound, found),
            _ => crate::grow_stack(|| self.unify_structures(expected, found, variance)),
        }
    }

    fn unify_structures(&mut self, expected: Ty, found: Ty, variance: Variance) -> Outcome {
        match (self.node(expected), self.node(found)) {
            (Node::Con { con, args, .. }, Node::Con { con: other, args: given, .. })
                if con == other && args.len() == given.len() =>
            {
                let variance = match con {
                    Con::Adt(adt) if !adt.is_container() => Variance::Equal,
                    _ => variance,
                };
                (0..args.len()).try_for_each(|at| {
                    let (expected, found) = (self.item(args, at), self.item(given, at));
                    match (con, at) {
                        (Con::Function, 0) => self.unify(found, expected, variance),
                        _ => self.unify(expected, found, variance),
                    }
                })
            }
            (_, Node::Con { con: Con::Record(shape), args, .. })
                if variance == Variance::Flows && args.len() > 0 =>
            {
                self.read_by_name.insert(shape);
                self.fields_into_dict(expected, args, variance)
            }
            (Node::Apply(_, args), Node::Apply(_, others)) => {
                self.unify_applications(expected, found, args.len().min(others.len()), variance)
            }
            (Node::Apply(_, args), _) | (_, Node::Apply(_, args)) => {
                self.unify_applications(expected, found, args.len(), variance)
            }
            _ => Err(Mismatch::Different),
        }
    }

    /// Two types that end in `count` arguments each, at least one of them with a variable at its head.
    fn unify_applications(&mut self, expected: Ty, found: Ty, count: usize, variance: Variance) -> Outcome {
        let ((head, args), (other, given)) =
            self.split_off(expected, count).zip(self.split_off(found, count)).ok_or(Mismatch::Different)?;
        self.unify(head, other, Variance::Equal)?;
        let is_container = matches!(self.as_con(head), Some((Con::Adt(adt), _)) if adt.is_container());
        let variance = if is_container { variance } else { Variance::Equal };
        (0..count).try_for_each(|at| self.unify(self.item(args, at), self.item(given, at), variance))
    }

    /// `ty` without its last `count` arguments, and those arguments.
    pub(super) fn split_off(&mut self, ty: Ty, count: usize) -> Option<(Ty, Args)> {
        let node = self.node(ty);
        let (Node::Con { con: Con::Adt(_), args: all, .. } | Node::Apply(_, all)) = node else { return None };
        let (args, last) = all.split(all.len().checked_sub(count)?);
        let front = match node {
            Node::Con { con, closed, .. } => self.add(Node::Con { con, args, closed }),
            Node::Apply(head, _) if args.len() > 0 => self.add(Node::Apply(head, args)),
            Node::Apply(head, _) => head,
            _ => return None,
        };
        Some((front, last))
    }

    fn fields_into_dict(&mut self, dict: Ty, fields: Args, variance: Variance) -> Outcome {
        let item = match self.node(dict) {
            Node::Con { con: Con::Adt(AdtId::DICT), args, .. } | Node::Apply(_, args) if args.len() == 1 => {
                self.item(args, 0)
            }
            _ => return Err(Mismatch::Different),
        };
        if let Node::Apply(head, _) = self.node(dict) {
            let constructor = self.adt(AdtId::DICT, &[]);
            self.unify(head, constructor, Variance::Equal)?;
        }
        (0..fields.len()).try_for_each(|at| self.unify(item, self.item(fields, at), variance))
    }

    /// The `Dict` type that a record's values fit, if they agree. An open item type gets `level`.
    pub fn record_as_dict(&mut self, record: Ty, level: u32) -> Result<Ty, Mismatch> {
        let item = self.var(level, Bound::Free);
        let dict = self.adt(AdtId::DICT, &[item]);
        self.unify(dict, record, Variance::Flows).map(|()| dict)
    }

    /// Makes a brace literal's type a `Dict`.
    pub fn braces_to_dict(&mut self, braces: Ty) -> Outcome {
        let (braces, Node::Var { level, bound: Bound::Braces(record) }) = self.resolve(braces) else {
            return Ok(());
        };
        let dict = self.record_as_dict(record, level)?;
        self.bind(braces, dict)
    }

    /// Something goes where a brace literal of undecided type already stands.
    fn decide_braces(&mut self, braces: Ty, record: Ty, found: Ty, variance: Variance) -> Outcome {
        let other = match self.node(found) {
            Node::Var { bound: Bound::Braces(other), .. } => other,
            _ => found,
        };
        let shape = self.as_con(record).map(|(con, _)| con);
        match self.node(other) {
            Node::Con { con, .. } if Some(con) == shape => {
                self.unify(record, other, Variance::Equal)?;
                self.bind(braces, found)
            }
            Node::Con { con: Con::Record(_) | Con::Adt(AdtId::DICT), .. } | Node::Apply(..) => {
                self.braces_to_dict(braces)?;
                self.unify(braces, found, variance)
            }
            _ => Err(Mismatch::Different),
        }
    }

    /// A brace literal of undecided type goes where `expected` is wanted.
    fn accept_braces(&mut self, expected: Ty, braces: Ty, record: Ty, variance: Variance) -> Outcome {
        match (self.node(expected), variance) {
            (Node::Con { con: Con::Record(_), .. }, _) => {
                self.unify(expected, record, Variance::Equal)?;
                self.bind(braces, expected)
            }
            // Serving as a `Dict` here does not stop it from being a record elsewhere.
            (Node::Con { .. } | Node::Apply(..), Variance::Flows) => self.unify(expected, record, variance),
            _ => self.decide_braces(braces, record, expected, variance),
        }
    }

    fn bind_number(&mut self, var: Ty, bound: Bound, to: Ty) -> Outcome {
        match self.node(to) {
            Node::Var { bound: other, .. } if other == bound => {}
            Node::Param { bound: Bound::Free, .. } => self.literal_params.push((to, bound)),
            Node::Con { con, .. } if bound.admits(con) => {}
            _ => return Err(Mismatch::Different),
        }
        self.bind(var, to)
    }

    fn bind(&mut self, var: Ty, to: Ty) -> Outcome {
        let (var, Node::Var { level, .. }) = self.resolve(var) else { return Err(Mismatch::Infinite) };
        let mut outcome = Ok(());
        self.each_variable(to, &mut |types, inner, node| match node {
            _ if inner == var => outcome = Err(Mismatch::Infinite),
            Node::Var { level: own, bound } if own > level => types.set(inner, Node::Var { level, bound }),
            Node::Param { level: own, .. } if own > level => outcome = Err(Mismatch::Escapes),
            _ => {}
        });
        // A walk that ran out of budget may have missed a cycle.
        let to = if self.exhausted() { Ty::ERROR } else { to };
        outcome.map(|()| self.set(var, Node::Link(to)))
    }

    /// Keeps one reported error from causing more.
    pub fn spread_error(&mut self, ty: Ty) -> Outcome {
        self.each_variable(ty, &mut |types, inner, node| {
            if let Node::Var { .. } = node {
                types.set(inner, Node::Link(Ty::ERROR));
            }
        });
        Ok(())
    }

    /// Stops every variable in `ty` from being generalised by a `let` deeper than `level`.
    pub fn lower(&mut self, ty: Ty, level: u32) -> bool {
        let mut changed = false;
        self.each_variable(ty, &mut |types, inner, node| match node {
            Node::Var { level: own, bound } if own > level => {
                types.set(inner, Node::Var { level, bound });
                changed = true;
            }
            _ => {}
        });
        changed
    }

    /// Whether the two are already the same type.
    pub fn same(&mut self, a: Ty, b: Ty) -> bool {
        match (self.resolve(a), self.resolve(b)) {
            ((a, _), (b, _)) if a == b => true,
            ((_, Node::Con { con, args, .. }), (_, Node::Con { con: other, args: others, .. })) => {
                con == other && self.all_pairs(args, others, Self::same)
            }
            ((_, Node::Apply(head, args)), (_, Node::Apply(other, others))) => {
                head == other && self.all_pairs(args, others, Self::same)
            }
            _ => false,
        }
    }

    /// Whether some choice of variables and parameters might make the two the same. Changes nothing.
    pub fn may_unify(&mut self, a: Ty, b: Ty) -> bool {
        match (self.node(a), self.node(b)) {
            (Node::Con { con: Con::Error, .. }, _) | (_, Node::Con { con: Con::Error, .. }) => true,
            (Node::Con { con, args, .. }, Node::Con { con: other, args: others, .. }) => {
                con == other && self.all_pairs(args, others, Self::may_unify)
            }
            (Node::Var { bound, .. }, Node::Con { con, .. })
            | (Node::Con { con, .. }, Node::Var { bound, .. }) => match bound {
                Bound::Braces(record) => {
                    con == Con::Adt(AdtId::DICT) || self.as_con(record).is_some_and(|(own, _)| own == con)
                }
                _ => bound.admits(con),
            },
            _ => true,
        }
    }

    fn all_pairs(&mut self, a: Args, b: Args, test: fn(&mut Self, Ty, Ty) -> bool) -> bool {
        a.len() == b.len()
            && self.step()
            && crate::grow_stack(|| (0..a.len()).all(|at| test(self, self.item(a, at), self.item(b, at))))
    }
}

impl Bound {
    /// Whether a variable with this bound could become a type headed by `con`.
    pub fn admits(self, con: Con) -> bool {
        match (self, con) {
            (Self::Free, _) => true,
            (Self::Integer, Con::Primitive(primitive)) => primitive.is_integer(),
            (Self::Float, Con::Primitive(primitive)) => primitive.is_float(),
            (Self::Braces(_), Con::Record(_) | Con::Adt(AdtId::DICT)) => true,
            _ => false,
        }
    }
}
