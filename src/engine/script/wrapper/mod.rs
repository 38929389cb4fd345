//! A file of Rex as a tool: its `pub step`s, and its `pub fn`s, which may call steps or use `std.job`.
//!
//! It is compiled apart from the workflow, by a loader of its own. That is what keeps both, and with
//! them the choice of program, out of a workflow's reach.

mod exports;
mod imports;
mod job;

use std::sync::{Arc, OnceLock};

use rex::engine::EngineError;
use rex_lang::host::{AsEdited, Data, EditedLoader, Interface, Loader};
use rex_lang::{Goal, Program};
use smol::channel::{Receiver, Sender, bounded, unbounded};

use super::Script;
use super::step::{self, Siblings};
use crate::call::Call;
use crate::driver::{self, BoundModule};
use crate::link::{Callee, Link};
use crate::{Run, RunError, ToolSetup};

pub const JOB_MODULE: &str = "std.job";

pub use imports::ToolImports;
pub use job::rex_module as job_module;

/// What the calls of one run share.
struct Context {
    setup: ToolSetup,
    siblings: Arc<Siblings>,
}

struct Request {
    call: Call,
    context: Arc<Context>,
    function: usize,
    arguments: Vec<Data>,
    reply: Sender<Result<Data, EngineError>>,
}

/// A program cannot leave its thread, so the tool gets one, which ends when the link is dropped.
pub(super) fn link(
    script: &Script,
    setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + Sync + 'static,
) -> Result<Link, EngineError> {
    let (requests, requested) = unbounded();
    let (compiled, outcome) = bounded(1);
    let script = script.clone();
    let serve = move || match Wrapper::compile(&script) {
        Ok((wrapper, interface)) => {
            let _ = compiled.try_send(Ok(interface));
            wrapper.serve(&requested);
        }
        Err(error) => drop(compiled.try_send(Err(error))),
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(serve).map_err(EngineError::new)?;
    let gone = |_| EngineError::new("the tool's thread has ended");
    let interface = outcome.recv_blocking().map_err(gone)??;
    Ok(Link::tool(interface.into(), setup, move |setup| {
        let (requests, context) = (requests.clone(), Arc::new(Context { setup, siblings: Arc::default() }));
        Arc::new(move |call, function, arguments| {
            let (reply, replied) = bounded(1);
            let _ = requests.try_send(Request { call, context: context.clone(), function, arguments, reply });
            Box::pin(async move { replied.recv().await.map_err(gone)? })
        })
    }))
}

pub(super) fn interface(script: &Script, as_edited: AsEdited<'_>) -> Result<Interface, EngineError> {
    let mut loader = EditedLoader { saved: &mut ToolImports::new(&script.name)?, as_edited };
    compile(script, &mut loader).map(|(_, interface)| interface)
}

fn compile(script: &Script, loader: &mut dyn Loader) -> Result<(Program, Interface), EngineError> {
    let program = rex_lang::compile(script.source_file(), Goal::Library, loader).map_err(|report| {
        EngineError::new(format!("the tool `{}` does not compile\n{report}", script.name))
    })?;
    let interface = exports::interface(&program, script)
        .map_err(|fault| EngineError::new(format!("{} cannot be a tool: {fault}", script.file)))?;
    Ok((program, interface))
}

struct Wrapper {
    program: Program,
    imports: ToolImports,
}

impl Wrapper {
    fn compile(script: &Script) -> Result<(Self, Interface), EngineError> {
        let mut imports = ToolImports::new(&script.name)?;
        let (program, interface) = compile(script, &mut imports)?;
        Ok((Self { program, imports }, interface))
    }

    fn serve(&self, requested: &Receiver<Request>) {
        let executor = smol::LocalExecutor::new();
        smol::future::block_on(executor.run(async {
            while let Ok(Request { call, context, function, arguments, reply }) = requested.recv().await {
                let answer =
                    async move { reply.try_send(self.call(call, context, function, arguments).await) };
                executor.spawn(answer).detach();
            }
        }));
    }

    async fn call(
        &self,
        call: Call,
        context: Arc<Context>,
        function: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        let bind = |link: &Link| {
            Ok(BoundModule { interface: link.interface.clone(), callee: (link.connect)(&call.run, true)? })
        };
        let mut modules: Vec<_> =
            self.imports.standard.iter().map(bind).collect::<Result<_, EngineError>>()?;
        let trouble = Arc::new(OnceLock::new());
        let (job, shared) = (self.imports.job.clone(), context.clone());
        let run_job: Callee = Arc::new(move |call, function, arguments| {
            let (job, context) = (job.clone(), shared.clone());
            Box::pin(async move { context.setup.call(&job, call, function, arguments).await })
        });
        modules.push(on_behalf_of(&call, self.imports.job.interface(), run_job, &trouble));
        if let Some(steps) = self.program.steps() {
            let all = steps.clone();
            let run_step: Callee = Arc::new(move |call, function, arguments| {
                let (steps, context) = (all.clone(), context.clone());
                Box::pin(async move {
                    step::call(steps, &context.setup, &context.siblings, call, function, arguments).await
                })
            });
            modules.push(on_behalf_of(&call, &steps.module, run_step, &trouble));
        }
        let result =
            driver::evaluate(&self.program, function, arguments, &call.run, modules, &call.cancel).await;
        // The run must not outlive the answer on this thread, since the process may exit as soon as it has that.
        drop(call);
        let failed = |reports| EngineError::new(format!("the tool failed\n{}", RunError::Failed(reports)));
        result.map_err(|reports| trouble.get().cloned().unwrap_or_else(|| failed(reports)))
    }
}

/// A job belongs to the workflow's call, and so does its trouble: a missing image is no fault of the tool file.
fn on_behalf_of(
    outer: &Call,
    interface: &Arc<Interface>,
    callee: Callee,
    trouble: &Arc<OnceLock<EngineError>>,
) -> BoundModule {
    let (outer, trouble) = (outer.clone(), trouble.clone());
    let callee: Callee = Arc::new(move |inner, function, arguments| {
        let mut call = outer.clone();
        call.cancel = inner.cancel.clone();
        let (answer, trouble) = (callee(call, function, arguments), trouble.clone());
        Box::pin(async move {
            let result = answer.await;
            // A job that was stopped because the file itself failed is not the trouble.
            if let (Err(error), false) = (&result, inner.cancel.is_cancelled()) {
                trouble.get_or_init(|| error.clone());
            }
            result
        })
    });
    BoundModule { interface: interface.clone(), callee }
}
