//! Edits one character at a time. The server must never fail, nor answer from an old version.

use std::fs;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::client::{Client, bytes};
use crate::support::{Sandbox, repository, trial};

const METHODS: [&str; 11] = [
    "hover",
    "signatureHelp",
    "definition",
    "references",
    "documentHighlight",
    "codeAction",
    "rename",
    "prepareRename",
    "documentSymbol",
    "semanticTokens/full",
    "formatting",
];
/// A debug build is slow, so it types this many characters for each key.
const STRIDE: usize = if cfg!(debug_assertions) { 23 } else { 1 };

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![];
    for folder in ["examples", "tests/editor/project"] {
        let root = repository(folder);
        for entry in rex_lsp::search(&root).map(Result::unwrap).filter(rex_lsp::is_rex_file) {
            let file = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
            trials.push(trial(format!("editor::replay::{folder}/{file}"), move || replay(folder, &file)));
        }
    }
    trials
}

fn replay(folder: &str, file: &str) {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(1));
    let copied = sandbox.command("cp").arg("-r").arg(repository(folder)).arg("work").status().unwrap();
    assert!(copied.success());
    // The second server is given each text whole, so it cannot have an old one.
    let (mut typist, mut witness) = (Client::new(&sandbox), Client::new(&sandbox));
    let text = fs::read_to_string(typist.root.join(file)).unwrap();
    typist.open(file, "");
    let ends: Vec<_> = text.char_indices().map(|(at, _)| at).step_by(STRIDE).chain([text.len()]).collect();
    for key in ends.windows(2) {
        typist.edit(file, key[0]..key[0], &text[key[0]..key[1]]);
        question(&mut typist, &mut witness, file, key[1], &mut rng);
    }
    assert_eq!(typist.messages(file), "");
    // Then slips in the middle of the file, each mended at once.
    let characters: Vec<_> = text.char_indices().collect();
    for _ in 0..300 / STRIDE {
        let (at, old) = *rng.choice(&characters).unwrap();
        let new =
            *rng.choice(&["", "", "\"", "\\{", "(", "}", ".", "\n", "🧬", "?", " case ", "/*", ","]).unwrap();
        typist.edit(file, at..at + old.len_utf8(), new);
        question(&mut typist, &mut witness, file, at + new.len(), &mut rng);
        typist.edit(file, at..at + new.len(), &old.to_string());
    }
    assert_eq!(typist.messages(file), "");
}

fn question(typist: &mut Client, witness: &mut Client, file: &str, cursor: usize, rng: &mut Rng) {
    let (text, method) = (typist.text(file), *rng.choice(&METHODS).unwrap());
    let answers = |client: &mut Client| {
        let answers = ["completion", method]
            .map(|method| client.ask(method, file, cursor, json!({ "newName": "other" })));
        (answers, client.diagnostics(file))
    };
    let (own, diagnostics) = answers(typist);
    diagnostics.iter().for_each(|diagnostic: &Value| _ = bytes(&text, &diagnostic["range"]));
    if rng.usize(..4) == 0 {
        witness.open(file, &text);
        assert_eq!((own, diagnostics), answers(witness), "{method} at {cursor} in\n{text}");
        witness.close(file);
    }
}
