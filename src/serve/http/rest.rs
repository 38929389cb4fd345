//! The REST front.

use std::sync::Arc;

use rex_job::CancelOnDrop;
use rex_store::Entry;
use serde_json::json;

use super::response::{HEARTBEAT, Response};
use super::wire::Exchange;
use super::{Server, openapi};
use crate::catalogue::Operation;
use crate::fault::{Result, Status};
use crate::objects::{CHUNK, Upload, chunks, parse_hash};
use crate::runs::{RunState, Update, Watcher};
use crate::service::Interest;

enum Route<'a> {
    Call(&'a Arc<Operation>),
    Upload,
    Folder,
    Download(&'a str),
    Run(&'a str),
    Events(&'a str),
    Cancel(&'a str),
    OpenApi,
}

impl Server {
    pub(super) async fn answer_rest(&self, exchange: &mut Exchange<'_>) -> Result<Response> {
        let (service, path) = (&self.service, exchange.request.uri().path().to_owned());
        let route = self.route(&path).ok_or_else(|| {
            Status::NotFound.because("nothing is served at this path; /openapi.json lists what is")
        })?;
        let takes_post = matches!(route, Route::Call(_) | Route::Upload | Route::Folder | Route::Cancel(_));
        match (takes_post, exchange.request.method().as_str()) {
            (true, "POST") | (false, "GET" | "HEAD") => {}
            (true, _) => return Ok(Response::not_allowed("POST")),
            (false, _) => return Ok(Response::not_allowed("GET, HEAD")),
        }
        Ok(match route {
            Route::Call(operation) => self.call(exchange, operation).await?,
            Route::Upload => stored(self.upload(exchange).await?),
            Route::Folder => {
                stored(service.make_folder(&exchange.text(service.limits.max_body).await?).await?)
            }
            Route::Download(hash) => {
                let reader = service.open(parse_hash(hash)?).await?;
                let size = reader.size();
                Response::bytes(chunks(reader), Some(size)).with("Content-Type", "application/octet-stream")
            }
            Route::Run(id) => Response::json(200, describe(&*service.runs.find(id)?)),
            Route::Events(id) => {
                let seen = exchange.header("Last-Event-ID").and_then(|seen| seen.parse().ok());
                events(service.runs.find(id)?.watch(seen.unwrap_or(0)))
            }
            Route::Cancel(id) => {
                let run = service.runs.find(id)?;
                run.cancel.cancel();
                run.ended().await;
                Response::json(200, describe(&run))
            }
            Route::OpenApi => Response::json(
                200,
                self.openapi.get_or_init(|| openapi::document(service).to_string()).clone(),
            ),
        })
    }

    fn route<'a>(&'a self, path: &'a str) -> Option<Route<'a>> {
        if let Some(operation) = self.service.catalogue.by_path(path) {
            return Some(Route::Call(operation));
        }
        Some(match Vec::from_iter(path.split('/'))[..] {
            ["", "v1", "objects"] => Route::Upload,
            ["", "v1", "folders"] => Route::Folder,
            ["", "v1", "objects", hash] => Route::Download(hash),
            ["", "v1", "runs", id] => Route::Run(id),
            ["", "v1", "runs", id, "events"] => Route::Events(id),
            ["", "v1", "runs", id, "cancel"] => Route::Cancel(id),
            ["", "openapi.json"] => Route::OpenApi,
            _ => return None,
        })
    }

    async fn upload(&self, exchange: &mut Exchange<'_>) -> Result<Entry> {
        exchange.check_length(self.service.limits.max_upload)?;
        let mut upload = Upload::new(&self.service);
        loop {
            let chunk = exchange.read(CHUNK as usize).await?;
            if chunk.is_empty() {
                return upload.finish().await;
            }
            upload = upload.add(chunk).await?;
        }
    }

    async fn call(&self, exchange: &mut Exchange<'_>, operation: &Arc<Operation>) -> Result<Response> {
        let text = exchange.text(self.service.limits.max_body).await?;
        let arguments = if text.is_empty() { "{}" } else { &text };
        if exchange
            .header("prefer")
            .unwrap_or_default()
            .split(',')
            .any(|it| it.trim().eq_ignore_ascii_case("respond-async"))
        {
            let run = self.service.start(operation, arguments, Interest::Later)?;
            let location = format!("/v1/runs/{}", run.id.as_deref().unwrap_or_default());
            let response = Response::json(202, describe(&run)).with("Location", location);
            return Ok(response.with("Preference-Applied", "respond-async"));
        }
        let run = self.service.start(operation, arguments, Interest::Outcome)?;
        let _if_caller_leaves = CancelOnDrop(run.cancel.clone());
        match run.ended().await {
            Ok(reply) => Ok(Response::json(200, reply.json.clone())),
            Err(fault) => Err(fault.clone()),
        }
    }
}

fn stored(entry: Entry) -> Response {
    Response::json(201, json!(entry).to_string()).with("Location", format!("/v1/objects/{}", entry.hash))
}

fn describe(run: &RunState) -> String {
    let (state, rest) = match run.outcome.get() {
        None => ("running", String::new()),
        Some(Ok(reply)) => ("finished", format!(r#","result":{}"#, reply.json)),
        Some(Err(fault)) => {
            let state = if fault.status == Status::Cancelled { "cancelled" } else { "failed" };
            (state, format!(r#","error":{}"#, json!(fault)))
        }
    };
    format!(r#"{{"id":{},"operation":{},"state":"{state}"{rest}}}"#, json!(run.id), json!(run.operation.name))
}

/// All of a run's events, and last the run itself.
fn events(watcher: Watcher) -> Response {
    Response::events(smol::stream::unfold(Some(watcher), async |watcher| {
        let mut watcher: Watcher = watcher?;
        Some(match watcher.next().await {
            Update::Event(number, event) => {
                (format!("id: {number}\ndata: {}\n\n", json!(event)), Some(watcher))
            }
            Update::Heartbeat => (HEARTBEAT.into(), Some(watcher)),
            Update::Ended => {
                (format!("data: {{\"event\":\"ended\",\"run\":{}}}\n\n", describe(&watcher.run)), None)
            }
        })
    }))
}
