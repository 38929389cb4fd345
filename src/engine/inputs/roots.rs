//! Which files a sheet or an inputs file may name. Its author need not be the user.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// The folders that a path must lie beneath. All are canonical.
pub struct InputRoots {
    /// Those that the user chose for this purpose.
    pub chosen: Vec<PathBuf>,
    /// The current folder, and that of the sheet.
    pub implied: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    /// Whether the links inside a folder will be followed.
    pub follow_links: bool,
}

/// Why a path cannot be imported, as the end of a sentence that starts with the path.
#[derive(Debug, thiserror::Error)]
pub enum BadPath {
    #[error("does not exist")]
    Missing,
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is a pipe, socket or device")]
    Special,
    #[error("is outside the input folders, at {}", .0.display())]
    Outside(PathBuf),
    #[error("reaches the hidden files of your home folder, at {}", .0.display())]
    Private(PathBuf),
}

impl From<io::Error> for BadPath {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Unreadable(error) }
    }
}

impl InputRoots {
    /// Where `path` leads with its links followed, if that may be imported.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, BadPath> {
        let real = path.canonicalize()?;
        self.check_inside(&real)?;
        let kind = real.metadata()?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(BadPath::Special);
        }
        access(&real, Access::READ_OK).map_err(io::Error::from)?;
        if kind.is_dir() && self.follow_links {
            self.check_links(&real)?;
        }
        Ok(real)
    }

    fn check_inside(&self, real: &Path) -> Result<(), BadPath> {
        if self.chosen.iter().any(|root| real.starts_with(root)) {
            return Ok(());
        }
        let mut roots = self.implied.iter().filter(|root| real.starts_with(root)).peekable();
        if roots.peek().is_none() {
            return Err(BadPath::Outside(real.into()));
        }
        // A sheet that is saved or used in the home folder would otherwise reach `.ssh`.
        match &self.home {
            Some(home) if reaches_hidden_files(real, home) && roots.all(|root| home.starts_with(root)) => {
                Err(BadPath::Private(real.into()))
            }
            _ => Ok(()),
        }
    }

    /// A link that is broken, or goes round in a circle, is left for the import to report.
    fn check_links(&self, folder: &Path) -> Result<(), BadPath> {
        let (mut pending, mut seen) = (vec![folder.to_owned()], HashSet::new());
        while let Some(folder) = pending.pop() {
            for child in folder.read_dir()? {
                let child = child?;
                if child.file_type()?.is_file() {
                    continue;
                }
                let Ok(real) = child.path().canonicalize() else { continue };
                self.check_inside(&real)?;
                if real.is_dir() && seen.insert(real.clone()) {
                    pending.push(real);
                }
            }
        }
        Ok(())
    }
}

fn reaches_hidden_files(real: &Path, home: &Path) -> bool {
    let is_hidden = |inside: &Path| inside.as_os_str().as_encoded_bytes().starts_with(b".");
    home.starts_with(real) || real.strip_prefix(home).is_ok_and(is_hidden)
}
