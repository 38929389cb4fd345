//! Fills a tree from layers, or from the folder that a build has changed.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rex_image::Section;
use tar::EntryType;

use super::{Content, Kind, Tree};

/// A file whose name begins so removes the one with the rest of that name from the layers below.
const WHITEOUT: &[u8] = b".wh.";
/// With this as the rest of the name, it removes all that they have in its folder.
const OPAQUE: &[u8] = b".wh..opq";
/// For the records that hold one entry's long name and attributes.
const LARGEST_HEADERS: u64 = 1 << 20;

impl Tree {
    /// Applies a layer by the rules of the OCI image specification. Devices and pipes are left out.
    pub fn add_layer(&mut self, layer: &Section) -> io::Result<()> {
        self.layers += 1;
        let allowance = Cell::new(LARGEST_HEADERS);
        let mut archive = tar::Archive::new(Headers { layer, position: 0, allowance: &allowance });
        for entry in archive.entries_with_seek()? {
            self.add_entry(&mut entry?, layer)?;
            allowance.set(LARGEST_HEADERS);
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: &mut tar::Entry<Headers>, layer: &Section) -> io::Result<()> {
        let entry_type = entry.header().entry_type();
        if entry_type == EntryType::XGlobalHeader {
            return Ok(());
        }
        let path = entry.path()?.into_owned();
        let refuse = |fault: &str| io::Error::other(format!("{path:?} {fault}"));
        if path.components().any(|part| part == Component::ParentDir) {
            return Err(refuse("leads out of the image"));
        }
        if let Some(hidden) = path.file_name().and_then(|name| name.as_bytes().strip_prefix(WHITEOUT)) {
            return self.hide(path.parent().unwrap_or(&path), hidden);
        }
        let mut attributes = entry.pax_extensions()?.into_iter().flatten().flatten();
        if entry_type.is_gnu_sparse() || attributes.any(|it| it.key_bytes().starts_with(b"GNU.sparse.")) {
            return Err(refuse("is a sparse file, which a layer should not hold"));
        }
        let (mode, time) = (entry.header().mode()?, entry.header().mtime().unwrap_or(0));
        let target = || entry.link_name()?.map(PathBuf::from).ok_or_else(|| refuse("is a link to nothing"));
        let kind = match entry_type {
            EntryType::Directory => Kind::Folder,
            EntryType::Symlink => Kind::Link(target()?),
            EntryType::Regular | EntryType::Continuous => {
                Kind::File(Content::InLayer(layer.part(entry.raw_file_position(), entry.size())?).into())
            }
            EntryType::Link => {
                let original =
                    self.nodes.get(&self.place(&target()?)?).filter(|it| !matches!(it.kind, Kind::Folder));
                let original =
                    original.ok_or_else(|| refuse("is a hard link to no file of the image"))?.clone();
                return self.insert(&path, original.kind, original.mode, original.time);
            }
            EntryType::Char | EntryType::Block | EntryType::Fifo => return Ok(()),
            _ => return Err(refuse("is not a file, folder or link")),
        };
        self.insert(&path, kind, mode, time)
    }

    /// A whiteout never touches its own layer, whether it comes before that layer's files or after them.
    fn hide(&mut self, folder: &Path, name: &[u8]) -> io::Result<()> {
        let (mut place, layer) = (self.resolve(folder)?, self.layers);
        if matches!(name, b"" | b"." | b"..") {
            return Err(io::Error::other(format!("a whiteout in {folder:?} names no file")));
        }
        if name != OPAQUE {
            place.push(OsStr::from_bytes(name));
            if self.nodes.get(&place).is_some_and(|node| node.layer < layer) {
                self.nodes.remove(&place);
            }
        }
        self.remove_beneath(&place, |node| node.layer < layer);
        Ok(())
    }

    /// The folder must outlive the tree, and no process may be changing it.
    pub fn of_folder(root: &Path) -> io::Result<Self> {
        let mut tree = Self::default();
        let mut contents = HashMap::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder))? {
                let entry = entry?;
                let (path, found) = (folder.join(entry.file_name()), entry.metadata()?);
                // In the container its owner was root, who can read anything.
                let needed = if found.is_dir() { 0o700 } else { 0o400 };
                if found.mode() & needed != needed && !found.is_symlink() {
                    fs::set_permissions(entry.path(), Permissions::from_mode(found.mode() | needed))?;
                }
                let kind = if found.is_dir() {
                    folders.push(path.clone());
                    Kind::Folder
                } else if found.is_symlink() {
                    Kind::Link(fs::read_link(entry.path())?)
                } else if found.is_file() {
                    let content = || Arc::new(Content::OnDisk(entry.path(), found.len()));
                    Kind::File(contents.entry(found.ino()).or_insert_with(content).clone())
                } else {
                    continue;
                };
                tree.insert(&path, kind, found.mode(), found.mtime().try_into().unwrap_or(0))?;
            }
        }
        Ok(tree)
    }
}

/// A layer for the tar reader, which seeks past content, and would read a header of any size into memory.
struct Headers<'a> {
    layer: &'a Section,
    position: u64,
    allowance: &'a Cell<u64>,
}

impl Read for Headers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.layer.length);
        let count = self.layer.part(start, self.layer.length - start)?.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a file's header is larger than 1 MiB"))?);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Headers<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(step) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.position = self.position.saturating_add_signed(step);
        Ok(self.position)
    }
}
