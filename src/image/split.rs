//! A layer apart from the content of its files, so that content which several layers hold is kept once.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};

use crate::Section;

/// The content of one file, and where it lies in its layer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    pub offset: u64,
    pub length: u64,
    /// What it is kept as. It begins with the BLAKE3 hash of the content.
    pub name: String,
}

impl Piece {
    /// `None` unless the entry is a file that has content.
    pub fn of(entry: &tar::Entry<impl Read>, layer: &Section) -> io::Result<Option<Self>> {
        let (offset, length) = (entry.raw_file_position(), entry.size());
        if !entry.header().entry_type().is_file() || length == 0 {
            return Ok(None);
        }
        let hash = blake3::Hasher::new().update_reader(layer.part(offset, length)?)?.finalize();
        Ok(Some(Self { offset, length, name: hash.to_string() }))
    }
}

/// Writes all of a layer but `pieces`, which are in order.
pub fn write_rest(layer: &Section, pieces: &[Piece], file: &File) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 20, file);
    let mut position = 0;
    for piece in pieces {
        io::copy(&mut layer.part(position, piece.offset - position)?, &mut out)?;
        position = piece.offset + piece.length;
    }
    io::copy(&mut layer.part(position, layer.length - position)?, &mut out)?;
    out.flush()
}

/// Writes the layer again. Only its digest tells whether the parts were sound.
pub fn join<R: Read>(
    rest: &Section,
    pieces: &[Piece],
    open: impl Fn(&str) -> io::Result<R>,
    file: &File,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 20, file);
    let (mut rest, mut position) = (rest.reader(), 0);
    for piece in pieces {
        let gap = piece.offset.checked_sub(position).ok_or_else(|| io::Error::other("its files overlap"))?;
        position += io::copy(&mut (&mut rest).take(gap), &mut out)?;
        position += io::copy(&mut open(&piece.name)?.take(piece.length), &mut out)?;
    }
    io::copy(&mut rest, &mut out)?;
    out.flush()
}
