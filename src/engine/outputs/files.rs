//! Where the `File`s of a result go. Each keeps its own name, and only keys and collections make folders.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use rex::engine::{EngineError, FromRex};
use rex::modules::std::file::File;
use rex_lang::host::{Adts, Data, Field, Name, Step, Type, place};
use rex_store::{Entry, Store};

use super::{Result, names};

/// All paths are relative to the folder that is written.
#[derive(Default)]
pub struct Files {
    pub placed: BTreeMap<PathBuf, Placed>,
    /// The folders of items that are an `Err` or a `None`.
    pub emptied: Vec<PathBuf>,
    /// The folders that hold a whole list, or are a `File` themselves. What they no longer hold is outdated.
    pub whole: Vec<PathBuf>,
    /// Each file of a record, after the single file that the record has before it.
    pub sequels: Vec<(PathBuf, PathBuf)>,
}

pub struct Placed {
    pub entry: Entry,
    /// Its place in the result.
    pub place: String,
}

impl Files {
    /// `shown` is what the user calls the folder.
    pub fn of(store: &Store, result: &Data, ty: &Type, adts: &Adts, shown: &Path) -> Result<Self> {
        let mut search = Search { store, adts, shown, steps: vec![], found: vec![], files: Self::default() };
        if adts.may_hold_files(ty) {
            search.visit(result, ty, Path::new(""))?;
        }
        let mut files = search.files;
        let has_files = |folder: &PathBuf| {
            files.placed.range(folder.clone()..).next().is_some_and(|(path, _)| path.starts_with(folder))
        };
        files.emptied.retain(|folder| !has_files(folder));
        Ok(files)
    }

    /// Whether `path` is one of these files, or lies in one of these folders.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.placed.contains_key(path))
    }
}

pub fn collision(first: &str, second: &str, path: &Path) -> EngineError {
    EngineError::new(format!("{first} and {second} would both be written to {}", path.display()))
        .hint("`rename` one of them, or put them under different keys of a `Dict`")
}

struct Search<'a> {
    store: &'a Store,
    adts: &'a Adts,
    shown: &'a Path,
    steps: Vec<Step<'a>>,
    /// The path of each file, in the order in which they were met.
    found: Vec<PathBuf>,
    files: Files,
}

impl<'a> Search<'a> {
    fn visit(&mut self, data: &'a Data, ty: &Type, folder: &Path) -> Result<()> {
        match (data, ty) {
            _ if ty.is_file() => self.file(data, folder),
            (Data::Option(Some(inner)), Type::Option(ty))
            | (Data::Result(Ok(inner)), Type::Result(ty, _))
            | (Data::Result(Err(inner)), Type::Result(_, ty)) => self.visit(inner, ty, folder),
            (Data::List(items), Type::List(ty)) => {
                if ty.is_file() && folder != Path::new("") {
                    self.files.whole.push(folder.into());
                }
                self.numbered(items, std::iter::repeat(&**ty), folder)
            }
            (Data::Tuple(items), Type::Tuple(types)) => self.numbered(items, types.iter(), folder),
            (Data::Dict(entries), Type::Dict(ty)) if self.adts.may_hold_files(ty) => {
                self.dict(entries, ty, folder)
            }
            (Data::Record(values), Type::Record(fields)) => self.record(values, fields, folder),
            (Data::Variant(name, values), Type::Adt(adt, arguments)) => {
                let variants = self.adts.variants(adt, arguments).unwrap_or_default();
                let Some(variant) = variants.iter().find(|it| it.name == *name) else { return Ok(()) };
                rex_lang::grow_stack(|| match (&values[..], &variant.args[..]) {
                    ([only], [ty]) => self.visit(only, ty, folder),
                    (values, types) => self.numbered(values, types.iter(), folder),
                })
            }
            _ => Ok(()),
        }
    }

