//! Conditions, `match` and patterns.

use super::{Destination, Emitter, small};
use crate::compile::ir::{Ir, Node, Pattern};
use crate::host::Primitive;
use crate::source::Span;
use crate::value::{Kind, Result, Value};
use crate::vm::code::Region;
use crate::vm::instruction::{Instruction, Outcomes, Register};

/// Jumps that do not know their target yet.
type Jumps = Vec<usize>;

impl Emitter<'_> {
    /// Points `jumps` at the next instruction.
    fn land(&mut self, jumps: Jumps) {
        for at in jumps {
            let distance = (self.body.len() - at - 1) as i32;
            self.body[at].target().into_iter().for_each(|to| *to = distance);
        }
    }

    /// Emits an `if` or a `match` as the region of its own conditional jumps.
    fn region(
        &mut self,
        destination: Destination,
        emit: impl FnOnce(&mut Self, &mut Jumps) -> Result<()>,
    ) -> Result<()> {
        let (outer, mut exits) = (self.open_branches.len(), vec![]);
        emit(self, &mut exits)?;
        self.land(exits);
        for at in self.open_branches.drain(outer..) {
            if let Destination::Register(dst) = destination {
                self.sites[at].region = Region::Ends { length: (self.body.len() - at) as u32, dst };
            }
        }
        Ok(())
    }

    /// A branch that has others after it.
    fn branch(&mut self, node: &Node<'_>, destination: Destination, exits: &mut Jumps) -> Result<()> {
        self.emit(node, destination)?;
        if let Destination::Register(_) = destination {
            exits.push(self.push(node.span, Instruction::Jump { to: 0 }));
        }
        Ok(())
    }

    pub(super) fn if_else(
        &mut self,
        condition: &Node<'_>,
        yes: &Node<'_>,
        no: &Node<'_>,
        destination: Destination,
    ) -> Result<()> {
        self.region(destination, |emitter, exits| {
            let mut otherwise = vec![];
            emitter.jump_if(condition, false, &mut otherwise)?;
            emitter.branch(yes, destination, exits)?;
            emitter.land(otherwise);
            emitter.emit(no, destination)
        })
    }

    /// Jumps if `condition` comes out as `wanted`, and otherwise goes on.
    fn jump_if(&mut self, condition: &Node<'_>, wanted: bool, jumps: &mut Jumps) -> Result<()> {
        let (top, span) = (self.top, condition.span);
        let constant = |node: &Node<'_>| small(node).map(|value| value == 1);
        crate::grow_stack(|| match condition.ir {
            Ir::Small(value) => {
                jumps.extend(((value == 1) == wanted).then(|| self.push(span, Instruction::Jump { to: 0 })));
                Ok(())
            }
            Ir::Compare(when, ty, [a, b]) => {
                let a = self.operand(a)?;
                self.jump_comparing(if wanted { when } else { when.others() }, ty, a, b, span)
                    .map(|at| jumps.push(at))
            }
            // `&&`, `||` and `not`: one outcome of the first test decides the whole.
            Ir::If([first, yes, no]) if let Some(decided) = constant(yes).or(constant(no)) => {
                let (decisive, rest) = if constant(yes).is_some() { (true, no) } else { (false, yes) };
                if constant(rest) == Some(!decided) {
                    return self.jump_if(first, decisive == (decided == wanted), jumps);
                }
                let mut past = vec![];
                self.jump_if(first, decisive, if decided == wanted { jumps } else { &mut past })?;
                self.jump_if(rest, wanted, jumps).map(|()| self.land(past))
            }
            _ => {
                let a = self.operand(condition)?;
                jumps.push(self.push(
                    span,
                    Instruction::JumpSmall { when: Outcomes::EQUAL, a, b: wanted.into(), to: 0 },
                ));
                Ok(())
            }
        })?;
        self.top = top;
        Ok(())
    }

    fn jump_comparing(
        &mut self,
        when: Outcomes,
        ty: Primitive,
        a: Register,
        b: &Node<'_>,
        span: Span,
    ) -> Result<usize> {
        let instruction = match (ty, small(b)) {
            (Primitive::F32 | Primitive::F64, _) => {
                Instruction::JumpFloat { when, orders: when.orders(), a, b: self.operand(b)?, to: 0 }
            }
            (Primitive::String | Primitive::Uuid | Primitive::Hash, _) => {
                Instruction::JumpText { when, a, b: self.operand(b)?, to: 0 }
            }
            (_, Some(b)) => Instruction::JumpSmall { when, a, b, to: 0 },
            (_, None) => Instruction::JumpInteger { when, a, b: self.operand(b)?, to: 0 },
        };
        Ok(self.push(span, instruction))
    }

    /// Binds a pattern that always matches.
    pub(super) fn bind(&mut self, pattern: &Pattern<'_>, value: &Node<'_>) -> Result<()> {
        let src = self.operand(value)?;
        self.test(pattern, src, value.span, &mut vec![])
    }

    pub(super) fn match_with(
        &mut self,
        subject: &Node<'_>,
        arms: &[(Pattern<'_>, Node<'_>)],
        span: Span,
        destination: Destination,
    ) -> Result<()> {
        // A tuple that is only taken apart again is never built.
        let is_taken_apart = arms
            .iter()
            .all(|(pattern, _)| matches!(pattern, Pattern::Wildcard | Pattern::Slots { tag: None, .. }));
        let (parts, is_whole) = match subject.ir {
            Ir::Make(Kind::TUPLE, items) if is_taken_apart => (items, false),
            _ => (std::slice::from_ref(subject), true),
        };
        let parts = parts.iter().map(|part| self.operand(part)).collect::<Result<Vec<_>>>()?;
        let (mut arms, top): (Vec<_>, _) = (arms.iter().collect(), self.top);
        // The two cannot both match, and a loop meets `[]` or a leaf less often than the other.
        if let [
            (Pattern::Slots { tag: Some(_), size: 0, .. }, _),
            (Pattern::Cons(_) | Pattern::Slots { size: 1.., .. }, _),
            ..,
        ] = arms[..]
        {
            arms.swap(0, 1);
        }
        self.region(destination, |emitter, exits| {
            for (pattern, body) in arms {
                let mut otherwise = vec![];
                match pattern {
                    Pattern::Slots { slots, .. } if !is_whole => {
                        slots.iter().try_for_each(|(at, it)| {
                            emitter.test(it, parts[*at as usize], span, &mut otherwise)
                        })?;
                    }
                    Pattern::Wildcard => {}
                    _ => emitter.test(pattern, parts[0], span, &mut otherwise)?,
                }
                if otherwise.is_empty() {
                    return emitter.emit(body, destination);
                }
                emitter.branch(body, destination, exits)?;
                emitter.land(otherwise);
                emitter.top = top;
            }
            let message = emitter.code.constant(Value::text("no pattern matches this value")?);
            emitter.fail(message, subject.span, destination)
        })
    }

    /// Binds the pattern's variables if the value in `src` matches, and otherwise jumps.
    fn test(
        &mut self,
        pattern: &Pattern<'_>,
        src: Register,
        span: Span,
        otherwise: &mut Jumps,
    ) -> Result<()> {
        let dst = self.top;
        crate::grow_stack(|| {
            match *pattern {
                Pattern::Wildcard => {}
                Pattern::Bind(variable) => _ = self.registers.insert(variable, src),
                Pattern::Equals(ty, value) => {
                    otherwise.push(self.jump_comparing(Outcomes::EQUAL.others(), ty, src, value, span)?)
                }
                Pattern::Cons([head, tail]) => {
                    otherwise.push(self.push(span, Instruction::Uncons { take: false, dst, src, to: 0 }));
                    self.top += 2;
                    self.test(head, dst, span, otherwise)?;
                    self.test(tail, dst + 1, span, otherwise)?;
                }
                Pattern::Slots { tag: Some(tag @ ..256), size: size @ 1..256, slots }
                    if 2 * slots.len() >= size =>
                {
                    let unpack = Instruction::Unpack {
                        tag: tag as u8,
                        count: size as u8,
                        take: false,
                        dst,
                        src,
                        to: 0,
                    };
                    otherwise.push(self.push(span, unpack));
                    self.top += size as u32;
                    slots
                        .iter()
                        .try_for_each(|(at, pattern)| self.test(pattern, dst + at, span, otherwise))?;
                }
                Pattern::Slots { tag, slots, .. } => {
                    otherwise.extend(
                        tag.map(|tag| self.push(span, Instruction::JumpUnlessTag { tag, src, to: 0 })),
                    );
                    for (index, pattern) in slots {
                        self.push(
                            span,
                            Instruction::Field { take: false, dst: self.top, src, index: *index },
                        );
                        self.top += 1;
                        self.test(pattern, self.top - 1, span, otherwise)?;
                    }
                }
                Pattern::View(variable, views) => {
                    self.registers.insert(variable, src);
                    for (view, pattern) in views {
                        let src = self.operand(view)?;
                        self.test(pattern, src, span, otherwise)?;
                    }
                }
            }
            Ok(())
        })
    }
}
