//! Programs that callers write.
//!
//! Each is checked and evaluated in a child process, whose memory and processor time the kernel bounds. The child
//! does the work of the standard modules itself, and asks the server to make each call of a tool.

mod child;
mod messages;
mod task;

use std::collections::HashMap;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rex::engine::EngineError;
use rex_engine::{Connection, Run};
use rex_job::Cancel;
use rex_lang::host::{Data, Function, Type, json};
use rex_process::{Process, spawn, unblock, within};
use rustix::process::{Resource, Signal};
use smol::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use smol::lock::{Mutex, Semaphore, SemaphoreGuardArc};
use smol::{Async, Task as Spawned};

pub use self::child::{Describe, run_if_requested};
use self::messages::{Answer, FLAG, LONGEST_LINE, Module, Order, Request, SOCKET_VARIABLE, Said, line};
pub(crate) use self::task::Task;
use crate::fault::{Fault, Result, Status};
use crate::limits::{PROGRAM_CPU_SECONDS, PROGRAMS};
use crate::reply::Reply;
use crate::runs::{Event, RunState};
use crate::{Catalogue, Service};

/// How long a child may take to tidy up and exit.
const GRACE: Duration = Duration::from_secs(1);
/// The address space that a child needs for its code and threads, besides what its values lead to.
const OVERHEAD_BYTES: u64 = 384 << 20;

pub(crate) struct Programs {
    /// The line that tells a child of the tools.
    modules: String,
    places: Arc<Semaphore>,
}

pub(crate) struct Admitted {
    request: Request,
    _place: SemaphoreGuardArc,
}

impl Programs {
    pub fn new(catalogue: &Catalogue) -> Result<Self, EngineError> {
        let offered = catalogue.interfaces().filter(|_| catalogue.takes_programs);
        let modules = offered.map(|interface| Module::new(interface, &catalogue.adts));
        let modules = line(&modules.collect::<Result<Vec<_>, _>>().map_err(EngineError::new)?);
        Ok(Self { modules, places: Semaphore::new(PROGRAMS).into() })
    }

    pub fn admit(&self, task: Task, arguments: &str) -> Result<Admitted> {
        let request =
            task.read(arguments).map_err(|error| Status::InvalidInput.because(error.to_string()))?;
        let busy = || {
            Status::Busy.because(format!("the server has all the {PROGRAMS} programs that it takes at once"))
        };
        Ok(Admitted { request, _place: self.places.try_acquire_arc().ok_or_else(busy)? })
    }
}

/// The server's end of the socket to a child.
struct Channel {
    socket: Async<UnixStream>,
    /// Keeps each line whole.
    writing: Mutex<()>,
}

impl Channel {
    /// A child that has gone shows in what is read.
    async fn send(&self, line: &str) {
        let _alone = self.writing.lock().await;
        let _ = (&self.socket).write_all(line.as_bytes()).await;
    }
}

impl Service {
    /// When it returns, the child is gone and its calls have ended. `cancel` is that of `run`.
    pub(crate) async fn run_program(
        self: &Arc<Self>,
        run: &Arc<Run>,
        cancel: &Cancel,
        state: &RunState,
        program: Admitted,
    ) -> Result<Reply> {
        let service = self.clone();
        let (mut child, channel) = unblock(move || service.start_child()).await.map_err(|error| {
            let message = format!("cannot start the process of a program: {error}");
            self.fault_of(&rex_job::Status::BackendUnavailable.because(message).into())
        })?;
        let (channel, mut calls) = (Arc::new(channel), Vec::new());
        let order = Order { request: program.request, max_memory: self.limits.max_memory };
        let outcome = cancel.or(self.converse(run, state, &channel, order, &mut calls)).await;
        let _ = channel.socket.get_ref().shutdown(Shutdown::Both);
        if !matches!(outcome, Ok(Some(Ok(_)))) && calls.iter().any(|call| !call.is_finished()) {
            cancel.cancel();
        }
        for call in calls {
            call.await;
        }
        let ending = within(GRACE, child.wait()).await.and_then(Result::ok);
        if ending.is_none_or(|ending| !ending.success()) {
            // Dropping it kills it, and then its unfinished files are anyone's to remove.
            let _ = self.with_store(move |store| (drop(child), store.sweep()).1).await;
        }
        let signal = ending.and_then(|ending| ending.signal()).and_then(Signal::from_named_raw);
        outcome.map_err(|_| Fault::cancelled())?.unwrap_or_else(|| Err(self.death(signal)))
    }

