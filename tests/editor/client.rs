//! An editor's side of the protocol.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{REX, Sandbox};

pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    /// The folder that is open.
    pub root: PathBuf,
    /// Numbers both requests and versions.
    counter: u64,
    /// By URI: the text and the version of each open file.
    open: HashMap<String, (String, u64)>,
    published: HashMap<String, Value>,
}

pub fn command(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(REX);
    command.arg("lsp").env("XDG_CACHE_HOME", sandbox.path("cache"));
    command
}

pub fn framed(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

/// It fails for a position that is not in the text.
pub fn offset(text: &str, position: &Value) -> usize {
    let start: usize =
        text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize).map(str::len).sum();
    let units: Vec<_> =
        text[start..].encode_utf16().take(position["character"].as_u64().unwrap() as usize).collect();
    let offset = start + String::from_utf16(&units).unwrap().len();
    assert_eq!(self::position(text, offset), *position);
    offset
}

pub fn bytes(text: &str, range: &Value) -> std::ops::Range<usize> {
    offset(text, &range["start"])..offset(text, &range["end"])
}

pub fn edited(text: &str, edits: &Value) -> String {
    let mut result = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        result.replace_range(bytes(text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    result
}

impl Client {
    /// Opens the sandbox's folder `work`.
    pub fn new(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, &mut command(sandbox))
    }

    pub fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        fs::create_dir_all(sandbox.path("work")).unwrap();
        let root = sandbox.path("work").canonicalize().unwrap();
        let mut server =
            command.current_dir(&root).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client =
            Self { server, output, root, counter: 0, open: HashMap::new(), published: HashMap::new() };
        let capabilities =
            json!({ "textDocument": { "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } } });
        client
            .request("initialize", json!({ "rootUri": client.uri(""), "capabilities": capabilities }))
            .unwrap();
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}", self.root.join(file).display())
    }

    /// As the editor has it, or else as it is saved.
    pub fn text_at(&self, uri: &str) -> String {
        self.open
            .get(uri)
            .map_or_else(|| fs::read_to_string(&uri["file://".len()..]).unwrap(), |(text, _)| text.clone())
    }

    pub fn text(&self, file: &str) -> String {
        self.text_at(&self.uri(file))
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    fn send(&mut self, message: Value) {
        self.server.stdin.as_mut().unwrap().write_all(framed(message).as_bytes()).unwrap();
    }

    /// The `Err` is the message of a refusal. Any other error fails the test.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.counter += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.counter, "method": method, "params": params }));
        loop {
            let mut message = self.receive();
            if message["id"] == self.counter {
                let Some(error) = message.get("error") else { return Ok(message["result"].take()) };
                assert_eq!(error["code"], -32803, "{method} {params}: {error}\n{:?}", self.open);
                return Err(error["message"].as_str().unwrap().into());
            }
        }
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(
                self.output.read_line(&mut header).unwrap(),
                0,
                "the server has ended: {:?}",
                self.open
            );
        }
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.output.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap();
        if message["method"] == "textDocument/publishDiagnostics" {
            assert!(!message.to_string().contains("internal error"), "{:?}", self.open);
            self.published
                .insert(message["params"]["uri"].as_str().unwrap().into(), message["params"].clone());
        }
        message
    }

    /// Asks about the place at `offset`, with any `more` parameters.
    pub fn ask(&mut self, method: &str, file: &str, offset: usize, mut more: Value) -> Result<Value, String> {
        more["textDocument"] = json!({ "uri": self.uri(file) });
        more["position"] = position(&self.text(file), offset);
        if method == "codeAction" {
            more["range"] = json!({ "start": more["position"], "end": more["position"] });
        }
        self.request(&format!("textDocument/{method}"), more)
    }

    pub fn open(&mut self, file: &str, text: &str) {
        self.counter += 1;
        let document =
            json!({ "uri": self.uri(file), "languageId": "rex", "version": self.counter, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.open.insert(self.uri(file), (text.into(), self.counter));
    }

    pub fn open_saved(&mut self, file: &str) {
        self.open(file, &self.text(file));
    }

    pub fn close(&mut self, file: &str) {
        self.open.remove(&self.uri(file));
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    pub fn edit(&mut self, file: &str, bytes: std::ops::Range<usize>, new: &str) {
        self.counter += 1;
        let uri = self.uri(file);
        let (text, version) = self.open.get_mut(&uri).unwrap();
        let change = json!({ "range": { "start": position(text, bytes.start), "end": position(text, bytes.end) }, "text": new });
        text.replace_range(bytes, new);
        *version = self.counter;
        let params =
            json!({ "textDocument": { "uri": uri, "version": self.counter }, "contentChanges": [change] });
        self.notify("textDocument/didChange", params);
    }

    /// `old` stands once in the file. Gives where it began.
    pub fn replace(&mut self, file: &str, old: &str, new: &str) -> usize {
        let text = self.text(file);
        assert_eq!(text.matches(old).count(), 1, "{old}");
        let start = text.find(old).unwrap();
        self.edit(file, start..start + old.len(), new);
        start
    }

    /// Those of the file's newest version, once the server has said all that it has to say.
    pub fn diagnostics(&mut self, file: &str) -> Vec<Value> {
        // It publishes when it has no more to read, which is after the first answer at the latest.
        for _ in 0..2 {
            self.ask("documentHighlight", file, 0, json!({})).unwrap();
        }
        let (uri, published) = (self.uri(file), &self.published[&self.uri(file)]);
        assert_eq!(published["version"], self.open[&uri].1);
        published["diagnostics"].as_array().unwrap().clone()
    }

    pub fn messages(&mut self, file: &str) -> String {
        self.diagnostics(file).iter().map(|it| format!("{}\n", it["message"].as_str().unwrap())).collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = std::io::copy(&mut self.output, &mut std::io::sink());
        let _ = self.server.wait();
    }
}
