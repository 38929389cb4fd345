//! What the cluster offers, from `sinfo` or from the allocation that rex was started in, within the user's ceilings.

use std::num::{NonZeroU32, NonZeroUsize};

use rex_job::{Capacity, Result, units};

use super::commands::{CHECK_SETTINGS, Slurm, failure, parse_time};
use super::scheduler::{MINUTE, Resources, Rules};
use super::settings::ClusterConfig;

const MIB: u64 = 1 << 20;
/// A day more than any job may run.
const UNLIMITED: u64 = 31 * 24 * 60 * MINUTE;
const DEFAULT_ALLOCATIONS: u64 = 50;
const DEFAULT_ALLOCATION_CPUS: u64 = 16;
const DEFAULT_ALLOCATION_TIME: u64 = 60 * MINUTE;
const DEFAULT_IDLE_TIME: u64 = MINUTE / 2;

#[derive(Clone, Debug)]
pub struct Site {
    pub rules: Rules,
    /// The ID of the allocation that rex was started in, if it uses that.
    pub own_allocation: Option<String>,
    /// For people.
    pub summary: String,
    /// The most that Slurm can be asked for.
    node_memory_bytes: u64,
}

/// Nodes that are alike, in one partition.
struct Nodes {
    partition: String,
    count: u64,
    /// The time is the partition's limit.
    each: Resources,
}

impl Site {
    pub fn find(slurm: &Slurm, config: &ClusterConfig, jobs: Option<NonZeroUsize>) -> Result<Self> {
        let cpus = slurm.variable("SLURM_JOB_CPUS_PER_NODE").and_then(parse_cpus).unwrap_or_default();
        // An allocation of one CPU was made for the driver alone.
        let is_used = config.use_own_allocation.unwrap_or(cpus.iter().sum::<u64>() > 1) && !cpus.is_empty();
        let mut site = match slurm.variable("SLURM_JOB_ID").filter(|_| is_used) {
            Some(id) => Self::of_allocation(slurm, id, &cpus, config)?,
            None => {
                let partition = config.partition.as_deref().or(slurm.variable("SBATCH_PARTITION"));
                Self::of_partition(&nodes_of(slurm, partition, config)?, config)
            }
        };
        site.rules.most_jobs = jobs.map(NonZeroUsize::get);
        Ok(site)
    }

    fn of_partition(nodes: &[Nodes], config: &ClusterConfig) -> Self {
        let number = |setting: Option<NonZeroU32>| setting.map(|number| u64::from(number.get()));
        let ceiling = Resources {
            cpu_millis: number(config.max_cpus).map_or(u64::MAX, |cpus| cpus * 1000),
            memory_bytes: config.max_memory.unwrap_or(u64::MAX),
            time_ms: config.max_time.map_or(UNLIMITED, |time| time / MINUTE * MINUTE),
        };
        let largest =
            nodes.iter().fold(Resources::default(), |most, it| most.each_max(it.each)).each_min(ceiling);
        // Small jobs should not wait for the few nodes that are larger than the rest.
        let usual = nodes.iter().max_by_key(|nodes| nodes.count).map_or(largest, |nodes| nodes.each);
        let pack = usual.each_min(largest).each_min(Resources {
            cpu_millis: number(config.allocation_cpus).unwrap_or(DEFAULT_ALLOCATION_CPUS) * 1000,
            memory_bytes: u64::MAX,
            time_ms: config.allocation_time.unwrap_or(DEFAULT_ALLOCATION_TIME).next_multiple_of(MINUTE),
        });
        let most_allocations = number(config.max_allocations).unwrap_or(DEFAULT_ALLOCATIONS);
        let usual_cpus = most_allocations.saturating_mul(pack.cpu_millis).max(largest.cpu_millis);
        let rules = Rules {
            pack: for_jobs(pack),
            largest: for_jobs(largest),
            most_allocations: most_allocations as usize,
            most_cpu_millis: if config.max_cpus.is_some() { ceiling.cpu_millis } else { usual_cpus },
            most_jobs: None,
            idle_ms: config.idle_time.unwrap_or(DEFAULT_IDLE_TIME),
            own_nodes: vec![],
        };
        let mut partitions: Vec<_> = nodes.iter().map(|nodes| nodes.partition.as_str()).collect();
        partitions.dedup();
        let summary =
            format!("the partition {} gives a job up to {}", partitions.join(","), rules.largest_job());
        Self { rules, own_allocation: None, summary, node_memory_bytes: largest.memory_bytes }
    }

