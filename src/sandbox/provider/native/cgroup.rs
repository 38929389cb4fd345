//! The cgroup of a native container, in either version.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rex_job::{Feature, layout};
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use crate::provider::ContainerSpec;
use crate::read;
use crate::worker::cgroup::{ROOT, has_killed_for_memory};

const CONTROLLERS: [&str; 3] = ["memory", "cpu", "pids"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Cgroup {
    /// Under version 1, each controller and its folder. Under version 2, one folder for all.
    pub folders: Vec<(String, PathBuf)>,
}

impl Cgroup {
    /// The cgroup nearest to our own beneath which we may make one, so that the limits on rex bind its jobs too.
    pub fn find_parent() -> Result<Self, Feature> {
        let is_root = rustix::process::geteuid().is_root();
        if Path::new(ROOT).join("cgroup.controllers").exists() {
            let own = own_folder("").ok_or(Feature::Cgroups)?;
            let mut candidates = own.ancestors().take_while(|folder| folder.starts_with(ROOT));
            let parent =
                candidates.find(|folder| is_writable(&folder.join("cgroup.procs")) && hands_down(folder));
            let parent = parent.ok_or(if is_root { Feature::Cgroups } else { Feature::DelegatedCgroups })?;
            return Ok(Self { folders: vec![(String::new(), parent.into())] });
        }
        let folder = |controller: &str| {
            Some((controller.to_owned(), own_folder(controller).filter(|it| is_writable(it))?))
        };
        let folders: Option<Vec<_>> = CONTROLLERS.into_iter().map(folder).collect();
        let folders = folders.filter(|folders| folders[0].1.join("memory.memsw.limit_in_bytes").exists());
        folders.map(|folders| Self { folders }).ok_or(if is_root {
            Feature::Cgroups
        } else {
            Feature::CgroupV2
        })
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            folders: self
                .folders
                .iter()
                .map(|(controller, folder)| (controller.clone(), folder.join(name)))
                .collect(),
        }
    }

    pub fn create(&self, spec: &ContainerSpec) -> io::Result<()> {
        let (memory, pids) = (spec.limits.memory_bytes.to_string(), spec.limits.pids.to_string());
        let (quota, period) = (spec.cpu_quota().to_string(), layout::CPU_PERIOD.to_string());
        for (controller, folder) in &self.folders {
            // Two controllers may share a hierarchy.
            fs::create_dir_all(folder)?;
            let settings: &[(&str, &str)] = match controller.as_str() {
                "memory" => &[("memory.limit_in_bytes", &memory), ("memory.memsw.limit_in_bytes", &memory)],
                "cpu" => &[("cpu.cfs_period_us", &period), ("cpu.cfs_quota_us", &quota)],
                "pids" => &[("pids.max", &pids)],
                _ => &[
                    ("memory.max", &memory),
                    ("memory.swap.max", "0"),
                    ("cpu.max", &format!("{quota} {period}")),
                    ("pids.max", &pids),
                ],
            };
            for (file, value) in settings {
                // A kernel without swap has no file to limit it.
                if *file != "memory.swap.max" || folder.join(file).exists() {
                    fs::write(folder.join(file), value)?;
                }
            }
        }
        Ok(())
    }

    /// Moves this process in. Writing to `tasks` moves one thread, which spares the kernel a global lock.
    pub fn enter(&self) -> io::Result<()> {
        let members = if self.folders.len() == 1 { "cgroup.procs" } else { "tasks" };
        self.folders.iter().try_for_each(|(_, folder)| fs::write(folder.join(members), "0"))
    }

    pub fn has_killed_for_memory(&self) -> bool {
        has_killed_for_memory(&self.folders[0].1)
    }

    /// True if it is gone. The kernel refuses while a process is still in it.
    pub fn remove(&self) -> bool {
        let remaining =
            self.folders.iter().filter(|(_, folder)| fs::remove_dir(folder).is_err() && folder.exists());
        remaining.count() == 0
    }
}

/// The folder of this process's cgroup, for a controller of version 1, or for `""` under version 2.
fn own_folder(controller: &str) -> Option<PathBuf> {
    let memberships = read("/proc/self/cgroup");
    let path = memberships.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        controllers.split(',').any(|name| name == controller).then_some(path)
    })?;
    let mount = Path::new(ROOT).join(controller);
    // Inside a container, the mount may show our own cgroup as its top.
    [mount.join(path.trim_start_matches('/')), mount]
        .into_iter()
        .find(|folder| folder.join("cgroup.procs").exists())
}

fn is_writable(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

/// Whether the children of a version 2 cgroup get all three controllers, if need be after asking for that.
/// The kernel refuses for a cgroup that has processes of its own, other than the root.
fn hands_down(folder: &Path) -> bool {
    let file = folder.join("cgroup.subtree_control");
    let enabled = read(&file);
    CONTROLLERS.iter().all(|controller| enabled.split_whitespace().any(|name| name == *controller))
        || fs::write(&file, "+memory +cpu +pids").is_ok()
}
