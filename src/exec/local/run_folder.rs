//! The folders of one process's containers, which are also the record of what there is to remove.
//!
//! ```text
//! STORE/.rex/containers/ID.lock                 held while the process lives, and names its host
//!                       ID.PROVIDER/worker/     the worker's files, which every bundle links to
//!                                   NAME/       one container: its bundle/, its tmp/, and its provider's files
//!                                   outside  -> a folder outside the store, with NAME/ again for what lies there
//! ```
//!
//! They lie in the store so that inputs can be hard links, and outputs can be moved.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use std::{io, thread};

use cap_std::fs::Dir;
use rex_job::{Context, Result, lock};
use rex_process::within;
use rex_sandbox::{
    ContainerDir, ContainerSpec, Provider, ProviderKind, SHARED_WORKER, remove_tree, share_worker,
};
use rex_store::{OwnerLock, Store};

use super::LocalSettings;

const OUTSIDE: &str = "outside";
/// In a container's folder: how to make another like it, should its files need one to remove them.
const RECIPE: &str = "container.json";
/// Local on nearly every host, and on disk where `/tmp` is often in memory.
const LOCAL_DISK: &str = "/var/tmp";

pub fn runs_folder(store: &Store) -> io::Result<PathBuf> {
    std::path::absolute(store.path().join(".rex/containers"))
}

pub struct RunFolder {
    path: PathBuf,
    id: String,
    owner: OwnerLock,
    worker: PathBuf,
    /// Where `outside` leads, or would.
    outside: PathBuf,
    /// Scratch space is outside, because the operator has named a folder for it.
    has_work_dir: bool,
    /// Bundles are outside as well.
    is_relocated: AtomicBool,
    relocating: Mutex<()>,
    containers: AtomicU64,
}

impl RunFolder {
    pub fn create(store: &Store, provider: ProviderKind, settings: &LocalSettings) -> Result<Self> {
        store.hold()?;
        let lock_new = || {
            let (runs, id) = (runs_folder(store)?, rex_process::random_name()?);
            DirBuilder::new().recursive(true).mode(0o700).create(&runs)?;
            let owner = OwnerLock::create(&open(&runs)?, &format!("{id}.lock"))?;
            let run = Self::found(runs.join(format!("{id}.{provider}")), id, owner);
            make_folder(&run.path, 0o700).map(|()| run)
        };
        let mut run = lock_new().cannot("make a work folder in the store")?;
        run.worker = settings.host.worker.clone();
        run.has_work_dir = settings.work_dir.is_some();
        let parent = settings.work_dir.as_deref().unwrap_or(Path::new(LOCAL_DISK));
        run.outside = parent.join(format!("rex-{}", run.id));
        let furnished = share_worker(&run.worker, &run.path.join(SHARED_WORKER))
            .cannot("stage the worker")
            .and_then(|()| {
                let made = if run.has_work_dir { run.make_outside() } else { Ok(()) };
                made.cannot(format!("make a folder in the work_dir {}", parent.display()))
            });
        if furnished.is_err() {
            let _ = run.remove();
        }
        furnished.map(|()| run)
    }

    /// A folder that exists, to remove what is in it.
    pub fn found(path: PathBuf, id: String, owner: OwnerLock) -> Self {
        // Others may be able to write beside it, and so to take its name once it is gone.
        let is_ours = |it: &PathBuf| {
            it.symlink_metadata()
                .is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
        };
        let outside = path.join(OUTSIDE).read_link().ok().filter(is_ours).unwrap_or_default();
        Self {
            path,
            id,
            owner,
            worker: PathBuf::new(),
            outside,
            has_work_dir: false,
            is_relocated: AtomicBool::new(false),
            relocating: Mutex::default(),
            containers: AtomicU64::new(0),
        }
    }

    /// The link comes first, so that a kill leaves no folder that a sweep cannot find.
    fn make_outside(&self) -> io::Result<()> {
        symlink(&self.outside, self.path.join(OUTSIDE))?;
        fs::create_dir_all(self.outside.with_file_name(""))?;
        make_folder(&self.outside, 0o700)
    }

    fn has_outside(&self) -> bool {
        self.outside.is_absolute() && self.path.join(OUTSIDE).is_symlink()
    }

    pub fn is_relocated(&self) -> bool {
        self.is_relocated.load(Ordering::SeqCst)
    }