    /// Why a child ended without a word.
    fn death(&self, signal: Option<Signal>) -> Fault {
        if matches!(signal, Some(Signal::KILL | Signal::XCPU)) {
            let message = format!(
                "the program was ended, most likely after its {PROGRAM_CPU_SECONDS} s of processor time"
            );
            return Status::Timeout.because(message);
        }
        let memory = rex_job::units::size(self.limits.max_memory);
        Status::ResourceLimit.because(format!("the program ran out of memory; its values may take {memory}"))
    }

    /// It blocks.
    fn start_child(&self) -> std::io::Result<(Process, Channel)> {
        let mut command = Command::new("/proc/self/exe");
        command.arg(FLAG).arg(self.engine.store.path()).args(&self.root).env_clear();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // Growing a value copies it, and so does sending it.
        let address_space = self.limits.max_memory.saturating_mul(3).saturating_add(OVERHEAD_BYTES);
        rex_process::limit(&mut command, Resource::As, address_space);
        rex_process::limit(&mut command, Resource::Cpu, PROGRAM_CPU_SECONDS);
        rex_process::limit(&mut command, Resource::Core, 0);
        let socket = Async::new(rex_process::give_socket(&mut command, SOCKET_VARIABLE)?)?;
        Ok((Process::spawn(&mut command)?, Channel { socket, writing: Mutex::new(()) }))
    }

    /// Gives the child its order, and starts the calls that it asks for. `None` if it ends without an outcome.
    async fn converse(
        self: &Arc<Self>,
        run: &Arc<Run>,
        state: &RunState,
        channel: &Arc<Channel>,
        order: Order,
        calls: &mut Vec<Spawned<()>>,
    ) -> Option<Result<Reply>> {
        channel.send(&self.programs.modules).await;
        channel.send(&line(&order)).await;
        let (mut lines, mut connections) = (BufReader::new(&channel.socket), HashMap::new());
        loop {
            let mut text = Vec::new();
            (&mut lines).take(LONGEST_LINE).read_until(b'\n', &mut text).await.ok()?;
            let (id, tool, function, arguments) = match serde_json::from_slice(&text).ok()? {
                Said::Done(outcome) => return Some(outcome),
                Said::Trace(message) => {
                    state.tell(Event::Trace { message });
                    continue;
                }
                Said::Call { id, tool, function, arguments } => (id, tool, function, arguments),
            };
            let link = self.catalogue.tools.get(tool)?;
            let signature = link.interface.functions.get(function)?.clone();
            if let std::collections::hash_map::Entry::Vacant(new) = connections.entry(tool) {
                match self.connect(run, link).await {
                    Ok(connection) => new.insert(Arc::new(connection)),
                    Err(fault) => return Some(Err(fault)),
                };
            }
            let (service, run, channel) = (self.clone(), run.clone(), channel.clone());
            let connection = connections[&tool].clone();
            calls.retain(|call| !call.is_finished());
            calls.push(spawn(async move {
                let result = service.call_for_child(run, &connection, function, signature, arguments).await;
                channel.send(&line(&Answer { id, result: result.map_err(|error| error.message()) })).await;
            }));
        }
    }

    /// Both the arguments and the result are JSON.
    async fn call_for_child(
        &self,
        run: Arc<Run>,
        connection: &Connection,
        index: usize,
        Function { params, result, .. }: Function,
        arguments: String,
    ) -> Result<String, EngineError> {
        let adts = self.catalogue.adts.clone();
        let accept = move || {
            let types = Type::Tuple(params.into_iter().map(|param| param.ty).collect());
            let Ok(Data::Tuple(values)) = json::decode(&arguments, &types, &adts) else {
                return Err(EngineError::new("the arguments do not fit the function"));
            };
            // An object that is missing is reported by whatever needs it.
            run.accept(&values);
            Ok(values)
        };
        let value = connection.call(index, unblock(accept).await?).await?;
        json::encode(&value, &result, &self.catalogue.adts).map_err(EngineError::new)
    }
}