    fn file(&mut self, data: &Data, folder: &Path) -> Result<()> {
        // In the result of a run that failed, it may be unfinished.
        let Ok(file) = File::from_rex(data.clone()) else { return Ok(()) };
        let place = match place(&self.steps) {
            whole if whole.is_empty() => "the result".into(),
            part => format!("`{part}`"),
        };
        file.check(self.store).map_err(|error| {
            let about = EngineError::new(format!("cannot write {place}: {}", error.message()));
            error.help().into_iter().fold(about, EngineError::hint)
        })?;
        let entry = self.store.entry(file.entry_kind(), &file.content)?;
        let path = folder.join(&file.name);
        match self.files.placed.get(&path) {
            Some(first) if first.entry != entry => {
                return Err(collision(&first.place, &place, &self.shown.join(path)));
            }
            Some(_) => {}
            None => _ = self.files.placed.insert(path.clone(), Placed { entry, place }),
        }
        self.files.whole.extend(file.is_folder().then(|| path.clone()));
        self.found.push(path);
        Ok(())
    }

    fn dict(&mut self, entries: &'a BTreeMap<String, Data>, ty: &Type, folder: &Path) -> Result<()> {
        let mut keys = HashMap::new();
        for (key, value) in entries {
            if let Some(above) = unwrapped(ty).is_file().then(|| folder_of_path(key, value)).flatten() {
                self.enter(Step::Key(key), value, ty, &folder.join(above))?;
                continue;
            }
            let (own, before) = (folder.join(names::folder_name(key)), self.found.len());
            self.subfolder(key, value, ty, &own)?;
            if self.found.len() > before
                && let Some(other) = keys.insert(own.clone(), key)
            {
                return Err(names::same_path(other, key, &self.shown.join(own)));
            }
        }
        Ok(())
    }

    fn record(&mut self, values: &'a [(Name, Data)], fields: &[Field], folder: &Path) -> Result<()> {
        let mut previous: Option<PathBuf> = None;
        for Field { name, ty, .. } in self.adts.in_written_order(fields) {
            let Some((name, value)) = values.iter().find(|(own, _)| own == name) else { continue };
            let before = self.found.len();
            let item = match unwrapped(ty) {
                Type::List(item) | Type::Dict(item) if self.adts.may_hold_files(item) => {
                    self.subfolder(name, value, ty, &folder.join(names::folder_name(name)))?;
                    unwrapped(item)
                }
                other => {
                    self.enter(Step::Key(name), value, ty, folder)?;
                    other
                }
            };
            let own = if item.is_file() { &self.found[before..] } else { &[] };
            if let Some(previous) = &previous {
                self.files.sequels.extend(own.iter().map(|path| (previous.clone(), path.clone())));
            }
            if let (true, [only]) = (unwrapped(ty).is_file(), own) {
                previous = Some(only.clone());
            }
        }
        Ok(())
    }

    fn subfolder(&mut self, key: &'a str, data: &'a Data, ty: &Type, own: &Path) -> Result<()> {
        if success(data).is_none() {
            self.files.emptied.push(own.into());
        }
        self.enter(Step::Key(key), data, ty, own)
    }

    fn numbered<'t>(
        &mut self,
        items: &'a [Data],
        types: impl Iterator<Item = &'t Type>,
        folder: &Path,
    ) -> Result<()> {
        let mut parts = items.iter().zip(types).enumerate();
        parts.try_for_each(|(index, (item, ty))| self.enter(Step::Index(index), item, ty, folder))
    }

    fn enter(&mut self, step: Step<'a>, data: &'a Data, ty: &Type, folder: &Path) -> Result<()> {
        self.steps.push(step);
        self.visit(data, ty, folder)?;
        self.steps.pop();
        Ok(())
    }
}

/// The folder in a key that is the path of its own `File`, as those of an input or of a step's glob are.
/// So `a.txt` is not written as `a.txt/a.txt`.
fn folder_of_path(key: &str, value: &Data) -> Option<PathBuf> {
    let file = File::from_rex(success(value)?.clone()).ok()?;
    let mut parts = key.split('/');
    (parts.next_back()? == file.name).then(|| parts.map(names::folder_name).collect())
}

/// The type inside any `Option`s and `Result`s.
pub fn unwrapped(mut ty: &Type) -> &Type {
    while let Type::Result(inner, _) | Type::Option(inner) = ty {
        ty = inner;
    }
    ty
}

/// The value inside any `Some`s and `Ok`s.
fn success(data: &Data) -> Option<&Data> {
    match data {
        Data::Option(Some(inner)) | Data::Result(Ok(inner)) => success(inner),
        Data::Option(None) | Data::Result(Err(_)) => None,
        other => Some(other),
    }
}
