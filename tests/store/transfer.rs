//! Import, export and browsing, with good input and bad.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use libtest_mimic::Trial;
use rustix::fs::{CWD, Mode, mkfifoat};

use super::{assert_tidy, hash_of, names_in, noise, snapshot};
use crate::support::{Outcome, REX, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!("store::transfer":
        paths_and_prefixes_name_objects,
        a_pipe_is_imported_and_a_closed_one_ends_cat,
        what_cannot_be_imported_is_named,
        links_are_followed_when_asked,
        a_file_that_reads_as_a_tree_stays_a_file,
        a_wide_tree_is_a_tree,
        importing_again_repairs,
        large_files_of_one_length_are_told_apart,
        damage_is_never_passed_on,
        export_overwrites_nothing_unasked,
        export_does_not_leave_through_names,
        export_does_not_leave_through_links,
        export_refuses_endless_trees,
    )
}

fn sample() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.txt", "first");
    sandbox.write("in/sub/b.txt", "second");
    let tree = sandbox.import("in");
    (sandbox, tree)
}

fn paths_and_prefixes_name_objects() {
    let (sandbox, tree) = sample();
    for top in [&tree, &tree.to_uppercase(), &tree[..8]] {
        assert_eq!(sandbox.store(&["cat", &format!("{top}/sub/b.txt")]).exits(0).stdout, "second");
    }
    let resolved = sandbox.store(&["resolve-path", &format!("{tree}/a.txt")]).exits(0);
    assert_eq!(resolved.stdout, hash_of("first") + "\n");
    assert!(sandbox.store(&["ls", &format!("{tree}/sub/")]).exits(0).stdout.ends_with(" blob 6 b.txt\n"));
    sandbox.store(&["export", &format!("{tree}/sub"), "deep/er/out"]).exits(0);
    assert_eq!(snapshot(sandbox.path("deep/er/out")), snapshot(sandbox.path("in/sub")));

    sandbox.store(&["cat", &format!("{tree}/sub/nope")]).exits(1).says("/sub has no entry \"nope\"");
    sandbox.store(&["cat", &format!("{tree}/sub/../a.txt")]).exits(1).says("has no entry \"..\"");
    sandbox.store(&["cat", &format!("{tree}/a.txt/x")]).exits(1).says("a.txt is a file, not a folder");
    sandbox.store(&["cat", "../in/a.txt"]).exits(1).says("64 hex digits");
    sandbox.store(&["cat", "000000"]).exits(1).says("no hash in the store starts so");
}

fn a_pipe_is_imported_and_a_closed_one_ends_cat() {
    let sandbox = Sandbox::new();
    sandbox.write("big", noise(0, 1 << 20));
    let script = r#"set -o pipefail; hash=$(cat big | "$0" store import /dev/stdin) && "$0" store cat "$hash" | true && echo "$hash""#;
    let outcome = Outcome::of(sandbox.command("bash").args(["-c", script, REX])).exits(0);
    assert_eq!((outcome.stdout.trim(), &*outcome.stderr), (&*hash_of(noise(0, 1 << 20)), ""));
}

fn what_cannot_be_imported_is_named() {
    let sandbox = Sandbox::new();
    for folder in ["link", "pipe", "socket", "latin"] {
        sandbox.write(format!("{folder}/sub/fine"), "fine");
    }
    symlink("fine", sandbox.path("link/sub/odd")).unwrap();
    mkfifoat(CWD, sandbox.path("pipe/sub/odd"), Mode::RWXU).unwrap();
    UnixListener::bind(sandbox.path("socket/sub/odd")).unwrap();
    sandbox.write(OsStr::from_bytes(b"latin/sub/caf\xe9"), "");
    sandbox.write(format!("deep/{}file", "d/".repeat(250)), "");
    for (path, message) in [
        ("link", "link/sub/odd: it is a symbolic link\nhelp: pass --follow-links"),
        ("pipe", "pipe/sub/odd: it is a named pipe"),
        ("socket", "socket/sub/odd: it is a socket"),
        ("latin", "latin/sub/caf\u{fffd}: its name is not UTF-8"),
        ("deep", "nested more than 200 deep"),
        ("/dev/zero", "/dev/zero: it is a device"),
        ("store", "store: it is the store itself"),
        ("absent", "absent: No such file"),
    ] {
        sandbox.store(&["import", path]).exits(1).says(message);
    }
    assert_eq!(names_in(sandbox.path("store")), [".rex"]);
    assert_tidy(&sandbox.path("store"));
}

