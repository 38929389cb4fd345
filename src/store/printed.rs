//! What the jobs of a run printed: one file for the whole run, of chunks in the order of their arrival.
//!
//! A chunk is four big-endian 32-bit numbers and then its bytes. The numbers are its job, try, stream and length.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use crate::error::Context;
use crate::layout::{self, PRINTED};
use crate::stamp::Stamp;
use crate::{Result, RunLogs, Store};

const HEADER: u64 = 16;

/// One stream of one try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// Counts from 1.
    pub job: u32,
    pub attempt: u32,
    pub stream: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub channel: Channel,
    offset: u64,
    length: u32,
}

impl Chunk {
    /// Where the next chunk begins.
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }
}

/// Its file is made when something is first printed.
#[derive(Debug)]
pub struct PrintedWriter {
    store: Store,
    path: String,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    Unused,
    Open(File),
    /// Nothing can follow a chunk that was cut short.
    Broken,
}

impl PrintedWriter {
    pub(crate) fn new(store: Store, run: &str) -> Self {
        Self { store, path: format!("{PRINTED}/{run}"), state: State::Unused.into() }
    }

    /// After one failure, as on a full disk, it writes no more.
    pub fn append(&self, channel: Channel, bytes: &[u8]) -> Result<()> {
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let header = [channel.job, channel.attempt, channel.stream, length].map(u32::to_be_bytes);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let root = &self.store.lease()?.root;
        let mut write = || {
            let mut file = match std::mem::replace(&mut *state, State::Broken) {
                State::Open(file) => file,
                State::Unused => {
                    layout::in_folder(root, PRINTED, || layout::create_file(root, &self.path, 0o600))?
                        .into_std()
                }
                State::Broken => return Err(io::Error::other("an earlier write failed")),
            };
            file.write_all(&[header.as_flattened(), bytes].concat())?;
            *state = State::Open(file);
            Ok(())
        };
        write().cannot("write to the store", self.store.path())
    }
}

pub struct PrintedReader(File);

impl RunLogs {
    /// `None` if the run's jobs printed nothing, or garbage collection has taken it.
    pub fn printed(&self, run: &str) -> Result<Option<PrintedReader>> {
        Ok(self.open_in(PRINTED, run)?.map(PrintedReader))
    }
}

impl PrintedReader {
    /// The whole chunks from `offset` on, which is 0 or the end of one.
    pub fn chunks(&self, mut offset: u64) -> io::Result<Vec<Chunk>> {
        let (size, mut file, mut chunks) = (Stamp::of(&self.0)?.size, BufReader::new(&self.0), Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        while offset + HEADER <= size {
            let mut header = [[0; 4]; 4];
            file.read_exact(header.as_flattened_mut())?;
            let [job, attempt, stream, length] = header.map(u32::from_be_bytes);
            let chunk = Chunk { channel: Channel { job, attempt, stream }, offset: offset + HEADER, length };
            // On NFS, a page that has yet to arrive reads as zeroes.
            if job == 0 || chunk.end() > size {
                break;
            }
            file.seek_relative(length.into())?;
            offset = chunk.end();
            chunks.push(chunk);
        }
        Ok(chunks)
    }

    pub fn read(&self, chunk: &Chunk) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; chunk.length as usize];
        self.0.read_exact_at(&mut bytes, chunk.offset).map(|()| bytes)
    }
}
