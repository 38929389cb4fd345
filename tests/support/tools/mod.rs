//! Table-driven tests of a bundled tool, against its real program.
//!
//! Arguments are JSON, with two shorthands: a record may leave out the fields that its `Default`
//! supplies, and `"@NAME"` stands for a fixture wherever a `Hash` or an artifact is expected.

mod common;
mod walk;

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use libtest_mimic::Trial;
use rex::storage::{Hash, Store};
use rex::workflow::tool_protocol::manifest;
use rex_lang::host::Interface;
use serde_json::{Value, json};

use super::memo::Memo;
use super::{Outcome, REX, Sandbox, images, peer, trial};
use common::{covers_every_variant, is_documented, matches_its_sheet, runs_under_the_peer};
use walk::Walk;

/// Makes the bytes of the fixture with this name. It is called once for each, and may call tools.
pub type Fixtures = fn(&Bench, &str) -> Vec<u8>;

type Check = Box<dyn FnOnce(&Bench, Value) + Send>;

/// One call, and what to make of its whole result.
pub struct Case {
    name: String,
    function: &'static str,
    arguments: Value,
    check: Check,
}

impl Case {
    pub fn new(
        name: impl Into<String>,
        function: &'static str,
        arguments: Value,
        check: impl FnOnce(&Bench, Value) + Send + 'static,
    ) -> Self {
        Self { name: name.into(), function, arguments, check: Box::new(check) }
    }

    /// A call that gives `Ok`. `check` receives what is inside.
    pub fn ok(
        name: impl Into<String>,
        function: &'static str,
        arguments: Value,
        check: impl FnOnce(&Bench, Value) + Send + 'static,
    ) -> Self {
        Self::new(name, function, arguments, |bench, result| check(bench, ok(result)))
    }

    /// A call that gives an `Err` of this kind, whose message holds `text`.
    pub fn err(
        name: impl Into<String>,
        function: &'static str,
        arguments: Value,
        kind: &'static str,
        text: &'static str,
    ) -> Self {
        Self::new(name, function, arguments, move |_, result| {
            let error = &result["Err"];
            assert_eq!(error["kind"], kind, "{result}");
            assert!(error["message"].as_str().unwrap().contains(text), "{text:?} is not in {error}");
            assert_eq!(error["exit_code"].is_null(), kind != "ProcessFailed", "{error}");
        })
    }
}

#[track_caller]
pub fn ok(mut result: Value) -> Value {
    assert!(result.get("Ok").is_some(), "{result}");
    result["Ok"].take()
}

/// A trial `TOOL::NAME` for each case, and those that every tool must pass: it matches its sheet, is
/// documented, runs under the peer, and has cases for all its functions and its arguments' variants.
pub fn table(tool: &'static str, fixtures: Fixtures, cases: Vec<Case>) -> Vec<Trial> {
    let calls: Vec<_> = cases.iter().map(|case| (case.function, case.arguments.clone())).collect();
    let on_bench = |name: &str, test: Box<dyn FnOnce(&Bench) + Send>| {
        trial(format!("{tool}::{name}"), move || test(&Bench::new(tool, fixtures)))
    };
    let mut trials = vec![
        on_bench("matches_its_sheet", Box::new(matches_its_sheet)),
        on_bench("is_documented", Box::new(is_documented)),
        on_bench("cases_cover_every_variant", Box::new(move |bench| covers_every_variant(bench, calls))),
    ];
    let hosted = on_bench("runs_under_the_peer", Box::new(runs_under_the_peer));
    trials.extend(peer::needed(images::needed(vec![hosted])));
    let run = |Case { name, function, arguments, check }| {
        on_bench(&name, Box::new(move |bench| check(bench, bench.call(function, arguments))))
    };
    trials.extend(images::needed(cases.into_iter().map(run).collect()));
    trials
}

/// A sandbox in which bundled tools are called through `execute`.
pub struct Bench {
    pub sandbox: Sandbox,
    tool: &'static str,
    fixtures: Fixtures,
    store: Store,
}

