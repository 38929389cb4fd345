//! The process that checks or evaluates one program.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, process, thread};

use rex::engine::EngineError;
use rex_engine::{Engine, Goal, Host, RunError, RunOptions, Settings, Workflow, inline_source};
use rex_job::{Cancel, JobFailure, lock};
use rex_lang::host::{Adts, Data, Interface, Type, json};
use rex_lang::{Note, Report};
use rex_store::Store;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use smol::channel::{Sender, bounded};
use smol::lock::Semaphore;

use super::messages::{Answer, FLAG, Module, Order, Request, SOCKET_VARIABLE, Said, line};
use crate::arguments::Arguments;
use crate::catalogue::{Signature, adts_of};
use crate::conceal::shortened;
use crate::fault::{Fault, Result, Status};
use crate::limits::{CALL_BYTES, MESSAGE_CHARACTERS, TRACE_CHARACTERS, TRACES};
use crate::reply::Reply;

const LANGUAGE_GUIDE: &str = include_str!("../../../docs/language.md");
/// Only two calls with larger arguments are under way at once, which bounds what the server holds for us.
const LARGE_CALL_BYTES: usize = 64 << 10;

/// What `rex doc` says of a topic, given the only modules that there are. It must read no file.
pub type Describe = fn(Option<&str>, Host) -> Result<String, String>;

static SERVER: OnceLock<Server> = OnceLock::new();

struct Server {
    socket: Mutex<UnixStream>,
    adts: Adts,
    calls_made: AtomicU64,
    waiting: Mutex<HashMap<u64, Sender<Result<String, String>>>>,
    large_calls: Semaphore,
    traces: AtomicUsize,
}

/// If this process was started to evaluate a program for a server, does that and exits.
pub fn run_if_requested(describe: Describe) {
    if env::args_os().nth(1).is_some_and(|first| first == FLAG) {
        process::exit(i32::from(rex_lang::grow_stack(|| serve(describe)).is_none()));
    }
}

fn serve(describe: Describe) -> Option<()> {
    let mut paths = env::args_os().skip(2).map(PathBuf::from);
    let (store, root) = (Store::new(paths.next()?), paths.next());
    let socket = rex_process::take_socket(&env::var(SOCKET_VARIABLE).ok()?)?;
    // The server's own work comes first, and if the host runs out of memory this process goes first.
    let _ = rustix::process::nice(10);
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");

    let mut lines = BufReader::new(socket.try_clone().ok()?);
    let (modules, order): (Vec<Module>, Order) = (read(&mut lines)?, read(&mut lines)?);
    let adts = adts_of(modules.iter().map(|module| &module.interface));
    let (calls_made, waiting, traces) = Default::default();
    let large_calls = Semaphore::new(2);
    let server = SERVER.get_or_init(|| Server {
        socket: socket.into(),
        adts,
        calls_made,
        waiting,
        large_calls,
        traces,
    });
    let mut host = Host::confined();
    for (tool, module) in modules.into_iter().enumerate() {
        host = host.with_module(server.module(tool, module.into_interface(&server.adts).ok()?), ());
    }
    let outcome = match order.request {
        Request::Doc { topic } => doc(topic.as_deref(), host, describe),
        Request::Check { source } => Ok(check(compile(host, source))),
        Request::Run { source, inputs } => {
            let cancel = Cancel::default();
            let options = RunOptions {
                max_memory: usize::try_from(order.max_memory).ok(),
                on_note: Some(pass_on),
                cancel: cancel.clone(),
                ..RunOptions::default()
            };
            thread::Builder::new().spawn(move || server.deliver_answers(lines, &cancel)).ok()?;
            run(compile(host, source), &inputs, &store, root.as_deref(), options)
        }
    };
    store.abandon();
    server.say(&Said::Done(outcome));
    Some(())
}

