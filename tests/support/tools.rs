//! Table-driven tests of a bundled tool, against its real program.
//!
//! Arguments are JSON, with two shorthands: a record may leave out the fields that its `Default`
//! supplies, and `"@NAME"` stands for a fixture wherever a `Hash` or an artifact is expected.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use libtest_mimic::Trial;
use rex::storage::{Hash, Store};
use rex::workflow::tool_protocol::manifest;
use rex_lang::host::{Adts, Interface, Primitive, Type, json as mapping};
use serde_json::{Value, json};

use super::{Outcome, REX, Sandbox, images, peer, repository, trial};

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
        self.put(MADE.get(&format!("{}/{name}", self.tool), || (self.fixtures)(self, name)))
    }
}

#[track_caller]
fn hash(file: &Value) -> Hash {
    let text = file.get("content").unwrap_or(file).as_str();
    text.and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("{file} is not an artifact or a hash"))
}

/// Builds these tools' images for `REX_PROVIDER`, or else for runc where it works, and names that provider.
pub fn quickest_provider(tools: &[&str]) -> String {
    let quickest = |_| if images::has_provider("runc") { "runc" } else { "docker" }.into();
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

/// Values that are made once, however many trials ask at a time.
struct Memo<T>(Mutex<BTreeMap<String, Arc<OnceLock<T>>>>);

impl<T: Clone> Memo<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        let cell = self.0.lock().unwrap().entry(key.into()).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

fn manifest_of(tool: &str) -> String {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command(link(&sandbox, tool)).arg("manifest")).exits(0).stdout
}

fn interface(tool: &str) -> Arc<Interface> {
    static READ: Memo<Arc<Interface>> = Memo::new();
    READ.get(tool, || manifest::read(&manifest_of(tool), &format!("tools.{tool}")).unwrap().into())
}

/// Follows arguments by their types: spells out the shorthands, and notes each variant that it meets.
struct Walk<'a> {
    interface: &'a Interface,
    adts: Adts,
    fixture: &'a dyn Fn(&str) -> Value,
    met: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    fn new(interface: &'a Interface, fixture: &'a dyn Fn(&str) -> Value) -> Self {
        Self { interface, adts: rex::workflow::tool_protocol::adts(interface), fixture, met: BTreeSet::new() }
    }

    fn arguments(&mut self, function: &str, mut arguments: Value) -> Value {
        let found = self.interface.functions.iter().find(|it| *it.name == *function);
        let params = found.unwrap_or_else(|| panic!("there is no function {function}")).params.clone();
        self.met.insert(function.into());
        match arguments.is_array() {
            true => self.value(&mut arguments, &Type::Tuple(params.into_iter().map(|it| it.ty).collect())),
            false => self.value(&mut arguments, &Type::Record(params)),
        }
        arguments
    }

    fn value(&mut self, value: &mut Value, ty: &Type) {
        match (ty, value) {
            (_, Value::Null) => {}
            (Type::Option(item), value) => self.value(value, item),
            (Type::List(item), Value::Array(items)) => items.iter_mut().for_each(|it| self.value(it, item)),
            (Type::Dict(item), Value::Object(items)) => {
                items.values_mut().for_each(|it| self.value(it, item))
            }
            (Type::Tuple(types), Value::Array(items)) => {
                items.iter_mut().zip(types).for_each(|(item, ty)| self.value(item, ty));
            }
            (Type::Record(fields), Value::Object(given)) => fields.iter().for_each(|field| {
                given.get_mut(&*field.name).into_iter().for_each(|it| self.value(it, &field.ty));
            }),
            (Type::Record(_), value) => self.insert_fixture(value, ""),
            (Type::Primitive(Primitive::Hash), value) => self.insert_fixture(value, "/content"),
            (Type::Adt(..), value) => self.variant(value, ty),
            _ => {}
        }
    }

    fn insert_fixture(&self, value: &mut Value, part: &str) {
        if let Some(name) = value.as_str().and_then(|text| text.strip_prefix('@')) {
            *value = (self.fixture)(name).pointer(part).cloned().unwrap_or_default();
        }
    }

    fn variant(&mut self, value: &mut Value, ty: &Type) {
        let Type::Adt(name, _) = ty else { return };
        let variants = self.adts.get(name).unwrap().variants.clone();
        let (tag, payload) = match (&variants[..], value) {
            ([only], value) => (only.name.to_string(), self.with_defaults(value, ty)),
            (_, Value::Object(tagged)) => {
                tagged.iter_mut().next().map(|(tag, it)| (tag.clone(), it)).unwrap()
            }
            (_, value) => (value.as_str().unwrap_or_default().into(), value),
        };
        self.met.insert(format!("{ty}.{tag}"));
        match variants.iter().find(|variant| *variant.name == tag).map(|variant| &variant.args[..]) {
            Some([only]) => self.value(payload, only),
            Some(several) => self.value(payload, &Type::Tuple(several.to_vec())),
            None => panic!("{ty} has no variant {tag:?}"),
        }
    }

    fn with_defaults<'v>(&self, value: &'v mut Value, ty: &Type) -> &'v mut Value {
        let default = self.interface.defaults.iter().find(|(of, _)| of == ty);
        let default =
            default.map(|(_, data)| mapping::encode(data, ty, &self.adts).unwrap().parse().unwrap());
        if let (Value::Object(given), Some(Value::Object(mut all))) = (&mut *value, default) {
            all.append(given);
            *given = all;
        }
        value
    }

    /// Every `Type.Variant` that a value of `ty` can hold.
    fn reachable(&self, ty: &Type, all: &mut BTreeSet<String>) {
        match ty {
            Type::List(item) | Type::Option(item) | Type::Dict(item) => self.reachable(item, all),
            Type::Tuple(items) => items.iter().for_each(|item| self.reachable(item, all)),
            Type::Record(fields) => fields.iter().for_each(|field| self.reachable(&field.ty, all)),
            Type::Adt(name, _) => self.adts.get(name).unwrap().variants.iter().for_each(|variant| {
                if all.insert(format!("{ty}.{}", variant.name)) {
                    variant.args.iter().for_each(|argument| self.reachable(argument, all));
                }
            }),
            _ => {}
        }
    }
}

