//! Steps a machine, and runs the calls that it makes.
//!
//! The machine stays on its thread, and calls run on smol's, so neither holds the other up. A call
//! waits in its module's queue, and gets its own copy of large arguments only when a lane is free.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rex_lang::host::{Data, Interface};
use rex_lang::{Call, CallId, Location, Machine, Program, Report, Span, Step};
use rex_oci::signals;
use smol::Task;
use smol::channel::{Receiver, Sender, unbounded};

use super::journal::Backlog;
use super::link::{Callee, Link};
use super::objects::{claim, objects_in};
use super::{Origin, Session};
use crate::engine::EngineError;

/// A compiled program, with the modules that it imports.
pub struct Workflow {
    pub program: Program,
    pub(super) links: Vec<Link>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// Nothing ran, because of a setting such as a policy or an image's ID.
    #[error("{0}")]
    Refused(EngineError),
    /// Errors in the workflow or in its calls, with their places. Only `keep_going` gives more than one.
    #[error("{}", .0.iter().map(Report::to_string).collect::<String>())]
    Failed(Vec<Report>),
    /// A dry run has gone as far as the cache answers.
    #[error("the result needs jobs that a dry run does not start")]
    Pending,
    /// A container may have been left behind.
    #[error("{0}")]
    Cleanup(EngineError),
}

impl Workflow {
    /// Runs `main` and finishes the session: when this returns, no call or container is left.
    pub fn run(&self, session: &Arc<Session>, arguments: Vec<Data>) -> Result<Data, RunError> {
        let callees = self.links.iter().map(|link| Ok((link.interface.clone(), (link.connect)(session)?)));
        let callees: Vec<_> = callees.collect::<Result<_, _>>().map_err(RunError::Refused)?;
        claim(&session.store, &objects_in(&session.store, arguments.iter().map(|it| (String::new(), it))));
        // Not `smol::block_on`, which starts a thread that a pure program has no use for.
        smol::future::block_on(async {
            let result = evaluate(&self.program, 0, arguments, session, callees).await;
            session
                .finish(matches!(&result, Ok(data) if !matches!(data, Data::Result(Err(_)))))
                .await
                .map_err(RunError::Cleanup)?;
            result.map_err(
                |failures| if failures.is_empty() { RunError::Pending } else { RunError::Failed(failures) },
            )
        })
    }
}

/// Evaluates one entry point. Its calls have been dropped by the time it returns.
/// An `Err` with no failure in it is a dry run that met jobs which the cache does not answer.
pub(super) async fn evaluate(
    program: &Program,
    entry: usize,
    arguments: Vec<Data>,
    session: &Session,
    callees: Vec<(Arc<Interface>, Callee)>,
) -> Result<Data, Vec<Report>> {
    let (answers, answered) = unbounded();
    let queues = callees.into_iter().map(|(interface, callee)| Queue::new(interface, callee)).collect();
    let mut driver = Driver { program, session, queues, sites: HashMap::new(), answers, answered };
    let mut machine = program.start(entry, arguments);
    machine.limit_memory(super::memory::for_values);
    let result = driver.drive(&mut machine).await;
    // All are told to stop before any is waited for, so that none takes another call meanwhile.
    let lanes: Vec<_> = driver.queues.into_iter().flat_map(Queue::close).collect();
    for lane in lanes {
        lane.cancel().await;
    }
    result
}

struct Driver<'a> {
    program: &'a Program,
    session: &'a Session,
    queues: Vec<Queue>,
    sites: HashMap<Span, Arc<Location>>,
    answers: Sender<Answered>,
    answered: Receiver<Answered>,
}

/// The calls of one module. Each has its own, so that slow calls do not hold up another module's.
struct Queue {
    interface: Arc<Interface>,
    callee: Callee,
    /// Calls whose arguments are still in the machine.
    held: VecDeque<Request>,
    waiting: (Sender<Request>, Receiver<Request>),
    lanes: Vec<Task<()>>,
    unanswered: usize,
    /// What the unanswered calls' arguments take.
    bytes: usize,
}

struct Request {
    ticket: Ticket,
    site: Arc<Location>,
    arguments: Vec<Data>,
    backlog: Backlog,
}

#[derive(Clone, Copy)]
struct Ticket {
    id: CallId,
    span: Span,
    queue: usize,
    function: usize,
    bytes: usize,
}

/// A dry run leaves a call without a result.
type Answered = (Ticket, Option<Result<Data, EngineError>>);

