//! The `slurm` object of `config.json`.

use std::num::NonZeroU32;

use rex_job::units;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// Options of `sbatch` that rex sets for each allocation, or that would break it, with the setting to use instead.
const RESERVED_OPTIONS: [(&str, &str); 21] = [
    ("--partition", "partition"),
    ("--time", "allocation_time or max_time"),
    ("--time-min", "allocation_time or max_time"),
    ("--cpus-per-task", "allocation_cpus or max_cpus"),
    ("--mem", "max_memory"),
    ("--mem-per-cpu", "max_memory"),
    ("--array", "max_allocations"),
    ("--nodes", ""),
    ("--ntasks", ""),
    ("--ntasks-per-node", ""),
    ("--job-name", ""),
    ("--chdir", ""),
    ("--output", ""),
    ("--error", ""),
    ("--export", ""),
    ("--requeue", ""),
    ("--signal", ""),
    ("--clusters", ""),
    ("--test-only", ""),
    ("--wait", ""),
    ("--wrap", ""),
];

/// What the user has said of the cluster. `docs/cluster.md` describes each key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterConfig {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub sbatch_options: Vec<String>,
    pub max_allocations: Option<NonZeroU32>,
    pub max_cpus: Option<NonZeroU32>,
    #[serde(deserialize_with = "bytes")]
    pub max_memory: Option<u64>,
    #[serde(deserialize_with = "milliseconds")]
    pub max_time: Option<u64>,
    pub allocation_cpus: Option<NonZeroU32>,
    #[serde(deserialize_with = "milliseconds")]
    pub allocation_time: Option<u64>,
    #[serde(deserialize_with = "milliseconds")]
    pub idle_time: Option<u64>,
    /// It may name variables, which each node fills in.
    pub work_dir: Option<String>,
    pub ask_for_memory: Option<bool>,
    pub use_own_allocation: Option<bool>,
}

impl ClusterConfig {
    /// Says what is wrong, if anything is.
    pub fn check(&self) -> Result<(), String> {
        for (key, name) in [("partition", &self.partition), ("account", &self.account), ("qos", &self.qos)] {
            if name.as_ref().is_some_and(|name| name.is_empty() || name.contains(char::is_control)) {
                return Err(format!("slurm.{key} must be a name"));
            }
        }
        for (key, time) in [("max_time", self.max_time), ("allocation_time", self.allocation_time)] {
            if time.is_some_and(|time| time < 60_000) {
                return Err(format!("slurm.{key} must be at least 1min, since Slurm counts in minutes"));
            }
        }
        if self.max_memory.is_some_and(|bytes| bytes < 256 << 20) {
            return Err("slurm.max_memory must be at least 256M".into());
        }
        if self.work_dir.as_ref().is_some_and(|path| !path.starts_with(['/', '$'])) {
            return Err("slurm.work_dir must be an absolute path, or begin with a variable".into());
        }
        self.sbatch_options.iter().try_for_each(|option| check_option(option))
    }
}

fn check_option(option: &str) -> Result<(), String> {
    let name = option.split('=').next().unwrap_or_default();
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_ascii_lowercase() || it == '-');
    // `sbatch` would take a word that stands alone for the script.
    if !name.strip_prefix("--").is_some_and(is_word) || option.contains('\0') {
        return Err(format!(
            "slurm.sbatch_options holds {option:?}; write each as one long option, such as \"--constraint=avx2\""
        ));
    }
    match RESERVED_OPTIONS.iter().find(|(reserved, _)| *reserved == name) {
        None => Ok(()),
        Some((_, "")) => Err(format!("slurm.sbatch_options holds {name}, which rex decides for itself")),
        Some((_, setting)) => Err(format!("slurm.sbatch_options holds {name}; set slurm.{setting} instead")),
    }
}

fn bytes<'de, D: Deserializer<'de>>(text: D) -> Result<Option<u64>, D::Error> {
    units::parse_size(&String::deserialize(text)?).map(Some).map_err(D::Error::custom)
}

fn milliseconds<'de, D: Deserializer<'de>>(text: D) -> Result<Option<u64>, D::Error> {
    const YEAR: u128 = 365 * 86_400_000;
    let time = units::parse_time(&String::deserialize(text)?).map_err(D::Error::custom)?;
    Ok(Some(time.as_millis().min(YEAR) as u64))
}
