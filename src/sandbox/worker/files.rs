//! Shows a job its named files in folders that it may write to.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Copies the folder `staged` to `target`, but for the large files that are mounted there already.
/// A copy is read-only as those are, so that a script behaves alike on small and on large data.
pub fn copy_missing(staged: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(target)?;
    for entry in fs::read_dir(staged)? {
        let entry = entry?;
        let (staged, target) = (entry.path(), target.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy_missing(&staged, &target)?;
        } else if !target.exists() {
            fs::copy(&staged, &target)?;
            if is_program(&staged)? {
                fs::set_permissions(&target, Permissions::from_mode(0o555))?;
            }
        }
    }
    Ok(())
}

/// The store keeps no modes, so a file may be run if it looks as if it could be.
pub fn is_program(file: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(4).read_to_end(&mut start)?;
    Ok(start.starts_with(b"#!") || start == b"\x7fELF")
}
