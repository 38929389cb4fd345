//! The memory behind values. Their unsafe code is here and in `blocks`, behind an interface that is safe even
//! if the type checker is wrong, apart from the three `unsafe fn`s that it exports.
//!
//! An object is a [`Header`] and then either slots that hold values, or, for the two growable kinds,
//! an [`Extent`] and a run of items. A growable object never moves and never changes an item that it
//! has while it is shared: it only gains items in its spare room. That is why it may grow meanwhile.

use std::mem::ManuallyDrop;
use std::ptr;

use super::blocks::{self, WORD};
use super::{Result, cycles, memory};

/// An odd address is a small integer. An even one points to a live object and owns one count of it.
#[repr(transparent)]
pub struct Value(*mut Header);

#[repr(C, align(8))]
struct Header {
    /// It cannot overflow: that many references would need more memory than a run may have.
    count: u32,
    kind: Kind,
    slots: u16,
}

/// Two words, so that a text of up to 16 bytes takes half a cache line.
#[repr(C)]
struct Extent {
    header: Header,
    /// The items of a buffer, or the bytes of a text.
    used: u32,
    room: Room,
}

/// How many words follow an extent, and a flag in the top bit.
#[derive(Clone, Copy)]
struct Room(u32);

impl Room {
    /// A text may hold more than ASCII, or `cycles` knows of a buffer.
    const FLAG: u32 = 1 << 31;

    #[inline(always)]
    fn words(self) -> usize {
        (self.0 & !Self::FLAG) as usize
    }

    #[inline(always)]
    fn bytes(self) -> usize {
        self.words() * WORD
    }

    #[inline(always)]
    fn is_flagged(self) -> bool {
        self.0 & Self::FLAG != 0
    }

    #[inline(always)]
    fn flagged_if(self, condition: bool) -> Self {
        Self(self.0 | if condition { Self::FLAG } else { 0 })
    }
}

/// What an object is. Below `RECORD`, it is the tag of a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(pub u16);

impl Kind {
    /// Also `Some`, `Ok`, and every other first variant.
    pub const TUPLE: Self = Self(0);
    pub const ERR: Self = Self(1);
    /// The fields in order of name, then the list of those names.
    pub const RECORD: Self = Self(0x4000);
    /// A function's number, then the arguments that it already has.
    pub const CLOSURE: Self = Self(0x4001);
    pub const CONS: Self = Self(0x4002);
    pub const SLICE: Self = Self(0x4003);
    pub const DICT: Self = Self(0x4004);
    pub const WIDE: Self = Self(0x4005);
    pub const TEXT_VIEW: Self = Self(0x4006);
    pub const PENDING: Self = Self(0x4007);
    pub const FINISHED: Self = Self(0x4008);
    pub const BUFFER: Self = Self(0x4009);
    pub const TEXT: Self = Self(0x400a);
}

/// How many items ahead of a walk through a list to `prefetch`.
pub const AHEAD: usize = 16;

impl Value {
    /// The top bit of `value` is lost.
    #[inline]
    pub const fn small(value: i64) -> Self {
        Self(ptr::without_provenance_mut(((value << 1) | 1) as usize))
    }

    #[inline]
    pub fn as_small(&self) -> Option<i64> {
        (self.0.addr() & 1 == 1).then_some(self.0.addr() as i64 >> 1)
    }

    /// Equal for one small integer or one object.
    #[inline]
    pub fn identity(&self) -> usize {
        self.0.addr()
    }

    #[inline]
    fn header(&self) -> Option<*mut Header> {
        (self.0.addr() & 1 == 0).then_some(self.0)
    }

    #[inline]
    pub fn kind(&self) -> Option<Kind> {
        // SAFETY: the object is alive.
        self.header().map(|header| unsafe { (*header).kind })
    }

    #[inline]
    pub fn references(&self) -> u32 {
        // SAFETY: the object is alive.
        self.header().map_or(0, |header| unsafe { (*header).count })
    }

    /// Starts to fetch the object into the processor's cache, for a use that is coming.
    #[inline(always)]
    pub fn prefetch(&self) {
        self.prefetch_word(0);
    }

