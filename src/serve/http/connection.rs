//! One client's socket, and how long that client may keep the server waiting.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Shutdown, TcpStream};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use rex_job::{Cancel, lock};
use smol::Async;
use smol::io::{AsyncRead, AsyncWrite};

use crate::limits::{PATIENCE, TIME_PER_BYTE};

pub struct Connection {
    socket: Async<TcpStream>,
    /// The server's address, as this client reached it.
    pub address: Option<IpAddr>,
    /// Ends the work on its requests, which cancels the runs that they wait for.
    pub dropped: Cancel,
    patience: Mutex<Patience>,
}

/// Only time spent waiting for the client counts, and not the server's own work.
struct Patience {
    left: Duration,
    waiting_since: Option<Instant>,
}

impl Patience {
    const FULL: Self = Self { left: PATIENCE, waiting_since: None };
}

impl Connection {
    pub fn new(socket: Async<TcpStream>, dropped: Cancel) -> Arc<Self> {
        let _ = socket.get_ref().set_nodelay(true);
        let address = socket.get_ref().local_addr().ok().map(|address| address.ip().to_canonical());
        Arc::new(Self { socket, address, dropped, patience: Patience::FULL.into() })
    }

    pub fn renew_patience(&self) {
        *lock(&self.patience) = Patience::FULL;
    }

    /// Drops a client that is too slow, or that has left while the server works for it.
    pub fn drop_if_stalled(&self) {
        let Patience { left, waiting_since } = *lock(&self.patience);
        let is_stalled = match waiting_since {
            Some(since) => since.elapsed() > left,
            None => match self.socket.get_ref().peek(&mut [0]) {
                Ok(count) => count == 0,
                Err(error) => !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
            },
        };
        if is_stalled {
            self.dropped.cancel();
        }
    }

    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        poll_fn(|context| self.note(Pin::new(&mut &self.socket).poll_read(context, buffer))).await
    }

    pub async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count =
                poll_fn(|context| self.note(Pin::new(&mut &self.socket).poll_write(context, bytes))).await?;
            bytes = &bytes[count..];
        }
        Ok(())
    }

    /// Waits for the client to close too. Closing a socket that has unread bytes resets it, and the client may then
    /// lose the response.
    pub async fn close(&self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Write);
        let mut unwanted = vec![0; 16 << 10];
        while let Ok(1..) = self.read(&mut unwanted).await {
            smol::future::yield_now().await;
        }
    }

    fn note(&self, moved: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        let mut patience = lock(&self.patience);
        match moved {
            Poll::Pending => _ = patience.waiting_since.get_or_insert_with(Instant::now),
            Poll::Ready(Ok(bytes)) => {
                let waited = patience.waiting_since.take().map(|since| since.elapsed()).unwrap_or_default();
                let earned = TIME_PER_BYTE.saturating_mul(bytes.try_into().unwrap_or(u32::MAX));
                patience.left = (patience.left.saturating_sub(waited) + earned).min(PATIENCE);
            }
            Poll::Ready(Err(_)) => {}
        }
        moved
    }
}
