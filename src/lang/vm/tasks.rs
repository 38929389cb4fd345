//! Tasks that wait for futures.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::Register;
use super::trace::Trace;
use crate::value::{Kind, Result, Value, interrupt, memory};

/// The rest of one expression.
pub struct Task {
    pub pc: u32,
    pub registers: Vec<(Register, Value)>,
    /// The future that gets its value.
    pub result: Value,
    pub trace: Trace,
}

enum Waiter {
    /// Shared among all the futures that it waits for. The last to finish finds it unshared.
    Task(Rc<Task>),
    /// A future whose task ended by giving this one.
    Future(Value),
}

#[derive(Default)]
pub struct Scheduler {
    /// By the identity of the future, which each entry keeps alive.
    waiting: FxHashMap<usize, (Value, Vec<Waiter>)>,
    ready: VecDeque<Task>,
    unfinished: usize,
}

/// Roughly what a future costs beyond its own object: its task or call, and their entries in tables.
const BYTES_PER_FUTURE: isize = 384;

impl Scheduler {
    pub fn future(&mut self) -> Value {
        self.unfinished += 1;
        memory::charge(BYTES_PER_FUTURE);
        Value::future()
    }

    pub fn is_idle(&self) -> bool {
        self.unfinished == 0
    }

    /// How many futures are unfinished, if they take much of the memory that is in use.
    pub fn crowd(&self) -> Option<usize> {
        let bytes = self.unfinished * BYTES_PER_FUTURE as usize;
        (self.unfinished > 10_000 && bytes > memory::used() / 2).then_some(self.unfinished)
    }

    pub fn ready(&mut self, task: Task) {
        self.ready.push_back(task);
    }

    pub fn next(&mut self) -> Option<Task> {
        self.ready.pop_front()
    }

    pub fn wait(&mut self, task: Task, futures: Vec<Value>) {
        let task = Rc::new(task);
        futures.into_iter().for_each(|future| self.add_waiter(future, Waiter::Task(task.clone())));
    }

    fn add_waiter(&mut self, future: Value, waiter: Waiter) {
        self.waiting
            .entry(future.identity())
            .or_insert_with(|| (future, Vec::with_capacity(1)))
            .1
            .push(waiter);
    }

    /// # Safety
    /// Nothing may be borrowed from `future`, or from any future that waits to stand for it.
    pub unsafe fn finish(&mut self, future: Value, mut value: Value) {
        if value.settle().is_err() {
            return self.add_waiter(value, Waiter::Future(future));
        }
        let mut finished = vec![future];
        while let Some(future) = finished.pop() {
            // SAFETY: the caller's promise is the same.
            unsafe { future.become_shared(Kind::FINISHED, [value.clone()]) };
            self.unfinished -= 1;
            memory::charge(-BYTES_PER_FUTURE);
            for waiter in self.waiting.remove(&future.identity()).into_iter().flat_map(|(_, waiters)| waiters)
            {
                match waiter {
                    Waiter::Task(task) => self.ready.extend(Rc::into_inner(task)),
                    Waiter::Future(other) => finished.push(other),
                }
            }
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        memory::charge(-BYTES_PER_FUTURE * self.unfinished as isize);
    }
}

/// Stops at an unfinished future anywhere in `values`. It visits a shared part once.
pub fn require_finished(values: &[Value]) -> Result<()> {
    let mut seen = FxHashSet::default();
    let mut unvisited: Vec<_> = values.iter().collect();
    while let Some(value) = unvisited.pop() {
        interrupt::check()?;
        let value = value.settled()?;
        if !seen.insert(value.identity()) {
            continue;
        }
        let holds_values = |part: &&Value| !part.slots().is_empty();
        match value.kind() {
            Some(Kind::CONS | Kind::SLICE) => unvisited.extend(value.items()?.filter(holds_values)),
            _ => unvisited.extend(value.slots().iter().filter(holds_values)),
        }
    }
    Ok(())
}

/// What an instruction should wait for, having stopped at `future` among or inside its operands.
///
/// An instruction that needs one item of a list needs them all. Waking it for each would be quadratic,
/// so it waits for every future that lies no deeper than this one, or for all if `whole`.
pub fn awaited(future: &Value, operands: Vec<&Value>, whole: bool) -> Vec<Value> {
    if !whole && operands.iter().any(|operand| operand.identity() == future.identity()) {
        return vec![future.clone()];
    }
    let (mut futures, mut seen, mut level) = (vec![future.clone()], FxHashSet::default(), operands);
    let mut is_outermost = true;
    while !level.is_empty() && (whole || !seen.contains(&future.identity())) {
        let mut deeper = vec![];
        for value in level.into_iter().map(|value| value.settled().unwrap_or(value)) {
            match value.kind().filter(|_| seen.insert(value.identity())) {
                Some(Kind::PENDING) if whole || !is_outermost => futures.push(value.clone()),
                Some(Kind::CONS | Kind::SLICE) => deeper.extend(value.items().into_iter().flatten()),
                Some(Kind::CLOSURE) | None => {}
                Some(_) => deeper.extend(value.slots()),
            }
        }
        (level, is_outermost) = (deeper, false);
    }
    futures
}
