//! Bytes move once, and yet no edit or damage goes unnoticed.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use libtest_mimic::Trial;
use rex_store::{EntryKind, Error, Hash, Lookup, Store, cap_std};

use super::{assert_sound, assert_tidy, names_in, noise, snapshot};
use crate::support::{Outcome, Sandbox, hash_of, images, suite};

const MIB: usize = 1 << 20;
const SAME: &str = "fn main (file: Hash) -> Hash = file;";

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!("store::bytes":
        large_files_hash_alike_at_every_boundary,
        an_unchanged_input_is_not_read_again,
        an_edit_that_keeps_size_and_time_is_noticed,
        a_copy_of_a_stored_file_is_not_written_again,
        out_does_not_read_what_is_right,
        damage_that_keeps_size_and_time_is_noticed,
        staged_files_tell_when_they_change,
        a_store_that_others_can_enter_shares_one_copy,
        finished_files_are_moved_or_else_copied,
        stopped_work_leaves_nothing,
        the_store_works_without_threads,
    );
    trials.extend(images::needed(suite!("store::bytes": jobs_share_one_reading_of_their_input)));
    trials
}

/// How many whole MiB a command line and its children read, and how many they write.
#[track_caller]
fn moved(sandbox: &Sandbox, line: &str) -> (usize, usize) {
    let counts =
        Outcome::of(&mut sandbox.shell(&format!("{line} >/dev/null && cat /proc/$$/io"))).exits(0).stdout;
    let count = |key| counts.lines().find_map(|line| line.strip_prefix(key)?.parse::<usize>().ok()).unwrap();
    (count("rchar: ") / MIB, count("wchar: ") / MIB)
}

/// Changes one byte, and sets the time back.
fn edit_in_secret(path: &Path, offset: u64) {
    let before = fs::metadata(path).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    let file = File::options().read(true).write(true).open(path).unwrap();
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0].wrapping_add(1)], offset).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    file.set_permissions(before.permissions()).unwrap();
}

/// Lets the clock of the file system pass all that has been done so far.
fn let_time_pass() {
    std::thread::sleep(std::time::Duration::from_millis(100));
}

fn large_files_hash_alike_at_every_boundary() {
    let sandbox = Sandbox::new();
    let bytes = noise(0, 40 * MIB + 1);
    for size in
        [4 * MIB - 1, 4 * MIB, 8 * MIB, 8 * MIB + 1, 16 * MIB, 24 * MIB - 1, 32 * MIB + 1024, 40 * MIB + 1]
    {
        sandbox.write("in", &bytes[..size]);
        let hash = sandbox.import("in");
        assert_eq!(hash, hash_of(&bytes[..size]), "{size}");
        sandbox.store(&["export", &hash, "out", "--force"]).exits(0);
        assert!(fs::read(sandbox.path("out")).unwrap() == bytes[..size], "{size}");
    }
}

fn an_unchanged_input_is_not_read_again() {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", SAME);
    sandbox.write("file", noise("file", 20 * MIB));
    sandbox.write("twin", noise("twin", 20 * MIB));
    for index in 0..40 {
        sandbox.write(format!("folder/{}/{index}", index % 3), noise(index, MIB / 4));
    }
    let_time_pass();
    for (path, size) in [("file", 20), ("twin", 20), ("folder", 10)] {
        let run = format!("rex run main.rex --input file=@{path}");
        assert_eq!(moved(&sandbox, &run).0, size, "{path}");
        assert_eq!(moved(&sandbox, &run), (0, 0), "{path}");
    }
    sandbox.write("folder/0/new", noise("new", 2 * MIB));
    assert_eq!(moved(&sandbox, "rex run main.rex --input file=@folder --out out").0, 2 + 12);
    assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("folder")));

    sandbox.store(&["gc", "--older-than", "0"]).exits(0);
    assert_eq!(names_in(sandbox.path("store/.rex/known")), [""; 0]);
    assert_eq!(moved(&sandbox, "rex run main.rex --input file=@file").0, 20);
}

/// In one process and without a pause, so that edits fall in the same tick of the clock as imports.
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let sandbox = Sandbox::new();
    let store = Store::new(sandbox.path("store"));
    for (size, rounds) in [(100_000, 50), (5 * MIB, 5)] {
        let path = sandbox.write("in", noise(size, size));
        let import = || {
            let hash = store.import(&path, &Default::default()).unwrap().hash;
            assert_eq!(hash.to_string(), hash_of(fs::read(&path).unwrap()));
        };
        let_time_pass();
        for _ in 0..rounds {
            import();
            edit_in_secret(&path, 70_000);
        }
        let_time_pass();
        import();
        let other = File::options().write(true).open(sandbox.write("other", noise("other", size))).unwrap();
        other.set_modified(fs::metadata(&path).unwrap().modified().unwrap()).unwrap();
        fs::rename(sandbox.path("other"), &path).unwrap();
        import();
    }
}