fn links_are_followed_when_asked() {
    let (sandbox, tree) = sample();
    fs::create_dir(sandbox.path("links")).unwrap();
    symlink("../in/a.txt", sandbox.path("links/a.txt")).unwrap();
    symlink(sandbox.path("in/sub"), sandbox.path("links/sub")).unwrap();
    let follow = || sandbox.store(&["import", "--follow-links", "links"]);
    assert_eq!(follow().exits(0).stdout.trim(), tree);
    assert_eq!(sandbox.import("links/a.txt"), hash_of("first"));

    for (target, message) in [(".", "links back"), ("nowhere", "broken link"), ("/dev/zero", "a device")] {
        symlink(target, sandbox.path("links/odd")).unwrap();
        follow().exits(1).says("links/odd").says(message);
        fs::remove_file(sandbox.path("links/odd")).unwrap();
    }
}

fn a_file_that_reads_as_a_tree_stays_a_file() {
    let (sandbox, tree) = sample();
    sandbox.write("listing.json", fs::read(sandbox.object(&tree)).unwrap());
    sandbox.write("settings.json", "{}");
    for name in ["listing.json", "settings.json"] {
        sandbox.store(&["export", &sandbox.import(name), &format!("out/{name}")]).exits(0);
        assert_eq!(snapshot(sandbox.path("out").join(name)), snapshot(sandbox.path(name)));
    }
    sandbox.store(&["export", &tree, "as-folder", "--as", "folder"]).exits(0);
    assert_eq!(snapshot(sandbox.path("as-folder")), snapshot(sandbox.path("in")));

    fs::create_dir_all(sandbox.path("nested/empty")).unwrap();
    sandbox.import("nested");
    sandbox.store(&["export", &hash_of("{}"), "still-a-file"]).exits(0);
    assert!(sandbox.path("still-a-file").is_file());
    sandbox.store(&["export", &sandbox.import("nested/empty"), "now-a-folder"]).exits(0);
    assert!(sandbox.path("now-a-folder").is_dir());
}

fn a_wide_tree_is_a_tree() {
    let sandbox = Sandbox::new();
    let blob = sandbox.plant("four");
    let names: Vec<_> = (0..5000).map(|index| format!("file-{index}")).collect();
    let tree = sandbox.plant_tree(&names.iter().map(|name| (&**name, "blob", &*blob)).collect::<Vec<_>>(), 4);
    assert_eq!(sandbox.store(&["ls", &tree]).exits(0).stdout.lines().count(), 5000);
    sandbox.write("listing.json", fs::read(sandbox.object(&tree)).unwrap());
    sandbox.store(&["export", &sandbox.import("listing.json"), "out"]).exits(0);
    assert!(sandbox.path("out").is_file());
}

fn importing_again_repairs() {
    let sandbox = Sandbox::new();
    for length in [10, 300_000, 5 << 20] {
        sandbox.write("in/file", noise(0, length));
        let (tree, blob) = (sandbox.import("in"), hash_of(noise(0, length)));
        sandbox.damage(&tree);
        sandbox.damage(&blob);
        sandbox.store(&["verify"]).exits(1).says("2 faults");
        assert_eq!(sandbox.import("in"), tree);
        sandbox.store(&["verify"]).exits(0);
    }
}

fn large_files_of_one_length_are_told_apart() {
    let sandbox = Sandbox::new();
    for seed in [0, 1, 0] {
        sandbox.write("file", noise(seed, 5 << 20));
        let hash = sandbox.import("file");
        assert!(fs::read(sandbox.object(&hash)).unwrap() == noise(seed, 5 << 20));
    }
}

fn damage_is_never_passed_on() {
    let (sandbox, tree) = sample();
    let blob = hash_of("second");
    sandbox.damage(&blob);
    assert_eq!(sandbox.store(&["cat", &blob]).exits(1).says("is damaged").stdout, "");
    sandbox.write("work/old", "kept");
    let before = snapshot(sandbox.path("work"));
    for (hash, to) in [(&blob, "work/new"), (&blob, "work/old"), (&tree, "work/new"), (&tree, "work")] {
        sandbox.store(&["export", hash, to, "--force"]).exits(1).says(&format!("{blob} is damaged"));
        assert_eq!(snapshot(sandbox.path("work")), before);
    }

    fs::write(sandbox.object(&blob), "").unwrap();
    sandbox.store(&["cat", &blob]).exits(1).says("is damaged");
    fs::remove_file(sandbox.object(&blob)).unwrap();
    symlink("../in/sub/b.txt", sandbox.object(&blob)).unwrap();
    sandbox.store(&["cat", &blob]).exits(1).says("is damaged");
    sandbox.import("in");
    assert_eq!(sandbox.store(&["cat", &blob]).exits(0).stdout, "second");
}

