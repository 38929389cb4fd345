//! Closures and calls. A closure is a routine that already has its first arguments.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Destination, Emitter};
use crate::compile::ir::{Ir, Lambda, Node, Variable};
use crate::source::Span;
use crate::value::{Kind, Result, Stop};
use crate::vm::code::RoutineInfo;
use crate::vm::instruction::{Instruction, Register, Routine};

/// A function of a `let rec`. It takes what the group captures as leading arguments, so that it needs
/// no closure to call itself, and closures never form a cycle.
#[derive(Clone)]
pub struct Lifted {
    routine: Routine,
    arity: usize,
    captured: Rc<[Variable]>,
}

fn mentions<'i>(variables: &[Variable], span: Span) -> impl Iterator<Item = Node<'i>> {
    variables.iter().map(move |variable| Node { span, ir: Ir::Variable(*variable) })
}

impl Emitter<'_> {
    /// The variables of this frame that `nodes` need.
    fn needed<'n>(&self, nodes: impl IntoIterator<Item = &'n Node<'n>>) -> Vec<Variable> {
        let (mut needed, mut seen) = (vec![], FxHashSet::default());
        let mut visit = |variable| match self.lifted.get(&variable).filter(|_| seen.insert(variable)) {
            Some(lifted) => needed.extend(lifted.captured.iter().filter(|it| seen.insert(**it))),
            None => {
                needed.extend(Some(variable).filter(|it| self.registers.contains_key(it) && seen.insert(*it)))
            }
        };
        nodes.into_iter().for_each(|node| node.each_variable(&mut visit));
        needed
    }

    fn declare(&mut self, arity: usize) -> Routine {
        let outer = &self.code.routines[self.routine as usize];
        self.code.declare(arity, RoutineInfo { name: outer.name.clone(), built_in: outer.built_in })
    }

    pub(super) fn closure(&mut self, lambda: &Lambda<'_>, span: Span, dst: Register) -> Result<Instruction> {
        let captured = self.needed([&lambda.body]);
        let routine = self.declare(captured.len() + lambda.params.len());
        Emitter::define(self.code, self.lifted, routine, &captured, lambda)?;
        self.closure_of(routine, &captured, span, dst)
    }

    pub(super) fn lifted_closure(
        &mut self,
        variable: Variable,
        span: Span,
        dst: Register,
    ) -> Result<Instruction> {
        let Lifted { routine, captured, .. } =
            self.lifted.get(&variable).cloned().ok_or_else(Stop::ill_typed)?;
        self.closure_of(routine, &captured, span, dst)
    }

    fn closure_of(
        &mut self,
        routine: Routine,
        captured: &[Variable],
        span: Span,
        dst: Register,
    ) -> Result<Instruction> {
        if captured.is_empty() {
            return Ok(Instruction::Small { dst, value: routine.into() });
        }
        let slots: Vec<_> = [Node { span, ir: Ir::Small(routine.into()) }]
            .into_iter()
            .chain(mentions(captured, span))
            .collect();
        let (items, count) = self.consecutive(&slots)?;
        Ok(Instruction::Make { count, dst, items, kind: Kind::CLOSURE })
    }

    pub(super) fn let_rec(&mut self, bindings: &[(Variable, Node<'_>)]) -> Result<()> {
        let functions = || {
            bindings.iter().filter_map(|(it, node)| {
                if let Ir::Lambda(lambda) = node.ir { Some((*it, lambda)) } else { None }
            })
        };
        let values = || bindings.iter().filter(|(_, node)| !matches!(node.ir, Ir::Lambda(_)));
        // A function may be passed a value that is not computed yet. The checker has seen that it cannot use it.
        for (variable, node) in values() {
            let register = self.temporary(&Node { ir: Ir::Small(0), ..*node })?;
            self.registers.insert(*variable, register);
        }
        let captured: Rc<[Variable]> = self.needed(functions().map(|(_, lambda)| &lambda.body)).into();
        for (variable, Lambda { params, .. }) in functions() {
            let routine = self.declare(captured.len() + params.len());
            self.lifted.insert(variable, Lifted { routine, arity: params.len(), captured: captured.clone() });
        }
        for (variable, lambda) in functions() {
            let routine = self.lifted[&variable].routine;
            Emitter::define(self.code, self.lifted, routine, &captured, lambda)?;
        }
        values()
            .try_for_each(|(variable, node)| self.emit(node, Destination::Register(self.registers[variable])))
    }

    pub(super) fn call_value(
        &mut self,
        callee: &Node<'_>,
        args: &[Node<'_>],
        span: Span,
        destination: Destination,
    ) -> Result<()> {
        if let Ir::Variable(variable) = callee.ir
            && let Some(Lifted { routine, captured, .. }) =
                self.lifted.get(&variable).filter(|it| it.arity == args.len())
        {
            let args: Vec<_> = mentions(captured, span).chain(args.iter().copied()).collect();
            return self.call(*routine, &args, span, destination);
        }
        let (callee, (args, count)) = (self.operand(callee)?, self.consecutive(args)?);
        let instruction = match destination {
            Destination::Register(dst) => Instruction::CallValue { count, dst, args, callee },
            Destination::Return => Instruction::TailCallValue { count, args, callee },
        };
        self.push(span, instruction);
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        routine: Routine,
        args: &[Node<'_>],
        span: Span,
        destination: Destination,
    ) -> Result<()> {
        if routine == self.routine && matches!(destination, Destination::Return) {
            return self.repeat(args, span);
        }
        let (args, count) = self.consecutive(args)?;
        let instruction = match destination {
            Destination::Register(dst) => Instruction::Call { count, dst, args, routine },
            Destination::Return => Instruction::TailCall { count, args, routine },
        };
        self.push(span, instruction);
        Ok(())
    }

    /// A function's tail call of itself. An argument goes straight to its parameter's register, unless
    /// a later one still reads that.
    fn repeat(&mut self, args: &[Node<'_>], span: Span) -> Result<()> {
        let mut last_reader = vec![0; args.len()];
        for (position, arg) in args.iter().enumerate() {
            for variable in self.needed([arg]) {
                last_reader
                    .get_mut(self.registers[&variable] as usize)
                    .into_iter()
                    .for_each(|it| *it = position);
            }
        }
        let mut moves = vec![];
        for ((position, arg), dst) in args.iter().enumerate().zip(0..) {
            match arg.ir {
                Ir::Variable(variable) if self.registers.get(&variable) == Some(&dst) => {}
                _ if last_reader[position] <= position => self.emit(arg, Destination::Register(dst))?,
                _ => moves.push(Instruction::Move { dst, src: self.temporary(arg)? }),
            }
        }
        moves.into_iter().for_each(|instruction| _ = self.push(span, instruction));
        self.push(span, Instruction::Loop { params: args.len() as u32, to: -(self.body.len() as i32) - 1 });
        Ok(())
    }
}
