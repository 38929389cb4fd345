//! The one way to stop work: a token that is passed to whatever may take long.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use smol::channel::{Receiver, Sender};

use crate::{JobFailure, Result, lock};

/// A switch that is thrown once. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Switch>);

#[derive(Debug)]
struct Switch {
    flag: Arc<AtomicBool>,
    /// Nothing is sent: closing the channel wakes all that wait.
    channel: (Sender<()>, Receiver<()>),
    children: Mutex<Vec<Weak<Switch>>>,
    parent: Option<Cancel>,
}

impl Default for Switch {
    fn default() -> Self {
        Self {
            flag: Arc::default(),
            channel: smol::channel::bounded(1),
            children: Mutex::default(),
            parent: None,
        }
    }
}

impl Cancel {
    pub fn cancel(&self) {
        self.0.flag.store(true, Ordering::SeqCst);
        let children = std::mem::take(&mut *lock(&self.0.children));
        for child in children.iter().filter_map(Weak::upgrade) {
            Self(child).cancel();
        }
        self.0.channel.0.close();
    }

    /// Cancelling takes a moment to reach a child, in which work that watches an ancestor may already have stopped.
    pub fn is_cancelled(&self) -> bool {
        self.0.flag.load(Ordering::SeqCst) || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// Fails once the token is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(JobFailure::cancelled()) } else { Ok(()) }
    }

    pub async fn cancelled(&self) {
        let _ = self.0.channel.1.recv().await;
    }

    /// Waits for `work`, unless the token is cancelled first.
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let cancelled = async {
            self.cancelled().await;
            Err(JobFailure::cancelled())
        };
        let value = smol::future::or(cancelled, async { Ok(work.await) }).await?;
        // Children stop before the channel closes, so `work` may have ended only because one gave up its place.
        self.check().map(|()| value)
    }

    /// The switch as a plain flag, for the machine and the store, which do not know this crate.
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.0.flag.clone()
    }

    /// A token that is cancelled with this one, and can also be cancelled alone.
    #[must_use]
    pub fn child(&self) -> Self {
        let child = Self(Arc::new(Switch { parent: Some(self.clone()), ..Switch::default() }));
        let mut children = lock(&self.0.children);
        if children.len() == children.capacity() {
            children.retain(|child| child.strong_count() > 0);
            // With thousands alive, a sweep that freed only a few places would come again at once.
            let alive = children.len();
            children.reserve(alive);
        }
        children.push(Arc::downgrade(&child.0));
        // Checked after the push, so that a `cancel` on another thread cannot miss the child.
        if self.is_cancelled() {
            child.cancel();
        }
        child
    }
}

/// Cancels its token when dropped, so that dropping a future stops the work that it gave to a thread.
pub struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_ends_while_children_are_being_cancelled_is_cancelled() {
        let cancel = Cancel::default();
        let work = async { cancel.flag().store(true, Ordering::SeqCst) };
        assert!(smol::future::block_on(cancel.child().or(work)).is_err());
    }
}
