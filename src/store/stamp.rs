//! What the file system says of a file now. An NFS client would otherwise answer from a cache that
//! can be a minute old, both about a file's times and about whether it exists.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, FileType, StatxFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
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

    pub fn of_path(path: &Path) -> io::Result<Self> {
        Self::ask(rustix::fs::CWD, path, AtFlags::empty())
    }

    /// `None` if there is no such name. A link is not followed.
    pub fn at(folder: &Dir, name: impl AsRef<Path>) -> io::Result<Option<Self>> {
        look_up(folder, &name, || Self::ask(folder, name.as_ref(), AtFlags::SYMLINK_NOFOLLOW))
    }

    pub fn is_file(&self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::RegularFile
    }

    /// Whether it is the same file, with no write between the two stamps. It may have been linked or renamed.
    pub fn has_content_of(&self, other: &Self) -> bool {
        (self.inode, self.size, self.modified) == (other.inode, other.size, other.modified)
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

/// `None` is the present by the file system's clock, which on NFS is the server's.
pub fn set_modified(folder: &Dir, name: &str, time: Option<Nanos>) -> io::Result<()> {
    let special = |tv_nsec| Timespec { tv_sec: 0, tv_nsec };
    let times = match time {
        // Setting both to the present takes only the right to write the file, and not its ownership.
        None => Timestamps { last_access: special(UTIME_NOW), last_modification: special(UTIME_NOW) },
        Some(time) => Timestamps {
            last_access: special(UTIME_OMIT),
            last_modification: Timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ },
        },
    };
    Ok(rustix::fs::utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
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

/// What `statfs` calls ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs.
const LOCAL: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0xca45_1a4e, 0x0102_1994, 0x794c_7630];
const NFS: u32 = 0x6969;
/// NFS, Lustre, GPFS, CephFS and BeeGFS.
const SHARED: [u32; 5] = [NFS, 0x0bd0_0bd0, 0x4750_4653, 0x00c3_6400, 0x1983_0326];

/// Whether other hosts may change the file. An unknown file system is taken to be remote.
pub fn is_remote(file: impl AsFd) -> bool {
    !LOCAL.contains(&file_system(file))
}

pub fn is_nfs(file: impl AsFd) -> bool {
    file_system(file) == NFS
}

/// Whether a file's change time can be relied on. FAT has none, SSHFS repeats the modification time,
/// and in `/proc` the bytes change while the times do not.
pub fn keeps_change_times(file: impl AsFd) -> bool {
    let found = file_system(file);
    LOCAL.contains(&found) || SHARED.contains(&found)
}

fn file_system(file: impl AsFd) -> u32 {
    rustix::fs::fstatfs(file).map_or(0, |it| it.f_type as u32)
}