    fn of_allocation(slurm: &Slurm, id: &str, cpus: &[u64], config: &ClusterConfig) -> Result<Self> {
        let format = "--Format=JobID:40,TimeLeft:40,tres-alloc:1000";
        let printed = slurm.ask("squeue", &["--noheader", "--all", &format!("--jobs={id}"), format])?;
        let mut lines = printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let Some(&[_, left, given]) = lines.find(|fields| fields.first() == Some(&id)).as_deref() else {
            let message = format!("rex was started in the allocation {id}, which has ended");
            return Err(failure(
                message,
                "run `unset SLURM_JOB_ID`, so that rex asks for allocations of its own",
            ));
        };
        let total_memory = given.split(',').find_map(|it| units::parse_size(it.strip_prefix("mem=")?).ok());
        let total_memory = total_memory.filter(|&bytes| bytes > cpus.len() as u64 * MIB);
        let per_node = slurm.variable("SLURM_MEM_PER_NODE").and_then(|mib| mib.parse::<u32>().ok());
        // A site that does not count memory lets a job use all that its node has.
        let whole_node = || {
            let nodes = nodes_of(slurm, slurm.variable("SLURM_JOB_PARTITION"), config)?;
            Result::<_>::Ok(nodes.iter().map(|nodes| nodes.each.memory_bytes).min())
        };
        let per_node = match (per_node.filter(|&mib| mib > 0), total_memory) {
            (Some(mib), _) => Some(u64::from(mib) * MIB),
            (None, Some(_)) => None,
            (None, None) => whole_node()?,
        };
        let per_cpu = total_memory.unwrap_or_default() / cpus.iter().sum::<u64>();
        let node = |&cpus: &u64| {
            let memory_bytes = per_node.unwrap_or(per_cpu * cpus);
            for_jobs(Resources {
                cpu_millis: cpus * 1000,
                memory_bytes,
                time_ms: parse_time(left).unwrap_or(UNLIMITED),
            })
        };
        let own_nodes: Vec<_> = cpus.iter().map(node).collect();
        let largest = own_nodes.iter().fold(Resources::default(), |most, &node| most.each_max(node));
        let rules = Rules {
            pack: largest,
            largest,
            most_allocations: own_nodes.len(),
            most_cpu_millis: own_nodes.iter().map(|node| node.cpu_millis).sum(),
            most_jobs: None,
            idle_ms: UNLIMITED,
            own_nodes,
        };
        let summary = format!("rex was started in the allocation {id}, which gives a job up to {largest}");
        Ok(Self { rules, own_allocation: Some(id.into()), summary, node_memory_bytes: 0 })
    }

    pub fn capacity(&self) -> Capacity {
        let largest = self.rules.largest_job();
        Capacity {
            cpu_millis: largest.cpu_millis,
            memory_bytes: largest.memory_bytes,
            // What is left of rex's own allocation shrinks, so no time could be promised.
            time_ms: self.own_allocation.is_none().then_some(largest.time_ms),
            width: self.rules.most_jobs.unwrap_or(self.rules.most_cpu_millis as usize / 1000),
            counts_jobs: self.rules.most_jobs.is_some(),
        }
    }

    /// How many MiB to ask for, so that the agent has room beside its jobs.
    pub fn memory_to_ask(&self, size: Resources) -> u64 {
        let for_agent = (128 + 16 * size.cpu_millis / 1000) * MIB;
        (size.memory_bytes + for_agent).min(self.node_memory_bytes) / MIB
    }
}

