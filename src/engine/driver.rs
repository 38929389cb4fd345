//! Steps a machine, and runs the calls that it makes.
//!
//! The machine stays on its thread, and calls run on the thread of futures, so neither holds the other up. A call
//! waits in its module's queue, and gets its own copy of large arguments only when a lane is free.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rex::engine::EngineError;
use rex_job::Cancel;
use rex_lang::host::{Data, Interface};
use rex_lang::{CallId, Location, Machine, Program, Report, Span, Step};
use rustix::process::{Resource, getrlimit};
use smol::Task;
use smol::channel::{Receiver, Sender, unbounded};

use crate::call::Call;
use crate::huge_pages;
use crate::journal::Backlog;
use crate::link::{Callee, Link};
use crate::objects::note_read;
use crate::run::is_success;
use crate::{Run, outputs};

/// A compiled program, with the modules that it imports.
pub struct Workflow {
    pub program: Program,
    pub(crate) links: Vec<Link>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// Nothing ran, because of a setting such as a policy or an image's ID.
    #[error("{0}")]
    Refused(EngineError),
    /// Errors in the workflow or in its calls, with their places. Only `keep_going` gives more than one.
    #[error("{}", .0.iter().map(Report::to_string).collect::<String>())]
    Failed(Vec<Report>),
    /// Errors under `keep_going`, and the result with `Data::Unfinished` for the parts that depend on them.
    #[error("{}", .0.iter().map(Report::to_string).collect::<String>())]
    Partial(Vec<Report>, Data),
    /// A dry run has gone as far as the cache answers.
    #[error("the result needs jobs that a dry run does not start")]
    Pending,
    #[error("the run was interrupted")]
    Interrupted,
    #[error("the workflow did not finish in {}", rex_job::units::time(.0.as_millis() as u64))]
    TimedOut(Duration),
    /// A container may have been left behind, or the log is not whole.
    #[error("{0}")]
    Cleanup(EngineError),
}

impl Workflow {
    /// Whether it can call anything, and so have something to tidy up.
    pub fn makes_calls(&self) -> bool {
        self.links.iter().any(|link| !link.interface.functions.is_empty())
    }

    /// The `NAME` of each `tools.NAME` that it imports, itself or through another file.
    pub fn tools(&self) -> Vec<String> {
        self.links
            .iter()
            .filter_map(|link| link.interface.name.strip_prefix("tools."))
            .map(String::from)
            .collect()
    }

    /// Gives the refusal that `run` would, such as of a tool that is not trusted, before any input is read.
    pub fn check_settings(&self, run: &Arc<Run>) -> Result<(), EngineError> {
        self.connect(run).map(drop)
    }

    /// Runs `main` and finishes the run: when this returns, no call or container of it is left.
    pub fn run(&self, run: &Arc<Run>, arguments: Vec<Data>) -> Result<Data, RunError> {
        let timeout = run.options.timeout;
        if self.makes_calls() || timeout.is_some() {
            rex_process::start_threads().map_err(|error| RunError::Refused(EngineError::new(error)))?;
        }
        let callees = self.connect(run).map_err(RunError::Refused)?;
        run.accept(&arguments);
        let cancel = run.options.cancel.child();
        let timer = timeout.map(|time| {
            let cancel = cancel.clone();
            rex_process::spawn(async move {
                rex_process::sleep(time).await;
                cancel.cancel();
            })
        });
        // Not `smol::block_on`, which starts a thread that a pure program has no use for.
        smol::future::block_on(async {
            let mut machine = self.program.start(0, arguments);
            let result = run_machine(&self.program, &mut machine, run, callees, &cancel).await;
            let partial = (result.is_err() && run.options.keep_going).then(|| machine.partial_result());
            drop(machine);
            drop(timer);
            if let Some(data) = result.as_ref().ok().or(partial.as_ref().and_then(Option::as_ref)) {
                let ty = &self.program.interface().functions[0].result;
                run.journal.returned(|| outputs::list(&run.store, data, ty, self.program.adts()));
            }
            run.finish(is_success(&result)).await.map_err(RunError::Cleanup)?;
            match (result, timeout) {
                _ if run.options.cancel.is_cancelled() => Err(RunError::Interrupted),
                (Ok(data), _) => Ok(data),
                (Err(_), Some(time)) if cancel.is_cancelled() => Err(RunError::TimedOut(time)),
                (Err(failures), _) if failures.is_empty() => Err(RunError::Pending),
                (Err(failures), _) => Err(match partial.flatten() {
                    Some(partial) => RunError::Partial(failures, partial),
                    None => RunError::Failed(failures),
                }),
            }
        })
    }

