//! `Eq`, `Ord` and `Show` for the tuples, records and declared types that have no instance written.

use super::Lowering;
use super::primitives::EQUAL;
use crate::compile::Job;
use crate::compile::ir::{Ir, Lambda, Node, Nodes, Pattern, Target};
use crate::host::Primitive;
use crate::typed::{Known, ShapeId};
use crate::types::{Con, Ty, structural_parts};
use crate::value::{Result, Stop};
use crate::vm::instruction::Outcomes;

impl<'i> Lowering<'_, '_, 'i> {
    pub fn structural_method(&mut self, method: &str, ty: Ty, args: Nodes<'i>) -> Result<Node<'i>> {
        let class = match method {
            "show" => Known::Show,
            "==" | "!=" => Known::Eq,
            _ => Known::Ord,
        };
        let routine = self.compiler.routine(Job::Derived(class, ty), args.len());
        let call = self.node(Ir::Call(Target::Routine { routine, stays: !self.built_in }, args));
        Ok(match (method, Outcomes::of_operator(method)) {
            ("!=", _) => self.not(call),
            (_, Some(when)) if class == Known::Ord => {
                self.compare(when, Primitive::U8, call, self.small(EQUAL))
            }
            _ => call,
        })
    }

    pub fn derived(&mut self, class: Known, ty: Ty) -> Result<Lambda<'i>> {
        let variants = structural_parts(&mut self.compiler.types, self.definitions, ty);
        let (params, values) = self.parameters(if class == Known::Show { 1 } else { 2 });
        let mut arms = vec![];
        for (tag, types) in variants.iter().enumerate() {
            let slots =
                |value| (0..types.len() as u32).map(|at| self.node(Ir::Field(value, at))).collect::<Vec<_>>();
            let slots: Vec<_> = values.iter().map(slots).collect();
            let pattern = Pattern::Slots {
                tag: (variants.len() > 1).then_some(tag as u16),
                size: types.len(),
                slots: &[],
            };
            let body = match class {
                Known::Show => self.shown(ty, tag, types, &slots[0])?,
                Known::Ord => self.ordered(types, &slots[0], &slots[1])?,
                _ => {
                    let arms = [
                        (pattern, self.equal(types, &slots[0], &slots[1])?),
                        (Pattern::Wildcard, self.small(0)),
                    ];
                    self.node(Ir::Match(&values[1], self.slice(&arms)))
                }
            };
            arms.push((pattern, body));
        }
        Ok(Lambda { params, body: self.node(Ir::Match(&values[0], self.slice(&arms))) })
    }

    fn method_call(&mut self, name: &str, ty: Ty, args: &[Node<'i>]) -> Result<Node<'i>> {
        let callee = self.method_callee(self.definitions.prelude_method(name), ty)?;
        self.call(callee, self.slice(args))
    }

    fn equal(&mut self, types: &[Ty], left: &[Node<'i>], right: &[Node<'i>]) -> Result<Node<'i>> {
        let mut rest = None;
        for at in (0..types.len()).rev() {
            let here = self.method_call("==", types[at], &[left[at], right[at]])?;
            rest = Some(rest.map_or(here, |rest| self.choice(here, rest, self.small(0))));
        }
        Ok(rest.unwrap_or(self.small(1)))
    }

    fn ordered(&mut self, types: &[Ty], left: &[Node<'i>], right: &[Node<'i>]) -> Result<Node<'i>> {
        (0..types.len()).try_rfold(self.small(EQUAL), |rest, at| {
            let (here, (variable, mention)) =
                (self.method_call("cmp", types[at], &[left[at], right[at]])?, self.parameters(1));
            let is_tie = self.compare(Outcomes::EQUAL, Primitive::U8, mention[0], self.small(EQUAL));
            Ok(self.binding(variable, &[here], self.choice(is_tie, rest, mention[0])))
        })
    }

    /// `(1, a)`, `{x = 1}`, `Leaf`, `Node(1, a)` or `Point {x = 1}`.
    fn shown(&mut self, ty: Ty, tag: usize, types: &[Ty], slots: &[Node<'i>]) -> Result<Node<'i>> {
        let (con, _) = self.compiler.types.as_con(ty).ok_or_else(Stop::ill_typed)?;
        let (name, shape): (&str, Option<ShapeId>) = match con {
            Con::Adt(adt) => {
                (&self.definitions[adt].variants[tag].name, self.definitions[adt].variants[tag].shape)
            }
            Con::Record(shape) => ("", Some(shape)),
            _ => ("", None),
        };
        let (mut text, close) = match (name, shape) {
            ("", Some(_)) => ("{".into(), "}"),
            (_, Some(_)) => (format!("{name} {{"), "}"),
            _ if !name.is_empty() && slots.is_empty() => (name.into(), ""),
            _ => (format!("{name}("), ")"),
        };
        let mut parts = vec![];
        for (at, (ty, slot)) in types.iter().zip(slots).enumerate() {
            text += if at > 0 { ", " } else { "" };
            text.extend(shape.map(|shape| format!("{} = ", self.definitions[shape][at])));
            parts.extend([self.text(&std::mem::take(&mut text))?, self.method_call("show", *ty, &[*slot])?]);
        }
        parts.push(self.text(&(text + close))?);
        let args = [self.text("")?, self.list(self.slice(&parts))?];
        self.native("string_join", &args)
    }
}
