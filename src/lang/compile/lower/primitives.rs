//! The prelude's methods at primitive types.

use super::Lowering;
use crate::compile::ir::{Ir, Node, Target};
use crate::host::Primitive;
use crate::types::Ty;
use crate::value::{Result, Stop, Value};
use crate::vm::instruction::{Operator, Outcomes};
use crate::vm::natives::{native, parse_hash, type_argument};

/// The tags of `Ordering`.
pub const LESS: i64 = 0;
pub const EQUAL: i64 = 1;
pub const GREATER: i64 = 2;

impl<'i> Lowering<'_, '_, 'i> {
    pub fn small(&self, value: i64) -> Node<'i> {
        self.node(Ir::Small(value))
    }

    pub fn choice(&self, condition: Node<'i>, yes: Node<'i>, no: Node<'i>) -> Node<'i> {
        self.node(Ir::If(self.arena.alloc([condition, yes, no])))
    }

    pub fn not(&self, value: Node<'i>) -> Node<'i> {
        self.choice(value, self.small(0), self.small(1))
    }

    pub fn compare(&self, when: Outcomes, ty: Primitive, a: Node<'i>, b: Node<'i>) -> Node<'i> {
        self.node(Ir::Compare(when, ty, self.arena.alloc([a, b])))
    }

    fn number(&mut self, value: i8, ty: Primitive) -> Node<'i> {
        self.constant(if ty.is_float() { Value::float(value.into()) } else { Value::small(value.into()) })
    }

    pub fn primitive_method(
        &mut self,
        method: &str,
        ty: Primitive,
        args: &'i [Node<'i>],
    ) -> Result<Node<'i>> {
        let arithmetic = |operator, operands| Ir::Arithmetic(operator, ty, self.arena.alloc(operands));
        let ir = match (method, args) {
            _ if ty == Primitive::DateTime && args.len() == 2 => {
                return self.structural_method(method, Ty::of(ty), args);
            }
            // "", false and '\0' are all the small integer 0.
            ("zero" | "default", []) => return Ok(self.number(0, ty)),
            ("one", []) => return Ok(self.number(1, ty)),
            ("+", [a, b]) if ty == Primitive::String => {
                // A chain of `+` is one call, which measures the result before it makes it.
                let is_chain = |index| Some(index) == native("append_texts");
                let first = match a.ir {
                    Ir::Call(Target::Native(index), parts) if is_chain(index) && parts.len() < 32 => parts,
                    _ => &args[..1],
                };
                return self.native("append_texts", &[first, &[*b]].concat());
            }
            ("+", [a, b]) => arithmetic(Operator::Add, [*a, *b]),
            ("-", [a, b]) => arithmetic(Operator::Subtract, [*a, *b]),
            ("*", [a, b]) => arithmetic(Operator::Multiply, [*a, *b]),
            ("/", [a, b]) => arithmetic(Operator::Divide, [*a, *b]),
            ("%", [a, b]) => arithmetic(Operator::Remainder, [*a, *b]),
            ("negate", [a]) => {
                Ir::Arithmetic(Operator::Multiply, ty, self.arena.alloc([*a, self.number(-1, ty)]))
            }
            ("cmp", _) => {
                let (variables, mentions) = self.parameters(2);
                let test = |when| self.compare(when, ty, mentions[0], mentions[1]);
                let not_less = self.choice(test(Outcomes::EQUAL), self.small(EQUAL), self.small(GREATER));
                return Ok(self.binding(
                    variables,
                    args,
                    self.choice(test(Outcomes::LESS), self.small(LESS), not_less),
                ));
            }
            ("show", [a]) if matches!(ty, Primitive::String | Primitive::Uuid | Primitive::Hash) => {
                return Ok(*a);
            }
            ("show", [a]) => {
                return self.native("show_primitive", &[self.small(type_argument(Some(ty))), *a]);
            }
            ("parse", [_]) if ty == Primitive::Hash => {
                let index = self.compiler.code.host_function(parse_hash());
                return Ok(self.node(Ir::Call(Target::Host(index), args)));
            }
            ("parse", [a]) => {
                return self.native("parse_primitive", &[self.small(type_argument(Some(ty))), *a]);
            }
            (_, [a, b]) => {
                return Ok(self.compare(
                    Outcomes::of_operator(method).ok_or_else(Stop::ill_typed)?,
                    ty,
                    *a,
                    *b,
                ));
            }
            _ => return Err(Stop::ill_typed()),
        };
        Ok(self.node(ir))
    }
}
