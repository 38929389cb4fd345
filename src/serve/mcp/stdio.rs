//! MCP over standard streams: one message to a line.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rex::engine::EngineError;
use rex_job::{Cancel, CancelOnDrop};
use rex_process::{spawn, within};
use serde_json::Value;
use smol::channel::{Receiver, Sender, bounded};
use smol::future::block_on;

use super::message::Error;
use super::{Answer, Mcp, Outgoing};
use crate::Service;
use crate::fault::Fault;
use crate::limits::INLINE_BYTES;

/// How long calls may go on after the input has ended.
const GRACE: Duration = Duration::from_secs(1);
/// How many lines may wait for a client that is not reading. Then its requests are not read either.
const BACKLOG: usize = 16;

/// Serves until the input ends, the output is closed or `stop` is cancelled, and then tidies up.
pub fn serve<W: Write + 'static>(
    service: &Arc<Service>,
    output: fn() -> W,
    stop: &Cancel,
) -> Result<(), EngineError> {
    let (lines, to_write) = bounded(BACKLOG);
    let (input_ended, output_ended) = (Cancel::default(), Cancel::default());
    let (mcp, reading, writing) = (Mcp::new(service), input_ended.clone(), output_ended.clone());
    let start = |work: Box<dyn FnOnce() + Send>| {
        thread::Builder::new().spawn(work).map_err(|error| EngineError::new(rex_process::no_thread(error)))
    };
    start(Box::new(move || drop(write_lines(output(), &to_write, CancelOnDrop(writing)))))?;
    start(Box::new(move || drop(read_lines(&mcp, &lines, CancelOnDrop(reading)))))?;
    let front = async {
        let _ = output_ended.or(input_ended.cancelled()).await;
        // The writer ends when the reader and every call have.
        within(GRACE, output_ended.cancelled()).await;
    };
    let farewell = async { _ = within(GRACE / 10, output_ended.cancelled()).await };
    block_on(service.run_until(stop, front, farewell))
}

fn write_lines(mut output: impl Write, lines: &Receiver<String>, _at_end: CancelOnDrop) -> io::Result<()> {
    while let Ok(line) = lines.recv_blocking() {
        output.write_all((line + "\n").as_bytes())?;
        output.flush()?;
    }
    Ok(())
}

fn read_lines(mcp: &Arc<Mcp>, lines: &Sender<String>, _at_end: CancelOnDrop) -> io::Result<()> {
    let (mut input, most) = (io::stdin().lock(), mcp.service.limits.max_body);
    loop {
        let mut line = Vec::new();
        if (&mut input).take(most.saturating_add(1)).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let answer = if line.len() as u64 > most && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Error::bad_request(&Fault::too_large("the message", most).message).answer(&id_at_start(&line))
        } else {
            match str::from_utf8(line.trim_ascii()) {
                Ok("") => continue,
                Ok(text) => block_on(mcp.answer(text, Some(""), None)),
                Err(_) => Error::bad_request("the message is not UTF-8").answer(&Value::Null),
            }
        };
        match answer {
            Answer::Nothing => {}
            Answer::Ready { json, .. } | Answer::Initialized(json) => drop(lines.send_blocking(json)),
            Answer::Call(call) => {
                spawn(follow(*call, lines.clone())).detach();
                // Results that wait to be written no longer count as runs, so nothing else would bound them.
                while lines.is_full() && !lines.is_closed() {
                    thread::sleep(Duration::from_millis(1));
                }
            }
        }
    }
}

async fn follow(mut call: super::Call, lines: Sender<String>) {
    while let Some(outgoing) = call.next(INLINE_BYTES).await {
        if let Outgoing::Progress(json) | Outgoing::Response(json) = outgoing
            && lines.send(json).await.is_err()
        {
            return;
        }
    }
}

/// The ID of a message that was cut short, if it came before the cut. Without it the client would wait for ever.
fn id_at_start(start: &[u8]) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> serde::de::Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while members.next_key::<String>()?.is_some_and(|key| key != "id") {
                members.next_value::<serde::de::IgnoredAny>()?;
            }
            *self.0 = members.next_value()?;
            Ok(())
        }
    }
    let mut id = Value::Null;
    let _ = serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_slice(start),
        Finder(&mut id),
    );
    Some(id).filter(super::message::is_id).unwrap_or_default()
}