    /// The same for one of its slots. It does not wait for the header, so the slot need not exist.
    #[inline(always)]
    pub fn prefetch_slot(&self, slot: usize) {
        self.prefetch_word(1 + slot);
    }

    #[inline(always)]
    fn prefetch_word(&self, _word: usize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(header) = self.header() {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: it is only a hint, for any address, and every x86-64 has it.
            unsafe { _mm_prefetch(header.wrapping_add(_word).cast(), _MM_HINT_T0) };
        }
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        self.references() == 1
    }

    #[inline]
    pub fn block(kind: Kind, slots: u16, mut fill: impl FnMut(usize) -> Self) -> Self {
        assert!(kind < Kind::BUFFER);
        let header = blocks::allocate(WORD * (1 + usize::from(slots))).cast::<Header>();
        // SAFETY: there is room for the header and the slots. If `fill` panics the object only leaks.
        unsafe {
            header.write(Header { count: 1, kind, slots });
            (0..usize::from(slots)).for_each(|at| header.add(1).cast::<Self>().add(at).write(fill(at)));
        }
        Self(header)
    }

    #[inline]
    pub fn slots(&self) -> &[Self] {
        // SAFETY: that many values follow the header, and they change only through a unique owner.
        self.header()
            .map_or(&[], |it| unsafe { std::slice::from_raw_parts(it.add(1).cast(), (*it).slots.into()) })
    }

    /// The slots, if nothing else can see them.
    #[inline]
    pub fn unique_slots(&mut self) -> Option<&mut [Self]> {
        // SAFETY: as for `slots`; and this is the only reference, borrowed exclusively.
        self.is_unique()
            .then(|| unsafe { std::slice::from_raw_parts_mut(self.0.add(1).cast(), (*self.0).slots.into()) })
    }

    /// The slots, after copying the object if it is shared.
    #[inline(always)]
    pub fn own_slots(&mut self) -> &mut [Self] {
        if !self.is_unique() {
            *self = self.copied();
        }
        self.unique_slots().unwrap_or_default()
    }

    fn copied(&self) -> Self {
        let slots = self.slots();
        self.kind().map_or(Self::UNIT, |kind| Self::block(kind, slots.len() as u16, |at| slots[at].clone()))
    }

    /// Changes an object for all who share it, to another form of the same value.
    ///
    /// # Safety
    /// Nothing may be borrowed from its slots, or from what they lead to, through any reference.
    pub unsafe fn become_shared<const N: usize>(&self, kind: Kind, slots: [Self; N]) {
        assert!(kind < Kind::BUFFER && N > 0 && self.slots().len() == N);
        // SAFETY: the object has exactly these slots, and the caller promises that nobody reads them.
        drop(unsafe {
            (*self.0).kind = kind;
            self.0.add(1).cast::<[Self; N]>().replace(slots)
        });
    }

    #[inline(always)]
    fn growable(kind: Kind, words: usize) -> Result<Self> {
        let bytes = words.saturating_mul(WORD).saturating_add(size_of::<Extent>());
        memory::check(bytes)?;
        // The limit on memory keeps it so, and then `used` cannot overflow either.
        assert!(words <= u32::MAX as usize / WORD);
        let object = blocks::allocate(bytes).cast::<Extent>();
        let header = Header { count: 1, kind, slots: 0 };
        // SAFETY: there is room for an extent.
        unsafe { object.write(Extent { header, used: 0, room: Room(words as u32) }) };
        Ok(Self(object.cast()))
    }

    #[inline]
    fn extent(&self, kind: Kind) -> Option<*mut Extent> {
        (self.kind() == Some(kind)).then_some(self.0.cast())
    }

    /// An empty run of values.
    #[inline(always)]
    pub fn buffer(capacity: usize) -> Result<Self> {
        Self::growable(Kind::BUFFER, capacity)
    }

    #[inline]
    pub fn buffer_items(&self) -> &[Self] {
        // SAFETY: the first `used` items are written, and change only through a unique owner.
        self.extent(Kind::BUFFER)
            .map_or(&[], |it| unsafe { std::slice::from_raw_parts(it.add(1).cast(), (*it).used as usize) })
    }

