//! One frame's registers, without bounds checks.

use std::mem::take;

use crate::value::Value;
use crate::vm::instruction::Register;

pub struct Window(*mut Value);

impl Window {
    /// # Safety
    /// Every register that is used must lie inside `stack`, which must not be touched meanwhile.
    #[inline(always)]
    pub unsafe fn new(stack: *mut Value, base: u32) -> Self {
        Self(stack.wrapping_add(base as usize))
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> &Value {
        // SAFETY: see `new`.
        unsafe { &*self.0.add(register as usize) }
    }

    #[inline(always)]
    pub fn run(&mut self, first: Register, count: u32) -> &mut [Value] {
        // SAFETY: see `new`.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(first as usize), count as usize) }
    }

    #[inline(always)]
    pub fn at(&mut self, register: Register) -> &mut Value {
        &mut self.run(register, 1)[0]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, value: Value) {
        drop(std::mem::replace(self.at(register), value));
    }

    #[inline(always)]
    pub fn fetch(&mut self, register: Register, moved: bool) -> Value {
        if moved { take(self.at(register)) } else { self.get(register).clone() }
    }

    #[inline(always)]
    pub fn release(&mut self, first: Register, end: Register) {
        for register in first..end {
            if self.get(register).as_small().is_none() {
                self.set(register, Value::UNIT);
            }
        }
    }

    /// Moves `count` arguments from `from` to `to`, in an order that lets the two runs overlap.
    #[inline(always)]
    pub fn shift(&mut self, from: Register, to: Register, count: u32) {
        for step in 0..count {
            let at = if to > from { count - 1 - step } else { step };
            let value = take(self.at(from + at));
            self.set(to + at, value);
        }
    }
}
