//! The Model Context Protocol, whatever carries it.
//!
//! In the current revision each request says its own version, and there is no handshake. Clients of the two before it
//! begin with `initialize`. The server remembers nothing of either kind, but for the calls that are under way.

mod call;
mod content;
mod message;
pub mod stdio;
mod tools;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use rex_job::{Cancel, lock};
use serde_json::{Value, json};

pub(crate) use self::call::{Call, Outgoing};
pub(crate) use self::message::Mirrored;
use self::message::{CURRENT, Error, HANDSHAKE_REVISIONS, Message, Responder};
use crate::Service;

const OBJECT_URI: &str = "rex://objects/";
/// What is offered changes only when the server is restarted.
const CACHE_HINT: &str = r#""ttlMs":60000,"cacheScope":"private""#;

pub(crate) struct Mcp {
    service: Arc<Service>,
    tool_list: OnceLock<String>,
    /// The calls that a notification can cancel.
    under_way: Mutex<HashMap<CallKey, Cancel>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CallKey {
    session: String,
    /// As JSON.
    id: String,
}

pub(crate) enum Answer {
    Nothing,
    Ready {
        json: String,
        http_code: u16,
    },
    /// The response to `initialize`.
    Initialized(String),
    Call(Box<Call>),
}

impl Mcp {
    pub fn new(service: &Arc<Service>) -> Arc<Self> {
        Arc::new(Self { service: service.clone(), tool_list: OnceLock::new(), under_way: Mutex::default() })
    }

    /// Takes one message. `session` is that within which its ID is unique, if there is one.
    pub async fn answer(
        self: &Arc<Self>,
        text: &str,
        session: Option<&str>,
        http: Option<Mirrored<'_>>,
    ) -> Answer {
        let message = match Message::parse(text) {
            Ok(Some(message)) => message,
            Ok(None) => return Answer::Nothing,
            Err((id, error)) => return error.answer(&id),
        };
        let key = |id: &Value| session.map(|session| CallKey { session: session.into(), id: id.to_string() });
        let Some(id) = &message.id else {
            if message.method == "notifications/cancelled"
                && let Some(key) = key(&message.params.request_id)
                && let Some(call) = lock(&self.under_way).get(&key)
            {
                call.cancel();
            }
            return Answer::Nothing;
        };
        let answer = match message.is_current(http) {
            Ok(is_current) => self.request(&message, Responder { id: id.clone(), is_current }, key(id)).await,
            Err(error) => Err(error),
        };
        answer.unwrap_or_else(|error| error.answer(id))
    }

    pub fn end_session(&self, session: &str) {
        let under_way = lock(&self.under_way);
        under_way.iter().filter(|(key, _)| key.session == session).for_each(|(_, call)| call.cancel());
    }

    async fn request(
        self: &Arc<Self>,
        Message { method, params, .. }: &Message<'_>,
        responder: Responder,
        key: Option<CallKey>,
    ) -> Result<Answer, Error> {
        let members = match (&**method, responder.is_current) {
            ("tools/call", _) => return self.call(params, responder, key),
            ("initialize", false) => {
                let asked = params.protocol_version.as_deref();
                let version = HANDSHAKE_REVISIONS.into_iter().find(|known| Some(*known) == asked);
                let version = json!(version.unwrap_or(HANDSHAKE_REVISIONS[0]));
                let members =
                    format!(r#""protocolVersion":{version},"serverInfo":{},{}"#, server_info(), self.offer());
                return Ok(Answer::Initialized(responder.result(&members)));
            }
            ("ping", false) => return Ok(Answer::Ready { json: responder.result(""), http_code: 200 }),
            ("server/discover", true) => format!(r#""supportedVersions":{},{}"#, revisions(), self.offer()),
            ("tools/list" | "resources/list" | "resources/templates/list", _) if params.cursor.is_some() => {
                return Err(Error::bad_params("this server gives each list whole, and so has no cursors"));
            }
            ("tools/list", _) => {
                format!(r#""tools":{}"#, self.tool_list.get_or_init(|| tools::list(&self.service)))
            }
            // To list the objects would be to hand them out.
            ("resources/list", _) => r#""resources":[]"#.into(),
            ("resources/templates/list", _) => {
                let template = json!({
                    "uriTemplate": format!("{OBJECT_URI}{{hash}}"),
                    "name": "object",
                    "description": "The bytes of a stored file, or the listing of a folder, by its whole hash.",
                });
                format!(r#""resourceTemplates":[{template}]"#)
            }
            ("resources/read", is_current) => {
                let uri = params.uri.as_deref().ok_or_else(|| Error::bad_params("`uri` is missing"))?;
                let content = content::read(&self.service, uri).await;
                format!(r#""contents":[{}]"#, content.map_err(|fault| Error::of_resource(fault, is_current))?)
            }
            (_, is_current) => return Err(Error::no_method(method, is_current)),
        };
        let members = if responder.is_current { format!("{members},{CACHE_HINT}") } else { members };
        Ok(Answer::Ready { json: responder.result(&members), http_code: 200 })
    }

    /// The members that say what the server can do.
    fn offer(&self) -> String {
        let mut instructions = format!(
            "Each tool runs a program in a container, and its results are cached. A file is named by the hash of its \
             content, so one tool's result can be another's argument. The resource {OBJECT_URI}HASH is that content."
        );
        if self.service.root.is_some() {
            instructions +=
                " Wherever a File or a hash is expected, \"@PATH\" names a file beneath the server's root.";
        }
        if self.service.catalogue.takes_programs {
            instructions += " To use the tools, write a Rex program: read `doc`, then `check` and `run` it.";
        }
        format!(r#""capabilities":{{"tools":{{}},"resources":{{}}}},"instructions":{}"#, json!(instructions))
    }
}

fn server_info() -> &'static str {
    concat!(r#"{"name":"rex","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#)
}

fn revisions() -> Value {
    [CURRENT].into_iter().chain(HANDSHAKE_REVISIONS).collect()
}