fn covers_every_variant(bench: &Bench, calls: Vec<(&str, Value)>) {
    let interface = interface(bench.tool);
    let mut walk = Walk::new(&interface, &|_| Value::Null);
    for (function, arguments) in calls {
        walk.arguments(function, arguments);
    }
    let mut all: BTreeSet<_> = interface.functions.iter().map(|function| function.name.to_string()).collect();
    interface
        .functions
        .iter()
        .flat_map(|it| &it.params)
        .for_each(|param| walk.reachable(&param.ty, &mut all));
    let missing: Vec<_> = all.difference(&walk.met).collect();
    assert!(missing.is_empty(), "no case uses {missing:?}");
}

fn matches_its_sheet(bench: &Bench) {
    let mut check = Command::new("python3");
    check.current_dir(repository("tests/tools/sheets")).args([
        "apisheet",
        "check",
        &format!("{}.rex", bench.tool),
    ]);
    piped(&mut check, &manifest_of(bench.tool)).exits(0);
}

/// A variant without arguments may go without docs, since a keyword often says it all.
fn is_documented(bench: &Bench) {
    let interface = interface(bench.tool);
    let mut items = vec![(interface.name.to_string(), &interface.docs)];
    items.extend(interface.functions.iter().map(|function| (function.name.to_string(), &function.docs)));
    for adt in &interface.adts {
        let name = &adt.name.name;
        items.push((name.to_string(), &adt.docs));
        for variant in &adt.variants {
            match &variant.args[..] {
                [] => {}
                [Type::Record(fields)] => {
                    items.extend(fields.iter().map(|it| (format!("{name}.{}", it.name), &it.docs)))
                }
                _ if adt.variants.len() > 1 => {
                    items.push((format!("{name}.{}", variant.name), &variant.docs))
                }
                _ => {}
            }
        }
    }
    let missing: Vec<_> = items.iter().filter(|(_, docs)| docs.is_empty()).map(|(name, _)| name).collect();
    assert!(missing.is_empty(), "no docs on {missing:?}");
}

fn runs_under_the_peer(bench: &Bench) {
    let direct = bench.call("version", json!({}));
    bench.sandbox.write("main.rex", format!("import tools.{} as T; T.version", bench.tool));
    let hosted = Outcome::of(bench.sandbox.command(peer::binary("rex")).args(["run", "main.rex"]));
    assert_eq!(ok(hosted.exits(0).json()), ok(direct));
}
