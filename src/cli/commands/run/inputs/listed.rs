//! The files that sheets and JSON inputs name by their paths. All are checked before any is imported.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rex::engine::{FromRex, IntoRex};
use rex::modules::std::file::File;
use rex_engine::inputs::{BadPath, InputRoots, Located};
use rex_lang::host::{Data, Type};
use rex_store::ImportOptions;

use super::{Inputs, expand_home, name_of};
use crate::error::{Context, Error, Result};
use crate::output::one_line;
use crate::units::count;

#[derive(Default)]
pub struct Listed {
    /// Each path once, with the name that its `File` gets.
    files: Vec<Located>,
    names: Vec<String>,
    numbers: HashMap<PathBuf, usize>,
    faults: Vec<String>,
    hints: BTreeSet<&'static str>,
}

/// Where paths are written.
pub struct Origin {
    /// What they are relative to.
    folder: PathBuf,
    roots: InputRoots,
}

impl Inputs<'_> {
    /// For the paths in `file`. Those in a flag or a stream start from the current folder.
    pub(super) fn origin(&self, file: Option<&Path>) -> Result<Origin> {
        let is_descriptor =
            |file: &Path| ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|it| file.starts_with(it));
        let file = file.filter(|file| file.is_file() && !is_descriptor(file));
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        let real = |folder: &Path| Path::new(".").join(folder).canonicalize();
        let chosen = |root: &PathBuf| real(root).reject(format_args!("--input-root {}", root.display()));
        let roots = InputRoots {
            chosen: self.roots.iter().map(chosen).collect::<Result<_>>()?,
            implied: [folder, Path::new("")].into_iter().flat_map(real).collect(),
            home: std::env::home_dir().and_then(|home| real(&home).ok()),
            follow_links: self.follow_links,
        };
        Ok(Origin { folder: folder.into(), roots })
    }

    /// Puts a number in the place of each path in `data`, for [`Self::import_listed`] to replace.
    /// `describe` turns a place in `data` into one that the user can find.
    pub(super) fn note_paths(
        &self,
        data: &mut Data,
        ty: &Type,
        origin: &Origin,
        describe: impl Fn(&str) -> String,
    ) {
        let mut listed = self.listed.borrow_mut();
        for (place, file) in data.files_mut(ty, self.adts) {
            let noted = match file {
                Data::String(path) => {
                    listed.add(path, origin).map(|number| *file = Data::UInt(number as u64))
                }
                record => self.check_record(record),
            };
            if let Err(fault) = noted {
                listed.faults.push(one_line(&format!("{}: {fault}", describe(&place))));
            }
        }
    }

    fn check_record(&self, record: &Data) -> std::result::Result<(), String> {
        let check = || File::from_rex(record.clone())?.check(&self.run.store);
        check().map_err(|error| error.message())
    }

    /// Reports every fault that was noted.
    pub(super) fn check_listed(&self) -> Result<()> {
        let Listed { faults, hints, .. } = &*self.listed.borrow();
        let message = match &faults[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            all => format!("{} cannot be imported\n  {}", count(all.len(), "file"), all.join("\n  ")),
        };
        Err(hints.iter().fold(Error::rejected(message), |error, hint| error.hint(hint.to_string())))
    }

    pub(super) fn import_listed(&self, arguments: &mut [Data]) -> Result<()> {
        let Listed { files, names, .. } = self.listed.take();
        if files.is_empty() {
            return Ok(());
        }
        let options = ImportOptions { follow_links: self.follow_links, ..ImportOptions::default() };
        let task = format!("importing {}", count(files.len(), "file"));
        let entries = self.progress.metered(task, &options.meter, || self.run.import_all(&files, &options));
        let entries = entries.map_err(Error::rejecting)?;
        self.read.borrow_mut().extend(files.into_iter().map(|file| file.real));
        for (argument, param) in arguments.iter_mut().zip(self.params) {
            for (_, file) in argument.files_mut(&param.ty, self.adts) {
                if let Data::UInt(number) = *file {
                    let (name, entry) = (&names[number as usize], &entries[number as usize]);
                    *file = File::of_entry(&self.run.store, name, entry)?.into_rex();
                }
            }
        }
        Ok(())
    }
}

impl Listed {
    fn add(&mut self, text: &str, origin: &Origin) -> std::result::Result<usize, String> {
        if text.is_empty() {
            return Err("the path is empty".into());
        }
        let named = origin.folder.join(expand_home(text));
        let real = origin.roots.resolve(&named).map_err(|why| {
            self.hints.extend(hint(text, &why));
            format!("{:.1000} {why}", named.display().to_string())
        })?;
        if let Some(number) = self.numbers.get(&named) {
            return Ok(*number);
        }
        self.names.push(name_of(&named).map_err(|error| error.message())?);
        self.numbers.insert(named.clone(), self.files.len());
        self.files.push(Located { named, real });
        Ok(self.files.len() - 1)
    }
}

fn hint(text: &str, why: &BadPath) -> Option<&'static str> {
    Some(match why {
        BadPath::Outside(_) | BadPath::Private(_) => {
            "if you mean to give the workflow these files, add --input-root DIR for a folder that holds them"
        }
        BadPath::Missing if text.contains("://") => {
            "rex downloads nothing: fetch the file, and give its path"
        }
        BadPath::Missing if text.contains('\\') => {
            "the parts of a path are separated by `/`, and not by `\\`"
        }
        BadPath::Missing if text.contains('*') => "`*` is not expanded: name one file or folder",
        BadPath::Missing if !text.starts_with('/') => {
            "a path starts from the folder of the file that holds it"
        }
        _ => return None,
    })
}