fn export_overwrites_nothing_unasked() {
    let (sandbox, tree) = sample();
    sandbox.write("out/mine", "mine");
    sandbox.write("out/sub/b.txt", "edited");
    let before = snapshot(sandbox.path("out"));
    sandbox.store(&["export", &tree, "out"]).exits(1).says("out/sub/b.txt already exists").says("--force");
    sandbox.store(&["export", &hash_of("first"), "out/mine"]).exits(1).says("out/mine already exists");
    sandbox.store(&["export", &tree, "out/mine"]).exits(1).says("out/mine already exists");
    sandbox.store(&["export", &hash_of("first"), "out/sub", "--force"]).exits(1).says("out/sub is a folder");
    assert_eq!(snapshot(sandbox.path("out")), before);

    sandbox.store(&["export", &tree, "out", "--force"]).exits(0);
    sandbox.store(&["export", &tree, "out"]).exits(0);
    sandbox.write("in/mine", "mine");
    assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("in")));

    mkfifoat(CWD, sandbox.path("pipe"), Mode::RWXU).unwrap();
    sandbox.store(&["export", &hash_of("first"), "pipe", "--force"]).exits(1).says("rex store cat");
}

fn export_does_not_leave_through_names() {
    let sandbox = Sandbox::new();
    let blob = sandbox.plant("escaped");
    let inner = sandbox.plant_tree(&[("escaped", "blob", &blob)], 7);
    fs::create_dir_all(sandbox.path("work/existing")).unwrap();
    let (before, absolute) = (snapshot(sandbox.path("work")), sandbox.path("work/escaped"));
    for name in ["..", ".", "", "../escaped", "a/b", "a/", absolute.to_str().unwrap(), "nul\0"] {
        let bad = sandbox.plant_tree(&[("fine", "blob", &blob), (name, "tree", &inner)], 7);
        let nested = sandbox.plant_tree(&[("sub", "tree", &bad)], 7);
        for (tree, to) in [(&bad, "work/new"), (&bad, "work/existing"), (&nested, "work/new")] {
            sandbox.store(&["export", tree, to, "--force"]).exits(1).says("cannot name an entry");
            assert_eq!(snapshot(sandbox.path("work")), before);
        }
    }
}

fn export_does_not_leave_through_links() {
    let (sandbox, tree) = sample();
    sandbox.write("outside/a.txt", "untouched");
    let before = snapshot(sandbox.path("outside"));
    for (name, target) in [("a.txt", "../outside/a.txt"), ("a.txt", "../outside/new"), ("sub", "../outside")]
    {
        fs::create_dir(sandbox.path("out")).unwrap();
        symlink(target, sandbox.path("out").join(name)).unwrap();
        sandbox.store(&["export", &tree, "out"]).exits(1).says(&format!("out/{name} already exists"));
        sandbox.store(&["export", &tree, "out", "--force"]).exits(0);
        assert_eq!(snapshot(sandbox.path("out")), snapshot(sandbox.path("in")));
        assert_eq!(snapshot(sandbox.path("outside")), before);
        fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
}

fn export_refuses_endless_trees() {
    let sandbox = Sandbox::new();
    let mut deep = sandbox.plant("{}");
    let (mut wide, mut size) = (deep.clone(), 2);
    for _ in 0..300 {
        deep = sandbox.plant_tree(&[("d", "tree", &deep)], 0);
    }
    for _ in 0..50 {
        wide = sandbox.plant_tree(&[("a", "tree", &wide), ("b", "tree", &wide)], size);
        size = 2 * size + 200;
    }
    sandbox.store(&["export", &deep, "work/out"]).exits(1).says("nested more than 200 deep");
    sandbox.store(&["export", &wide, "work/out"]).exits(1).says("No space left");
    assert_eq!(names_in(sandbox.path("work")), [""; 0]);
}
