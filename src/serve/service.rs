//! The core that every front calls: it admits a request, and runs it.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use rex::engine::EngineError;
use rex_engine::history;
use rex_engine::{Connection, Engine, Link, Observer, Run, RunError, RunOptions, Workflow};
use rex_lang::Report;
use rex_lang::host::Data;
use rex_process::{spawn, unblock};
use smol::future::FutureExt;

use crate::arguments::Arguments;
use crate::catalogue::{Catalogue, Operation, Signature, Target};
use crate::conceal::{Concealer, shortened};
use crate::fault::{Fault, Result, Status};
use crate::holds::Holds;
use crate::limits::{Limits, TRACE_CHARACTERS};
use crate::program::{Admitted, Programs};
use crate::reply::Reply;
use crate::runs::{Event, RunState, Runs};

pub struct Options {
    pub limits: Limits,
    /// The folder whose files callers may name. Its links have been followed.
    pub root: Option<PathBuf>,
    /// A policy file that is laid over the policy of every tool.
    pub policy: Option<PathBuf>,
    /// More folders that no message to a caller may name.
    pub private_folders: Vec<PathBuf>,
    /// Is given each failure of the server in full. Callers get only its status.
    pub tell_operator: fn(&EngineError),
}

pub struct Service {
    pub(crate) engine: Arc<Engine>,
    pub(crate) catalogue: Catalogue,
    pub(crate) limits: Limits,
    pub(crate) root: Option<PathBuf>,
    pub(crate) runs: Runs,
    pub(crate) holds: Holds,
    pub(crate) programs: Programs,
    pub(crate) tell_operator: fn(&EngineError),
    policy: Option<PathBuf>,
    concealer: Concealer,
}

/// What a caller wants besides the outcome.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interest {
    Outcome,
    Events,
    /// To come back for both, with the run's ID.
    Later,
}

/// A request that has been checked.
enum Work {
    Call(Arguments),
    Program(Admitted),
}

/// The first call of a run that had no result.
type FirstFault = Arc<OnceLock<Fault>>;

impl Service {
    /// Refuses what no call could get past, such as a tool that is not trusted. The run that it also gives has
    /// connected every tool, so it can say what they need. It blocks.
    pub fn new(
        engine: Arc<Engine>,
        catalogue: Catalogue,
        options: Options,
    ) -> Result<(Arc<Self>, Arc<Run>), EngineError> {
        let Options { limits, root, policy, mut private_folders, tell_operator } = options;
        rex_process::start_threads().map_err(EngineError::new)?;
        let trial = engine.run(RunOptions { policy: policy.clone(), ..RunOptions::default() });
        catalogue.check_settings(&trial)?;
        let holds = Holds::new(engine.store.clone(), limits.keep)?;
        private_folders.push(engine.store.path().into());
        private_folders.extend(catalogue.folders.iter().chain(&root).cloned());
        let (concealer, programs) = (Concealer::new(private_folders), Programs::new(&catalogue)?);
        let runs = Runs::new(limits);
        let service =
            Self { engine, catalogue, limits, root, runs, holds, programs, tell_operator, policy, concealer };
        Ok((service.into(), trial))
    }

    /// Checks a request and starts its run, which goes on until it ends or is cancelled. It does not block.
    pub(crate) fn start(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        arguments: &str,
        interest: Interest,
    ) -> Result<Arc<RunState>> {
        let work = match &operation.target {
            Target::Function(signature, ..) | Target::Workflow(signature, _) => {
                Work::Call(Arguments::check(signature, arguments, self.root.is_some())?)
            }
            Target::Program(task) => Work::Program(self.programs.admit(*task, arguments)?),
        };
        let id = (interest == Interest::Later).then(crate::random_id).transpose()?;
        let state = self.runs.admit(operation, id)?;
        let (service, own, hold) = (self.clone(), state.clone(), self.holds.take());
        let task = spawn(async move {
            let outcome = AssertUnwindSafe(service.execute(&own, work, interest)).catch_unwind().await;
            service.runs.end(&own, outcome.unwrap_or_else(|_| Err(Fault::internal())));
            drop(hold);
        });
        task.detach();
        Ok(state)
    }

    async fn execute(
        self: &Arc<Self>,
        state: &Arc<RunState>,
        work: Work,
        interest: Interest,
    ) -> Result<Reply> {
        let (first_fault, cancel, own) = (FirstFault::default(), state.cancel.child(), Arc::default());
        let (service, noted) = (self.clone(), first_fault.clone());
        let run = self.engine.run(RunOptions {
            policy: self.policy.clone(),
            max_jobs: Some(self.limits.max_jobs),
            max_memory: usize::try_from(self.limits.max_memory).ok(),
            workflow: format!("serve:{}", state.operation.name),
            observer: (interest != Interest::Outcome).then(|| self.observer(state, Arc::clone(&own))),
            review: Some(Arc::new(move |run, result| service.review(run, result, &noted))),
            cancel: cancel.clone(),
            ..RunOptions::default()
        });
        own.get_or_init(|| Arc::downgrade(&run));
        let outcome = match work {
            Work::Call(arguments) => self.call(&run, &state.operation, arguments).await,
            Work::Program(program) => self.run_program(&run, &cancel, state, program).await,
        };
        let finished = run.finish(outcome.as_ref().is_ok_and(|reply| !reply.is_err)).await;
        let fault = match finished.map_err(|error| self.fault_of(&error)).and(outcome) {
            Ok(reply) => return Ok(reply),
            Err(_) if state.cancel.is_cancelled() => {
                state.stop_reason.get().cloned().unwrap_or_else(Fault::cancelled)
            }
            // A workflow's error has only the words of the call that caused it.
            Err(Fault { status: Status::Failed, message }) => {
                first_fault.get().map_or(Status::Failed, |first| first.status).because(message)
            }
            Err(fault) => fault,
        };
        Err(fault.status.because(self.concealer.message(&run, &fault.message)))
    }