impl Driver<'_> {
    /// A call that fails or is left pending is never answered, which holds up only what depends on it.
    async fn drive(&mut self, machine: &mut Machine<'_>) -> Result<Data, Vec<Report>> {
        let mut failures = Vec::new();
        while failures.is_empty() || (self.session.options.keep_going && signals::received().is_none()) {
            if let Ok(answered) = self.answered.try_recv() {
                failures.extend(self.deliver(machine, answered).err());
                continue;
            }
            self.release(machine);
            match machine.step() {
                Step::Done(result) if failures.is_empty() => return Ok(result),
                Step::Failed(report) => failures.push(report),
                Step::Call(call) => failures.extend(self.start(call).err()),
                Step::Waiting if self.queues.iter().any(|queue| queue.unanswered > 0) => {
                    if let Ok(answered) = self.answered.recv().await {
                        failures.extend(self.deliver(machine, answered).err());
                    }
                }
                Step::Waiting | Step::Interrupted | Step::Done(_) => break,
            }
        }
        Err(failures)
    }

    fn start(&mut self, Call { id, module, function, site: span }: Call) -> Result<(), Report> {
        let index = self.queues.iter().position(|queue| Arc::ptr_eq(&queue.interface, &module));
        let unlinked = || self.program.error_at(span, &format!("{} is not linked", module.name), None);
        let ticket = Ticket { id, span, queue: index.ok_or_else(unlinked)?, function, bytes: 0 };
        let site = self.sites.entry(span).or_insert_with(|| self.program.locate(span).into()).clone();
        let request = Request { ticket, site, arguments: vec![], backlog: self.session.journal.backlog() };
        self.queues[ticket.queue].held.push_back(request);
        Ok(())
    }

    /// Hands a held call to each lane that is free. While their arguments are small it hands over the
    /// rest too, so that lanes go on while this thread evaluates.
    fn release(&mut self, machine: &mut Machine<'_>) {
        const BYTES_AHEAD: usize = 32 << 20;
        for queue in &mut self.queues {
            while !queue.held.is_empty()
                && (queue.unanswered < self.session.lanes() || queue.bytes < BYTES_AHEAD)
                && let Some(mut request) = queue.held.pop_front()
            {
                let Some(arguments) = machine.take_arguments(request.ticket.id) else { continue };
                request.ticket.bytes = arguments.iter().map(Data::bytes).sum();
                queue.bytes += request.ticket.bytes;
                let _ = queue.waiting.0.try_send(Request { arguments, ..request });
                queue.unanswered += 1;
                if queue.lanes.len() < queue.unanswered.min(self.session.lanes()) {
                    queue.add_lane(self.answers.clone());
                }
            }
        }
    }

    fn deliver(&mut self, machine: &mut Machine<'_>, (ticket, result): Answered) -> Result<(), Report> {
        let queue = &mut self.queues[ticket.queue];
        queue.unanswered -= 1;
        queue.bytes -= ticket.bytes;
        let Some(result) = result else { return Ok(()) };
        let result = result.map_err(|error| {
            let Interface { name: module, functions, .. } = &*queue.interface;
            let message = format!("`{module}.{}`: {}", functions[ticket.function].name, error.message());
            self.program.error_at(ticket.span, &self.session.journal.name_objects(&message), error.help())
        })?;
        machine.answer(ticket.id, result);
        Ok(())
    }
}

impl Queue {
    fn new(interface: Arc<Interface>, callee: Callee) -> Self {
        Self {
            interface,
            callee,
            held: VecDeque::new(),
            waiting: unbounded(),
            lanes: vec![],
            unanswered: 0,
            bytes: 0,
        }
    }

    /// A lane runs one call at a time.
    fn add_lane(&mut self, answers: Sender<Answered>) {
        let (interface, callee, waiting) =
            (self.interface.clone(), self.callee.clone(), self.waiting.1.clone());
        self.lanes.push(smol::spawn(async move {
            while let Ok(Request { ticket, site, arguments, backlog }) = waiting.recv().await {
                drop(backlog);
                let origin = Origin::new(interface.functions[ticket.function].name.clone(), Some(site));
                let result = callee(origin.clone(), ticket.function, arguments).await;
                let _ = answers.try_send((ticket, (!origin.notes().pending).then_some(result)));
                // Calls that never wait would otherwise keep the thread from every other lane.
                smol::future::yield_now().await;
            }
        }));
    }

    /// Drops the calls that have not started, and gives the lanes.
    fn close(self) -> Vec<Task<()>> {
        self.waiting.0.close();
        while self.waiting.1.try_recv().is_ok() {}
        self.lanes
    }
}
