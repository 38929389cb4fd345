//! From what a job asks for to what it gets. The tool proposes, the job asks, and the operator decides.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Limit, Limits, Policy, Result};

/// What one job asks for, in place of its tool's values.
pub type Wants = BTreeMap<Limit, u64>;

/// The most that an executor can give to one job.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub cpu_millis: u64,
    pub memory_bytes: u64,
    /// The longest time that a job may ask for, if there is a bound.
    pub time_ms: Option<u64>,
    /// How many jobs of one CPU it runs at once.
    pub width: usize,
    /// It runs `width` jobs at once, whatever their size.
    pub counts_jobs: bool,
}

impl Capacity {
    /// Starting a container takes CPU time that the job's own quota does not cover, so no job counts for less.
    pub const SMALLEST_SHARE: u64 = 250;

    /// How many thousandths of a CPU a job takes from those that there are.
    pub fn cpu_share(&self, cpu_millis: u64) -> u64 {
        if self.counts_jobs { 1000 } else { cpu_millis.clamp(Self::SMALLEST_SHARE, self.cpu_millis) }
    }

    /// The most jobs of this size that run at once.
    pub fn at_once(&self, cpu_millis: u64) -> usize {
        (self.width.saturating_mul(1000) / self.cpu_share(cpu_millis) as usize).max(1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub limits: Limits,
    /// The variables whose values the program receives from the host.
    pub allowed_variables: BTreeSet<String>,
    /// What was wanted of each limit that the operator or the host cut down.
    pub cut: Wants,
}

impl Grant {
    /// The limits of `rex job`: the specification's, with one policy laid over them as it stands.
    pub fn exact(policy: &Policy) -> Result<Self> {
        Self::new(&Policy::default(), &Wants::new(), policy, None)
    }

    /// The limits of a tool's job. Its result is cached, so it must not go on after meeting a full disk.
    pub fn for_tool(tool: &Policy, wants: &Wants, operator: &Policy, host: Capacity) -> Result<Self> {
        let mut grant = Self::new(tool, wants, operator, Some(host))?;
        grant.limits.stop_when_full = true;
        Ok(grant)
    }

    fn new(tool: &Policy, wants: &Wants, operator: &Policy, host: Option<Capacity>) -> Result<Self> {
        tool.check()?;
        operator.check()?;
        let mut limits = Limits::default();
        tool.apply(&mut limits);
        for (&limit, &value) in wants {
            limits.set(limit, value.max(*limit.range().start()));
        }
        operator.apply(&mut limits);
        if operator.values.contains_key(&Limit::Memory) || operator.values.contains_key(&Limit::Scratch) {
            check_scratch(&limits, operator, host.is_some())?;
        }

        let is_overruled =
            |limit: &Limit, wanted: &mut u64| operator.values.get(limit).is_some_and(|value| value < wanted);
        let mut cut = wants.clone();
        cut.retain(is_overruled);
        // A value of the operator's own is final, so nothing cuts it.
        for limit in Limit::ALL.into_iter().filter(|limit| !operator.values.contains_key(limit)) {
            let of_host = host.and_then(|host| match limit {
                Limit::Cpu => Some(host.cpu_millis),
                Limit::Memory => Some(host.memory_bytes),
                Limit::Time => host.time_ms.filter(|_| wants.contains_key(&limit)),
                _ => None,
            });
            let ceilings = [tool, operator].map(|policy| policy.ceilings.get(&limit).copied());
            let most = ceilings.into_iter().chain([of_host]).flatten().fold(*limit.range().end(), u64::min);
            if let Some(wanted) = limits.get(limit).filter(|&wanted| wanted > most) {
                limits.set(limit, most);
                cut.insert(limit, wanted);
            }
        }
        // Files in memory count towards the memory limit.
        limits.scratch_bytes = limits.scratch_bytes.min(limits.memory_bytes / 2);
        limits.shared_memory_bytes = limits.shared_memory_bytes.min(limits.memory_bytes);
        let allowed = operator.allowed_variables.as_ref().or(tool.allowed_variables.as_ref());
        Ok(Self { limits, allowed_variables: allowed.cloned().unwrap_or_default(), cut })
    }
}

/// What gave a limit its value, other than that limit's own key in a policy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetBy {
    /// The job asked for so much.
    Request,
    /// The operator allows no more.
    Ceiling,
    /// No host has more.
    Host,
}

impl SetBy {
    pub fn find(limit: Limit, value: u64, wants: &Wants, operator: &Policy, host: Capacity) -> Option<Self> {
        if operator.values.contains_key(&limit) {
            None
        } else if limit == Limit::Memory && value == host.memory_bytes {
            Some(Self::Host)
        } else if operator.ceilings.get(&limit) == Some(&value) {
            Some(Self::Ceiling)
        } else {
            wants.contains_key(&limit).then_some(Self::Request)
        }
    }
}

/// Refuses a scratch space in memory that leaves the program less than half. A tool's own size gives way instead.
fn check_scratch(limits: &Limits, operator: &Policy, is_for_tool: bool) -> Result<()> {
    let Limits { scratch_bytes, memory_bytes, disk_bytes, .. } = *limits;
    let gives_way = disk_bytes.is_some() || (is_for_tool && !operator.values.contains_key(&Limit::Scratch));
    if gives_way || scratch_bytes <= memory_bytes / 2 {
        return Ok(());
    }
    Err(operator.refuse(format!(
        "has a resources.scratch_bytes of {scratch_bytes}, more than half of its resources.memory_bytes of \
         {memory_bytes}"
    )))
}

/// Reads what a job asks for under the name `cpus`, `memory`, `disk` or `time`.
pub fn parse_want(field: &str, text: &str) -> Result<(Limit, u64), String> {
    // A bare number is more likely meant as megabytes than as bytes.
    let size = || match text.parse::<f64>() {
        Ok(_) => Err("expected a size with its unit, such as 500M or 20G".into()),
        Err(_) => crate::units::parse_size(text),
    };
    let (limit, value) = match field {
        "cpus" => (Limit::Cpu, Ok((text.parse().unwrap_or(0.0) * 1000.0_f64).ceil() as u64)),
        "memory" => (Limit::Memory, size()),
        "disk" => (Limit::Disk, size()),
        _ => (
            Limit::Time,
            crate::units::parse_time(text).map(|time| time.as_millis().try_into().unwrap_or(u64::MAX)),
        ),
    };
    match value {
        Ok(0) => Err(format!("the job's {field} is {text}, and must be above 0")),
        Ok(value) => Ok((limit, value)),
        Err(why) => Err(format!("the job's {field} is {text:?}: {why}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;
    const HOST: Capacity =
        Capacity { cpu_millis: 8000, memory_bytes: 32 * GIB, time_ms: None, width: 8, counts_jobs: false };

    fn grant(wants: &[(Limit, u64)], operator: &str) -> Grant {
        let json = format!(r#"{{"schema_version": "rex.execution/v1", "resources": {{{operator}}}}}"#);
        let wants = wants.iter().copied().collect();
        Grant::for_tool(&Policy::tool_default(), &wants, &Policy::built_in(&json).unwrap(), HOST).unwrap()
    }

    #[test]
    fn an_operators_value_is_final() {
        for (wanted, cuts) in [(GIB, 0), (100 * GIB, 1)] {
            let grant = grant(&[(Limit::Memory, wanted)], r#""memory_bytes": "64G""#);
            assert_eq!((grant.limits.memory_bytes, grant.cut.len()), (64 * GIB, cuts));
        }
    }

    #[test]
    fn a_ceiling_leaves_smaller_jobs_alone() {
        let ceiling = r#""max_memory_bytes": "4G""#;
        assert_eq!(grant(&[(Limit::Memory, GIB)], ceiling).limits.memory_bytes, GIB);
        let large = grant(&[(Limit::Memory, 6 * GIB)], ceiling);
        assert_eq!((large.limits.memory_bytes, large.limits.shared_memory_bytes), (4 * GIB, 4 * GIB));
        assert_eq!(large.cut, Wants::from([(Limit::Memory, 6 * GIB)]));
    }

    #[test]
    fn the_host_cuts_a_request_down() {
        let grant = grant(&[(Limit::Cpu, 64_000), (Limit::Memory, 500 * GIB)], "");
        assert_eq!(
            (grant.limits.cpu_millis, grant.limits.memory_bytes, grant.cut.len()),
            (8000, 32 * GIB, 2)
        );
    }

    #[test]
    fn the_host_is_named_when_it_has_no_more() {
        let wants = Wants::from([(Limit::Memory, 500 * GIB)]);
        let found = SetBy::find(Limit::Memory, HOST.memory_bytes, &wants, &Policy::default(), HOST);
        assert_eq!(found, Some(SetBy::Host));
    }

    #[test]
    fn an_operators_scratch_size_keeps_scratch_in_memory() {
        assert_eq!(grant(&[], "").limits.scratch(), (Limit::Disk, Limits::WHOLE_DISK));
        assert_eq!(
            grant(&[(Limit::Disk, GIB)], r#""scratch_bytes": 4096"#).limits.scratch(),
            (Limit::Scratch, 4096)
        );
    }
}
