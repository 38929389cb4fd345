//! The intermediate form to bytecode.
//!
//! Registers are handed out like a stack. An expression writes its destination only with its last
//! instruction, so the destination may also be scratch space, or a parameter that the expression reads.

mod branches;
mod functions;
mod update;

use rustc_hash::FxHashMap;

use self::functions::Lifted;
use super::ir::{Ir, Lambda, Node, Target, Variable};
use crate::host::Primitive;
use crate::source::Span;
use crate::value::{Result, Stop};
use crate::vm::code::{Code, Region, Site};
use crate::vm::instruction::{Instruction, Operator, Register, Routine};
use crate::vm::natives::looks_up_key;

pub fn function(code: &mut Code, routine: Routine, lambda: &Lambda<'_>) -> Result<()> {
    Emitter::define(code, &mut FxHashMap::default(), routine, &[], lambda)
}

struct Emitter<'e> {
    code: &'e mut Code,
    /// The functions of the `let rec`s in scope.
    lifted: &'e mut FxHashMap<Variable, Lifted>,
    routine: Routine,
    body: Vec<Instruction>,
    sites: Vec<Site>,
    registers: FxHashMap<Variable, Register>,
    projected: Vec<Projected>,
    /// The first free register, and the highest that it has been.
    top: Register,
    peak: Register,
    /// Conditional jumps whose `if` or `match` has not ended.
    open_branches: Vec<usize>,
}

/// A field that an update has read ahead of time.
struct Projected {
    record: Variable,
    index: u32,
    register: Register,
}

#[derive(Clone, Copy)]
enum Destination {
    Register(Register),
    Return,
}

impl<'e> Emitter<'e> {
    /// Compiles a lambda whose first parameters are the variables that it captures.
    fn define(
        code: &'e mut Code,
        lifted: &'e mut FxHashMap<Variable, Lifted>,
        routine: Routine,
        captured: &[Variable],
        lambda: &Lambda<'_>,
    ) -> Result<()> {
        let top = Register::from(count(captured.len() + lambda.params.len())?);
        let registers = captured.iter().chain(lambda.params).copied().zip(0..).collect();
        let (body, sites, open_branches) = (Vec::with_capacity(32), Vec::with_capacity(32), vec![]);
        let mut emitter = Self {
            code,
            lifted,
            routine,
            body,
            sites,
            registers,
            projected: vec![],
            top,
            peak: top,
            open_branches,
        };
        emitter.emit(&lambda.body, Destination::Return)?;
        super::liveness::mark_last_uses(&mut emitter.body);
        emitter.code.define(routine, &emitter.body, &emitter.sites);
        Ok(())
    }

    fn push(&mut self, span: Span, instruction: Instruction) -> usize {
        let effects = instruction.effects();
        let region = match effects.jump {
            None if !effects.ends => Region::Ends { length: 1, dst: effects.writes.start },
            _ => Region::Tail,
        };
        if effects.jump.is_some() && !effects.ends {
            self.open_branches.push(self.body.len());
        }
        self.peak = self.peak.max(effects.writes.end);
        self.body.push(instruction);
        self.sites.push(Site { span, routine: self.routine, region });
        self.body.len() - 1
    }

    fn emit(&mut self, node: &Node<'_>, destination: Destination) -> Result<()> {
        let top = self.top;
        crate::grow_stack(|| match (node.ir, destination) {
            (Ir::Let(bindings, body), _) => {
                bindings.iter().try_for_each(|(pattern, value)| self.bind(pattern, value))?;
                self.emit(body, destination)
            }
            (Ir::LetRec(bindings, body), _) => {
                self.let_rec(bindings).and_then(|()| self.emit(body, destination))
            }
            (Ir::If([condition, yes, no]), _) => self.if_else(condition, yes, no, destination),
            (Ir::Compare(..), _) => {
                let [yes, no] = [1, 0].map(|value| Node { ir: Ir::Small(value), ..*node });
                self.if_else(node, &yes, &no, destination)
            }
            (Ir::Match(subject, arms), _) => self.match_with(subject, arms, node.span, destination),
            (Ir::Call(Target::Routine { routine, stays: false }, args), _) => {
                self.call(routine, args, node.span, destination)
            }
            (Ir::CallValue(parts), _) => self.call_value(&parts[0], &parts[1..], node.span, destination),
            (Ir::Fail(message), _) => self.fail(message, node.span, destination),
            (_, Destination::Register(dst)) => self.value(node, dst),
            (_, Destination::Return) => {
                let src = match node.ir {
                    Ir::Variable(_) => self.operand(node)?,
                    _ => self.value(node, top).map(|()| top)?,
                };
                self.push(node.span, Instruction::Return { src, used: self.peak });
                Ok(())
            }
        })?;
        self.top = top;
        Ok(())
    }

    /// A failure stands in a region of its own, so that what does not depend on it can go on.
    fn fail(&mut self, message: u32, span: Span, destination: Destination) -> Result<()> {
        let at = self.push(span, Instruction::Fail { message });
        if let Destination::Register(dst) = destination {
            self.push(span, Instruction::Small { dst, value: 0 });
            self.sites[at].region = Region::Ends { length: 2, dst };
        }
        Ok(())
    }

    /// Evaluates into the next free register, and keeps it.
    fn temporary(&mut self, node: &Node<'_>) -> Result<Register> {
        self.emit(node, Destination::Register(self.top))?;
        self.top += 1;
        Ok(self.top - 1)
    }

