//! The driver's side of each allocation's mailboxes: orders out, and reports in.

use std::time::Instant;

use rex_job::{Limit, Mask, lock};

use super::{Driver, Ending, Job};
use crate::slurm::commands::failure;
use crate::slurm::mailbox::{Pace, Reader, Writer};
use crate::slurm::messages::{Finished, Node, Order, Report, unix_time};
use crate::slurm::scheduler::{AllocationId, Resources, Time};

/// The driver's end of an allocation.
pub struct Link {
    /// The first allocation of its submission.
    pub submission: AllocationId,
    pub size: Resources,
    /// Its ID in Slurm, and when that became known.
    pub slurm_job: Option<(String, Time)>,
    /// Once its agent is ready.
    pub node: Option<String>,
    /// Why it is pending.
    pub reason: Option<String>,
    pub orders: Writer,
    pub reports: Reader,
    pub pace: Pace,
    pub has_results: bool,
}

impl Driver {
    pub(super) fn order(&mut self, allocation: AllocationId, order: &Order) {
        let mailboxes = self.links.len();
        if let Some(link) = self.links.get_mut(&allocation) {
            link.orders.push(order);
            link.pace.hurry(mailboxes);
        }
    }

    pub(super) fn send_orders(&mut self) {
        let flush = |(&id, link): (&AllocationId, &mut Link)| Some((id, link.orders.flush().err()?));
        for (allocation, error) in self.links.iter_mut().filter_map(flush).collect::<Vec<_>>() {
            // An agent that ends removes its orders, and then says why.
            if error.kind() != std::io::ErrorKind::NotFound {
                self.cancel_later(allocation);
                self.end(allocation, Ending::Lost(format!("its orders cannot be written: {error}")));
            }
        }
    }

    pub(super) fn read_due_reports(&mut self) {
        let now = Instant::now();
        let due = self.links.iter().filter(|(_, link)| link.pace.next_look <= now);
        for allocation in due.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.read_reports(allocation);
        }
    }

    pub(super) fn read_reports(&mut self, allocation: AllocationId) {
        let mailboxes = self.links.len();
        while let Some(link) = self.links.get_mut(&allocation) {
            let report = match link.reports.next() {
                Ok(None) => return link.pace.looked(mailboxes),
                Ok(Some(report)) => report,
                Err(error) => {
                    self.cancel_later(allocation);
                    return self
                        .end(allocation, Ending::Lost(format!("its reports cannot be read: {error}")));
                }
            };
            // A job that prints all day must not have its mailbox watched as closely as a short one.
            if !matches!(report, Report::Printed { .. }) {
                link.pace.hurry(mailboxes);
            }
            link.has_results |= matches!(report, Report::Finished(_));
            match report {
                Report::Ready(node) => self.ready(allocation, node),
                Report::Printed { job, stream, piece } => {
                    if let Some(listener) = self.listeners.get(&job) {
                        listener.printed(stream, &Mask::default().restore(vec![piece]));
                    }
                }
                Report::Finished(finished) => self.finished(allocation, *finished),
                Report::Unfit(failure) => self.end(allocation, Ending::Unfit(failure)),
                Report::Closed => self.end(allocation, Ending::Closed),
                Report::Interrupted => {
                    self.end(allocation, Ending::Lost("it was cancelled or preempted".into()))
                }
            }
        }
    }

    fn ready(&mut self, allocation: AllocationId, node: Node) {
        let now = self.now();
        let Some(link) = self.links.get_mut(&allocation) else { return };
        link.node = Some(node.name.clone());
        link.reason = None;
        let time_left = node.ends_at.map_or(link.size.time_ms, |end| end.saturating_sub(unix_time()));
        let asked = Limit::Time.show(link.size.time_ms);
        *lock(&self.shared.last_node) = Some(node);
        if self.scheduler.started(allocation, time_left, now) {
            self.submissions.succeeded();
        } else {
            let message = format!("an allocation of {asked} began with {} left", Limit::Time.show(time_left));
            self.end(
                allocation,
                Ending::Unfit(failure(message, "set slurm.max_time to what the site allows")),
            );
        }
    }

    fn finished(&mut self, allocation: AllocationId, Finished { job, result, aftermath, .. }: Finished) {
        if !self.scheduler.finished(allocation, job, self.now()) {
            return;
        }
        self.placed.remove(&job);
        self.listeners.remove(&job).into_iter().for_each(|listener| aftermath.tell(&*listener));
        if let Some(Job { attempt, .. }) = self.jobs.get(&job) {
            let result = result.map(|outcome| outcome.restore(&attempt.secrets.mask()));
            self.end_job(job, result);
        }
    }
}
