//! The stack of the task that is running, and what the machine may do to it between instructions.

mod run;
mod window;

use super::code::{Code, Entry};
use super::instruction::{Register, Routine};
use crate::limits;
use crate::value::{Result, Stop, Value, memory};

/// The registers and frames of the task that is running.
pub struct Thread {
    /// Every frame that is in use fits, and every slot owns a valid value.
    stack: Vec<Value>,
    frames: Vec<Frame>,
    pc: u32,
    base: u32,
    /// Where in the stack the rest of the list is that a loop last took an item from. It is only a hint.
    walked: u32,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
struct Frame {
    /// The instruction after the call.
    pc: u32,
    base: u32,
    dst: Register,
}

/// Why the loop stopped. The thread stands at the instruction concerned, which has had no effect.
pub enum Exit {
    Finished(Value),
    /// The routine is not compiled, or its frame does not fit.
    Prepare(Routine),
    /// A function value is given this many arguments, which is more than it takes.
    TooManyArguments(u16),
    Host,
    Stopped(Stop),
}

pub fn too_deep() -> Stop {
    Stop::fatal(format!(
        "the recursion is too deep: {} calls have not returned\nis a base case missing? Tail calls have no limit",
        limits::CALL_DEPTH
    ))
}

impl Thread {
    pub fn new() -> Self {
        Self { stack: vec![], frames: vec![], pc: Code::FINISH, base: 0, walked: 0 }
    }

    pub fn pc(&self) -> u32 {
        self.pc
    }

    /// The calls that have not returned, innermost first.
    pub fn callers(&self) -> impl ExactSizeIterator<Item = u32> {
        self.frames.iter().skip(1).rev().map(|frame| frame.pc - 1)
    }

    pub fn registers(&mut self, code: &Code) -> &mut [Value] {
        &mut self.stack[self.base as usize..][..code.frame_at(self.pc)]
    }

    /// Begins a task at `pc`.
    pub fn begin(&mut self, code: &Code, pc: u32) -> Result<()> {
        self.frames.clear();
        self.reserve(1 + code.frame_at(pc))?;
        self.frames.push(Frame { pc: Code::FINISH, base: 0, dst: 0 });
        (self.pc, self.base) = (pc, 1);
        Ok(())
    }

    /// Goes on after the region of `length` instructions that starts here, with `value` as its result.
    pub fn skip(&mut self, code: &Code, length: u32, dst: Register, value: Value) {
        assert!(code.site(self.pc + length).routine == code.site(self.pc).routine);
        self.registers(code)[dst as usize] = value;
        self.pc += length;
    }

    /// Returns `value` from the current function.
    pub fn leave(&mut self, code: &Code, value: Value) {
        self.registers(code).fill(Value::UNIT);
        if let Some(Frame { pc, base, dst }) = self.frames.pop() {
            self.stack[(base + dst) as usize] = value;
            (self.pc, self.base) = (pc, base);
        }
    }

    /// Makes room for the call that is about to be made.
    pub fn make_room(&mut self, code: &Code, callee: Entry) -> Result<()> {
        if self.frames.len() >= limits::CALL_DEPTH {
            return Err(too_deep());
        }
        self.reserve(self.base as usize + code.frame_at(self.pc) + callee.frame as usize)
    }

    fn reserve(&mut self, registers: usize) -> Result<()> {
        let before = self.bytes();
        // Each check counts the old memory too, since growing copies from it.
        if self.stack.len() < registers {
            let size = (registers + registers / 2).max(512);
            memory::check(size * size_of::<Value>())?;
            self.stack.reserve_exact(size - self.stack.len());
            self.stack.resize(size, Value::UNIT);
        }
        memory::charge(self.bytes() - before);
        if self.frames.len() + 1 >= self.frames.capacity() {
            let (before, size) = (self.bytes(), (2 * self.frames.len()).clamp(128, limits::CALL_DEPTH));
            memory::check(size * size_of::<Frame>())?;
            self.frames.reserve_exact(size - self.frames.len());
            memory::charge(self.bytes() - before);
        }
        Ok(())
    }

    fn bytes(&self) -> isize {
        (self.stack.len() * size_of::<Value>() + self.frames.capacity() * size_of::<Frame>()) as isize
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        memory::charge(-self.bytes());
    }
}
