//! `rex store`, and the store under it.

mod bytes;
mod format;
pub mod probe;
pub mod released;
mod shared;
mod stress;
mod transfer;
mod upkeep;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;

use crate::support::{Outcome, Sandbox, hash_of};

pub fn trials() -> Vec<Trial> {
    [
        bytes::trials(),
        released::trials(),
        shared::trials(),
        format::trials(),
        transfer::trials(),
        upkeep::trials(),
        stress::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

impl Sandbox {
    pub fn store(&self, arguments: &[&str]) -> Outcome {
        self.rex(&[&["store"], arguments].concat())
    }

    /// The hash of a path in the sandbox, once imported.
    #[track_caller]
    pub fn import(&self, path: &str) -> String {
        self.store(&["import", path]).exits(0).stdout.trim().into()
    }

    pub fn object(&self, hash: &str) -> PathBuf {
        self.path("store").join(hash)
    }

    /// Changes an object's last byte, as a failing disk might.
    pub fn damage(&self, hash: &str) {
        let mut bytes = fs::read(self.object(hash)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::set_permissions(self.object(hash), fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(self.object(hash), bytes).unwrap();
    }

    /// Writes an object as another program would, with no checks.
    pub fn plant(&self, bytes: impl AsRef<[u8]>) -> String {
        let hash = hash_of(&bytes);
        self.write(format!("store/{hash}"), bytes);
        hash
    }

    /// Plants a tree of `(name, kind, hash)`.
    fn plant_tree(&self, entries: &[(&str, &str, &str)], size: u64) -> String {
        let entry =
            |&(name, kind, hash)| (name, serde_json::json!({ "hash": hash, "kind": kind, "size": size }));
        self.plant(serde_json::to_vec(&entries.iter().map(entry).collect::<BTreeMap<&str, _>>()).unwrap())
    }
}

/// Bytes that differ with the seed.
fn noise(seed: impl std::fmt::Display, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(seed.to_string().as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Everything at and under a path: the hash of each file, and what the other things are.
fn snapshot(top: impl AsRef<Path>) -> BTreeMap<PathBuf, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![top.as_ref().to_owned()]);
    while let Some(path) = pending.pop() {
        let kind = fs::symlink_metadata(&path).unwrap().file_type();
        if kind.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let what = match kind {
            _ if kind.is_file() => hash_of(fs::read(&path).unwrap()),
            _ if kind.is_dir() => "folder".into(),
            _ => format!("special {:?}", fs::read_link(&path).ok()),
        };
        found.insert(path.strip_prefix(&top).unwrap().to_owned(), what);
    }
    found
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Without rex's help: each object matches its name, and each tree's children are there.
#[track_caller]
fn assert_sound(store: &Path) {
    for name in names_in(store).iter().filter(|name| *name != ".rex") {
        let bytes = fs::read(store.join(name)).unwrap();
        assert_eq!(&hash_of(&bytes), name);
        let tree: BTreeMap<String, serde_json::Value> = serde_json::from_slice(&bytes).unwrap_or_default();
        for entry in tree.values() {
            assert!(store.join(entry["hash"].as_str().unwrap()).exists(), "{name} lacks {entry}");
        }
    }
}

#[track_caller]
fn assert_tidy(store: &Path) {
    assert_eq!(names_in(store.join(".rex/leases")), [""; 0]);
    // It is made on first use, which an import that fails early may never reach.
    if store.join(".rex/tmp").exists() {
        assert_eq!(names_in(store.join(".rex/tmp")), [""; 0]);
    }
}
