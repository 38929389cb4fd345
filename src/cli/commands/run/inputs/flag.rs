//! The value of one input, from the texts that `--input` gives for it.

use std::collections::BTreeMap;
use std::path::Path;

use rex::engine::IntoRex;
use rex::modules::std::file::File;
use rex_engine::Run;
use rex_engine::artifact::{Artifact, stored};
use rex_lang::host::{Data, Primitive, Type, json, table};
use rex_store::{Entry, EntryKind, ImportOptions};

use super::form::takes_path;
use super::{Inputs, expand_home, name_of, redact, within};
use crate::error::{Error, Result};
use crate::output;

/// An argument whose files are in the store.
pub enum Argument<'t> {
    Plain(Data),
    Stored(Entry, &'t Type),
    Some(Box<Self>),
    List(Vec<Self>),
    Dict(BTreeMap<String, Self>),
}

impl Inputs<'_> {
    /// Comes after all imports, since the hash of an empty folder has to give way to that of a file `{}`.
    pub(super) fn finish(&self, argument: Argument) -> Result<Data> {
        Ok(match argument {
            Argument::Plain(data) => {
                self.run.note_typed_hashes(&data);
                data
            }
            Argument::Stored(entry, ty) => {
                stored(self.run.store.mean(entry.kind, &entry.hash)?, ty, self.adts)
            }
            Argument::Some(inner) => Data::Option(Some(self.finish(*inner)?.into())),
            Argument::List(items) => {
                Data::List(items.into_iter().map(|it| self.finish(it)).collect::<Result<_>>()?)
            }
            Argument::Dict(entries) => Data::Dict(
                entries.into_iter().map(|(key, it)| Ok((key, self.finish(it)?))).collect::<Result<_>>()?,
            ),
        })
    }

    pub(super) fn argument<'t>(&self, input: &str, texts: &[&str], ty: &'t Type) -> Result<Argument<'t>> {
        match (ty, texts) {
            (Type::Option(item), ["null"]) if **item != Type::Primitive(Primitive::String) => {
                Ok(Argument::Plain(Data::Option(None)))
            }
            (Type::Option(item), _) => Ok(Argument::Some(self.argument(input, texts, item)?.into())),
            (Type::List(_), [only]) if only.starts_with('[') => {
                self.plain(input, only, ty).map(Argument::Plain)
            }
            (Type::List(item), _) => self.list(input, texts, item),
            (Type::Dict(item), _)
                if takes_path(item, self.adts) && texts.iter().all(|text| text.starts_with('@')) =>
            {
                self.dict(texts, item)
            }
            (_, [only]) => self.single(input, only, ty),
            _ => Err(Error::rejected(format!("it is given {} times, and is not a list", texts.len()))),
        }
    }

    fn list<'t>(&self, input: &str, texts: &[&str], item: &'t Type) -> Result<Argument<'t>> {
        let mut items = vec![];
        for text in texts {
            match text.strip_prefix('@') {
                Some(path) if takes_path(item, self.adts) => {
                    items.extend(self.files(path, item)?.into_iter().map(|(_, file)| file))
                }
                Some(path) if table::row_fields(item, self.adts).is_ok() => {
                    items.extend(self.sheet(&expand_home(path), item)?.into_iter().map(Argument::Plain))
                }
                _ => items.push(self.single(input, text, item)?),
            }
        }
        Ok(Argument::List(items))
    }

    fn dict<'t>(&self, texts: &[&str], item: &'t Type) -> Result<Argument<'t>> {
        let mut entries = BTreeMap::new();
        for text in texts {
            for (name, file) in self.files(&text[1..], item)? {
                if entries.insert(name.clone(), file).is_some() {
                    return Err(Error::rejected(format!("two of the files are called {name:?}")));
                }
            }
        }
        Ok(Argument::Dict(entries))
    }

    fn single<'t>(&self, input: &str, text: &str, ty: &'t Type) -> Result<Argument<'t>> {
        match (text.strip_prefix('@'), takes_path(ty, self.adts)) {
            (Some(path), true) => {
                let path = expand_home(path);
                if path.is_dir() {
                    self.refuse_folder(&path, ty)?;
                }
                let name =
                    if ty.is_file() { name_of(&path).map_err(Error::rejecting)? } else { String::new() };
                self.imported(&name, self.import(&path, Run::import)?, ty)
            }
            (None, true) if !text.starts_with('{') => match text.parse() {
                Ok(hash) if !ty.is_file() => Ok(Argument::Plain(stored(hash, ty, self.adts))),
                _ => {
                    let path = if expand_home(text).exists() { text } else { "PATH" };
                    let hint = format!("for a file or folder, put `@` before its path: @{path}");
                    let fault = if ty.is_file() { "it is not a File" } else { "it is not a hash" };
                    Err(Error::rejected(fault).hint(hint))
                }
            },
            _ => self.plain(input, text, ty).map(Argument::Plain),
        }
    }

    fn imported<'t>(&self, name: &str, entry: Entry, ty: &'t Type) -> Result<Argument<'t>> {
        if entry.kind == EntryKind::Blob {
            self.run.store.meant_input(entry.kind, &entry.hash);
        }
        if ty.is_file() {
            return Ok(Argument::Plain(File::of_entry(&self.run.store, name, &entry)?.into_rex()));
        }
        Ok(Argument::Stored(entry, ty))
    }

    fn plain(&self, input: &str, text: &str, ty: &Type) -> Result<Data> {
        let names_a_file = text.strip_prefix('@').is_some_and(|path| expand_home(path).exists());
        let takes_files = format!("only a File, a Hash or an artifact takes a file, and this is a {ty}");
        if let Type::Primitive(primitive) = ty
            && let Some(data) = Data::parse(*primitive, text).filter(is_finite)
        {
            if names_a_file {
                output::tell("warning", format_args!("{text} is passed as text: {takes_files}"));
            }
            return Ok(data);
        }
        // A word that is not JSON is a string, such as the name of a variant.
        let is_json =
            text.starts_with(['{', '[', '"']) || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let text = if is_json { text.into() } else { serde_json::json!(text).to_string() };
        let mut data = json::decode_input(&text, ty, self.adts).map_err(|error| {
            Error::rejected(redact::describe(error)).hint(names_a_file.then_some(takes_files))
        })?;
        if self.adts.may_hold_files(ty) {
            self.note_paths(&mut data, ty, &self.origin(None)?, |place| {
                format!("--input {}", within(input, place))
            });
        }
        Ok(data)
    }

    fn files<'t>(&self, path: &str, ty: &'t Type) -> Result<Vec<(String, Argument<'t>)>> {
        let path = expand_home(path);
        let entries = self.import(&path, Run::import_each)?;
        if let Some((name, _)) = entries.iter().find(|(_, entry)| entry.kind == EntryKind::Tree) {
            self.refuse_folder(&path.join(name), ty)?;
        }
        entries
            .into_iter()
            .map(|(name, entry)| self.imported(&name, entry, ty).map(|file| (name, file)))
            .collect()
    }

    fn refuse_folder(&self, folder: &Path, ty: &Type) -> Result<()> {
        if Artifact::of(ty, self.adts).is_some_and(|artifact| artifact.is_file) {
            return Err(Error::rejected(format!("{} is a folder, and a {ty} is one file", folder.display()))
                .hint(format!(
                    "a `List {ty}` or a `Dict {ty}` takes a folder of files, and a `File` or a `Hash` any folder"
                )));
        }
        Ok(())
    }

    fn import<T>(
        &self,
        path: &Path,
        import: fn(&Run, &Path, &ImportOptions) -> rex_store::Result<T>,
    ) -> Result<T> {
        self.read.borrow_mut().push(path.into());
        let options = ImportOptions { follow_links: self.follow_links, ..ImportOptions::default() };
        let import = || import(self.run, path, &options);
        let imported = self.progress.metered(format!("importing {}", path.display()), &options.meter, import);
        imported.map_err(|error| {
            let error = Error::rejecting(error);
            // Shells leave a pattern alone after `=@`.
            match path.to_string_lossy().contains('*') && !path.exists() {
                true => error
                    .hint("`*` is not expanded: give the folder, or the flag once for each file".to_owned()),
                false => error,
            }
        })
    }
}

/// `--inputs` cannot hold such a number, and as a flag it is more likely a slip than meant.
fn is_finite(data: &Data) -> bool {
    match data {
        Data::F32(number) => number.is_finite(),
        Data::F64(number) => number.is_finite(),
        _ => true,
    }
}
