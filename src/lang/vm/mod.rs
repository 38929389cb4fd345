//! The machine: it runs bytecode, and overlaps every host call that does not depend on another.
//!
//! A host call gives a future at once, and evaluation goes on. Only when an instruction has to look
//! inside an unfinished future does the expression around it become a task, whose own result is again a
//! future. So pure code pays nothing, and a waiting task is a few registers rather than a stack.

mod arithmetic;
pub mod code;
pub mod convert;
pub mod instruction;
pub mod natives;
mod tasks;
mod thread;
mod trace;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::{FxHashMap, FxHashSet};

use self::code::{NOT_COMPILED, Region};
use self::convert::{Signature, Target};
use self::instruction::{Instruction, Routine};
use self::tasks::{Scheduler, Task};
use self::thread::{Exit, Thread};
use self::trace::Trace;
use crate::compile::Compiler;
use crate::diagnostic::{Diagnostic, Kind, Report};
use crate::host::{Data, Interface};
use crate::limits;
use crate::program::Program;
use crate::source::{Location, Span};
use crate::value::cycles::CollectOnDrop;
use crate::value::{Reason, Result, Stop, Value, interrupt, memory};

/// One evaluation. It stays on its thread, and never waits: the host runs the calls.
pub struct Machine<'a> {
    program: &'a Program,
    entry: usize,
    compiler: Compiler<'a>,
    thread: Thread,
    scheduler: Scheduler,
    /// The future that the running task will finish, and the calls that led to it.
    running: Option<(Value, Trace)>,
    result: Value,
    calls: FxHashMap<CallId, OpenCall>,
    calls_made: u64,
    stage: Stage,
    /// Failures that the host has not been told of yet, and how many it has.
    failures: Vec<Report>,
    failures_told: usize,
    /// The places that have had their one warning.
    warned: FxHashSet<Span>,
    interrupt: Arc<AtomicBool>,
    /// Last, so that the fields above have let go of their values.
    _cycles: CollectOnDrop,
}

enum Stage {
    Starting(Vec<Data>),
    Running,
    Over,
    Interrupted,
}

struct OpenCall {
    future: Value,
    function: u32,
    /// Empty once the host has taken them.
    arguments: Vec<Value>,
    trace: Trace,
}

pub enum Step {
    /// Start this call, and step again whether or not it has been answered.
    Call(Call),
    /// Show this to the user, and step again.
    Note(Note),
    /// The program has read this from text, and it may hold hashes that the host has not seen. Step again.
    Read(Data),
    /// Nothing can go on until a call is answered.
    Waiting,
    /// A run-time error. Stepping again goes on with whatever does not depend on it.
    Failed(Report),
    /// The flag given to [`Machine::interrupt_on`] was set. Every later step says the same.
    Interrupted,
    Done(Data),
}

pub enum Note {
    /// What a `trace` at this place was given.
    Trace(Location, String),
    Warning(Report),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId(u64);

/// A call of `module.functions[function]`. [`Machine::take_arguments`] gives its arguments.
pub struct Call {
    pub id: CallId,
    /// The very `Arc` that the loader gave.
    pub module: Arc<Interface>,
    pub function: usize,
    /// Where the workflow makes the call.
    pub site: Span,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(program: &'a Program, entry: usize, args: Vec<Data>) -> Self {
        memory::set_limit(|| limits::MEMORY_BYTES);
        let mut scheduler = Scheduler::default();
        Self {
            program,
            entry,
            compiler: Compiler::new(program),
            thread: Thread::new(),
            result: scheduler.future(),
            scheduler,
            running: None,
            calls: FxHashMap::default(),
            calls_made: 0,
            stage: Stage::Starting(args),
            failures: vec![],
            failures_told: 0,
            warned: FxHashSet::default(),
            interrupt: Arc::default(),
            _cycles: CollectOnDrop,
        }
    }

    /// Lowers the memory that values may take on this thread from its greatest, 4 GiB. Only a run that
    /// needs more than a few MiB calls `bytes`.
    pub fn limit_memory(&mut self, bytes: fn() -> usize) {
        memory::set_limit(bytes);
    }

    /// Once any thread sets `flag`, evaluation stops promptly with [`Step::Interrupted`].
    pub fn interrupt_on(&mut self, flag: Arc<AtomicBool>) {
        self.interrupt = flag;
    }

    /// Evaluates until there is something for the host to do.
    pub fn step(&mut self) -> Step {
        interrupt::watch(&self.interrupt);
        loop {
            if interrupt::check().is_err() {
                self.stage = Stage::Interrupted;
            }
            if let Some(failure) = self.failures.pop() {
                self.failures_told += 1;
                if self.failures_told == limits::FAILURES {
                    self.stage = Stage::Over;
                }
                return Step::Failed(failure);
            }
            match std::mem::replace(&mut self.stage, Stage::Running) {
                Stage::Over => self.stage = Stage::Over,
                Stage::Interrupted => {
                    self.stage = Stage::Interrupted;
                    return Step::Interrupted;
                }
                Stage::Starting(args) => {
                    if let Err(stop) = self.start(args) {
                        self.fail(stop, Trace::default());
                    }
                    continue;
                }
                Stage::Running => match self.advance() {
                    Ok(Some(step)) => return step,
                    Ok(None) => continue,
                    Err(stop) => {
                        self.stopped(stop);
                        continue;
                    }
                },
            }
            return Step::Waiting;
        }
    }

