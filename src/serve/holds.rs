//! Tells garbage collection what a live server still needs.
//!
//! The store spares all that was used since a process began, which for a server would be everything. So time is cut
//! into periods. A request holds the period in which it came, and the server lets go of a period once nothing has held
//! it or an earlier one for the time that it promises to keep things.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rex_job::lock;
use rex_store::{Moment, Result, Store};

pub struct Holds {
    store: Store,
    keep: Duration,
    /// The present is the last.
    periods: Mutex<VecDeque<Period>>,
}

struct Period {
    start: Moment,
    holders: Hold,
    /// When it was first seen to be over and to have no holder.
    free_since: Option<Instant>,
}

#[derive(Clone, Default)]
pub struct Hold(Arc<()>);

impl Holds {
    /// It blocks.
    pub fn new(store: Store, keep: Duration) -> Result<Self> {
        let holds = Self { store, keep, periods: Mutex::default() };
        holds.turn().map(|()| holds)
    }

    /// Whatever is used while the answer lives is kept.
    pub fn take(&self) -> Hold {
        lock(&self.periods).back().map(|present| present.holders.clone()).unwrap_or_default()
    }

    pub fn period(&self) -> Duration {
        (self.keep / 32).max(crate::limits::TICK)
    }

    /// Begins a new period, and lets go of those that are old enough. It blocks.
    pub fn turn(&self) -> Result<()> {
        let (start, now) = (self.store.moment()?, Instant::now());
        let mut periods = lock(&self.periods);
        for period in periods.iter_mut().filter(|period| Arc::strong_count(&period.holders.0) == 1) {
            period.free_since.get_or_insert(now);
        }
        periods.retain(|period| period.free_since.is_none_or(|since| now - since < self.keep));
        periods.push_back(Period { start, holders: Hold::default(), free_since: None });
        let oldest = periods[0].start;
        drop(periods);
        self.store.let_go_before(oldest)
    }
}
