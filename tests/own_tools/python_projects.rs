//! Python tools that are kept as source: named files, packages, processes and resources.

use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use serde_json::json;

use super::Lab;
use crate::support::{Outcome, Sandbox, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["python": a_package_offers_what_it_imports, a_bad_package_names_its_file, bad_requests_name_their_line];
    trials.extend(images::needed(suite![
        "python": files_have_their_names, a_package_runs, one_file_can_spawn, requests_are_no_part_of_the_key,
        any_amount_may_be_printed, columns_keep_the_order_of_their_class,
    ]));
    trials
}

const FILES: &str = r#"from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
File = Annotated[Path, "File"]
@dataclass
class Indexed:
    data: File
    index: File
def beside(pair: Indexed) -> list[str]:
    return sorted(file.name for file in pair.data.parent.iterdir())
def texts(files: list[File], plain: Path) -> list[str]:
    return [f"{file.name}: {file.read_text()}" for file in files] + [plain.read_text()]
def make(name: str) -> tuple[File, File, File | None, Path]:
    Path(name).write_text("{}")
    Path("empty").mkdir()
    return Path(name), Path("empty"), None, Path(name)
def same(file: File) -> File:
    return file
"#;

fn add_package(sandbox: &Sandbox) {
    let package = repository("tests/own_tools/data/package");
    Outcome::of(sandbox.command("cp").arg("-r").arg(package).arg("tools/lab")).exits(0);
}

fn files_have_their_names() {
    let lab = Lab::with_images(&["python"]);
    lab.sandbox.write("tools/named.py", FILES);
    let workflow = r#"import tools.named as N; import std.file (*); import std.storage (put_string);
        let a = write_text "-a b.txt" "one", b = write_text "-a b.txt" "two", index = write_text "é.idx" "" in
        ( N.beside (N.Indexed { data = a, index }), N.texts [a, b] (put_string "bare"), N.make "out put.json"
        , unwrap (N.same a) == a, N.beside (N.Indexed { data = a, index = b }) )"#;
    let result = lab.run(workflow, &[]).exits(0).json();
    assert_eq!(result[0]["Ok"], json!(["-a b.txt", "é.idx"]));
    assert_eq!(result[1]["Ok"], json!(["-a b.txt: one", "-a b.txt: two", "bare"]));
    let [braces, empty] = ["{}", "{}\t"].map(crate::support::hash_of);
    let file = |name, content, kind| json!({ "name": name, "content": content, "kind": kind });
    assert_eq!(
        result[2]["Ok"],
        json!([file("out put.json", &braces, "Blob"), file("empty", &empty, "Tree"), null, braces])
    );
    assert_eq!((&result[3], &result[4]["Err"]["kind"]), (&json!(true), &json!("InvalidRequest")));
}

fn a_package_offers_what_it_imports() {
    let sandbox = Sandbox::new();
    add_package(&sandbox);
    let docs = sandbox.rex(&["doc", "tools.lab"]).exits(0).stdout;
    for text in [
        "A tool of several files.",
        "greeting",
        "size",
        "Result Size PythonError",
        "bytes: i64",
        "name: String",
    ] {
        assert!(docs.contains(text), "{text}: {docs}");
    }
    assert!(!docs.contains("helper") && !docs.contains("measure"), "{docs}");
    sandbox.rex(&["tools", "install", "tools/lab"]).exits(2).says("only one file can be installed");
}

fn a_bad_package_names_its_file() {
    let refused = |change: &dyn Fn(&Sandbox), text: &str| {
        let sandbox = Sandbox::new();
        add_package(&sandbox);
        change(&sandbox);
        sandbox.run("import tools.lab; 1", &[]).exits(2).says(text);
    };
    let twin = "@dataclass\nclass Size:\n  x: int\ndef greeting(a: Size) -> int: ...";
    for (file, source, text) in [
        ("extra.py", "\ndef f(:", "lab/extra.py:2: syntax error"),
        ("text.py", "\n\ndef greeting(x) -> int: ...", "lab/text.py:3: parameter `x` of `greeting`"),
        (
            "shapes/__init__.py",
            "@dataclass\nclass Size:\n  x: set",
            "shapes/__init__.py:3: field `x` of `Size`",
        ),
        (
            "shapes/__init__.py",
            "from ..work import shapes\nfrom . import Size",
            "`shapes.Size` has no counterpart",
        ),
        ("text.py", twin, "have one name in Rex"),
        ("text.py", "def greeting(a: Annotated[list[Path], 'File']) -> int: ...", "is not a `Path`"),
    ] {
        refused(&|sandbox| _ = sandbox.write(format!("tools/lab/{file}"), source), text);
    }
    let link =
        |sandbox: &Sandbox| symlink(sandbox.write("diary", ""), sandbox.path("tools/lab/data")).unwrap();
    refused(&link, "lab/data is a link that leads out of the package");
    let large = |sandbox: &Sandbox| {
        std::fs::File::create(sandbox.path("tools/lab/data")).unwrap().set_len(1 << 40).unwrap()
    };
    refused(&large, "past 10000 files or 64 MiB");
}