    /// A register that holds the value: a variable's own, or else a new one.
    fn operand(&mut self, node: &Node<'_>) -> Result<Register> {
        match node.ir {
            Ir::Variable(variable) if let Some(register) = self.registers.get(&variable) => Ok(*register),
            _ => self.projection(node).map_or_else(|| self.temporary(node), Ok),
        }
    }

    /// Evaluates into consecutive new registers, and gives the first.
    fn consecutive(&mut self, nodes: &[Node<'_>]) -> Result<(Register, u16)> {
        let first = self.top;
        nodes.iter().try_for_each(|node| self.temporary(node).map(drop))?;
        Ok((first, count(nodes.len())?))
    }

    /// The forms that end in one instruction which writes `dst`.
    fn value(&mut self, node: &Node<'_>, dst: Register) -> Result<()> {
        let instruction = match node.ir {
            Ir::Small(value) => Instruction::Small { dst, value },
            Ir::Make(kind, []) => Instruction::Small { dst, value: kind.0.into() },
            Ir::Constant(index) => Instruction::Constant { dst, index },
            Ir::Variable(variable) => match self.registers.get(&variable) {
                Some(src) => Instruction::Copy { dst, src: *src },
                None => self.lifted_closure(variable, node.span, dst)?,
            },
            Ir::Lambda(lambda) => self.closure(lambda, node.span, dst)?,
            Ir::Call(target, operands) => {
                let (args, count) = self.consecutive(operands)?;
                if let Some(hint) = look_ahead(target, operands, args) {
                    self.push(node.span, hint);
                }
                match target {
                    Target::Routine { routine, .. } => Instruction::Call { count, dst, args, routine },
                    Target::Native(index) => Instruction::Native { count, dst, args, index },
                    Target::Host(index) => Instruction::Host { count, dst, args, index },
                }
            }
            Ir::Make(kind, items) => {
                let (items, count) = self.consecutive(items)?;
                Instruction::Make { count, dst, items, kind }
            }

            Ir::Cons([head, tail]) => {
                let (head, tail) = (self.operand(head)?, self.operand(tail)?);
                Instruction::Cons { take_head: false, take_tail: false, dst, head, tail }
            }
            Ir::Push([list, item]) => {
                let (list, item) = (self.operand(list)?, self.operand(item)?);
                Instruction::Push { take_list: false, take_item: false, dst, list, item }
            }
            _ if let Some(src) = self.projection(node) => Instruction::Copy { dst, src },
            Ir::Field(base, index) => {
                Instruction::Field { take: false, dst, src: self.operand(base)?, index }
            }
            Ir::Update(base, fields) => self.update(base, fields, node.span, dst)?,
            Ir::Arithmetic(operator, ty, [a, b]) => self.arithmetic(operator, ty, a, b, dst)?,
            _ => return Err(Stop::ill_typed()),
        };
        self.push(node.span, instruction);
        Ok(())
    }

    fn arithmetic(
        &mut self,
        operator: Operator,
        ty: Primitive,
        a: &Node<'_>,
        b: &Node<'_>,
        dst: Register,
    ) -> Result<Instruction> {
        use Instruction::*;
        let swaps =
            ty.is_integer() && matches!(operator, Operator::Add | Operator::Multiply) && small(a).is_some();
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let a = self.operand(a)?;
        if let Some(b) = small(b).filter(|_| ty.is_integer()) {
            return Ok(match operator {
                Operator::Add => AddSmall { ty, dst, a, b },
                Operator::Subtract => AddSmall { ty, dst, a, b: -b },
                Operator::Multiply => MultiplySmall { ty, dst, a, b },
                Operator::Divide => DivideSmall { ty, dst, a, b },
                Operator::Remainder => RemainderSmall { ty, dst, a, b },
            });
        }
        let b = self.operand(b)?;
        Ok(match operator {
            _ if ty.is_float() => Float { operator, single: ty == Primitive::F32, dst, a, b },
            Operator::Add => Add { ty, dst, a, b },
            Operator::Subtract => Subtract { ty, dst, a, b },
            Operator::Multiply => Multiply { ty, dst, a, b },
            Operator::Divide => Divide { ty, dst, a, b },
            Operator::Remainder => Remainder { ty, dst, a, b },
        })
    }
}

/// For a call that looks up a key which may be an item of a list, or a field of one. Its operands are from `args` on.
fn look_ahead(target: Target, operands: &[Node<'_>], args: Register) -> Option<Instruction> {
    let (Target::Native(index), [key, others @ ..]) = (target, operands) else { return None };
    let field = match key.ir {
        Ir::Variable(_) => None,
        Ir::Field(_, field) => Some(field),
        _ => return None,
    };
    looks_up_key(index).then(|| Instruction::LookAhead { dict: args + others.len() as u32, field })
}

/// A constant that fits an instruction, even when negated.
fn small(node: &Node<'_>) -> Option<i32> {
    if let Ir::Small(value) = node.ir { i32::try_from(value).ok().filter(|it| *it != i32::MIN) } else { None }
}

/// Leaves room for the routine's number in a closure.
fn count(items: usize) -> Result<u16> {
    let limit = u16::MAX - 1;
    let fits = u16::try_from(items).ok().filter(|count| *count < limit);
    fits.ok_or_else(|| Stop::fatal(format!("a function may use at most {limit} variables from outside it")))
}
