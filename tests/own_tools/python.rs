//! `rex tools new NAME --python FILE`.

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rex::workflow::Script;
use rex::workflow::script::Language;
use serde_json::{Value, json};

use super::Lab;
use crate::support::{Outcome, Sandbox, images, peer, suite, trial};

const SAMPLE: &str = include_str!("data/sample.py");

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["python": types_and_docs_come_from_the_source, reading_runs_nothing, any_text_is_read_safely,
 all_is_followed, only_literals_are_defaults, deep_source_is_refused];
    trials.extend(refusals());
    let mut running = suite![
        "python": files_and_folders_go_in_and_out, an_edit_reruns_and_a_repeat_does_not, windows_files_work,
        large_arguments_pass, passwords_are_not_recorded, no_spelling_of_a_secret_leaks,
        compact_python_is_called_rightly, an_image_can_be_chosen, a_missing_image_names_the_command,
    ];
    running.extend(calls().chain(failures()).chain(peer::needed(suite!["python": runs_under_the_peer])));
    trials.extend(images::needed(running));
    trials
}

fn install(sandbox: &Sandbox, source: &str) -> Outcome {
    sandbox.write("tool.py", source);
    sandbox.rex(&["tools", "new", "sample", "--python", "tool.py", "--force"])
}

fn lab(source: &str) -> Lab {
    let lab = Lab::with_images(&["python"]);
    install(&lab.sandbox, source).exits(0);
    lab
}

fn line_of(text: &str) -> usize {
    SAMPLE.lines().position(|line| line.contains(text)).unwrap() + 1
}

fn calls() -> impl Iterator<Item = Trial> {
    let leaf = json!({ "label": "x", "type_": "leaf", "children": [] });
    let options = json!({ "scale": 2, "unit": "é", "tags": [] });
    let cases = [
        ("scalars", json!([i64::MAX - 1, 3, "ß\"", false]), json!([i64::MAX, 1.5, "'SS\"'", true])),
        ("containers", json!([{ "a": [1, 2.5], "": [] }, [10]]), json!({ "a": 13.5, "": null })),
        ("grow", json!({ "tree": leaf }), json!({ "label": "1", "type_": "leaf", "children": [leaf] })),
        (
            "describe",
            json!([options, { "name": "n" }, { "start": 2, "end": 9 }]),
            json!({ "name": "2.0 é ['name'] 7", "note": null }),
        ),
        ("later", json!([21]), json!(42)),
        ("noisy", json!([]), json!([])),
        ("identity", json!([]), json!([65532, false])),
    ];
    cases.into_iter().map(|(function, arguments, expected)| {
        trial(format!("python::calls_{function}"), move || {
            assert_eq!(lab(SAMPLE).execute("sample", function, arguments), json!({ "Ok": expected }));
        })
    })
}

fn failures() -> impl Iterator<Item = Trial> {
    let raised = |how, text, at| ("fails", how, "ProcessFailed", text, json!(line_of(at)));
    let refused = |which, text| ("lies", which, "UnexpectedOutput", text, Value::Null);
    let cases = [
        raised(
            "seven",
            "ValueError: invalid literal for int() with base 10: 'seven' (line ",
            "return int(text)",
        ),
        raised("exit", "SystemExit: 0", "sys.exit(0)"),
        ("fails", "vanish", "UnexpectedOutput", "exited before the function returned", Value::Null),
        ("fails", "abort", "ProcessFailed", "ended by signal 6", Value::Null),
        refused("bool", "the result[0] must be int, and is bool"),
        refused("huge", "does not fit in 64 bits"),
        refused("nan", "the result[1] is not finite"),
        refused("text", "must be float, and is str"),
        refused("missing", "the result[2] lacks 'name'"),
        refused("extra", "undeclared key 'other'"),
        refused("surrogate", "not Unicode"),
        refused("absent", "the path 'nowhere', which cannot be stored"),
        refused("device", "not a regular file"),
    ];
    cases.into_iter().map(|(function, how, kind, text, line)| {
        trial(format!("python::{function}_{how}"), move || {
            let error = &lab(SAMPLE).execute("sample", function, json!([how]))["Err"];
            assert_eq!((&error["kind"], &error["line"]), (&json!(kind), &line), "{error}");
            assert!(error["message"].as_str().unwrap().contains(text), "{error}");
        })
    })
}

