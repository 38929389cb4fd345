//! Watches what no agent can report: the queue, `srun`, and the jobs of dead runs. It also says why jobs wait.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use rex_job::Result;
use rex_process::spawn_blocking;

use super::{Driver, Ending, Event, Link};
use crate::slurm::commands::{CHECK_SETTINGS, Listed, failure};
use crate::slurm::scheduler::{AllocationId, Time};

/// Results come through the mailboxes, so `squeue` is asked only about allocations that are pending or dead.
const USUAL_POLL_MS: u64 = 30_000;
const SHORTEST_POLL_MS: u64 = 10_000;
/// Most allocations on an idle cluster have begun by then.
const FIRST_POLL_MS: u64 = 2000;

#[derive(Default)]
pub struct Watch {
    last_poll: Option<Time>,
    next_poll: Option<Time>,
    is_polling: bool,
    /// Why the last poll failed.
    trouble: Option<String>,
    /// What the user was last told.
    told: String,
}

impl Watch {
    /// There is something new in the queue.
    pub fn hasten(&mut self, now: Time) {
        let soonest = (now + FIRST_POLL_MS).max(self.last_poll.map_or(0, |last| last + SHORTEST_POLL_MS));
        self.next_poll = Some(self.next_poll.map_or(soonest, |next| next.min(soonest)));
    }
}

impl Driver {
    pub(super) fn watch_queue(&mut self) {
        let now = self.now();
        if self.watch.is_polling || self.watch.next_poll.is_none_or(|next| now < next) {
            return;
        }
        if self.adopted.is_empty() && self.links.values().all(|link| link.slurm_job.is_none()) {
            self.watch.next_poll = None;
            return;
        }
        self.watch.is_polling = true;
        self.watch.last_poll = Some(now);
        self.watch.next_poll = Some(now + USUAL_POLL_MS);
        let (slurm, events) = (self.shared.settings.slurm.clone(), self.events.clone());
        let names = [vec![self.folder.job_name()], self.orphans.job_names()].concat();
        spawn_blocking(move || drop(events.send(Event::Listed(now, slurm.queue(names)))));
    }

    /// A controller that does not answer says nothing about the allocations, which go on without it.
    pub(super) fn listed(&mut self, asked_at: Time, queue: Result<Vec<Listed>>) {
        self.watch.is_polling = false;
        self.watch.trouble = queue.as_ref().err().map(|failure| failure.message.clone());
        let Ok(queue) = queue else { return };
        let by_id: HashMap<_, _> = queue.iter().map(|job| (job.id.as_str(), job)).collect();
        let known = |(&id, link): (&AllocationId, &Link)| {
            let (job, _) = link.slurm_job.as_ref().filter(|(_, since)| *since < asked_at)?;
            Some((id, by_id.get(job.as_str()).copied()))
        };
        for (allocation, listed) in self.links.iter().filter_map(known).collect::<Vec<_>>() {
            self.compare(allocation, listed, asked_at);
        }
        self.watch_orphans(Some(&queue));
    }

    fn compare(&mut self, allocation: AllocationId, listed: Option<&Listed>, asked_at: Time) {
        // An agent may have reported, and ended, since its mailbox was last read.
        if listed.is_none_or(Listed::has_ended) {
            self.read_reports(allocation);
        }
        let Some(link) = self.links.get_mut(&allocation) else { return };
        let Some(job) = listed else {
            return self.end(allocation, Ending::Lost("Slurm no longer knows of it".into()));
        };
        let ending = match job.state.as_str() {
            "TIMEOUT" => Ending::TimeLimit,
            "OUT_OF_MEMORY" if link.node.is_some() => Ending::OutOfMemory,
            "NODE_FAIL" => Ending::Lost("its node failed".into()),
            "CANCELLED" => Ending::Lost("it was cancelled".into()),
            "FAILED" | "COMPLETED" | "OUT_OF_MEMORY" => Ending::Failed(format!("Slurm says {}", job.state)),
            // Its true state shows once it has completed, which on a dead node may be never.
            "COMPLETING" if link.reason.replace(job.state.clone()).as_ref() != Some(&job.state) => {
                return self.watch.hasten(asked_at);
            }
            state if job.has_ended() => Ending::Lost(format!("Slurm says {state}")),
            _ if job.is_hopeless() && link.node.is_none() => {
                let message =
                    format!("Slurm will never start an allocation of {}: {}", link.size, job.reason);
                self.cancel_later(allocation);
                Ending::Refused(failure(message, CHECK_SETTINGS))
            }
            // It may have begun since Slurm was asked. If it is pending twice, it has been put back in the queue.
            "PENDING" if link.node.is_some() && link.reason.is_some() => {
                self.cancel_later(allocation);
                Ending::Lost("it was put back in the queue".into())
            }
            "PENDING" => return link.reason = Some(job.reason.clone()),
            _ => {
                link.reason = None;
                return job
                    .time_left_ms
                    .into_iter()
                    .for_each(|left| self.scheduler.set_time_left(allocation, left, asked_at));
            }
        };
        self.end(allocation, ending);
    }

    /// When `srun` ends, so have all the agents of rex's own allocation.
    pub(super) fn watch_step(&mut self) {
        let Some(Ok(Some(status))) = self.step.as_mut().map(|step| step.try_wait()) else { return };
        self.step = None;
        for allocation in self.links.keys().copied().collect::<Vec<_>>() {
            self.read_reports(allocation);
            self.end(allocation, Ending::Failed(format!("`srun` ended with {status}")));
        }
    }

    pub(super) fn watch_orphans(&mut self, queue: Option<&[Listed]>) {
        if self.adopted.is_empty() || (queue.is_none() && Instant::now() < self.orphans_pace.next_look) {
            return;
        }
        self.orphans.update(queue);
        for job in self.adopted.clone() {
            self.find_place(job);
        }
        // One look at each agent costs as much as several at a mailbox.
        self.orphans_pace.looked(self.orphans.agents() * 8);
    }

    pub(super) fn explain_wait(&mut self) {
        let text = self.reason_to_wait();
        if text != self.watch.told {
            self.shared.tell(&text);
            self.watch.told = text;
        }
    }

    fn reason_to_wait(&self) -> String {
        if !self.adopted.is_empty() {
            return "waiting for jobs that an earlier run left running".into();
        }
        if !self.scheduler.has_waiting_jobs() {
            return String::new();
        }
        let mut counts = BTreeMap::new();
        for reason in
            self.links.values().filter(|link| link.node.is_none()).filter_map(|link| link.reason.as_ref())
        {
            *counts.entry(reason.as_str()).or_insert(0) += 1;
        }
        let trouble = self.submissions.trouble.as_ref().or(self.watch.trouble.as_ref());
        let reasons: Vec<_> = counts
            .into_iter()
            .map(|(reason, count)| describe(reason, count))
            .chain(trouble.cloned())
            .collect();
        if reasons.is_empty() { String::new() } else { format!("waiting for Slurm: {}", reasons.join("; ")) }
    }
}

fn describe(reason: &str, count: usize) -> String {
    let meaning = match reason {
        "Resources" => ", as the nodes are busy",
        "Priority" => ", as other jobs come first",
        "None" => ", and yet to be considered",
        _ if reason.contains("Limit") => ", as you are at a limit of the site's",
        _ => "",
    };
    let allocations = if count == 1 { "1 allocation is".into() } else { format!("{count} allocations are") };
    let code = if reason == "None" { String::new() } else { format!(" ({reason})") };
    format!("{allocations} pending{meaning}{code}")
}
