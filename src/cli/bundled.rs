//! The tools inside this binary. The one table feeds dispatch, `rex setup`, `rex image` and `rex tools`.

use std::path::PathBuf;
use std::process::ExitCode;

use rex::workflow::Tool;
use rex::workflow::tool_protocol::{answer, default_session};

use crate::error::{Error, Result};
use crate::{commands, output};

pub const TOOLS: &[Tool] = &[
    rex_tool_ffmpeg::TOOL,
    rex_tool_graphviz::TOOL,
    rex_tool_poppler::TOOL,
    rex_tool_qpdf::TOOL, //
];

pub fn find(name: &str) -> Result<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        let hint = rex_lang::did_you_mean(name, names.iter().copied())
            .unwrap_or_else(|| format!("the bundled tools are {}", names.join(", ")));
        Error::rejected(format!("`{name}` is not a bundled tool")).hint(hint)
    })
}

/// The tool that this binary was called as, through a link or as a copy.
pub fn called() -> Option<&'static Tool> {
    let path = PathBuf::from(std::env::args_os().next()?);
    let name = path.file_name()?.to_str()?.strip_prefix("rex-tool-")?;
    TOOLS.iter().find(|tool| tool.name == name)
}

/// Acts as `rex-tool-NAME`.
pub fn serve(tool: &Tool) -> Result {
    let (arguments, module) = (commands::arguments()?, (tool.module)()?);
    output::line(smol::block_on(answer(&arguments, &module, || tool.state(&default_session()?)))?)?;
    Ok(ExitCode::SUCCESS)
}
