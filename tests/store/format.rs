//! The bytes on disk, which the peer and its tools share.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rex_store::{EntryKind, Store};

use super::{assert_tidy, hash_of, names_in, noise, snapshot};
use crate::support::{Outcome, REX, Sandbox, peer, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!("store::format":
        known_hashes_and_sizes,
        trees_are_read_whatever_their_spacing,
        any_folder_comes_back_the_same,
        any_bytes_are_a_tree_or_a_clear_error,
        a_new_store_is_private,
        reading_creates_nothing,
        a_newer_format_is_refused,
        staging_links_only_in_a_private_store, trees_that_multiply_are_never_unfolded,
    );
    trials.extend(peer::needed(suite!("store::format": the_peer_agrees_both_ways)));
    trials
}

fn known_hashes_and_sizes() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("all/none")).unwrap();
    sandbox.write("all/empty", "");
    for file in ["all/one/f", "all/two/f", "all/two/g"] {
        sandbox.write(file, "four");
    }
    let listing = sandbox.store(&["ls", &sandbox.import("all")]).exits(0).stdout;
    assert_eq!(
        listing,
        "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262 blob   0 empty\n\
         6e46dd10defc9b56c29a6ec56b508c21f54c08192194e4df25bf36f0c9c3c279 tree   2 none/\n\
         be3dff53963fe373cacb2e1f637b9a17af171e5b1f24e683b64c56366a4c029d tree 108 one/\n\
         ae5e2d430cb8036d1845545559817ea5114c9c86928decbc86a1e5b23a948d08 tree 215 two/\n"
    );
    assert_eq!(fs::read(sandbox.object(&hash_of("four"))).unwrap(), b"four");
    assert_tidy(&sandbox.path("store"));
}

fn trees_are_read_whatever_their_spacing() {
    let sandbox = Sandbox::new();
    let blob = sandbox.plant("four");
    let tree = sandbox
        .plant(format!(" {{ \"f\": {{ \"size\": 4, \"kind\": \"blob\",\n\"hash\": \"{blob}\" }} }}\n"));
    assert_eq!(sandbox.store(&["cat", &format!("{tree}/f")]).exits(0).stdout, "four");
    let extra = sandbox.plant(format!(r#"{{"f":{{"hash":"{blob}","kind":"blob","size":4,"mode":1}}}}"#));
    sandbox.store(&["ls", &extra]).exits(1).says("is a file, not a folder");
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    })
}

const NAMES: &str = "[-a-c\"\\\\ \n\t\u{1}\u{7f}é\u{301}😀][a.~]{0,2}";
/// The peer refuses backslashes.
const PEER_NAMES: &str = "[-a-c\" \n\t\u{1}\u{7f}é\u{301}😀][a.~]{0,2}";

#[derive(Clone, Debug)]
enum Node {
    File(Vec<u8>),
    Folder(BTreeMap<String, Node>),
}

impl Node {
    fn any(name: &'static str) -> impl Strategy<Value = Self> {
        let lengths = prop::sample::select(vec![0, 1, 4096, (256 << 10) - 1, 256 << 10, 600_000]);
        let file =
            prop_oneof![(0..3, lengths).prop_map(|(seed, length)| noise(seed, length)), Just(b"{}".to_vec())];
        let folder = move |inner| prop::collection::btree_map(name, inner, 0..5).prop_map(Self::Folder);
        folder(file.prop_map(Self::File).prop_recursive(3, 20, 4, folder).boxed())
    }

    fn write(&self, path: &Path) {
        match self {
            Self::File(bytes) => fs::write(path, bytes).unwrap(),
            Self::Folder(children) => {
                fs::create_dir(path).unwrap();
                children.iter().for_each(|(name, child)| child.write(&path.join(name)));
            }
        }
    }
}

