//! `{ record with { ... } }`.

use super::{Emitter, Projected};
use crate::compile::ir::{Ir, Node, Variable};
use crate::source::Span;
use crate::value::Result;
use crate::vm::instruction::{Instruction, Register};

/// The most nodes that are searched for the reads of a record. It keeps nested updates linear.
const SEARCHED: usize = 200;

impl Emitter<'_> {
    pub(super) fn update(
        &mut self,
        base: &Node<'_>,
        fields: &[(u32, Node<'_>)],
        span: Span,
        dst: Register,
    ) -> Result<Instruction> {
        let outer = self.projected.len();
        let emptied = self.empty_early(base, fields, span)?;
        // The new values come first: once they have read the old record, it may have one owner.
        let values = fields.iter().map(|(_, value)| self.operand(value)).collect::<Result<Vec<_>>>()?;
        self.projected.truncate(outer);
        let items = self.top;
        match emptied {
            Some(src) => _ = self.push(span, Instruction::Copy { dst: items, src }),
            None => _ = self.temporary(base)?,
        }
        for (position, ((index, _), src)) in fields.iter().zip(values).enumerate() {
            self.push(span, Instruction::Copy { dst: items + 1, src });
            if position + 1 == fields.len() {
                return Ok(Instruction::SetField { dst, items, index: *index });
            }
            self.push(span, Instruction::SetField { dst: items, items, index: *index });
        }
        Ok(Instruction::Copy { dst, src: items })
    }

    /// In `{ s with { seen = dict_insert k v s.seen } }` the record is a second owner of `s.seen`, which so could
    /// not change in place. This reads the fields first and empties such a one, and gives the emptied record.
    fn empty_early(
        &mut self,
        base: &Node<'_>,
        fields: &[(u32, Node<'_>)],
        span: Span,
    ) -> Result<Option<Register>> {
        let Ir::Variable(record) = base.ir else { return Ok(None) };
        let Some(reads) = fields_read(record, fields) else { return Ok(None) };
        let is_remade = |(index, value): &&(u32, Node<'_>)| {
            let may_reuse = matches!(
                value.ir,
                Ir::Call(..)
                    | Ir::CallValue(_)
                    | Ir::Push(_)
                    | Ir::Let(..)
                    | Ir::If(_)
                    | Ir::Match(..)
                    | Ir::Update(..)
            );
            may_reuse && reads.iter().any(|(read, _)| read == index)
        };
        let remade: Vec<_> = fields.iter().filter(is_remade).map(|(index, _)| *index).collect();
        if remade.is_empty() {
            return Ok(None);
        }
        for (index, read) in &reads {
            let register = self.temporary(read)?;
            self.projected.push(Projected { record, index: *index, register });
        }
        let items = self.temporary(base)?;
        for index in remade {
            self.push(span, Instruction::Small { dst: items + 1, value: 0 });
            self.push(span, Instruction::SetField { dst: items, items, index });
        }
        Ok(Some(items))
    }

    /// The register that holds a field, if it was read ahead of time.
    pub(super) fn projection(&self, node: &Node<'_>) -> Option<Register> {
        let Ir::Field(Node { ir: Ir::Variable(record), .. }, index) = node.ir else { return None };
        self.projected.iter().rfind(|it| it.record == *record && it.index == index).map(|it| it.register)
    }
}

/// One read of each field of `record` that the new values read. `None` if they may use it in another way.
fn fields_read<'i>(record: Variable, fields: &[(u32, Node<'i>)]) -> Option<Vec<(u32, Node<'i>)>> {
    let mut reads: Vec<(u32, Node<'i>)> = vec![];
    let mut unvisited: Vec<_> = fields.iter().map(|(_, value)| *value).collect();
    for _ in 0..SEARCHED {
        let Some(node) = unvisited.pop() else { return Some(reads) };
        match node.ir {
            Ir::Field(Node { ir: Ir::Variable(base), .. }, index) if *base == record => {
                if reads.iter().all(|(read, _)| *read != index) {
                    reads.push((index, node));
                }
            }
            Ir::Variable(variable) if variable == record => return None,
            _ => node.each_child(&mut |child| unvisited.push(*child)),
        }
    }
    None
}
