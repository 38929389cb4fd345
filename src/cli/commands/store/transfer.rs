//! `rex store import` and `export`.

use std::path::PathBuf;

use argh::{FromArgValue, FromArgs};
use rex_store::{EntryKind, ExportOptions, ImportOptions, Store};

use crate::error::Result;
use crate::output;
use crate::progress::{Mode, Progress};

/// Store a file or folder, and print its hash.
#[derive(FromArgs)]
#[argh(subcommand, name = "import", help_triggers("-h", "--help"))]
pub struct Import {
    /// a file or folder, or /dev/stdin
    #[argh(positional)]
    path: PathBuf,

    /// import what links in the folder point to, rather than refuse them
    #[argh(switch)]
    follow_links: bool,

    /// keep it from garbage collection
    #[argh(switch)]
    pin: bool,

    /// auto, plain, json or none
    #[argh(option, arg_name = "mode", default = "Mode::Auto")]
    progress: Mode,
}

impl Import {
    pub fn run(self, store: &Store) -> Result<()> {
        let options = ImportOptions { follow_links: self.follow_links, ..Default::default() };
        let task = format!("importing {}", self.path.display());
        let progress = Progress::new(self.progress);
        progress.show_waits_of(store);
        let entry = progress.metered(task, &options.meter, || store.import(&self.path, &options))?;
        if self.pin {
            store.pin(&entry.hash)?;
        }
        output::line(entry.hash)
    }
}

/// Write an object as a file, or a tree as a folder.
#[derive(FromArgs)]
#[argh(subcommand, name = "export", help_triggers("-h", "--help"))]
pub struct Export {
    /// the object, as HASH or HASH/PATH
    #[argh(positional)]
    hash: String,

    /// the file or folder to write
    #[argh(positional)]
    path: PathBuf,

    /// replace files and links that are in the way
    #[argh(switch)]
    force: bool,

    /// file or folder, for bytes that could be either (default: as it was last stored)
    #[argh(option, long = "as", arg_name = "kind")]
    shape: Option<Shape>,

    /// auto, plain, json or none
    #[argh(option, arg_name = "mode", default = "Mode::Auto")]
    progress: Mode,
}

#[derive(FromArgValue)]
enum Shape {
    File,
    Folder,
}

impl Export {
    pub fn run(self, store: &Store) -> Result<()> {
        let (stored_as, hash) = store.resolve(&self.hash)?;
        let kind = match self.shape {
            Some(Shape::File) => EntryKind::Blob,
            Some(Shape::Folder) => EntryKind::Tree,
            None => stored_as,
        };
        let options = ExportOptions { force: self.force, ..Default::default() };
        let task = format!("exporting {}", self.path.display());
        let export = || store.export(kind, &hash, &self.path, &options);
        let progress = Progress::new(self.progress);
        progress.show_waits_of(store);
        progress.metered(task, &options.meter, export)?;
        Ok(())
    }
}
