//! Runs work that may wait for the network on a thread of its own, so that a signal need not wait with it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rex_image::Images;

const BETWEEN_REPORTS: Duration = Duration::from_secs(3);

/// How far a transfer has come, in bytes.
#[derive(Default)]
pub struct Meter {
    done: AtomicU64,
    total: AtomicU64,
}

impl Meter {
    pub fn expect(&self, bytes: u64) {
        self.total.fetch_add(bytes, Ordering::Relaxed);
    }

    /// A reader that counts what passes through it.
    pub fn watch<R: Read>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, meter: self }
    }

    fn describe(&self) -> Option<String> {
        let [done, total] =
            [&self.done, &self.total].map(|it| it.load(Ordering::Relaxed).div_ceil(1_000_000));
        (total > 0).then(|| format!("{} of {total} MB", done.min(total)))
    }
}

pub struct Metered<'a, R> {
    reader: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader
            .read(buffer)
            .inspect(|&count| _ = self.meter.done.fetch_add(count as u64, Ordering::Relaxed))
    }
}

/// Shows the meter every few seconds. Cancelled work is abandoned, so it must make no file that has a name.
pub fn in_background<T: Send + 'static>(
    images: &Images,
    work: impl FnOnce(&Meter) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = channel();
    let meter = Arc::new(Meter::default());
    let shared = meter.clone();
    std::thread::Builder::new().spawn(move || _ = sender.send(work(&shared)))?;
    let mut reported = Instant::now();
    while !images.cancel.is_cancelled() {
        match receiver.recv_timeout(Duration::from_millis(100)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Some(text) = meter.describe().filter(|_| reported.elapsed() >= BETWEEN_REPORTS) {
            (images.progress)(&text);
            reported = Instant::now();
        }
    }
    Err(io::Error::other("interrupted"))
}
