//! Inputs that are too large to copy, under each provider.

use libtest_mimic::Trial;
use serde_json::json;

use super::run;
use crate::support::{Sandbox, hash_of, images, trial};

pub fn trials() -> Vec<Trial> {
    let under = |provider| {
        let name = format!("steps::large_inputs_are_ordinary_files::{provider}");
        images::needed_with(provider, vec![trial(name, move || are_ordinary_files(provider))])
    };
    ["docker", "runc", "native"].into_iter().flat_map(under).collect()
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

fn are_ordinary_files(provider: &str) {
    images::image("base");
    images::built(&["base", "--provider", provider]);
    let sandbox = Sandbox::new();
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
    let workflow = "import std.result (Failure);
        fn main (data: File) -> Result (String, Hash) Failure =
            T.look data |> map (\\it -> (read_text it.said, it.same.content));";
    let result =
        run(&sandbox, TOOL, workflow, &["--input", "data=@data", "--provider", provider]).exits(0).json();
    let said = "\n7 small\n350000 odd:name\r\n700000 medium\n7000000 a, \"b\" c\n14000000 big\n6\n";
    assert_eq!(result, json!({ "Ok": [said, hash_of(content(700_000))] }));
    sandbox.rex(&["store", "verify"]).exits(0);
    assert_eq!(std::fs::read_dir(sandbox.path("store/.rex/containers")).unwrap().count(), 0);
}
