//! A tool that is another executable, called through `manifest` and `execute`.

mod channel;
mod process;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rex::engine::EngineError;
use rex::modules::std::file::File;
use rex::workflow::tool_protocol::{adts, manifest};
use rex_job::{Cancel, JobFailure, Limit, Limits, Policy, Status, Wants, lock};
use rex_lang::host::{Adts, Data, Interface, Type, json};
use smol::lock::Semaphore;

pub use self::channel::{CHANNEL_GREETING, CHANNEL_VARIABLE, HostChannel};
use self::process::{Bounds, Breach};
use crate::Run;
use crate::call::Call;
use crate::history::Outcome;
use crate::jobs::Verdict;
use crate::link::Link;
use crate::objects::{claim, hashes_in, objects_in, receive};

/// Names a policy file for a tool that runs jobs without a host, as `--policy` does for a run.
pub const POLICY_VARIABLE: &str = "REX_POLICY";

const MANIFEST: Bounds = Bounds { time: Duration::from_secs(10), bytes: 16 << 20, grace: Duration::ZERO };
/// Unless the operator says otherwise, this only catches a tool that has run wild.
const LARGEST_RESULT: u64 = 64 << 20;
/// Tools on the SDK of rex 4.0.0 die of a signal and leave their container, so a short call is let finish.
const GRACE: Duration = Duration::from_secs(2);

/// An outside tool in one run.
struct Proxy {
    name: String,
    path: PathBuf,
    interface: Arc<Interface>,
    adts: Arc<Adts>,
    limits: Limits,
    /// What the tool prints when it fails is then for the operator alone.
    is_served: bool,
    /// For a tool that asks us to run its jobs: bounds its processes, which mostly wait for those.
    processes: Option<Semaphore>,
}

pub(crate) fn link(name: &str, path: PathBuf) -> Result<Link, EngineError> {
    let (interface, uses_channel) = read_manifest(name, &path)?;
    let (name, adts, interface) = (name.to_owned(), Arc::new(adts(&interface)), Arc::new(interface));
    Ok(Link::new(interface.clone(), move |run, _| {
        // Other SDKs expect the store's folder to be there.
        run.store.hold()?;
        let wants = Wants::from([(Limit::Streams, LARGEST_RESULT)]);
        let proxy = Arc::new(Proxy {
            name: name.clone(),
            path: path.clone(),
            adts: adts.clone(),
            interface: interface.clone(),
            limits: run.grant(&name, &Policy::tool_default(), &wants)?.limits,
            is_served: run.engine.settings.is_server,
            processes: uses_channel
                .then(|| Semaphore::new(run.engine.executor.capacity().width.saturating_mul(2))),
        });
        Ok(Arc::new(move |call, index, arguments| Box::pin(proxy.clone().call(call, index, arguments))))
    }))
}

/// The tool's interface, and whether it asks its host to run its jobs.
fn read_manifest(name: &str, path: &Path) -> Result<(Interface, bool), EngineError> {
    let mut command = Command::new(path);
    command.arg("manifest").env(CHANNEL_VARIABLE, "manifest");
    let refuse =
        |fault: &dyn std::fmt::Display| EngineError::new(format!("`{} manifest` {fault}", path.display()));
    rex_process::start_threads().map_err(|error| refuse(&Breach::Io(error)))?;
    let printed = smol::block_on(process::run(command, "", MANIFEST, &Cancel::default(), || true));
    let printed = printed.map_err(|breach| refuse(&breach))?;
    let interface = manifest::read(&printed.stdout, &format!("tools.{name}"));
    let interface = interface.map_err(|fault| refuse(&format_args!("printed a bad manifest: {fault}")))?;
    Ok((interface, printed.stderr.lines().any(|line| line == CHANNEL_GREETING)))
}

impl Proxy {
    async fn call(
        self: Arc<Self>,
        call: Call,
        index: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        self.check_files(&call, index, &arguments).await?;
        let Some(processes) = &self.processes else {
            return self.call_as_one_job(call, index, arguments).await;
        };
        let backlog = call.run.journal.backlog();
        let _process = call.cancel.or(processes.acquire()).await?;
        drop(backlog);

        let mut command = self.command(&call.run, index);
        let socket = rex_process::give_socket(&mut command, CHANNEL_VARIABLE).map_err(EngineError::new)?;
        let ours = socket.try_clone().map_err(EngineError::new)?;
        let mut of_jobs = call.clone();
        of_jobs.cancel = call.cancel.child();
        let verdict = Verdict::new(of_jobs.clone(), &self.name);
        let store = call.run.store.clone();
        let given = Arc::new(Mutex::new(arguments.iter().flat_map(hashes_in).collect()));
        let serving =
            rex_process::spawn(channel::serve(socket, verdict.clone(), store.clone(), given.clone()));
        let result = self.execute(command, index, arguments, &call.cancel, || verdict.is_idle()).await;
        // A job that is still under way has nobody waiting for it.
        of_jobs.cancel.cancel();
        let _ = ours.shutdown(std::net::Shutdown::Read);
        let _ = serving.await;
        // The tool can only print what we told it, and we know more.
        let result = result.map_err(|error| match verdict.first_failure() {
            Some(failure) if failure.status != Status::Cancelled => failure.into(),
            _ => error,
        });
        let result = verdict.judge(result).await?;
        let received = move || {
            receive(&store, &result, &lock(&given));
            Ok(result)
        };
        call.run.engine.blocking(received).await
    }

