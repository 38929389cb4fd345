//! HTTP/1.1 on one connection. `ureq-proto` parses and frames each message, and this moves the bytes.

use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use smol::stream::StreamExt;
use ureq_proto::http::header::{CONNECTION, CONTENT_LENGTH, DATE, TRANSFER_ENCODING, X_CONTENT_TYPE_OPTIONS};
use ureq_proto::http::{self, Request};
use ureq_proto::server::state::{ProvideResponse, RecvRequest, SendBody};
use ureq_proto::server::{RecvRequestResult as Stage, Reply, SendResponseResult};

use super::connection::Connection;
use super::response::{Body, Response};
use crate::fault::{Fault, Result, Status};
use crate::limits::HEAD_BYTES;

const BODY_BUFFER: usize = 128 << 10;

pub struct Wire {
    pub connection: Arc<Connection>,
    /// What has been received and not yet parsed.
    input: Vec<u8>,
}

/// A request whose head has been read.
pub struct Exchange<'a> {
    pub request: Request<()>,
    pub wire: &'a mut Wire,
    stage: Option<Stage>,
}

impl Wire {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self { connection, input: Vec::new() }
    }

    /// `None` if the client has closed the connection.
    pub async fn next_request(&mut self) -> Result<Option<Exchange<'_>>> {
        let malformed = |error| Status::InvalidInput.because(format!("the request is malformed: {error}"));
        let (mut reply, mut parsed) = (Reply::<RecvRequest>::new().map_err(malformed)?, 0);
        loop {
            let head = &self.input[..self.input.len().min(HEAD_BYTES)];
            // A head that comes a byte at a time is not parsed again for each.
            if head[parsed..].contains(&b'\n')
                && let (used, Some(request)) = reply.try_request(head).map_err(malformed)?
            {
                self.input.drain(..used);
                return Ok(Some(Exchange { request, stage: reply.proceed(), wire: self }));
            }
            parsed = head.len();
            if parsed == HEAD_BYTES {
                return Err(Fault::too_large("the head of the request", HEAD_BYTES as u64));
            }
            if !self.receive(2048).await {
                return Ok(None);
            }
        }
    }

    /// False at the end of the input.
    async fn receive(&mut self, most: usize) -> bool {
        let before = self.input.len();
        self.input.resize(before + most, 0);
        let count = self.connection.read(&mut self.input[before..]).await.unwrap_or(0);
        self.input.truncate(before + count);
        count > 0
    }
}