    /// Copies a call's arguments out of the machine, once. Until then, calls share them with the workflow
    /// and with each other, so ask only when the call is about to start.
    ///
    /// On `None` the call must be dropped, and the next step says why: its arguments may be too large.
    pub fn take_arguments(&mut self, call: CallId) -> Option<Vec<Data>> {
        interrupt::watch(&self.interrupt);
        let call = self.calls.get_mut(&call)?;
        let (values, trace) = (std::mem::take(&mut call.arguments), call.trace);
        let arguments = self.compiler.code.host_functions[call.function as usize].arguments(&values);
        arguments.map_err(|stop| self.fail(stop, trace)).ok()
    }

    /// Gives a call its result. A call that is never answered holds up only what depends on it.
    pub fn answer(&mut self, call: CallId, result: Data) {
        interrupt::watch(&self.interrupt);
        let Some(OpenCall { future, function, trace, .. }) = self.calls.remove(&call) else { return };
        let Signature { result: ty, adts, .. } = &self.compiler.code.host_functions[function as usize];
        match convert::to_value(result, ty, adts) {
            // SAFETY: no instruction is running, so nothing is borrowed from any value.
            Ok(value) => unsafe { self.scheduler.finish(future, value) },
            Err(stop) => self.fail(stop, trace),
        }
    }

    /// As much of the result as there is, once failures keep the rest from ever coming.
    pub fn partial_result(&self) -> Option<Data> {
        interrupt::watch(&self.interrupt);
        let entries = &self.program.entries;
        let ty = &entries.interface.functions[self.entry].result;
        convert::to_partial_data(&self.result, ty, &entries.adts)
            .ok()
            .filter(|data| *data != Data::Unfinished)
    }

    fn start(&mut self, args: Vec<Data>) -> Result<()> {
        let entries = &self.program.entries;
        let params = &entries.interface.functions[self.entry].params;
        if args.len() != params.len() {
            return Err(Stop::fatal(format!(
                "{} inputs were given, but {} are needed",
                args.len(),
                params.len()
            )));
        }
        let values =
            args.into_iter().zip(params).map(|(arg, param)| convert::to_value(arg, &param.ty, &entries.adts));
        let registers =
            (0..).zip(values).map(|(register, value)| Ok((register, value?))).collect::<Result<_>>()?;
        let routine = self.compiler.entry_point(entries.functions[self.entry], params.len());
        let pc = self.compiler.compile(routine)?.start;
        self.scheduler.ready(Task { pc, registers, result: self.result.clone(), trace: Trace::default() });
        Ok(())
    }

    /// Runs until the interpreter needs something. Gives a step if that is the host's to provide.
    fn advance(&mut self) -> Result<Option<Step>> {
        if self.running.is_none() {
            let Some(Task { pc, registers, result, trace }) = self.scheduler.next() else {
                return self.outcome().map(Some);
            };
            self.thread.begin(&self.compiler.code, pc)?;
            let frame = self.thread.registers(&self.compiler.code);
            registers.into_iter().for_each(|(register, value)| frame[register as usize] = value);
            self.running = Some((result, trace));
        }
        match self.thread.run(&self.compiler.code, &self.compiler.splitters, &self.interrupt) {
            Exit::Finished(value) => {
                if let Some((future, _)) = self.running.take() {
                    // SAFETY: the task has ended, so nothing is borrowed from any value.
                    unsafe { self.scheduler.finish(future, value) };
                }
            }
            Exit::Prepare(routine) => self.prepare(routine)?,
            Exit::TooManyArguments(count) => self.compiler.declare_splitter(count.into()),
            Exit::Host => return self.call_host(),
            Exit::Stopped(stop) => return Err(stop),
        }
        Ok(None)
    }

    fn prepare(&mut self, routine: Routine) -> Result<()> {
        let mut entry = self.compiler.code.entry(routine).ok_or_else(Stop::ill_typed)?;
        if entry.frame == NOT_COMPILED {
            entry = self.compiler.compile(routine)?;
        }
        self.thread.make_room(&self.compiler.code, entry)
    }

    /// Evaluation is strict, so the result stands only when every call has finished, used or not.
    fn outcome(&mut self) -> Result<Step> {
        if !self.scheduler.is_idle() {
            return Ok(Step::Waiting);
        }
        self.stage = Stage::Over;
        let entries = &self.program.entries;
        convert::to_data(&self.result, &entries.interface.functions[self.entry].result, &entries.adts)
            .map(Step::Done)
    }

