//! Lists: any number of `CONS` cells, ending in `[]` or in a `SLICE` of a shared buffer.
//!
//! A cell is `[head, tail, length]` and a slice `[buffer, start, length]`. So `::`, taking the head
//! and `length` are always constant time. Appending writes into the buffer's spare room even when that
//! is shared, so it is linear in a loop, wherever the list is kept. `cycles` frees what that can leak.

use std::borrow::Cow;
use std::cell::Cell;

use super::heap::AHEAD;
use super::{Kind, Result, Stop, Value, cycles, interrupt};

const LENGTH: usize = 2;

thread_local! {
    /// Cells walked by indexing. Once that has cost as much as a copy would, the list becomes a slice.
    static CELLS_WALKED: Cell<usize> = const { Cell::new(0) };
}

#[inline]
fn number(slot: &Value) -> usize {
    slot.identity() >> 1
}

impl Value {
    pub const EMPTY: Self = Self::small(0);

    pub fn list(items: impl ExactSizeIterator<Item = Self>) -> Result<Self> {
        if items.len() > interrupt::STRIDE {
            return Self::try_list(items.map(Ok));
        }
        let mut list = ListBuilder::with_room(items.len())?;
        items.for_each(|item| list.push(item));
        Ok(list.finish())
    }

    pub fn try_list(items: impl ExactSizeIterator<Item = Result<Self>>) -> Result<Self> {
        let mut list = ListBuilder::with_room(items.len())?;
        for (at, item) in items.enumerate() {
            if at % 4096 == 4095 {
                interrupt::check()?;
            }
            list.push(item?);
        }
        Ok(list.finish())
    }

    /// An empty list with room to grow. It must get an item before a program sees it.
    pub fn list_with_room(room: usize) -> Result<Self> {
        Ok(Self::of(Kind::SLICE, [Self::buffer(room)?, Self::count(0), Self::count(0)]))
    }

    /// `tail` must be settled.
    #[inline]
    pub fn cons(head: Self, tail: Self) -> Self {
        let length = Self::count(tail.length() + 1);
        Self::of(Kind::CONS, [head, tail, length])
    }

    #[inline]
    fn length(&self) -> usize {
        self.slots().get(LENGTH).map_or(0, number)
    }

