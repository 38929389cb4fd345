//! One frame's registers. Their bounds are checked only with debug assertions.

use std::mem::take;

use crate::value::Value;
use crate::vm::instruction::Register;

pub struct Window {
    first: *mut Value,
    /// How many registers lie between `first` and the end of the stack.
    #[cfg(debug_assertions)]
    length: usize,
}

impl Window {
    /// # Safety
    /// Every register that is used must lie inside `stack`, which must not be touched meanwhile.
    #[inline(always)]
    pub unsafe fn new(stack: *mut [Value], base: u32) -> Self {
        Self {
            first: stack.cast::<Value>().wrapping_add(base as usize),
            #[cfg(debug_assertions)]
            length: stack.len().saturating_sub(base as usize),
        }
    }

    #[inline(always)]
    fn check(&self, _first: Register, _count: u32) {
        #[cfg(debug_assertions)]
        assert!(_first as usize + _count as usize <= self.length, "a register lies outside the stack");
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> &Value {
        self.check(register, 1);
        // SAFETY: see `new`.
        unsafe { &*self.first.add(register as usize) }
    }

    #[inline(always)]
    pub fn run(&mut self, first: Register, count: u32) -> &mut [Value] {
        self.check(first, count);
        // SAFETY: see `new`.
        unsafe { std::slice::from_raw_parts_mut(self.first.add(first as usize), count as usize) }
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
            self.at(register).release();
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
