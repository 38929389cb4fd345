//! The tools inside this binary. The one table feeds dispatch, `rex setup`, `rex image` and `rex tools`.

use rex::workflow::Tool;
use rex_cli_common::Config;
use rex_engine::Toolbox;

use crate::error::{Error, Result};

pub const TOOLS: &[Tool] = &[
    rex_tool_ffmpeg::TOOL,
    rex_tool_graphviz::TOOL,
    rex_tool_poppler::TOOL,
    rex_tool_gnuplot::TOOL,
    rex_tool_imagemagick::TOOL,
    rex_tool_qpdf::TOOL,
];

pub fn toolbox(config: &Config) -> Toolbox {
    Toolbox::new(&config.tool_dir(), TOOLS)
}

pub fn find(name: &str) -> Result<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        let hint = rex_lang::did_you_mean(name, names.iter().copied())
            .unwrap_or_else(|| format!("the bundled tools are {}", names.join(", ")));
        Error::rejected(format!("`{name}` is not a bundled tool")).hint(hint)
    })
}