    #[inline]
    pub fn items(&self) -> Result<Items<'_>> {
        let list = self.settled()?;
        match list.kind() {
            None | Some(Kind::CONS | Kind::SLICE) => Ok(Items { cells: list, run: [].iter() }),
            _ => Err(Stop::ill_typed()),
        }
    }

    /// The items side by side, for work that is quicker that way. Those of cells are copied.
    #[inline(always)]
    pub fn item_slice(&self) -> Result<Cow<'_, [Self]>> {
        match self.kind() {
            Some(Kind::SLICE) => Ok(Cow::Borrowed(self.run())),
            _ => self.other_item_slice(),
        }
    }

    #[inline(never)]
    fn other_item_slice(&self) -> Result<Cow<'_, [Self]>> {
        let list = self.settled()?;
        if list.kind() == Some(Kind::SLICE) {
            return Ok(Cow::Borrowed(list.run()));
        }
        super::memory::check(size_of::<Self>() * list.length())?;
        Ok(list.items()?.cloned().collect())
    }

    /// The items of a slice, and nothing for any other list.
    #[inline]
    pub fn run(&self) -> &[Self] {
        match (self.kind(), self.slots()) {
            (Some(Kind::SLICE), [buffer, start, length]) => {
                &buffer.buffer_items()[number(start)..][..number(length)]
            }
            _ => &[],
        }
    }

    /// The items of a slice, if no other list can see them.
    #[inline(always)]
    pub fn unique_run(&mut self) -> Option<&mut [Self]> {
        let (Some(Kind::SLICE), [buffer, start, length]) = (self.kind(), self.unique_slots()?) else {
            return None;
        };
        Some(&mut buffer.unique_buffer_items()?[number(start)..][..number(length)])
    }

    /// For each step of a walk through lists that lie all over memory. A slice leads to its buffer and that to its
    /// items, so the three are fetched one after another as the list comes nearer.
    #[inline]
    pub fn prefetch_lists(coming: &[Self]) {
        if let Some(coming) = coming.first_chunk::<AHEAD>() {
            coming[AHEAD - 1].prefetch();
            coming[AHEAD / 2].slots().iter().take(1).for_each(Self::prefetch);
            coming[AHEAD / 4].run().iter().take(4).for_each(Self::prefetch);
        }
    }

    /// The head and the tail, if this is a cell.
    #[inline(always)]
    pub fn as_cell(&self) -> Option<(&Self, &Self)> {
        match (self.kind(), self.slots()) {
            (Some(Kind::CONS), [head, tail, _]) => Some((head, tail)),
            _ => None,
        }
    }

    /// The head and tail of a settled list that is not empty.
    #[inline(always)]
    pub fn uncons(mut self) -> Result<(Self, Self)> {
        if self.kind() == Some(Kind::CONS) {
            return match self.unique_slots() {
                Some([head, tail, _]) => Ok((std::mem::take(head), std::mem::take(tail))),
                _ => Ok((self.slots()[0].clone(), self.slots()[1].clone())),
            };
        }
        if let Some([buffer, start, length]) = self.unique_slots()
            && let Some(items) = buffer.unique_buffer_items()
            && let Some((head, rest)) = items.get_mut(number(start)..).and_then(<[_]>::split_first_mut)
        {
            // No other list can see the item. Given away, it is freed while it is still in the processor's cache.
            let head = std::mem::take(head);
            rest.get(AHEAD).inspect(|coming| coming.prefetch());
            let left = number(length) - 1;
            (*start, *length) = (Self::count(number(start) + 1), Self::count(left));
            return Ok((head, if left == 0 { Self::EMPTY } else { self }));
        }
        let run = self.run();
        if let Some(coming) = run.get(AHEAD) {
            coming.prefetch();
        }
        let (head, left) = (run.first().ok_or_else(Stop::ill_typed)?.clone(), run.len() - 1);
        Ok((head, self.narrowed(1, left)))
    }

    /// Part of a slice.
    #[inline(always)]
    fn narrowed(mut self, skip: usize, length: usize) -> Self {
        if length == 0 {
            return Self::EMPTY;
        }
        if let Some([_, start, own]) = self.unique_slots() {
            (*start, *own) = (Self::count(number(start) + skip), Self::count(length));
        } else if let [buffer, start, _] = self.slots() {
            return Self::of(
                Kind::SLICE,
                [buffer.clone(), Self::count(number(start) + skip), Self::count(length)],
            );
        }
        self
    }

    /// What is left of a settled list after up to `count` cells, and how many it did not have.
    fn after_cells(&self, mut count: usize) -> (&Self, usize) {
        let mut rest = self;
        while count > 0 && rest.kind() == Some(Kind::CONS) {
            (rest, count) = (&rest.slots()[1], count - 1);
        }
        (rest, count)
    }

    /// Up to `count` items, from `start` on.
    pub fn sublist(&self, start: usize, count: usize) -> Result<Self> {
        let available = self.items()?.len().saturating_sub(start);
        let (rest, skip) = self.settled()?.after_cells(start);
        match (rest.kind(), count.min(available)) {
            (Some(Kind::CONS), count) if count == available => Ok(rest.clone()),
            (Some(Kind::CONS), count) => Self::list(rest.items()?.take(count).cloned()),
            (_, count) => Ok(rest.clone().narrowed(skip, count)),
        }
    }

    /// Makes indexing constant time on average, by turning cells into a slice once walking has cost as much.
    ///
    /// # Safety
    /// Nothing may be borrowed from any list.
    pub unsafe fn prepare_to_index(&self, index: usize) -> Result<()> {
        let list = self.settled()?;
        if index < 8 || index >= list.length() || list.kind() != Some(Kind::CONS) {
            return Ok(());
        }
        CELLS_WALKED.set(CELLS_WALKED.get() + index - list.after_cells(index).1);
        if CELLS_WALKED.get() > 4 * list.length()
            && let Some([buffer, start, length]) = Self::list(list.items()?.cloned())?.unique_slots()
        {
            CELLS_WALKED.set(0);
            // SAFETY: the caller holds no borrows, and those above have ended.
            unsafe { list.become_shared(Kind::SLICE, [buffer, start, length].map(std::mem::take)) };
        }
        Ok(())
    }

    pub fn item(&self, index: usize) -> Result<Option<&Self>> {
        let (rest, skip) = self.settled()?.after_cells(index);
        Ok(if rest.kind() == Some(Kind::CONS) { rest.slots().first() } else { rest.run().get(skip) })
    }

    /// `self` and then `more`. Leaves them as they were only if it fails.
    pub fn append_list(&mut self, more: &mut Self) -> Result<Self> {
        self.settle()?;
        let (left, right) = (self.items()?, more.items()?);
        if right.len() == 0 {
            return Ok(std::mem::take(self));
        }
        // Sharing the longer right side keeps `[x] + list` cheap too.
        if left.len() * 2 < right.len() {
            super::memory::check(32 * left.len())?;
            let left: Vec<_> = left.collect();
            return Ok(left
                .into_iter()
                .rfold(more.settled()?.clone(), |tail, head| Self::cons(head.clone(), tail)));
        }
        match more.unique_run() {
            Some(items) => self.extend(items.iter_mut().map(std::mem::take)),
            None => self.extend(more.items()?.cloned()),
        }
    }

    /// Adds to the end of a settled list.
    #[inline(always)]
    pub fn push(&mut self, item: Self) -> Result<()> {
        if self.kind() == Some(Kind::SLICE)
            && let Some([buffer, start, length]) = self.unique_slots()
            && number(start) + number(length) == buffer.buffer_items().len()
            && buffer.buffer_room() > 0
            && buffer.is_unique()
        {
            buffer.buffer_push(item);
            *length = Self::count(number(length) + 1);
        } else {
            *self = self.extend(std::iter::once(item))?;
        }
        Ok(())
    }

    /// Like `append_list`, for a settled list and at least one more item.
    #[inline(never)]
    fn extend(&mut self, more: impl ExactSizeIterator<Item = Self>) -> Result<Self> {
        let (length, added) = (self.length(), more.len());
        if let (Some(Kind::SLICE), [buffer, start, _]) = (self.kind(), self.slots())
            && number(start) + length == buffer.buffer_items().len()
            && added <= buffer.buffer_room()
        {
            let is_shared = !self.is_unique() || !buffer.is_unique();
            more.for_each(|item| {
                if is_shared && cycles::may_lead_to_buffer(&item) {
                    cycles::suspect(buffer);
                }
                buffer.buffer_push(item);
            });
            return Ok(std::mem::take(self).narrowed(0, length + added));
        }
        let mut list = ListBuilder::with_room((2 * length + added).max(4))?;
        list.append(std::mem::take(self))?;
        more.for_each(|item| list.push(item));
        Ok(list.finish())
    }
}