fn bad_requests_name_their_line() {
    let sandbox = Sandbox::new();
    for (source, text) in [
        ("# rex-resources: gpus=1", "\"gpus=1\" is not like cpus=8"),
        ("# rex-resources: memory=6", "the job's memory is \"6\""),
        ("# rex-resources: cpus=0", "the job's cpus is 0"),
        ("# rex-resource: cpus=2", "there is no comment `rex-resource`"),
        ("x = 1  # rex-resources: cpus=2", "`rex-resources` belongs to a function"),
        ("# rex-resources: cpus=2\ndef _g(): ...", "`rex-resources` does nothing for `_g`"),
    ] {
        sandbox.write("tools/mine.py", format!("def f() -> int: ...\n{source}\n"));
        sandbox.run("import tools.mine; 1", &[]).exits(2).says(&format!("mine.py:2: {text}"));
    }
}

fn a_package_runs() {
    let lab = Lab::with_images(&["python"]);
    add_package(&lab.sandbox);
    let workflow = r#"import tools.lab as L; import std.file (*);
        (L.greeting, L.size (write_text "a.txt" "four"), L.squares [2, 3] None, L.squares [4] (Some "hunter2"))"#;
    let expected = json!([{ "Ok": "hello\n" }, { "Ok": { "name": "a.txt", "bytes": 4 } }, { "Ok": [4, 9] }, { "Ok": [16] }]);
    assert_eq!(lab.run(workflow, &[]).exits(0).json(), expected);

    let greet = || lab.run("import tools.lab as L; L.greeting", &[]);
    lab.sandbox.write("tools/lab/__pycache__/text.pyc", "stale");
    greet().exits(0).says("1 cached");
    lab.sandbox.write("tools/lab/greeting.txt", "edited");
    assert_eq!(greet().exits(0).json()["Ok"], "edited");
    std::fs::remove_file(lab.sandbox.path("tools/lab/greeting.txt")).unwrap();
    let message = greet().exits(3).json()["Err"]["message"].to_string();
    assert!(message.contains("FileNotFoundError") && message.contains("(lab/text.py, line 7)"), "{message}");
}

fn one_file_can_spawn() {
    let lab = Lab::with_images(&["python"]);
    let source = "from concurrent.futures import ProcessPoolExecutor\nfrom multiprocessing import get_context\n\
                  def double(n: int) -> int: return 2 * n\n\
                  def doubles(how: str) -> list[int]:\n  with ProcessPoolExecutor(2, get_context(how)) as pool:\n    \
                  return list(pool.map(double, [1, 2]))\n";
    // A file may have the name of a module that it uses.
    lab.sandbox.write("tools/multiprocessing.py", source);
    let workflow = r#"import tools.multiprocessing as M; map (\how -> unwrap (M.doubles how)) ["spawn", "forkserver", "fork"]"#;
    assert_eq!(lab.run(workflow, &[]).exits(0).json(), json!([[2, 4], [2, 4], [2, 4]]));
}

fn requests_are_no_part_of_the_key() {
    let lab = Lab::with_images(&["python"]);
    let granted = |request: &str, flags: &[&str]| {
        let body = "  return int(os.environ['REX_CPUS']), int(os.environ['REX_MEMORY_MB'])";
        let source = format!(
            "# rex-resources: memory=200M time=1h\n\nimport os\ndef a() -> tuple[int, int]:\n{body}\n\
             # rex-resources: {request}\n# Asks for its own.\ndef b() -> tuple[int, int]:\n{body}\n\
             def c() -> str: return '# rex-resources: text'\n"
        );
        lab.sandbox.write("tools/mine.py", source);
        lab.run("import tools.mine as M; (unwrap M.a, unwrap M.b, unwrap M.c)", flags).exits(0).json()
    };
    let cpus = std::thread::available_parallelism().unwrap().get().min(2);
    let first = granted("cpus=2, memory=300M", &[]);
    assert_eq!(first, json!([[1, 200], [cpus, 300], "# rex-resources: text"]));
    assert_eq!(granted("memory=400M", &[]), first);
    assert_eq!(granted("memory=400M", &["--no-cache"])[1], json!([1, 400]));
}

fn any_amount_may_be_printed() {
    let lab = Lab::with_images(&["python"]);
    let source = "import os\ndef loud() -> int:\n  print('x' * 20_000_000)\n  return os.system('head -c 20000000 /dev/zero')\n";
    lab.sandbox.write("tools/mine.py", source);
    assert_eq!(lab.run("import tools.mine as M; M.loud", &[]).exits(0).json(), json!({ "Ok": 0 }));
}

fn columns_keep_the_order_of_their_class() {
    let lab = Lab::with_images(&["python"]);
    let class = "from dataclasses import dataclass\n@dataclass\nclass Fit:\n  sensor: str\n  level: int\n";
    lab.sandbox.write("tools/mine.py", format!("{class}def fit() -> Fit:\n  return Fit('a', 2)\n"));
    let table = |rest: &str| {
        lab.run(&format!("import std.table (write_plain_tsv); import tools.mine as M;\n{rest}"), &[])
            .exits(0)
            .json()
    };
    assert_eq!(table("write_plain_tsv [unwrap M.fit]"), "sensor\tlevel\na\t2\n");
    let own =
        "type Row = { level: i64, sensor: String };\nwrite_plain_tsv [{ level = 1, sensor = \"b\" } is Row]";
    assert_eq!(table(own), "level\tsensor\n1\tb\n");
}
