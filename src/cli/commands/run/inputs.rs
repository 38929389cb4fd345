//! The arguments of `main`, from `--inputs` and `--input`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rex::history::Import;
use rex::workflow::{Session, read_text};
use rex_lang::did_you_mean;
use rex_lang::host::{Adts, Data, Field, Primitive, Type, json};
use rex_store::{Entry, EntryKind, Hash, ImportOptions};

use super::Artifact;
use crate::error::{Error, REJECTED, Result};
use crate::output;
use crate::progress::Progress;

const LARGEST_FILE: u64 = 1 << 30;

pub struct Inputs<'a> {
    pub program: &'a rex_lang::Program,
    pub params: &'a [Field],
    pub adts: &'a Adts,
    pub session: &'a Session,
    pub progress: &'a Progress,
    pub follow_links: bool,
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
        for index in order {
            let Field { name, ty, .. } = &self.params[index];
            values[index] = Some(
                self.argument(&given[index], ty).map_err(|error| error.about(format!("--input {name}")))?,
            );
        }
        Ok(values.into_iter().flatten().collect())
    }

    fn read_file(&self, file: &Path) -> Result<Vec<Option<Data>>> {
        let text = read_text(if file == "-" { Path::new("/dev/stdin") } else { file }, LARGEST_FILE);
        let text = text.map_err(Error::rejecting)?;
        let text = if text.trim() == "null" { "{}" } else { &text };
        json::decode_fields(text, self.params, self.adts)
            .map_err(|error| Error::in_source(REJECTED, error.report(&file.display().to_string(), text)))
    }

    /// The values that the flags give for each parameter.
    fn group<'f>(&self, flags: &'f [String]) -> Result<Vec<Vec<&'f str>>> {
        let mut given = vec![vec![]; self.params.len()];
        for flag in flags {
            let malformed =
                || Error::rejected(format!("--input takes NAME=VALUE or NAME=@PATH, and not {flag:?}"));
            let (name, value) = flag.split_once('=').ok_or_else(malformed)?;
            let Some(index) = self.params.iter().position(|param| *param.name == *name) else {
                let names: Vec<_> = self.params.iter().map(|param| &*param.name).collect();
                let listed = (!names.is_empty()).then(|| format!("its inputs are {}", names.join(", ")));
                let hint = did_you_mean(name, names).or(listed);
                return Err(Error::rejected(format!("the workflow has no input `{name}`")).hint(hint));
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
            format!("--input {}={}", param.name, if self.is_stored(item) { "@PATH" } else { "VALUE" })
        });
        Error::rejected(format!("missing input: {}", described.join(", ")))
            .hint(format!("add {}, or give a JSON file with --inputs", flags.collect::<Vec<_>>().join(" ")))
    }

    fn argument(&self, texts: &[&str], ty: &Type) -> Result<Data> {
        match (ty, texts) {
            (Type::Option(item), ["null"]) if **item != Type::Primitive(Primitive::String) => {
                Ok(Data::Option(None))
            }
            (Type::Option(item), _) => Ok(Data::Option(Some(self.argument(texts, item)?.into()))),
            (Type::List(_), [only]) if only.starts_with('[') => self.plain(only, ty),
            (Type::List(item), _) => self.list(texts, item),
            (Type::Dict(item), _)
                if self.is_stored(item) && texts.iter().all(|text| text.starts_with('@')) =>
            {
                self.dict(texts, item)
            }
            (_, [only]) => self.single(only, ty),
            _ => Err(Error::rejected(format!("it is given {} times, and is not a list", texts.len()))),
        }
    }

    fn list(&self, texts: &[&str], item: &Type) -> Result<Data> {
        // A bare hash can stand for a folder, so only an artifact makes a folder mean its files.
        let spreads = self.is_stored(item) && matches!(item, Type::Adt(..));
        let mut items = vec![];
        for text in texts {
            match text.strip_prefix('@') {
                Some(path) if spreads => {
                    items.extend(self.files(path, item)?.into_iter().map(|(_, file)| file))
                }
                _ => items.push(self.single(text, item)?),
            }
        }
        Ok(Data::List(items))
    }

    fn dict(&self, texts: &[&str], item: &Type) -> Result<Data> {
        let mut entries = BTreeMap::new();
        for text in texts {
            for (name, file) in self.files(&text[1..], item)? {
                if entries.insert(name.clone(), file).is_some() {
                    return Err(Error::rejected(format!("two of the files are called {name:?}")));
                }
            }
        }
        Ok(Data::Dict(entries))
    }

    fn single(&self, text: &str, ty: &Type) -> Result<Data> {
        match (text.strip_prefix('@'), self.is_stored(ty)) {
            (Some(path), true) => {
                let path = expand_home(path);
                if path.is_dir() {
                    self.refuse_folder(&path, ty)?;
                }
                Ok(self.stored(self.import(&path)?.hash, ty))
            }
            (None, true) if !text.starts_with('{') => match text.parse() {
                Ok(hash) => Ok(self.stored(hash, ty)),
                Err(_) => Err(Error::rejected(format!("{text:?} is not a hash"))
                    .hint(format!("for a file or folder, put `@` before its path: @{text}"))),
            },
            _ => self.plain(text, ty),
        }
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
            Error::rejected(json::JsonError { position: None, ..error })
                .hint(names_a_file.then_some(takes_files))
        })
    }

    /// A file, or what a folder holds, less hidden names, in the order of the numbers in the names.
    fn files(&self, path: &str, ty: &Type) -> Result<Vec<(String, Data)>> {
        let path = expand_home(path);
        let whole = self.import(&path)?;
        let mut entries: Vec<_> = match whole.kind {
            EntryKind::Blob => vec![(path.file_name().unwrap_or_default().to_string_lossy().into(), whole)],
            EntryKind::Tree => self
                .session
                .store
                .get_tree(&whole.hash)?
                .into_iter()
                .filter(|(name, _)| !is_hidden(name))
                .collect(),
        };
        entries.sort_by_cached_key(|(name, _)| rex_store::numeric_key(name));
        if let Some((name, _)) = entries.iter().find(|(_, entry)| entry.kind == EntryKind::Tree) {
            self.refuse_folder(&path.join(name), ty)?;
        }
        Ok(entries.into_iter().map(|(name, entry)| (name, self.stored(entry.hash, ty))).collect())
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

    fn import(&self, path: &Path) -> Result<Entry> {
        let options = ImportOptions { follow_links: self.follow_links, ..ImportOptions::default() };
        let import = || crate::commands::store::interruptible(&self.session.store).import(path, &options);
        let entry = self.progress.metered(format!("importing {}", path.display()), &options.meter, import);
        let entry @ Entry { hash, kind, .. } = entry.map_err(|error| {
            let error = Error::rejecting(error);
            // Shells leave a pattern alone after `=@`.
            match path.to_string_lossy().contains('*') && !path.exists() {
                true => error
                    .hint("`*` is not expanded: give the folder, or the flag once for each file".to_owned()),
                false => error,
            }
        })?;
        self.session.imported(Import {
            path: std::path::absolute(path)?.components().as_path().display().to_string(),
            hash,
            kind,
        });
        Ok(entry)
    }

    /// Whether a hash is enough to make a value of `ty`.
    fn is_stored(&self, ty: &Type) -> bool {
        *ty == Type::Primitive(Primitive::Hash) || Artifact::of(ty, self.adts).is_some_and(|it| it.is_bare)
    }

    fn stored(&self, hash: Hash, ty: &Type) -> Data {
        let hash = Data::Hash(hash.into());
        match Artifact::of(ty, self.adts) {
            Some(artifact) => rex::engine::record(&artifact.variant, &["content"], vec![hash]),
            None => hash,
        }
    }
}

/// Files that Linux, macOS, Windows and Office put in a folder, and do not show.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || ["Thumbs.db", "desktop.ini", "__MACOSX"].iter().any(|it| name.eq_ignore_ascii_case(it))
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
