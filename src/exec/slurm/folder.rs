//! The files of one run on the cluster. However many jobs it has, there are two for each allocation.
//!
//! ```text
//! STORE/.rex/cluster/ID.lock            held while the driver lives
//!                    ID/bin/            this rex, so that an upgrade cannot change the agents of a run
//!                       start.sh        the script of every allocation
//!                       setup.json
//!                       log             what the agents and `srun` print
//!                       N.orders        to agent N. It holds secrets, and goes when the allocation ends
//!                       N.reports       from agent N, which holds its lock while it lives
//!                       N.reports-SIZE  the same, once the driver has heard all that it will from that agent
//!                       taken-ID        the keys of the results that a later run has judged
//! ```

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rex_job::layout::WORKER_NAME;
use rex_store::{OwnerLock, Store};

use super::messages::Setup;
use super::scheduler::AllocationId;

pub const LOG: &str = "log";
/// Its arguments are an agent's command, whose third word is this folder.
const SCRIPT: &str = "#!/bin/sh\nexec \"$@\" >>\"$3/log\" 2>&1\n";

#[derive(Clone, Debug)]
pub struct RunFolder {
    pub path: PathBuf,
}

pub fn runs_folder(store: &Store) -> io::Result<PathBuf> {
    Ok(store.path().canonicalize()?.join(".rex/cluster"))
}

impl RunFolder {
    /// The lock comes first, so that no other run takes the folder for a dead one's.
    pub fn create(store: &Store, binary: &Path, setup: &Setup) -> io::Result<(Self, OwnerLock)> {
        let (runs, id) = (runs_folder(store)?, rex_process::random_name()?);
        DirBuilder::new().recursive(true).mode(0o700).create(&runs)?;
        let parent = Dir::open_ambient_dir(&runs, cap_std::ambient_authority())?;
        let lock = OwnerLock::create(&parent, &format!("{id}.lock"))?;
        let folder = Self { path: runs.join(id) };
        folder.fill(binary, setup).inspect_err(|_| folder.remove())?;
        Ok((folder, lock))
    }

    fn fill(&self, binary: &Path, setup: &Setup) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(&self.path)?;
        if self.path.metadata()?.mode() & 0o077 != 0 {
            return Err(io::Error::other("its file system does not keep a folder from other users"));
        }
        rex_sandbox::share_worker(binary, &self.path.join("bin"))?;
        create(&self.script(), SCRIPT.as_bytes())?;
        create(&self.setup(), &serde_json::to_vec(setup)?)?;
        create(&self.path.join(LOG), b"")
    }

    pub fn id(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// What `squeue` shows for the run's allocations.
    pub fn job_name(&self) -> String {
        format!("rex-{:.8}", self.id())
    }

    pub fn lock(&self) -> PathBuf {
        self.path.with_extension("lock")
    }

    pub fn binary(&self) -> PathBuf {
        self.path.join("bin").join(WORKER_NAME)
    }

    pub fn script(&self) -> PathBuf {
        self.path.join("start.sh")
    }

    pub fn read_setup(&self) -> io::Result<Setup> {
        Ok(serde_json::from_slice(&fs::read(self.setup())?)?)
    }

    fn setup(&self) -> PathBuf {
        self.path.join("setup.json")
    }

    pub fn orders(&self, allocation: AllocationId) -> PathBuf {
        self.path.join(format!("{allocation}.orders"))
    }

    pub fn reports(&self, allocation: AllocationId) -> PathBuf {
        self.path.join(format!("{allocation}.reports"))
    }

    pub fn open_mailboxes(&self, allocation: AllocationId) -> io::Result<()> {
        create(&self.orders(allocation), b"")?;
        create(&self.reports(allocation), b"")
    }

    /// An agent that still lives finds its orders gone, and stops. What it reports after `heard` bytes counts
    /// for nothing. The reports before that stay, in case the driver dies before their jobs are cached.
    pub fn close_mailboxes(&self, allocation: AllocationId, heard: u64, has_results: bool) {
        let _ = fs::remove_file(self.orders(allocation));
        let reports = self.reports(allocation);
        let _ = match has_results {
            true => fs::rename(&reports, reports.with_extension(format!("reports-{heard}"))),
            false => fs::remove_file(reports),
        };
    }

    /// The allocation whose reports are in the file `name`, and how many bytes of them count if not all do.
    pub fn parse_reports(name: &str) -> Option<(AllocationId, Option<u64>)> {
        let (allocation, heard) = name.split_once(".reports")?;
        Some((allocation.parse().ok()?, heard.strip_prefix('-').and_then(|size| size.parse().ok())))
    }

    /// The last lines that the agents printed, to follow a message.
    pub fn log_tail(&self) -> String {
        let mut tail = Vec::new();
        if let Ok(mut log) = fs::File::open(self.path.join(LOG)) {
            let _ = log.seek(SeekFrom::End(-1000));
            let _ = log.take(1000).read_to_end(&mut tail);
        }
        let tail = String::from_utf8_lossy(&tail);
        let lines: Vec<_> = tail.lines().collect();
        lines[lines.len().saturating_sub(2)..].iter().map(|line| format!("; {}", line.trim())).collect()
    }

    /// The lock goes last, so that a later run finishes whatever this cannot.
    pub fn remove(&self) {
        if fs::remove_dir_all(&self.path).is_ok() || !self.path.exists() {
            let _ = fs::remove_file(self.lock());
        }
    }
}

/// A new file that only this user can read.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
}
