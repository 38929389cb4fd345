//! Writes a tree as one layer.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use tar::{EntryType, Header};

use super::{Kind, Node, Tree};

impl Tree {
    pub fn write(&self, file: &File) -> io::Result<()> {
        let mut archive = tar::Builder::new(BufWriter::with_capacity(1 << 20, file));
        let mut first_names = HashMap::new();
        for (path, node) in &self.nodes {
            match &node.kind {
                Kind::Folder => {
                    archive.append_data(&mut header(node, EntryType::Directory), path, io::empty())?
                }
                Kind::Link(target) => {
                    archive.append_link(&mut header(node, EntryType::Symlink), path, target)?
                }
                Kind::File(content) => {
                    let first_name = *first_names.entry(Arc::as_ptr(content)).or_insert(path);
                    if first_name != path {
                        archive.append_link(&mut header(node, EntryType::Link), path, first_name)?;
                        continue;
                    }
                    let (length, reader) = content.open()?;
                    let mut header = header(node, EntryType::Regular);
                    header.set_size(length);
                    archive.append_data(&mut header, path, reader)?;
                }
            }
        }
        archive.into_inner()?.flush()
    }
}

/// Everything belongs to root, and anyone may do with it what its owner may, but write. Otherwise a job could
/// use a private file where its user owns the image, as without root, and not under Docker.
fn header(node: &Node, entry_type: EntryType) -> Header {
    let mode = match node.kind {
        Kind::Folder if node.mode & 0o1002 == 0o1002 => 0o1777,
        Kind::Folder => 0o755,
        Kind::Link(_) => 0o777,
        Kind::File(_) if node.mode & 0o111 != 0 => 0o755,
        Kind::File(_) => 0o644,
    };
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header.set_mtime(node.time);
    header
}
