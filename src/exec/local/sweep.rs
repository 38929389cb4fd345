//! Removes the containers and folders of processes that died.

use std::io;

use rex_sandbox::{Host, ProviderKind};
use rex_store::{OwnerLock, Ownership, Store};

use super::run_folder::{RunFolder, open, runs_folder};

/// What a sweep found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swept {
    pub runs: usize,
    pub removed: usize,
    /// Containers whose removal could not be confirmed. The next sweep tries again.
    pub remaining: usize,
}

pub fn sweep(store: &Store, host: &Host) -> io::Result<Swept> {
    let mut swept = Swept::default();
    let path = runs_folder(store)?;
    let runs = match open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(swept),
        runs => runs?,
    };
    for entry in runs.entries()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let Some(id) = name.strip_suffix(".lock") else { continue };
        let Ownership::Abandoned(lock, owner) = OwnerLock::inspect(&runs, &name)? else { continue };
        // Only its own host can remove a container. Some shared file systems keep locks to one host, too.
        if owner.is_some_and(|owner| !owner.is_on_this_host()) {
            continue;
        }
        let folder_of = |kind: &ProviderKind| path.join(format!("{id}.{kind}"));
        match ProviderKind::ALL.iter().find(|kind| folder_of(kind).exists()) {
            Some(kind) => {
                sweep_run(&RunFolder::found(folder_of(kind), id.into(), lock), *kind, host, &mut swept)?
            }
            None => lock.remove(&runs)?,
        }
    }
    Ok(swept)
}

fn sweep_run(run: &RunFolder, kind: ProviderKind, host: &Host, swept: &mut Swept) -> io::Result<()> {
    let provider = kind.provider(host);
    let remaining_before = swept.remaining;
    for name in run.containers()? {
        if run.remove_container(&name, &*provider) { swept.removed += 1 } else { swept.remaining += 1 }
    }
    if swept.remaining == remaining_before {
        run.remove()?;
        swept.runs += 1;
    }
    Ok(())
}
