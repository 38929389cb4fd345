//! The folder of a run: a folder in it for each container, and so a record of what there is to remove.
//!
//! It lies in the store, so that inputs can be hard links, and is locked while its run lives.

mod sweep;
mod worker;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use rex_store::{Staged, Store};

use crate::error::{Context, Result};
use crate::plan::Input;
use crate::provider::{ProviderKind, Site};
pub use sweep::{Swept, demolish, sweep};
use worker::share_worker;
pub use worker::{WORKER_VARIABLE, worker_command};

/// The worker's files, which every bundle links to.
const SHARED: &str = "worker";

fn runs_folder(store: &Store) -> io::Result<PathBuf> {
    std::path::absolute(store.path().join(".rex/containers"))
}

pub fn random_id() -> io::Result<String> {
    let mut random = [0; 8];
    rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
    Ok(format!("{:016x}", u64::from_ne_bytes(random)))
}

#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
    id: String,
    sites: AtomicU64,
    _lock: File,
}

impl RunFolder {
    pub fn create(store: &Store, provider: ProviderKind) -> Result<Self> {
        store.hold()?;
        let run = Self::lock_new(store, provider).cannot("make a staging folder in the store")?;
        share_worker(&run.path.join(SHARED)).cannot("stage the worker").inspect_err(|_| run.remove())?;
        Ok(run)
    }

    fn lock_new(store: &Store, provider: ProviderKind) -> io::Result<Self> {
        loop {
            let id = random_id()?;
            let path = runs_folder(store)?.join(format!("{provider}-{id}"));
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            // Until it is locked, a sweep may take the folder for a dead run's.
            let locked = File::open(&path).and_then(|lock| lock.lock().map(|()| lock));
            if path.try_exists()? {
                return Ok(Self { path, id, sites: AtomicU64::new(0), _lock: locked? });
            }
        }
    }

    /// The place of a container that has a name no other will have.
    pub fn next_site(&self) -> Site {
        let name = format!("rex-{}-{}", self.id, self.sites.fetch_add(1, Ordering::Relaxed));
        Site { folder: self.path.join(&name), name }
    }

    /// Makes a bundle that holds the worker and no inputs yet.
    pub fn furnish(&self, site: &Site) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(&site.folder)?;
        for folder in [site.bundle(), site.bundle().join("inputs")] {
            fs::create_dir(&folder)?;
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
        }
        fs::read_dir(self.path.join(SHARED))?.try_for_each(|file| {
            let file = file?;
            let target = site.bundle().join(file.file_name());
            fs::hard_link(file.path(), &target).or_else(|_| fs::copy(file.path(), &target).map(drop))
        })
    }

    /// Removes the folder, unless it records a container that is still there for a later sweep.
    pub fn remove(&self) {
        let _ = fs::remove_dir_all(self.path.join(SHARED));
        let _ = fs::remove_dir(&self.path);
    }
}

pub fn stage_inputs(store: &Store, site: &Site, inputs: &[Input]) -> Result<Vec<Staged>> {
    let folder = site.bundle().join("inputs");
    inputs.iter().map(|input| Ok(store.stage(input.kind, &input.hash, &folder, &input.name)?)).collect()
}
