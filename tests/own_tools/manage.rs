//! `rex tools list`, `install` and `remove`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Outcome, REX, Sandbox, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite![
        "manage": removing_the_link_removes_the_module, nothing_is_replaced_unasked_or_lost,
        an_executable_is_tried_before_it_is_installed, what_everyone_can_write_to_is_refused, bad_names_are_refused,
        a_folder_of_rex_and_tools_can_have_any_path,
    ];
    trials.extend(images::needed(suite!["manage": lists_images_and_readiness]));
    trials
}

const DOUBLE: &str = "def double(x: int) -> int:\n    return 2 * x\n";

fn removing_the_link_removes_the_module() {
    let (sandbox, workflow) = (Sandbox::new(), "import tools.qpdf as Q; Q.Clean");
    sandbox.run(workflow, &[]).exits(2).says("rex setup qpdf");
    sandbox.rex(&["tools", "install", "qpdf"]).exits(0);
    sandbox.rex(&["tools", "install", "qpdf"]).exits(0);
    assert_eq!(sandbox.run(workflow, &[]).exits(0).json(), "Clean");
    sandbox.rex(&["tools", "remove", "qpdf", "other"]).exits(2).says("`other` is not installed");
    sandbox.rex(&["tools", "remove", "qpdf"]).exits(0);
    sandbox.run(workflow, &[]).exits(2).says("not installed");
    sandbox.rex(&["tools", "install", "qpfd"]).exits(2).says("did you mean `qpdf`?");
}

fn nothing_is_replaced_unasked_or_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.py", DOUBLE);
    sandbox.rex(&["tools", "install", "mine.py"]).exits(0);
    sandbox.rex(&["tools", "install", "mine.py"]).exits(0);
    sandbox.write("mine.py", DOUBLE.replace("2 *", "x +"));
    sandbox.rex(&["tools", "install", "mine.py"]).exits(2).says("--force");
    for (command, held) in [(&["install", "mine.py", "--force"][..], "2 * x"), (&["remove", "mine"], "x + x")]
    {
        let said = sandbox.rex(&[&["tools"], command].concat()).exits(0).stderr;
        let hash = &said.split_once("rex store cat ").unwrap().1[..64];
        assert!(sandbox.rex(&["store", "cat", hash]).exits(0).stdout.contains(held));
    }
    assert_eq!(fs::read_dir(sandbox.path("tools")).unwrap().count(), 0);
}

fn an_executable_is_tried_before_it_is_installed() {
    let sandbox = Sandbox::new();
    let manifest = json!({ "protocolVersion": 1, "module": "tools.mine", "typeBundle": {} });
    for name in ["mine", "other"] {
        sandbox.write(format!("built/rex-tool-{name}"), format!("#!/bin/sh\necho '{manifest}'\n"));
    }
    sandbox.rex(&["tools", "install", "built/rex-tool-mine"]).exits(0);
    sandbox.run("import tools.mine; 1", &[]).exits(0);
    sandbox
        .rex(&["tools", "install", "built/rex-tool-other"])
        .exits(2)
        .says("declares the module \"tools.mine\"");
    assert_eq!(fs::read_dir(sandbox.path("tools")).unwrap().count(), 1);
}

