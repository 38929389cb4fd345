//! JSON-RPC as MCP uses it: reading a message, telling its revision, and wrapping a response.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Answer, revisions, server_info};
use crate::fault::{Fault, Status};

pub const CURRENT: &str = "2026-07-28";
/// The newest first.
pub const HANDSHAKE_REVISIONS: [&str; 2] = ["2025-11-25", "2025-06-18"];

const NOT_JSON: i32 = -32700;
const BAD_REQUEST: i32 = -32600;
const NO_METHOD: i32 = -32601;
const BAD_PARAMS: i32 = -32602;
const INTERNAL: i32 = -32603;
/// Only before the current revision.
const NO_RESOURCE: i32 = -32002;
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;

/// A request, or a notification if it has no ID.
pub struct Message<'a> {
    pub id: Option<Value>,
    pub method: String,
    pub params: Params<'a>,
}

/// Those of all methods.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params<'a> {
    #[serde(rename = "_meta")]
    pub meta: Meta<'a>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    pub uri: Option<String>,
    pub cursor: Option<String>,
    pub request_id: Value,
    pub protocol_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<String>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<&'a RawValue>,
    #[serde(rename = "progressToken")]
    pub progress_token: Option<Value>,
}

/// The HTTP headers that repeat parts of a message, so that a proxy can act on them.
#[derive(Clone, Copy)]
pub struct Mirrored<'a> {
    pub version: Option<&'a str>,
    pub method: Option<&'a str>,
    pub name: Option<&'a str>,
}

impl<'a> Message<'a> {
    /// `None` for a response, since the server asks nothing. An error comes with the ID, as far as that is known.
    pub fn parse(text: &'a str) -> Result<Option<Self>, (Value, Error)> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(default)]
            jsonrpc: Value,
            #[serde(default, deserialize_with = "even_if_null")]
            id: Option<Value>,
            method: Option<Value>,
            #[serde(borrow)]
            params: Option<&'a RawValue>,
            result: Option<&'a RawValue>,
            error: Option<&'a RawValue>,
        }
        let malformed = |code, message: &str| Error::new(code, message, 400);
        let not_one = || (Value::Null, malformed(BAD_REQUEST, "a message is one JSON-RPC 2.0 object"));
        let envelope: Envelope = serde_json::from_str(text).map_err(|error| match error.is_data() {
            true => not_one(),
            false => (Value::Null, malformed(NOT_JSON, &format!("the message is not JSON: {error}"))),
        })?;
        let Envelope { jsonrpc, id, method, params, result, error } = envelope;
        if method.is_none() && result.or(error).is_some() {
            return Ok(None);
        }
        if !text.trim_start().starts_with('{') || id.as_ref().is_some_and(|id| !is_id(id)) {
            return Err(not_one());
        }
        let refuse = |error| (id.clone().unwrap_or_default(), error);
        let (Some(Value::String(method)), true) = (method, jsonrpc == "2.0") else {
            return Err(refuse(not_one().1));
        };
        let params = match params.map(RawValue::get) {
            None => Ok(Params::default()),
            Some(text) if text.starts_with('{') => {
                serde_json::from_str(text).map_err(|error| error.to_string())
            }
            Some(_) => Err("they must be an object".into()),
        };
        match params {
            Ok(params) => Ok(Some(Self { id, method, params })),
            // A notification gets no response, even a bad one.
            Err(_) if id.is_none() => Ok(None),
            Err(why) => Err(refuse(malformed(BAD_PARAMS, &format!("the params are malformed: {why}")))),
        }
    }

    /// Whether this request is of the current revision, and not of one with a handshake.
    pub fn is_current(&self, http: Option<Mirrored<'_>>) -> Result<bool, Error> {
        let (Params { meta, name, uri, .. }, in_header) = (&self.params, http.and_then(|http| http.version));
        let mismatch =
            |header: &str| Error::new(HEADER_MISMATCH, &format!("{header} does not match the body"), 400);
        if http.is_some() && meta.version.is_some() && meta.version.as_deref() != in_header {
            return Err(mismatch("MCP-Protocol-Version"));
        }
        match meta.version.as_deref().or(in_header) {
            _ if meta.version.is_none() && self.method == "initialize" => return Ok(false),
            None => return Ok(false),
            Some(version) if HANDSHAKE_REVISIONS.contains(&version) => return Ok(false),
            Some(CURRENT) => {}
            Some(requested) => {
                let data = json!({"supported": revisions(), "requested": requested});
                return Err(Error {
                    data,
                    ..Error::new(UNSUPPORTED_VERSION, "Unsupported protocol version", 400)
                });
            }
        }
        if meta.version.is_none() || meta.capabilities.is_none() {
            let message = "`_meta` must hold io.modelcontextprotocol/protocolVersion and clientCapabilities";
            return Err(Error::new(BAD_PARAMS, message, 400));
        }
        let Some(http) = http else { return Ok(true) };
        if http.method != Some(&self.method) {
            return Err(mismatch("Mcp-Method"));
        }
        let named = match &*self.method {
            "tools/call" => name,
            "resources/read" => uri,
            _ => &None,
        };
        if named.is_some() && http.name.and_then(header_text) != *named {
            return Err(mismatch("Mcp-Name"));
        }
        Ok(true)
    }
}

fn even_if_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(json).map(Some)
}

/// Also what a progress token must be.
pub fn is_id(value: &Value) -> bool {
    value.is_i64() || value.is_u64() || value.as_str().is_some_and(|text| text.len() <= 1024)
}

/// A value that a header could not hold is wrapped.
fn header_text(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(wrapped) => String::from_utf8(BASE64_STANDARD.decode(wrapped).ok()?).ok(),
        None => Some(value.into()),
    }
}

pub struct Responder {
    pub id: Value,
    pub is_current: bool,
}

impl Responder {
    /// `members` are those of the result, without its braces. A result is JSON already, and is not parsed again.
    pub fn result(&self, members: &str) -> String {
        let Self { id, is_current } = self;
        let more = match is_current {
            true => format!(
                r#","resultType":"complete","_meta":{{"io.modelcontextprotocol/serverInfo":{}}}"#,
                server_info()
            ),
            false => String::new(),
        };
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{members}{more}}}}}"#)
    }
}

/// An error of the protocol. That of a tool is a result.
pub struct Error {
    code: i32,
    message: String,
    data: Value,
    http_code: u16,
}

impl Error {
    fn new(code: i32, message: &str, http_code: u16) -> Self {
        Self { code, message: message.into(), data: Value::Null, http_code }
    }

    pub fn bad_request(message: &str) -> Self {
        Self::new(BAD_REQUEST, message, 400)
    }

    pub fn bad_params(message: &str) -> Self {
        Self::new(BAD_PARAMS, message, 200)
    }

    /// To an earlier client, a 404 would mean that its session has ended.
    pub fn no_method(method: &str, is_current: bool) -> Self {
        Self::new(
            NO_METHOD,
            &format!("there is no method {method:.100?}"),
            if is_current { 404 } else { 200 },
        )
    }

    pub fn of_resource(fault: Fault, is_current: bool) -> Self {
        let code = match fault.status {
            _ if fault.is_the_servers() => INTERNAL,
            Status::NotFound if !is_current => NO_RESOURCE,
            _ => BAD_PARAMS,
        };
        Self::new(code, &fault.message, 200)
    }

    pub fn answer(self, id: &Value) -> Answer {
        let mut error = json!({"code": self.code, "message": self.message});
        if !self.data.is_null() {
            error["data"] = self.data;
        }
        let json = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
        Answer::Ready { json, http_code: self.http_code }
    }
}
