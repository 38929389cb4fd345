//! `rex pack`, and `rex setup` of what it wrote.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::layout::Layout;
use super::{Home, SHELL, needing};
use crate::support::{hash_of, suite};

pub fn trials() -> Vec<Trial> {
    needing(
        &["busybox"],
        suite!["software::packs":
            a_pack_runs_on_another_host, results_are_taken_only_on_trust, a_damaged_pack_sets_nothing_up,
            a_pack_replaces_nothing, what_cannot_travel_is_refused,
        ],
    )
}

const WORKFLOW: &str = r#"import tools.shell as S;
import tools.other as O;
import ../lib/words (command);
fn main (text: String) -> List String = [unwrap (S.sh command), unwrap (O.sh command), text];
"#;

/// A home with a project of two images that is set up, and whose workflow imports from the folder beside it.
fn author() -> Home {
    let home = Home::new();
    for tool in ["shell", "other"] {
        home.sandbox.write(format!("study/tools/{tool}.rex"), format!("// rex-image: ./_{tool}\n{SHELL}"));
        Layout::of_shell(&home.path(&format!("study/tools/_{tool}")), tool, &[]);
    }
    home.sandbox.write("study/main.rex", WORKFLOW);
    home.sandbox.write("lib/words.rex", r#"pub fn command() -> String = "cat /text";"#);
    for private in ["study/patients.csv", "study/tools/.env", "lib/unused.rex"] {
        home.sandbox.write(private, "private");
    }
    home.setup(&[]).exits(0);
    home
}

fn packed(author: &Home, options: &[&str]) -> Vec<u8> {
    author.rex(&[&["pack", "study/main.rex", "out.rexpack", "--force"], options].concat()).exits(0);
    fs::read(author.path("out.rexpack")).unwrap()
}

fn a_pack_runs_on_another_host() {
    let (author, reader) = (author(), Home::air_gapped());
    let pack = packed(&author, &[]);
    assert!(pack == packed(&author, &[]), "the same project gave another pack");
    // Both images hold busybox, which is most of each.
    let plain: u64 = author.shell("gzip -dc out.rexpack | wc -c").trim().parse().unwrap();
    assert!(plain < fs::metadata("/bin/busybox").unwrap().len() * 5 / 4, "{plain}");

    reader.sandbox.write("paper.rexpack", pack);
    reader.rex(&["setup", "paper.rexpack"]).exits(0).says("the workflow is paper/study/main.rex");
    assert_eq!(
        reader.shell("cd paper; find * -type f | LC_ALL=C sort | xargs").trim(),
        "lib/words.rex study/main.rex study/tools/other.rex study/tools/rex.lock study/tools/shell.rex"
    );
    let result = reader.rex(&["run", "paper/study/main.rex", "--input", "text=x"]).exits(0).json();
    assert_eq!((result, reader.image_ids()), (json!(["shell", "other", "x"]), author.image_ids()));
    reader.rex(&["setup", "paper.rexpack"]).exits(0);
}

fn results_are_taken_only_on_trust() {
    let (author, reader) = (Home::new(), Home::new());
    let tool = r#"// rex-image: ./base
import std.job (*);
pub fn copy (input: Hash) -> Result Hash ToolError =
    run_for_file "sh" [Arg "-ec", Arg "busybox mkdir -p $1/a/empty; cat $0 /text > $1/a/copy", Input input "", Output ""];
pub fn secret (text: String) -> Result String ToolError = run_for_text "sh" [Arg "-c", Arg "echo hidden-$$", SecretFile text];
"#;
    author.sandbox.write("study/tools/shell.rex", tool);
    let main = r#"import tools.shell as S;
fn main (data: Hash) -> (Hash, String) = (unwrap (S.copy data), unwrap (S.secret "key"));"#;
    author.sandbox.write("study/main.rex", main);
    Layout::of_shell(&author.path("study/tools/base"), " made", &[]);
    author.setup(&[]).exits(0);
    author.rex(&["pack", "study/main.rex", "out.rexpack", "--results"]).exits(2).says("has no run");
    let run = |home: &Home, text| {
        home.sandbox.write("data.txt", text);
        home.rex(&["run", "study/main.rex", "--input", "data=@data.txt"]).exits(0)
    };
    let first = ["unrelated", "data", "data"].map(|text| run(&author, text).json())[2].clone();
    reader.sandbox.write("study.rexpack", packed(&author, &["--results"]));
    assert_eq!(reader.shell("gzip -dc study.rexpack | grep -ac -e unrelated -e hidden-[0-9] || true"), "0\n");

    reader.rex(&["setup", "study.rexpack"]).exits(0).says("the results of 1 jobs were left out");
    reader.rex(&["store", "cat", &hash_of("data made")]).says("has no object");
    reader.rex(&["setup", "study.rexpack", "--trust-results"]).exits(0);
    let why = reader.rex(&["why", &hash_of("data made"), "--json"]).exits(0).json();
    assert_eq!(why["steps"][0]["sources"][0]["imported"], author.path("data.txt").to_str().unwrap());
    assert!(why["steps"][0]["ran_in"].is_string(), "{why}");
    assert_eq!(run(&reader, "data").says("1 ran, 1 cached").json()[0], first[0]);
}

fn a_damaged_pack_sets_nothing_up() {
    let (author, reader) = (author(), Home::new());
    let pack = packed(&author, &[]);
    let mut random = fastrand::Rng::with_seed(16);
    for round in 0..10 {
        let (mut bytes, place) = (pack.clone(), random.usize(10..pack.len()));
        if round % 2 == 0 {
            bytes[place] ^= 0x10
        } else {
            bytes.truncate(place)
        }
        reader.sandbox.write("paper.rexpack", bytes);
        reader.rex(&["setup", "paper.rexpack"]).exits(2).says("cannot unpack paper.rexpack").says("rex pack");
    }

    // These are sound as gzip.
    reader.sandbox.write("sound.rexpack", pack);
    let repacked = |script: &str, edit: &dyn Fn(&mut Value)| {
        reader.shell(&format!("rm -rf open; mkdir open; cd open; tar -xzf ../sound.rexpack; {script}"));
        let mut manifest = serde_json::from_slice(&fs::read(reader.path("open/pack.json")).unwrap()).unwrap();
        edit(&mut manifest);
        reader.sandbox.write("open/pack.json", manifest.to_string());
        reader.shell("tar -czf paper.rexpack -C open .");
        reader.rex(&["setup", "paper.rexpack"]).exits(2)
    };
    for path in ["../escaped", "/escaped", ".git/config"] {
        repacked("", &|manifest| manifest["contents"]["files"][path] = "".into()).says("not a plain path");
    }
    repacked("", &|manifest| manifest["format"] = "rex.pack/v2".into()).says("this rex reads rex.pack/v1");
    repacked("echo >> project/study/main.rex", &|_| ()).says("does not match its hash");
    assert!(!reader.path("paper").exists());
    repacked("for file in files/*; do printf x | dd of=$file conv=notrunc; done", &|_| ())
        .says("do not match their digest");
    assert!(reader.image_ids().is_empty() && !reader.path("config").exists());
}

fn a_pack_replaces_nothing() {
    let (author, reader) = (Home::new(), Home::new());
    for (home, text) in [(&author, "author's"), (&reader, "reader's")] {
        Layout::of_shell(&home.path("layout"), text, &[]);
        home.rex(&["image", "build", "base", "--from", "./layout"]).exits(0);
    }
    author.project("");
    reader.sandbox.write("study.rexpack", packed(&author, &[]));
    author.rex(&["pack", "study/main.rex", "out.rexpack"]).exits(2).says("--force");

    let own = reader.sandbox.write("study/main.rex", "mine");
    reader.rex(&["setup", "study.rexpack"]).exits(2).says("--into");
    assert_eq!(fs::read_to_string(&own).unwrap(), "mine");
    fs::remove_file(own).unwrap();
    reader.rex(&["setup", "study.rexpack", "--into", "study"]).exits(0).says("kept this host's own image");
    assert_eq!(reader.printed_by("cat /text"), "reader's");
}

fn what_cannot_travel_is_refused() {
    let home = author();
    let pack = || home.rex(&["pack", "study/main.rex", "out.rexpack"]);
    home.shell("ln -s ../patients.csv study/tools/notes.txt");
    pack().exits(2).says("notes.txt is not a plain file");
    home.shell("rm study/tools/notes.txt; sed -i 's/_other/_shell#v1/' study/tools/other.rex");
    pack().exits(1).says("the image of `other` is missing").says("rex setup study/main.rex");
    home.shell("mv study/tools/other.rex tools/");
    pack().exits(2).says("`other` is installed here");
    assert!(!home.path("out.rexpack").exists());
    home.setup(&["--trust-results"]).exits(2).says("for a file from `rex pack`");
}
