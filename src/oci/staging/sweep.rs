//! Removes containers and their folders, for this run or for one that died.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rex_store::Store;

use super::runs_folder;
use crate::provider::{ProviderKind, Site};

/// What a sweep found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swept {
    pub runs: usize,
    pub containers: usize,
    /// Containers whose removal could not be confirmed. The next sweep tries again.
    pub remaining: usize,
}

/// Removes the containers and folders of the runs that died using `store`. A live run holds its lock.
pub fn sweep(store: &Store) -> io::Result<Swept> {
    let mut swept = Swept::default();
    let runs = match fs::read_dir(runs_folder(store)?) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(swept),
        runs => runs?,
    };
    for run in runs {
        let run = run?;
        let provider = run.file_name().to_str().and_then(|name| name.split_once('-')?.0.parse().ok());
        let lock = File::open(run.path()).ok().filter(|lock| lock.try_lock().is_ok());
        if let (Some(provider), Some(_lock), true) = (provider, lock, run.path().exists()) {
            sweep_run(&run.path(), provider, &mut swept)?;
        }
    }
    Ok(swept)
}

fn sweep_run(run: &Path, provider: ProviderKind, swept: &mut Swept) -> io::Result<()> {
    let remaining_before = swept.remaining;
    for entry in fs::read_dir(run)? {
        let entry = entry?;
        let site = Site { name: entry.file_name().to_string_lossy().into(), folder: entry.path() };
        if site.name.starts_with("rex-") {
            *(if demolish(provider, &site) { &mut swept.containers } else { &mut swept.remaining }) += 1;
        }
    }
    if swept.remaining == remaining_before {
        fs::remove_dir_all(run)?;
        swept.runs += 1;
    }
    Ok(())
}

/// Removes a container, in up to three tries, and then its folder.
pub fn demolish(provider: ProviderKind, site: &Site) -> bool {
    let removed = (0..3).any(|tried| {
        std::thread::sleep(std::time::Duration::from_millis(100) * tried);
        provider.provider().remove(site)
    });
    if removed {
        let _ = fs::remove_dir_all(&site.folder);
    }
    removed
}
