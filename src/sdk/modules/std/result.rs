//! The types of `std.result`, which is written in Rex, as a host makes them and a manifest names them.

use crate::Rex;
use crate::toolkit;

#[derive(Clone, Debug, PartialEq, Rex)]
#[rex(module = "std.result")]
pub struct Failure {
    pub source: String,
    pub kind: FailureKind,
    pub exit_code: Option<i64>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Rex)]
#[rex(module = "std.result")]
pub enum FailureKind {
    InvalidRequest,
    ProcessFailed,
    UnexpectedOutput,
}

impl Failure {
    pub fn of_tool(tool: &str, toolkit::Failure { kind, exit_code, message }: toolkit::Failure) -> Self {
        let kind = match kind {
            toolkit::FailureKind::Invalid | toolkit::FailureKind::Unsupported => FailureKind::InvalidRequest,
            toolkit::FailureKind::ProcessFailed => FailureKind::ProcessFailed,
            toolkit::FailureKind::UnexpectedOutput => FailureKind::UnexpectedOutput,
        };
        Self { source: tool.into(), kind, exit_code: exit_code.map(Into::into), message }
    }
}

#[crate::module(name = "std.result", types(Failure, FailureKind))]
mod api {
    use super::*;
}

pub(crate) use api::rex_module;