    /// The items, if nothing else can see them.
    #[inline(always)]
    pub fn unique_buffer_items(&mut self) -> Option<&mut [Self]> {
        let extent = self.extent(Kind::BUFFER).filter(|_| self.is_unique())?;
        // SAFETY: the first `used` items are written. This is the only reference, borrowed exclusively, unless
        // `cycles` has a weak one.
        unsafe {
            let items = || std::slice::from_raw_parts_mut(extent.add(1).cast(), (*extent).used as usize);
            (!(*extent).room.is_flagged()).then(items)
        }
    }

    #[inline]
    pub fn buffer_room(&self) -> usize {
        // SAFETY: the object is alive.
        self.extent(Kind::BUFFER).map_or(0, |it| unsafe { (*it).room.words() - (*it).used as usize })
    }

    #[inline(always)]
    pub fn buffer_push(&self, item: Self) {
        assert!(self.buffer_room() > 0);
        let extent = self.0.cast::<Extent>();
        // SAFETY: the place is inside the buffer, and past every item that can have been borrowed.
        unsafe {
            extent.add(1).cast::<Self>().add((*extent).used as usize).write(item);
            (*extent).used += 1;
        }
    }

    /// Gives something only the first time. `cycles::forget` is called when the buffer is freed.
    #[inline]
    pub fn mark_suspect(&self) -> Option<WeakBuffer> {
        let extent = self.extent(Kind::BUFFER)?;
        // SAFETY: the object is alive, and no Rust reference covers its extent.
        let before = unsafe { (&raw mut (*extent).room).replace((*extent).room.flagged_if(true)) };
        (!before.is_flagged()).then_some(WeakBuffer(self.0))
    }

    /// Drops a buffer's items.
    ///
    /// # Safety
    /// Nothing may be borrowed from them.
    pub unsafe fn buffer_clear(&self) {
        let Some(extent) = self.extent(Kind::BUFFER) else { return };
        // SAFETY: the items are written, and no longer count as the buffer's once `used` is 0.
        unsafe {
            let used = (&raw mut (*extent).used).replace(0) as usize;
            ptr::slice_from_raw_parts_mut(extent.add(1).cast::<Self>(), used).drop_in_place();
        }
    }

    /// An empty text with room for `capacity` bytes.
    #[inline]
    pub fn text_with_room(capacity: usize) -> Result<Self> {
        Self::growable(Kind::TEXT, capacity.div_ceil(WORD))
    }

    /// All that a text object holds, and whether that is known to be ASCII.
    #[inline(always)]
    pub fn stored_text(&self) -> Option<(&str, bool)> {
        // SAFETY: the first `used` bytes are whole `str`s end to end, and change only through a unique owner.
        self.extent(Kind::TEXT).map(|it| unsafe {
            let bytes = std::slice::from_raw_parts(it.add(1).cast(), (*it).used as usize);
            (std::str::from_utf8_unchecked(bytes), !(*it).room.is_flagged())
        })
    }

    /// Whether this is a text that holds exactly `used` bytes, with room for `wanted` in all.
    #[inline]
    pub fn text_has_room(&self, used: usize, wanted: usize) -> bool {
        // SAFETY: the object is alive.
        self.extent(Kind::TEXT)
            .is_some_and(|it| unsafe { (*it).used as usize == used && wanted <= (*it).room.bytes() })
    }

    /// Writes into a text's spare room, which must be enough. `is_ascii` spares a search, when it is known.
    #[inline(always)]
    pub fn text_write(&self, part: &str, is_ascii: bool) {
        let Some(extent) = self.extent(Kind::TEXT) else { return };
        // SAFETY: the bytes written are inside the object, and past all that can have been borrowed.
        unsafe {
            assert!(part.len() <= (*extent).room.bytes() - (*extent).used as usize);
            copy_bytes(part.as_bytes(), extent.add(1).cast::<u8>().add((*extent).used as usize));
            (*extent).used += part.len() as u32;
            (*extent).room = (*extent).room.flagged_if(!is_ascii && !part.is_ascii());
        }
    }

