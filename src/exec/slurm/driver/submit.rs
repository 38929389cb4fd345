//! Asks for allocations: with `sbatch`, or with one `srun` inside rex's own.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use rex_job::{Context, Result};
use rex_process::spawn_blocking;

use super::{Driver, Ending, Event, Link};
use crate::slurm::agent::AGENT_FLAG;
use crate::slurm::commands::Refusal;
use crate::slurm::folder::LOG;
use crate::slurm::mailbox::{Pace, Reader, Writer};
use crate::slurm::scheduler::{AllocationId, MINUTE, Resources};

/// Sites ask for one submission a second at most.
const PAUSE_MS: u64 = 1000;
/// After Slurm has been too busy to take one.
const LONG_PAUSE_MS: u64 = 20_000;

/// How the submissions so far have gone.
#[derive(Default)]
pub struct Submissions {
    pub is_under_way: bool,
    /// Why the last was put off.
    pub trouble: Option<String>,
    /// One had no answer, so the queue may hold an allocation whose ID is not known.
    pub is_in_doubt: bool,
    pub has_ever_started: bool,
    /// Those with an allocation that ended before its agent was ready, since one last was.
    pub failed: Vec<AllocationId>,
}

impl Submissions {
    pub fn succeeded(&mut self) {
        self.has_ever_started = true;
        self.failed.clear();
    }
}

impl Driver {
    pub(super) fn submit(&mut self, allocations: Range<AllocationId>, size: Resources) {
        self.submissions.is_under_way = true;
        for id in allocations.clone() {
            let link = Link {
                submission: allocations.start,
                size,
                slurm_job: None,
                node: None,
                reason: None,
                orders: Writer::new(self.folder.orders(id)),
                reports: Reader::new(self.folder.reports(id)),
                pace: Pace::new(),
                has_results: false,
            };
            self.links.insert(id, link);
        }
        if let Err(error) = allocations.clone().try_for_each(|id| self.folder.open_mailboxes(id)) {
            return self.submitted(allocations, Err(error).cannot("write to the store"));
        }
        if let Some(job) = self.site.own_allocation.clone() {
            let started = self.start_step(&job, &allocations).map(|step| self.step = Some(step));
            return self.submitted(allocations, started.map(|()| job).cannot("start `srun`"));
        }
        let arguments = self.sbatch_arguments(&allocations, size);
        let (shared, events) = (self.shared.clone(), self.events.clone());
        spawn_blocking(move || {
            let answer = shared.settings.slurm.submit(&arguments);
            drop(shared);
            let _ = events.send(Event::Submitted(allocations, answer));
        });
    }

    pub(super) fn submitted(&mut self, allocations: Range<AllocationId>, answer: Result<String>) {
        let (now, count) = (self.now(), allocations.end - allocations.start);
        self.submissions.is_under_way = false;
        self.submissions.trouble = None;
        self.scheduler.submitted(PAUSE_MS, now);
        let failure = match answer {
            Ok(_) if self.site.own_allocation.is_some() => return,
            Ok(job) => {
                for (id, link) in self.links.range_mut(allocations.clone()) {
                    let index = id - allocations.start;
                    link.slurm_job =
                        Some((if count > 1 { format!("{job}_{index}") } else { job.clone() }, now));
                }
                return self.watch.hasten(now);
            }
            Err(failure) => failure,
        };
        let refusal = Refusal::of(&failure);
        match refusal {
            Refusal::TooMany if count > 1 => self.scheduler.shorten_arrays(count),
            Refusal::TooMany | Refusal::NoAnswer => self.scheduler.submitted(LONG_PAUSE_MS, now),
            Refusal::Final => {}
        }
        self.submissions.is_in_doubt |= refusal == Refusal::NoAnswer;
        self.submissions.trouble = Some(failure.message.clone());
        for id in allocations {
            self.end(
                id,
                if refusal == Refusal::Final { Ending::Refused(failure.clone()) } else { Ending::Closed },
            );
        }
    }

    fn sbatch_arguments(&self, allocations: &Range<AllocationId>, size: Resources) -> Vec<OsString> {
        let config = &self.shared.settings.config;
        // The last of two options wins, so ours come after the user's.
        let mut options = config.sbatch_options.clone();
        for (option, value) in
            [("partition", &config.partition), ("account", &config.account), ("qos", &config.qos)]
        {
            options.extend(value.iter().map(|value| format!("--{option}={value}")));
        }
        if config.ask_for_memory != Some(false) {
            options.push(format!("--mem={}M", self.site.memory_to_ask(size)));
        }
        if let last @ 1.. = allocations.end - allocations.start - 1 {
            options.push(format!("--array=0-{last}"));
        }
        options.extend([
            format!("--job-name={}", self.folder.job_name()),
            format!("--cpus-per-task={}", size.cpu_millis / 1000),
            format!("--time={}", size.time_ms / MINUTE),
        ]);
        // Trying again is for the driver, which knows what has been superseded.
        let fixed = ["--parsable", "--nodes=1", "--ntasks=1", "--no-requeue", "--export=ALL"];
        options.extend(fixed.map(String::from));
        // Slurm would read patterns into the path of the log, so the script opens that itself.
        options.extend(["--chdir=/", "--output=/dev/null"].map(String::from));
        let script = [self.folder.script().into()];
        let agent = self.agent_command(allocations, "SLURM_ARRAY_TASK_ID");
        options.into_iter().map(OsString::from).chain(script).chain(agent).collect()
    }

    /// Starts an agent on each node, with all that the allocation has there. They share it with the driver's own step.
    fn start_step(&self, job: &str, allocations: &Range<AllocationId>) -> io::Result<Child> {
        let (nodes, log) = (allocations.end - allocations.start, self.folder.path.join(LOG));
        let mut srun = self.shared.settings.slurm.command("srun");
        srun.args([format!("--jobid={job}"), format!("--nodes={nodes}"), format!("--ntasks={nodes}")]);
        srun.args(["--ntasks-per-node=1", "--distribution=block", "--overlap", "--whole", "--mem=0"]);
        srun.args(["--cpu-bind=none", "--mpi=none", "--kill-on-bad-exit=1", "--wait=0"]);
        srun.arg(format!("--job-name={}", self.folder.job_name()));
        srun.args(self.agent_command(allocations, "SLURM_PROCID"));
        srun.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::options().append(true).open(log)?);
        // In a group of its own, it does not get the terminal's signals, and can outlive the driver.
        srun.current_dir(&self.folder.path).process_group(0).spawn()
    }

    fn agent_command(&self, allocations: &Range<AllocationId>, index_variable: &str) -> [OsString; 5] {
        let (binary, folder) = (self.folder.binary().into(), self.folder.path.clone().into());
        [binary, AGENT_FLAG.into(), folder, allocations.start.to_string().into(), index_variable.into()]
    }

    pub(super) fn cancel_later(&mut self, allocation: AllocationId) {
        if let Some(Link { slurm_job: Some((job, _)), .. }) = self.links.get(&allocation) {
            self.unwanted.push(job.clone());
        }
    }

    pub(super) fn cancel_unwanted(&mut self) {
        if !self.unwanted.is_empty() {
            // If this fails, or the run ends first, the name of the run still finds them.
            self.submissions.is_in_doubt = true;
            let (slurm, jobs) = (self.shared.settings.slurm.clone(), std::mem::take(&mut self.unwanted));
            spawn_blocking(move || drop(slurm.cancel(&jobs)));
        }
    }
}
