//! A step's inputs that are too large to copy.

use libtest_mimic::Trial;
use serde_json::json;

use super::{Host, NATIVE_USER, NATIVE_WATCHED, under};
use crate::support::{Outcome, hash_of};

pub fn trials() -> Vec<Trial> {
    under![["docker", "runc", "native", NATIVE_USER, NATIVE_WATCHED]: large_inputs_are_ordinary_files]
}

/// The step's disk is smaller than its inputs, so it would fail if they were copied.
const TOOL: &str = r#"pub step look (folder: File) -> { said: File, same: File } = {
    disk = "5M",
    run = """
        { find \{folder} -type f -printf '%s %f\n' | sort -n; env grep -rl needle \{folder} | wc -l; } >said
        echo index >\{folder}/deep/big.idx; mkdir \{folder}/deep/made; touch \{folder}/deep/made/file
        for big in \{folder}/deep/big \{folder}/a*; do
            if chmod u+w "$big" || rm -f "$big" || echo >>"$big"; then echo changed >>said; fi
        done
        sleep 1.5
        ln -s \{folder}/medium same
    """,
    out = { said = "said", same = "same" },
};"#;

fn large_inputs_are_ordinary_files(host: &Host) {
    let sandbox = &host.sandbox;
    sandbox.write("tools/t.rex", format!("#!rex --rex-tool={}\nimport std.file (File);\n{TOOL}", host.image));
    let content = |bytes: usize| "needle\n".repeat(bytes / 7);
    let files = [
        ("deep/big", 14_000_000),
        ("a, \"b\" c", 7_000_000),
        ("medium", 700_000),
        ("odd:name\r\n", 350_000),
        ("small", 7),
    ];
    for (name, bytes) in files {
        sandbox.write(format!("data/{name}"), content(bytes));
    }
    let workflow = "import std.file (*); import std.result (Failure); import tools.t as T;
        fn main (data: File) -> Result (String, Hash) Failure =
            T.look data |> map (\\it -> (read_text it.said, it.same.content));";
    sandbox.write("main.rex", workflow);
    let result = Outcome::of(&mut host.rex(&["run", "main.rex", "--input", "data=@data"])).exits(0).json();
    let said = "\n7 small\n350000 odd:name\r\n700000 medium\n7000000 a, \"b\" c\n14000000 big\n6\n";
    assert_eq!(result, json!({ "Ok": [said, hash_of(content(700_000))] }));
    Outcome::of(&mut host.rex(&["store", "verify"])).exits(0);
}
