//! MCP over HTTP, at `/mcp`.

use smol::stream::{self, StreamExt};

use super::Server;
use super::response::{HEARTBEAT, Response};
use super::wire::Exchange;
use crate::fault::{Result, Status};
use crate::limits::{INLINE_BYTES, STREAMED_BYTES};
use crate::mcp::{Answer, Call, Mirrored, Outgoing};

const SESSION: &str = "Mcp-Session-Id";
const LONGEST_SESSION: usize = 128;

impl Server {
    pub(super) async fn answer_mcp(&self, exchange: &mut Exchange<'_>) -> Result<Response> {
        let session = exchange.header(SESSION).map(String::from);
        if session.as_ref().is_some_and(|session| session.len() > LONGEST_SESSION) {
            return Err(Status::NotFound.because("there is no such session"));
        }
        match (exchange.request.method().as_str(), &session) {
            ("POST", _) => {}
            ("DELETE", Some(session)) => {
                self.mcp.end_session(session);
                return Ok(Response::empty(204));
            }
            _ => return Ok(Response::not_allowed("POST")),
        }
        let text = exchange.text(self.service.limits.max_body).await?;
        let header = |name| exchange.header(name);
        let mirrored = Mirrored {
            version: header("MCP-Protocol-Version"),
            method: header("Mcp-Method"),
            name: header("Mcp-Name"),
        };
        Ok(match self.mcp.answer(&text, session.as_deref(), Some(mirrored)).await {
            Answer::Nothing => Response::empty(202),
            Answer::Ready { json, http_code } => Response::json(http_code, json),
            // A session is only a name, which keeps one client's request IDs apart from another's.
            Answer::Initialized(json) => Response::json(200, json).with(SESSION, crate::random_id()?),
            Answer::Call(call) => follow(*call).await,
        })
    }
}

/// A call that has nothing to say before its result needs no stream.
async fn follow(mut call: Call) -> Response {
    let first = match call.next(INLINE_BYTES).await {
        Some(Outgoing::Response(json)) => return Response::json(200, json),
        other => other,
    };
    let rest = stream::unfold(call, async |mut call: Call| Some((call.next(STREAMED_BYTES).await?, call)));
    Response::events(stream::iter(first).chain(rest).map(|outgoing| match outgoing {
        Outgoing::Progress(json) | Outgoing::Response(json) => format!("event: message\ndata: {json}\n\n"),
        Outgoing::Heartbeat => HEARTBEAT.into(),
    }))
}
