//! From a caller's JSON to values. A file comes by its whole hash or from beneath the root, and from nowhere else.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use rex::engine::IntoRex;
use rex::modules::std::file::File;
use rex_engine::{Run, all_hashes_in};
use rex_lang::host::{Data, Type, json};
use rex_store::{Entry, EntryKind, Error, ImportOptions};

use crate::catalogue::Signature;
use crate::fault::{Fault, Result, Status};
use crate::objects::no_object;

/// They fit their types.
pub enum Arguments {
    Values(Vec<Data>),
    /// The text is read again when its paths are imported, so nothing is imported for a request with a slip in it.
    /// The values lack what the paths stand for.
    WithPaths(String, Vec<Data>),
}

impl Arguments {
    /// It touches nothing.
    pub fn check(signature: &Signature, text: &str, has_root: bool) -> Result<Self> {
        let has_paths = Cell::new(false);
        let note_path = |text: &str, _: &Type| match (has_root, text.starts_with('@')) {
            (true, true) => {
                has_paths.set(true);
                Ok(Data::Unfinished)
            }
            (true, false) => Err("a file is \"@PATH\", or an object with a name, content and kind".into()),
            (false, _) => Err("this server takes no paths: name the file's content by its whole hash".into()),
        };
        let values = decode(signature, text, &note_path)?;
        Ok(if has_paths.get() { Self::WithPaths(text.into(), values) } else { Self::Values(values) })
    }

    /// Whether `resolve` blocks.
    pub fn need_the_store(&self) -> bool {
        match self {
            Self::Values(values) => values.iter().any(|value| !all_hashes_in(value).is_empty()),
            Self::WithPaths(..) => true,
        }
    }

    /// Imports the paths, and claims the objects.
    pub fn resolve(self, signature: &Signature, run: &Run, root: Option<&Path>) -> Result<Vec<Data>> {
        let values = match (self, root) {
            (Self::Values(values), _) => values,
            (Self::WithPaths(..), None) => return Err(Fault::internal()),
            (Self::WithPaths(text, typed), Some(root)) => {
                typed.iter().for_each(|value| run.note_typed_hashes(value));
                // All are imported first, since the hash of an empty folder has to give way to that of a file `{}`.
                let entries = RefCell::new(HashMap::new());
                decode_paths(signature, &text, |path, _| {
                    entries.borrow_mut().insert(path.to_owned(), import(run, root, path)?);
                    Ok(Data::Unfinished)
                })?;
                decode_paths(signature, &text, |path, ty| {
                    value_of(run, path, entries.borrow().get(path).ok_or_else(Fault::internal)?, ty)
                })?
            }
        };
        run.accept(&values).map_or(Ok(values), |missing| Err(no_object(&missing)))
    }
}

fn decode(signature: &Signature, text: &str, on_path: json::OnPath<'_>) -> Result<Vec<Data>> {
    let Signature { function, adts, defaults, type_defaults } = signature;
    let given = json::decode_arguments(text, &function.params, adts, type_defaults, on_path)
        .map_err(|error| Status::InvalidInput.because(error.to_string()))?;
    let values = given.into_iter().zip(defaults).map(|(given, default)| given.or_else(|| default.clone()));
    let complete = |(value, param): (Option<Data>, &rex_lang::host::Field)| {
        value.ok_or_else(|| {
            Status::InvalidInput.because(format!("`{}` ({}) is missing", param.name, param.ty))
        })
    };
    values.zip(&function.params).map(complete).collect()
}

/// As `decode`, for a text whose paths begin with `@`. It keeps the status of a fault in one.
fn decode_paths(
    signature: &Signature,
    text: &str,
    on_path: impl Fn(&str, &Type) -> Result<Data>,
) -> Result<Vec<Data>> {
    let status = Cell::new(Status::InvalidInput);
    let on_path = |text: &str, ty: &Type| {
        on_path(&text[1..], ty).map_err(|fault| {
            status.set(fault.status);
            fault.message
        })
    };
    decode(signature, text, &on_path).map_err(|fault| status.get().because(fault.message))
}

fn import(run: &Run, root: &Path, written: &str) -> Result<Entry> {
    let path = root.join(written);
    let options = ImportOptions { beneath: Some(root.into()), ..ImportOptions::default() };
    let entry = run.import(&path, &options).map_err(|error| match error {
        Error::Io { action: "import", cause, .. } if cause.kind() == ErrorKind::PermissionDenied => {
            Status::Forbidden
                .because(format!("{written:.200?} leads out of the server's root, or may not be read"))
        }
        Error::Io { action: "import", .. } => {
            Status::NotFound.because(format!("the server's root has no {written:.200?}"))
        }
        Error::Link(_) | Error::Unimportable { .. } => Status::Forbidden.because(error.to_string()),
        other => Fault::of_job(&other.into()),
    })?;
    if entry.kind == EntryKind::Blob {
        run.store.meant_input(entry.kind, &entry.hash);
    }
    Ok(entry)
}

fn value_of(run: &Run, written: &str, entry: &Entry, ty: &Type) -> Result<Data> {
    if !ty.is_file() {
        let hash = run.store.mean(entry.kind, &entry.hash).map_err(|error| Fault::of_job(&error.into()))?;
        return Ok(Data::Hash(hash.into()));
    }
    // The root's own name is the host's business.
    let name = Path::new(written).file_name().map_or("root".into(), |name| name.to_string_lossy());
    File::of_entry(&run.store, name, entry).map(IntoRex::into_rex).map_err(|error| Fault::of_error(&error))
}