    fn connect(&self, run: &Arc<Run>) -> Result<Vec<BoundModule>, EngineError> {
        let reachable = if self.makes_calls() { self.program.reachable_modules(0) } else { vec![] };
        let bind = |link: &Link| {
            let is_reachable = reachable.iter().any(|module| Arc::ptr_eq(module, &link.interface));
            Ok(BoundModule { interface: link.interface.clone(), callee: (link.connect)(run, is_reachable)? })
        };
        self.links.iter().map(bind).collect()
    }
}

/// A module that is connected to a run.
pub(crate) struct BoundModule {
    pub interface: Arc<Interface>,
    pub callee: Callee,
}

/// Evaluates one entry point. All its calls have ended by the time it returns. An `Err` with no failure in it
/// was cancelled, or is a dry run that met jobs which the cache does not answer.
pub(crate) async fn evaluate(
    program: &Program,
    entry: usize,
    arguments: Vec<Data>,
    run: &Arc<Run>,
    modules: Vec<BoundModule>,
    cancel: &Cancel,
) -> Result<Data, Vec<Report>> {
    run_machine(program, &mut program.start(entry, arguments), run, modules, cancel).await
}

async fn run_machine(
    program: &Program,
    machine: &mut Machine<'_>,
    run: &Arc<Run>,
    modules: Vec<BoundModule>,
    cancel: &Cancel,
) -> Result<Data, Vec<Report>> {
    let (answers, answered) = unbounded();
    let queues = modules.into_iter().map(Queue::new).collect();
    let mut driver =
        Driver { program, run, cancel: cancel.child(), queues, sites: HashMap::new(), answers, answered };
    MAX_MEMORY.set(run.options.max_memory);
    machine.limit_memory(memory_for_values);
    machine.interrupt_on(cancel.flag());
    let result = driver.drive(machine).await;
    driver.cancel.cancel();
    let lanes: Vec<_> = driver.queues.into_iter().flat_map(|queue| queue.lanes).collect();
    for lane in lanes {
        lane.await;
    }
    result
}

thread_local! {
    /// That of the run whose machine this thread last started. Values are counted for each thread too.
    static MAX_MEMORY: Cell<Option<usize>> = const { Cell::new(None) };
}

/// How much memory a workflow's own values may take, so that it fails with an error before it is killed: a third of
/// what this process could have. The rest covers the copy that growing something makes, waste, and the jobs.
fn memory_for_values() -> usize {
    // The machine asks only once its values are large.
    huge_pages::resume();
    let own_limits =
        [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
    let third =
        usize::try_from(own_limits.fold(rex_exec::usable_memory(), u64::min) / 3).unwrap_or(usize::MAX);
    MAX_MEMORY.get().map_or(third, |most| most.min(third))
}

struct Driver<'a> {
    program: &'a Program,
    run: &'a Arc<Run>,
    /// Stops the calls.
    cancel: Cancel,
    queues: Vec<Queue>,
    sites: HashMap<Span, Arc<Location>>,
    answers: Sender<Answered>,
    answered: Receiver<Answered>,
}

/// The calls of one module. Each has its own, so that slow calls do not hold up another module's.
struct Queue {
    module: BoundModule,
    /// Calls whose arguments are still in the machine.
    held: VecDeque<Request>,
    waiting: (Sender<Request>, Receiver<Request>),
    lanes: Vec<Task<()>>,
    unanswered: usize,
    /// What the unanswered calls' arguments take.
    bytes: usize,
}

struct Request {
    stub: Stub,
    site: Arc<Location>,
    arguments: Vec<Data>,
    backlog: Backlog,
}

/// What the driver needs to deliver a call's answer.
#[derive(Clone, Copy)]
struct Stub {
    id: CallId,
    span: Span,
    queue: usize,
    function: usize,
    bytes: usize,
}

/// A dry run leaves a call without a result.
type Answered = (Stub, Option<Result<Data, EngineError>>);

