//! Keeps a file that several unpacked images hold on disk once, by hard links.
//!
//! Each image has a link to each of its files in `files/`, named by its content, mode, time and owner. So an image
//! needs no other, and can be removed by itself.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::Section;
use crate::split::Piece;

pub const FILES: &str = "files";

pub struct SharedFiles {
    images: Dir,
    /// The new image's `files/`, from the folder of all images.
    own: PathBuf,
    /// The `files/` that has each name.
    known: HashMap<OsString, PathBuf>,
    /// Those of the new layer that `own` holds.
    pub pieces: Vec<Piece>,
}

impl SharedFiles {
    /// `new` is the folder of the image that is being unpacked, beside the others.
    pub fn new(new: &Path) -> io::Result<Self> {
        let all = new.with_file_name("");
        let mut known = HashMap::new();
        for image in fs::read_dir(&all)?.flatten().filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
        {
            let files = Path::new(&image.file_name()).join(FILES);
            let names = fs::read_dir(all.join(&files)).into_iter().flatten().flatten();
            known.extend(names.map(|file| (file.file_name(), files.clone())));
        }
        fs::create_dir(new.join(FILES))?;
        let own = Path::new(new.file_name().unwrap_or_default()).join(FILES);
        Ok(Self {
            images: Dir::open_ambient_dir(all, cap_std::ambient_authority())?,
            own,
            known,
            pieces: vec![],
        })
    }

    /// Links an entry into `root`, or else has `unpack` write it. Gives false if that does.
    pub fn place<R: Read>(
        &mut self,
        entry: &mut tar::Entry<R>,
        layer: &Section,
        root: &Dir,
        unpack: impl FnOnce(&mut tar::Entry<R>) -> io::Result<bool>,
    ) -> io::Result<bool> {
        let (header, path) = (entry.header(), entry.path()?.into_owned());
        let (mode, time) = (header.mode()? & 0o777, header.mtime().unwrap_or(0));
        // Its owner has to read it, to put the layer together again.
        let Some(mut piece) = Piece::of(entry, layer)?.filter(|_| mode & 0o400 != 0) else {
            return unpack(entry);
        };
        piece.name +=
            &format!("-{mode:o}-{time}-{}-{}", header.uid().unwrap_or(0), header.gid().unwrap_or(0));
        let name = OsString::from(&piece.name);
        let holder = self.known.get(&name);
        let is_linked =
            holder.is_some_and(|files| self.images.hard_link(files.join(&name), root, &path).is_ok());
        if !is_linked && !unpack(entry)? {
            return Ok(false);
        }
        // Where there can be no link, as on some file systems, the content stays with the rest of the layer.
        if holder == Some(&self.own) || root.hard_link(&path, &self.images, self.own.join(&name)).is_ok() {
            self.known.insert(name, self.own.clone());
            self.pieces.push(piece);
        }
        Ok(true)
    }
}
