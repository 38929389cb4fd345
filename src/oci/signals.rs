//! Ctrl-C, SIGTERM and SIGHUP: the process exits with 128 + N, as soon as nothing holds it back.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use rex_store::Store;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level;

use crate::lock;
use crate::pipes::Latch;

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static HOLDS: AtomicUsize = AtomicUsize::new(0);
static STORES: Mutex<Vec<Store>> = Mutex::new(Vec::new());
static LATCH: OnceLock<Latch> = OnceLock::new();

/// Takes over the three signals, after which every [`Runtime`](crate::Runtime) answers them by removing
/// its containers. It starts no thread. An embedder with its own handlers calls `Runtime::finish` instead.
pub fn install() -> io::Result<()> {
    if LATCH.set(Latch::new()?).is_err() {
        return Ok(());
    }
    // `nohup` asks for SIGHUP to be ignored.
    for signal in
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(SIGHUP))
    {
        // SAFETY: the handler uses only atomics, `write` and `_exit`, which are async-signal-safe.
        unsafe { low_level::register(signal, move || receive(signal)) }?;
    }
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

fn receive(signal: i32) {
    let _ = RECEIVED.compare_exchange(0, signal, SeqCst, SeqCst);
    if let Some(latch) = LATCH.get() {
        latch.release();
    }
    if HOLDS.load(SeqCst) == 0 {
        exit_if_received();
    }
}

/// The signal that is ending this process.
pub fn received() -> Option<i32> {
    Some(RECEIVED.load(SeqCst)).filter(|&signal| signal != 0)
}

/// Waits for one of the signals.
pub async fn wait() {
    match descriptor().map(smol::Async::new) {
        // The descriptor is duplicated because the reactor takes each one only once.
        Some(Ok(latch)) => drop(latch.readable().await),
        _ => std::future::pending().await,
    }
}

fn descriptor() -> Option<std::os::fd::OwnedFd> {
    latch()?.try_clone_to_owned().ok()
}

/// Becomes readable when a signal arrives.
pub(crate) fn latch() -> Option<BorrowedFd<'static>> {
    LATCH.get().map(Latch::as_fd)
}

/// Once a signal has come, nothing will drop the store, so the last hold tidies it instead.
pub(crate) fn tidy_if_ending(store: Store) {
    if received().is_some() {
        lock(&STORES).push(store);
    }
}

fn exit_if_received() {
    if let Some(signal) = received() {
        low_level::exit(128 + signal);
    }
}

/// Keeps a signal from ending the process while there is something to clean up. The holder watches
/// [`received`] or [`wait`]; dropping the last hold after a signal exits.
#[derive(Debug)]
pub struct Hold(());

#[must_use]
pub fn hold() -> Hold {
    HOLDS.fetch_add(1, SeqCst);
    Hold(())
}

impl Drop for Hold {
    fn drop(&mut self) {
        if HOLDS.fetch_sub(1, SeqCst) == 1 && received().is_some() {
            lock(&STORES).drain(..).for_each(Store::abandon);
            exit_if_received();
        }
    }
}
