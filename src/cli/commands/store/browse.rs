//! `rex store cat`, `ls` and `resolve-path`.

use argh::FromArgs;
use rex_store::{EntryKind, Store};

use crate::error::{Error, Result};
use crate::output;

/// Write an object's bytes to standard output.
#[derive(FromArgs)]
#[argh(subcommand, name = "cat", help_triggers("-h", "--help"))]
pub struct Cat {
    /// the object, as HASH or HASH/PATH
    #[argh(positional)]
    path: String,
}

impl Cat {
    pub fn run(self, store: &Store) -> Result<()> {
        let (_, hash) = store.resolve(&self.path)?;
        // What has gone down a pipe cannot be taken back.
        store.check(&hash)?;
        let reader = store.open(&hash)?;
        output::stdout(|mut out| Ok(reader.copy_to(&mut out)?))
    }
}

/// List a tree: hash, kind, size and name.
#[derive(FromArgs)]
#[argh(subcommand, name = "ls", help_triggers("-h", "--help"))]
pub struct Ls {
    /// the tree, as HASH or HASH/PATH
    #[argh(positional)]
    path: String,
}

impl Ls {
    pub fn run(self, store: &Store) -> Result<()> {
        let tree = match store.get_tree(&store.resolve(&self.path)?.1) {
            Err(rex_store::Error::NotATree(_)) => {
                let error = Error::failed(rex_store::Error::NotAFolder(self.path));
                return Err(error.hint("`rex store cat` prints a file".to_owned()));
            }
            other => other?,
        };
        let width = tree.values().map(|entry| entry.size).max().unwrap_or(0).to_string().len();
        output::stdout(|out| {
            tree.iter().try_for_each(|(name, entry)| {
                let (kind, slash) = match entry.kind {
                    EntryKind::Blob => ("blob", ""),
                    EntryKind::Tree => ("tree", "/"),
                };
                writeln!(out, "{} {kind} {:width$} {}{slash}", entry.hash, entry.size, output::one_line(name))
            })
        })
    }
}

/// Print the hash of what is at a path in a tree.
#[derive(FromArgs)]
#[argh(subcommand, name = "resolve-path", help_triggers("-h", "--help"))]
pub struct ResolvePath {
    /// the object, as HASH/PATH
    #[argh(positional)]
    path: String,
}

impl ResolvePath {
    pub fn run(self, store: &Store) -> Result<()> {
        output::line(store.resolve(&self.path)?.1)
    }
}
