//! A tool that is an executable of its own.

use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, OnceLock};

use rex_cli_common::{Config, hints, signals, tool_main};
use rex_engine::RunOptions;
use rex_job::{JobFailure, JobRequest, JobRunner, Policy, Status};
use rex_sandbox::ProviderKind;
use rex_sdk::engine::{EngineError, Module};
use rex_sdk::storage::Store;
use rex_sdk::workflow::State;
use rex_sdk::workflow::executor::{OciJob, OciJobExecutor, ToolExecution};

/// The one call that this process executes. The specification gives `default_tool_state` and
/// `DockerOciJobExecutor` no argument through which it could reach them.
static CALL: OnceLock<(Store, Arc<dyn JobRunner>)> = OnceLock::new();

/// The whole `main` of a tool. `state` is made only to execute a function.
pub async fn run_tool_cli(
    module: impl FnOnce() -> Result<Module<State>, EngineError>,
    state: impl FnOnce() -> Result<State, EngineError>,
) -> Result<(), Box<dyn Error>> {
    rex_cli_common::run_if_requested();
    signals::install()?;
    let arguments: Result<Vec<_>, _> = std::env::args_os().skip(1).map(|it| it.into_string()).collect();
    let arguments = arguments.map_err(|_| EngineError::new("an argument is not UTF-8"))?;
    let state = |store, runner| {
        CALL.get_or_init(|| (store, runner));
        state()
    };
    let reply = tool_main::serve_module(&arguments, &module()?, &Config::read(), state).await;
    // A static is never dropped, so the store would keep its lease until the next run sweeps it.
    if let Some((store, _)) = CALL.get() {
        store.clone().abandon();
    }
    if let Some(status) = signals::exit_status() {
        std::process::exit(status.into());
    }
    match writeln!(io::stdout(), "{}", reply.map_err(hints::explained)?) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(EngineError::new(error).into()),
        _ => Ok(()),
    }
}

/// The state of the tool `name`: the store of `REX_STORE`, and the image whose ID is in the
/// environment variable `variable`, or else `default`.
pub fn default_tool_state(name: &str, variable: &str, default: &str) -> Result<State, EngineError> {
    let config = Config::read();
    let image = config.variables.image(name, variable, default)?;
    let (store, runner) = match CALL.get() {
        Some(call) => call.clone(),
        None => {
            let store = config.store().map_err(EngineError::new)?;
            (store.clone(), Arc::new(Alone { store, config }) as Arc<dyn JobRunner>)
        }
    };
    Ok(State::new(store, runner, image, Policy::tool_default()))
}

/// Runs each job as the tool's other jobs run: through its host, if it has one. Outside a tool's call it uses the
/// local Docker daemon, and returns once the container is gone. Only exit code 0 counts as good.
#[derive(Clone, Copy, Debug, Default)]
pub struct DockerOciJobExecutor;

impl DockerOciJobExecutor {
    pub fn new() -> Self {
        Self
    }
}

impl OciJobExecutor for DockerOciJobExecutor {
    async fn execute(&self, store: &Store, job: OciJob) -> Result<ToolExecution, JobFailure> {
        let request = job.try_into()?;
        if let Some((_, runner)) = CALL.get().filter(|(own, _)| own.path() == store.path()) {
            return runner.run(request).await;
        }
        let config = Config::read().with_provider(Some(ProviderKind::Docker));
        Alone { store: store.clone(), config }.run(request).await
    }
}

/// Gives each job a run of its own.
struct Alone {
    store: Store,
    config: Config,
}

impl JobRunner for Alone {
    fn run(&self, request: JobRequest) -> rex_job::BoxFuture<'_, Result<ToolExecution, JobFailure>> {
        Box::pin(async move {
            let options = RunOptions { policy: self.config.policy.clone(), ..RunOptions::default() };
            let result = self.config.engine(self.store.clone()).run(options).one_job(request).await;
            result.map_err(|error| match error {
                EngineError::Job(failure) => failure,
                other => Status::BackendUnavailable.because(other.to_string()),
            })
        })
    }

    fn warn(&self, message: String) {
        let _ = writeln!(io::stderr(), "warning: {message}");
    }
}
