//! The folder `tools/` beside a workflow, tools that are kept as source, and `rex setup WORKFLOW.rex`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::Lab;
use crate::support::{Outcome, REX, Sandbox, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "projects": a_run_needs_trust_and_reading_does_not, a_named_directory_needs_no_trust,
        the_folder_of_rex_holds_no_source_tools, an_executable_does_not_count, a_taken_name_is_refused,
        only_plain_source_is_read, bad_recipes_name_their_line, a_bad_workflow_earns_no_trust,
    ];
    trials.extend(images::needed(suite![
        "projects": trust_is_for_one_folder, an_edit_takes_effect_at_once, an_image_belongs_to_its_recipe,
        nothing_comes_by_name, setup_links_the_bundled_tools, tool_errors_become_failures,
    ]));
    trials
}

const SHELL: &str = r#"import std.job (*);
/// What a script prints.
pub fn sh (script: String) -> Result String ToolError = run_for_text "sh" [Arg "-c", Arg script];
pub fn number() -> i64 = 1;
"#;

/// Writes the project `folder`, whose workflow is `body`, and whose tool `ngs` begins with `comment`.
fn project(sandbox: &Sandbox, folder: &str, comment: &str, body: &str) {
    sandbox.write(format!("{folder}/tools/ngs.rex"), format!("{comment}\n{SHELL}"));
    sandbox.write(format!("{folder}/main.rex"), format!("import tools.ngs as N;\n{body}"));
}

impl Lab {
    fn rex_in(&self, folder: &str, arguments: &[&str]) -> Outcome {
        let mut command = self.sandbox.command(REX);
        Outcome::of(
            command
                .current_dir(self.sandbox.path(folder))
                .env("REX_PROVIDER", &self.provider)
                .args(arguments),
        )
    }

    fn listed(&self, folder: &str, tool: &str) -> Value {
        let rows = self.rex_in(folder, &["tools", "list", "--json"]).exits(0).json();
        rows.as_array().unwrap().iter().find(|row| row["name"] == tool).unwrap().clone()
    }
}

fn a_run_needs_trust_and_reading_does_not() {
    let lab = Lab { sandbox: Sandbox::new(), provider: "native".into() };
    project(&lab.sandbox, "a study", "", "fn main (data: Hash) -> i64 = N.number;");
    lab.sandbox.write("a study/lib/part.rex", "import tools.ngs as N; pub fn one() -> i64 = N.number;");
    for flags in [&[][..], &["--dry-run"]] {
        lab.rex(&[&["run", "a study/main.rex", "--input", "data=@absent"], flags].concat())
            .exits(2)
            .says("the folder a study/tools is not trusted")
            .says("`rex setup 'a study/main.rex'`");
    }
    lab.rex_in("a study", &["eval", "import tools.ngs as N; N.number"]).exits(2).says("`rex setup .`");
    assert_eq!(lab.listed("a study", "ngs")["help"], "read them, then run `rex setup .`");

    lab.rex(&["check", "a study/main.rex"]).exits(0);
    lab.rex(&["check", "--module", "a study/lib/part.rex"]).exits(0);
    assert!(lab.rex_in("a study", &["doc", "tools.ngs"]).exits(0).stdout.contains("What a script prints."));
    assert!(!lab.sandbox.path("config").exists());
}

fn a_named_directory_needs_no_trust() {
    let sandbox = Sandbox::new();
    project(&sandbox, "a", "", "N.number");
    assert_eq!(sandbox.rex(&["--tool-dir", "a/tools", "run", "a/main.rex"]).exits(0).json(), 1);
    sandbox.rex(&["--tool-dir", "a/tools", "tools", "remove", "ngs"]).exits(2).says("delete it yourself");
    sandbox.rex(&["--tool-dir", "a/tools", "tools", "install", "a/tools/ngs.rex"]).exits(2).says("already");
}

