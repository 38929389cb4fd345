//! The loop that runs bytecode. It leaves everything rare to its caller.

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};

use super::window::Window;
use super::{Exit, Frame, Thread};
use crate::value::{Dict, Kind, Result, Stop, Value, memory};
use crate::vm::arithmetic;
use crate::vm::code::Code;
use crate::vm::instruction::{Instruction, Operator, Routine};
use crate::vm::natives::NATIVES;

impl Thread {
    /// `splitters` has, by count of arguments, the routines that apply a function to one and then the rest.
    pub fn run(&mut self, code: &Code, splitters: &[Option<Routine>], interrupt: &AtomicBool) -> Exit {
        use Instruction::*;
        let (first, stack_size) = (code.instructions().as_ptr(), self.stack.len());
        let stack = std::ptr::slice_from_raw_parts_mut(self.stack.as_mut_ptr(), stack_size);
        let (mut next, mut base) = (first.wrapping_add(self.pc as usize), self.base);
        // SAFETY: `Code` works out each routine's frame from the registers that its instructions name.
        // `begin` and every call below check that the frame fits, and the stack never shrinks.
        let window = |base| unsafe { Window::new(stack, base) };
        let mut registers = window(base);
        let position =
            |next: *const Instruction| ((next.addr() - first.addr()) / size_of::<Instruction>()) as u32;

        let exit = 'run: loop {
            macro_rules! attempt {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(stop) => break 'run Exit::Stopped(stop),
                    }
                };
            }
            // Whatever runs for long passes through a call or a `Loop` again and again.
            macro_rules! check_interrupt {
                () => {
                    if interrupt.load(Ordering::Relaxed) {
                        break 'run Exit::Stopped(Stop::interrupted());
                    }
                };
            }
            macro_rules! jump_if {
                ($condition:expr, $to:expr) => {
                    if $condition {
                        // Keeps this a branch, which the processor can predict, and not a conditional move.
                        std::hint::black_box(());
                        next = next.wrapping_offset($to as isize);
                    }
                };
            }
            macro_rules! integers {
                ($operator:ident, $ty:expr, $dst:expr, $a:expr, $b:expr) => {{
                    let (a, b) = (registers.get($a), $b);
                    let small = a.as_small().zip(b.as_small());
                    let result =
                        match small.and_then(|(a, b)| arithmetic::quickly(Operator::$operator, $ty, a, b)) {
                            Some(result) => result,
                            None => attempt!(arithmetic::integers(Operator::$operator, $ty, a, &b.clone())),
                        };
                    registers.set($dst, result);
                }};
            }
            // Checks that a frame for `$routine` fits from the register `$from` on, and gives its entry.
            macro_rules! entry {
                ($routine:expr, $from:expr) => {{
                    check_interrupt!();
                    match code.entry($routine) {
                        Some(entry)
                            if (base + $from) as usize + entry.frame as usize <= stack_size
                                && self.frames.len() < self.frames.capacity() =>
                        {
                            entry
                        }
                        _ => break 'run Exit::Prepare($routine),
                    }
                }};
            }
            macro_rules! enter {
                ($entry:expr, $args:expr, $dst:expr) => {{
                    self.frames.push(Frame { pc: position(next), base, dst: $dst });
                    base += $args;
                    (next, registers) = (first.wrapping_add($entry.start as usize), window(base));
                }};
            }
            macro_rules! leave {
                ($value:expr, $used:expr) => {{
                    let value = $value;
                    registers.release(0, $used);
                    let Some(frame) = self.frames.pop() else { break 'run Exit::Finished(value) };
                    base = frame.base;
                    (next, registers) = (first.wrapping_add(frame.pc as usize), window(base));
                    registers.set(frame.dst, value);
                }};
            }
            // Puts a function value's own arguments, then those given, from `$to` on, and gives its entry.
            // If they are too few it runs `$partial` with a closure over them.
            macro_rules! arguments {
                ($callee:expr, $args:expr, $count:expr, $to:expr, |$closure:ident| $partial:expr) => {{
                    attempt!(registers.at($callee).settle());
                    let (mut callee, count) = (registers.get($callee).clone(), u32::from($count));
                    let (routine, held) = closure_parts(&callee);
                    let mut entry = entry!(routine, $to);
                    let total = held.len() as u32 + count;
                    if total < entry.arity {
                        let $closure = attempt!(with_more_arguments(&callee, registers.run($args, count)));
                        $partial;
                        continue;
                    }
                    if total > entry.arity {
                        let Some(&Some(splitter)) = splitters.get(count as usize) else {
                            break 'run Exit::TooManyArguments($count);
                        };
                        entry = entry!(splitter, $to);
                        callee = Value::of(Kind::CLOSURE, [Value::small(splitter.into()), callee]);
                        assert!(entry.arity == count + 1);
                    }
                    let (_, held) = closure_parts(&callee);
                    if $args != $to + held.len() as u32 {
                        registers.shift($args, $to + held.len() as u32, count);
                    }
                    held.iter()
                        .zip($to..)
                        .for_each(|(value, register)| registers.set(register, value.clone()));
                    entry
                }};
            }

            debug_assert!((position(next) as usize) < code.instructions().len());
            // SAFETY: `Code` checks that no jump or fall-through leaves its routine. Calls go to the
            // start of one, and returns to the instruction after a call.
            let instruction = unsafe { &*next };
            next = next.wrapping_add(1);
            match *instruction {
                Small { dst, value } => registers.set(dst, Value::small(value)),
                Constant { dst, index } => registers.set(dst, code.constants[index as usize].clone()),
                Copy { dst, src } => registers.set(dst, registers.get(src).clone()),
                Move { dst, src } => {
                    let value = take(registers.at(src));
                    registers.set(dst, value);
                }

                Add { ty, dst, a, b } => integers!(Add, ty, dst, a, registers.get(b)),
                Subtract { ty, dst, a, b } => integers!(Subtract, ty, dst, a, registers.get(b)),
                Multiply { ty, dst, a, b } => integers!(Multiply, ty, dst, a, registers.get(b)),
                Divide { ty, dst, a, b } => integers!(Divide, ty, dst, a, registers.get(b)),
                Remainder { ty, dst, a, b } => integers!(Remainder, ty, dst, a, registers.get(b)),
                AddSmall { ty, dst, a, b } => integers!(Add, ty, dst, a, Value::small(b.into())),
                MultiplySmall { ty, dst, a, b } => integers!(Multiply, ty, dst, a, Value::small(b.into())),
                DivideSmall { ty, dst, a, b } => integers!(Divide, ty, dst, a, Value::small(b.into())),
                RemainderSmall { ty, dst, a, b } => integers!(Remainder, ty, dst, a, Value::small(b.into())),
                Float { operator, single, dst, a, b } => {
                    let (a, b) =
                        (attempt!(registers.get(a).as_float()), attempt!(registers.get(b).as_float()));
                    registers.set(dst, arithmetic::floats(operator, single, a, b));
                }

                Jump { to } => next = next.wrapping_offset(to as isize),
                Loop { to, .. } => {
                    check_interrupt!();
                    next = next.wrapping_offset(to as isize);
                }
                JumpInteger { when, a, b, to } => {
                    let (a, b) = (registers.get(a), registers.get(b));
                    let ordering = match a.as_small().zip(b.as_small()) {
                        Some((a, b)) => a.cmp(&b),
                        None => attempt!(a.as_integer()).cmp(&attempt!(b.as_integer())),
                    };
                    jump_if!(when.has(ordering), to);
                }
                JumpSmall { when, a, b, to } => {
                    let ordering = match registers.get(a).as_small() {
                        Some(a) => a.cmp(&b.into()),
                        None => attempt!(registers.get(a).as_integer()).cmp(&b.into()),
                    };
                    jump_if!(when.has(ordering), to);
                }
                JumpFloat { when, orders, a, b, to } => {
                    match attempt!(registers.get(a).as_float())
                        .partial_cmp(&attempt!(registers.get(b).as_float()))
                    {
                        Some(ordering) => jump_if!(when.has(ordering), to),
                        None if orders => break Exit::Stopped(arithmetic::unordered()),
                        None => jump_if!(when.has_unordered(), to),
                    }
                }
                JumpText { when, a, b, to } => {
                    jump_if!(when.has(attempt!(registers.get(a).compare_text(registers.get(b)))), to);
                }
                JumpUnlessTag { tag, src, to } => {
                    jump_if!(attempt!(registers.get(src).settled()).tag() != i64::from(tag), to);
                }
                Unpack { tag, count, take, dst, src, to } => {
                    if registers.get(src).kind() != Some(Kind(tag.into())) {
                        attempt!(registers.at(src).settle());
                        if registers.get(src).kind() != Some(Kind(tag.into())) {
                            next = next.wrapping_offset(to as isize);
                            continue;
                        }
                    }
                    let (mut value, count) = (registers.fetch(src, take), count.into());
                    match value.unique_slots() {
                        Some(slots) => slots
                            .iter_mut()
                            .take(count)
                            .enumerate()
                            .for_each(|(at, it)| registers.set(dst + at as u32, std::mem::take(it))),
                        None => value
                            .slots()
                            .iter()
                            .take(count)
                            .enumerate()
                            .for_each(|(at, it)| registers.set(dst + at as u32, it.clone())),
                    }
                }
                Uncons { take: false, dst, src, .. }
                    if let Some((head, tail)) = registers.get(src).as_cell() =>
                {
                    let (head, tail) = (head.clone(), tail.clone());
                    registers.set(dst, head);
                    registers.set(dst + 1, tail);
                }
                Uncons { take, dst, src, to } => {
                    attempt!(registers.at(src).settle());
                    if registers.get(src).as_small().is_some() {
                        next = next.wrapping_offset(to as isize);
                        continue;
                    }
                    let (head, tail) = attempt!(registers.fetch(src, take).uncons());
                    self.walked = base + dst + 1;
                    registers.set(dst, head);
                    registers.set(dst + 1, tail);
                }

                Make { count, dst, items, kind } => {
                    attempt!(memory::check(0));
                    let value = Value::block(kind, count, |at| take(registers.at(items + at as u32)));
                    registers.set(dst, value);
                }
                Cons { take_head, take_tail, dst, head, tail } => {
                    attempt!(memory::check(0));
                    attempt!(registers.at(tail).settle());
                    let list =
                        Value::cons(registers.fetch(head, take_head), registers.fetch(tail, take_tail));
                    registers.set(dst, list);
                }
                Push { take_list, take_item, dst, list, item } => {
                    attempt!(registers.at(list).settle());
                    let (mut list, item) =
                        (registers.fetch(list, take_list), registers.fetch(item, take_item));
                    attempt!(list.push(item));
                    registers.set(dst, list);
                }
                Field { take, dst, src, index } => {
                    let slots = attempt!(registers.get(src).settled()).slots();
                    let value = attempt!(slots.get(index as usize).ok_or_else(Stop::ill_typed)).clone();
                    if take {
                        registers.set(src, Value::UNIT);
                    }
                    registers.set(dst, value);
                }
                SetField { dst, items, index } => {
                    attempt!(memory::check(0));
                    attempt!(registers.at(items).settle());
                    let (mut object, value) = (take(registers.at(items)), take(registers.at(items + 1)));
                    *attempt!(object.own_slots().get_mut(index as usize).ok_or_else(Stop::ill_typed)) = value;
                    registers.set(dst, object);
                }
                LookAhead { dict, field } => {
                    if Dict::is_large(registers.get(dict)) {
                        // `walked` was a register of some frame, so it lies inside the stack.
                        Dict::look_ahead(registers.get(dict), window(0).get(self.walked).run(), field);
                    }
                }

                Call { dst, args, routine, .. } => {
                    let entry = entry!(routine, args);
                    enter!(entry, args, dst);
                }
                CallValue { count, dst, args, callee } => {
                    let entry = arguments!(callee, args, count, args, |closure| registers.set(dst, closure));
                    enter!(entry, args, dst);
                }
                TailCall { count, args, routine } => {
                    let (entry, count) = (entry!(routine, 0), u32::from(count));
                    registers.shift(args, 0, count);
                    registers.release(count, args);
                    next = first.wrapping_add(entry.start as usize);
                }
                TailCallValue { count, args, callee } => {
                    let entry = arguments!(callee, args, count, 0, |closure| leave!(closure, args));
                    registers.release(entry.arity, args);
                    next = first.wrapping_add(entry.start as usize);
                }
                Native { count, dst, args, index } => {
                    attempt!(memory::check(0));
                    let value = attempt!((NATIVES[index as usize].1)(registers.run(args, count.into())));
                    registers.set(dst, value);
                }
                Host { .. } => break Exit::Host,
                Return { src, used } => leave!(take(registers.at(src)), used),
                Fail { message } => {
                    break Exit::Stopped(Stop::failed(attempt!(code.constants[message as usize].as_text())));
                }
                Finish => break Exit::Finished(take(registers.at(0))),
            }
        };
        (self.pc, self.base) = (position(next) - 1, base);
        exit
    }
}

/// A function value's routine, and the arguments that it already holds.
#[inline(always)]
fn closure_parts(callee: &Value) -> (Routine, &[Value]) {
    let (routine, held) = callee.slots().split_first().unwrap_or((callee, &[]));
    (routine.as_small().unwrap_or(-1) as Routine, held)
}

fn with_more_arguments(callee: &Value, more: &mut [Value]) -> Result<Value> {
    memory::check(0)?;
    let (routine, held) = closure_parts(callee);
    let size = (1 + held.len() + more.len()) as u16;
    let mut slots = [Value::small(routine.into())]
        .into_iter()
        .chain(held.iter().cloned())
        .chain(more.iter_mut().map(take));
    Ok(Value::block(Kind::CLOSURE, size, |_| slots.next().unwrap_or_default()))
}