fn refusals() -> impl Iterator<Item = Trial> {
    let cases = [
        (
            "bare_parameter",
            "\ndef f(a: int, b) -> int: ...",
            "tool.py:2: parameter `b` of `f` has no annotation",
        ),
        ("bare_result", "def f(a: int): ...", "the result of `f` has no annotation"),
        (
            "set",
            "def f(a: set[int]) -> int: ...",
            "parameter `a` of `f` has an unsupported annotation: `set[int]`",
        ),
        ("bare_list", "def f(a: list) -> int: ...", "`list` must say what it holds"),
        ("number_keys", "def f() -> dict[int, str]: ...", "has keys that are not `str`"),
        ("union", "def f(a: int | str) -> int: ...", "`int | str` is a union"),
        ("stars", "def f(*rest: int) -> int: ...", "parameter `*rest: int` of `f` has no fixed name"),
        ("plain_class", "class C: ...\ndef f(c: C) -> int: ...", "`C` is not a dataclass"),
        ("field", "@dataclass\nclass C:\n  x: bytes\ndef f(c: C) -> int: ...", "tool.py:3: field `x` of `C`"),
        ("endless_alias", "A = list[A]\ndef f(a: A) -> int: ...", "alias of itself"),
        ("open_bracket", "def f() -> int:\n  return (1,\n", "tool.py:2: syntax error"),
        (
            "half_a_sum",
            "def f() -> int:\n  return 1 +\n\nx = 1\n",
            "tool.py:2: syntax error: Expected an expression",
        ),
        ("bad_indent", "def f() -> int:\n    x = 1\n  return x\n", "tool.py:3: syntax error"),
        ("python_2", "def f() -> int:\n  print 'x'\n", "tool.py:2: syntax error"),
        (
            "stray_return",
            "def f() -> int: ...\nreturn 1",
            "tool.py:2: syntax error: `return` is outside any function",
        ),
        (
            "stray_break",
            "for x in []:\n  def f() -> int: break",
            "tool.py:2: syntax error: `break` is outside any loop",
        ),
        ("repeated_parameter", "def f(µ: int, μ: int) -> int: ...", "two parameters are called `μ`"),
        ("one_rex_name", "def f(type: int, type_: int) -> int: ...", "have one name in Rex"),
        ("computed_all", "def f() -> int: ...\n__all__ = [n for n in dir()]", "tool.py:2: `__all__` must be"),
        ("conditional_all", "__all__ = []\nif x:\n  __all__ += ['f']", "tool.py:3: `__all__` must be"),
        ("nothing_public", "def _f() -> int: ...\ndef main(): ...", "has no public function"),
    ];
    cases.into_iter().map(|(name, source, text)| {
        trial(format!("python::refuses_{name}"), move || {
            let sandbox = Sandbox::new();
            install(&sandbox, source).exits(2).says(text);
            assert_eq!(std::fs::read_dir(sandbox.path("tools")).unwrap().count(), 0);
        })
    })
}

