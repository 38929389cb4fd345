//! Grows and shrinks the set of allocations.

use super::{Action, Allocation, MINUTE, Resources, Scheduler, Stage, Time};

/// Sites ask for one submission a second at most.
pub const INTERVAL_MS: u64 = 1000;
/// Slurm takes less than this to start an allocation on a free node.
const SLOW_START_MS: u64 = 5000;

/// Waiting jobs of one need, for which no pending allocation has room.
#[derive(Clone, Copy)]
struct Shortfall {
    need: Resources,
    jobs: u64,
}

impl Scheduler {
    pub(super) fn plan(&mut self, now: Time, actions: &mut Vec<Action>) {
        if self.is_submitting {
            return;
        }
        if !self.rules.own_nodes.is_empty() {
            return self.plan_own(now, actions);
        }
        let shortfalls = self.shortfalls(now);
        let mut is_blocked = false;
        if let Some(first) = self.most_urgent(&shortfalls, now)
            && let growth @ 1.. = self.growth(first, now)
        {
            match self.choose(first, &shortfalls) {
                Some((size, count)) if now >= self.next_submission => {
                    self.submit(&vec![size; count.min(growth) as usize], first.need, now, actions);
                }
                Some(_) if self.next_submission <= self.next_plan => self.next_plan = self.next_submission,
                _ => is_blocked = true,
            }
        }
        // An idle allocation suits none of the waiting jobs. At a ceiling, it makes way for one that does.
        // It may also be on the very node that a pending one waits for.
        let is_kept_waiting = |it: &Allocation| {
            it.stage == Stage::Pending && it.used_at == now && it.asked_at + SLOW_START_MS <= now
        };
        let idle_ms = match is_blocked {
            true => 1,
            false if self.allocations.values().any(is_kept_waiting) => {
                self.rules.idle_ms.clamp(1, SLOW_START_MS)
            }
            false => self.rules.idle_ms.max(1),
        };
        for (&id, allocation) in &mut self.allocations {
            if allocation.jobs.is_empty()
                && allocation.stage != Stage::Released
                && now >= allocation.used_at + idle_ms
            {
                allocation.stage = Stage::Released;
                actions.push(Action::Release(id));
            }
        }
    }

    /// Inside an allocation, there is an agent on each of its nodes, and nothing more.
    fn plan_own(&mut self, now: Time, actions: &mut Vec<Action>) {
        let Some(&first) = self.waiting.keys().next() else { return };
        if self.allocations.is_empty() {
            if now >= self.next_submission {
                self.submit(&self.rules.own_nodes.clone(), first, now, actions);
            } else {
                self.next_plan = self.next_submission;
            }
            return;
        }
        let has_no_place = |need: &Resources| !self.has_a_place(*need, now);
        for need in self.waiting.keys().copied().filter(has_no_place).collect::<Vec<_>>() {
            actions.extend(self.take_waiting(need).into_iter().map(Action::Reject));
        }
    }

    /// Lays the waiting jobs into the pending allocations, as [`Scheduler::place`] will.
    fn shortfalls(&mut self, now: Time) -> Vec<Shortfall> {
        let mut allowed = (self.rules.most_jobs.unwrap_or(usize::MAX) - self.running_jobs) as u64;
        let mut shortfalls = Vec::new();
        for (&need, jobs) in self.waiting.iter().rev() {
            let jobs = allowed.min(jobs.len() as u64);
            allowed -= jobs;
            shortfalls.push(Shortfall { need, jobs });
        }
        for allocation in self.allocations.values_mut().filter(|it| it.stage == Stage::Pending) {
            let mut free = allocation.size;
            for Shortfall { need, jobs } in &mut shortfalls {
                let taken = free.holds(*need).min(*jobs);
                if taken > 0 && allocation.suits(*need, &self.rules, now) {
                    free.take(*need, taken);
                    *jobs -= taken;
                    allocation.used_at = now;
                }
            }
        }
        shortfalls.retain(|shortfall| shortfall.jobs > 0);
        shortfalls
    }

