//! gzip on every processor. Each block is a gzip member of its own, which any reader takes as one stream.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

const BLOCK: usize = 2 << 20;
const MOST_THREADS: usize = 16;

/// It must be flushed at the end.
pub struct ParallelGzip<W> {
    out: W,
    waiting: Vec<u8>,
    threads: usize,
}

impl<W: Write> ParallelGzip<W> {
    pub fn new(out: W) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Self { out, waiting: Vec::new(), threads }
    }
}

fn compress(block: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(block)?;
    encoder.finish()
}

impl<W: Write> Write for ParallelGzip<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.waiting.len() == self.threads * BLOCK {
            self.flush()?;
        }
        let count = bytes.len().min(self.threads * BLOCK - self.waiting.len());
        self.waiting.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        std::thread::scope(|scope| {
            let start = |block| std::thread::Builder::new().spawn_scoped(scope, move || compress(block));
            for thread in self.waiting.chunks(BLOCK).map(start).collect::<io::Result<Vec<_>>>()? {
                self.out.write_all(&thread.join().map_err(|_| io::Error::other("compression failed"))??)?;
            }
            io::Result::Ok(())
        })?;
        self.waiting.clear();
        self.out.flush()
    }
}
