//! What this process is: a bundled tool, the interpreter of a tool that is a text file, or `rex`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use rex::engine::{EngineError, Module};
use rex::workflow::script::Language;
use rex::workflow::tool_protocol::{answer, default_session};
use rex::workflow::{Script, Session, State, Toolbox};

use crate::error::{Error, Result};
use crate::{bundled, commands, output};

pub fn dispatch() -> Result {
    let (called, arguments) = (PathBuf::from(std::env::args_os().next().unwrap_or_default()), arguments()?);
    if let Some(tool) = bundled::TOOLS.iter().find(|tool| Toolbox::name_of(&called) == Some(tool.name)) {
        return serve(&arguments, &(tool.module)()?, |session| tool.state(session));
    }
    match &arguments[..] {
        [marker, file, rest @ ..] if Language::of_marker(marker).is_some() => {
            let unfit = || {
                Error::rejected(format!("{file} is not an installed tool"))
                    .hint(format!("run `rex tools install {file}`"))
            };
            let name = Toolbox::name_of(Path::new(file)).ok_or_else(unfit)?;
            let script = Script::read(name, Path::new(file))?.ok_or_else(unfit)?;
            serve(rest, &script.module()?, |session| script.state(session))
        }
        _ => commands::run(&arguments),
    }
}

fn serve(
    arguments: &[String],
    module: &Module<State>,
    state: impl FnOnce(&Arc<Session>) -> std::result::Result<State, EngineError>,
) -> Result {
    output::line(smol::future::block_on(answer(arguments, module, || state(&default_session()?)))?)?;
    Ok(ExitCode::SUCCESS)
}

fn arguments() -> Result<Vec<String>> {
    let not_text = |argument| {
        Error::rejected(format!("the argument {argument:?} is not UTF-8"))
            .hint("rename the file, or pass a link to it".to_owned())
    };
    std::env::args_os().skip(1).map(|argument| argument.into_string().map_err(not_text)).collect()
}
