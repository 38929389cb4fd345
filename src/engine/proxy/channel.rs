//! How a tool that is a process of its own asks its host to run its jobs: lines of JSON over an inherited socket.
//!
//! So its jobs share the host's executor, cache and log, and the tool needs none of its own.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rex_job::{BoxFuture, JobFailure, JobOutput, JobRequest, JobRunner, Result, Status, lock};
use rex_store::{Hash, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smol::channel::Sender;
use smol::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use smol::{Async, Task};

use crate::jobs::Verdict;

/// Names the socket, in the environment of `execute`. For `manifest` it only asks whether the tool can use one.
pub const CHANNEL_VARIABLE: &str = "REX_HOST_CHANNEL";
/// What a tool that can answers on its standard error.
pub const CHANNEL_GREETING: &str = "rex.host-channel/v1";
/// Room for the largest request that a policy allows, or the longest streams, with every byte escaped.
const LONGEST_MESSAGE: u64 = 16 << 30;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ToHost {
    Run(u64, Box<JobRequest>),
    Warn(String),
}

/// The answer to the request with this number.
type ToTool = (u64, Result<JobOutput>);

struct Socket {
    stream: Async<UnixStream>,
    /// Keeps two messages from mingling.
    writing: smol::lock::Mutex<()>,
}

impl Socket {
    fn new(stream: UnixStream) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { stream: Async::new(stream)?, writing: smol::lock::Mutex::new(()) }))
    }

    async fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        let _alone = self.writing.lock().await;
        (&self.stream).write_all(line.as_bytes()).await
    }

    /// Gives each message to `handle`, until the other end closes the socket or says something else.
    async fn receive<T: DeserializeOwned>(&self, mut handle: impl FnMut(T)) -> io::Result<()> {
        let mut reader = BufReader::new(&self.stream);
        loop {
            let mut line = Vec::new();
            if (&mut reader).take(LONGEST_MESSAGE).read_until(b'\n', &mut line).await? == 0 {
                return Ok(());
            }
            handle(serde_json::from_slice(&line)?);
        }
    }
}

/// The host's end, for one call. It returns when the socket has closed and every job has ended.
/// The outputs of those jobs are added to `given`.
pub(super) async fn serve(
    stream: UnixStream,
    verdict: Arc<Verdict>,
    store: Store,
    given: Arc<Mutex<HashSet<Hash>>>,
) -> io::Result<()> {
    let socket = Socket::new(stream)?;
    let mut jobs = Vec::new();
    let handle = |message| match message {
        ToHost::Warn(message) => verdict.warn(message),
        ToHost::Run(number, request) => {
            let (socket, verdict, store, given) =
                (socket.clone(), verdict.clone(), store.clone(), given.clone());
            jobs.retain(|job: &Task<_>| !job.is_finished());
            jobs.push(rex_process::spawn(async move {
                let result = verdict.run(*request).await.and_then(|mut output| {
                    output.mean(&store)?;
                    lock(&given).extend(output.objects().map(|(_, hash)| hash));
                    Ok(output)
                });
                socket.send(&(number, result)).await
            }));
        }
    };
    let received = socket.receive(handle).await;
    // A tool that has said something unreadable must not wait for an answer.
    let _ = socket.stream.get_ref().shutdown(std::net::Shutdown::Both);
    for job in jobs {
        let _ = job.await;
    }
    received
}

/// Where the answer to each request goes. `None` once the host has gone.
type Waiting = Mutex<Option<HashMap<u64, Sender<Result<JobOutput>>>>>;

/// The tool's end.
pub struct HostChannel {
    socket: Arc<Socket>,
    waiting: Arc<Waiting>,
    requests: AtomicU64,
    _listening: Task<()>,
}

impl HostChannel {
    /// `value` is that of [`CHANNEL_VARIABLE`]. `None` if it was not meant for this process.
    pub fn open(value: &str) -> io::Result<Option<Self>> {
        let Some(stream) = rex_process::take_socket(value) else { return Ok(None) };
        rex_process::start_threads()?;
        let (socket, waiting) = (Socket::new(stream)?, Arc::new(Mutex::new(Some(HashMap::new()))));
        let listening = rex_process::spawn(Self::listen(socket.clone(), waiting.clone()));
        Ok(Some(Self { socket, waiting, requests: AtomicU64::new(0), _listening: listening }))
    }

    async fn listen(socket: Arc<Socket>, waiting: Arc<Waiting>) {
        let deliver = |(number, result): ToTool| {
            if let Some(sender) = lock(&waiting).as_mut().and_then(|waiting| waiting.remove(&number)) {
                let _ = sender.try_send(result);
            }
        };
        let _ = socket.receive(deliver).await;
        *lock(&waiting) = None;
    }
}

fn host_has_gone<E>(_: E) -> JobFailure {
    Status::Cancelled.because("the tool's host has gone")
}

impl JobRunner for HostChannel {
    fn run(&self, request: JobRequest) -> BoxFuture<'_, Result<JobOutput>> {
        Box::pin(async move {
            let (sender, answer) = smol::channel::bounded(1);
            let number = self.requests.fetch_add(1, Ordering::Relaxed);
            lock(&self.waiting).as_mut().ok_or_else(|| host_has_gone(()))?.insert(number, sender);
            self.socket.send(&ToHost::Run(number, request.into())).await.map_err(host_has_gone)?;
            answer.recv().await.map_err(host_has_gone)?
        })
    }

    fn warn(&self, message: String) {
        let _ = smol::block_on(self.socket.send(&ToHost::Warn(message)));
    }
}