impl Driver<'_> {
    /// A call that fails or is left pending is never answered, which holds up only what depends on it.
    async fn drive(&mut self, machine: &mut Machine<'_>) -> Result<Data, Vec<Report>> {
        let mut failures = Vec::new();
        while (failures.is_empty() || self.run.options.keep_going) && !self.cancel.is_cancelled() {
            if let Ok(answered) = self.answered.try_recv() {
                failures.extend(self.deliver(machine, answered).err());
                continue;
            }
            self.release(machine);
            match machine.step() {
                Step::Done(result) if failures.is_empty() => return Ok(result),
                Step::Failed(report) => failures.push(report),
                Step::Note(note) => self.run.options.on_note.iter().for_each(|show| show(&note)),
                Step::Read(value) => note_read(&self.run.store, &value),
                Step::Call(call) => failures.extend(self.start(call).err()),
                Step::Waiting if self.queues.iter().any(|queue| queue.unanswered > 0) => {
                    if let Ok(Ok(answered)) = self.cancel.or(self.answered.recv()).await {
                        failures.extend(self.deliver(machine, answered).err());
                    }
                }
                Step::Waiting | Step::Interrupted | Step::Done(_) => break,
            }
        }
        Err(failures)
    }

    fn start(
        &mut self,
        rex_lang::Call { id, module, function, site: span }: rex_lang::Call,
    ) -> Result<(), Report> {
        let index = self.queues.iter().position(|queue| Arc::ptr_eq(&queue.module.interface, &module));
        let unlinked = || self.program.error_at(span, &format!("{} is not linked", module.name), None);
        let stub = Stub { id, span, queue: index.ok_or_else(unlinked)?, function, bytes: 0 };
        let site = self.sites.entry(span).or_insert_with(|| self.program.locate(span).into()).clone();
        let request = Request { stub, site, arguments: vec![], backlog: self.run.journal.backlog() };
        self.queues[stub.queue].held.push_back(request);
        Ok(())
    }

    /// Hands a held call to each lane that is free. While their arguments are small it hands over the
    /// rest too, so that lanes go on while this thread evaluates.
    fn release(&mut self, machine: &mut Machine<'_>) {
        const BYTES_AHEAD: usize = 32 << 20;
        for queue in &mut self.queues {
            while !queue.held.is_empty()
                && (queue.unanswered < self.run.lanes() || queue.bytes < BYTES_AHEAD)
                && let Some(mut request) = queue.held.pop_front()
            {
                let Some(arguments) = machine.take_arguments(request.stub.id) else { continue };
                request.stub.bytes = arguments.iter().map(Data::bytes).sum();
                queue.bytes += request.stub.bytes;
                let _ = queue.waiting.0.try_send(Request { arguments, ..request });
                queue.unanswered += 1;
                if queue.lanes.len() < queue.unanswered.min(self.run.lanes()) {
                    queue.add_lane(self.run.clone(), self.cancel.clone(), self.answers.clone());
                }
            }
        }
    }

    fn deliver(&mut self, machine: &mut Machine<'_>, (stub, result): Answered) -> Result<(), Report> {
        let queue = &mut self.queues[stub.queue];
        queue.unanswered -= 1;
        queue.bytes -= stub.bytes;
        let Some(result) = result else { return Ok(()) };
        let result = result.map_err(|error| {
            let Interface { name: module, functions, .. } = &*queue.module.interface;
            let message = format!("`{module}.{}`: {}", functions[stub.function].name, error.message());
            let hint = match &error {
                EngineError::Job(failure) => self.run.hint(failure),
                other => other.help().map(String::from),
            };
            self.program.error_at(stub.span, &self.run.journal.name_objects(&message), hint.as_deref())
        })?;
        machine.answer(stub.id, result);
        Ok(())
    }
}

impl Queue {
    fn new(module: BoundModule) -> Self {
        Self { module, held: VecDeque::new(), waiting: unbounded(), lanes: vec![], unanswered: 0, bytes: 0 }
    }

    /// A lane runs one call at a time.
    fn add_lane(&mut self, run: Arc<Run>, cancel: Cancel, answers: Sender<Answered>) {
        let (interface, callee) = (self.module.interface.clone(), self.module.callee.clone());
        let waiting = self.waiting.1.clone();
        self.lanes.push(rex_process::spawn(async move {
            while let Ok(Ok(Request { stub, site, arguments, backlog })) = cancel.or(waiting.recv()).await {
                drop(backlog);
                let call = Call::new(
                    run.clone(),
                    interface.functions[stub.function].name.clone(),
                    Some(site),
                    cancel.clone(),
                );
                let result = run.reviewed(callee(call.clone(), stub.function, arguments).await);
                let _ = answers.try_send((stub, (!call.is_pending()).then_some(result)));
                // Calls that never wait would otherwise keep the thread from every other lane.
                smol::future::yield_now().await;
            }
        }));
    }
}
