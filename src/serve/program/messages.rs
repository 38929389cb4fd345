//! What the server and the child of a program say to each other: one line of JSON each.

use rex_lang::host::json::{self, JsonError};
use rex_lang::host::{Adts, Interface, Type};
use serde::{Deserialize, Serialize};

use crate::fault::Result;
use crate::limits::RESULT_BYTES;
use crate::reply::Reply;

/// The child's first argument. The store follows it, and the root if there is one.
pub const FLAG: &str = "--evaluate-program";
pub const SOCKET_VARIABLE: &str = "REX_PROGRAM_SOCKET";
/// Quoting a result can double it.
pub const LONGEST_LINE: u64 = 2 * RESULT_BYTES as u64 + (1 << 20);

pub fn line(message: &impl Serialize) -> String {
    serde_json::to_string(message).unwrap_or_default() + "\n"
}

/// The server's first line is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Module {
    pub interface: Interface,
    defaults: Vec<(Type, String)>,
}

impl Module {
    pub fn new(interface: &Interface, adts: &Adts) -> Result<Self, JsonError> {
        let defaults =
            interface.defaults.iter().map(|(ty, value)| Ok((ty.clone(), json::encode(value, ty, adts)?)));
        Ok(Self { interface: interface.clone(), defaults: defaults.collect::<Result<_, JsonError>>()? })
    }

    pub fn into_interface(self, adts: &Adts) -> Result<Interface, JsonError> {
        let defaults =
            self.defaults.into_iter().map(|(ty, text)| json::decode(&text, &ty, adts).map(|it| (ty, it)));
        Ok(Interface { defaults: defaults.collect::<Result<_, _>>()?, ..self.interface })
    }
}

/// Its second line.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub request: Request,
    pub max_memory: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Doc { topic: Option<String> },
    Check { source: String },
    Run { source: String, inputs: String },
}

/// Each later line: the result of a call as JSON, or the message of its error.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub id: u64,
    pub result: Result<String, String>,
}

/// The child's lines.
#[derive(Serialize, Deserialize)]
pub enum Said {
    /// The arguments are a JSON array.
    Call {
        id: u64,
        tool: usize,
        function: usize,
        arguments: String,
    },
    Trace(String),
    Done(Result<Reply>),
}
