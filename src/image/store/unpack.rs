//! Turns a layer into a folder.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use cap_std::fs::{Dir, Permissions, PermissionsExt};
use rex_job::layout;
use tar::EntryType;

use super::shared_files::SharedFiles;
use crate::Section;

/// Unpacks beneath `path` and nowhere else, without devices or set-ID bits.
pub fn unpack(layer: &Section, path: &Path) -> io::Result<()> {
    unpack_sharing(layer, path, None)
}

/// The same for an image that is never written, whose files may therefore be links to those of others.
pub(super) fn unpack_sharing(
    layer: &Section,
    path: &Path,
    mut shared: Option<&mut SharedFiles>,
) -> io::Result<()> {
    fs::create_dir(path)?;
    let root = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
    let mut archive = tar::Archive::new(layer.reader());
    archive.set_preserve_ownerships(rustix::process::geteuid().is_root());
    let mut folders = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, name) = (entry.header().entry_type(), entry.path()?.into_owned());
        let mut place = || match &mut shared {
            Some(shared) => shared.place(&mut entry, layer, &root, |entry| entry.unpack_in(path)),
            None => entry.unpack_in(path),
        };
        match kind {
            EntryType::Char | EntryType::Block | EntryType::Fifo => {}
            EntryType::Regular | EntryType::Directory | EntryType::Link | EntryType::Symlink if place()? => {}
            _ => {
                return Err(io::Error::other(format!(
                    "{name:?} is not a plain file, folder or link inside the image"
                )));
            }
        }
        if kind == EntryType::Directory {
            // Its owner must be able to fill it now and remove it later.
            root.set_permissions(&name, Permissions::from_mode(entry.header().mode()? & 0o777 | 0o700))?;
            let seconds = entry.header().mtime()?.min(u32::MAX.into());
            folders.push((name, UNIX_EPOCH + Duration::from_secs(seconds)));
        }
    }
    // Many containers share this folder, so none of them may have to create a mount point.
    let mount_points =
        [("/", 0o755), ("/dev", 0o755), ("/proc", 0o755), ("/sys", 0o755), (layout::BUNDLE, 0o755)];
    for (mount_point, mode) in mount_points.into_iter().chain([(layout::SCRATCH, 0o1777)]) {
        root.create_dir_all(format!(".{mount_point}"))?;
        root.set_permissions(format!(".{mount_point}"), Permissions::from_mode(mode))?;
    }
    // A font cache is valid only while the times of the font folders are unchanged.
    folders.into_iter().try_for_each(|(name, time)| root.open(name)?.into_std().set_modified(time))
}
