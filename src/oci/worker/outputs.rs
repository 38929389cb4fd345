//! Sends what the program left in its output slots. The host decides what is acceptable.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::plan::Output;
use crate::protocol::{self, DEEPEST_ENTRY, EntryKind, Reply};
use crate::{layout, pipes};

pub fn send(host: &mut impl Write, outputs: &[Output]) -> io::Result<()> {
    for (slot, output) in outputs.iter().enumerate() {
        send_entry(host, slot, &Path::new(layout::OUTPUTS).join(&output.name), &mut Vec::new())?;
    }
    Ok(())
}

fn send_entry(host: &mut impl Write, slot: usize, place: &Path, path: &mut Vec<String>) -> io::Result<()> {
    let found = match place.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let kind = match found.file_type() {
        _ if place.to_str().is_none() => EntryKind::Misnamed,
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Folder,
        kind if kind.is_symlink() => EntryKind::Link,
        _ => EntryKind::Special,
    };
    protocol::write_message(host, &Reply::Entry { slot, path: path.clone(), kind })?;
    if matches!(kind, EntryKind::File | EntryKind::Folder) {
        // The store keeps no modes, so those that the program chose must not matter.
        fs::set_permissions(place, Permissions::from_mode(0o700))?;
    }
    if kind == EntryKind::File {
        pipes::widen_for(found.len(), io::stdout());
        protocol::write_length(host, found.len())?;
        io::copy(&mut File::open(place)?, host)?;
    } else if kind == EntryKind::Folder && path.len() <= DEEPEST_ENTRY {
        for child in fs::read_dir(place)? {
            let child = child?;
            path.push(child.file_name().to_string_lossy().into());
            send_entry(host, slot, &child.path(), path)?;
            path.pop();
        }
    }
    Ok(())
}