impl Exchange<'_> {
    /// `None` also if the header is given twice, since a proxy might then believe the other.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.request.headers().get_all(name).iter();
        values.next().filter(|_| values.next().is_none())?.to_str().ok()
    }

    /// Refuses at once a body that says that it is longer than `most`.
    pub fn check_length(&self, most: u64) -> Result<()> {
        match self.header("content-length").and_then(|length| length.parse::<u64>().ok()) {
            Some(length) if length > most => Err(Fault::too_large("the body", most)),
            _ => Ok(()),
        }
    }

    pub async fn text(&mut self, most: u64) -> Result<String> {
        self.check_length(most)?;
        let bytes = self.read(most.saturating_add(1).try_into().unwrap_or(usize::MAX)).await?;
        if bytes.len() as u64 > most {
            return Err(Fault::too_large("the body", most));
        }
        String::from_utf8(bytes).map_err(|_| Status::InvalidInput.because("the body is not UTF-8"))
    }

    /// The next `most` bytes of the body, or all that is left of it.
    pub async fn read(&mut self, most: usize) -> Result<Vec<u8>> {
        let broken = || Status::InvalidInput.because("the body is cut short or malformed");
        if let Some(Stage::Send100(reply)) = self.stage.take_if(|stage| matches!(stage, Stage::Send100(_))) {
            let mut line = [0; 64];
            let (length, reply) = reply.accept(&mut line).map_err(|_| Fault::internal())?;
            self.stage = Some(Stage::RecvBody(reply));
            self.wire.connection.write(&line[..length]).await.map_err(|_| broken())?;
        }
        let Some(Stage::RecvBody(reply)) = &mut self.stage else { return Ok(Vec::new()) };
        let (mut body, mut framing) = (Vec::new(), 0);
        while !reply.is_ended() && body.len() < most {
            let before = body.len();
            body.resize(most.min(before + self.wire.input.len()), 0);
            let (used, made) = reply.read(&self.wire.input, &mut body[before..]).map_err(|_| broken())?;
            body.truncate(before + made);
            self.wire.input.drain(..used);
            // The sizes of chunks and the trailers are no part of the body, and must not go on for ever either.
            framing = if made > 0 { 0 } else { framing + used };
            let wanted = reply.remaining().map_or(BODY_BUFFER, |left| left.min(BODY_BUFFER as u64) as usize);
            let is_stuck =
                used == 0 && (self.wire.input.len() > HEAD_BYTES || !self.wire.receive(wanted).await);
            if is_stuck || framing > HEAD_BYTES {
                return Err(broken());
            }
        }
        Ok(body)
    }

    /// Sends the response, and tells whether the connection can take another request.
    pub async fn respond(self, response: Response) -> io::Result<bool> {
        let (reply, is_read): (Reply<ProvideResponse>, _) =
            match self.stage.ok_or(io::ErrorKind::InvalidData)? {
                Stage::ProvideResponse(reply) => (reply, true),
                Stage::Send100(reply) => (reply.reject(), false),
                Stage::RecvBody(reply) => {
                    let is_read = reply.is_ended();
                    (reply.abandon(), is_read)
                }
            };
        let (connection, Response { code, headers, body }) = (&self.wire.connection, response);
        let mut head = http::Response::builder().status(code);
        head = head
            .header(DATE, httpdate::fmt_http_date(SystemTime::now()))
            .header(X_CONTENT_TYPE_OPTIONS, "nosniff");
        head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        head = match &body {
            Body::Whole(_) if code == 204 => head,
            Body::Whole(text) => head.header(CONTENT_LENGTH, text.len()),
            Body::Chunks(_, Some(length)) => head.header(CONTENT_LENGTH, *length),
            Body::Chunks(_, None) => head.header(TRANSFER_ENCODING, "chunked"),
        };
        if !is_read && !head.headers_ref().is_some_and(|headers| headers.contains_key(CONNECTION)) {
            head = head.header(CONNECTION, "close");
        }
        let mut reply = reply.provide(head.body(()).map_err(io::Error::other)?).map_err(io::Error::other)?;
        let (mut output, mut part) = (Vec::new(), [0; 512]);
        while !reply.is_finished() {
            let length = reply.write(&mut part).map_err(io::Error::other)?;
            output.extend(&part[..length]);
        }
        let done = match reply.proceed() {
            SendResponseResult::Cleanup(done) => connection.write(&output).await.map(|()| done)?,
            SendResponseResult::SendBody(mut reply) => {
                send_body(connection, &mut reply, output, body).await?;
                reply.proceed()
            }
        };
        Ok(!done.must_close_connection())
    }
}

/// `output` is the head. It goes out in one write with a body that is ready.
async fn send_body(
    connection: &Connection,
    reply: &mut Reply<SendBody>,
    mut output: Vec<u8>,
    body: Body,
) -> io::Result<()> {
    match body {
        Body::Whole(text) => frame(reply, text.as_bytes(), &mut output)?,
        Body::Chunks(mut chunks, _) => loop {
            connection.write(&std::mem::take(&mut output)).await?;
            let Some(chunk) = chunks.try_next().await? else { break };
            frame(reply, &chunk, &mut output)?;
        },
    }
    if !reply.is_finished() {
        let mut end = [0; 16];
        let (_, length) = reply.write(&[], &mut end).map_err(io::Error::other)?;
        output.extend(&end[..length]);
    }
    connection.write(&output).await?;
    if reply.is_finished() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn frame(reply: &mut Reply<SendBody>, mut bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        let before = output.len();
        output.resize(before + bytes.len() + 64, 0);
        let (used, made) = reply.write(bytes, &mut output[before..]).map_err(io::Error::other)?;
        output.truncate(before + made);
        bytes = &bytes[used..];
    }
    Ok(())
}
