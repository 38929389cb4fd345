//! A job's result as the store remembers it.

use rex_job::{JobOutput, Mask, MaskedOutput};
use rex_store::{Entry, Hash, Lookup, Result, Store};

pub fn put(store: &Store, key: &Hash, output: &JobOutput, mask: &Mask) -> Result<()> {
    let entries =
        output.objects().map(|(kind, hash)| store.entry(kind, &hash)).collect::<Result<Vec<Entry>>>()?;
    store.job_cache().put(key, entries, &MaskedOutput::new(output, mask))
}

pub fn get(store: &Store, key: &Hash, mask: &Mask) -> Result<Lookup<JobOutput>> {
    Ok(match store.job_cache().get::<MaskedOutput>(key)? {
        Lookup::Hit(output) => Lookup::Hit(output.restore(mask)),
        Lookup::OutputLost => Lookup::OutputLost,
        Lookup::Miss => Lookup::Miss,
    })
}
