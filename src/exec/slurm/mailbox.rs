//! A file of JSON lines, to which one process appends while others read it from any host.
//!
//! It needs no port, and it outlasts both ends. Its name exists before the reader looks for it, so NFS has no
//! failed lookup to remember.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Writer {
    path: PathBuf,
    length: u64,
    unsent: Vec<u8>,
}

impl Writer {
    /// For a file that is there, and empty.
    pub fn new(path: PathBuf) -> Self {
        Self { path, length: 0, unsent: Vec::new() }
    }

    pub fn push(&mut self, message: &impl Serialize) {
        serde_json::to_writer(&mut self.unsent, message).expect("messages are plain data with string keys");
        self.unsent.push(b'\n');
    }

    /// Sends all that was pushed. The file is not kept open, since a driver may have a thousand.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let file = OpenOptions::new().write(true).open(&self.path)?;
        file.write_all_at(&self.unsent, self.length)?;
        // Closing it would send the bytes too, but would lose the error of a full disk or quota.
        if rex_store::is_remote(&file) {
            file.sync_data()?;
        }
        self.length += std::mem::take(&mut self.unsent).len() as u64;
        Ok(())
    }
}

pub struct Reader {
    pub path: PathBuf,
    /// Where the next message begins.
    pub offset: u64,
    open: Option<BufReader<File>>,
}

impl Reader {
    pub fn new(path: PathBuf) -> Self {
        Self::at(path, 0)
    }

    pub fn at(path: PathBuf, offset: u64) -> Self {
        Self { path, offset, open: None }
    }

    /// The next message, if the whole of one has arrived. The file stays open until there is none.
    pub fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let mut file = match self.open.take() {
            Some(file) => file,
            None if rex_store::current_size(&self.path)? <= self.offset => return Ok(None),
            None => {
                let mut file = File::open(&self.path)?;
                file.seek(SeekFrom::Start(self.offset))?;
                BufReader::new(file)
            }
        };
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        // NFS may deliver the pages of one write in any order. Those that are still to come read as zeroes, which
        // JSON never holds, and must not stay in this host's cache.
        if line.contains(&0) {
            let _ = rustix::fs::fadvise(file.get_ref(), 0, None, rustix::fs::Advice::DontNeed);
            return Ok(None);
        } else if !line.ends_with(b"\n") {
            return Ok(None);
        }
        let message = serde_json::from_slice(&line)?;
        self.offset += line.len() as u64;
        self.open = Some(file);
        Ok(Some(message))
    }
}

/// Whether a live process has this file locked. Any number may ask at once.
pub fn is_locked(path: &Path) -> io::Result<bool> {
    let file = match rex_store::current_size(path).and_then(|_| File::open(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        file => file?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(std::fs::TryLockError::WouldBlock) => Ok(true),
        Err(std::fs::TryLockError::Error(error)) => Err(error),
    }
}

/// When to look at a mailbox next. The pause is a sixteenth of the silence so far, so a short job is answered at
/// once, and a long one costs the file server a look a second.
pub struct Pace {
    active_at: Instant,
    pub next_look: Instant,
}

impl Pace {
    pub fn new() -> Self {
        Self { active_at: Instant::now(), next_look: Instant::now() }
    }

    pub fn silence(&self) -> Duration {
        self.active_at.elapsed()
    }

    /// Something was sent or received. `mailboxes` is how many this process watches.
    pub fn hurry(&mut self, mailboxes: usize) {
        self.active_at = Instant::now();
        self.next_look = self.next_look.min(self.active_at + self.pause(mailboxes));
    }

    pub fn looked(&mut self, mailboxes: usize) {
        self.next_look = Instant::now() + self.pause(mailboxes);
    }

    /// However many mailboxes there are, a process takes 4,000 looks a second at most, and 200 when all are quiet.
    fn pause(&self, mailboxes: usize) -> Duration {
        let shortest = Duration::from_micros(250) * mailboxes.max(4) as u32;
        let longest = Duration::from_millis(5) * mailboxes.max(200) as u32;
        (self.silence() / 16).clamp(shortest, longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_only_once_all_of_it_has_arrived() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut reader = Reader::new(file.path().into());
        let mut after = |offset, bytes: &[u8]| {
            file.as_file().write_all_at(bytes, offset).unwrap();
            std::iter::from_fn(|| reader.next::<u32>().unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(after(0, b"1\n23"), [1]);
        assert_eq!(after(6, b"6\n7\n"), [0; 0]);
        assert_eq!(after(4, b"45"), [23456, 7]);
    }
}