fn what_everyone_can_write_to_is_refused() {
    let sandbox = Sandbox::new();
    let set_mode =
        |path, mode| fs::set_permissions(sandbox.path(path), Permissions::from_mode(mode)).unwrap();
    let import = || sandbox.run("import tools.mine; 1", &[]);
    sandbox.write("mine.py", DOUBLE);
    sandbox.rex(&["tools", "install", "mine.py"]).exits(0);

    set_mode("tools", 0o777);
    import().exits(2).says("everyone can write to").says("chmod o-w");
    sandbox.rex(&["tools", "list"]).exits(2).says("everyone can write to");
    sandbox.rex(&["tools", "install", "qpdf"]).exits(2).says("everyone can write to");
    sandbox.run("1", &[]).exits(0);
    set_mode("tools", 0o1777);
    import().exits(2).says("a folder of your own");

    set_mode("tools", 0o755);
    set_mode("tools/rex-tool-mine", 0o757);
    import().exits(2).says("everyone can write to").says("rex-tool-mine");
    set_mode("tools/rex-tool-mine", 0o644);
    import().exits(2).says("chmod +x");

    set_mode("tools/rex-tool-mine", 0o755);
    fs::create_dir(sandbox.path("shared")).unwrap();
    fs::rename(sandbox.path("tools/rex-tool-mine"), sandbox.path("shared/mine")).unwrap();
    std::os::unix::fs::symlink("../shared/mine", sandbox.path("tools/rex-tool-mine")).unwrap();
    import().exits(0);
    set_mode("shared", 0o777);
    import().exits(2).says("everyone can write to").says("shared");
}

fn bad_names_are_refused() {
    let sandbox = Sandbox::new();
    for name in ["my-tool", "Mine", "../up", "2d", "type", ""] {
        sandbox.rex(&["tools", "new", name, "--program", "wc"]).exits(2).says("cannot name a tool");
    }
    sandbox
        .rex(&["tools", "new", "mine", "--program", "wc\" [Arg \"-l"])
        .exits(2)
        .says("not the name of a program");
    sandbox.rex(&["tools", "new", "mine"]).exits(2).says("give one of");
    sandbox.rex(&["tools", "remove", "../store"]).exits(2).says("not installed");
}

/// With no setting, tools are beside the binary.
fn a_folder_of_rex_and_tools_can_have_any_path() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.py", DOUBLE);
    sandbox.write("main.rex", "import tools.qpdf as Q; import tools.mine; Q.Clean");
    fs::create_dir(sandbox.path("it's, here")).unwrap();
    // Copied by another process: a file that this one had open for writing could be busy in a forked test.
    Outcome::of(sandbox.command("cp").args([REX, "it's, here/rex"])).exits(0);
    let call = |program: &str, arguments: &[&str]| {
        Outcome::of(sandbox.command(sandbox.path(program)).env_remove("REX_TOOL_DIR").args(arguments))
            .exits(0)
    };
    call("it's, here/rex", &["tools", "install", "qpdf", "mine.py"]);
    assert_eq!(call("it's, here/rex-tool-mine", &["manifest"]).json()["module"], "tools.mine");
    fs::rename(sandbox.path("it's, here"), sandbox.path("moved")).unwrap();
    assert_eq!(call("moved/rex", &["run", "main.rex"]).json(), "Clean");
}

fn lists_images_and_readiness() {
    let sandbox = Sandbox::new();
    images::install(&sandbox, &["qpdf"]);
    let python = images::image("python");
    sandbox.write("mine.py", DOUBLE);
    sandbox.rex(&["tools", "install", "mine.py"]).exits(0);
    sandbox.rex(&["tools", "new", "unbuilt", "--program", "bc"]).exits(0);
    std::os::unix::fs::symlink("nowhere", sandbox.path("tools/rex-tool-gone")).unwrap();

    let rows = sandbox.rex(&["tools", "list", "--json"]).exits(0).json();
    let row = |name: &str, keys: &[&str]| -> Value {
        let row = rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
        keys.iter().map(|key| row[key].clone()).collect()
    };
    assert_eq!(row("qpdf", &["kind", "ready", "image_id"]), json!(["bundled", true, images::image("qpdf")]));
    assert_eq!(row("mine", &["kind", "ready", "image_id"]), json!(["python", true, python]));
    assert_eq!(row("unbuilt", &["kind", "ready"]), json!(["rex", false]));
    assert_eq!(row("poppler", &["installed", "help"]), json!([false, "run `rex setup poppler`"]));
    let table = sandbox.rex(&["tools", "list"]).exits(0).stdout;
    assert!(table.contains("is a link to nothing") && table.contains("rex setup unbuilt"), "{table}");
}
