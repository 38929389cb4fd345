//! Sends what the program left among its outputs. The host decides what is acceptable.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rex_job::{Output, OutputKind, layout};

use crate::protocol::{self, DEEPEST_ENTRY, EntryKind, KEPT, Reply, Request};

/// A smaller file is quicker to send than to keep.
const SMALLEST_KEPT: u64 = 256 * 1024;

/// Where the program writes an output.
pub fn place_of(output: &Output) -> PathBuf {
    match &output.path {
        Some(path) => Path::new(layout::WORKING_DIRECTORY).join(path),
        None => Path::new(layout::OUTPUTS).join(&output.name),
    }
}

pub fn send(host: &mut impl Write, request: &Request) -> io::Result<()> {
    let kept_folder = Path::new(layout::SCRATCH).join(&*KEPT.to_string_lossy());
    // If the program has taken the name, every file is sent.
    let keeps_files =
        request.keep_files && !request.plan.job.outputs.is_empty() && fs::create_dir(&kept_folder).is_ok();
    let mut sender = Sender { host, slot: 0, kept_folder: keeps_files.then_some(kept_folder), kept: 0 };
    for (slot, output) in request.plan.job.outputs.iter().enumerate() {
        sender.slot = slot;
        match output.kind {
            OutputKind::Glob => sender.send_matches(&place_of(output))?,
            _ => sender.send(&place_of(output), &mut Vec::new())?,
        }
    }
    Ok(())
}

struct Sender<'a, W> {
    host: &'a mut W,
    slot: usize,
    kept_folder: Option<PathBuf>,
    kept: usize,
}

impl<W: Write> Sender<'_, W> {
    /// Sends a file, or a folder with all in it. `path` leads to it from the top of its output.
    fn send(&mut self, place: &Path, path: &mut Vec<String>) -> io::Result<()> {
        let is_link = match place.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            found => found?.is_symlink(),
        };
        if place.to_str().is_none() {
            return self.announce(path, EntryKind::Misnamed);
        }
        let Some(real) = resolve(place, is_link) else { return self.announce(path, EntryKind::Link) };
        let found = real.symlink_metadata()?;
        if !found.is_file() && !found.is_dir() {
            return self.announce(path, EntryKind::Special);
        }
        // The store keeps no modes, so those that the program chose must not matter. An input's cannot change.
        let _ = fs::set_permissions(&real, Permissions::from_mode(0o700));
        if found.is_file() {
            return self.send_file(&real, found.len(), path);
        }
        self.announce(path, EntryKind::Folder)?;
        if path.len() <= DEEPEST_ENTRY {
            for child in fs::read_dir(&real)? {
                let child = child?;
                path.push(child.file_name().to_string_lossy().into());
                self.send(&child.path(), path)?;
                path.pop();
            }
        }
        Ok(())
    }

    fn send_file(&mut self, file: &Path, length: u64, path: &[String]) -> io::Result<()> {
        if let Some(folder) = self.kept_folder.as_ref().filter(|_| length >= SMALLEST_KEPT)
            && fs::hard_link(file, folder.join(self.kept.to_string())).is_ok()
        {
            self.kept += 1;
            return self.announce(path, EntryKind::Kept);
        }
        self.announce(path, EntryKind::File)?;
        rex_process::widen_for(length, io::stdout());
        protocol::write_length(self.host, length)?;
        io::copy(&mut File::open(file)?, self.host).map(drop)
    }

    /// Sends a folder that holds each match at its path from the working folder.
    fn send_matches(&mut self, pattern: &Path) -> io::Result<()> {
        self.announce(&[], EntryKind::Folder)?;
        let pattern = glob::Pattern::new(&pattern.to_string_lossy()).map_err(io::Error::other)?;
        let as_a_shell = glob::MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        // Given those options, the search itself would pass over hidden files even for the pattern `.*`.
        let found = glob::glob(pattern.as_str()).map_err(io::Error::other)?.flatten();
        let is_plain =
            |path: &PathBuf| !path.to_string_lossy().split('/').any(|name| matches!(name, "." | ".."));
        let is_match = |path: &PathBuf| is_plain(path) && pattern.matches_path_with(path, as_a_shell);
        let matches: BTreeSet<_> = found.filter(is_match).collect();
        let mut folders = BTreeSet::new();
        // A match inside a folder that matches is sent with that folder.
        for place in
            matches.iter().filter(|place| !place.ancestors().skip(1).any(|above| matches.contains(above)))
        {
            let relative = place.strip_prefix(layout::WORKING_DIRECTORY).map_err(io::Error::other)?;
            let mut path: Vec<String> = relative.iter().map(|name| name.to_string_lossy().into()).collect();
            for depth in 1..path.len() {
                if folders.insert(path[..depth].to_vec()) {
                    self.announce(&path[..depth], EntryKind::Folder)?;
                }
            }
            self.send(place, &mut path)?;
        }
        Ok(())
    }

    fn announce(&mut self, path: &[String], kind: EntryKind) -> io::Result<()> {
        protocol::write_message(self.host, &Reply::Entry { slot: self.slot, path: path.into(), kind })
    }
}

/// Where a path really is. `None` if it leads nowhere, to a folder that holds it, or into the kernel's own files,
/// where the worker can see more than the program.
fn resolve(place: &Path, is_link: bool) -> Option<PathBuf> {
    let real = place.canonicalize().ok()?;
    let is_kernels = ["/proc", "/sys"].iter().any(|folder| real.starts_with(folder));
    let is_loop = is_link && place.starts_with(&real);
    (!is_kernels && !is_loop).then_some(real)
}
