//! What can go wrong in a store, and what mends it.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::unfold::MOST_REPEATED;
use crate::{Hash, MAX_DEPTH};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// A reader or writer that the caller gave has failed.
    #[error("{0}")]
    Stream(io::Error),
    #[error("the store {} has no object {hash}", store.display())]
    Missing { hash: Hash, store: PathBuf },
    #[error("object {0} is damaged: its bytes do not match its name")]
    Damaged(Hash),
    #[error("object {0} is not a tree")]
    NotATree(Hash),
    #[error(
        "cannot tell whether {0} is a file or a folder: both can have that hash, as an empty folder and a \
         file that holds `{{}}` do"
    )]
    Ambiguous(Hash),
    #[error("{0} is a file, not a folder")]
    NotAFolder(String),
    #[error("{tree} has no entry {name:?}")]
    NoEntry { tree: String, name: String },
    #[error("{text:?} names no object: {reason}")]
    BadHash { text: String, reason: &'static str },
    #[error("some of the tree {0} is missing or damaged")]
    Incomplete(Hash),
    #[error("{name:?} cannot name an entry of a tree: {reason}")]
    BadName { name: String, reason: &'static str },
    #[error("folders are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("a tree repeats its folders into more than {MOST_REPEATED} further files and folders")]
    TooRepetitive,
    #[error("the size of the tree does not fit in 64 bits")]
    TooLarge,
    #[error("cannot import {}: it is a symbolic link", .0.display())]
    Link(PathBuf),
    #[error("cannot import {}: {reason}", path.display())]
    Unimportable { path: PathBuf, reason: &'static str },
    #[error("{} already exists, with other content", .0.display())]
    Exists(PathBuf),
    #[error("{} already exists, from an earlier run", .0.display())]
    Outdated(PathBuf),
    #[error("{} is in the way, and is your own: it was made or changed by hand, or is an input", .0.display())]
    UsersOwn(PathBuf),
    #[error("{}{} stale: an earlier run wrote {} for an item that now has no such file", first.display(),
        match others { 0 => " is".into(), _ => format!(" and {others} more are") },
        if *others == 0 { "it" } else { "each" })]
    Stale { first: PathBuf, others: usize },
    #[error("{} would be a hidden file among your own, where a program could take it for its settings", .0.display())]
    Hidden(PathBuf),
    #[error("{} is a folder, and a file would take its place", .0.display())]
    FolderInTheWay(PathBuf),
    #[error("{} is a device, pipe or socket, which an export never replaces", .0.display())]
    Special(PathBuf),
    #[error("the store {} has format {found:?}, which this rex cannot use", store.display())]
    Format { found: String, store: PathBuf },
    #[error("the store {} is mounted with {option}, so the hosts that share it do not see each other's locks", store.display())]
    LocalLocks { store: PathBuf, option: &'static str },
    #[error(
        "the store is mounted with {option}, so its locks hold on one host only, and {owner} may be using it; \
             if that has ended, remove {lease} from the store"
    )]
    OtherHost { owner: crate::Owner, option: &'static str, lease: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// What a person can do about it.
    pub fn help(&self) -> Option<&'static str> {
        Some(match self {
            Self::Io { cause, .. } if is_full(cause) => {
                "free some space, for example with `rex store gc --older-than 30d`"
            }
            Self::Missing { .. } => {
                "add it with `rex store import PATH`, or choose a store with --store-path"
            }
            Self::Damaged(_) => {
                "import the original again, or run `rex store verify --remove` so that its job runs again"
            }
            Self::Ambiguous(_) => {
                "use a `File` of std.file, which carries its kind, in place of the bare `Hash`; or give an input as `--input NAME=@PATH`"
            }
            Self::NoEntry { .. } => "`rex store ls` lists the entries of a tree",
            Self::Incomplete(_) => {
                "import it again, with --pin to keep it from `rex store gc`; `rex store verify` lists any damage"
            }
            Self::Link(_) => "pass --follow-links to import what links point to",
            Self::Exists(_) => "choose another destination, or pass --force to replace it",
            Self::Outdated(_) | Self::Stale { .. } => {
                "pass --sync to make the folder match this result; unlike --force, it spares files that you made or changed"
            }
            Self::UsersOwn(_) => "move it away, or add --force to replace it",
            Self::Hidden(_) => "choose a new folder, or pass --force if you trust the workflow",
            Self::FolderInTheWay(_) => "choose another destination, or move the folder away",
            Self::Special(_) => "`rex store cat HASH` writes an object to standard output",
            Self::Format { .. } => "use a newer rex, or choose another store with --store-path",
            Self::Io { cause, .. } if has_no_locks(cause) => crate::SHARE_LOCKS,
            Self::LocalLocks { .. } | Self::OtherHost { .. } => crate::SHARE_LOCKS,
            _ => return None,
        })
    }
}

/// What `flock` gives on NFS without its lock daemon, and on Lustre with `noflock`.
fn has_no_locks(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOLCK | Errno::NOSYS))
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Lets the store's `Read` and `Write` implementations report their own errors.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Stream(cause) => cause,
            other => io::Error::other(other),
        }
    }
}

/// Recovers an error that passed through `Read` or `Write`.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Stream)
    }
}

pub(crate) trait Context<T> {
    /// Says what was being done, and to which path. An error of the store's own passes unchanged.
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;

    /// As `cannot`, but a path that does not exist is `None`.
    fn if_found(self, action: &'static str, path: &Path) -> Result<Option<T>>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        let explain = |cause| Error::Io { action, path: path.into(), cause };
        self.map_err(|error| error.into().downcast().unwrap_or_else(explain))
    }

    fn if_found(self, action: &'static str, path: &Path) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).cannot(action, path),
        }
    }
}
