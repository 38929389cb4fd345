//! From `out` to the outputs of a job, and from those to the step's result.

use std::collections::BTreeMap;

use rex::engine::{EngineError, IntoRex};
use rex::ensure;
use rex::modules::std::file::File;
use rex::toolkit::{Fault, Outcome, text};
use rex::workflow::State;
use rex_job::{JobOutput, Output, OutputKind, is_file_name};
use rex_lang::host::{Adts, Data, Function, Glob, Name, Primitive, Type, json};
use rex_lang::script;
use rex_store::{EntryKind, Hash, Store, numeric_key};

use super::script::Part;

pub struct Outputs {
    pub slots: Vec<Output>,
    shape: Shape,
}

enum Shape {
    /// There is no `out`, and standard output is the file of this name.
    StdoutFile(String),
    /// There is no `out`, and standard output is to be read as this type.
    Printed(Type),
    Files(Amount, Source),
    /// With the variant's name, if it is a declared type.
    Record(Option<Name>, Vec<(Name, Shape)>),
}

#[derive(Clone, Copy, PartialEq)]
enum Amount {
    One,
    Optional,
    List,
    Dict,
}

/// Where the files of one part of the result are.
struct Source {
    /// The path or the glob, for messages.
    text: String,
    glob: Option<Glob>,
    /// One for each choice of a glob's braces.
    slots: std::ops::Range<usize>,
}

impl Outputs {
    pub fn new(step: &Function, out: Option<Data>, adts: &Adts) -> Outcome<Self> {
        let mut slots = vec![];
        let shape = match out {
            Some(out) => Shape::new(out, &step.result, adts, &mut slots)?,
            None if step.result.is_file() => {
                slots.push(Output::new("stdout", OutputKind::Stdout));
                Shape::StdoutFile(format!("{}.out", step.name))
            }
            None => Shape::Printed(step.result.clone()),
        };
        Ok(Self { slots, shape })
    }

    /// The slots that are each one file which must be there.
    pub fn required(&self) -> Vec<usize> {
        let (mut slots, mut shapes) = (vec![], vec![&self.shape]);
        while let Some(shape) = shapes.pop() {
            match shape {
                Shape::Files(Amount::One, source) if source.glob.is_none() => slots.push(source.slots.start),
                Shape::Record(_, fields) => shapes.extend(fields.iter().map(|(_, shape)| shape)),
                _ => {}
            }
        }
        slots
    }

    pub fn use_stdout(&self) -> bool {
        match &self.shape {
            Shape::StdoutFile(_) => true,
            Shape::Printed(ty) => *ty != Type::Tuple(vec![]),
            _ => false,
        }
    }

    /// It blocks.
    pub fn read(&self, output: &JobOutput, adts: &Adts, state: &State) -> Outcome<Data> {
        self.shape.read(output, adts, state)
    }
}

impl Shape {
    fn new(out: Data, ty: &Type, adts: &Adts, slots: &mut Vec<Output>) -> Outcome<Self> {
        let Data::Record(values) = out else {
            let amount = match ty {
                Type::Option(_) => Amount::Optional,
                Type::List(_) => Amount::List,
                Type::Dict(_) => Amount::Dict,
                _ => Amount::One,
            };
            return Ok(Self::Files(amount, Source::new(&Part::list(out)?, amount, slots)?));
        };
        let variant = if let Type::Adt(name, _) = ty {
            adts.get(name).and_then(|adt| adt.variants.first())
        } else {
            None
        };
        let Type::Record(fields) = variant.and_then(|variant| variant.args.first()).unwrap_or(ty) else {
            return Err(EngineError::new(format!("`out` cannot give a {ty}")).into());
        };
        // Both are in the order of the fields' names.
        let shapes = values.into_iter().zip(fields);
        let shapes = shapes.map(|((name, out), field)| Ok((name, Self::new(out, &field.ty, adts, slots)?)));
        Ok(Self::Record(variant.map(|variant| variant.name.clone()), shapes.collect::<Outcome<_>>()?))
    }

    fn read(&self, output: &JobOutput, adts: &Adts, state: &State) -> Outcome<Data> {
        match self {
            Self::StdoutFile(name) => {
                let file =
                    slot_object(output, 0).map(|(kind, hash)| File::stored(&state.store, name, kind, hash));
                let file = file.transpose()?;
                if file.as_ref().is_some_and(|file| file.content == blake3::hash(b"")) {
                    state.warn(format_args!(
                        "{name} is empty, as the script printed nothing; `out` names a file that it writes"
                    ));
                }
                let file = file.map(File::into_rex);
                file.ok_or_else(|| {
                    Fault::unexpected("the script removed the file that holds its standard output")
                })
            }
            Self::Printed(ty) => parse(&output.stdout, ty, adts),
            Self::Files(amount, source) => source.read(*amount, output, state),
            Self::Record(variant, fields) => {
                let fields =
                    fields.iter().map(|(name, shape)| Ok((name.clone(), shape.read(output, adts, state)?)));
                let record = Data::Record(fields.collect::<Outcome<_>>()?);
                Ok(match variant {
                    Some(variant) => Data::Variant(variant.clone(), vec![record]),
                    None => record,
                })
            }
        }
    }
}