impl Bench {
    pub fn new(tool: &'static str, fixtures: Fixtures) -> Self {
        let sandbox = Sandbox::new();
        link(&sandbox, tool);
        Self { store: Store::new(sandbox.path("store")), sandbox, tool, fixtures }
    }

    /// Calls a function of this tool, or `TOOL.FUNCTION` of another, and gives its whole result.
    #[track_caller]
    pub fn call(&self, function: &str, arguments: Value) -> Value {
        let (tool, function) = function.split_once('.').unwrap_or((self.tool, function));
        let arguments =
            Walk::new(&interface(tool), &|name| self.fixture(name)).arguments(function, arguments);
        let mut command = self.sandbox.command(link(&self.sandbox, tool));
        command.env("REX_PROVIDER", quickest_provider(&[tool]));
        piped(command.args(["execute", function]), &arguments.to_string()).exits(0).json()
    }

    /// As `call`, for a result that must be `Ok`.
    #[track_caller]
    pub fn ok(&self, function: &str, arguments: Value) -> Value {
        ok(self.call(function, arguments))
    }

    /// Stores a file, and gives it as an artifact: `{"content": HASH}`.
    pub fn put(&self, bytes: impl AsRef<[u8]>) -> Value {
        json!({ "content": self.store.put_bytes(bytes.as_ref()).unwrap().hash.to_string() })
    }

    /// The content of an artifact or a hash.
    #[track_caller]
    pub fn bytes(&self, file: &Value) -> Vec<u8> {
        self.store.get_bytes(&hash(file)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, file: &Value) -> String {
        String::from_utf8_lossy(&self.bytes(file)).into()
    }

    /// The children of a tree, as artifacts.
    #[track_caller]
    pub fn tree(&self, folder: &Value) -> BTreeMap<String, Value> {
        let children = self.store.get_tree(&hash(folder)).unwrap().into_iter();
        children.map(|(name, entry)| (name, json!({ "content": entry.hash.to_string() }))).collect()
    }

    /// The fixture `name`, as an artifact.
    pub fn fixture(&self, name: &str) -> Value {
        static MADE: Memo<Vec<u8>> = Memo::new();
        // Two suites of one tool may each have a fixture of this name.
        let key = format!("{}/{:p}/{name}", self.tool, self.fixtures);
        self.put(MADE.get(&key, || (self.fixtures)(self, name)))
    }
}

#[track_caller]
fn hash(file: &Value) -> Hash {
    let text = file.get("content").unwrap_or(file).as_str();
    text.and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("{file} is not an artifact or a hash"))
}

/// Builds these tools' images for `REX_PROVIDER`, or else for native where it works, and names that provider.
pub fn quickest_provider(tools: &[&str]) -> String {
    let quickest = |_| if images::has_provider("native") { "native" } else { "docker" }.into();
    let provider = std::env::var("REX_PROVIDER").unwrap_or_else(quickest);
    for tool in tools {
        // The default provider's first, since the other copies it instead of building again.
        images::image(tool);
        images::built(&[tool, "--provider", &provider]);
    }
    provider
}

/// Installs a bundled tool in the sandbox, without its image.
pub fn link(sandbox: &Sandbox, tool: &str) -> std::path::PathBuf {
    let path = sandbox.path(format!("tools/rex-tool-{tool}"));
    if !path.exists() {
        std::os::unix::fs::symlink(REX, &path).unwrap();
    }
    path
}

/// Runs a command with `input` as its standard input.
pub fn piped(command: &mut Command, input: &str) -> Outcome {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    Outcome::of(command.stdin(Stdio::from(file)))
}

fn manifest_of(tool: &str) -> String {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command(link(&sandbox, tool)).arg("manifest")).exits(0).stdout
}

fn interface(tool: &str) -> Arc<Interface> {
    static READ: Memo<Arc<Interface>> = Memo::new();
    READ.get(tool, || manifest::read(&manifest_of(tool), &format!("tools.{tool}")).unwrap().into())
}
