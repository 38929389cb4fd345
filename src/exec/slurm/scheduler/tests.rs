//! The scheduler against a simulated cluster, which checks every action that it is given.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const GIB: u64 = 1 << 30;
const SECOND: u64 = 1000;

fn size(cpus: u64, gib: u64, minutes: u64) -> Resources {
    Resources { cpu_millis: cpus * 1000, memory_bytes: gib * GIB, time_ms: minutes * MINUTE }
}

fn rules() -> Rules {
    Rules {
        pack: size(16, 64, 60),
        largest: size(64, 256, 600),
        most_allocations: 50,
        most_cpu_millis: 800_000,
        most_jobs: None,
        idle_ms: 30 * SECOND,
        own_nodes: vec![],
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    Arrives(JobId),
    Answered,
    Begins(AllocationId),
    Finishes(AllocationId, JobId),
    TimeLimit(AllocationId),
    Ends(AllocationId),
}

#[derive(Clone, Copy)]
struct Job {
    need: Resources,
    takes_ms: u64,
}

struct Node {
    size: Resources,
    ends_at: Option<Time>,
    jobs: BTreeSet<JobId>,
}

struct Cluster {
    rules: Rules,
    scheduler: Scheduler,
    random: Rng,
    /// The chance that an allocation is lost, in hundredths.
    faults: u32,
    /// How long an allocation is pending.
    queue_ms: Range<u64>,
    now: Time,
    agenda: BTreeSet<(Time, Happening)>,
    /// Those that are not done. A job that is tried again keeps its number here.
    jobs: BTreeMap<JobId, Job>,
    nodes: BTreeMap<AllocationId, Node>,
    running: usize,
    submissions: Vec<(Time, u64, Resources)>,
    most_nodes: usize,
    cut_offs: usize,
}

impl Cluster {
    fn new(rules: Rules, seed: u64) -> Self {
        Self {
            scheduler: Scheduler::new(rules.clone()),
            rules,
            random: Rng::with_seed(seed),
            faults: 0,
            queue_ms: 50..900,
            now: 0,
            agenda: BTreeSet::new(),
            jobs: BTreeMap::new(),
            nodes: BTreeMap::new(),
            running: 0,
            submissions: vec![],
            most_nodes: 0,
            cut_offs: 0,
        }
    }

    fn with_jobs(mut self, count: usize, need: Resources, takes_ms: u64, at: Time) -> Self {
        for id in (self.jobs.len() as u64..).take(count) {
            self.jobs.insert(id, Job { need, takes_ms });
            self.agenda.insert((at, Happening::Arrives(id)));
        }
        self
    }

    /// Until every job is done, and every allocation has been given back.
    fn run(mut self) -> Self {
        while !(self.jobs.is_empty() && self.nodes.is_empty()) {
            assert!(self.now < 100_000 * MINUTE, "{} jobs are never done", self.jobs.len());
            let next = self.agenda.first().map_or(Time::MAX, |(time, _)| *time);
            // While nothing waits, only an idle allocation needs a step, and that can be late.
            let step = if self.scheduler.has_waiting_jobs() && self.running == 0 { 0 } else { 10 * SECOND };
            self.now = next.min(self.scheduler.next_step() + step).max(self.now);
            while self.agenda.first().is_some_and(|(time, _)| *time <= self.now) {
                let (_, happening) = self.agenda.pop_first().unwrap();
                self.happen(happening);
            }
            self.scheduler.step(self.now).into_iter().for_each(|action| self.act(action));
        }
        let Scheduler { waiting, needs, allocations, running_jobs, .. } = &self.scheduler;
        assert_eq!([waiting.len(), needs.len(), allocations.len(), *running_jobs], [0; 4]);
        self
    }

    fn happen(&mut self, happening: Happening) {
        let now = self.now;
        match happening {
            Happening::Arrives(job) => self.scheduler.add(job, self.jobs[&job].need, now),
            Happening::Answered => self.scheduler.submitted(SECOND, now),
            Happening::Begins(id) => {
                let Some(node) = self.nodes.get_mut(&id) else { return };
                let left = node.size.time_ms - self.random.u64(0..5 * SECOND);
                node.ends_at = Some(now + left);
                self.agenda.insert((now + left, Happening::TimeLimit(id)));
                assert!(self.scheduler.started(id, left, now));
            }
            Happening::Finishes(id, job) => {
                let is_current = self.nodes.get_mut(&id).is_some_and(|node| node.jobs.remove(&job));
                assert_eq!(
                    self.scheduler.finished(id, job, now),
                    is_current,
                    "a superseded try must be ignored"
                );
                if is_current {
                    self.running -= 1;
                    assert!(self.jobs.remove(&job).is_some());
                }
            }
            Happening::TimeLimit(id) | Happening::Ends(id) => {
                let Some(node) = self.nodes.remove(&id) else { return };
                let allocation = self.scheduler.ended(id).unwrap();
                assert!(allocation.jobs.keys().eq(&node.jobs));
                self.running -= node.jobs.len();
                for (id, placed) in allocation.jobs {
                    let job = self.jobs.get_mut(&id).unwrap();
                    if matches!(happening, Happening::TimeLimit(_)) {
                        assert!(job.takes_ms > job.need.time_ms, "a job that stated its time was cut off");
                        let longer =
                            self.rules.after_cut_off(job.need, now - placed.since, allocation.size.time_ms);
                        job.need.time_ms = longer.unwrap();
                        assert!(self.rules.length_for(job.need) > allocation.size.time_ms.min(599 * MINUTE));
                        self.cut_offs += 1;
                    }
                    self.scheduler.add(id, job.need, now);
                }
            }
        }
    }

    fn act(&mut self, action: Action) {
        let (now, rules) = (self.now, &self.rules);
        match action {
            Action::Start(id, allocation) => {
                let (job, node) = (self.jobs[&id], self.nodes.get_mut(&allocation).unwrap());
                assert!(node.jobs.insert(id) && now + job.need.time_ms <= node.ends_at.unwrap());
                let used =
                    |part: fn(&Job) -> u64| node.jobs.iter().map(|id| part(&self.jobs[id])).sum::<u64>();
                assert!(used(|job| job.need.cpu_millis) <= node.size.cpu_millis);
                assert!(used(|job| job.need.memory_bytes) <= node.size.memory_bytes);
                self.running += 1;
                assert!(rules.most_jobs.is_none_or(|most| self.running <= most));
                self.agenda.insert((now + job.takes_ms, Happening::Finishes(allocation, id)));
            }
            Action::Submit(ids, size) => {
                assert!(self.submissions.last().is_none_or(|(last, ..)| now >= last + SECOND));
                assert!(
                    size == size.each_min(rules.largest)
                        && size.cpu_millis % 1000 == 0
                        && size.time_ms % MINUTE == 0
                );
                self.submissions.push((now, ids.end - ids.start, size));
                self.agenda.insert((now + 20, Happening::Answered));
                for id in ids {
                    self.nodes.insert(id, Node { size, ends_at: None, jobs: BTreeSet::new() });
                    self.agenda.insert((now + self.random.u64(self.queue_ms.clone()), Happening::Begins(id)));
                    if self.random.u32(0..100) < self.faults {
                        self.agenda.insert((now + self.random.u64(50..10 * MINUTE), Happening::Ends(id)));
                    }
                }
                self.most_nodes = self.most_nodes.max(self.nodes.len());
                assert!(self.nodes.len() <= rules.most_allocations);
                assert!(
                    self.nodes.values().map(|node| node.size.cpu_millis).sum::<u64>()
                        <= rules.most_cpu_millis
                );
            }
            Action::Release(id) => {
                assert!(self.nodes[&id].jobs.is_empty());
                self.agenda.insert((now + 10, Happening::Ends(id)));
            }
            Action::Reject(job) => panic!("the job {job} was rejected"),
        }
    }

    fn asked(&self) -> Vec<(u64, Resources)> {
        self.submissions.iter().map(|&(_, count, size)| (count, size)).collect()
    }
}

#[test]
fn a_few_small_jobs_share_one_allocation_of_their_size() {
    let cluster = Cluster::new(rules(), 0).with_jobs(6, size(1, 2, 0), SECOND, 0).run();
    assert_eq!(cluster.asked(), [(1, size(6, 12, 60))]);
}

#[test]
fn allocations_double_while_jobs_wait() {
    let cluster = Cluster::new(rules(), 0).with_jobs(5000, size(1, 2, 0), MINUTE, 0).run();
    assert_eq!(cluster.asked(), [2, 2, 4, 8, 16, 18].map(|count| (count, size(16, 32, 60))));
}

#[test]
fn a_slow_queue_gets_more_allocations_each_minute() {
    let cluster = Cluster { queue_ms: 200 * SECOND..201 * SECOND, ..Cluster::new(rules(), 0) };
    let cluster = cluster.with_jobs(5000, size(1, 2, 0), MINUTE, 0).run();
    let first: Vec<_> =
        cluster.submissions[..4].iter().map(|&(time, count, _)| (time / MINUTE, count)).collect();
    assert_eq!(first, [(0, 2), (1, 2), (2, 4), (3, 8)]);
}

#[test]
fn a_queue_that_is_nearly_gone_gets_no_more() {
    let cluster = Cluster::new(rules(), 0).with_jobs(5000, size(1, 2, 0), 20, 0).run();
    assert!(cluster.most_nodes <= 4, "{:?}", cluster.asked());
}

#[test]
fn a_large_job_gets_its_own_size_and_time_even_at_a_ceiling() {
    let cluster = Cluster::new(Rules { most_cpu_millis: 48_000, ..rules() }, 0);
    let cluster =
        cluster.with_jobs(100, size(1, 1, 0), MINUTE, 0).with_jobs(1, size(40, 100, 180), MINUTE, MINUTE);
    assert_eq!(cluster.run().asked().last(), Some(&(1, size(40, 100, 182))));
}

#[test]
fn a_job_of_unknown_length_gets_four_times_as_long_each_time() {
    let cluster = Cluster::new(rules(), 0).with_jobs(1, size(32, 1, 0), 500 * MINUTE, 0).run();
    let minutes: Vec<_> = cluster.asked().iter().map(|(_, size)| size.time_ms / MINUTE).collect();
    assert_eq!((minutes, cluster.cut_offs), (vec![60, 242, 600], 2));
    assert_eq!(rules().after_cut_off(size(1, 1, 598), 599 * MINUTE, 600 * MINUTE), None);
}

#[test]
fn a_refusal_fails_only_the_jobs_that_have_nowhere_else_to_go() {
    let (mut scheduler, small, large) = (Scheduler::new(rules()), size(1, 1, 0), size(64, 1, 0));
    scheduler.add(0, small, 0);
    assert_eq!(scheduler.step(SECOND), [Action::Submit(0..1, size(1, 1, 60))]);
    scheduler.add(1, large, SECOND);
    assert_eq!([small, large].map(|need| scheduler.give_up(need, SECOND).len()), [0, 1]);
}

#[test]
fn any_mix_of_jobs_ceilings_and_faults_is_done_within_the_rules() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let rules = Rules {
            most_allocations: random.usize(1..12),
            most_cpu_millis: random.u64(64..200) * 1000,
            most_jobs: random.bool().then(|| random.usize(1..40)),
            idle_ms: random.u64(0..MINUTE),
            ..rules()
        };
        let mut cluster = Cluster {
            faults: random.u32(0..40),
            queue_ms: 50..1 << random.u32(6..18),
            ..Cluster::new(rules, seed)
        };
        for _ in 0..random.usize(1..8) {
            let takes_ms = 1 << random.u32(4..23);
            let need = Resources {
                cpu_millis: [250, 1000, 1500, 3000, 9000, 64_000][random.usize(..6)],
                memory_bytes: random.u64(1..=4) << random.u32(26..=36),
                time_ms: if random.bool() { takes_ms + random.u64(0..100 * MINUTE) } else { 0 },
            };
            cluster = cluster.with_jobs(random.usize(1..20), need, takes_ms, random.u64(0..90 * MINUTE));
        }
        println!("seed {seed}");
        cluster.run();
    }
}

#[test]
fn a_hundred_thousand_jobs_reach_a_thousand_nodes_in_a_few_submissions() {
    let rules = Rules { most_allocations: 1000, most_cpu_millis: 16_000_000, ..rules() };
    let cluster = Cluster::new(rules, 0).with_jobs(100_000, size(1, 2, 0), 5 * MINUTE, 0).run();
    assert_eq!((cluster.most_nodes, cluster.submissions.len()), (1000, 10));
}
