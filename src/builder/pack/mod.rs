//! The file that `rex pack` writes: a tar in gzip, in which content that several images hold is there once.
//!
//! `images/NAME/` has an image's `config.json`, and its layer as `pieces.json` and `rest`. `files/HASH` has the content
//! of the pieces. The caller's own members lie beside those, and `pack.json` comes last.

mod gzip;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rex_image::split::{self, Piece};
use rex_image::{ImageArchive, Images, Section};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::gzip::ParallelGzip;
use crate::background::in_background;
use crate::oci::{Archive, Spool};

const FORMAT: &str = "rex.pack/v1";
const MANIFEST: &str = "pack.json";
const LARGEST_JSON: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Manifest<T> {
    format: String,
    contents: T,
}

pub struct PackWriter<'a> {
    archive: tar::Builder<ParallelGzip<&'a File>>,
    images: &'a Images<'a>,
    written: HashSet<String>,
}

impl<'a> PackWriter<'a> {
    pub fn new(file: &'a File, images: &'a Images<'a>) -> Self {
        Self { archive: tar::Builder::new(ParallelGzip::new(file)), images, written: HashSet::new() }
    }

    /// A name that is there already is not written again.
    pub fn add(&mut self, name: &str, length: u64, content: impl Read) -> io::Result<()> {
        if !self.written.insert(name.into()) {
            return Ok(());
        }
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(length);
        self.archive.append_data(&mut header, name, content)
    }

    fn add_json(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_vec(value)?;
        self.add(name, json.len() as u64, &json[..])
    }

    pub fn add_image(&mut self, ImageArchive { name, config, layer, .. }: &ImageArchive) -> io::Result<()> {
        (self.images.progress)(&format!("compressing {name}, of {} MB", layer.length.div_ceil(1_000_000)));
        let mut pieces = Vec::new();
        for entry in tar::Archive::new(layer.reader()).entries()? {
            if let Some(piece) = Piece::of(&entry?, layer)? {
                self.add(
                    &format!("files/{}", piece.name),
                    piece.length,
                    layer.part(piece.offset, piece.length)?,
                )?;
                pieces.push(piece);
            }
        }
        let rest = Spool::of(self.images).file()?;
        split::write_rest(layer, &pieces, &rest)?;
        let rest = Section::whole(rest, self.images.cancel)?;
        self.add(&format!("images/{name}/rest"), rest.length, rest.reader())?;
        self.add_json(&format!("images/{name}/pieces.json"), &pieces)?;
        self.add(&format!("images/{name}/config.json"), config.len() as u64, &config[..])
    }

    /// `contents` comes last, so that a file that was cut short cannot pass for a whole one.
    pub fn finish(mut self, contents: &impl Serialize) -> io::Result<()> {
        self.add_json(MANIFEST, &Manifest { format: FORMAT.into(), contents })?;
        self.archive.into_inner()?.flush()
    }
}

pub struct PackReader {
    archive: Archive,
    spool: Spool,
}

impl PackReader {
    /// Whether a file begins as a pack does, which no workflow can.
    pub fn is_pack(path: &Path) -> bool {
        let mut start = [0; 2];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == [0x1f, 0x8b]
    }

    /// Decompresses the file, which checks all of it against gzip's sums, and gives its contents.
    pub fn open<T: DeserializeOwned>(path: &Path, images: &Images) -> io::Result<(Self, T)> {
        let (path, own) = (path.to_owned(), Spool::of(images));
        let archive = in_background(images, move |meter| Archive::open(&path, &own, meter))?;
        let pack = Self { archive, spool: Spool::of(images) };
        let Manifest::<serde::de::IgnoredAny> { format, .. } = pack.json(MANIFEST)?;
        if format != FORMAT {
            return Err(io::Error::other(format!("its format is {format:?}, and this rex reads {FORMAT}")));
        }
        let Manifest { contents, .. } = pack.json(MANIFEST)?;
        Ok((pack, contents))
    }

    pub fn member(&self, name: &str) -> io::Result<Section> {
        self.archive.member(name)
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        let parsed = serde_json::from_reader(self.member(name)?.reader().take(LARGEST_JSON));
        parsed.map_err(|error| io::Error::other(format!("its {name} is malformed: {error}")))
    }

    /// Puts an image together, and checks it against `id`.
    pub fn image(&self, name: &str, id: &str) -> io::Result<ImageArchive> {
        let pieces: Vec<Piece> = self.json(&format!("images/{name}/pieces.json"))?;
        let layer = self.spool.file()?;
        let rest = self.member(&format!("images/{name}/rest"))?;
        split::join(&rest, &pieces, |piece| self.member(&format!("files/{piece}")), &layer)?;
        let config = crate::oci::read_json(self.member(&format!("images/{name}/config.json"))?)?;
        let image = ImageArchive::checked(id, config, Section::whole(layer, &self.spool.cancel)?)?;
        match image.name == name {
            true => Ok(image),
            false => Err(io::Error::other(format!("its image {name} was built as {}", image.name))),
        }
    }
}
