//! What a server does by the clock, and when it stops.

use std::sync::Arc;
use std::time::Duration;

use rex::engine::EngineError;
use rex_job::Cancel;
use rex_process::{sleep, spawn, unblock};
use smol::Task;

use crate::Service;
use crate::limits::{FINDINGS_LAST, REST_AFTER, TICK};

impl Service {
    /// Serves until `front` returns or `stop` is cancelled. Then no run, container or temporary file is left.
    /// `farewell` lets the front send what it still has to.
    pub(crate) async fn run_until(
        self: &Arc<Self>,
        stop: &Cancel,
        front: impl Future<Output = ()>,
        farewell: impl Future<Output = ()>,
    ) -> Result<(), EngineError> {
        let closing = Cancel::default();
        let upkeep = self.start_upkeep(&closing);
        let _ = stop.or(front).await;
        self.runs.close().await;
        farewell.await;
        closing.cancel();
        for task in upkeep {
            task.await;
        }
        let rested = self.engine.rest().await;
        self.engine.store.clone().abandon();
        Ok(rested.map(drop)?)
    }

    /// Each has a task of its own, so that a slow disk or daemon delays no deadline.
    fn start_upkeep(self: &Arc<Self>, closing: &Cancel) -> [Task<()>; 4] {
        let (ticking, looking) = (self.clone(), self.clone());
        [
            every(TICK, closing, move || ticking.runs.tick()),
            every(FINDINGS_LAST, closing, move || looking.engine.look_again()),
            spawn(self.clone().turn_holds(closing.clone())),
            spawn(self.clone().rest_when_idle(closing.clone())),
        ]
    }

    async fn turn_holds(self: Arc<Self>, closing: Cancel) {
        while closing.or(sleep(self.holds.period())).await.is_ok() {
            let service = self.clone();
            // If this fails, the server only holds more than it needs.
            let _ = unblock(move || service.holds.turn()).await;
        }
    }

    async fn rest_when_idle(self: Arc<Self>, closing: Cancel) {
        let (mut seen, mut rested) = (0, 0);
        while closing.or(sleep(REST_AFTER)).await.is_ok() {
            let begun = self.engine.jobs_begun();
            if std::mem::replace(&mut seen, begun) == begun && rested != begun {
                let outcome =
                    self.engine.rest().await.inspect_err(|it| (self.tell_operator)(&it.clone().into()));
                if outcome.unwrap_or(true) {
                    rested = begun;
                }
            }
        }
    }
}

/// Does `work` again and again, until `closing` is cancelled. The work must not block.
pub fn every(period: Duration, closing: &Cancel, work: impl Fn() + Send + 'static) -> Task<()> {
    let closing = closing.clone();
    spawn(async move {
        while closing.or(sleep(period)).await.is_ok() {
            work();
        }
    })
}