fn any_folder_comes_back_the_same() {
    let property = |node: Node| {
        let sandbox = Sandbox::new();
        node.write(&sandbox.path("in"));
        sandbox.store(&["export", &sandbox.import("in"), "out"]).exits(0);
        prop_assert_eq!(snapshot(sandbox.path("in")), snapshot(sandbox.path("out")));
        Ok(())
    };
    runner(32).run(&Node::any(NAMES), property).unwrap();
}

fn any_bytes_are_a_tree_or_a_clear_error() {
    let sandbox = Sandbox::new();
    let store = Store::new(sandbox.path("store"));
    let good = format!(r#"{{"a":{{"hash":"{}","kind":"blob","size":4}}}}"#, hash_of("four"));
    let edits =
        prop::collection::vec((0..good.len(), prop::sample::select(&b"{}[]\",:\\/.0-9ax \0\xff"[..])), 1..3);
    let property = |edits: Vec<(usize, u8)>| {
        let mut bytes = good.clone().into_bytes();
        edits.iter().for_each(|&(place, byte)| bytes[place] = byte);
        match store.get_tree(&sandbox.plant(&bytes).parse().unwrap()) {
            Ok(tree) => {
                let mut json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
                json.sort_all_objects();
                prop_assert_eq!(serde_json::to_value(tree).unwrap(), json);
            }
            Err(error) => prop_assert!(matches!(error, rex_store::Error::NotATree(_)), "{error}"),
        }
        Ok(())
    };
    runner(1000).run(&edits, property).unwrap();
}

fn the_peer_agrees_both_ways() {
    let property = |node: Node| {
        let sandbox = Sandbox::new();
        node.write(&sandbox.path("in"));
        fs::create_dir(sandbox.path("theirs")).unwrap();
        let run = |rex: &Path, store: &str, arguments: &[&str]| {
            Outcome::of(sandbox.command(rex).args(["--store-path", store, "store"]).args(arguments))
                .exits(0)
                .stdout
        };
        let (ours, peer) = (Path::new(REX), &peer::binary("rex"));
        let hash = run(ours, "ours", &["import", "in"]);
        prop_assert_eq!(&hash, &run(peer, "theirs", &["import", "in"]));
        prop_assert_eq!(&names_in(sandbox.path("ours"))[1..], &names_in(sandbox.path("theirs"))[..]);
        run(peer, "ours", &["export", hash.trim(), "by-them"]);
        run(ours, "theirs", &["export", hash.trim(), "by-us"]);
        for copy in ["by-them", "by-us"] {
            prop_assert_eq!(snapshot(sandbox.path("in")), snapshot(sandbox.path(copy)));
        }
        // The peer prints control characters in names as they are.
        if matches!(&node, Node::Folder(children) if !children.keys().any(|name| name.contains(char::is_control)))
        {
            prop_assert_eq!(
                run(ours, "theirs", &["ls", hash.trim()]),
                run(peer, "ours", &["ls", hash.trim()])
            );
        }
        for command in ["cat", "resolve-path"] {
            prop_assert_eq!(
                run(ours, "theirs", &[command, hash.trim()]),
                run(peer, "ours", &[command, hash.trim()])
            );
        }
        Ok(())
    };
    runner(16).run(&Node::any(PEER_NAMES), property).unwrap();
}

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn a_new_store_is_private() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "four");
    let mut command = sandbox.command(REX);
    command
        .env_remove("REX_STORE")
        .env("XDG_DATA_HOME", sandbox.path("data"))
        .args(["store", "import", "file"]);
    Outcome::of(&mut command).exits(0);
    assert_eq!(mode(sandbox.path("data/rex/store")), 0o700);
    assert_eq!(names_in(sandbox.path("data/rex/store")), [".rex", &hash_of("four")]);
}

fn reading_creates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.store(&["cat", &hash_of("four")]).exits(1).says("has no object").says("rex store import");
    sandbox.store(&["gc", "--older-than", "0"]).exits(0);
    sandbox.store(&["verify"]).exits(0);
    assert!(!sandbox.path("store").exists());
    let hash = sandbox.plant("four");
    sandbox.store(&["export", &hash, "out"]).exits(0);
    assert_eq!(names_in(sandbox.path("store")), [hash]);
}

