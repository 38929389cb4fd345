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

use crate::protocol::{Answer, Refusal};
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

pub fn find(method: &str) -> Option<fn(Request<'_>) -> Answer> {
    Some(match method.strip_prefix("textDocument/")? {
        "codeAction" => actions::quick_fixes,
        "completion" => completion::complete,
        "definition" => definition::definition,
        "documentHighlight" => references::highlights,
        "documentSymbol" => symbols::document_symbols,
        "formatting" => formatting::format,
        "hover" => hover::hover,
        "prepareRename" => rename::prepare,
        "references" => references::references,
        "rename" => rename::rename,
        "semanticTokens/full" | "semanticTokens/range" => tokens::semantic_tokens,
        "signatureHelp" => signature::signature_help,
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
