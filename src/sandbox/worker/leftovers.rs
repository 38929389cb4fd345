//! Sends the files that a failed program left in scratch, as a tar archive, and puts them back for a shell.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rex_job::layout;

use super::outputs::place_of;
use crate::protocol::{self, Ending, LARGEST_CHUNK, Refusal, Reply, Request};

/// Bounds the search. Far fewer can fit in an archive.
const MOST_FOUND: usize = 50_000;

struct Entry {
    path: PathBuf,
    is_folder: bool,
    /// More than it takes in the archive, or on a disk.
    cost: u64,
}

/// Does nothing unless the program has failed, and the host wants its files.
pub fn send(host: &mut impl Write, request: &Request, outcome: Result<&Ending, &Refusal>) -> io::Result<()> {
    let Some(keep) = &request.keep else { return Ok(()) };
    let is_missing =
        |&slot: &usize| request.plan.job.outputs.get(slot).is_some_and(|it| !place_of(it).exists());
    let has_failed = match outcome {
        Ok(ending) => {
            !ending.exit_code.is_some_and(|code| keep.good_codes.contains(&code))
                || keep.required_outputs.iter().any(is_missing)
        }
        // A full disk has no room for a copy, and the other refusals come before the program starts.
        Err(refusal) => {
            matches!(
                refusal,
                Refusal::Timeout | Refusal::OutOfMemory | Refusal::StreamLimit | Refusal::Full(_)
            )
        }
    };
    if !has_failed {
        return Ok(());
    }
    let mut entries = find();
    if entries.iter().all(|entry| entry.is_folder) {
        return Ok(());
    }
    let found = entries.len();
    // A shell must have room to work beside them.
    let mut room = keep.most_bytes.min(request.plan.limits.scratch().1 / 2);
    entries.sort_by_key(|entry| entry.cost);
    entries.retain(|entry| room.checked_sub(entry.cost).map(|left| room = left).is_some());
    protocol::write_message(host, &Reply::Left { omitted: (found - entries.len()) as u64 })?;
    // Whatever goes wrong with the archive, the host must still learn how the program ended.
    let _ = write_archive(BufWriter::with_capacity(LARGEST_CHUNK, Frames(host)), &entries);
    protocol::write_length(host, 0)
}

/// Files, folders and links, the shallowest first. Those that a shell is given anyway are left out.
fn find() -> Vec<Entry> {
    let (mut entries, mut folders) = (Vec::new(), VecDeque::from([PathBuf::from(layout::SCRATCH)]));
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_FOUND - entries.len()) {
            let (path, Ok(found)) = (entry.path(), entry.metadata()) else { continue };
            if found.is_dir() {
                folders.push_back(path.clone());
            }
            let can_be_kept =
                found.is_dir() || found.is_symlink() || (found.is_file() && File::open(&path).is_ok());
            if can_be_kept && !is_given(&path) {
                entries.push(Entry { cost: cost(&path, &found), is_folder: found.is_dir(), path });
            }
        }
    }
    entries
}

fn is_given(path: &Path) -> bool {
    let is_input = |name| Path::new(layout::INPUTS).join(layout::FILES_INPUT).join(name).exists();
    path.with_extension("") == Path::new(layout::SCRIPT)
        || path.strip_prefix(layout::FILES).is_ok_and(is_input)
}

fn cost(path: &Path, found: &Metadata) -> u64 {
    const BLOCK: u64 = 4096;
    let length = if found.is_dir() { 0 } else { found.len() };
    (length + path.as_os_str().len() as u64).next_multiple_of(BLOCK) + BLOCK
}

fn write_archive(out: impl Write, entries: &[Entry]) -> io::Result<()> {
    let mut archive = tar::Builder::new(out);
    archive.follow_symlinks(false);
    for Entry { path, .. } in entries {
        archive.append_path_with_name(path, path.strip_prefix(layout::SCRATCH).unwrap_or(path))?;
    }
    archive.into_inner()?.flush()
}

/// Makes a frame of each write.
struct Frames<'a, W>(&'a mut W);

impl<W: Write> Write for Frames<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let frame = &bytes[..bytes.len().min(LARGEST_CHUNK)];
        if !frame.is_empty() {
            protocol::write_frame(self.0, frame)?;
        }
        Ok(frame.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Unpacks the archive among the inputs, if there is one.
pub fn restore() -> io::Result<()> {
    let Ok(archive) = File::open(Path::new(layout::INPUTS).join(layout::LEFTOVERS_INPUT)) else {
        return Ok(());
    };
    tar::Archive::new(io::BufReader::new(archive)).unpack(layout::SCRATCH)
}