    /// Jobs that no allocation suits come before those that would only run sooner, and then the oldest.
    fn most_urgent(&self, shortfalls: &[Shortfall], now: Time) -> Option<Shortfall> {
        shortfalls
            .iter()
            .copied()
            .min_by_key(|it| (self.has_a_place(it.need, now), self.waiting[&it.need].first()))
    }

    /// How many more allocations a good guest asks for now.
    fn growth(&self, first: Shortfall, now: Time) -> u64 {
        const LEAST: u64 = 2;
        /// A queue that will be gone so soon is not worth another allocation.
        const SOON_MS: u64 = 10_000;
        let pending = self.allocations.values().filter(|it| it.stage == Stage::Pending);
        let waited_ms = pending.clone().map(|it| now - it.asked_at).max().unwrap_or_default();
        let (held, pending) = (self.allocations.len() as u64, pending.count() as u64);
        // As many may be pending as are running. Where the queue is slow, that doubles each minute, so that the
        // allocations wait side by side and not one after another.
        let most_pending = (held - pending).max(LEAST) << (waited_ms / MINUTE).min(16);
        let growth = most_pending.saturating_sub(pending);
        if !self.has_a_place(first.need, now) {
            return growth.max(LEAST);
        }
        let is_draining = self.needs.len() as u64 * (now - self.last_plan) < self.finished_lately * SOON_MS;
        if is_draining { 0 } else { growth }
    }

    /// The size and the number of the allocations to ask for. `None` if a ceiling allows none.
    fn choose(&self, first: Shortfall, all: &[Shortfall]) -> Option<(Resources, u64)> {
        let rules = &self.rules;
        let held = self.allocations.len() as u64;
        let free_cpu =
            rules.most_cpu_millis - self.allocations.values().map(|it| it.size.cpu_millis).sum::<u64>();
        let (mut size, wanted) =
            if rules.is_large(first.need) { (first.need, first.jobs) } else { self.pack(first.need, all) };
        size.time_ms = rules.length_for(first.need);
        size.cpu_millis = size.cpu_millis.next_multiple_of(1000).min(free_cpu);
        if size.cpu_millis < first.need.cpu_millis {
            return None;
        }
        let bounds = [rules.most_allocations as u64 - held, free_cpu / size.cpu_millis, self.longest_array];
        let count = bounds.into_iter().fold(wanted, u64::min);
        (count > 0).then_some((size, count))
    }

    /// Equal allocations that would hold all the small jobs which need no longer than `first`.
    fn pack(&self, first: Resources, all: &[Shortfall]) -> (Resources, u64) {
        let (pack, length) = (self.rules.pack, self.rules.length_for(first));
        let mut total = Resources::default();
        for Shortfall { need, jobs } in all {
            if !self.rules.is_large(*need) && self.rules.length_for(*need) <= length {
                total.add(*need, *jobs);
            }
        }
        let count =
            total.cpu_millis.div_ceil(pack.cpu_millis).max(total.memory_bytes.div_ceil(pack.memory_bytes));
        // Jobs that come one at a time must not use up the allowed allocations, with one CPU in each.
        let least_jobs = (self.allocations.len() as u64 + 1).min(pack.holds(first));
        let share =
            |total: u64, of_first: u64| total.div_ceil(count).div_ceil(of_first).max(least_jobs) * of_first;
        let size = Resources {
            cpu_millis: share(total.cpu_millis, first.cpu_millis),
            memory_bytes: share(total.memory_bytes, first.memory_bytes),
            time_ms: 0,
        };
        (size.each_min(pack), count)
    }

    fn submit(&mut self, sizes: &[Resources], purpose: Resources, now: Time, actions: &mut Vec<Action>) {
        let ids = self.next_allocation..self.next_allocation + sizes.len() as u64;
        self.allocations
            .extend(ids.clone().zip(sizes).map(|(id, &size)| (id, Allocation::new(size, purpose, now))));
        self.next_allocation = ids.end;
        self.is_submitting = true;
        actions.push(Action::Submit(ids, sizes[0]));
    }
}
