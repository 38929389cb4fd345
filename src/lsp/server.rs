//! The life of a session, and which feature answers each message.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use crate::Host;
use crate::features::{self, Request};
use crate::loading::Inputs;
use crate::protocol::{Answer, Refusal, path_of, written};
use crate::snapshot::Snapshot;
use crate::transport::Transport;
use crate::workspace::{Document, Stamp, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    AfterShutdown,
    /// The editor left without asking for `shutdown`.
    Abrupt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Running,
    ShutDown,
}

/// What the diagnostics that the editor has for one file were made from.
struct Published {
    stamp: Stamp,
    inputs: Inputs,
}

struct Server<'h, R, W> {
    transport: Transport<R, W>,
    workspace: Workspace<'h>,
    phase: Phase,
    /// The editor's.
    capabilities: Value,
    /// Only one is kept, so that memory does not grow with the number of open files.
    latest: Option<Snapshot>,
    /// By URI.
    published: HashMap<String, Published>,
    /// The file that changed last. Its diagnostics go out first.
    edited: String,
}

/// Serves one editor, until it says `exit` or closes the stream.
pub fn serve(host: &dyn Host, input: impl Read, output: impl Write) -> io::Result<Ending> {
    let mut server = Server {
        transport: Transport::new(input, output),
        workspace: Workspace::new(host),
        phase: Phase::Starting,
        capabilities: Value::Null,
        latest: None,
        published: HashMap::new(),
        edited: String::new(),
    };
    while let Some(message) = server.transport.receive()? {
        match message {
            Ok(message) if message["method"] == "exit" => break,
            Ok(message) => server.handle(&message)?,
            Err(error) => {
                server.respond(&Value::Null, Err(Refusal::new(Refusal::PARSE_ERROR, error.to_string())))?
            }
        }
        // While messages wait, diagnostics would be out of date before they were sent.
        if !server.transport.has_more() && server.phase == Phase::Running {
            server.publish()?;
        }
    }
    Ok(if server.phase == Phase::ShutDown { Ending::AfterShutdown } else { Ending::Abrupt })
}