fn types_and_docs_come_from_the_source() {
    let sandbox = Sandbox::new();
    install(&sandbox, SAMPLE).exits(0);
    let tool = || sandbox.command(sandbox.path("tools/rex-tool-sample"));
    let help = Outcome::of(tool().arg("--help")).exits(0).stdout;
    for signature in [
        "scalars(whole: i64, real: f64, text: String, truth: Bool) -> Result (i64, f64, String, Bool) PythonError",
        "containers(table: Dict (List f64), extra: Option (List i64)) -> Result (Dict (Option f64)) PythonError",
        "unpack(folder: Hash) -> Result (List Hash, Hash) PythonError",
        "noisy() -> Result () PythonError",
    ] {
        assert!(help.contains(signature), "{help}");
    }
    assert!(!help.contains("_parse") && !help.contains("size"), "{help}");

    let manifest = Outcome::of(tool().arg("manifest")).exits(0).json();
    let bundle = &manifest["typeBundle"];
    assert_eq!(bundle["docs"], "Functions of every supported shape.\n\nThe second paragraph.");
    assert_eq!(
        bundle["values"]["scalars"][0]["docs"],
        "Changes each a little.\n\nSays \"how\" here:\n    indented"
    );
    let node = bundle["adts"].as_array().unwrap().iter().find(|adt| adt["name"] == "Node").unwrap();
    assert_eq!(node["variants"][0]["args"][0]["fields"][1]["docs"], "A word that Rex reserves.");
    let default =
        manifest["defaults"].as_array().unwrap().iter().find(|it| it["type"]["name"] == "Options").unwrap();
    assert_eq!(default["value"], json!({ "scale": -1.5, "unit": "mm", "tags": [], "limit": null }));
}

fn reading_runs_nothing() {
    let sandbox = Sandbox::new();
    let marker = sandbox.path("ran");
    install(&sandbox, &format!("open({marker:?}, 'w')\nimport absent\ndef f() -> int: ...\n")).exits(0);
    sandbox.run("import tools.sample as S; 1", &[]).exits(0);
    assert!(!marker.exists());
}

fn any_text_is_read_safely() {
    let cut = (0..SAMPLE.len(), 0..40usize, "[\"'(){}\\[\\]\\\\:,|=#f é\n]{0,4}");
    let check = |(at, length, insert): (usize, usize, String)| {
        let source = format!("{}{insert}{}", &SAMPLE[..at], &SAMPLE[(at + length).min(SAMPLE.len())..]);
        let script = Script::new("any", Language::Python, "f.py".into(), source);
        match script.link() {
            Ok(module) => {
                prop_assert!(rex::workflow::tool_protocol::manifest::write(&module.interface).is_ok())
            }
            Err(error) => prop_assert!(error.message().starts_with("f.py"), "{error}"),
        }
        Ok(())
    };
    TestRunner::deterministic().run(&cut, check).unwrap();
}

fn files_and_folders_go_in_and_out() {
    let lab = lab(SAMPLE);
    lab.sandbox.write("in/b.txt", "beta");
    lab.sandbox.write("in/a b.txt", "alpha");
    let workflow = "import tools.sample as S;
        fn main (folder: Hash) -> { loud: List Hash, made: Hash } =
            match unwrap (S.unpack folder) with {
                case (files, made) -> { loud = map (\\file -> unwrap (S.shout file)) files, made = made };
            };";
    lab.run(workflow, &["--input", "folder=@in", "--out", "out"]).exits(0);
    let written =
        ["loud/1.txt", "loud/2.txt", "made/deep/names"].map(|path| lab.read(&format!("out/{path}")));
    assert_eq!(written, ["ALPHA", "BETA", "a b.txt b.txt"]);
}

fn an_edit_reruns_and_a_repeat_does_not() {
    let source = |offset: u32| {
        format!("import time\ndef now() -> tuple[int, int]:\n  return time.time_ns(), {offset}\n")
    };
    let lab = lab(&source(1));
    let now = || lab.run("import tools.sample as S; S.now", &[]).exits(0).json()["Ok"].clone();
    let first = now();
    assert_eq!(
        (now(), lab.execute("sample", "now", json!([]))["Ok"].clone()),
        (first.clone(), first.clone())
    );
    install(&lab.sandbox, &source(2)).exits(0);
    assert!(now()[1] == 2 && now()[0] != first[0]);
}

