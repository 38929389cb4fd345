//! The result of a run, as the fronts need it.

use rex::modules::std::file::File;
use rex_engine::all_hashes_in;
use rex_lang::host::{Data, json};
use rex_store::Hash;
use serde::{Deserialize, Serialize};

use crate::catalogue::Signature;
use crate::fault::{Result, Status};
use crate::limits::{RESULT_BYTES, SHOWN_OBJECTS};

#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// On one line.
    pub json: String,
    /// The result is an `Err`, or says in another way that all is not well.
    pub is_err: bool,
    /// The first few objects that it names.
    pub objects: Vec<Named>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub hash: Hash,
    /// If it is a `File`.
    pub name: Option<String>,
}

impl Reply {
    pub fn new(result: &Data, Signature { function, adts, .. }: &Signature) -> Result<Self> {
        let json = json::encode(result, &function.result, adts).map_err(|error| {
            Status::Failed.because(format!("the result cannot be given as JSON: {error}"))
        })?;
        if json.len() > RESULT_BYTES {
            let most = rex_job::units::size(RESULT_BYTES as u64);
            return Err(
                Status::OutputLimit.because(format!("the result is larger than {most}; make it a file"))
            );
        }
        let hashes = all_hashes_in(result);
        let files = if hashes.is_empty() { vec![] } else { File::all_in(result, &function.result, adts) };
        let mut objects = Vec::<Named>::new();
        for (hash, _) in hashes {
            if objects.len() < SHOWN_OBJECTS && objects.iter().all(|known| known.hash != hash) {
                let name = files.iter().find(|file| file.content == hash).map(|file| file.name.clone());
                objects.push(Named { hash, name });
            }
        }
        Ok(Self { json, is_err: matches!(result, Data::Result(Err(_))), objects })
    }
}
