//! Files and folders into the store.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, FileType, FileTypeExt, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::error::Context;
use crate::hashing::Pass;
use crate::known::{self, KnownFiles, Likeness};
use crate::read::for_each_chunk;
use crate::stamp::{self, Stamp};
use crate::{Batch, Entry, EntryKind, Error, MAX_DEPTH, Meter, Result, Store, layout, parallel};

/// From this size on, a file is cloned or copied in pieces. A smaller one is read to its end, whatever
/// its size is said to be: the files in `/proc` misstate theirs.
const LARGE: u64 = 4 << 20;
const CHANGED: &str = "it changed while it was being read";

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Import what links inside a folder point to, wherever that is. Otherwise they are errors.
    pub follow_links: bool,
    /// Picks names directly in the folder that are neither looked at nor listed in its tree.
    pub leave_out: Option<fn(&str) -> bool>,
    /// The folder that a path must start with, and that neither `..` nor a link may lead out of.
    pub beneath: Option<PathBuf>,
    pub meter: Meter,
}

impl Store {
    /// Stores a file or a whole folder, durably. `path` itself may be a link or a pipe.
    /// A file that has not changed since `path` was last imported is not read.
    pub fn import(&self, path: &Path, options: &ImportOptions) -> Result<Entry> {
        Ok(self.import_all(&[path], options)?.remove(0))
    }

    /// Imports several at once, with one wait for the disk.
    pub fn import_all(&self, paths: &[&Path], options: &ImportOptions) -> Result<Vec<Entry>> {
        let batch = self.batch();
        let imported = parallel::try_map(paths, |path| {
            let is_folder = options.beneath.is_none() && path.metadata().cannot("import", path)?.is_dir();
            let store = identity(&self.lease()?.root.dir_metadata().cannot("open the store", self.path())?);
            let known = KnownFiles::load(self, path);
            let import = Import { store: self, store_identity: store, batch: &batch, known, options };
            let entry = if let Some(root) = &options.beneath {
                import.beneath(root, path)?
            } else if is_folder {
                let folder = Dir::open_ambient_dir(path, ambient_authority()).cannot("import", path)?;
                import.folder(&folder, path, &[])?
            } else {
                import.file(File::open_ambient(path, ambient_authority()).cannot("import", path)?, path)?
            };
            Ok((path.to_path_buf(), entry, import.known))
        })?;
        batch.commit()?;
        parallel::try_map(&imported, |(path, entry, known)| {
            match entry.kind {
                EntryKind::Tree => self.note_folder(&entry.hash)?,
                EntryKind::Blob => self.note_file(&entry.hash, self.open(&entry.hash)?)?,
            }
            known.save(self, path);
            Ok(*entry)
        })
    }
}

struct Import<'a> {
    store: &'a Store,
    store_identity: Identity,
    batch: &'a Batch,
    known: KnownFiles,
    options: &'a ImportOptions,
}

/// Device and inode.
type Identity = (u64, u64);

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

