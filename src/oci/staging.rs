//! The folder of a run: a folder in it for each container, and so a record of what there is to remove.
//!
//! It lies in the store, so that inputs can be hard links, and is locked while its run lives.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use rex_store::Store;
use rustix::fs::{AtFlags, CWD};

use crate::error::{Context, Result};
use crate::plan::Input;
use crate::provider::{ENGINE_TIMEOUT, ProviderKind, Site, host_has_selinux};
use crate::{layout, pipes};

/// Names the `rex` binary that serves as the worker, for a process that is not one itself.
pub const WORKER_VARIABLE: &str = "REX_WORKER";
/// The worker's files, which every bundle links to.
const SHARED: &str = "worker";
/// The dynamic loader of a worker that is not static.
const LOADER: &str = "ld.so";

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

pub fn stage_inputs(store: &Store, site: &Site, inputs: &[Input]) -> Result<()> {
    let folder = site.bundle().join("inputs");
    inputs.iter().try_for_each(|input| Ok(store.stage(input.kind, &input.hash, &folder, &input.name)?))
}

/// The command that starts the worker inside the container.
pub fn worker_command(site: &Site) -> Vec<String> {
    let inside = |name| format!("{}/{name}", layout::BUNDLE);
    if site.bundle().join(LOADER).exists() {
        vec![inside(LOADER), "--library-path".into(), layout::BUNDLE.into(), inside(layout::WORKER_NAME)]
    } else {
        vec![inside(layout::WORKER_NAME)]
    }
}

/// Puts the worker in `folder`. One that was linked with the host's C library brings that along,
/// so that it runs in any image.
fn share_worker(folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    let chosen = std::env::var_os(WORKER_VARIABLE).filter(|path| !path.is_empty());
    let binary = File::open(chosen.unwrap_or("/proc/self/exe".into()))?;
    let worker = folder.join(layout::WORKER_NAME);
    share_file(&binary, &worker)?;
    let Some(loader) = interpreter(&binary)? else { return Ok(()) };
    share_file(&File::open(&loader)?, &folder.join(LOADER))?;
    let listing = pipes::ask(Command::new(loader).arg("--list").arg(worker), ENGINE_TIMEOUT)?;
    // Each library is listed as `NAME => PATH (ADDRESS)`.
    String::from_utf8_lossy(&listing.stdout)
        .lines()
        .filter_map(|line| line.trim().rsplit_once(" (")?.0.split_once(" => "))
        .filter(|(name, _)| !name.contains('/'))
        .try_for_each(|(name, path)| share_file(&File::open(path)?, &folder.join(name)))
}

/// Links a program where anyone may already run it, and otherwise copies it.
fn share_file(mut file: &File, target: &Path) -> io::Result<()> {
    // Relabelling a link would relabel the installed file.
    let may_link = file.metadata()?.mode() & 0o005 == 0o005 && !host_has_selinux();
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    if may_link && rustix::fs::linkat(CWD, open, CWD, target, AtFlags::SYMLINK_FOLLOW).is_ok() {
        return Ok(());
    }
    io::copy(&mut file, &mut File::create_new(target)?)?;
    fs::set_permissions(target, Permissions::from_mode(0o555))
}

/// The dynamic loader that a 64-bit ELF file names, unless it is static.
fn interpreter(binary: &File) -> io::Result<Option<String>> {
    const PT_INTERP: u64 = 3;
    let field = |offset, size| {
        let mut bytes = [0; 8];
        binary.read_exact_at(&mut bytes[..size], offset).map(|()| u64::from_le_bytes(bytes))
    };
    let (table, entry_size, entries) = (field(0x20, 8)?, field(0x36, 2)?, field(0x38, 2)?);
    for header in (0..entries).map(|index| table.saturating_add(index * entry_size)) {
        if field(header, 4)? == PT_INTERP {
            let mut path = vec![0; field(header + 0x20, 8)?.min(4096) as usize];
            binary.read_exact_at(&mut path, field(header + 0x08, 8)?)?;
            return Ok(Some(String::from_utf8_lossy(&path).trim_end_matches('\0').into()));
        }
    }
    Ok(None)
}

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
