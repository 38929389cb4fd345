//! A module as the driver sees it, whatever its state and wherever it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rex::engine::{Answer, EngineError, Module};
use rex::workflow::{State, Tool};
use rex_job::{OciImage, Policy, Wants, lock};
use rex_lang::host::{Data, Interface};

use crate::call::Call;
use crate::jobs::Verdict;
use crate::run::is_success;
use crate::{Run, Variables};

/// Starts a call of the function with this index.
pub(crate) type Callee = Arc<dyn Fn(Call, usize, Vec<Data>) -> Answer + Send + Sync>;

/// Makes what the calls of one run share. It is told whether the workflow can reach any of the functions.
type Connect = Box<dyn Fn(&Arc<Run>, bool) -> Result<Callee, EngineError> + Send + Sync>;

/// A module that a workflow imported. Checking needs only its interface; a run connects it.
pub struct Link {
    pub interface: Arc<Interface>,
    pub(crate) connect: Connect,
    /// Under which a run's findings hold its setup, if it is a tool that has one.
    number: Option<u64>,
}

/// A module that is connected to a run, for calls that come from no workflow of this process.
pub struct Connection {
    run: Arc<Run>,
    interface: Arc<Interface>,
    callee: Callee,
}

impl Connection {
    /// It must not be dropped: cancelling the run ends it.
    pub async fn call(&self, function: usize, arguments: Vec<Data>) -> Result<Data, EngineError> {
        let call = Call::outside_workflow(&self.run, &self.interface.functions[function].name);
        self.run.reviewed((self.callee)(call, function, arguments).await)
    }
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
        connect: impl Fn(&Arc<Run>, bool) -> Result<Callee, EngineError> + Send + Sync + 'static,
    ) -> Self {
        Self { interface, connect: Box::new(connect), number: None }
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
        setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + Sync + 'static,
        callee: impl Fn(ToolSetup) -> Callee + Send + Sync + 'static,
    ) -> Self {
        static TOOLS: AtomicU64 = AtomicU64::new(0);
        let number = TOOLS.fetch_add(1, Ordering::Relaxed);
        let find_setup = move |run: &Run| {
            if let Some(found) = lock(&run.findings.setups).get(&number) {
                return Ok(found.clone());
            }
            let setup = setup(run)?;
            // A bad policy refuses the run before anything has started.
            run.grant(&setup.image.name, &setup.policy, &Wants::new())?;
            lock(&run.findings.setups).insert(number, setup.clone());
            Ok::<_, EngineError>(setup)
        };
        let link = Self::new(interface, move |run, is_reachable| {
            let setup = find_setup(run)?;
            if is_reachable {
                run.will_need(OciImage::clone(&setup.image));
            }
            Ok(callee(setup))
        });
        Self { number: Some(number), ..link }
    }

    /// A tool whose functions are written in Rust.
    pub(crate) fn module(
        module: Module<State>,
        setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + Sync + 'static,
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

    /// Refuses a tool that is not trusted, or whose policy is bad. It may block.
    pub fn connect_to(&self, run: &Arc<Run>) -> Result<Connection, EngineError> {
        let callee = (self.connect)(run, false)?;
        Ok(Connection { run: run.clone(), interface: self.interface.clone(), callee })
    }

    /// Whether `connect_to` has nothing left to look up, and so does not block.
    pub fn is_ready_for(&self, run: &Run) -> bool {
        self.number.is_some_and(|number| lock(&run.findings.setups).contains_key(&number))
    }

    /// Makes one call of a function the whole run.
    pub async fn call_once(
        &self,
        run: &Arc<Run>,
        function: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        rex_process::start_threads().map_err(EngineError::new)?;
        let result = self.connect_to(run)?.call(function, arguments).await;
        run.finish(is_success(&result)).await.and(result)
    }
}
