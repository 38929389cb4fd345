//! The storage behind [`Types`](super::Types). Each evaluation adds to its program's types, and thousands of a tool's
//! calls may be under way at once, so they share what the checker made and keep only their own changes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Arena<T> {
    shared: Arc<Vec<T>>,
    /// What has replaced some of the shared items.
    changed: FxHashMap<u32, T>,
    /// The index of the first of `own`.
    start: u32,
    own: Vec<T>,
}

impl<T: Copy> Arena<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            shared: Arc::default(),
            changed: FxHashMap::default(),
            start: 0,
            own: Vec::with_capacity(capacity),
        }
    }

    /// Makes clones cheap. It is called once.
    pub fn share(&mut self) {
        debug_assert_eq!(self.start, 0);
        self.start = self.len();
        self.shared = std::mem::take(&mut self.own).into();
    }

    pub fn reserve(&mut self, more: usize) {
        self.own.reserve(more);
    }

    pub fn len(&self) -> u32 {
        self.start + self.own.len() as u32
    }

    /// Gives its index.
    #[inline]
    pub fn push(&mut self, item: T) -> u32 {
        self.own.push(item);
        self.len() - 1
    }

    /// Gives the index of the first.
    #[inline]
    pub fn extend(&mut self, items: &[T]) -> u32 {
        let first = self.len();
        // There are seldom more than two, which musl's `memcpy` is slow to copy.
        items.iter().for_each(|item| self.own.push(*item));
        first
    }

    #[inline]
    pub fn get(&self, index: u32) -> T {
        *self.own.get(index.wrapping_sub(self.start) as usize).unwrap_or_else(|| self.get_shared(index))
    }

    #[cold]
    fn get_shared(&self, index: u32) -> &T {
        self.changed.get(&index).unwrap_or(&self.shared[index as usize])
    }

    #[inline]
    pub fn set(&mut self, index: u32, item: T) {
        match index.checked_sub(self.start) {
            Some(own) => self.own[own as usize] = item,
            None => _ = self.changed.insert(index, item),
        }
    }

    /// Items that were added together, and never set.
    #[inline]
    pub fn run(&self, first: u32, count: usize) -> &[T] {
        match first.checked_sub(self.start) {
            Some(own) => &self.own[own as usize..][..count],
            None => &self.shared[first as usize..][..count],
        }
    }
}
