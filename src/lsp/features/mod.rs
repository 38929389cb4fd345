//! One file for each thing that an editor can ask.

mod actions;
mod completion;
mod cursor;
mod definition;
mod diagnostics;
mod formatting;
mod hover;
mod references;
mod rename;
mod signature;
mod symbols;
mod tokens;

pub use diagnostics::diagnostics;
pub use symbols::workspace_symbols;

use serde_json::{Value, json};

use crate::protocol::{Answer, Refusal, written};
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

/// A question about one open file.
pub struct Request<'r> {
    pub file: &'r mut Snapshot,
    pub workspace: &'r Workspace<'r>,
    pub params: &'r Value,
    /// The editor's.
    pub capabilities: &'r Value,
}

impl Request<'_> {
    fn offset(&self) -> Result<u32, Refusal> {
        self.file.text.offset(&self.params["position"])
    }
}

type Feature = fn(Request<'_>) -> Answer<String>;

pub fn find(method: &str) -> Option<Feature> {
    Some(match method.strip_prefix("textDocument/")? {
        "codeAction" => |request| written(actions::quick_fixes(request)?),
        "completion" => completion::complete,
        "definition" => |request| written(definition::definition(request)?),
        "documentHighlight" => |request| written(references::highlights(request)?),
        "documentSymbol" => |request| written(symbols::document_symbols(request)?),
        "formatting" => |request| written(formatting::format(request)?),
        "hover" => |request| written(hover::hover(request)?),
        "prepareRename" => |request| written(rename::prepare(request)?),
        "references" => |request| written(references::references(request)?),
        "rename" => |request| written(rename::rename(request)?),
        "semanticTokens/full" | "semanticTokens/range" => {
            |request| written(tokens::semantic_tokens(request)?)
        }
        "signatureHelp" => |request| written(signature::signature_help(request)?),
        _ => return None,
    })
}

pub fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "completionProvider": { "triggerCharacters": ["."] },
        "definitionProvider": true,
        "documentFormattingProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
        "referencesProvider": true,
        "renameProvider": { "prepareProvider": true },
        "semanticTokensProvider": { "legend": tokens::legend(), "full": true, "range": true },
        "signatureHelpProvider": { "triggerCharacters": [" ", "("] },
        "workspaceSymbolProvider": true,
    })
}