impl Source {
    fn new(parts: &[Part], amount: Amount, slots: &mut Vec<Output>) -> Outcome<Self> {
        let parts = parts.iter().filter_map(|part| match part {
            Part::Code(code, ..) => Some(script::Part::Code(code)),
            Part::Text(value) => Some(script::Part::Hole(value.as_str())),
            _ => None,
        });
        let parts: Vec<_> = parts.collect();
        let text: String =
            parts.iter().map(|(script::Part::Code(text) | script::Part::Hole(text))| *text).collect();
        let path = relative(&text)?;
        let has_wildcard =
            parts.iter().any(|part| matches!(part, script::Part::Code(code) if code.contains(['*', '?'])));
        let is_glob = has_wildcard || matches!(amount, Amount::List | Amount::Dict);
        let first = slots.len();
        let mut add = |kind, path| {
            slots.push(Output { path: Some(path), ..Output::new(slots.len().to_string(), kind) })
        };
        let mut glob = None;
        if is_glob {
            let written = Glob::with_values(&parts).map_err(Fault::invalid)?;
            let patterns: Vec<_> = written.patterns().map(relative).collect::<Outcome<_>>()?;
            glob = Some(Glob::any_of(&patterns).map_err(Fault::invalid)?);
            patterns.into_iter().for_each(|pattern| add(OutputKind::Glob, pattern));
        } else {
            add(OutputKind::Any, path.clone());
        }
        Ok(Self { text: path, glob, slots: first..slots.len() })
    }

    fn read(&self, amount: Amount, output: &JobOutput, state: &State) -> Outcome<Data> {
        let mut found = BTreeMap::new();
        for slot in self.slots.clone() {
            let name = self.text.rsplit('/').next().unwrap_or_default();
            let Some((kind, hash)) = slot_object(output, slot) else { continue };
            match &self.glob {
                Some(glob) => collect(&state.store, hash, "", glob, &mut found)?,
                None => _ = found.insert(self.text.clone(), File::stored(&state.store, name, kind, hash)?),
            }
        }
        if found.is_empty() && matches!(amount, Amount::List | Amount::Dict) {
            state.warn(format_args!("no output matches {:?}", self.text));
        }
        if amount == Amount::Dict {
            return Ok(found.into_rex());
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_cached_key(|(path, _)| Vec::from_iter(path.split('/').map(numeric_key)));
        let mut files: Vec<_> = found.into_iter().map(|(_, file)| file).collect();
        match (amount, &files[..]) {
            (Amount::List, _) => Ok(files.into_rex()),
            (_, [first, second, ..]) => Err(Fault::unexpected(format!(
                "{:?} should match one file, but matches {}, such as {:?} and {:?}",
                self.text,
                files.len(),
                first.name,
                second.name
            ))),
            (Amount::Optional, _) => Ok(files.pop().into_rex()),
            _ => files.pop().map(File::into_rex).ok_or_else(|| self.missing(output)),
        }
    }

    fn missing(&self, output: &JobOutput) -> Fault {
        let said = crate::jobs::tail(&text::escaped(&output.stderr), 10);
        Fault::unexpected(format!("the script ended well, but made no {:?}\n{said}", self.text).trim_end())
    }
}

/// A path beneath the working folder, without any `.` or repeated `/`.
fn relative(path: &str) -> Outcome<String> {
    let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
    ensure!(
        !path.starts_with('/') && !names.is_empty() && names.iter().all(|name| is_file_name(name)),
        "the output {path:.300?} is not a path inside the working folder"
    );
    Ok(names.join("/"))
}

fn slot_object(output: &JobOutput, slot: usize) -> Option<(EntryKind, &Hash)> {
    let kind = if output.trees.contains(&slot) { EntryKind::Tree } else { EntryKind::Blob };
    Some((kind, output.outputs.get(&slot)?.first()?))
}

/// Finds the matches in the tree that holds them. One inside a folder that matches is part of that folder.
fn collect(
    store: &Store,
    tree: &Hash,
    above: &str,
    glob: &Glob,
    found: &mut BTreeMap<String, File>,
) -> Outcome {
    for (name, entry) in store.get_tree(tree)? {
        let path = format!("{above}{name}");
        if glob.matches(&path) {
            found.insert(path, File::of_entry(store, name, &entry)?);
        } else if entry.kind == EntryKind::Tree {
            collect(store, &entry.hash, &format!("{path}/"), glob, found)?;
        }
    }
    Ok(())
}

fn parse(stdout: &[u8], ty: &Type, adts: &Adts) -> Outcome<Data> {
    let printed = text::utf8("what the script printed", stdout)?;
    let unreadable = |why: String| {
        // A log and a report get the first line, so that holds none of the data.
        let quoted = match printed.trim() {
            "" => "nothing".into(),
            text => format!("something else\n{text:.200?}"),
        };
        Fault::unexpected(format!("the result should be of type {ty}, but the script printed {quoted}{why}"))
    };
    match ty {
        Type::Tuple(items) if items.is_empty() => Ok(Data::Tuple(vec![])),
        Type::Primitive(Primitive::String) => Ok(Data::String(printed.into())),
        Type::Primitive(primitive) => {
            Data::parse(*primitive, printed.trim()).ok_or_else(|| unreadable(String::new()))
        }
        _ => json::decode(printed, ty, adts).map_err(|error| unreadable(format!("\nas JSON: {error}"))),
    }
}
