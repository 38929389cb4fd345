//! What an agent finds out about its node and its allocation.

use std::fs;
use std::path::{Path, PathBuf};

use rex_job::Result;
use rustix::fs::Access;

use crate::slurm::commands::{CHECK_SETTINGS, Slurm, failure};
use crate::slurm::messages::unix_time;

/// The folder for the jobs' scratch space: the one that the user named, or else one on the node's own disk.
pub fn work_dir(slurm: &Slurm, setting: Option<&str>) -> Result<PathBuf> {
    if let Some(setting) = setting {
        let refuse = |fault| failure(format!("the work_dir {setting:?} {fault}"), CHECK_SETTINGS);
        let path =
            expand(setting, slurm).map_err(|name| refuse(format!("names ${name}, which is not set")))?;
        return if path.starts_with('/') {
            Ok(path.into())
        } else {
            Err(refuse("is no absolute path".into()))
        };
    }
    let usual = [slurm.variable("SLURM_TMPDIR"), slurm.variable("TMPDIR"), Some("/tmp"), Some("/var/tmp")];
    let is_writable = |path: &&str| rustix::fs::access(*path, Access::WRITE_OK | Access::EXEC_OK).is_ok();
    let writable = usual.into_iter().flatten().filter(|path| path.starts_with('/')).filter(is_writable);
    // Files in memory would count towards the allocation's limit.
    let best = writable.min_by_key(|path| is_in_memory(path));
    best.map(Into::into)
        .ok_or_else(|| failure("no temporary folder is writable", "set slurm.work_dir in config.json"))
}

fn is_in_memory(path: &str) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    rustix::fs::statfs(path).is_ok_and(|found| found.f_type as u32 == TMPFS)
}

/// Fills in each `$NAME` and `${NAME}`, or gives the name that is not set.
fn expand<'a>(text: &'a str, slurm: &Slurm) -> Result<String, &'a str> {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(part.len());
        let braced = part.strip_prefix('{').and_then(|part| part.split_once('}'));
        let (name, rest) = braced.unwrap_or(part.split_at(end));
        expanded += slurm.variable(name).ok_or(name)?;
        expanded += rest;
    }
    Ok(expanded)
}

/// When Slurm will end the allocation. A site may have changed the time that was asked for.
pub fn ends_at(slurm: &Slurm, job: &str) -> Option<u64> {
    // Slurm sets this from version 23.02 on.
    if let Some(seconds) = slurm.variable("SLURM_JOB_END_TIME").and_then(|it| it.parse::<u64>().ok()) {
        return Some(seconds.saturating_mul(1000));
    }
    let (now, listed) = (unix_time(), slurm.list(&[format!("--jobs={job}")]).ok()?);
    Some(now + listed.iter().find(|it| it.own_id == job && !it.is_pending())?.time_left_ms?)
}

/// Counts the processes that the kernel has killed to keep the allocation within its memory.
pub struct MemoryKills(Option<PathBuf>);

impl MemoryKills {
    pub fn find() -> Self {
        // Where Slurm makes no cgroup for a step, the count would take in other users' jobs.
        let files =
            crate::memory::memory_cgroups().into_iter().filter(|it| it.to_string_lossy().contains("/step_"));
        let mut files =
            files.flat_map(|group| [group.join("memory.events"), group.join("memory.oom_control")]);
        Self(files.find(|file| Self::read(file).is_some()))
    }

    pub fn count(&self) -> u64 {
        self.0.as_deref().and_then(Self::read).unwrap_or_default()
    }

    fn read(file: &Path) -> Option<u64> {
        fs::read_to_string(file).ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_variables() {
        let slurm = Slurm::new([("JOB_1".into(), "7".into())]);
        assert_eq!(expand("/a/$JOB_1/${JOB_1}b", &slurm), Ok("/a/7/7b".into()));
        assert_eq!(expand("/a/$JOB_1b", &slurm), Err("JOB_1b"));
    }
}
