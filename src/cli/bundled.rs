//! The tools inside this binary. The one table feeds dispatch, `rex setup`, `rex image` and `rex tools`.

use std::path::Path;

use rex::workflow::Tool;
use rex_cli_common::Config;
use rex_engine::{Project, Toolbox};
use rex_lang::host::SourceFile;

use crate::error::{Error, Result};

pub const TOOLS: &[Tool] = &[
    rex_tool_ffmpeg::TOOL,
    rex_tool_graphviz::TOOL,
    rex_tool_poppler::TOOL,
    rex_tool_gnuplot::TOOL,
    rex_tool_imagemagick::TOOL,
    rex_tool_qpdf::TOOL,
];

/// The tool directory alone.
pub fn toolbox(config: &Config) -> Toolbox {
    config.toolbox(TOOLS)
}

/// The tool directory, and the `tools/` beside a workflow.
pub fn toolbox_for(config: &Config, workflow: &SourceFile) -> Toolbox {
    toolbox(config).with_project(Project::of(workflow, config.trust_dir()))
}

/// The tool directory, and the `tools/` in a folder.
pub fn toolbox_in(config: &Config, folder: &Path) -> Toolbox {
    toolbox(config).with_project(Project::in_folder(folder, config.trust_dir()))
}

pub fn toolbox_here(config: &Config) -> Toolbox {
    toolbox_in(config, Path::new("."))
}

pub fn find(name: &str) -> Result<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        let hint = rex_lang::did_you_mean(name, names.iter().copied())
            .unwrap_or_else(|| format!("the bundled tools are {}", names.join(", ")));
        Error::rejected(format!("`{name}` is not a bundled tool")).hint(hint)
    })
}