    /// A workflow can put a `File` together wrongly, and a tool may trust its name as a path.
    async fn check_files(&self, call: &Call, index: usize, arguments: &[Data]) -> Result<(), EngineError> {
        let typed = arguments.iter().zip(&self.interface.functions[index].params);
        let files =
            Vec::from_iter(typed.flat_map(|(argument, param)| File::all_in(argument, &param.ty, &self.adts)));
        if files.is_empty() {
            return Ok(());
        }
        let store = call.run.store.clone();
        rex_process::unblock(move || files.iter().try_for_each(|file| file.check(&store))).await
    }

    /// A tool of another SDK does not say what it runs, so all that can be told is what went in and came out.
    async fn call_as_one_job(
        &self,
        call: Call,
        index: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        let run = &call.run;
        let mut ticket = run.journal.ticket(call.caller(&self.name));
        let names = self.interface.functions[index].params.iter().map(|param| param.name.to_string());
        ticket.report.inputs = objects_in(&run.store, names.zip(&arguments));
        if run.options.dry_run {
            call.leave_pending();
            ticket.report.outcome = Outcome::Pending;
            ticket.finish()?;
            return Err(Status::DryRun.because("a dry run starts no job").into());
        }
        call.cancel.or(run.check_images()).await??;
        ticket.queued()?;
        let permit = call.cancel.or(run.engine.executor.reserve(self.limits)).await?;
        let _counted = call.cancel.or(run.count_job()).await??;
        ticket.started();
        let given = arguments.iter().flat_map(hashes_in).collect();
        let result = self.execute(self.command(run, index), index, arguments, &call.cancel, || true).await;
        drop(permit);
        // What the tool said is not logged, since nothing marks the secrets in it.
        let (outcome, error) = match &result {
            Err(_) if call.cancel.is_cancelled() => (Outcome::Stopped, ""),
            Err(_) => (Outcome::Failed, "the tool gave no result"),
            Ok(Data::Result(Err(_))) => (Outcome::Failed, "the tool returned an Err"),
            Ok(_) => (Outcome::Ran, ""),
        };
        ticket.report.outcome = outcome;
        ticket.report.error = error.into();
        let store = run.store.clone();
        let report = move || {
            result.iter().for_each(|value| receive(&store, value, &given));
            let outputs = objects_in(&store, result.iter().map(|value| ("result".into(), value)));
            claim(&store, &outputs);
            ticket.report.outputs =
                outputs.into_iter().flat_map(|output| output.with_contents(&store)).collect();
            ticket.finish()?;
            result
        };
        run.engine.blocking(report).await
    }

    fn command(&self, run: &Run, index: usize) -> Command {
        let mut command = Command::new(&self.path);
        command.args(["execute", &self.interface.functions[index].name]).env("REX_STORE", run.store.path());
        command.env_remove(CHANNEL_VARIABLE).env_remove(POLICY_VARIABLE);
        command.envs(run.engine.settings.tool_variables.iter().cloned());
        command.envs(run.options.policy.as_ref().map(|file| (POLICY_VARIABLE, file)));
        command
    }

    async fn execute(
        &self,
        command: Command,
        index: usize,
        arguments: Vec<Data>,
        cancel: &Cancel,
        is_working: impl Fn() -> bool,
    ) -> Result<Data, EngineError> {
        let function = &self.interface.functions[index];
        let named = function.params.iter().map(|param| param.name.clone()).zip(arguments).collect();
        let request = json::encode(&Data::Record(named), &Type::Record(function.params.clone()), &self.adts)
            .map_err(|error| EngineError::new(format!("cannot pass the arguments as JSON: {error}")))?;
        let printed = process::run(command, &request, self.bounds(), cancel, is_working).await;
        let printed = printed.map_err(|breach| self.explain(breach))?;
        json::decode(&printed.stdout, &function.result, &self.adts).map_err(|error| {
            EngineError::new(format!(
                "{} returned what is not a {}: {error}",
                self.path.display(),
                function.result
            ))
        })
    }

    fn bounds(&self) -> Bounds {
        // The margin lets a tool that obeys the same policy be the one to say which job ran out of time.
        let time = Duration::from_millis(self.limits.wall_time_ms).mul_f32(1.1) + Duration::from_secs(3);
        let grace = if self.processes.is_some() { Duration::ZERO } else { GRACE };
        Bounds { time, bytes: self.limits.max_output_bytes, grace }
    }

    fn explain(&self, breach: Breach) -> EngineError {
        let message = format!("{} {breach}", self.path.display());
        let limit = match breach {
            Breach::Time(_) => Limit::Time,
            Breach::Size(_) => Limit::Streams,
            _ if self.is_served => return Status::WorkerFailed.because(message).into(),
            _ => return EngineError::new(message),
        };
        JobFailure { tool: Some(self.name.as_str().into()), ..self.limits.failure(limit, message) }.into()
    }
}
