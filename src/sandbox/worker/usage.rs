//! Measures what the job uses, from inside its container.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rex_job::layout;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, Stat, open, stat, statat};

use crate::{field, read};

/// Of a file system, in bytes.
#[derive(Default)]
pub struct Space {
    pub total: u64,
    pub used: u64,
    pub free: u64,
}

impl Space {
    pub fn of(path: &str) -> Self {
        let Ok(mount) = rustix::fs::statvfs(path) else { return Self::default() };
        let bytes = |blocks: u64| blocks.saturating_mul(mount.f_frsize);
        Self {
            total: bytes(mount.f_blocks),
            used: bytes(mount.f_blocks.saturating_sub(mount.f_bfree)),
            free: bytes(mount.f_bavail),
        }
    }
}

/// The disk space that the files beneath a folder take, or the first `most_entries` of them.
///
/// Every job ends with this, so it does without `read_dir`, which maps memory for each folder.
pub fn bytes_beneath(folder: &str, mut most_entries: usize) -> u64 {
    let (mut bytes, mut folders) = (0, vec![PathBuf::from(folder)]);
    let mut buffer = [MaybeUninit::uninit(); 4096];
    while let Some(folder) = folders.pop() {
        let Ok(opened) = open(&folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()) else { continue };
        let mut entries = RawDir::new(&opened, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            } else if most_entries == 0 {
                return bytes as u64;
            }
            most_entries -= 1;
            let Ok(found) = statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) else { continue };
            let (path, size) = (folder.join(name), found.st_blocks * 512);
            if FileType::from_raw_mode(found.st_mode) == FileType::Directory {
                folders.push(path);
                bytes += size;
            } else if !is_mounted_input(&path, &found) {
                // Each of a file's names has its share.
                bytes += size / (found.st_nlink as i64).max(1);
            }
        }
    }
    bytes as u64
}

fn is_mounted_input(path: &Path, found: &Stat) -> bool {
    let Ok(name) = path.strip_prefix(layout::FILES) else { return false };
    let staged = stat(Path::new(layout::INPUTS).join(layout::FILES_INPUT).join(name));
    staged.is_ok_and(|staged| (staged.st_dev, staged.st_ino) == (found.st_dev, found.st_ino))
}

/// The space taken by files that are open and have no name, among those whose last name began with `prefix`.
pub fn bytes_unnamed(prefix: &str) -> u64 {
    let mut files = HashMap::new();
    for descriptor in processes().flat_map(|process| entries(&process.join("fd"))) {
        if fs::read_link(&descriptor)
            .is_ok_and(|name| name.as_os_str().as_encoded_bytes().starts_with(prefix.as_bytes()))
            && let Ok(file) = descriptor.metadata()
            && file.nlink() == 0
        {
            files.insert(file.ino(), file.blocks() * 512);
        }
    }
    files.values().sum()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A folder in `/proc` for each process. It is a thread's if the first one has ended, whose own tells nothing.
fn processes() -> impl Iterator<Item = PathBuf> {
    let is_number =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0].is_ascii_digit());
    entries(Path::new("/proc")).filter(is_number).map(|process| match fs::read_link(process.join("exe")) {
        Ok(_) => process,
        Err(_) => entries(&process.join("task")).last().unwrap_or(process),
    })
}

/// The processor time of the container's processes, and of those that they have waited for.
pub fn cpu_ms_so_far() -> u64 {
    /// Linux shows these times in hundredths of a second, whatever its own clock.
    const MS_PER_TICK: u64 = 10;
    let ticks = |process: PathBuf| {
        let stat = read(process.join("stat"));
        // After the name, which may hold anything, `utime` is the twelfth field. `stime`, `cutime` and `cstime` follow.
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        fields.skip(11).take(4).filter_map(|field| field.parse::<u64>().ok()).sum::<u64>()
    };
    processes().map(ticks).sum::<u64>() * MS_PER_TICK
}

/// The milliseconds of processor time of all processes that have been waited for, and the peak bytes of the largest.
pub fn of_ended_processes() -> (u64, u64) {
    // SAFETY: all zeroes are a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    (
        (microseconds(usage.ru_utime) + microseconds(usage.ru_stime)).div_ceil(1000),
        usage.ru_maxrss as u64 * 1024,
    )
}

/// Totals over all processes of the container. Pages that the kernel could read again from a disk do not count.
#[derive(Default)]
pub struct Processes {
    pub threads: u64,
    /// Bytes of memory that no file backs.
    pub private: u64,
    /// Bytes of shared memory, and of mapped files that are themselves in memory.
    pub shared: u64,
}

impl Processes {
    pub fn count() -> Self {
        Self::total(false)
    }

    /// Divides each page among the processes that share it. That takes time in proportion to their size.
    pub fn count_exactly() -> Self {
        Self::total(true)
    }

    fn total(exactly: bool) -> Self {
        let number = |text: &str, name| field(text, name)?.trim_end_matches(" kB").parse::<u64>().ok();
        let mut total = Self::default();
        for process in processes() {
            let status = read(process.join("status"));
            let shares = if exactly { read(process.join("smaps_rollup")) } else { String::new() };
            let bytes = |share, whole| number(&shares, share).or(number(&status, whole)).unwrap_or(0) * 1024;
            total.threads += number(&status, "Threads").unwrap_or(0);
            total.private += bytes("Pss_Anon", "RssAnon");
            total.shared += bytes("Pss_Shmem", "RssShmem");
        }
        total
    }
}
