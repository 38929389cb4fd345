//! What the file system says of a file now. An NFS client would otherwise answer from a cache that
//! can be a minute old, both about a file's times and about whether it exists.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, FileType, StatxFlags};
use rustix::io::Errno;

/// Nanoseconds since 1970, by the file system's clock.
pub type Nanos = i128;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1000 * MILLISECOND;

/// Whatever changes a file changes its stamp: a program can set `modified` back, but not `changed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    pub mode: u32,
    pub size: u64,
    pub modified: Nanos,
    pub changed: Nanos,
}

impl Stamp {
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        Self::ask(file, Path::new(""), AtFlags::EMPTY_PATH)
    }

    /// `None` if there is no such name. A link is not followed.
    pub fn at(folder: &Dir, name: impl AsRef<Path>) -> io::Result<Option<Self>> {
        look_up(folder, &name, || Self::ask(folder, name.as_ref(), AtFlags::SYMLINK_NOFOLLOW))
    }

    pub fn is_file(&self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::RegularFile
    }

    fn ask(folder: impl AsFd, name: &Path, flags: AtFlags) -> io::Result<Self> {
        let nanos = |seconds: i64, nanos: u64| Nanos::from(seconds) * SECOND + Nanos::from(nanos);
        match rustix::fs::statx(&folder, name, flags | AtFlags::STATX_FORCE_SYNC, StatxFlags::BASIC_STATS) {
            Ok(it) => Ok(Self {
                inode: it.stx_ino,
                mode: it.stx_mode.into(),
                size: it.stx_size,
                modified: nanos(it.stx_mtime.tv_sec, it.stx_mtime.tv_nsec.into()),
                changed: nanos(it.stx_ctime.tv_sec, it.stx_ctime.tv_nsec.into()),
            }),
            // Linux before 4.11.
            Err(Errno::NOSYS) => {
                let it = rustix::fs::statat(&folder, name, flags)?;
                Ok(Self {
                    inode: it.st_ino,
                    mode: it.st_mode,
                    size: it.st_size as u64,
                    modified: nanos(it.st_mtime, it.st_mtime_nsec),
                    changed: nanos(it.st_ctime, it.st_ctime_nsec),
                })
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// The time by this host's clock.
pub fn now() -> Nanos {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO).as_nanos() as Nanos
}

/// Does `work` on `path` beneath `folder`, and gives `None` if it really is not there.
///
/// NFS remembers a name, or its absence, until it sees that the folder has changed. So after a miss
/// each folder on the way is asked about afresh, and the work is tried once more.
pub fn look_up<T>(
    folder: &Dir,
    path: impl AsRef<Path>,
    work: impl Fn() -> io::Result<T>,
) -> io::Result<Option<T>> {
    let attempt = || match work() {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    };
    match attempt()? {
        None if is_remote(folder) => {
            refresh(folder, path.as_ref().parent().unwrap_or(Path::new("")));
            attempt()
        }
        found => Ok(found),
    }
}

/// Makes NFS forget what it knows of the names in `path`, and in each folder from `top` down to it.
pub fn refresh(top: &Dir, path: &Path) {
    let folders: Vec<_> = path.ancestors().collect();
    for folder in folders.into_iter().rev() {
        let _ = Stamp::ask(top, folder, AtFlags::EMPTY_PATH);
    }
}

/// On NFS, a file that another host has removed is "stale".
fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle)
}

/// Whether other hosts may change the folder. Only the common local file systems are taken to be local.
pub fn is_remote(folder: &Dir) -> bool {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const ZFS: u32 = 0x2fc1_2fc1;
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794c_7630;
    !rustix::fs::fstatfs(folder)
        .is_ok_and(|it| matches!(it.f_type as u32, EXT4 | XFS | BTRFS | ZFS | TMPFS | OVERLAY))
}
