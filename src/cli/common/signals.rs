//! Ctrl-C, SIGTERM and SIGHUP. The process exits at once with 128 + N, unless it is doing work that must tidy
//! up. Then that work is cancelled, and the command ends by returning.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::thread;

use rex_job::{Cancel, lock};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level;

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
/// Wakes the thread that cancels the token, which a handler may not do itself.
static ALARM: OnceLock<UnixStream> = OnceLock::new();
static TOKEN: OnceLock<Cancel> = OnceLock::new();

/// Takes over the three signals. It starts no thread.
pub fn install() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // `nohup` asks for SIGHUP to be ignored.
        if signal != SIGHUP || !is_ignored(SIGHUP) {
            // SAFETY: the handler uses only atomics, `write` and `_exit`, which are async-signal-safe.
            unsafe { low_level::register(signal, move || receive(signal)) }?;
        }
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
    let is_first = RECEIVED.compare_exchange(0, signal, SeqCst, SeqCst).is_ok();
    match ALARM.get() {
        Some(mut alarm) if DEFERRALS.load(SeqCst) > 0 => {
            _ = io::Write::write(&mut alarm, &[0][..usize::from(is_first)])
        }
        _ => low_level::exit(128 + signal),
    }
}

/// What a signal cancels, while it is deferred.
pub fn token() -> &'static Cancel {
    TOKEN.get_or_init(Cancel::default)
}

/// What the process must exit with, if a signal has come.
pub fn exit_status() -> Option<u8> {
    Some(RECEIVED.load(SeqCst) as u8).filter(|&signal| signal != 0).map(|signal| 128 + signal)
}

/// Whether the process is being ended by something other than Ctrl-C, such as a login that has dropped.
pub fn is_ended_from_outside() -> bool {
    matches!(RECEIVED.load(SeqCst), SIGHUP | SIGTERM)
}

/// While it lives, a signal cancels [`token`] in place of ending the process.
pub struct Deferral(());

pub fn defer() -> io::Result<Deferral> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&STARTING);
    if ALARM.get().is_none() {
        let (alarm, mut listener) = UnixStream::pair()?;
        let listen = move || {
            if listener.read_exact(&mut [0]).is_ok() {
                token().cancel();
            }
        };
        thread::Builder::new().name("signals".into()).spawn(listen).map_err(rex_process::no_thread)?;
        ALARM.get_or_init(|| alarm);
    }
    DEFERRALS.fetch_add(1, SeqCst);
    Ok(Deferral(()))
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, SeqCst);
    }
}