fn the_folder_of_rex_holds_no_source_tools() {
    let sandbox = Sandbox::new();
    sandbox.write("downloads/ngs.rex", SHELL);
    sandbox.write("downloads/main.rex", "import tools.ngs as N; N.number");
    Outcome::of(sandbox.command("cp").args([REX, "downloads/rex"])).exits(0);
    let mut rex = sandbox.command(sandbox.path("downloads/rex"));
    Outcome::of(rex.env_remove("REX_TOOL_DIR").args(["run", "downloads/main.rex"]))
        .exits(2)
        .says("not installed");
}

fn an_executable_does_not_count() {
    let sandbox = Sandbox::new();
    sandbox.write("a/main.rex", "import tools.ngs; 1");
    let marker = sandbox.path("started");
    let program = sandbox.write("a/tools/rex-tool-ngs", format!("#!/bin/sh\ntouch {marker:?}\n"));
    fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    for command in ["check", "setup", "run"] {
        sandbox.rex(&[command, "a/main.rex"]).exits(2).says("only source files count");
    }
    assert!(!marker.exists());
}

fn a_taken_name_is_refused() {
    let sandbox = Sandbox::new();
    let check = || sandbox.rex(&["check", "a/main.rex"]);
    project(&sandbox, "a", "", "N.number");
    // A copy of the same text is the same tool, until the text changes.
    sandbox.rex(&["tools", "install", "a/tools/ngs.rex"]).exits(0);
    sandbox.rex(&["run", "a/main.rex"]).exits(0);
    project(&sandbox, "a", "// edited", "N.number");
    check().exits(2).says("a/tools/ngs.rex may not take the name of").says("rex tools remove ngs");
    sandbox.rex(&["tools", "remove", "ngs"]).exits(0);
    check().exits(0);

    let installed = sandbox.write("tools/ngs.rex", SHELL);
    check().exits(2).says("may not take the name of the installed tool");
    fs::remove_file(installed).unwrap();
    sandbox.write("a/tools/ngs.py", "def f() -> int: ...");
    check().exits(2).says("a/tools/ngs.rex and a/tools/ngs.py are both the tool `ngs`");
    sandbox.write("a/tools/qpdf.rex", SHELL);
    sandbox.write("a/main.rex", "import tools.qpdf; 1");
    check().exits(2).says("may not take the name of a bundled tool");
}

fn only_plain_source_is_read() {
    let sandbox = Sandbox::new();
    let (check, tool) = (|| sandbox.rex(&["check", "a/main.rex"]).exits(2), sandbox.path("a/tools/ngs.rex"));
    project(&sandbox, "a", "", "N.number");
    fs::set_permissions(&tool, Permissions::from_mode(0o666)).unwrap();
    check().says("everyone can write to a/tools/ngs.rex");
    fs::remove_file(&tool).unwrap();
    symlink(sandbox.write("diary", "dear diary"), &tool).unwrap();
    assert!(!check().says("a link to something other than a .rex file").stderr.contains("dear"));
    fs::remove_file(&tool).unwrap();
    Outcome::of(sandbox.command("mkfifo").arg(&tool)).exits(0);
    check().says("is not a regular file");
}

fn bad_recipes_name_their_line() {
    let sandbox = Sandbox::new();
    for (comment, fault) in [
        ("// rex-packages: bwa --force", "\"--force\" is not the name of a Debian package"),
        ("// rex-packages: bwa=$(id)", "\"bwa=$(id)\" is not the name"),
        ("// rex-packages: bash-", "\"bash-\" is not the name"),
        ("//rex-package: bwa", "there is no comment `rex-package`"),
    ] {
        project(&sandbox, "a", &format!("// Reads.\n{comment}"), "1");
        sandbox.rex(&["check", "a/main.rex"]).exits(2).says(&format!("a/tools/ngs.rex:2: {fault}"));
    }
    project(&sandbox, "a", "\u{feff}// rex-packages: g++, samtools=1:1.21~rc1-1+b2\r", "1");
    sandbox.rex(&["check", "a/main.rex"]).exits(0);
}

