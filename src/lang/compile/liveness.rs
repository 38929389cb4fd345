//! Turns the last read of each register into a move, so that an object with one owner can be reused.

use std::ops::Range;

use crate::vm::instruction::{Instruction, Register};

/// A set of the first 128 registers. The others always count as live.
type Live = u128;

fn set(registers: &Range<Register>) -> Live {
    let below = |end: Register| if end >= Live::BITS { Live::MAX } else { (1 << end) - 1 };
    below(registers.end) & !below(registers.start)
}

/// One backward pass is enough: the only backward jump is `Loop`, which says itself what it reads.
pub fn mark_last_uses(body: &mut [Instruction]) {
    let mut live_at = vec![0 as Live; body.len() + 1];
    for (at, instruction) in body.iter_mut().enumerate().rev() {
        let effects = instruction.effects();
        let onward = if effects.ends { 0 } else { live_at[at + 1] & !set(&effects.writes) };
        let jumped =
            effects.jump.and_then(|to| usize::try_from(to).ok()).map_or(0, |to| live_at[at + 1 + to]);
        live_at[at] = onward | jumped | set(&effects.reads[0]) | set(&effects.reads[1]);
        let is_dead = |register: Register| register < Live::BITS && onward >> register & 1 == 0;
        match instruction {
            Instruction::Copy { dst, src } if is_dead(*src) => {
                *instruction = Instruction::Move { dst: *dst, src: *src }
            }

            Instruction::Cons { take_head, take_tail, head, tail, .. } => {
                (*take_head, *take_tail) = (is_dead(*head) && head != tail, is_dead(*tail));
            }
            Instruction::Push { take_list, take_item, list, item, .. } => {
                (*take_list, *take_item) = (is_dead(*list) && list != item, is_dead(*item));
            }
            Instruction::Unpack { take, src, .. }
            | Instruction::Uncons { take, src, .. }
            | Instruction::Field { take, src, .. } => {
                *take = is_dead(*src);
            }
            _ => {}
        }
    }
}