    /// The same for `first`, and then each of `more` after `separator`. They are strings, and must be finished.
    #[inline(always)]
    pub fn text_push(&self, first: &Self, separator: Option<&Self>, more: &[Self]) {
        let Some(extent) = self.extent(Kind::TEXT) else { return };
        // SAFETY: each write lies inside the object, and past all that can have been borrowed. Of a short string's
        // word, only the bytes of the string become part of the text.
        unsafe {
            let (start, capacity) = (extent.add(1).cast::<u8>(), (*extent).room.bytes());
            let (mut used, mut is_ascii) = ((*extent).used as usize, true);
            macro_rules! push {
                ($part:expr) => {
                    match $part.small_text() {
                        Some(short) if capacity - used >= WORD => {
                            start.add(used).cast::<usize>().write_unaligned($part.identity() >> 8);
                            used += short.len();
                        }
                        _ => {
                            let (part, is_plain) = $part.text_and_ascii().unwrap_or(("", true));
                            assert!(part.len() <= capacity - used);
                            copy_bytes(part.as_bytes(), start.add(used));
                            used += part.len();
                            is_ascii &= is_plain || part.is_ascii();
                        }
                    }
                };
            }
            push!(first);
            for part in more {
                if let Some(separator) = separator {
                    push!(separator);
                }
                push!(part);
            }
            ((*extent).used, (*extent).room) = (used as u32, (*extent).room.flagged_if(!is_ascii));
        }
    }

    /// Changes each byte of a text that nothing else can see, and that is ASCII. It stays so.
    #[inline(always)]
    pub fn text_map_ascii(&mut self, change: impl Fn(u8) -> u8) {
        let Some(extent) = self.extent(Kind::TEXT).filter(|_| self.is_unique()) else { return };
        // SAFETY: this is the only reference, borrowed exclusively, and any ASCII is UTF-8.
        unsafe {
            assert!(!(*extent).room.is_flagged());
            let bytes = std::slice::from_raw_parts_mut(extent.add(1).cast::<u8>(), (*extent).used as usize);
            bytes.iter_mut().for_each(|byte| *byte = change(*byte) & 0x7f);
        }
    }

    /// The text that a small integer spells: its length, then up to seven ASCII bytes.
    #[inline]
    pub fn small_text(&self) -> Option<&str> {
        const { assert!(cfg!(target_endian = "little") && WORD == 8) };
        let word = self.0.addr();
        // SAFETY: the bytes are this value's own word, and the mask has shown them to be ASCII.
        (word & 0x8080_8080_8080_80f1 == 1).then(|| unsafe {
            let bytes = std::slice::from_raw_parts(ptr::from_ref(self).cast::<u8>().add(1), (word >> 1) & 7);
            std::str::from_utf8_unchecked(bytes)
        })
    }
}

/// Points to a buffer, and owns no count of it.
pub struct WeakBuffer(*mut Header);

impl WeakBuffer {
    /// # Safety
    /// The buffer must not have been freed.
    pub unsafe fn upgrade(&self) -> Value {
        Value::clone(&ManuallyDrop::new(Value(self.0)))
    }
}

/// musl's `memcpy` takes longer to start than a short string takes to copy.
#[inline(always)]
unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
    /// Copies between `N` and `2 * N` bytes as the first `N` and the last `N`.
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: &[u8], to: *mut u8) {
        // SAFETY: both runs lie within the length of `from`.
        [0, from.len() - N]
            .into_iter()
            .for_each(|at| unsafe { ptr::copy_nonoverlapping(from.as_ptr().add(at), to.add(at), N) });
    }
    // SAFETY: the caller gives room for all of `from`.
    unsafe {
        match from.len() {
            length @ 16.. => match length {
                ..32 => ends::<16>(from, to),
                32..=64 => ends::<32>(from, to),
                _ => ptr::copy_nonoverlapping(from.as_ptr(), to, length),
            },
            8.. => ends::<8>(from, to),
            4.. => ends::<4>(from, to),
            2.. => ends::<2>(from, to),
            1 => ends::<1>(from, to),
            0 => {}
        }
    }
}

