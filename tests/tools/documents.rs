//! What holds for every tool that opens a PDF: passwords stay hidden, and warnings are shown.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::tools::{link, quickest_provider};
use crate::support::{Outcome, Sandbox, images, pdf, suite};

const TOOLS: [&str; 3] = ["qpdf", "poppler", "imagemagick"];

const IMPORTS: &str = "import std.artifacts (Image, Pdf); import tools.qpdf as Q; import tools.poppler as P;
    import tools.imagemagick as M;";

pub fn trials() -> Vec<Trial> {
    images::needed(suite!["documents": passwords_are_seen_nowhere, warnings_are_shown_each_time])
}

fn sandbox(workflow: &str, pdf: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    for tool in TOOLS {
        link(&sandbox, tool);
    }
    sandbox.write("main.rex", format!("{IMPORTS}{workflow}"));
    sandbox.write("in.pdf", pdf);
    sandbox
}

fn run(sandbox: &Sandbox, more: &[&str]) -> Outcome {
    let mut command = sandbox.command(crate::support::REX);
    command.env("REX_PROVIDER", quickest_provider(&TOOLS));
    Outcome::of(command.args(["run", "main.rex", "--input", "pdf=@in.pdf"]).args(more)).exits(0)
}

/// The text of every file under a folder.
fn all_text(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| all_text(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into(),
    }
}

fn passwords_are_seen_nowhere() {
    let workflow = r#"fn main (pdf: Pdf) -> (user: String) -> (owner: String) -> List Bool =
        let
            lock = Q.EncryptionSpec { method = Q.Aes128, user_password = Some user, owner_password = Some owner },
            locked = (unwrap (Q.transform pdf None [Q.Encrypt lock])).pdf,
            source = Q.PageSource { pdf = locked, range = "1", password = Some user }
        in [
            is_ok (Q.check locked (Some owner)),
            is_ok (Q.json locked (Some owner) default),
            is_ok (Q.pages None None [source] None []),
            is_ok (Q.split_pages locked (Some user) 1 []),
            is_ok (P.pdfinfo locked P.PdfInfoOptions { owner_password = Some owner }),
            is_ok (P.page_images locked P.PdfToCairoOptions { user_password = Some user }),
            is_ok (M.render [M.Setting (M.Authenticate user), M.Read (M.stored_image (M.pdf_as_image locked))] default)
        ];"#;
    let sandbox = sandbox(workflow, pdf::with_pages(&["text"]));
    let secret = format!("secret-{}", std::process::id());
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let gives_away = |text: &str| text.contains(&secret) || text.contains(&hex);
    let passwords = json!({ "user": format!("@{secret}\nuser"), "owner": format!("{secret} owner") });
    sandbox.write("passwords.json", passwords.to_string());

    let outcome = std::thread::scope(|scope| {
        let running = scope.spawn(|| run(&sandbox, &["--inputs", "passwords.json"]));
        while !running.is_finished() {
            for process in fs::read_dir("/proc").unwrap().flatten() {
                let arguments = all_text(&process.path().join("cmdline"));
                assert!(!gives_away(&arguments), "{arguments}");
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        running.join().unwrap()
    });
    assert_eq!(outcome.json(), json!(vec![true; 7]));
    assert!(!gives_away(&format!("{outcome:?}")) && !gives_away(&all_text(&sandbox.path("store"))));
}

fn warnings_are_shown_each_time() {
    let workflow = "fn main (pdf: Pdf) -> (photo: Image) -> (u64, String, Bool) =
        (unwrap (Q.show_npages pdf None), unwrap (P.plain_text pdf), is_ok (M.identify photo []));";
    let document = pdf::Document { contents: vec![pdf::showing("text") + " EMC"], ..Default::default() };
    let sandbox =
        sandbox(workflow, String::from_utf8(document.bytes()).unwrap().replace("/Size 6", "/Size 8"));
    let padded = pdf::grey_jpeg().replace("FFC0", "0000FFC0");
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
    sandbox.write("in.jpg", padded.as_bytes().chunks_exact(2).map(byte).collect::<Vec<_>>());
    // The second time, from the cache.
    for _ in 0..2 {
        let outcome = run(&sandbox, &["--input", "photo=@in.jpg"]).says("reported number of objects");
        let outcome = outcome.says("Mismatched EMC operator").says("2 extraneous bytes");
        assert_eq!(outcome.json(), json!([1, "text\n\n\x0c", true]));
    }
}
