//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium reads from descriptor 3 and writes to 4. No name resolves, so it reaches nothing but a test's own server.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --user-data-dir=\"$HOME\" --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    _home: TempDir,
}

impl Browser {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", START]).env("HOME", home.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, events: vec![], _home: home };
        let tab = browser.ask("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.ask("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.ask(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280);
        browser
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            if let Some(mut answer) = self.receive() {
                assert!(answer["error"].is_null(), "{method}: {answer}");
                return answer["result"].take();
            }
        }
    }

    /// The next message if it is an answer. An event is kept.
    fn receive(&mut self) -> Option<Value> {
        let mut bytes = vec![];
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium has ended, or is not installed");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        if message["id"].is_null() {
            self.events.push(message);
            return None;
        }
        Some(message)
    }

    /// For the pages that are opened from now on.
    pub fn resize(&mut self, width: u32) {
        let screen = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.ask("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn go_to(&mut self, url: &str) {
        self.events.clear();
        let loader = self.ask("Page.navigate", json!({ "url": url }))["loaderId"].take();
        self.ask("Page.setLifecycleEventsEnabled", json!({ "enabled": true }));
        let is_loaded =
            |event: &Value| event["params"]["name"] == "load" && event["params"]["loaderId"] == loader;
        while !self.events.iter().any(is_loaded) {
            self.receive();
        }
    }

    /// Opens a report. It must draw itself with no error and no request, and fit the window's width.
    #[track_caller]
    pub fn open(&mut self, page: &Path) {
        let url = format!("file://{}", page.display());
        self.go_to(&url);
        let fits = self.eval("document.documentElement.scrollWidth <= innerWidth");
        for event in &self.events {
            let method = event["method"].as_str().unwrap();
            assert!(!["Runtime.exceptionThrown", "Log.entryAdded"].contains(&method), "{event}");
            let requested = event["params"]["request"]["url"].as_str();
            assert!(requested.is_none_or(|it| it == url || it.starts_with("data:")), "{event}");
        }
        assert_eq!(fits, true, "the page is wider than the window");
        assert_eq!(self.texts("h1").len(), 1);
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let request = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.ask("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of each element that matches a selector.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector));
        serde_json::from_value(self.eval(&all)).unwrap()
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        let _ = self.process.wait();
    }
}
