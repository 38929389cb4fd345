//! Files as people, Windows and spreadsheets save and name them give the clean file's result, or a message.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Sandbox, pdf, suite};

pub fn trials() -> Vec<Trial> {
    suite!["ordinary_files":
        sources_and_inputs_are_read_however_they_were_saved,
        utf16_is_read_and_other_encodings_are_named,
        odd_names_come_back_the_same, hidden_files_are_not_inputs,
    ]
}

/// The same text from other editors.
pub fn as_saved(text: &str) -> [String; 5] {
    let windows = text.replace('\n', "\r\n");
    let mixed = text.replacen('\n', "\r", 1);
    [format!("\u{feff}{windows}"), windows, text.replace('\n', "\r"), mixed, text.trim_end().into()]
}

fn sources_and_inputs_are_read_however_they_were_saved() {
    let source = "// Größe\nfn main (name: String) -> String = name // joined\n + \"one\ntwo\";\n";
    for (source, inputs) in as_saved(source).iter().zip(as_saved("{\n  \"name\": \"Zoë \"\n}\n")) {
        let sandbox = Sandbox::new();
        sandbox.write("In puts.JSON", inputs);
        assert_eq!(sandbox.run(source, &["--inputs", "In puts.JSON"]).exits(0).json(), "Zoë one\ntwo");
    }
}

fn utf16_is_read_and_other_encodings_are_named() {
    let source =
        "import std.storage (get_string); fn main (notes: Dict Hash) -> Dict String = map get_string notes;";
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order));
        let sandbox = Sandbox::new();
        sandbox.write("notes/a.txt", utf16("Zoë 😀\r\n"));
        assert_eq!(
            sandbox.run(source, &["--input", "notes=@notes"]).exits(0).json(),
            json!({ "a.txt": "Zoë 😀\r\n" })
        );
        sandbox.write("notes/b.txt", b"name\nZo\xeb\n");
        sandbox
            .run(source, &["--input", "notes=@notes"])
            .exits(1)
            .says("notes/b.txt as text: line 2 is not UTF-8");
        sandbox.write("wide.rex", utf16("fn main (name: String) -> String = name + \"é\";"));
        sandbox.write("in.json", utf16("{\"name\": \"ë\"}"));
        assert_eq!(sandbox.rex(&["run", "wide.rex", "--inputs", "in.json"]).exits(0).json(), "ëé");
    }
}

const COPIER: &str = "import std.artifacts (Pdf); fn main (pdfs: Dict Pdf) -> Dict Pdf = pdfs;";

fn odd_names_come_back_the_same() {
    let sandbox = Sandbox::new();
    let names = ["a b.PDF", "é.Pdf", "e\u{301}.pdf", "-x.pdf", "a,b=c (1).pdf", "@報告.pdf"];
    names.iter().for_each(|name| _ = sandbox.write(format!("-my scäns/{name}"), pdf::with_pages(&["text"])));
    sandbox.write("My Flow.REX", COPIER);
    sandbox.rex(&["run", "My Flow.REX", "--input", "pdfs=@-my scäns", "--out", "-out é"]).exits(0);
    sandbox.store(&["import", "-my scäns"]).exits(2).says("./-my scäns");
    let tree = sandbox.import("./-my scäns");
    assert_eq!(sandbox.import("./-out é"), tree);
    for name in names {
        sandbox.store(&["export", &format!("{tree}/{name}"), &format!("./{name}")]).exits(0);
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), pdf::with_pages(&["text"]));
    }
    assert!(sandbox.rex(&["doc", "My Flow.REX"]).exits(0).stdout.starts_with("My Flow"));
    sandbox.rex(&["run", "My Flow.REX", "--input=pdfs=@x"]).exits(2).says("`--input pdfs=@x`");
}

fn hidden_files_are_not_inputs() {
    let sandbox = Sandbox::new();
    for name in ["a.pdf", "._a.pdf", ".DS_Store", "Thumbs.db", "Desktop.ini", "~$a.docx", "__MACOSX/._a.pdf"]
    {
        sandbox.write(format!("scans/{name}"), name);
    }
    let result = sandbox.run(COPIER, &["--input", "pdfs=@scans"]).exits(0).json();
    assert_eq!(Vec::from_iter(result.as_object().unwrap().keys()), ["a.pdf"]);
}