fn windows_files_work() {
    let lab = lab(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")));
    assert_eq!(lab.execute("sample", "fails", json!(["x"]))["Err"]["line"], line_of("return int(text)"));
}

fn large_arguments_pass() {
    let table = json!({ "many": vec![0.5; 100_000] });
    assert_eq!(lab(SAMPLE).execute("sample", "containers", json!([table, null]))["Ok"]["many"], 50_000.0);
}

fn passwords_are_not_recorded() {
    let lab = lab("from typing import TypedDict\nclass Login(TypedDict):\n  api_key: str\n\
                   def a(user_password: str) -> int: return len(user_password)\n\
                   def b(login: Login) -> int: return len(login['api_key'])\n\
                   def c(label: str) -> int: return len(label)\n");
    let workflow =
        r#"import tools.sample as S; [S.a "hunter2", S.b (S.Login { api_key = "hunter22" }), S.c "shown"]"#;
    assert_eq!(lab.run(workflow, &[]).exits(0).json(), json!([{ "Ok": 7 }, { "Ok": 8 }, { "Ok": 5 }]));
    let search = |text| Outcome::of(lab.sandbox.command("grep").args(["-r", text, "store"]));
    search("shown").exits(0);
    search("hunter2").exits(1);
}

fn no_spelling_of_a_secret_leaks() {
    let lab = lab("import os, urllib.parse\n\
                   def a(password: str) -> int: raise ValueError(password.encode())\n\
                   def b(password: str) -> int: raise ValueError('db://me:' + urllib.parse.quote(password))\n\
                   def c(token: str) -> int: return int(token * 30)\n\
                   def d(token: str) -> int: raise ValueError(token.strip())\n\
                   def e(password: str) -> int: print(password.encode()); return os.system(f'echo {password[4:]} >&2')\n\
                   def f(passwords: list[str]) -> int: return len(passwords)\n");
    let workflow = r#"import tools.sample as S;
        fn main (p: String) -> List (Result i64 S.PythonError) = [S.a p, S.b p, S.c p, S.d (p + "\n"), S.e p, S.f [p]];"#;
    let outcome = lab.run(workflow, &["--input", "p=Grün-Hunter22", "--progress", "plain"]).exits(0);
    let result = outcome.json();
    assert_eq!(result[0]["Err"]["message"], "ValueError: b'<secret>' (line 2)");
    assert_eq!(result[1]["Err"]["message"], "ValueError: db://me:<secret> (line 3)");
    assert_eq!((&result[4]["Ok"], &result[5]["Ok"]), (&json!(0), &json!(1)));
    assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("Hunter"), "{outcome:?}");
    Outcome::of(lab.sandbox.command("grep").args(["-r", "Hunter", "store"])).exits(1);
}