fn a_bad_workflow_earns_no_trust() {
    let sandbox = Sandbox::new();
    project(&sandbox, "a", "", "N.absent");
    sandbox.rex(&["setup", "a/main.rex"]).exits(2).says("absent");
    sandbox.rex(&["setup", "a/other.rex"]).exits(2).says("cannot read a/other.rex");
    sandbox.rex(&["setup", "a/main.rex", "qpdf"]).exits(2).says("by itself");
    assert!(!sandbox.path("config").exists());
}

fn trust_is_for_one_folder() {
    let lab = Lab::with_images(&["base"]);
    for folder in ["a", "b"] {
        project(&lab.sandbox, folder, "", r#"N.sh "echo b a | tr ' ' '\\n' | sort | awk 'NR == 1'""#);
    }
    assert!(lab.rex_in("a", &["doctor"]).exits(0).stdout.contains("tools is not trusted"));
    lab.rex(&["setup", "a/main.rex"]).exits(0).says("a/tools/ngs.rex runs in Debian 13").says("trusted");
    assert!(lab.rex_in("a", &["doctor"]).exits(0).stdout.contains("is tools/ngs.rex, with the image"));
    assert_eq!(lab.rex_in("a", &["run", "main.rex"]).exits(0).json(), json!({ "Ok": "a\n" }));
    symlink("a/main.rex", lab.sandbox.path("link.rex")).unwrap();
    lab.rex(&["run", "link.rex"]).exits(0);
    lab.rex(&["run", "b/main.rex"]).exits(2).says("`rex setup b/main.rex`");

    lab.rex_in("b", &["setup", "ngs"]).exits(2).says("rex setup WORKFLOW.rex");
    lab.sandbox.write("b/tools/plot.py", "print('a script, and no tool')");
    let set_up = lab.rex_in("b", &["setup", "."]).exits(0);
    assert!(set_up.stdout.contains("cannot be imported") && !set_up.stderr.contains("plot.py"), "{set_up:?}");
    lab.rex(&["setup", "--distrust", "a/main.rex"]).exits(0);
    lab.rex(&["run", "a/main.rex"]).exits(2).says("is not trusted");
    lab.rex(&["run", "b/main.rex"]).exits(0);
}

fn an_edit_takes_effect_at_once() {
    let lab = Lab::with_images(&["base", "python"]);
    let write = |number: i64| {
        lab.sandbox.write("a/tools/ngs.rex", SHELL.replace("= 1", &format!("= {number}")));
        lab.sandbox.write("a/tools/stats.py", format!("def number() -> int:\n  return {number}\n"));
    };
    write(1);
    lab.sandbox
        .write("a/main.rex", "import tools.ngs as N; import tools.stats as S; [N.number, unwrap S.number]");
    lab.rex(&["setup", "a/main.rex"]).exits(0).says("a/tools/stats.py runs in Debian 13 with python3");
    for number in [1, 2] {
        write(number);
        assert_eq!(lab.rex(&["run", "a/main.rex"]).exits(0).json(), json!([number, number]));
    }
}

fn an_image_belongs_to_its_recipe() {
    let lab = Lab::with_images(&["base"]);
    let (probe, run) =
        (r#"N.sh "command -v tree || echo none""#, |folder| lab.rex_in(folder, &["run", "main.rex"]));
    project(&lab.sandbox, "a", "// rex-packages: tree sed", probe);
    project(&lab.sandbox, "b", "", probe);
    lab.rex(&["setup", "a/main.rex"]).exits(0).says("runs in Debian 13 with sed tree");
    lab.rex(&["setup", "b/main.rex"]).exits(0);
    assert_eq!(
        [run("a"), run("b")].map(|it| it.exits(0).json()["Ok"].clone()),
        ["/usr/bin/tree\n", "none\n"]
    );
    lab.rex(&["image", "export", "a.tar", "a/main.rex"]).exits(0).says("reading recipe-");

    // One recipe is one image, however it is written and whoever asks.
    project(&lab.sandbox, "b", "// rex-packages: sed\n// rex-packages: tree, sed", probe);
    assert!(!lab.rex(&["setup", "b/main.rex"]).exits(0).stderr.contains("building"));
    run("b").exits(0).says("cached");

    // The changed tool is called last, and still nothing runs.
    lab.sandbox.write("a/tools/first.rex", SHELL);
    let both = r#"import tools.first as F; N.sh (unwrap (F.sh "echo true"))"#;
    project(&lab.sandbox, "a", "// rex-packages: tree sed ed", both);
    let refused = run("a")
        .exits(1)
        .says("the recipe of `ngs` or its lock is new or has changed")
        .says("`rex setup main.rex`");
    assert!(!refused.stderr.contains("ran "), "{refused:?}");
    assert_eq!(
        [lab.listed("a", "ngs"), lab.listed("b", "ngs")].map(|row| row["ready"].clone()),
        [false, true]
    );
    assert!(lab.rex_in("a", &["doctor"]).exits(1).stdout.contains("`rex setup .`"));
}

fn nothing_comes_by_name() {
    let lab = Lab::with_images(&["base", "python"]);
    project(&lab.sandbox, "a", "", r#"N.sh "echo ${KEY:-no key}; command -v python3 || echo no python""#);
    let policy = json!({ "schema_version": "rex.execution/v1", "environment": { "allow": ["KEY"] } });
    lab.sandbox.write("config/rex/policies/ngs.json", policy.to_string());
    lab.rex(&["setup", "a/main.rex"]).exits(0);
    let python = images::built(&["python", "--provider", &lab.provider]);
    let printed = |arguments: &[&str]| {
        let mut command = lab.sandbox.command(REX);
        command.env("REX_PROVIDER", &lab.provider).env("KEY", "key").env("REX_TOOL_NGS_IMAGE", &python);
        Outcome::of(command.args(arguments)).exits(0).json()["Ok"].clone()
    };
    assert_eq!(printed(&["run", "a/main.rex"]), "no key\nno python\n");
    assert_eq!(
        printed(&["run", "a/main.rex", "--policy", "config/rex/policies/ngs.json"]),
        "key\nno python\n"
    );
    assert_eq!(printed(&["--tool-dir", "a/tools", "run", "a/main.rex"]), "key\n/usr/bin/python3\n");
}

fn setup_links_the_bundled_tools() {
    let lab = Lab::with_images(&["base", "qpdf"]);
    project(&lab.sandbox, "a", "", "import ./part as P; P.works");
    lab.sandbox.write("a/part.rex", "import tools.qpdf as Q; pub fn works() -> Bool = is_ok Q.version;");
    lab.sandbox.write("a/tools/unused.rex", format!("// rex-packages: no-such-package\n{SHELL}"));
    lab.rex(&["run", "a/main.rex"]).exits(2).says("`rex setup a/main.rex`");
    lab.rex(&["setup", "a/main.rex"]).exits(0);
    assert_eq!(lab.rex(&["run", "a/main.rex"]).exits(0).json(), true);
    assert_eq!(fs::read_dir(lab.sandbox.path("tools")).unwrap().count(), 1);
}

fn tool_errors_become_failures() {
    let lab = Lab::with_images(&["base", "python"]);
    lab.sandbox.write("tools/ngs.rex", SHELL);
    lab.sandbox.write("tools/stats.py", "def number(text: str) -> int:\n  return int(text)\n");
    let workflow = r#"import std.result (Failure); import tools.ngs as N; import tools.stats as S;
        fn both (script: String) -> Result i64 Failure = let text <- N.sh script, n <- S.number text in Ok n;
        let mixed = (let text <- N.sh "echo x", n <- S.number text in Ok n) in
        [both "echo 7", both "echo no >&2; exit 3", mixed]"#;
    let failure = |source, code, message| json!({ "Err": { "source": source, "kind": "ProcessFailed", "exit_code": code, "message": message } });
    let raised = r"ValueError: invalid literal for int() with base 10: 'x\n' (line 2)";
    let expected = json!([{ "Ok": 7 }, failure("ngs", 3, "no"), failure("stats", 1, raised)]);
    assert_eq!(lab.run(workflow, &[]).exits(0).json(), expected);
}