impl Default for Value {
    #[inline]
    fn default() -> Self {
        Self::UNIT
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        if let Some(header) = self.header() {
            // SAFETY: the object is alive, and no Rust reference covers its header.
            unsafe { (*header).count += 1 };
        }
        Self(self.0)
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this value owns one count, and gives it up.
        unsafe {
            if let Some(header) = self.header()
                && release(header)
            {
                free_last(header);
            }
        }
    }
}

/// Gives up one count. True if it was the last.
#[inline]
unsafe fn release(header: *mut Header) -> bool {
    // SAFETY: the caller owned a count, so the object is alive.
    unsafe {
        (*header).count -= 1;
        (*header).count == 0
    }
}

/// Freeing is not rare, but calling it so, and promising not to unwind, lets the interpreter keep its
/// state in registers across every drop.
#[cold]
#[inline(never)]
unsafe extern "C" fn free_last(header: *mut Header) {
    // SAFETY: the caller's promise is the same.
    unsafe {
        // Most objects take no other with them. This function deals with those, and has no state to save for it.
        match (*header).kind {
            Kind::TEXT => free_growable(header),
            Kind::BUFFER => free_parent(header, 0),
            _ => {
                let slots = usize::from((*header).slots);
                for slot in (0..slots).map(|at| header.add(1).cast::<Value>().add(at)) {
                    let Some(child) = (*slot).header() else { continue };
                    if (*child).count == 1 {
                        return free_parent(header, 0);
                    }
                    (*child).count -= 1;
                    slot.write(Value::UNIT);
                }
                blocks::free(header.cast(), WORD * (1 + slots));
            }
        }
    }
}

#[inline(always)]
unsafe fn free_growable(object: *mut Header) {
    // SAFETY: nothing else can reach it, and its size is worked out as it was when it was allocated.
    unsafe { blocks::free(object.cast(), size_of::<Extent>() + (*object.cast::<Extent>()).room.bytes()) }
}

/// Data can be deeper than any stack, so past some depth a list of what is left to do takes over from recursion.
#[inline(never)]
unsafe extern "C" fn free_parent(header: *mut Header, depth: u32) {
    const DEEPEST: u32 = 32;
    // SAFETY: as in `free_last`, and `free` gives only children that have no references left.
    unsafe {
        if depth < DEEPEST { free(header, |child| free_parent(child, depth + 1)) } else { free_deep(header) }
    }
}

#[cold]
#[inline(never)]
unsafe extern "C" fn free_deep(header: *mut Header) {
    let mut later = vec![header];
    while let Some(object) = later.pop() {
        // SAFETY: as in `free_parent`.
        unsafe { free(object, |child| later.push(child)) };
    }
}

/// Frees an object that is no text, and has no references left. Of the children that only it kept, it frees the
/// texts, goes on to the last of the rest, and gives each of the others to `free_other`.
#[inline(always)]
unsafe fn free(first: *mut Header, mut free_other: impl FnMut(*mut Header)) {
    let mut next = Some(first);
    while let Some(object) = next.take() {
        // SAFETY: nothing else can reach the object. It owns a count of each child, and its size is
        // worked out as it was when it was allocated.
        unsafe {
            let mut let_go = |child: &Value| {
                let Some(child) = child.header() else { return };
                if !release(child) {
                    return;
                }
                if (*child).kind == Kind::TEXT {
                    free_growable(child);
                } else if let Some(other) = next.replace(child) {
                    free_other(other);
                }
            };
            let value = ManuallyDrop::new(Value(object));
            if let Some(extent) = value.extent(Kind::BUFFER) {
                if (*extent).room.is_flagged() {
                    cycles::forget(object.addr());
                }
                let items = value.buffer_items();
                for (at, item) in items.iter().enumerate() {
                    items.get(at + AHEAD).inspect(|coming| coming.prefetch());
                    let_go(item);
                }
                free_growable(object);
            } else {
                let slots = value.slots();
                // The values of a large dictionary lie all over memory, and are best waited for together.
                if slots.len() > 8 {
                    slots.iter().for_each(Value::prefetch);
                    slots.iter().filter_map(|slot| slot.slots().first()).for_each(Value::prefetch);
                }
                slots.iter().for_each(let_go);
                blocks::free(object.cast(), WORD * (1 + slots.len()));
            }
        }
    }
}
