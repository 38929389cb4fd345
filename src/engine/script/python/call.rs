//! One call of a Python function: the request to the worker, and its reply.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rex_job::lock;
use rex_lang::host::{Adts, Data, Function, Type, json};
use serde::{Deserialize, Serialize};

use super::code::Code;
use super::shapes::{Member, Record, Signature};
use super::values;
use crate::script::staging::without_folders;
use rex::engine::{EngineError, IntoRex};
use rex::storage::{self, Hash, Store};
use rex::toolkit::{Failure, FailureKind, Fault, Job, Message, Outcome, Output, Run};
use rex::workflow::State;

const WORKER: &str = include_str!("worker.py");
const CONCEAL: &str = include_str!("conceal.py");
/// Arguments up to this size go on the command line, where they cost no write and `rex why` shows them.
const LONGEST_INLINE: usize = 2048;

rex::tool_error! {
    PythonError(i64), PythonErrorKind(InvalidRequest),
    /// For an exception, the last line of the tool's source that was running.
    line: Option<u64> = |_| None,
}

pub struct PythonTool {
    pub code: Code,
    /// Its tree, once a call has stored that.
    pub stored_code: Mutex<Option<Hash>>,
    pub functions: Vec<(Function, Signature)>,
    pub records: BTreeMap<String, Record>,
    pub adts: Adts,
}

/// What is the same for every call of a function.
#[derive(Serialize)]
struct Contract<'a> {
    module: &'a str,
    function: &'a Signature,
    records: &'a BTreeMap<String, Record>,
}

/// What the worker writes in place of a result.
#[derive(Deserialize)]
struct Complaint {
    bad_result: bool,
    message: String,
    line: Option<u64>,
    /// In a package, the file of that line.
    file: Option<String>,
}

/// A job, and where its worker writes.
struct Prepared {
    job: Job,
    reply: Output,
    files: Output,
}

impl PythonTool {
    pub async fn call(
        self: Arc<Self>,
        state: State,
        index: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        let mut line = None;
        match self.attempt(&state, index, arguments, &mut line).await {
            Ok(value) => Ok(Data::Result(Ok(value.into()))),
            Err(Fault::Abort(error)) => Err(*error),
            Err(Fault::Failure(failure)) => {
                Ok(Data::Result(Err(PythonError { line, ..Failure::into(*failure) }.into_rex().into())))
            }
        }
    }

    /// It blocks.
    fn store_code(&self, store: &Store) -> rex_store::Result<Hash> {
        let mut stored = lock(&self.stored_code);
        match *stored {
            // A later run may have another store.
            Some(tree) if store.retain([(rex_store::EntryKind::Tree, tree)])? => Ok(tree),
            _ => Ok(*stored.insert(self.code.store(store)?)),
        }
    }

    /// It blocks.
    fn prepare(&self, store: &Store, index: usize, arguments: Vec<Data>) -> Outcome<Prepared> {
        let (function, signature) = &self.functions[index];
        let mut job = Job::new("python3");
        for (limit, value) in &signature.wants {
            job.want(*limit, *value);
        }
        let contract = Contract { module: &self.code.module, function: signature, records: &self.records };
        let paths = [
            job.input_bytes(WORKER, "py"),
            job.input_tree(self.store_code(store)?),
            job.input_bytes(serde_json::json!(contract).to_string(), "json"),
        ];
        // Isolated from the environment and the working folder, and unbuffered so that a crash loses no output.
        job.args(["-I", "-B", "-u"]).message(Message::StderrElseStdout);
        let secrets = self.secrets(signature, &arguments);
        if let Some(secrets) = &secrets {
            let conceal = job.input_bytes(CONCEAL, "py");
            let listed = job.private_file(serde_json::json!(secrets).to_string());
            secrets.iter().fold(job.arg(conceal).arg(listed), |job, secret| job.conceal(secret));
        }
        job.args(paths);
        let (reply, files) = (job.writes("json"), job.output_tree());
        job.arg(&files).outputs_stay_in_the_tool();
        let request = values::request(store, &mut job, function, arguments, &self.adts)?;
        if secrets.is_some() {
            let path = job.private_file(request);
            job.arg(path);
        } else if request.len() > LONGEST_INLINE {
            let path = job.input_bytes(request, "json");
            job.arg(path);
        } else {
            job.arg(request);
        }
        Ok(Prepared { job, reply, files })
    }

    async fn attempt(
        self: &Arc<Self>,
        state: &State,
        index: usize,
        arguments: Vec<Data>,
        line: &mut Option<u64>,
    ) -> Outcome<Data> {
        let (tool, store) = (self.clone(), state.store.clone());
        let Prepared { job, reply, files } =
            rex_process::unblock(move || tool.prepare(&store, index, arguments)).await?;
        let run = job.attempt(state).await?;
        let Some(&reply) = run.files_or_none(&reply).first() else {
            return Err(if run.exit_code() == Some(0) {
                Fault::unexpected("Python exited before the function returned")
            } else {
                run.failure()
            });
        };
        let reply = String::from_utf8_lossy(&storage::get_bytes(&state.store, reply).await?).into_owned();
        if run.exit_code() != Some(0) {
            return Err(complaint(&run, &reply, line));
        }
        let Type::Result(ty, _) = &self.functions[index].0.result else { return Err(run.unreadable()) };
        let mut value = json::decode(&reply, ty, &self.adts)
            .map_err(|error| Fault::unexpected(format!("bad result: {error}")))?;
        values::name_files(&state.store, run.file(&files)?, &mut value, ty, &self.adts)?;
        Ok(value)
    }

    /// The text of each parameter and field that is a secret. `None` if the call has no such thing.
    fn secrets(&self, signature: &Signature, arguments: &[Data]) -> Option<Vec<String>> {
        let is_secret_field = |name: &str| {
            self.records
                .values()
                .flat_map(|record| &record.fields)
                .any(|field| field.rex == name && field.is_secret())
        };
        let marked = arguments.iter().zip(signature.params.iter().map(Member::is_secret));
        crate::script::secrets::texts(marked.collect(), is_secret_field)
    }
}

fn complaint(run: &Run, reply: &str, at: &mut Option<u64>) -> Fault {
    // For a call with a secret, the complaint is the last line of standard output.
    let last_line = run.execution().stdout.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let complaint = if reply.is_empty() { last_line } else { reply.as_bytes() };
    let Ok(Complaint { bad_result, message, line, file }) = serde_json::from_slice(complaint) else {
        return run.failure();
    };
    *at = line;
    let message = without_folders(&run.masked(&message));
    let message = match (file, line) {
        (Some(file), Some(line)) => format!("{message} ({file}, line {line})"),
        (None, Some(line)) => format!("{message} (line {line})"),
        (_, None) => message,
    };
    if bad_result {
        Fault::unexpected(message)
    } else {
        Fault::new(FailureKind::ProcessFailed, run.exit_code(), message)
    }
}