    /// Puts all that later containers mount outside the store. Their inputs are then copies.
    pub fn relocate(&self) -> io::Result<()> {
        let _alone = lock(&self.relocating);
        if !self.is_relocated() {
            if !self.has_work_dir {
                self.make_outside()?;
            }
            share_worker(&self.worker, &self.outside.join(SHARED_WORKER))?;
            self.is_relocated.store(true, Ordering::SeqCst);
        }
        Ok(())
    }

    /// The places of a container that has a name no other will have.
    pub fn next_dir(&self) -> ContainerDir {
        let name = format!("rex-{}-{}", self.id, self.containers.fetch_add(1, Ordering::Relaxed));
        let home = |is_outside| if is_outside { self.outside.join(&name) } else { self.path.join(&name) };
        let is_relocated = self.is_relocated();
        ContainerDir {
            folder: home(false),
            bundle: home(is_relocated).join("bundle"),
            scratch: home(is_relocated || self.has_work_dir).join("tmp"),
            name,
        }
    }

    /// Makes a bundle that holds the worker and no inputs yet, and an empty scratch folder if there is to be one.
    pub fn prepare(
        &self,
        dir: &ContainerDir,
        spec: &ContainerSpec,
        provider: &dyn Provider,
    ) -> io::Result<()> {
        make_folder(&dir.folder, 0o700)?;
        if !dir.scratch.starts_with(&dir.folder) {
            make_folder(&self.outside.join(&dir.name), 0o700)?;
        }
        make_folder(&dir.bundle, 0o755)?;
        make_folder(&dir.bundle.join("inputs"), 0o755)?;
        let run = if dir.bundle.starts_with(&self.path) { &self.path } else { &self.outside };
        for file in fs::read_dir(run.join(SHARED_WORKER))? {
            let (source, target) = file.map(|file| (file.path(), dir.bundle.join(file.file_name())))?;
            fs::hard_link(&source, &target).or_else(|_| fs::copy(&source, &target).map(drop))?;
        }
        if spec.has_own_cpus() {
            fs::File::create(dir.cpu_list())?.set_permissions(Permissions::from_mode(0o644))?;
        }
        if spec.limits.disk_bytes.is_some() {
            make_folder(&dir.scratch, 0o1777)?;
            if !provider.shares_files() {
                fs::write(dir.folder.join(RECIPE), serde_json::to_vec(&(dir, spec))?)?;
            }
        }
        Ok(())
    }

    /// The names of the containers that are recorded here.
    pub fn containers(&self) -> io::Result<Vec<String>> {
        let names =
            fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let names: Vec<String> = names.collect::<io::Result<_>>()?;
        Ok(names.into_iter().filter(|name| name.starts_with("rex-")).collect())
    }

    /// Removes a container, in up to three tries, and then its folders. True if all is gone.
    pub fn remove_container(&self, name: &str, provider: &dyn Provider) -> bool {
        let record =
            ContainerDir { name: name.into(), folder: self.path.join(name), ..ContainerDir::default() };
        let is_removed = (0..3).any(|tries| {
            thread::sleep(Duration::from_millis(100) * tries);
            provider.remove(&record)
        });
        if !is_removed || !empty_foreign_scratch(&record, provider) {
            return false;
        }
        let outside = self.has_outside().then(|| self.outside.join(name));
        outside.iter().chain([&record.folder]).all(|folder| remove_tree(folder).is_ok())
    }

    /// Removes the folder itself, once it records no container.
    pub fn remove(&self) -> io::Result<()> {
        if self.has_outside() {
            remove_tree(&self.outside)?;
        }
        remove_tree(&self.path)?;
        self.owner.remove(&open(&self.path.with_file_name(""))?)
    }
}

/// The files of a job that was killed may belong to another user than this one. A worker that is given no
/// request removes them. True if they are gone.
fn empty_foreign_scratch(record: &ContainerDir, provider: &dyn Provider) -> bool {
    const PATIENCE: Duration = Duration::from_secs(600);
    let recipe = fs::read(record.folder.join(RECIPE)).unwrap_or_default();
    let Ok((dir, spec)) = serde_json::from_slice::<(ContainerDir, ContainerSpec)>(&recipe) else {
        return true;
    };
    if remove_tree(&dir.scratch).is_ok() {
        return true;
    }
    if let Ok(mut process) = provider.create(&dir, &spec).and_then(|()| provider.start(&dir)) {
        process.close_stdin();
        smol::block_on(within(PATIENCE, process.wait()));
    }
    provider.remove(&dir) && remove_tree(&dir.scratch).is_ok()
}

/// With exactly this mode, whatever the umask.
fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)?;
    if mode == 0o700 { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
}

pub fn open(folder: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(folder, cap_std::ambient_authority())
}
