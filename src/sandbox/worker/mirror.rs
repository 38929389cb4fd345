//! Shows a job its named files in folders that it may write to.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

/// Makes each folder of `stored` again at `target`, with a link for each file. A file that could be run is
/// copied, since the store keeps no modes and a link cannot have its own.
pub fn mirror(stored: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir(target)?;
    for entry in fs::read_dir(stored)? {
        let entry = entry?;
        let (stored, target) = (entry.path(), target.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            mirror(&stored, &target)?;
        } else if is_program(&stored)? {
            fs::copy(&stored, &target)?;
            fs::set_permissions(&target, Permissions::from_mode(0o555))?;
        } else {
            symlink(&stored, &target)?;
        }
    }
    Ok(())
}

fn is_program(file: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(4).read_to_end(&mut start)?;
    Ok(start.starts_with(b"#!") || start == b"\x7fELF")
}