    fn call_host(&mut self) -> Result<Option<Step>> {
        let (code, pc) = (&self.compiler.code, self.thread.pc());
        let Instruction::Host { count, dst, args, index } = code.instructions()[pc as usize] else {
            return Err(Stop::ill_typed());
        };
        let signature = &code.host_functions[index as usize];
        let values = &mut self.thread.registers(code)[args as usize..][..count.into()];
        let (value, step) = match &signature.target {
            Target::BuiltIn(function) => {
                let value = function(signature, values)?;
                let read = || convert::to_data(&value, &signature.result, &signature.adts).ok();
                let step = signature.reads_hashes.then(read).flatten().map(Step::Read);
                (value, step)
            }
            Target::Trace | Target::Warning => {
                let message = values[0].as_text()?.to_owned();
                values.fill(Value::UNIT);
                let trace = Trace::of(code, &self.thread, self.running.as_ref().map(|(_, trace)| trace));
                let site = trace.place(code).unwrap_or(self.program.entry_site(self.entry));
                let warning = |message| {
                    Note::Warning(self.program.report(Diagnostic::new(Kind::Warning, site, message)))
                };
                let note = match signature.target {
                    Target::Trace => Some(Note::Trace(self.program.locate(site), message)),
                    _ => self.warned.insert(site).then(|| warning(message)),
                };
                (Value::UNIT, note.map(Step::Note))
            }
            Target::Module(module, function) => {
                tasks::require_finished(values)?;
                let arguments = values.iter_mut().map(std::mem::take).collect();
                let (id, future) = (CallId(self.calls_made), self.scheduler.future());
                let trace = Trace::of(code, &self.thread, self.running.as_ref().map(|(_, trace)| trace));
                self.calls_made += 1;
                self.calls.insert(id, OpenCall { future: future.clone(), function: index, arguments, trace });
                let site = trace.place(code).unwrap_or(code.site(pc).span);
                (future, Some(Step::Call(Call { id, module: module.clone(), function: *function, site })))
            }
        };
        self.thread.skip(code, 1, dst, value);
        Ok(step)
    }

    /// The current instruction cannot go on. Its region gives a future, which a task will finish if the
    /// instruction only has to wait, and which nothing will if it has failed.
    fn stopped(&mut self, stop: Stop) {
        let Some((own_result, outer)) = self.running.clone() else {
            return self.fail(stop, Trace::default());
        };
        let code = &mut self.compiler.code;
        let (pc, trace) = (self.thread.pc(), Trace::of(code, &self.thread, Some(&outer)));
        let region = code.site(pc).region;
        let ends_task = matches!(region, Region::Tail) && self.thread.callers().len() == 0;
        let result = if ends_task { own_result } else { self.scheduler.future() };
        let (start, reads) = match (&*stop.0, region) {
            (Reason::Pending(_), Region::Ends { length, dst }) => {
                let excerpt = code.excerpt(pc, length, dst);
                (excerpt.start, excerpt.reads.clone())
            }
            (Reason::Pending(_), Region::Tail) => (pc, (0..code.frame_at(pc) as u32).collect()),
            _ => (pc, vec![]),
        };
        let frame = self.thread.registers(code);
        if let Reason::Pending(future) = &*stop.0 {
            let operands = code.instructions()[pc as usize].effects().reads.into_iter().flatten();
            let is_host = matches!(code.instructions()[pc as usize], Instruction::Host { .. });
            let awaited = tasks::awaited(future, operands.map(|it| &frame[it as usize]).collect(), is_host);
            let registers = reads.into_iter().map(|it| (it, frame[it as usize].clone())).collect();
            let trace = Trace::of_callers(code, &self.thread, &outer);
            self.scheduler.wait(Task { pc: start, registers, result: result.clone(), trace }, awaited);
        }
        match region {
            Region::Ends { length, dst } => self.thread.skip(code, length, dst, result),
            Region::Tail => self.thread.leave(code, result),
        }
        if ends_task {
            self.running = None;
        }
        match &*stop.0 {
            Reason::Pending(_) => memory::check(0).unwrap_or_else(|stop| self.fail(stop, trace)),
            _ => self.fail(stop, trace),
        }
    }

    /// Where expressions that wait have filled the memory, the usual advice would mislead.
    fn with_advice_on_waiting(&self, message: String) -> String {
        let Some(count) = self.scheduler.crowd() else { return message };
        format!(
            "{}\n{count} expressions were waiting for calls. If a long loop needs one call's result, \
             put the loop in a branch of an `if` or `match` on that result",
            message.lines().next().unwrap_or_default()
        )
    }

    fn fail(&mut self, stop: Stop, trace: Trace) {
        let message = match *stop.0 {
            Reason::Failed(message) => message,
            Reason::Fatal(message) => {
                self.stage = Stage::Over;
                self.with_advice_on_waiting(message)
            }
            Reason::Interrupted => {
                self.stage = Stage::Interrupted;
                return;
            }
            Reason::Pending(_) => return self.fail(Stop::ill_typed(), trace),
        };
        let entry = self.program.entry_site(self.entry);
        self.failures.push(trace.report(self.program, &self.compiler.code, entry, message));
    }
}
