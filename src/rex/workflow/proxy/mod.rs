//! A tool that is another executable, called through `manifest` and `execute`.

mod process;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use rex_lang::host::{Adts, Data, Interface, Type, json};
use rex_oci::{Permit, Policy, WORKER_VARIABLE, signals};

use super::link::Link;
use super::objects::{claim, objects_in};
use super::relay::{self, HOST_VARIABLE, Relay};
use super::session::POLICY_VARIABLE;
use super::tool_protocol::{adts, manifest};
use super::{Origin, Session};
use crate::engine::EngineError;
use crate::history::Outcome;
use process::{Breach, Limits};

const MANIFEST: Limits = Limits { time: Duration::from_secs(10), bytes: 16 << 20, grace: Duration::ZERO };
/// A tool bounds its own jobs. Unless the operator says otherwise, these only catch one that has run wild.
const CALL: Limits =
    Limits { time: Duration::from_secs(24 * 3600), bytes: 64 << 20, grace: Duration::from_secs(2) };

/// An outside tool in one run.
struct Proxy {
    name: String,
    path: PathBuf,
    interface: Arc<Interface>,
    adts: Adts,
    session: Arc<Session>,
    policy: Policy,
    /// It tells of its own jobs, and obeys `--no-cache` and `--dry-run`.
    reports: bool,
}

pub(super) fn link(name: &str, path: PathBuf) -> Result<Link, EngineError> {
    let (interface, reports) = read_manifest(name, &path)?;
    let (name, interface) = (name.to_owned(), Arc::new(interface));
    let offered = interface.clone();
    let prepare = move |session: &Arc<Session>| {
        // Other SDKs expect the store's folder to be there.
        session.store.hold()?;
        let mut policy = Policy::tool_default();
        policy.limits.wall_time_ms = CALL.time.as_millis() as u64;
        policy.limits.max_output_bytes = CALL.bytes;
        let policy = policy.for_tool(&name, session.options.policy.as_deref())?;
        let (name, path, session) = (name.clone(), path.clone(), session.clone());
        Ok(Proxy {
            name,
            path,
            adts: adts(&interface),
            interface: interface.clone(),
            session,
            policy,
            reports,
        })
    };
    Ok(Link::new(offered, prepare, Proxy::call))
}

/// The tool's interface, and whether it reports its jobs.
fn read_manifest(name: &str, path: &Path) -> Result<(Interface, bool), EngineError> {
    let mut command = Command::new(path);
    command.arg("manifest").env(HOST_VARIABLE, "manifest");
    let mut reports = false;
    let hear = |line: &[u8]| reports |= line == relay::GREETING;
    let fault =
        match smol::block_on(process::run(command, String::new(), MANIFEST, std::future::pending(), hear)) {
            Ok(text) => match manifest::read(&text, &format!("tools.{name}")) {
                Ok(interface) => return Ok((interface, reports)),
                Err(fault) => format!("printed a bad manifest: {fault}"),
            },
            Err(breach) => breach.to_string(),
        };
    Err(EngineError::new(format!("`{} manifest` {fault}", path.display())))
}

impl Proxy {
    async fn call(
        self: Arc<Self>,
        origin: Origin,
        index: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        if !self.reports {
            return self.call_as_one_job(origin, index, arguments).await;
        }
        let backlog = self.session.journal.backlog();
        let permit = self.session.runtime.admit(&self.policy.resources).await?;
        drop(backlog);
        self.exchange(origin, index, arguments, permit).await
    }