impl Import<'_> {
    /// The path is resolved once, inside `root`, so a link that is swapped meanwhile leads nowhere else.
    fn beneath(&self, root: &Path, path: &Path) -> Result<Entry> {
        let open = || {
            let inside = path.strip_prefix(root).map_err(|_| io::ErrorKind::PermissionDenied)?;
            let mut options = OpenOptions::new();
            options.read(true).custom_flags(OFlags::NONBLOCK.bits() as i32);
            let root = Dir::open_ambient_dir(root, ambient_authority())?;
            let file = root.open_with(Path::new(".").join(inside), &options)?;
            io::Result::Ok((file.metadata()?.file_type(), file))
        };
        match open().cannot("import", path)? {
            (kind, file) if kind.is_dir() => self.folder(&Dir::from_std_file(file.into_std()), path, &[]),
            (kind, file) if kind.is_file() => self.file(file, path),
            (kind, _) => Err(special(kind, path)),
        }
    }

    fn folder(&self, folder: &Dir, path: &Path, above: &[Identity]) -> Result<Entry> {
        let own = identity(&folder.dir_metadata().cannot("import", path)?);
        if own == self.store_identity {
            return Err(refuse(path, "it is the store itself"));
        } else if above.contains(&own) {
            return Err(refuse(path, "it links back to a folder that holds it"));
        } else if above.len() >= MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let leave_out = self.options.leave_out.filter(|_| above.is_empty());
        let above = [above, &[own]].concat();
        stamp::refresh(folder, Path::new(""));
        let mut children = Vec::new();
        for child in folder.entries().cannot("import", path)? {
            let child = child.cannot("import", path)?;
            if leave_out.is_some_and(|leave_out| leave_out(&child.file_name().to_string_lossy())) {
                continue;
            }
            let name = child.file_name().into_string();
            let name = name.map_err(|name| refuse(&path.join(name), "its name is not UTF-8"))?;
            let mut kind = child.file_type().cannot("import", path)?;
            if kind == FileType::unknown() {
                kind = child.metadata().cannot("import", &path.join(&name))?.file_type();
            }
            children.push((name, kind));
        }
        let entries = parallel::try_map(&children, |(name, kind)| {
            self.child(folder, name, *kind, &path.join(name), &above)
        })?;
        self.batch.put_tree(&children.into_iter().map(|(name, _)| name).zip(entries).collect())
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
            self.file(layout::open_file(parent, name).cannot("import", path)?, path)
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
            self.file(File::open_ambient(path, ambient_authority()).cannot("import", path)?, path)
        } else {
            Err(special(kind, path))
        }
    }

    fn file(&self, mut file: File, path: &Path) -> Result<Entry> {
        let (name, meter) = (path.file_name().unwrap_or_default(), &self.options.meter);
        self.store.check_stop()?;
        let before = Stamp::of(&file).cannot("import", path)?;
        if !before.is_file() {
            let kind = file.metadata().cannot("import", path)?.file_type();
            return if kind.is_fifo() {
                self.stream(&mut file, u64::MAX, path)
            } else {
                Err(special(kind, path))
            };
        }
        if let Some(hash) = self.known.get(name, &before)
            && self.batch.add_stored(&hash)?
        {
            meter.advance(1, before.size);
            return Ok(Entry { hash, kind: EntryKind::Blob, size: before.size });
        }
        let is_settled = known::is_settled(&file, &before, before.size >= LARGE);
        let entry = match before.size {
            LARGE.. => self
                .large_file(&file, before.size)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::UnexpectedEof => refuse(path, CHANGED).into(),
                    _ => error,
                })
                .cannot("import", path)?,
            _ => self.stream(&mut file, before.size, path)?,
        };
        if before.size >= LARGE {
            file.rewind().cannot("import", path)?;
            self.store.note_listing(&entry.hash, &file)?;
        }
        let after = Stamp::of(&file).cannot("import", path)?;
        if !after.has_content_of(&before) {
            return Err(refuse(path, CHANGED));
        } else if is_settled && after == before {
            self.known.learn(name, &before, &entry.hash);
        }
        Ok(entry)
    }

    fn stream(&self, file: &mut File, expected: u64, path: &Path) -> Result<Entry> {
        let mut writer = self.store.writer();
        let copied = for_each_chunk(file, expected, |chunk| {
            self.options.meter.advance(0, chunk.len() as u64);
            writer.write_all(chunk)
        });
        copied.cannot("import", path)?;
        // A signal to a whole pipeline also ends the writer of a pipe, which looks like the end of its data.
        self.store.check_stop()?;
        self.options.meter.advance(1, 0);
        writer.note(|store, hash, bytes| store.note_listing(hash, bytes))?;
        self.batch.add_listed(writer.entry(), writer)
    }

    fn large_file(&self, file: &File, size: u64) -> io::Result<Entry> {
        let (store, meter) = (self.store, &self.options.meter);
        let entry = |hash| Entry { hash, kind: EntryKind::Blob, size };
        let likeness = Likeness::of(file, size)?;
        meter.advance(1, 0);
        if let Some(guess) = likeness.guess(store)
            && store.contains(&guess).unwrap_or(false)
        {
            let hash = store.hash_file(file, size, Pass { meter: Some(meter), ..Pass::default() })?;
            if self.batch.add_stored(&hash)? {
                return Ok(entry(hash));
            }
            meter.take_back(size);
        }
        let (hash, copy) = store.copy_in(file, size, Some(meter))?;
        likeness.save(store, &hash);
        Ok(self.batch.add_file(entry(hash), || Ok(copy))?)
    }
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