fn a_copy_of_a_stored_file_is_not_written_again() {
    let sandbox = Sandbox::new();
    for name in ["first", "second"] {
        sandbox.write(name, noise(0, 10 * MIB));
    }
    sandbox.import("first");
    assert_eq!(moved(&sandbox, "rex store import second"), (10, 0));
}

fn out_does_not_read_what_is_right() {
    let sandbox = Sandbox::new();
    sandbox.write("main.rex", SAME);
    sandbox.write("file", noise(0, 20 * MIB));
    let run = "rex run main.rex --input file=@file --out out";
    moved(&sandbox, run);
    assert_eq!(moved(&sandbox, run), (0, 0));
    edit_in_secret(&sandbox.path("out/result.bin"), 12_345_678);
    Outcome::of(&mut sandbox.shell(run)).exits(1).says("already exists, with other content");
}

fn damage_that_keeps_size_and_time_is_noticed() {
    let sandbox = Sandbox::new();
    let (path, key) = (sandbox.write("in", noise(0, 5 * MIB)), blake3::hash(b"key"));
    let store = Store::new(sandbox.path("store"));
    let entry = store.import(&path, &Default::default()).unwrap();
    store.job_cache().put(&key, vec![entry], &()).unwrap();
    for store in [store.clone(), Store::new(sandbox.path("store"))] {
        let stage = || store.stage(EntryKind::Blob, &entry.hash, &sandbox.path(""), "staged").map(drop);
        stage().unwrap();
        assert!(matches!(store.job_cache().get(&key), Ok(Lookup::Hit(()))));
        let_time_pass();
        edit_in_secret(&sandbox.object(&entry.hash.to_hex()), 3_000_000);
        assert!(matches!(store.job_cache().get::<()>(&key), Ok(Lookup::OutputLost)));
        assert!(matches!(stage(), Err(Error::Damaged(_))));
        assert!(!sandbox.path("staged").exists());
        sandbox.import("in");
        assert_sound(&sandbox.path("store"));
    }
}

fn staged_files_tell_when_they_change() {
    for store_mode in [0o700, 0o755] {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path("store")).unwrap();
        fs::set_permissions(sandbox.path("store"), fs::Permissions::from_mode(store_mode)).unwrap();
        sandbox.write("in/sub/file", noise(0, 100_000));
        let (store, tree) = (Store::new(sandbox.path("store")), sandbox.import("in").parse().unwrap());
        let stage = |name| store.stage(EntryKind::Tree, &tree, &sandbox.path(""), name);
        for name in ["../up", "/top", "a//b", "a/"] {
            assert!(matches!(stage(name), Err(Error::BadName { .. })), "{name}");
        }
        let staged = stage("jobs/1/input").unwrap();
        drop(stage("jobs/2/input").unwrap());
        sandbox.import("in");
        File::open(sandbox.path("jobs/1/input/sub/file"))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        staged.check_unchanged().unwrap();

        let_time_pass();
        edit_in_secret(&sandbox.path("jobs/1/input/sub/file"), 0);
        // A repair gives the store a new file, and leaves the job with the damaged one.
        sandbox.import("in");
        assert!(matches!(staged.check_unchanged(), Err(Error::Damaged(_))));
    }
}

fn a_store_that_others_can_enter_shares_one_copy() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("store")).unwrap();
    fs::set_permissions(sandbox.path("store"), fs::Permissions::from_mode(0o755)).unwrap();
    let store = Store::new(sandbox.path("store"));
    let bytes = noise(0, 100_000);
    let hash = store.put_bytes(&bytes).unwrap().hash;
    let stage = |name| store.stage(EntryKind::Blob, &hash, &sandbox.path(""), name).unwrap();
    let metadata = |name| fs::metadata(sandbox.path(name)).unwrap();

    drop(stage("only"));
    assert_eq!(Outcome::of(&mut sandbox.shell("find store/.rex/tmp -type f")).stdout, "");
    let second = stage("second");
    let copy = File::open(sandbox.path("second")).unwrap();
    drop(second);
    let third = stage("third");
    assert_eq!(
        (metadata("third").ino(), metadata("third").mode() & 0o777),
        (copy.metadata().unwrap().ino(), 0o444)
    );
    assert_eq!(fs::metadata(sandbox.object(&hash.to_hex())).unwrap().mode() & 0o777, 0o600);

    let_time_pass();
    edit_in_secret(&sandbox.path("third"), 0);
    let fourth = stage("fourth");
    assert!(fs::read(sandbox.path("fourth")).unwrap() == bytes);
    assert!(third.check_unchanged().is_err() && fourth.check_unchanged().is_ok());
    drop((third, fourth, store));
    assert_tidy(&sandbox.path("store"));
}