fn read<T: DeserializeOwned>(lines: &mut impl BufRead) -> Option<T> {
    let mut text = String::new();
    lines.read_line(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

fn compile(host: Host, source: String) -> Result<Workflow, Report> {
    host.compile(inline_source("program.rex", source), Goal::Workflow)
}

fn plain_reply(result: &Value, is_err: bool) -> Reply {
    Reply { json: result.to_string(), is_err, objects: vec![] }
}

fn doc(topic: Option<&str>, host: Host, describe: Describe) -> Result<Reply> {
    let text = match topic.filter(|topic| !topic.is_empty()) {
        Some("language") => LANGUAGE_GUIDE.into(),
        topic => describe(topic, host).map_err(|message| Status::NotFound.because(message))?,
    };
    Ok(plain_reply(&text.into(), false))
}

fn check(compiled: Result<Workflow, Report>) -> Reply {
    let (signature, report) = match &compiled {
        Ok(Workflow { program, .. }) => {
            (Some(program.interface().functions[0].to_string()), program.warnings())
        }
        Err(report) => (None, report),
    };
    let diagnostics = shortened(report.to_string(), MESSAGE_CHARACTERS);
    let signature = signature.map(|signature| shortened(signature, MESSAGE_CHARACTERS));
    plain_reply(
        &json!({"ok": compiled.is_ok(), "signature": signature, "diagnostics": diagnostics}),
        compiled.is_err(),
    )
}

fn run(
    compiled: Result<Workflow, Report>,
    inputs: &str,
    store: &Store,
    root: Option<&Path>,
    options: RunOptions,
) -> Result<Reply> {
    // The server shortens it further, once it has taken the host's folders out.
    let short = |text: String| shortened(text, 4 * MESSAGE_CHARACTERS);
    let workflow = compiled.map_err(|report| Status::InvalidInput.because(short(report.to_string())))?;
    // This process runs no job, and so needs no executor.
    let run = Engine::new(store.clone(), Arc::new(JobFailure::cancelled()), Settings::default()).run(options);
    let signature = Signature::of_main(&workflow.program);
    let values = Arguments::check(&signature, inputs, root.is_some())?.resolve(&signature, &run, root)?;
    let result = workflow.run(&run, values).map_err(|error| match error {
        RunError::Interrupted => Fault::cancelled(),
        other => Status::Failed.because(short(other.to_string())),
    })?;
    Reply::new(&result, &signature)
}

fn pass_on(note: &Note) {
    let Some(server) = SERVER.get() else { return };
    let text = match (server.traces.fetch_add(1, Ordering::Relaxed), note) {
        (..TRACES, Note::Trace(place, text)) => format!("{place}: {text:.0$}", TRACE_CHARACTERS),
        (..TRACES, Note::Warning(report)) => shortened(report.to_string(), TRACE_CHARACTERS),
        (TRACES, _) => "later traces are left out".into(),
        _ => return,
    };
    server.say(&Said::Trace(text));
}

impl Server {
    /// A server that has gone shows in what is read.
    fn say(&self, said: &Said) {
        let _ = lock(&self.socket).write_all(line(said).as_bytes());
    }

    /// Cancels the run when the server hangs up.
    fn deliver_answers(&self, mut lines: impl BufRead, cancel: &Cancel) {
        while let Some(Answer { id, result }) = read(&mut lines) {
            if let Some(caller) = lock(&self.waiting).remove(&id) {
                let _ = caller.try_send(result);
            }
        }
        cancel.cancel();
    }

    /// A tool whose functions the server calls.
    fn module(&'static self, tool: usize, interface: Interface) -> rex::engine::Module<()> {
        let functions = Arc::new(interface.functions.clone());
        rex::engine::Module::new(interface, move |(), function, arguments| {
            let functions = functions.clone();
            Box::pin(async move {
                let signature = &functions[function];
                let types = Type::Tuple(signature.params.iter().map(|param| param.ty.clone()).collect());
                let arguments =
                    json::encode(&Data::Tuple(arguments), &types, &self.adts).map_err(EngineError::new)?;
                let result = self.call(tool, function, arguments).await.map_err(EngineError::new)?;
                json::decode(&result, &signature.result, &self.adts).map_err(EngineError::new)
            })
        })
    }

    async fn call(&self, tool: usize, function: usize, arguments: String) -> Result<String, String> {
        if arguments.len() > CALL_BYTES {
            return Err(Fault::too_large("the JSON of its arguments", CALL_BYTES as u64).message);
        }
        let _turn =
            if arguments.len() > LARGE_CALL_BYTES { Some(self.large_calls.acquire().await) } else { None };
        let (id, (caller, answer)) = (self.calls_made.fetch_add(1, Ordering::Relaxed), bounded(1));
        lock(&self.waiting).insert(id, caller);
        self.say(&Said::Call { id, tool, function, arguments });
        answer.recv().await.map_err(|error| error.to_string())?
    }
}