fn compact_python_is_called_rightly() {
    let lab = lab("from dataclasses import dataclass as record\nfrom typing import ClassVar\n\
                   @record\nclass P: x: int; y: float; count: 'ClassVar[int]' = 0\n\
                   class Q(P): note: str = 'not a field'\n\
                   def f(q: Q, µ: float, key: str = (lambda a, b: a)('', ':')) -> P: return P(q.x, q.y * µ)\n");
    let result = lab.run(r#"import tools.sample as S; S.f (S.Q { x = 1, y = 1.5 }) 2.0 """#, &[]);
    assert_eq!(result.exits(0).json(), json!({ "Ok": { "x": 1, "y": 3.0 } }));
}

fn manifest(source: &str) -> Value {
    let sandbox = Sandbox::new();
    install(&sandbox, source).exits(0);
    Outcome::of(sandbox.command(sandbox.path("tools/rex-tool-sample")).arg("manifest")).exits(0).json()
}

fn all_is_followed() {
    let functions = "def a() -> int: ...\ndef b() -> int: ...\ndef _c() -> int: ...\n";
    for (statements, offered) in [
        ("__all__ = ['a']\n__all__ += ['_c']", &["_c", "a"][..]),
        ("__all__ = 'a', 'b'", &["a", "b"]),
        ("__all__: list[str] = ['a'] + ['b']; __all__.remove('a'); __all__.append('_c')", &["_c", "b"]),
        ("__all__ = []\n__all__.extend(('b',))\n__all__ = [*__all__, 'a']", &["a", "b"]),
        ("del a", &["b"]),
    ] {
        let manifest = manifest(&format!("{functions}{statements}\n"));
        let found = Vec::from_iter(manifest["typeBundle"]["values"].as_object().unwrap().keys());
        assert_eq!(found, offered, "{statements}");
    }
}

fn only_literals_are_defaults() {
    for (field, expected) in [
        ("str = f'{1 + 1} mm'", Value::Null),
        ("str = 'a' + 'b'", Value::Null),
        ("str = b'a'", Value::Null),
        (r"str = '\ud800'", Value::Null),
        (r"str = '\u00b5\x41' r'\n' '\N{DEGREE SIGN}'", json!("µA\\n°")),
        ("int = -0x1_0", json!(-16)),
        ("float = .5", json!(0.5)),
        ("tuple[int, str] = 1, 'a'", json!([1, "a"])),
        ("dict[str, list[int]] = field(default_factory=lambda: {'a': [1]})", json!({ "a": [1] })),
    ] {
        let manifest = manifest(&format!("@dataclass\nclass C:\n  x: {field}\ndef f(c: C) -> int: ...\n"));
        let default =
            manifest["defaults"].as_array().into_iter().flatten().find(|it| it["type"]["name"] == "C");
        assert_eq!(default.map_or(Value::Null, |it| it["value"]["x"].clone()), expected, "{field}");
    }
}

fn deep_source_is_refused() {
    for (before, after) in [("(", ",)"), ("-", ""), ("", "+1"), ("", ".a"), ("lambda: ", "")] {
        let source =
            |depth| format!("x = {}y{}\ndef f() -> int: ...\n", before.repeat(depth), after.repeat(depth));
        install(&Sandbox::new(), &source(1900)).exits(0);
        install(&Sandbox::new(), &source(50_000)).exits(2).says("tool.py:1: syntax error");
    }
}

fn an_image_can_be_chosen() {
    let lab = Lab::with_images(&["python"]);
    let image = images::built(&["arrays", "--package", "python3-numpy", "--provider", &lab.provider]);
    lab.sandbox
        .write("a.py", "import numpy\ndef steps(n: int) -> list[float]:\n  return numpy.arange(n) / 2\n");
    // By its ID, and by having the image's name.
    lab.rex(&["tools", "new", "pinned", "--python", "a.py", "--image", &image]).exits(0);
    lab.rex(&["tools", "new", "arrays", "--python", "a.py"]).exits(0);
    for tool in ["pinned", "arrays"] {
        assert_eq!(lab.execute(tool, "steps", json!([3])), json!({ "Ok": [0.0, 0.5, 1.0] }));
    }
    lab.rex(&["tools", "new", "plain", "--python", "a.py"]).exits(0);
    let error = &lab.execute("plain", "steps", json!([3]))["Err"];
    assert_eq!(error["message"], "ModuleNotFoundError: No module named 'numpy' (line 1)");
    lab.rex(&["tools", "new", "tagged", "--python", "a.py", "--image", "python:3"])
        .exits(2)
        .says("docker image inspect");
}

fn a_missing_image_names_the_command() {
    let lab = lab("# rex-packages: python3-yaml\ndef f() -> int: ...\n");
    lab.run("import tools.sample as S; S.f", &[]).exits(1).says("`rex setup sample`");
}

fn runs_under_the_peer() {
    // The peer cannot load a type that mentions itself.
    let lab = lab(&SAMPLE.replace("def grow", "def _grow"));
    lab.sandbox.write("main.rex", "import tools.sample as S; (S.later 4, (default is S.Options).unit)");
    let mut peer = lab.sandbox.command(peer::binary("rex"));
    assert_eq!(Outcome::of(peer.args(["run", "main.rex"])).exits(0).json(), json!([{ "Ok": 8 }, "mm"]));
}
