//! Makes a loop of a function that ends in `item :: itself ...`, which is how most lists are built by hand.
//!
//! The function hands over to a second routine with the same body, which also takes the items so far. So no frame waits
//! for each item, and the items lie side by side.

use super::Lowering;
use crate::compile::Job;
use crate::compile::ir::{Ir, Lambda, Node, Nodes, Target};
use crate::host::Primitive;
use crate::limits;
use crate::typed::FunctionId;
use crate::types::Ty;
use crate::value::{Result, Stop};
use crate::vm::instruction::{Operator, Outcomes, Routine};

/// `head :: head :: function args`, with any number of heads.
struct Recursion<'i> {
    heads: Vec<Node<'i>>,
    call: Node<'i>,
    args: Nodes<'i>,
}

impl<'i> Recursion<'i> {
    fn of(mut node: Node<'i>, function: Routine) -> Option<Self> {
        let mut heads = vec![];
        while let Ir::Cons([head, tail]) = node.ir {
            heads.push(*head);
            node = *tail;
        }
        match node.ir {
            Ir::Call(Target::Routine { routine, .. }, args) if routine == function => {
                Some(Self { heads, call: node, args })
            }
            _ => None,
        }
    }
}

impl<'i> Lowering<'_, '_, 'i> {
    /// The function itself, which calls its loop once it has an item.
    pub fn hand_over(&mut self, id: FunctionId, types: &[Ty], lambda: Lambda<'i>) -> Result<Lambda<'i>> {
        let arity = lambda.params.len();
        let function = self.compiler.routine(Job::Function(id, types.into()), arity);
        let body = self.change_results(lambda.body, &mut |it, result| {
            let recursion = Recursion::of(result, function).filter(|recursion| !recursion.heads.is_empty());
            let Some(recursion) = recursion else { return Ok(result) };
            let routine = it.compiler.routine(Job::Collector(id, types.into()), arity + 2);
            let (no_items, calls) = (it.small(0), it.small(1));
            // The frame stays, so that a failure further on shows that this call led to it.
            Ok(it.collector_call(Target::Routine { routine, stays: true }, no_items, calls, &recursion))
        })?;
        Ok(Lambda { body, ..lambda })
    }

    /// The loop. Before the function's parameters, it has the items so far and the number of calls that gave some.
    pub fn collector(&mut self, id: FunctionId, types: &[Ty], lambda: Lambda<'i>) -> Result<Lambda<'i>> {
        let arity = lambda.params.len();
        let function = self.compiler.routine(Job::Function(id, types.into()), arity);
        let routine = self.compiler.routine(Job::Collector(id, types.into()), arity + 2);
        let again = Target::Routine { routine, stays: false };
        let (own_params, &[items, calls]) = self.parameters(2) else { return Err(Stop::ill_typed()) };
        let body = self.change_results(lambda.body, &mut |it, result| {
            it.span = result.span;
            match (Recursion::of(result, function), result.ir) {
                (Some(recursion), _) if recursion.heads.is_empty() => {
                    Ok(it.collector_call(again, items, calls, &recursion))
                }
                (Some(recursion), _) => it.counted_call(again, items, calls, &recursion),
                (None, Ir::Small(0)) => Ok(items),
                (None, _) => it.native("list_append", &[items, result]),
            }
        })?;
        Ok(Lambda { params: self.slice(&[own_params, lambda.params].concat()), body })
    }

    /// A missing base case must meet the same limit as in any other recursion, long before memory runs out.
    fn counted_call(
        &mut self,
        collector: Target,
        items: Node<'i>,
        calls: Node<'i>,
        recursion: &Recursion<'i>,
    ) -> Result<Node<'i>> {
        self.span = recursion.call.span;
        let operands = self.arena.alloc([calls, self.small(1)]);
        let one_more = self.node(Ir::Arithmetic(Operator::Add, Primitive::I64, operands));
        let most = self.small(limits::CALL_DEPTH as i64);
        let may_go_on = self.compare(Outcomes::LESS, Primitive::I64, calls, most);
        let call = self.collector_call(collector, items, one_more, recursion);
        let refusal = self.native("too_deep", &[])?;
        Ok(self.choice(may_go_on, call, refusal))
    }

    fn collector_call(
        &self,
        collector: Target,
        items: Node<'i>,
        calls: Node<'i>,
        recursion: &Recursion<'i>,
    ) -> Node<'i> {
        let push = |list, head: &Node<'i>| Node { ir: Ir::Push(self.arena.alloc([list, *head])), ..*head };
        let items = recursion.heads.iter().fold(items, push);
        let args = self.slice(&[&[items, calls], recursion.args].concat());
        Node { ir: Ir::Call(collector, args), ..recursion.call }
    }

    /// Changes each expression that can be the value of `node`.
    fn change_results(
        &mut self,
        node: Node<'i>,
        change: &mut dyn FnMut(&mut Self, Node<'i>) -> Result<Node<'i>>,
    ) -> Result<Node<'i>> {
        let arena = self.arena;
        let mut changed = |part: &Node<'i>| crate::grow_stack(|| self.change_results(*part, change));
        let ir = match node.ir {
            Ir::Let(bindings, body) => Ir::Let(bindings, arena.alloc(changed(body)?)),
            Ir::LetRec(bindings, body) => Ir::LetRec(bindings, arena.alloc(changed(body)?)),
            Ir::If([condition, yes, no]) => Ir::If(arena.alloc([*condition, changed(yes)?, changed(no)?])),
            Ir::Match(subject, arms) => {
                let arms = arms.iter().map(|(pattern, body)| Result::Ok((*pattern, changed(body)?)));
                Ir::Match(subject, arena.alloc_slice_try_fill_iter(arms)?)
            }
            _ => return change(self, node),
        };
        Ok(Node { ir, ..node })
    }
}
