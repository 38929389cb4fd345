//! The end of a run: it leaves nothing in the queue or the store, or else leaves its running jobs to the next run.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rex_job::{Cause, JobFailure, Result, Status};

use super::{Driver, Event};
use crate::slurm::commands::Listed;
use crate::slurm::messages::Order;

/// How long agents have to end by themselves, and then how long Slurm has to clear the queue.
const PATIENCE: Duration = Duration::from_secs(10);

impl Driver {
    pub(super) fn close(mut self, events: &mpsc::Receiver<Event>) -> Result<()> {
        while self.submissions.is_under_way
            && let Ok(event) = events.recv()
        {
            self.handle(event);
        }
        if (self.shared.settings.leaves_jobs_running)() && self.was_cut_short {
            return self.leave();
        }
        let pending = self.links.values().filter(|link| link.node.is_none());
        let pending: Vec<_> = pending.filter_map(|link| Some(link.slurm_job.clone()?.0)).collect();
        for allocation in self.links.keys().copied().collect::<Vec<_>>() {
            self.order(allocation, &Order::Stop);
        }
        self.send_orders();
        let slurm = &self.shared.settings.slurm.clone();
        // They go first, or they would start on the nodes that the others give back.
        let has_no_pending = pending.is_empty() || slurm.cancel(&pending).is_ok();
        let is_clear = self.wait_for_agents()
            && has_no_pending
            && !self.submissions.is_in_doubt
            && self.unwanted.is_empty();

        let mut names: BTreeSet<_> =
            self.abandoned_jobs.iter().filter_map(|key| self.orphans.stop_run_of(key)).collect();
        names.extend((!is_clear).then(|| self.folder.job_name()));
        let cancelled = names.iter().try_for_each(|name| {
            slurm.cancel(&[format!("--name={name}")]).map_err(|failure| left_in_queue(name, &failure))
        });
        names.insert(self.folder.job_name());
        if self.was_cut_short && cancelled.is_ok() {
            let is_gone =
                || slurm.queue(names.clone()).is_ok_and(|queue| !queue.iter().any(Listed::is_shown));
            wait_until(Duration::from_millis(200), is_gone);
        }
        self.folder.remove();
        self.orphans.tidy(slurm);
        cancelled
    }

    /// Lets the agents tidy up and exit, so that Slurm records their allocations as completed. True if all did.
    fn wait_for_agents(&mut self) -> bool {
        let is_own = self.site.own_allocation.is_some();
        let have_ended = wait_until(Duration::from_millis(1), || {
            self.links.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.read_reports(id));
            self.watch_step();
            if is_own { self.step.is_none() } else { self.links.values().all(|link| link.node.is_none()) }
        });
        if let Some(mut step) = self.step.take() {
            // `srun` answers this by killing its tasks.
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&step),
                rustix::process::Signal::TERM,
            );
            let _ = step.wait();
        }
        have_ended || is_own
    }

    /// The agents finish the jobs that they have, see that the driver's lock is free, and end.
    fn leave(self) -> Result<()> {
        let name = self.folder.job_name();
        let _ = self.shared.settings.slurm.cancel(&["--state=PENDING".into(), format!("--name={name}")]);
        if !self.placed.is_empty() {
            let how = if self.step.is_some() {
                String::new()
            } else {
                format!(", and `scancel --name {name}` stops them")
            };
            self.shared
                .tell(&format!("the jobs shown as stopped go on: the same command takes their results{how}"));
        }
        Ok(())
    }
}

/// Asks at growing intervals, and tells whether `is_done` came true in time.
fn wait_until(mut pause: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        thread::sleep(pause);
        if is_done() {
            return true;
        } else if start.elapsed() > PATIENCE {
            return false;
        }
        pause = pause * 3 / 2;
    }
}

fn left_in_queue(name: &str, failure: &JobFailure) -> JobFailure {
    let message = format!("allocations may be left in the queue: {}", failure.message);
    Status::CleanupFailed.because(message).caused_by(Cause::Cluster(format!("run `scancel --name {name}`")))
}