/// As on one machine, the last tenth of the memory is for rex itself.
fn for_jobs(node: Resources) -> Resources {
    Resources { memory_bytes: (node.memory_bytes / 10 * 9 / MIB).max(16) * MIB, ..node }
}

/// Those of the partitions in a list, or else of the default one. There is at least one.
fn nodes_of(slurm: &Slurm, wanted: Option<&str>, config: &ClusterConfig) -> Result<Vec<Nodes>> {
    let printed = slurm.ask("sinfo", &["--noheader", "--all", "--exact", "--format=%P|%D|%c|%m|%l"])?;
    let (mut found, mut known) = (Vec::new(), Vec::new());
    for line in printed.lines() {
        let [marked, count, cpus, mib, time] = line.split('|').collect::<Vec<_>>()[..] else { continue };
        let partition = marked.trim_end_matches('*');
        known.push(partition);
        let is_wanted = wanted.map_or(marked != partition, |list| list.split(',').any(|it| it == partition));
        let number =
            |text: &str| text.trim_end_matches('+').parse::<u32>().ok().filter(|&it| it > 0).map(u64::from);
        if is_wanted && let (Some(count), Some(cpus), Some(mib)) = (number(count), number(cpus), number(mib))
        {
            let time_ms = parse_time(time).unwrap_or(UNLIMITED).max(MINUTE);
            // Slurm takes a node whose memory it has not been told to have 1 MiB.
            let unknown = || {
                let help = "set slurm.max_memory to a node's memory, and slurm.ask_for_memory to false";
                failure(format!("Slurm does not know how much memory the nodes of {partition} have"), help)
            };
            let memory_bytes = if mib > 1 { mib * MIB } else { config.max_memory.ok_or_else(unknown)? };
            let each = Resources { cpu_millis: cpus * 1000, memory_bytes, time_ms };
            found.push(Nodes { partition: partition.into(), count, each });
        }
    }
    known.dedup();
    let fault = match wanted {
        _ if !found.is_empty() => return Ok(found),
        Some(name) if known.contains(&name) => format!("the partition {name:?} has no nodes"),
        Some(name) => format!("Slurm has no partition {name:?}"),
        None => "Slurm has no default partition with nodes".into(),
    };
    Err(failure(format!("{fault}; its partitions are {}", known.join(", ")), CHECK_SETTINGS))
}

/// `72(x2),36` is two nodes with 72 CPUs, and then one with 36.
fn parse_cpus(text: &str) -> Option<Vec<u64>> {
    let mut nodes = Vec::new();
    for group in text.split(',') {
        let (cpus, count) = group.trim_end_matches(')').split_once("(x").unwrap_or((group, "1"));
        let cpus = cpus.parse::<NonZeroU32>().ok()?.get();
        nodes.extend(std::iter::repeat_n(u64::from(cpus), count.parse::<u16>().ok()?.into()));
    }
    Some(nodes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_cpus_of_each_node() {
        assert_eq!(parse_cpus("72(x2),36"), Some(vec![72, 72, 36]));
        assert_eq!(["", "0", "4(x"].map(parse_cpus), [None, None, None]);
    }

    #[test]
    fn small_jobs_go_to_the_usual_nodes_and_large_ones_may_have_the_largest() {
        let nodes = |count, cpus: u64, gib: u64| Nodes {
            partition: "main".into(),
            count,
            each: Resources { cpu_millis: cpus * 1000, memory_bytes: gib << 30, time_ms: 600 * MINUTE },
        };
        let config = ClusterConfig { max_time: Some(240 * MINUTE), ..ClusterConfig::default() };
        let site = Site::of_partition(&[nodes(2, 128, 1000), nodes(90, 8, 10)], &config);
        assert_eq!(site.rules.pack.to_string(), "8 CPUs and 9.0 GiB for 1 h");
        assert_eq!(site.rules.largest_job().to_string(), "128 CPUs and 900.0 GiB for 3 h 58 min");
    }
}
