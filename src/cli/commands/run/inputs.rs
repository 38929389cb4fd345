//! The arguments of `main`, from `--inputs` and `--input`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rex_engine::artifact::{Artifact, is_stored, stored};
use rex_engine::{Run, read_text};
use rex_lang::did_you_mean;
use rex_lang::host::{Adts, Data, Field, Primitive, Type, json};
use rex_store::{Entry, EntryKind, ImportOptions};

use super::redact;
use crate::error::{Error, Result};
use crate::output;
use crate::progress::Progress;

const LARGEST_FILE: u64 = 1 << 30;

pub struct Inputs<'a> {
    pub program: &'a rex_lang::Program,
    pub params: &'a [Field],
    pub adts: &'a Adts,
    pub run: &'a Run,
    pub progress: &'a Progress,
    pub follow_links: bool,
    /// The files and folders that the arguments came from.
    pub read: RefCell<Vec<PathBuf>>,
}

/// An argument whose files are in the store.
enum Argument<'t> {
    Plain(Data),
    Stored(Entry, &'t Type),
    Some(Box<Self>),
    List(Vec<Self>),
    Dict(BTreeMap<String, Self>),
}

impl Inputs<'_> {
    /// A flag wins over the file.
    pub fn gather(&self, file: Option<&Path>, flags: &[String]) -> Result<Vec<Data>> {
        let mut values =
            file.map_or_else(|| Ok(vec![None; self.params.len()]), |file| self.read_file(file))?;
        let given = self.group(flags)?;
        for (value, param) in values.iter_mut().zip(self.params) {
            if value.is_none() {
                *value = self.program.default_input(&param.name).cloned();
            }
            if value.is_none() && matches!(param.ty, Type::Option(_)) {
                *value = Some(Data::Option(None));
            }
        }
        let is_missing = |index: &usize| values[*index].is_none() && given[*index].is_empty();
        let missing: Vec<_> = (0..values.len()).filter(is_missing).map(|index| &self.params[index]).collect();
        if !missing.is_empty() {
            return Err(self.missing(&missing));
        }
        // Imports come last, so that a slip in a plain value is not found after a long one.
        let mut order: Vec<_> = (0..values.len()).filter(|index| !given[*index].is_empty()).collect();
        order.sort_by_key(|index| given[*index].iter().any(|text| text.starts_with('@')));
        let mut arguments = Vec::new();
        for index in order {
            let Field { name, ty, .. } = &self.params[index];
            let argument = self.argument(&given[index], ty);
            arguments.push((index, argument.map_err(|error| error.about(format!("--input {name}")))?));
        }
        for (index, argument) in arguments {
            values[index] = Some(self.finish(argument)?);
        }
        Ok(values.into_iter().flatten().collect())
    }

    /// Comes after all imports, since the hash of an empty folder has to give way to that of a file `{}`.
    fn finish(&self, argument: Argument) -> Result<Data> {
        Ok(match argument {
            Argument::Plain(data) => data,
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

    fn read_file(&self, file: &Path) -> Result<Vec<Option<Data>>> {
        let text = read_text(if file == "-" { Path::new("/dev/stdin") } else { file }, LARGEST_FILE);
        let text = text.map_err(Error::rejecting)?;
        let text = if text.trim() == "null" { "{}" } else { &text };
        json::decode_fields(text, self.params, self.adts).map_err(|error| {
            let (line, column) = error.position.unwrap_or((1, 1));
            Error::rejected(format!("{}\n --> {}:{line}:{column}", redact::describe(error), file.display()))
        })
    }

    /// The values that the flags give for each parameter.
    fn group<'f>(&self, flags: &'f [String]) -> Result<Vec<Vec<&'f str>>> {
        let mut given = vec![vec![]; self.params.len()];
        for (flag, number) in flags.iter().zip(1..) {
            let malformed = || {
                Error::rejected(format!(
                    "--input takes NAME=VALUE or NAME=@PATH, and --input number {number} has no `=`"
                ))
            };
            let (name, value) = flag.split_once('=').ok_or_else(malformed)?;
            let Some(index) = self.params.iter().position(|param| *param.name == *name) else {
                let names: Vec<_> = self.params.iter().map(|param| &*param.name).collect();
                let listed = (!names.is_empty()).then(|| format!("its inputs are {}", names.join(", ")));
                let hint = did_you_mean(name, names).or(listed);
                // In `token:c2VjcmV0==`, what comes before the first `=` holds the value.
                let word = name
                    .split(|it: char| !it.is_alphanumeric() && !"_-".contains(it))
                    .next()
                    .unwrap_or_default();
                let more = if word.len() < name.len() { "..." } else { "" };
                return Err(Error::rejected(format!("the workflow has no input `{word}{more}`")).hint(hint));
            };
            given[index].push(value);
        }
        Ok(given)
    }

    fn missing(&self, params: &[&Field]) -> Error {
        let described: Vec<_> =
            params.iter().map(|param| format!("`{}` ({})", param.name, param.ty)).collect();
        let flags = params.iter().map(|param| {
            let item = match &param.ty {
                Type::List(item) | Type::Dict(item) => item,
                ty => ty,
            };
            format!("--input {}={}", param.name, if is_stored(item, self.adts) { "@PATH" } else { "VALUE" })
        });
        Error::rejected(format!("missing input: {}", described.join(", ")))
            .hint(format!("add {}, or give a JSON file with --inputs", flags.collect::<Vec<_>>().join(" ")))
    }

    fn argument<'t>(&self, texts: &[&str], ty: &'t Type) -> Result<Argument<'t>> {
        match (ty, texts) {
            (Type::Option(item), ["null"]) if **item != Type::Primitive(Primitive::String) => {
                Ok(Argument::Plain(Data::Option(None)))
            }
            (Type::Option(item), _) => Ok(Argument::Some(self.argument(texts, item)?.into())),
            (Type::List(_), [only]) if only.starts_with('[') => self.plain(only, ty).map(Argument::Plain),
            (Type::List(item), _) => self.list(texts, item),
            (Type::Dict(item), _)
                if is_stored(item, self.adts) && texts.iter().all(|text| text.starts_with('@')) =>
            {
                self.dict(texts, item)
            }
            (_, [only]) => self.single(only, ty),
            _ => Err(Error::rejected(format!("it is given {} times, and is not a list", texts.len()))),
        }
    }

    fn list<'t>(&self, texts: &[&str], item: &'t Type) -> Result<Argument<'t>> {
        let mut items = vec![];
        for text in texts {
            match text.strip_prefix('@') {
                Some(path) if is_stored(item, self.adts) => {
                    items.extend(self.files(path, item)?.into_iter().map(|(_, file)| file))
                }
                _ => items.push(self.single(text, item)?),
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

    fn single<'t>(&self, text: &str, ty: &'t Type) -> Result<Argument<'t>> {
        match (text.strip_prefix('@'), is_stored(ty, self.adts)) {
            (Some(path), true) => {
                let path = expand_home(path);
                if path.is_dir() {
                    self.refuse_folder(&path, ty)?;
                }
                self.imported(self.import(&path, Run::import)?, ty)
            }
            (None, true) if !text.starts_with('{') => match text.parse() {
                Ok(hash) => Ok(Argument::Plain(stored(hash, ty, self.adts))),
                Err(_) => {
                    let path = if expand_home(text).exists() { text } else { "PATH" };
                    let hint = format!("for a file or folder, put `@` before its path: @{path}");
                    Err(Error::rejected("it is not a hash").hint(hint))
                }
            },
            _ => self.plain(text, ty).map(Argument::Plain),
        }
    }

    fn imported<'t>(&self, entry: Entry, ty: &'t Type) -> Result<Argument<'t>> {
        if entry.kind == EntryKind::Blob {
            self.run.store.mean(entry.kind, &entry.hash)?;
        }
        Ok(Argument::Stored(entry, ty))
    }

    fn plain(&self, text: &str, ty: &Type) -> Result<Data> {
        let names_a_file = text.strip_prefix('@').is_some_and(|path| expand_home(path).exists());
        let takes_files = format!("only a Hash or an artifact takes a file, and this is a {ty}");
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
        json::decode(&text, ty, self.adts).map_err(|error| {
            Error::rejected(redact::describe(error)).hint(names_a_file.then_some(takes_files))
        })
    }

    fn files<'t>(&self, path: &str, ty: &'t Type) -> Result<Vec<(String, Argument<'t>)>> {
        let path = expand_home(path);
        let entries = self.import(&path, Run::import_each)?;
        if let Some((name, _)) = entries.iter().find(|(_, entry)| entry.kind == EntryKind::Tree) {
            self.refuse_folder(&path.join(name), ty)?;
        }
        entries.into_iter().map(|(name, entry)| Ok((name, self.imported(entry, ty)?))).collect()
    }

    fn refuse_folder(&self, folder: &Path, ty: &Type) -> Result<()> {
        if Artifact::of(ty, self.adts).is_some_and(|artifact| artifact.is_file) {
            return Err(Error::rejected(format!("{} is a folder, and a {ty} is one file", folder.display()))
                .hint(format!(
                    "a `List {ty}` or a `Dict {ty}` takes a folder of files, and a `Hash` any folder"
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

/// Shells leave a `~` alone after `=@`.
fn expand_home(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}
