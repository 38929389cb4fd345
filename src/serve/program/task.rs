//! What a caller can do with programs, as the catalogue describes it.

use serde::Deserialize;
use serde::de::Error;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::messages::Request;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Doc,
    Check,
    Run,
}

impl Task {
    pub const ALL: [Self; 3] = [Self::Doc, Self::Check, Self::Run];

    pub fn name(self) -> &'static str {
        ["doc", "check", "run"][self as usize]
    }

    pub fn docs(self) -> &'static str {
        match self {
            Self::Doc => {
                "Documentation for writing Rex programs. With no topic it lists the modules that a program may import. \
                 The topic `language` is the guide to the language. Any other is a module such as `tools.NAME` or \
                 `std.list`, or one name such as `tools.NAME.FUNCTION` or `foldl`."
            }
            Self::Check => {
                "Checks a Rex program without running it. Gives its errors, or the type of its `main`."
            }
            Self::Run => {
                "Runs a Rex program, and gives its result. A program imports tools as `import tools.NAME;`, and ends in \
                 an expression or has a function `main`. Calls that do not depend on each other run at once, and \
                 finished jobs are cached. `doc` describes the language and the tools."
            }
        }
    }

    pub fn arguments_schema(self) -> Value {
        let source = json!({"type": "string", "description": "The text of the program."});
        let inputs = json!({
            "type": ["object", "null"],
            "description": "The arguments of `main`, by name. If the server has a root, \"@PATH\" stands for a File or a Hash.",
        });
        let (properties, required) = match self {
            Self::Doc => (json!({"topic": {"type": ["string", "null"]}}), None),
            Self::Check => (json!({"source": source}), Some("source")),
            Self::Run => (json!({"source": source, "inputs": inputs}), Some("source")),
        };
        json!({"type": "object", "properties": properties, "required": required.as_slice(), "additionalProperties": false})
    }

    pub fn result_schema(self) -> Value {
        match self {
            Self::Doc => json!({"type": "string"}),
            Self::Check => json!({
                "type": "object",
                "properties": {
                    "ok": {"type": "boolean"},
                    "signature": {"type": ["string", "null"], "description": "That of `main`, if the program is good."},
                    "diagnostics": {"type": "string", "description": "Its errors and warnings, with their places."},
                },
                "required": ["ok", "signature", "diagnostics"],
            }),
            Self::Run => json!({"description": "The result of the program."}),
        }
    }

    pub(super) fn read(self, arguments: &str) -> serde_json::Result<Request> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Doc {
            topic: Option<String>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Check {
            source: String,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Run<'a> {
            source: String,
            #[serde(borrow)]
            inputs: Option<&'a RawValue>,
        }
        // serde would take an array for a struct too.
        let object = |what: &str, text: &str| match text.trim_start().starts_with('{') {
            true => Ok(text.to_owned()),
            false => Err(serde_json::Error::custom(format!("the {what} must be an object"))),
        };
        let arguments = &object("arguments", arguments)?;
        Ok(match self {
            Self::Doc => Request::Doc { topic: serde_json::from_str::<Doc>(arguments)?.topic },
            Self::Check => Request::Check { source: serde_json::from_str::<Check>(arguments)?.source },
            Self::Run => {
                let Run { source, inputs } = serde_json::from_str(arguments)?;
                Request::Run { source, inputs: object("inputs", inputs.map_or("{}", RawValue::get))? }
            }
        })
    }
}