    /// A tool of another SDK does not say what it runs, so all that can be told is what went in and came out.
    async fn call_as_one_job(
        &self,
        origin: Origin,
        index: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        let Session { store, journal, runtime, options, .. } = &*self.session;
        let mut ticket = journal.ticket(origin.caller(&self.name));
        let names = self.interface.functions[index].params.iter().map(|param| param.name.to_string());
        ticket.report.inputs = objects_in(store, names.zip(&arguments));
        if options.dry_run {
            (origin.notes().pending, ticket.report.outcome) = (true, Outcome::Pending);
            ticket.finish()?;
            return Err(EngineError::new("a dry run starts no job"));
        }
        ticket.queued()?;
        let permit = runtime.admit(&self.policy.resources).await?;
        ticket.started()?;
        let result = self.exchange(origin, index, arguments, permit).await;
        let outputs = objects_in(store, result.iter().map(|value| ("result".into(), value)));
        claim(store, &outputs);
        ticket.report.outputs = outputs.into_iter().flat_map(|output| output.with_contents(store)).collect();
        // What the tool said is not logged, since nothing marks the secrets in it.
        (ticket.report.outcome, ticket.report.error) = match &result {
            Err(_) if signals::received().is_some() => (Outcome::Stopped, String::new()),
            Err(_) => (Outcome::Failed, "the tool gave no result".into()),
            Ok(Data::Result(Err(_))) => (Outcome::Failed, "the tool returned an Err".into()),
            Ok(_) => (Outcome::Ran, String::new()),
        };
        ticket.finish()?;
        result
    }

    async fn exchange(
        &self,
        origin: Origin,
        index: usize,
        arguments: Vec<Data>,
        permit: Permit,
    ) -> Result<Data, EngineError> {
        let (function, adts) = (&self.interface.functions[index], &self.adts);
        let named = function.params.iter().map(|param| param.name.clone()).zip(arguments).collect();
        let request = json::encode(&Data::Record(named), &Type::Record(function.params.clone()), adts)
            .map_err(|error| EngineError::new(format!("cannot pass the arguments as JSON: {error}")))?;
        let reply = self.execute(origin, request, permit).await?;
        json::decode(&reply, &function.result, adts).map_err(|error| {
            EngineError::new(format!(
                "{} returned what is not a {}: {error}",
                self.path.display(),
                function.result
            ))
        })
    }

    async fn execute(&self, origin: Origin, request: String, permit: Permit) -> Result<String, EngineError> {
        let mut relay = Relay::new(&self.session.journal, &self.name, origin.clone());
        let (command, limits) = (self.command(&origin.function, &relay), self.limits());
        // A task of its own: a call that is dropped must still see its process out, and the run waits for that.
        let (session, alive) = (self.session.clone(), self.session.processes.read_arc().await);
        let (answer, answered) = smol::channel::bounded(1);
        let supervise = async move {
            let result =
                process::run(command, request, limits, session.runtime.cancelled(), |line| relay.hear(line))
                    .await;
            drop((relay, permit, session, alive));
            let _ = answer.try_send(result);
        };
        smol::spawn(supervise).detach();
        answered.recv().await.unwrap_or(Err(Breach::Stopped)).map_err(|breach| self.explain(breach))
    }

    fn command(&self, function: &str, relay: &Relay) -> Command {
        let Session { store, options, .. } = &*self.session;
        let mut command = Command::new(&self.path);
        command.args(["execute", function]).env("REX_STORE", store.path());
        command.envs(options.provider.map(|provider| ("REX_PROVIDER", provider.to_string())));
        command.envs(options.worker.as_ref().map(|worker| (WORKER_VARIABLE, worker)));
        match self.reports {
            true => command.env(HOST_VARIABLE, relay.invitation(options)),
            false => command.env_remove(HOST_VARIABLE),
        };
        match &options.policy {
            Some(file) => command.env(POLICY_VARIABLE, file),
            None => command.env_remove(POLICY_VARIABLE),
        };
        command
    }

    fn limits(&self) -> Limits {
        // The margin lets a tool that obeys the same policy be the one to say which job ran out of time.
        let time =
            Duration::from_millis(self.policy.limits.wall_time_ms).mul_f32(1.1) + Duration::from_secs(3);
        // Tools on the SDK of rex 4.0.0 die of a signal and leave their container, so a short call is let finish.
        let grace = if self.reports { Duration::ZERO } else { CALL.grace };
        Limits { time, bytes: self.policy.limits.max_output_bytes, grace }
    }

    fn explain(&self, breach: Breach) -> EngineError {
        let error = EngineError::new(format!("{} {breach}", self.path.display()));
        let key = match breach {
            Breach::Time(_) => "limits.wall_time_ms",
            Breach::Size(_) => "limits.max_output_bytes",
            _ => return error,
        };
        error.hint(format!(
            "raise {key} in $XDG_CONFIG_HOME/rex/policies/{}.json, or in a file given with --policy",
            self.name
        ))
    }
}