impl<R: Read, W: Write> Server<'_, R, W> {
    fn handle(&mut self, message: &Value) -> io::Result<()> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => {
                let answer = guarded(|| self.answer(method, params));
                self.respond(id, answer)
            }
            (Some(method), None) if self.phase == Phase::Running => self.notice(method, params),
            (Some(_), None) => Ok(()),
            // The editor's answer to a request of ours.
            (None, Some(_)) if message.get("result").or(message.get("error")).is_some() => Ok(()),
            (None, _) => self
                .respond(&message["id"], Err(Refusal::new(Refusal::INVALID_REQUEST, "there is no method"))),
        }
    }

    fn respond(&mut self, id: &Value, answer: Answer<String>) -> io::Result<()> {
        match answer {
            Ok(result) => {
                self.transport.send_text(&format!(r#"{{"id":{id},"jsonrpc":"2.0","result":{result}}}"#))
            }
            Err(Refusal { code, message }) => {
                self.transport.send(json!({ "id": id, "error": { "code": code, "message": message } }))
            }
        }
    }

    fn answer(&mut self, method: &str, params: &Value) -> Answer<String> {
        match (self.phase, method) {
            (Phase::Starting, "initialize") => written(self.initialize(params)),
            (Phase::Starting, _) => Err(Refusal::new(Refusal::NOT_INITIALIZED, "`initialize` comes first")),
            (Phase::ShutDown, _) | (_, "initialize") => {
                Err(Refusal::new(Refusal::INVALID_REQUEST, format!("it is too late for `{method}`")))
            }
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                written(Value::Null)
            }
            (_, "workspace/symbol") => written(features::workspace_symbols(&self.workspace, params)?),
            _ => {
                let unknown =
                    || Refusal::new(Refusal::METHOD_NOT_FOUND, format!("there is no method `{method}`"));
                let feature = features::find(method).ok_or_else(unknown)?;
                let document =
                    params["textDocument"]["uri"].as_str().and_then(|uri| self.workspace.documents.get(uri));
                let document = document.ok_or_else(|| Refusal::lacks("an open document"))?;
                let file = current(&mut self.latest, &self.workspace, document);
                // An import that failed may have been mended on disk.
                if !file.inputs.is_incomplete
                    && self.published.get(&file.uri).is_some_and(|it| it.inputs.is_incomplete)
                {
                    self.published.remove(&file.uri);
                }
                feature(Request {
                    file,
                    workspace: &self.workspace,
                    params,
                    capabilities: &self.capabilities,
                })
            }
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let folders =
            params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        self.workspace.roots =
            folders.chain([&params["rootUri"]]).filter_map(|uri| path_of(uri.as_str()?)).collect();
        self.workspace.roots.sort();
        self.workspace.roots.dedup();
        (self.phase, self.capabilities) = (Phase::Running, params["capabilities"].clone());
        json!({ "capabilities": features::capabilities(), "serverInfo": { "name": "rex", "version": env!("CARGO_PKG_VERSION") } })
    }

    fn notice(&mut self, method: &str, params: &Value) -> io::Result<()> {
        let (named, documents) = (&params["textDocument"], &mut self.workspace.documents);
        let uri = named["uri"].as_str().unwrap_or_default();
        match (method, named["text"].as_str()) {
            ("initialized", _) => return self.ask_to_watch_files(),
            ("textDocument/didOpen", Some(text)) => {
                documents.insert(uri.into(), Document::new(uri, text.into(), named["version"].clone()));
            }
            ("textDocument/didChange", _) => {
                let Some(document) = documents.get_mut(uri) else { return Ok(()) };
                document.version = named["version"].clone();
                let mut changes = params["contentChanges"].as_array().into_iter().flatten();
                // After a change that makes no sense the text is unknown, and any answer about it would be wrong.
                if changes.any(|change| document.change(change).is_none()) {
                    return self.close(uri);
                }
            }
            ("textDocument/didClose", _) => self.close(uri)?,
            ("workspace/didChangeWorkspaceFolders", _) => {
                let paths = |change: &str| -> Vec<_> {
                    let folders = params["event"][change].as_array().into_iter().flatten();
                    folders.filter_map(|folder| path_of(folder["uri"].as_str()?)).collect()
                };
                self.workspace.roots.retain(|root| !paths("removed").contains(root));
                self.workspace.roots.extend(paths("added"));
            }
            ("textDocument/didSave" | "workspace/didChangeWatchedFiles", _) => {}
            _ => return Ok(()),
        }
        self.edited = uri.into();
        self.published.retain(|_, published| !published.inputs.is_incomplete);
        Ok(())
    }

    fn close(&mut self, uri: &str) -> io::Result<()> {
        self.workspace.documents.remove(uri);
        self.published.remove(uri);
        self.send_diagnostics(json!({ "uri": uri, "diagnostics": [] }))
    }

    fn ask_to_watch_files(&mut self) -> io::Result<()> {
        if self.capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] != true {
            return Ok(());
        }
        let watchers =
            json!({ "watchers": [{ "globPattern": "**/*.rex" }, { "globPattern": "**/tools/**/*.py" }] });
        let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
        self.transport.send(json!({ "id": "files", "method": "client/registerCapability", "params": { "registrations": [registration] } }))
    }

    /// Sends new diagnostics for each open file that has changed, or whose imports have.
    fn publish(&mut self) -> io::Result<()> {
        let is_stale = |document: &&Document| {
            let is_current =
                |it: &Published| it.stamp == document.stamp && !it.inputs.have_changed(&self.workspace);
            !self.published.get(&document.uri).is_some_and(is_current)
        };
        let mut stale: Vec<_> =
            self.workspace.documents.values().filter(is_stale).map(|it| it.uri.clone()).collect();
        stale.sort_by_key(|uri| *uri != self.edited);
        for uri in stale {
            let (document, mut other) = (&self.workspace.documents[&uri], None);
            let kept = if uri == self.edited { &mut self.latest } else { &mut other };
            let mut published = Published { stamp: document.stamp, inputs: Inputs::default() };
            let diagnostics = guarded(|| {
                let file = current(kept, &self.workspace, document);
                published.inputs = file.inputs.clone();
                Ok(features::diagnostics(file, &self.workspace))
            });
            let diagnostics = diagnostics.unwrap_or_else(|refusal| {
                let start = json!({ "line": 0, "character": 0 });
                json!([{ "range": { "start": start, "end": start }, "severity": 1, "message": refusal.message }])
            });
            let mut params = json!({ "uri": uri, "version": document.version });
            params["diagnostics"] = diagnostics;
            self.published.insert(uri, published);
            self.send_diagnostics(params)?;
        }
        Ok(())
    }

    fn send_diagnostics(&mut self, params: Value) -> io::Result<()> {
        self.transport.send(json!({ "method": "textDocument/publishDiagnostics", "params": params }))
    }
}

/// The snapshot of `document` as it is now: the one that is `kept`, if nothing has changed since.
fn current<'s>(
    kept: &'s mut Option<Snapshot>,
    workspace: &Workspace<'_>,
    document: &Document,
) -> &'s mut Snapshot {
    kept.take_if(|it| {
        it.stamp != document.stamp || it.inputs.is_incomplete || it.inputs.have_changed(workspace)
    });
    kept.get_or_insert_with(|| Snapshot::new(workspace, document))
}

/// A fault in one answer must not take the editor's whole session with it.
fn guarded<T>(answer: impl FnOnce() -> Answer<T>) -> Answer<T> {
    let fault = |_| {
        Err(Refusal::new(Refusal::INTERNAL_ERROR, "internal error in `rex lsp`; its log has the details"))
    };
    catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(fault)
}