/// Makes a list whose greatest length is known.
pub struct ListBuilder(Value);

impl ListBuilder {
    #[inline]
    pub fn with_room(room: usize) -> Result<Self> {
        Ok(Self(if room == 0 { Value::EMPTY } else { Value::buffer(room)? }))
    }

    #[inline]
    pub fn push(&mut self, item: Value) {
        self.0.buffer_push(item);
    }

    /// Items that no other list can see are moved, and so need not be fetched from memory to be counted.
    #[inline]
    pub fn append(&mut self, mut list: Value) -> Result<()> {
        match list.unique_run() {
            Some(items) => items.iter_mut().for_each(|item| self.push(std::mem::take(item))),
            None => list.items()?.for_each(|item| self.push(item.clone())),
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Value {
        match self.0.buffer_items().len() {
            0 => Value::EMPTY,
            length => Value::of(Kind::SLICE, [self.0, Value::count(0), Value::count(length)]),
        }
    }
}

#[derive(Clone)]
pub struct Items<'a> {
    cells: &'a Value,
    /// Takes over when the cells end in a slice.
    run: std::slice::Iter<'a, Value>,
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a Value;

    #[inline]
    fn next(&mut self) -> Option<&'a Value> {
        if let Some(item) = self.run.next() {
            if let Some(coming) = self.run.as_slice().get(AHEAD) {
                coming.prefetch();
            }
            return Some(item);
        }
        if let Some((head, tail)) = self.cells.as_cell() {
            self.cells = tail;
            return Some(head);
        }
        // A slice's length is a small integer, and so serves as an empty list.
        let end = self.cells.slots().get(LENGTH)?;
        self.run = std::mem::replace(&mut self.cells, end).run().iter();
        self.run.next()
    }

    /// As a loop over the cells and then one over the slice.
    #[inline]
    fn fold<T, F: FnMut(T, &'a Value) -> T>(mut self, mut total: T, mut step: F) -> T {
        while let Some((head, tail)) = self.cells.as_cell() {
            (total, self.cells) = (step(total, head), tail);
        }
        (if self.run.len() > 0 { self.run } else { self.cells.run().iter() }).fold(total, step)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.run.len() + self.cells.length();
        (length, Some(length))
    }
}

impl ExactSizeIterator for Items<'_> {}
