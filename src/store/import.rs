//! Files and folders into the store.

use std::io::{Seek, Write};
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, FileType, FileTypeExt, Metadata, MetadataExt};
use rayon::prelude::*;

use crate::error::Context;
use crate::layout::SIZES;
use crate::read::for_each_chunk;
use crate::{Batch, BlobWriter, Entry, EntryKind, Error, MAX_DEPTH, Meter, Result, Store, Tree, layout};

/// From this size on, a file as long as one imported before is hashed first, which may save copying it.
const LARGE: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct ImportOptions {
    /// Import what links inside a folder point to, wherever that is. Otherwise they are errors.
    pub follow_links: bool,
    pub meter: Meter,
}

impl Store {
    /// Stores a file or a whole folder, durably. `path` itself may be a link or a pipe.
    pub fn import(&self, path: &Path, options: &ImportOptions) -> Result<Entry> {
        let metadata = std::fs::metadata(path).cannot("import", path)?;
        let store = identity(&self.lease()?.root.dir_metadata().cannot("open the store", self.path())?);
        let import = Import { store: self, store_identity: store, batch: self.batch(), options };
        let entry = if metadata.is_dir() {
            let folder = Dir::open_ambient_dir(path, ambient_authority()).cannot("import", path)?;
            let entry = import.folder(&folder, path, &[])?;
            self.note_kind(&entry.hash, EntryKind::Tree)?;
            entry
        } else {
            let file = File::open_ambient(path, ambient_authority()).cannot("import", path)?;
            import.file(file, path, Batch::add)?
        };
        import.batch.commit()?;
        Ok(entry)
    }
}

struct Import<'a> {
    store: &'a Store,
    store_identity: Identity,
    batch: Batch,
    options: &'a ImportOptions,
}

/// Device and inode.
type Identity = (u64, u64);

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

impl Import<'_> {
    fn folder(&self, folder: &Dir, path: &Path, above: &[Identity]) -> Result<Entry> {
        let own = identity(&folder.dir_metadata().cannot("import", path)?);
        if own == self.store_identity {
            return Err(refuse(path, "it is the store itself"));
        } else if above.contains(&own) {
            return Err(refuse(path, "it links back to a folder that holds it"));
        } else if above.len() >= MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let above = [above, &[own]].concat();
        let mut children = Vec::new();
        for child in folder.entries().cannot("import", path)? {
            let child = child.cannot("import", path)?;
            let name = child.file_name().into_string();
            let name = name.map_err(|name| refuse(&path.join(name), "its name is not UTF-8"))?;
            let mut kind = child.file_type().cannot("import", path)?;
            if kind == FileType::unknown() {
                kind = child.metadata().cannot("import", &path.join(&name))?.file_type();
            }
            children.push((name, kind));
        }
        let tree: Result<Tree> = children
            .into_par_iter()
            .map(|(name, kind)| {
                Ok((name.clone(), self.child(folder, &name, kind, &path.join(&name), &above)?))
            })
            .collect();
        self.batch.put_tree(&tree?)
    }

    fn child(
        &self,
        parent: &Dir,
        name: &str,
        kind: FileType,
        path: &Path,
        above: &[Identity],
    ) -> Result<Entry> {
        if kind.is_symlink() {
            self.link(path, above)
        } else if kind.is_dir() {
            self.folder(&parent.open_dir(name).cannot("import", path)?, path, above)
        } else if kind.is_file() {
            self.file(layout::open_file(parent, name).cannot("import", path)?, path, add_listed)
        } else {
            Err(special(kind, path))
        }
    }

    /// Following a link is the one way out of the imported folder, and the user has to ask for it.
    fn link(&self, path: &Path, above: &[Identity]) -> Result<Entry> {
        if !self.options.follow_links {
            return Err(Error::Link(path.into()));
        }
        let target = std::fs::metadata(path).if_found("import", path)?;
        let kind = Metadata::from_just_metadata(target.ok_or_else(|| refuse(path, "it is a broken link"))?)
            .file_type();
        if kind.is_dir() {
            self.folder(
                &Dir::open_ambient_dir(path, ambient_authority()).cannot("import", path)?,
                path,
                above,
            )
        } else if kind.is_file() {
            self.file(File::open_ambient(path, ambient_authority()).cannot("import", path)?, path, add_listed)
        } else {
            Err(special(kind, path))
        }
    }

    fn file(
        &self,
        mut file: File,
        path: &Path,
        add: fn(&Batch, BlobWriter) -> Result<Entry>,
    ) -> Result<Entry> {
        let metadata = file.metadata().cannot("import", path)?;
        if !metadata.is_file() && !metadata.file_type().is_fifo() {
            return Err(special(metadata.file_type(), path));
        }
        let large = metadata.len() >= LARGE;
        let size_note = format!("{SIZES}/{}", metadata.len());
        let root = &self.store.lease()?.root;
        if large && root.exists(&size_note) {
            let mut hasher = blake3::Hasher::new();
            self.read(&mut file, &metadata, path, &mut hasher)?;
            if self.batch.add_stored(&hasher.finalize())? {
                return Ok(Entry { hash: hasher.finalize(), kind: EntryKind::Blob, size: hasher.count() });
            }
            self.options.meter.take_back(hasher.count());
            file.rewind().cannot("import", path)?;
        } else if large {
            layout::in_folder(root, SIZES, || root.create(&size_note))
                .cannot("write to the store", self.store.path())?;
        }
        let mut writer = self.store.writer();
        self.read(&mut file, &metadata, path, &mut writer)?;
        add(&self.batch, writer)
    }

    fn read(&self, file: &mut File, before: &Metadata, path: &Path, out: &mut impl Write) -> Result<()> {
        let expected = if before.is_file() { before.len() } else { u64::MAX };
        let copied = for_each_chunk(file, expected, |chunk| {
            self.options.meter.advance(0, chunk.len());
            self.store.check_stop()?;
            out.write_all(chunk)
        });
        copied.cannot("import", path)?;
        let version = |it: &Metadata| (it.len(), it.mtime(), it.mtime_nsec());
        if before.is_file() && version(before) != version(&file.metadata().cannot("import", path)?) {
            return Err(refuse(path, "it changed while it was being read"));
        }
        self.options.meter.advance(1, 0);
        self.store.check_stop()
    }
}

fn add_listed(batch: &Batch, writer: BlobWriter) -> Result<Entry> {
    batch.add_listed(writer.entry(), writer)
}

fn refuse(path: &Path, reason: &'static str) -> Error {
    Error::Unimportable { path: path.into(), reason }
}

fn special(kind: FileType, path: &Path) -> Error {
    match kind {
        _ if kind.is_fifo() => refuse(path, "it is a named pipe"),
        _ if kind.is_socket() => refuse(path, "it is a socket"),
        _ => refuse(path, "it is a device"),
    }
}
