//! The stored files in a call's arguments and in its result.

use std::collections::{BTreeMap, HashSet};

use rex::engine::EngineError;
use rex::modules::std::file::File;
use rex::storage::{Hash, Store};
use rex::toolkit::{Fault, Job, Outcome};
use rex_lang::host::{Adts, Data, Function, Type, json};
use rex_store::Tree;

use crate::script::staging::Staging;

/// Gives the job each file in the arguments. The answer is their JSON, with the path of each file. It blocks.
pub fn request(
    store: &Store,
    job: &mut Job,
    function: &Function,
    mut arguments: Vec<Data>,
    adts: &Adts,
) -> Outcome<String> {
    // Inputs are numbered as they are met, and the order of fields must not change a job's key.
    for argument in &mut arguments {
        for_each_part(argument, &mut |data| {
            if let Data::Record(fields) = data {
                fields.sort_by(|left, right| left.0.cmp(&right.0));
            }
            Ok(())
        })?;
    }
    let mut staging = Staging::of(&function.params, &arguments, adts)?;
    let arguments = Data::Tuple(arguments);
    let types = Type::Tuple(function.params.iter().map(|param| param.ty.clone()).collect());
    let mut paths = BTreeMap::new();
    for_each_hash(&arguments, &types, adts, &mut |hash| {
        paths.insert(hash.to_string(), job.input_object(store, hash, "")?);
        Ok(())
    })?;
    for file in File::all_in(&arguments, &types, adts) {
        let kind = if file.is_folder() { "Tree" } else { "Blob" };
        paths.insert(format!("{kind}/{}/{}", file.content, file.name), staging.path_of(&file)?);
    }
    job.named_inputs(staging.into_inputs(store)?);
    let arguments = json::encode(&arguments, &types, adts).map_err(|error| Fault::invalid(error.message))?;
    Ok(format!("[{arguments},{}]", serde_json::json!(paths)))
}

/// The worker cannot hash. It names each file that it returns by a number, written as a hash would be, and puts
/// it in the folder `kept` under that name. This replaces each number with the file's hash.
pub fn name_files(store: &Store, kept: Hash, result: &mut Data, ty: &Type, adts: &Adts) -> Outcome {
    let named: HashSet<_> =
        File::all_in(result, ty, adts).iter().map(|file| file.content.to_string()).collect();
    let mut listed = None;
    for_each_part(result, &mut |data| {
        let Data::Hash(hash) = data else { return Ok(()) };
        let listing = match &listed {
            Some(listing) => listing,
            None => listed.insert(list(store, kept, &named)?),
        };
        let lost = || Fault::unexpected("a file of the result was removed before the job ended");
        *hash = listing.get(&Hash::from(*hash).to_string()).ok_or_else(lost)?.hash.into();
        Ok(())
    })
}

/// The children of `kept`. A `File` says its own kind, and the store is told that of each bare hash.
fn list(store: &Store, kept: Hash, named: &HashSet<String>) -> Result<Tree, EngineError> {
    let mut children = store.get_tree(&kept)?;
    let mut bare = vec![];
    for (number, child) in &mut children {
        if named.contains(number) {
            child.hash = File::of_entry(store, number, child)?.content;
        } else {
            bare.push((child.kind, &mut child.hash));
        }
    }
    store.mean_all(bare)?;
    Ok(children)
}

/// Visits each `Hash` that is not the content of a `File`.
fn for_each_hash(data: &Data, ty: &Type, adts: &Adts, visit: &mut dyn FnMut(Hash) -> Outcome) -> Outcome {
    match data {
        Data::Hash(hash) => visit(Hash::from(*hash)),
        _ if ty.is_file() => Ok(()),
        _ => data.try_each_part(ty, adts, |part, ty| {
            rex_lang::grow_stack(|| for_each_hash(part, ty, adts, visit))
        }),
    }
}

fn for_each_part(data: &mut Data, visit: &mut dyn FnMut(&mut Data) -> Outcome) -> Outcome {
    let mut pending = vec![data];
    while let Some(data) = pending.pop() {
        visit(data)?;
        match data {
            Data::List(items) | Data::Tuple(items) | Data::Variant(_, items) => pending.extend(items),
            Data::Dict(entries) => pending.extend(entries.values_mut()),
            Data::Record(fields) => pending.extend(fields.iter_mut().map(|(_, value)| value)),
            Data::Option(Some(value)) => pending.push(value),
            _ => {}
        }
    }
    Ok(())
}
