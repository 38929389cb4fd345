//! What becomes of an allocation's jobs when it ends. No exit status is believed: only a report is a result.

use rex_job::{Cause, JobFailure, Limit, Status};

use super::{Driver, Job, Link};
use crate::slurm::commands::failure;
use crate::slurm::scheduler::{Allocation, AllocationId, JobId};

/// How many submissions in a row may fail to start.
const MOST_FAILED_STARTS: usize = 3;

pub enum Ending {
    /// In good order: a job that it had not reported never started.
    Closed,
    /// Slurm will never grant it.
    Refused(JobFailure),
    /// It began, and could run no job.
    Unfit(JobFailure),
    /// Its process ended with no last report.
    Failed(String),
    TimeLimit,
    OutOfMemory,
    /// With the reason.
    Lost(String),
}

impl Driver {
    pub(super) fn end(&mut self, id: AllocationId, ending: Ending) {
        let (Some(link), Some(allocation)) = (self.links.remove(&id), self.scheduler.ended(id)) else {
            return;
        };
        self.folder.close_mailboxes(id, link.reports.offset, link.has_results);
        let name = self.name_of(&link);
        match ending {
            Ending::Refused(failure) => self.give_up(allocation.purpose, &failure),
            Ending::Unfit(failure) => self.failed_to_start(&link, &allocation, &failure, true),
            Ending::Failed(reason) if link.node.is_none() => {
                let message = format!("rex did not start in {name}: {reason}{}", self.folder.log_tail());
                let help = "the store must have the same path on every node, on a file system that lets programs \
                            run; choose another with REX_STORE";
                self.failed_to_start(&link, &allocation, &failure(message, help), true);
            }
            Ending::Lost(reason) if link.node.is_none() => {
                let failure =
                    failure(format!("{name} never started: {reason}"), "`squeue --states=all` may say why");
                self.failed_to_start(&link, &allocation, &failure, false);
            }
            _ => allocation.jobs.keys().for_each(|&job| self.lose(job, &allocation, &name, &ending)),
        }
    }

    fn name_of(&self, link: &Link) -> String {
        let job = link.slurm_job.as_ref().map(|(job, _)| job).or(self.site.own_allocation.as_ref());
        let name = job.map_or("an allocation".into(), |job| format!("the allocation {job}"));
        link.node.iter().fold(name, |name, node| format!("{name} on {node}"))
    }

    /// One bad node is no reason to give up. But a fault of the setup shows in the very first allocation.
    fn failed_to_start(
        &mut self,
        link: &Link,
        allocation: &Allocation,
        failure: &JobFailure,
        may_be_setup: bool,
    ) {
        let submissions = &mut self.submissions;
        if !submissions.failed.contains(&link.submission) {
            submissions.failed.push(link.submission);
        }
        submissions.trouble = Some(failure.message.clone());
        if submissions.failed.len() >= MOST_FAILED_STARTS || (may_be_setup && !submissions.has_ever_started) {
            self.give_up(allocation.purpose, failure);
        }
    }

    /// The engine decides on another try, from the cause of the failure.
    fn lose(&mut self, job: JobId, allocation: &Allocation, name: &str, ending: &Ending) {
        self.placed.remove(&job);
        self.listeners.remove(&job);
        let (now, placed) = (self.now(), allocation.jobs[&job]);
        let Some(Job { attempt, .. }) = self.jobs.get(&job) else { return };
        let (program, ran_ms) = (attempt.spec.program(), now - placed.since);
        let lost =
            |reason: &str| JobFailure::unavailable(format!("{name} was lost: {reason}"), Cause::EngineFault);
        let failure = match ending {
            Ending::OutOfMemory => {
                attempt.limits.failure(Limit::Memory, format!("`{program}` ran out of memory in {name}"))
            }
            Ending::Lost(reason) if !allocation.is_at_its_end(now) => lost(reason),
            Ending::Failed(reason) if !allocation.is_at_its_end(now) => {
                lost(&format!("{reason}{}", self.folder.log_tail()))
            }
            Ending::TimeLimit | Ending::Lost(_) | Ending::Failed(_) => {
                let message = format!(
                    "`{program}` was cut off after {} by the time limit of {name}",
                    Limit::Time.show(ran_ms)
                );
                let longer = self.site.rules.after_cut_off(placed.need, ran_ms, allocation.size.time_ms);
                let help = "no longer allocation can be had: choose another slurm.partition, or raise slurm.max_time";
                Status::Timeout
                    .because(message)
                    .caused_by(longer.map_or(Cause::Cluster(help.into()), Cause::CutOff))
            }
            Ending::Closed | Ending::Refused(_) | Ending::Unfit(_) => {
                return self.scheduler.add(job, placed.need, now);
            }
        };
        self.end_job(job, Err(failure));
    }
}