fn finished_files_are_moved_or_else_copied() {
    let sandbox = Sandbox::new();
    let store = Store::new(sandbox.path("store"));
    let large = noise(0, 9 * MIB);
    let inode = fs::metadata(sandbox.write("job/large", &large)).unwrap().ino();
    File::open(sandbox.path("job/large")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::set_permissions(sandbox.write("job/locked", "locked"), fs::Permissions::from_mode(0o4000)).unwrap();
    fs::hard_link(sandbox.write("job/linked", "linked"), sandbox.path("job/other-name")).unwrap();
    sandbox.write("job/json", "{}");
    symlink("linked", sandbox.path("job/link")).unwrap();

    let folder =
        cap_std::fs::Dir::open_ambient_dir(sandbox.path("job"), cap_std::ambient_authority()).unwrap();
    let batch = store.batch();
    let hashes = ["large", "locked", "linked", "json"].map(|name| batch.adopt(&folder, name).unwrap().hash);
    assert!(batch.adopt(&folder, "link").unwrap_err().to_string().contains("not a regular file"));
    batch.commit().unwrap();
    sandbox.store(&["gc", "--older-than", "0"]).exits(0);

    let contents: [&[u8]; 4] = [&large, b"locked", b"linked", b"{}"];
    assert_eq!(hashes, contents.map(blake3::hash));
    let metadata = |hash: &Hash| fs::metadata(sandbox.object(&hash.to_hex())).unwrap();
    assert_eq!(metadata(&hashes[0]).ino(), inode);
    assert!(hashes.iter().map(metadata).all(|it| it.mode() & 0o7777 == 0o444 && it.nlink() == 1));
    assert_eq!(names_in(sandbox.path("job")), ["link", "linked", "other-name"]);
    assert_eq!(store.stored_kind(&hashes[3]).unwrap(), EntryKind::Blob);
    assert_sound(&sandbox.path("store"));
}

fn stopped_work_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("in/large", noise(0, 10 * MIB));
    sandbox.write("new/large", noise(1, 10 * MIB));
    let tree = sandbox.import("in").parse().unwrap();
    let before = names_in(sandbox.path("store"));
    let stopped_midway = || {
        let asked = Arc::new(AtomicUsize::new(0));
        Store::new(sandbox.path("store")).with_stop(move || asked.fetch_add(1, Ordering::Relaxed) > 25)
    };
    let imported = stopped_midway().import(&sandbox.path("new"), &Default::default()).map(drop);
    let exported = stopped_midway().export(EntryKind::Tree, &tree, &sandbox.path("out"), &Default::default());
    for outcome in [imported, exported.map(drop)] {
        assert!(matches!(outcome, Err(Error::Interrupted)), "{outcome:?}");
    }
    assert_eq!(names_in(sandbox.path("store")), before);
    assert_eq!(names_in(sandbox.path("")), ["in", "new", "store", "tmp", "tools"]);
    assert_tidy(&sandbox.path("store"));
}

fn the_store_works_without_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("in/large", noise(0, 17 * MIB));
    sandbox.write("in/small", "small");
    // The limit does not bind root, so strace refuses the threads.
    let rex = "strace -f -o trace -e trace=clone,clone3 -e inject=clone,clone3:error=EAGAIN rex store";
    let line = format!(
        "tree=$({rex} import in) && {rex} export $tree out && {rex} verify && {rex} gc --older-than 0 && grep -q EAGAIN trace"
    );
    Outcome::of(&mut sandbox.shell(&line)).exits(0);
    assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("in")));
    assert_eq!(names_in(sandbox.path("store")), [".rex"]);
}

fn jobs_share_one_reading_of_their_input() {
    let sandbox = Sandbox::new();
    let image = images::image("qpdf");
    sandbox.rex(&["tools", "new", "qpdf_sh", "--program", "sh", "--image", &image]).exits(0);
    let template = fs::read_to_string(sandbox.path("tools/rex-tool-qpdf_sh")).unwrap();
    let function = r#"import std.job (*);
        pub fn on (script: String) -> (file: Hash) -> Result String ToolError =
            run_for_text "sh" [Arg "-c", Arg script, Input file ""];"#;
    sandbox.write("tools/rex-tool-qpdf_sh", format!("{}\n{function}", template.lines().next().unwrap()));
    sandbox.write(
        "main.rex",
        r#"import tools.qpdf_sh as S; import std.list (range);
        fn main (file: Hash) -> (tag: String) -> List String =
            map (\i -> unwrap (S.on ("echo " + tag + show i) file)) (range 0 6);"#,
    );
    // Far more than whatever else a run reads.
    File::create(sandbox.path("in")).unwrap().set_len(256 * MIB as u64).unwrap();
    let readings =
        |tag| moved(&sandbox, &format!("rex run main.rex -j 3 --input file=@in --input tag={tag}")).0 / 256;
    assert_eq!(readings("first"), 1);
    assert_eq!(readings("second"), 0);
    File::open(sandbox.object(&sandbox.import("in"))).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(readings("third"), 1);
}