fn a_newer_format_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "four");
    let hash = sandbox.import("file");
    assert_eq!(fs::read_to_string(sandbox.path("store/.rex/format")).unwrap(), "1\n");
    sandbox.write("store/.rex/format", "2\n");
    let before = snapshot(sandbox.path("store"));
    for arguments in [&["import", "file"][..], &["cat", &hash], &["verify"], &["gc", "--older-than", "0"]] {
        sandbox.store(arguments).exits(1).says("has format \"2\"").says("newer rex");
    }
    assert_eq!(before, snapshot(sandbox.path("store")));
}

fn staging_links_only_in_a_private_store() {
    use std::os::unix::fs::MetadataExt;
    for (store_mode, object_mode, links) in [(0o700, 0o444, 2), (0o755, 0o600, 1)] {
        let sandbox = Sandbox::new();
        sandbox.write("in/sub/file", "four");
        fs::create_dir(sandbox.path("store")).unwrap();
        fs::set_permissions(sandbox.path("store"), fs::Permissions::from_mode(store_mode)).unwrap();
        let tree = sandbox.import("in").parse().unwrap();
        let store = Store::new(sandbox.path("store"));
        let scratch = sandbox.path("staged");
        fs::create_dir(&scratch).unwrap();
        let kept = store.stage(EntryKind::Tree, &tree, &scratch, "input").unwrap();
        let staged = scratch.join("input/sub/file");
        assert_eq!(snapshot(scratch.join("input")), snapshot(sandbox.path("in")));
        assert_eq!((mode(&staged), fs::metadata(&staged).unwrap().nlink()), (0o444, links));
        assert_eq!(mode(sandbox.object(&hash_of("four"))), object_mode);
        assert_eq!(mode(sandbox.path("store/.rex")), 0o700);

        sandbox.damage(&hash_of("four"));
        let error = store.stage(EntryKind::Tree, &tree, &scratch, "again").unwrap_err();
        assert!(matches!(error, rex_store::Error::Damaged(_)), "{error}");
        drop((kept, store));
        assert_tidy(&sandbox.path("store"));
    }
}

fn trees_that_multiply_are_never_unfolded() {
    let sandbox = Sandbox::new();
    let store = Store::new(sandbox.path("store"));
    // Written by hand, as a workflow can, so that every size is a lie.
    let listing = |count: usize, kind: EntryKind, hash: rex_store::Hash| {
        let entry = rex_store::Entry { hash, kind, size: 0 };
        let tree: rex_store::Tree = (0..count).map(|name| (name.to_string(), entry)).collect();
        store.put_bytes(&serde_json::to_vec(&tree).unwrap()).unwrap().hash
    };
    let nest =
        |levels, count, bottom| (0..levels).fold(bottom, |below, _| listing(count, EntryKind::Tree, below));
    let file = store.put_bytes(&vec![0; 32 << 20]).unwrap().hash;
    let folders = nest(40, 2, store.put_tree([]).unwrap().hash);
    let terabytes = nest(1, 900, listing(1000, EntryKind::Blob, file));
    for (tree, fault) in [(folders, "repeats its folders"), (terabytes, "No space left")] {
        let staged = store.stage(EntryKind::Tree, &tree, &sandbox.path(""), "out").map(drop);
        let exported =
            store.export(EntryKind::Tree, &tree, &sandbox.path("out"), &Default::default()).map(drop);
        for error in [staged, exported].map(Result::unwrap_err) {
            assert!(error.to_string().contains(fault), "{error}");
        }
        assert!(!sandbox.path("out").exists());
    }
    let _few = store
        .stage(EntryKind::Tree, &nest(3, 2, listing(0, EntryKind::Blob, file)), &sandbox.path(""), "few")
        .unwrap();
    assert!(sandbox.path("few/1/1/1").is_dir());
}
