//! Where the `File`s among a call's arguments appear in its job, each under its own name.
//!
//! A record has one folder for its files, so that a program finds an index beside its file. Any other file has
//! a folder of its own.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use rex::engine::FromRex;
use rex::ensure;
use rex::modules::std::file::File;
use rex::toolkit::{Fault, Outcome};
use rex_job::{Input, layout};
use rex_lang::host::{Adts, Data, Field, Type};
use rex_store::Store;

type Files = BTreeMap<String, File>;

#[derive(Default)]
pub struct Staging {
    /// Each folder's name, and what it holds.
    folders: Vec<(String, Files)>,
    /// The folders that hold each file.
    homes: HashMap<File, Vec<usize>>,
    /// The folder that stands for several records which share a file.
    joined: HashMap<Vec<usize>, usize>,
    /// How many folders are named after each parameter.
    counts: HashMap<String, usize>,
}

impl Staging {
    /// Places every file in the arguments. Two different ones of one name in a record are an `InvalidRequest`.
    pub fn of(params: &[Field], arguments: &[Data], adts: &Adts) -> Outcome<Self> {
        let mut found = Found { adts, records: vec![], loose: vec![], param: "" };
        for (param, argument) in params.iter().zip(arguments) {
            found.param = &param.name;
            found.visit(argument, &param.ty, None)?;
        }
        let (mut staging, mut seen) = (Self::default(), HashSet::new());
        for (param, files) in found.records {
            if !files.is_empty() && seen.insert(files.clone()) {
                staging.add_home(param, files);
            }
        }
        for (param, file) in found.loose {
            staging.add_alone(param, file)?;
        }
        Ok(staging)
    }

    /// The path at which the job finds a file. One that is not among the arguments, such as an asset, is added.
    pub fn path_of(&mut self, file: &File) -> Outcome<String> {
        self.add_alone("other", file.clone())?;
        let folder = match &self.homes[file][..] {
            [only] => *only,
            several => self.join(several.to_vec()),
        };
        Ok(format!("{}/{}/{}", layout::FILES, self.folders[folder].0, file.name))
    }

    /// Refuses a record that only looks like a file. It blocks.
    pub fn into_inputs(self, store: &Store) -> Outcome<Vec<Input>> {
        self.homes.keys().try_for_each(|file| file.check(store))?;
        let inputs = self.folders.iter().flat_map(|(folder, files)| {
            files.values().map(move |file| Input {
                name: format!("{}/{folder}/{}", layout::FILES_INPUT, file.name),
                hash: file.content,
                kind: file.entry_kind(),
            })
        });
        Ok(inputs.collect())
    }

    fn add_alone(&mut self, param: &str, file: File) -> Outcome {
        if !self.homes.contains_key(&file) {
            check_name(&file)?;
            self.add_home(param, [(file.name.clone(), file)].into());
        }
        Ok(())
    }

    fn add_home(&mut self, param: &str, files: Files) {
        for file in files.values() {
            self.homes.entry(file.clone()).or_default().push(self.folders.len());
        }
        self.add_folder(param, files);
    }

    fn add_folder(&mut self, param: &str, files: Files) -> usize {
        let count = self.counts.entry(param.into()).or_default();
        *count += 1;
        let name = if *count == 1 { param.into() } else { format!("{param}.{count}") };
        self.folders.push((name, files));
        self.folders.len() - 1
    }

    /// A value does not say which of several records it came from. So it gets a folder with the files of them
    /// all, less any name on which they differ: a program may then miss a neighbour, but never gets the wrong one.
    fn join(&mut self, homes: Vec<usize>) -> usize {
        if let Some(folder) = self.joined.get(&homes) {
            return *folder;
        }
        let (mut files, mut disputed) = (Files::new(), HashSet::new());
        for (name, file) in homes.iter().flat_map(|home| &self.folders[*home].1) {
            if files.entry(name.clone()).or_insert_with(|| file.clone()) != file {
                disputed.insert(name.clone());
            }
        }
        files.retain(|name, _| !disputed.contains(name));
        let folder = self.add_folder("shared", files);
        self.joined.insert(homes, folder);
        folder
    }
}

/// `text` with the bare name of each staged file in place of its path.
pub fn without_folders(text: &str) -> String {
    let folder = format!("{}/", layout::FILES);
    let mut pieces = text.split(&folder);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('/').filter(|(name, _)| !name.contains(char::is_whitespace)) {
            Some((_, rest)) => plain += rest,
            None => plain.extend([&folder, piece]),
        }
    }
    plain
}

fn check_name(file: &File) -> Outcome {
    File::check_name(&file.name).map_err(|error| Fault::invalid(error.message()))
}

struct Found<'a> {
    adts: &'a Adts,
    records: Vec<(&'a str, Files)>,
    loose: Vec<(&'a str, File)>,
    /// The parameter that is being looked through.
    param: &'a str,
}

impl Found<'_> {
    /// `record` is the nearest around this value.
    fn visit(&mut self, data: &Data, ty: &Type, mut record: Option<usize>) -> Outcome {
        if ty.is_file() {
            return self.place(File::from_rex(data.clone())?, record);
        }
        if let Type::Record(_) = ty {
            record = Some(self.records.len());
            self.records.push((self.param, Files::new()));
        }
        let adts = self.adts;
        data.try_each_part(ty, adts, |part, ty| rex_lang::grow_stack(|| self.visit(part, ty, record)))
    }

    fn place(&mut self, file: File, record: Option<usize>) -> Outcome {
        let Some(record) = record else {
            self.loose.push((self.param, file));
            return Ok(());
        };
        check_name(&file)?;
        match self.records[record].1.entry(file.name.clone()) {
            Entry::Vacant(place) => _ = place.insert(file),
            Entry::Occupied(first) => {
                let (param, name) = (self.param, &file.name);
                ensure!(
                    *first.get() == file,
                    "a record in `{param}` has two different files called {name:?}, and its files share a folder"
                );
            }
        }
        Ok(())
    }
}
