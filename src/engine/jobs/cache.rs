//! A job's result as the store remembers it: exact, and yet without its secrets.

use rex_job::{JobOutput, Mask, Piece};
use rex_store::{Entry, Hash, Lookup, Result, Store};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Record {
    /// With empty streams.
    execution: JobOutput,
    stdout: Vec<Piece>,
    stderr: Vec<Piece>,
}

pub fn put(store: &Store, key: &Hash, output: &JobOutput, mask: &Mask) -> Result<()> {
    let entries =
        output.objects().map(|(kind, hash)| store.entry(kind, &hash)).collect::<Result<Vec<Entry>>>()?;
    let (outputs, trees) = (output.outputs.clone(), output.trees.clone());
    let execution = JobOutput { stdout: vec![], stderr: vec![], outputs, trees, ..*output };
    let record = Record { execution, stdout: mask.split(&output.stdout), stderr: mask.split(&output.stderr) };
    store.job_cache().put(key, entries, &record)
}

pub fn get(store: &Store, key: &Hash, mask: &Mask) -> Result<Lookup<JobOutput>> {
    Ok(match store.job_cache().get(key)? {
        Lookup::Hit(Record { execution, stdout, stderr }) => {
            Lookup::Hit(JobOutput { stdout: mask.restore(stdout), stderr: mask.restore(stderr), ..execution })
        }
        Lookup::OutputLost => Lookup::OutputLost,
        Lookup::Miss => Lookup::Miss,
    })
}