    fn observer(self: &Arc<Self>, state: &Arc<RunState>, run: Arc<OnceLock<Weak<Run>>>) -> Observer {
        let (service, state) = (self.clone(), state.clone());
        Arc::new(move |event| match (event, run.get().and_then(Weak::upgrade)) {
            (history::Event::Warning { message, .. }, Some(run)) => {
                let message = shortened(service.concealer.message(&run, message), TRACE_CHARACTERS);
                state.tell(Event::Warning { message });
            }
            _ => Event::of_job(event).into_iter().for_each(|event| state.tell(event)),
        })
    }

    /// A workflow or a program can take a message apart, so each is concealed before either sees it.
    fn review(&self, run: &Run, result: &mut Result<Data, EngineError>, first_fault: &FirstFault) {
        let error = match result {
            Ok(value) => return self.concealer.errs_in(run, value),
            Err(error) => error,
        };
        let fault = Fault::of_error(error);
        if fault.status != Status::Cancelled {
            first_fault.get_or_init(|| self.fault_of(error));
        }
        let message = self.concealer.message(run, &fault.message);
        *error = match error {
            EngineError::Job(failure) => failure.status.because(message).into(),
            _ => EngineError::new(message),
        };
    }

    /// What a caller may know of an error. The operator is told the rest.
    pub(crate) fn fault_of(&self, error: &EngineError) -> Fault {
        let fault = Fault::of_error(error);
        if fault.is_the_servers() {
            (self.tell_operator)(error);
        }
        fault
    }

    /// The same for a setting that has gone bad since the server started.
    fn refusal(&self, error: &EngineError) -> Fault {
        (self.tell_operator)(error);
        Status::PolicyRefused.because("the server's settings do not let this run")
    }

    async fn call(
        self: &Arc<Self>,
        run: &Arc<Run>,
        operation: &Arc<Operation>,
        arguments: Arguments,
    ) -> Result<Reply> {
        let (service, own_run, own) = (self.clone(), run.clone(), operation.clone());
        let Target::Function(signature, link, index) = &operation.target else {
            return unblock(move || match &own.target {
                Target::Workflow(signature, workflow) => {
                    service.run_workflow(&own_run, signature, workflow, arguments)
                }
                _ => Err(Fault::internal()),
            })
            .await;
        };
        let blocks = arguments.need_the_store();
        let resolve = move || match &own.target {
            Target::Function(signature, ..) => {
                arguments.resolve(signature, &own_run, service.root.as_deref())
            }
            _ => Err(Fault::internal()),
        };
        let values = if blocks { unblock(resolve).await? } else { resolve()? };
        let result = self.connect(run, link).await?.call(*index, values).await;
        Reply::new(&result.map_err(|error| Fault::of_error(&error))?, signature)
    }

    pub(crate) async fn connect(&self, run: &Arc<Run>, link: &Arc<Link>) -> Result<Connection> {
        let connection = if link.is_ready_for(run) {
            link.connect_to(run)
        } else {
            let (run, link) = (run.clone(), link.clone());
            unblock(move || link.connect_to(&run)).await
        };
        connection.map_err(|error| self.refusal(&error))
    }

    /// It blocks.
    fn run_workflow(
        &self,
        run: &Arc<Run>,
        signature: &Signature,
        workflow: &Workflow,
        arguments: Arguments,
    ) -> Result<Reply> {
        let values = arguments.resolve(signature, run, self.root.as_deref())?;
        let result = workflow.run(run, values).map_err(|error| match error {
            RunError::Failed(reports) | RunError::Partial(reports, _) => {
                Status::Failed.because(reports.first().map(summary).unwrap_or_default())
            }
            RunError::Refused(error) => self.refusal(&error),
            RunError::Cleanup(error) => self.fault_of(&error),
            RunError::Pending | RunError::Interrupted | RunError::TimedOut(_) => Fault::cancelled(),
        })?;
        Reply::new(&result, signature)
    }
}

/// An error with its place. The workflow's source is the operator's, and is not quoted.
fn summary(report: &Report) -> String {
    let error = &report.to_json()[0];
    let place = &error["labels"][0];
    let file = place["file"].as_str().and_then(|file| file.rsplit('/').next()).unwrap_or_default();
    let message = error["message"].as_str().unwrap_or_default();
    format!("{file}:{}:{}: {message}", place["line"], place["column"])
}
