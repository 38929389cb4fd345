//! What a request is answered with.

use std::io;

use smol::stream::{Boxed, Stream, StreamExt};

use crate::fault::{Fault, Status};

/// A line of a stream of events that means nothing, and keeps the stream open.
pub const HEARTBEAT: &str = ":\n\n";

pub struct Response {
    pub code: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Body,
}

pub enum Body {
    Whole(String),
    /// With their length in all, if that is known.
    Chunks(Boxed<io::Result<Vec<u8>>>, Option<u64>),
}

impl Response {
    pub fn empty(code: u16) -> Self {
        Self { code, headers: Vec::new(), body: Body::Whole(String::new()) }
    }

    pub fn json(code: u16, body: String) -> Self {
        Self { body: Body::Whole(body), ..Self::empty(code) }.with("Content-Type", "application/json")
    }

    pub fn bytes(
        chunks: impl Stream<Item = io::Result<Vec<u8>>> + Send + 'static,
        length: Option<u64>,
    ) -> Self {
        Self { body: Body::Chunks(chunks.boxed(), length), ..Self::empty(200) }
    }

    /// Server-sent events, each of which ends in an empty line.
    pub fn events(events: impl Stream<Item = String> + Send + 'static) -> Self {
        Self::bytes(events.map(|event| Ok(event.into_bytes())), None)
            .with("Content-Type", "text/event-stream")
            .with("Cache-Control", "no-store")
            .with("X-Accel-Buffering", "no")
    }

    pub fn not_allowed(allowed: &'static str) -> Self {
        Self::from(Status::MethodNotAllowed.because(format!("this path takes {allowed}")))
            .with("Allow", allowed)
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn closing(self) -> Self {
        self.with("Connection", "close")
    }
}

impl From<Fault> for Response {
    fn from(fault: Fault) -> Self {
        let response = Self::json(fault.status.http_code(), fault.to_json());
        match fault.status {
            Status::Unauthorized => response.with("WWW-Authenticate", "Bearer"),
            Status::Busy => response.with("Retry-After", "1"),
            _ => response,
        }
    }
}
