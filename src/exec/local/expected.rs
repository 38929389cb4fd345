//! The jobs that wait for their turn, counted by the kind of container that they will need.

use std::sync::{Arc, Mutex, Weak};

use rex_job::{Permit, lock};
use rex_sandbox::ContainerSpec;

/// Each waiting job holds one reference.
#[derive(Default)]
pub struct Expected(Mutex<Vec<(ContainerSpec, Weak<()>)>>);

impl Expected {
    /// Counts a job until the answer is dropped.
    pub fn add(&self, spec: ContainerSpec) -> Permit {
        let mut kinds = lock(&self.0);
        if let Some(jobs) =
            kinds.iter().filter(|(kind, _)| *kind == spec).find_map(|(_, jobs)| jobs.upgrade())
        {
            return Box::new(jobs);
        }
        kinds.retain(|(_, jobs)| jobs.strong_count() > 0);
        let jobs = Arc::new(());
        kinds.push((spec, Arc::downgrade(&jobs)));
        Box::new(jobs)
    }

    pub fn count(&self, spec: &ContainerSpec) -> usize {
        lock(&self.0).iter().filter(|(kind, _)| kind == spec).map(|(_, jobs)| jobs.strong_count()).sum()
    }
}
