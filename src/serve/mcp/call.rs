//! One `tools/call`: its progress, and its result.

use std::collections::HashMap;
use std::sync::Arc;

use rex_job::lock;
use rex_process::unblock;
use serde_json::{Value, json};

use super::message::{Error, Params, Responder, is_id};
use super::{Answer, CallKey, Mcp, content};
use crate::catalogue::Target;
use crate::fault::{Fault, Status};
use crate::reply::Reply;
use crate::runs::{Event, Update, Watcher};
use crate::service::Interest;

/// Dropping it cancels its run.
pub struct Call {
    mcp: Arc<Mcp>,
    responder: Responder,
    key: Option<CallKey>,
    watcher: Watcher,
    progress_token: Option<Value>,
    /// The function of each job that has not finished.
    open_jobs: HashMap<u64, String>,
    finished_jobs: usize,
    /// Warnings and traces, which follow the result.
    notes: Vec<String>,
    has_responded: bool,
}

pub enum Outgoing {
    Progress(String),
    Heartbeat,
    Response(String),
}

impl Mcp {
    pub(super) fn call(
        self: &Arc<Self>,
        params: &Params<'_>,
        responder: Responder,
        key: Option<CallKey>,
    ) -> Result<Answer, Error> {
        let name = params.name.as_deref().ok_or_else(|| Error::bad_params("`name` is missing"))?;
        let no_tool = || Error::bad_params(&format!("there is no tool {name:.200?}"));
        let operation = self.service.catalogue.by_name(name).ok_or_else(no_tool)?;
        let mut under_way = lock(&self.under_way);
        if key.as_ref().is_some_and(|key| under_way.contains_key(key)) {
            return Err(Error::bad_request("a request with this ID is still under way"));
        }
        let run = match self.service.start(
            operation,
            params.arguments.map_or("{}", |it| it.get()),
            Interest::Events,
        ) {
            Ok(run) => run,
            // A model sees the error of a tool, and so can mend its arguments.
            Err(fault) => {
                return Ok(Answer::Ready { json: responder.result(&failure(&fault, &[])), http_code: 200 });
            }
        };
        under_way.extend(key.clone().map(|key| (key, run.cancel.clone())));
        Ok(Answer::Call(Box::new(Call {
            mcp: self.clone(),
            responder,
            key,
            watcher: run.watch(0),
            progress_token: params.meta.progress_token.clone().filter(is_id),
            open_jobs: HashMap::new(),
            finished_jobs: 0,
            notes: Vec::new(),
            has_responded: false,
        })))
    }
}

impl Call {
    /// `None` after the response, and once the client has cancelled. `room` is for the bytes of pictures.
    pub async fn next(&mut self, room: u64) -> Option<Outgoing> {
        while !self.has_responded {
            let update = self.watcher.next().await;
            let run = &self.watcher.run;
            if run.cancel.is_cancelled() && run.stop_reason.get().is_none() {
                return None;
            }
            match update {
                Update::Heartbeat => return Some(Outgoing::Heartbeat),
                Update::Event(number, event) => {
                    if let (Some(message), Some(token)) = (self.note(event), &self.progress_token) {
                        // How many jobs there will be is not known, so progress only counts the events.
                        let params = json!({"progressToken": token, "progress": number, "message": message});
                        let notification =
                            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
                        return Some(Outgoing::Progress(notification.to_string()));
                    }
                }
                Update::Ended => {
                    self.has_responded = true;
                    let members = self.outcome(room).await;
                    self.unregister();
                    return Some(Outgoing::Response(self.responder.result(&members)));
                }
            }
        }
        None
    }

    /// Gives the words for an event that is progress.
    fn note(&mut self, event: Event) -> Option<String> {
        const MOST_NOTES: usize = crate::limits::TRACES + 1;
        let said = match event {
            Event::Warning { message } | Event::Trace { message } => {
                if self.notes.len() < MOST_NOTES {
                    self.notes.push(message);
                }
                return None;
            }
            _ if self.progress_token.is_none() => return None,
            Event::Queued { job, tool, function } => {
                format!("{} is queued", self.open_jobs.entry(job).or_insert(format!("{tool}.{function}")))
            }
            Event::Started { job } => format!("{} is running", self.open_jobs.get(&job)?),
            Event::Retrying { job } => format!("{} is tried again", self.open_jobs.get(&job)?),
            Event::Finished { job, tool, function, outcome, .. } => {
                self.open_jobs.remove(&job);
                self.finished_jobs += 1;
                format!("{tool}.{function}: {outcome}")
            }
        };
        Some(format!(
            "{said} ({} of {} jobs done)",
            self.finished_jobs,
            self.finished_jobs + self.open_jobs.len()
        ))
    }

    /// The members of the result.
    async fn outcome(&self, room: u64) -> String {
        let run = self.watcher.run.clone();
        let reply = match run.ended().await {
            Ok(reply) => reply,
            Err(fault) => return failure(fault, &self.notes),
        };
        let mut blocks = vec![text_block(&readable(reply, &run.operation.target))];
        if !reply.objects.is_empty() {
            let (store, objects) = (self.mcp.service.engine.store.clone(), reply.objects.clone());
            blocks.extend(unblock(move || content::shown(&store, &objects, room)).await);
        }
        members(blocks, &self.notes, &format!(r#"{{"result":{}}}"#, reply.json), reply.is_err)
    }

    /// The client may use the ID again as soon as it has the response.
    fn unregister(&mut self) {
        if let Some(key) = self.key.take() {
            lock(&self.mcp.under_way).remove(&key);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.watcher.run.cancel.cancel();
        self.unregister();
    }
}

/// A result for a model to read: its JSON, but a text without quotes, and a program's errors as `rex check` shows them.
fn readable(reply: &Reply, target: &Target) -> String {
    if let Ok(text) = serde_json::from_str::<String>(&reply.json) {
        return text;
    }
    if matches!(target, Target::Program(crate::program::Task::Check))
        && let Ok(checked) = serde_json::from_str::<Value>(&reply.json)
    {
        let parts = ["signature", "diagnostics"].map(|key| checked[key].as_str().unwrap_or_default());
        return parts.join("\n\n").trim().into();
    }
    reply.json.clone()
}

fn failure(fault: &Fault, notes: &[String]) -> String {
    let status = if fault.status == Status::Failed { String::new() } else { format!(" [{}]", fault.status) };
    members(vec![text_block(&format!("{}{status}", fault.message))], notes, &fault.to_json(), true)
}

fn members(mut blocks: Vec<Value>, notes: &[String], structured: &str, is_error: bool) -> String {
    if !notes.is_empty() {
        blocks.push(text_block(&notes.join("\n")));
    }
    format!(r#""content":{},"structuredContent":{structured},"isError":{is_error}"#, Value::Array(blocks))
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
