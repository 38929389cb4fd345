//! What this process is: a bundled tool, the interpreter of a tool that is a text file, or `rex`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rex::engine::EngineError;
use rex::workflow::State;
use rex_cli_common::Config;
use rex_cli_common::tool_main::{serve_module, serve_script};
use rex_engine::script::Language;
use rex_engine::{Script, ToolSetup, Toolbox};

use crate::error::{Error, Result};
use crate::{bundled, commands, output};

pub fn dispatch() -> Result {
    let (called, arguments) = (PathBuf::from(std::env::args_os().next().unwrap_or_default()), arguments()?);
    if let Some(tool) = bundled::TOOLS.iter().find(|tool| Toolbox::name_of(&called) == Some(tool.name)) {
        let config = Config::read();
        let state = |store, runner| {
            let ToolSetup { image, policy } = ToolSetup::bundled(tool, &config.variables)?;
            Ok(State::new(store, runner, image, policy))
        };
        return print(serve_module(&arguments, &(tool.module)()?, &config, state));
    }
    match &arguments[..] {
        [marker, file, rest @ ..] if Language::of_marker(marker).is_some() => {
            let unfit = || {
                Error::rejected(format!("{file} is not an installed tool"))
                    .hint(format!("run `rex tools install {file}`"))
            };
            let name = Toolbox::name_of(Path::new(file)).ok_or_else(unfit)?;
            let script = Script::read(name, Path::new(file))?.ok_or_else(unfit)?;
            print(serve_script(rest, &script.link()?, &Config::read()))
        }
        _ => commands::run(&arguments),
    }
}

fn print(answer: impl Future<Output = std::result::Result<String, EngineError>>) -> Result {
    output::line(smol::future::block_on(answer)?)?;
    Ok(ExitCode::SUCCESS)
}

fn arguments() -> Result<Vec<String>> {
    let not_text = |argument| {
        Error::rejected(format!("the argument {argument:?} is not UTF-8"))
            .hint("rename the file, or pass a link to it".to_owned())
    };
    std::env::args_os().skip(1).map(|argument| argument.into_string().map_err(not_text)).collect()
}
