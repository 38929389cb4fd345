//! Memory for objects. Most are small and short-lived, so a few freed blocks of each small size are kept for the next
//! ones. That takes a fifth of the instructions that a call of the allocator does.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr;

use super::memory;

pub const WORD: usize = 8;
/// The sizes that have spares, in words, are below this.
const SIZES: usize = 16;
const MOST_SPARES: usize = 15;

struct Spares {
    count: Cell<usize>,
    blocks: [Cell<*mut u8>; MOST_SPARES],
}

thread_local! {
    /// By size in words.
    static SPARES: [Spares; SIZES] = const {
        [const { Spares { count: Cell::new(0), blocks: [const { Cell::new(ptr::null_mut()) }; MOST_SPARES] } }; SIZES]
    };
}

#[inline(always)]
fn words(bytes: usize) -> usize {
    bytes.div_ceil(WORD)
}

#[inline(always)]
fn layout(words: usize) -> Layout {
    // SAFETY: a word is a power of two, and no object has more than 2^33 words.
    unsafe { Layout::from_size_align_unchecked(words * WORD, WORD) }
}

#[inline(always)]
fn take_spare(words: usize) -> Option<*mut u8> {
    SPARES.with(|all| {
        let spares = all.get(words)?;
        let last = spares.count.get().wrapping_sub(1);
        let block = spares.blocks.get(last)?.get();
        spares.count.set(last);
        Some(block)
    })
}

#[inline(always)]
fn keep_spare(block: *mut u8, words: usize) -> Option<()> {
    SPARES.with(|all| {
        let spares = all.get(words)?;
        spares.blocks.get(spares.count.get())?.set(block);
        spares.count.set(spares.count.get() + 1);
        Some(())
    })
}

/// Room for an object of at least one word.
#[inline(always)]
pub fn allocate(bytes: usize) -> *mut u8 {
    debug_assert!(bytes > 0);
    memory::charge(bytes as isize);
    take_spare(words(bytes)).unwrap_or_else(|| {
        // SAFETY: every object has a header, so the size is not zero.
        let block = unsafe { alloc(layout(words(bytes))) };
        if block.is_null() { handle_alloc_error(layout(words(bytes))) } else { block }
    })
}

/// # Safety
/// `block` must be from `allocate(bytes)`, and never be used again.
#[inline(always)]
pub unsafe fn free(block: *mut u8, bytes: usize) {
    memory::charge(-(bytes as isize));
    if keep_spare(block, words(bytes)).is_none() {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(block, layout(words(bytes))) };
    }
}

/// For when a machine ends, since its thread may end too.
pub fn release_spares() {
    for words in 0..SIZES {
        while let Some(block) = take_spare(words) {
            // SAFETY: each spare was allocated with the layout of its size, and nothing else has it.
            unsafe { dealloc(block, layout(words)) };
        }
    }
}
