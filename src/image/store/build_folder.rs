//! The private folder of one build, among the unpacked images.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = ".build-";
const LOCK: &str = "lock";

/// It is removed when dropped, or by the next build if its process was killed.
pub struct BuildFolder {
    path: PathBuf,
    _lock: File,
}

impl BuildFolder {
    /// No other process may be making one in `parent` at the same time.
    pub(super) fn new(parent: &Path) -> io::Result<Self> {
        for entry in fs::read_dir(parent)?.flatten() {
            let is_build = entry.file_name().to_string_lossy().starts_with(PREFIX);
            if is_build && File::create(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
                remove(&entry.path());
            }
        }
        let path = parent.join(format!("{PREFIX}{}", rex_process::random_name()?));
        DirBuilder::new().mode(0o700).create(&path)?;
        let lock = File::create(path.join(LOCK))?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for BuildFolder {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// An installer may leave folders that their owner cannot write.
fn remove(path: &Path) {
    if fs::remove_dir_all(path).is_ok() {
        return;
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders
            .extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
    let _ = fs::remove_dir_all(path);
}
