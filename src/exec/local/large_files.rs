//! Which of a job's named files are mounted in its scratch folder. The worker copies the others there.
//!
//! Either way a program sees an ordinary file in a folder that it may write to. A link would be cheaper, but `tar`,
//! `find` and `grep -r` pass over links in silence.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rex_job::{Attempt, Input, Result, layout};
use rex_sandbox::{ContainerDir, is_program};
use rex_store::Store;

/// Copying less than this is quicker than doing without a container that was made ahead.
const LEAST_IN_ALL: u64 = 8 << 20;
const SMALLEST: u64 = 256 << 10;
/// Each is an argument of `docker create`.
const MOST: usize = 4000;

pub fn are_likely(store: &Store, attempt: &Attempt) -> Result<bool> {
    let is_named = |input: &&Input| Path::new(&input.name).starts_with(layout::FILES_INPUT);
    let mut bytes = 0_u64;
    for input in attempt.spec.inputs.iter().filter(is_named) {
        bytes = bytes.saturating_add(store.entry(input.kind, &input.hash)?.size);
    }
    // A folder in memory does not exist until the container does, so nothing can be prepared in it.
    Ok(bytes >= LEAST_IN_ALL && attempt.limits.disk_bytes.is_some())
}

/// Chooses among the staged files, and makes a place to mount each. Gives their paths beneath the folder of files.
pub fn prepare(dir: &ContainerDir) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    find(&dir.staged_files(), "", &mut found)?;
    found.sort_by(|a, b| b.cmp(a));
    found.truncate(MOST);
    // The job may be another user, who must be able to write in these folders, and to move them.
    let open_to_all = Permissions::from_mode(0o777);
    for (_, path) in &found {
        let place = dir.scratch.join(layout::FILES_INPUT).join(path);
        fs::create_dir_all(place.with_file_name(""))?;
        for folder in place.ancestors().skip(1).take_while(|folder| folder.starts_with(&dir.scratch)) {
            fs::set_permissions(folder, open_to_all.clone())?;
        }
        File::create_new(place)?;
    }
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

fn find(folder: &Path, above: &str, found: &mut Vec<(u64, String)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, metadata) = (entry.file_name().to_string_lossy().into_owned(), entry.metadata()?);
        // Docker's options cannot spell these.
        if name.contains(|it: char| it.is_control() || it == ':') || name.ends_with(char::is_whitespace) {
            continue;
        }
        if metadata.is_dir() {
            find(&entry.path(), &format!("{above}{name}/"), found)?;
        } else if metadata.len() >= SMALLEST && !is_program(&entry.path())? {
            found.push((metadata.len(), format!("{above}{name}")));
        }
    }
    Ok(())
}
