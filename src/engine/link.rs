//! A module as the driver sees it, whatever its state and wherever it runs.

use std::sync::Arc;

use rex::engine::{Answer, EngineError, Module};
use rex::workflow::{State, Tool};
use rex_job::{OciImage, Policy, Wants};
use rex_lang::host::{Data, Interface};

use crate::call::Call;
use crate::jobs::Verdict;
use crate::run::is_success;
use crate::{Run, Variables};

/// Starts a call of the function with this index.
pub(crate) type Callee = Arc<dyn Fn(Call, usize, Vec<Data>) -> Answer + Send + Sync>;

/// Makes what the calls of one run share. It is told whether the workflow can reach any of the functions.
type Connect = Box<dyn Fn(&Arc<Run>, bool) -> Result<Callee, EngineError> + Send>;

/// A module that a workflow imported. Checking needs only its interface; a run connects it.
pub struct Link {
    pub interface: Arc<Interface>,
    pub(crate) connect: Connect,
}

/// Where the jobs of one tool run.
#[derive(Clone)]
pub struct ToolSetup {
    /// It holds the tool's name.
    pub image: Arc<OciImage>,
    /// The tool's own, without the operator's.
    pub policy: Arc<Policy>,
}

impl ToolSetup {
    pub fn bundled(tool: &Tool, variables: &Variables) -> Result<Self, EngineError> {
        let image = variables.tool_image(tool.name, &OciImage::local(tool.name).reference)?;
        Ok(Self { image: image.into(), policy: Policy::built_in(tool.policy)?.into() })
    }

    /// Calls a function of the tool. The jobs that it runs are cached according to its result.
    pub(crate) async fn call(
        &self,
        module: &Module<State>,
        call: Call,
        function: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        self.judge(call, |state| module.call(state, function, arguments)).await
    }

    /// The same for any work that runs the tool's jobs.
    pub(crate) async fn judge<F: Future<Output = Result<Data, EngineError>>>(
        &self,
        call: Call,
        work: impl FnOnce(State) -> F,
    ) -> Result<Data, EngineError> {
        let store = call.run.store.clone();
        let verdict = Verdict::new(call, &self.image.name);
        let state = State::new(store, verdict.clone(), self.image.clone(), self.policy.clone());
        verdict.judge(work(state).await).await
    }
}

impl Link {
    pub(crate) fn new(
        interface: Arc<Interface>,
        connect: impl Fn(&Arc<Run>, bool) -> Result<Callee, EngineError> + Send + 'static,
    ) -> Self {
        Self { interface, connect: Box::new(connect) }
    }

    /// A module that runs no jobs. Each call gets the state that `state` makes.
    pub(crate) fn plain<S: Send + 'static>(
        module: Module<S>,
        state: impl Fn(&Run) -> S + Send + Sync + 'static,
    ) -> Self {
        let (interface, module) = (module.interface().clone(), Arc::new(module));
        let callee: Callee = Arc::new(move |call, function, arguments| {
            let (module, state) = (module.clone(), state(&call.run));
            Box::pin(async move { call.cancel.or(module.call(state, function, arguments)).await? })
        });
        Self::new(interface, move |_, _| Ok(callee.clone()))
    }

    /// A tool that runs in this process. `callee` is given the tool's setup for the run.
    pub(crate) fn tool(
        interface: Arc<Interface>,
        setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + 'static,
        callee: impl Fn(ToolSetup) -> Callee + Send + 'static,
    ) -> Self {
        Self::new(interface, move |run, is_reachable| {
            let setup = setup(run)?;
            // A bad policy refuses the run before anything has started.
            run.grant(&setup.image.name, &setup.policy, &Wants::new())?;
            if is_reachable {
                run.will_need(OciImage::clone(&setup.image));
            }
            Ok(callee(setup))
        })
    }

    /// A tool whose functions are written in Rust.
    pub(crate) fn module(
        module: Module<State>,
        setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + 'static,
    ) -> Self {
        let (interface, module) = (module.interface().clone(), Arc::new(module));
        Self::tool(interface, setup, move |setup| {
            let shared = Arc::new((setup, module.clone()));
            Arc::new(move |call, function, arguments| {
                let shared = shared.clone();
                Box::pin(async move { shared.0.call(&shared.1, call, function, arguments).await })
            })
        })
    }

    /// Makes one call of a function the whole run.
    pub async fn call_once(
        &self,
        run: &Arc<Run>,
        function: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        rex_process::start_threads().map_err(EngineError::new)?;
        let call = Call::outside_workflow(run, &self.interface.functions[function].name);
        let result = (self.connect)(run, false)?(call, function, arguments).await;
        run.finish(is_success(&result)).await.and(result)
    }
}
