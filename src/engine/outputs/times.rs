//! Programs such as samtools distrust an index that is older than its file.
//!
//! All that one export writes gets one time. So only an index that was already right, and was left alone, can be too old.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rex::engine::EngineError;

use super::files::Files;
use super::{Destination, Result, stale};

pub fn keep_in_order(files: &Files, Destination { folder, inputs, .. }: &Destination) -> Result<()> {
    let modified = |path: &Path| folder.join(path).symlink_metadata()?.modified();
    let is_too_old = |first: &Path, next: &Path| io::Result::Ok(modified(next)? < modified(first)?);
    if !files.sequels.iter().any(|(first, next)| is_too_old(first, next).unwrap_or(true)) {
        return Ok(());
    }
    // The user's own files keep their times.
    let mut ours: BTreeMap<_, _> = files.sequels.iter().map(|(_, next)| (next.clone(), ())).collect();
    stale::spare_inputs(&mut ours, folder, inputs);
    for (first, next) in files.sequels.iter().filter(|(_, next)| ours.contains_key(next)) {
        let path = folder.join(next);
        let renew = || match is_too_old(first, next)? {
            true => std::fs::File::open(&path)?.set_modified(modified(first)?),
            false => Ok(()),
        };
        renew().map_err(|error| {
            EngineError::new(format!("cannot set the time of {}: {error}", path.display()))
        })?;
    }
    Ok(())
}
