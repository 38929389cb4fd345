//! The two commands of a tool's executable: `manifest`, and `execute FUNCTION [JSON]`.

pub mod manifest;

use std::error::Error;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{Arc, LazyLock};

use rex_lang::did_you_mean;
use rex_lang::host::{Adt, Adts, Data, Function, Interface, Type, json};
use rex_oci::{OciImage, Policy};
use rex_store::Store;

use super::{Origin, Places, Session, State};
use crate::engine::{EngineError, Module};
use crate::modules::std::{artifacts, storage};

/// The whole `main` of a tool. `state` is made only to execute a function.
pub async fn run_tool_cli(
    module: impl FnOnce() -> Result<Module<State>, EngineError>,
    state: impl FnOnce() -> Result<State, EngineError>,
) -> Result<(), Box<dyn Error>> {
    rex_oci::worker::run_if_requested();
    rex_oci::signals::install()?;
    let arguments: Result<Vec<_>, _> = std::env::args_os().skip(1).map(|it| it.into_string()).collect();
    let arguments = arguments.map_err(|_| EngineError::new("an argument is not UTF-8"))?;
    let reply = answer(&arguments, &module()?, state).await?;
    match writeln!(io::stdout(), "{reply}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(EngineError::new(error).into()),
        _ => Ok(()),
    }
}

/// The state of the tool `name`: the store of `REX_STORE`, and the image whose ID is in the
/// environment variable `variable`, or else `default`.
pub fn default_tool_state(name: &str, variable: &str, default: &str) -> Result<State, EngineError> {
    State::new(&default_session()?, OciImage::for_tool(name, variable, default)?, Policy::tool_default())
}

/// The session of a tool that runs as a process of its own.
pub fn default_session() -> Result<Arc<Session>, EngineError> {
    let store = Places::default().store_path().map_err(EngineError::new)?;
    Ok(Session::of_tool(Store::new(store), None))
}

/// What a tool prints, given the arguments after its own name.
pub async fn answer(
    arguments: &[String],
    module: &Module<State>,
    state: impl FnOnce() -> Result<State, EngineError>,
) -> Result<String, EngineError> {
    let interface = module.interface();
    let program = format!("rex-tool-{}", interface.name.strip_prefix("tools.").unwrap_or(&interface.name));
    let usage = format!("`{program} manifest` or `{program} execute FUNCTION [JSON]`");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["help"] | ["--help" | "-h", ..] | [.., "--help" | "-h"] => Ok(help(interface, &usage)),
        ["manifest"] => {
            super::relay::greet_host();
            manifest::write(interface).map_err(EngineError::new)
        }
        ["execute", function] => execute(module, function, None, state).await,
        ["execute", function, json] => execute(module, function, Some(json), state).await,
        ["--version" | "-V"] => Ok(format!("{program} {}", env!("CARGO_PKG_VERSION"))),
        _ => Err(EngineError::new("expected `manifest` or `execute`").hint(format!("run {usage}"))),
    }
}

fn help(interface: &Interface, usage: &str) -> String {
    let functions = interface.functions.iter().map(|function| {
        let params: Vec<_> = function.params.iter().map(|it| format!("{}: {}", it.name, it.ty)).collect();
        format!("\n  {}({}) -> {}", function.name, params.join(", "), function.result)
    });
    format!(
        "Usage: {usage}\n\n{}\n\nJSON is an object keyed by parameter name, or an array. \
         If it is left out, it is read from standard input.\n\nFunctions:{}",
        interface.docs.split("\n\n").next().unwrap_or_default(),
        functions.collect::<String>()
    )
}

async fn execute(
    module: &Module<State>,
    name: &str,
    given: Option<&str>,
    state: impl FnOnce() -> Result<State, EngineError>,
) -> Result<String, EngineError> {
    let interface = module.interface();
    let Some(index) = interface.functions.iter().position(|function| *function.name == *name) else {
        let hint = did_you_mean(name, interface.functions.iter().map(|function| &*function.name));
        let error = EngineError::new(format!("{} has no function `{name}`", interface.name));
        return Err(error.hint(hint.unwrap_or("--help lists its functions".into())));
    };
    let (function, adts) = (&interface.functions[index], adts(interface));
    let text = match given {
        Some(text) => Ok(text.into()),
        None if function.params.is_empty() && io::stdin().is_terminal() => Ok(String::new()),
        None => io::read_to_string(io::stdin()).map_err(|error| error.to_string()),
    };
    let arguments = text.and_then(|text| decode_arguments(&text, function, &adts));
    let arguments =
        arguments.map_err(|fault| EngineError::new(format!("bad arguments for `{name}`: {fault}")))?;

    let state = state()?;
    let result = state.call(module, index, arguments, Origin::new(function.name.clone(), None)).await;
    state.session.finish(!matches!(result, Err(_) | Ok(Data::Result(Err(_))))).await?;
    json::encode(&result?, &function.result, &adts)
        .map_err(|error| EngineError::new(format!("cannot write the result of `{name}`: {error}")))
}

fn decode_arguments(text: &str, function: &Function, adts: &Adts) -> Result<Vec<Data>, String> {
    let params = function.params.clone();
    let shape = match text.trim_start_matches('\u{feff}').trim_start().chars().next() {
        None if params.is_empty() => return Ok(vec![]),
        Some('[') => Type::Tuple(params.into_iter().map(|param| param.ty).collect()),
        Some('{') => Type::Record(params),
        _ => return Err("expected a JSON object keyed by parameter name, or an array".into()),
    };
    match json::decode(text, &shape, adts).map_err(|error| error.to_string())? {
        // `decode` keeps the order of the type's fields.
        Data::Record(fields) => Ok(fields.into_iter().map(|(_, value)| value).collect()),
        Data::Tuple(items) => Ok(items),
        other => Ok(vec![other]),
    }
}

/// The types that a tool's values can have: its own, and those of the standard modules.
pub fn adts(interface: &Interface) -> Adts {
    static STANDARD: LazyLock<Vec<Adt>> = LazyLock::new(|| {
        let artifacts = artifacts::rex_module().map(|module| module.interface().adts.clone());
        let storage = storage::rex_module().map(|module| module.interface().adts.clone());
        [artifacts, storage].into_iter().flatten().flatten().collect()
    });
    interface.adts.iter().chain(&*STANDARD).cloned().collect()
}
