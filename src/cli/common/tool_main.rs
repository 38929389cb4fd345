//! The two commands of a tool's executable: `manifest`, and `execute FUNCTION [JSON]`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use rex::engine::{EngineError, Module};
use rex::workflow::State;
use rex::workflow::tool_protocol::{adts, manifest};
use rex_engine::history::Event;
use rex_engine::{CHANNEL_GREETING, CHANNEL_VARIABLE, HostChannel, Link, Run, RunOptions};
use rex_job::JobRunner;
use rex_lang::did_you_mean;
use rex_lang::host::{Adts, Data, Function, Interface, Type, json};
use rex_store::Store;

use crate::{Config, signals};

/// What a tool that is written in Rust prints, given the arguments after its own name. If a host started it, that
/// host runs its jobs.
pub async fn serve_module(
    arguments: &[String],
    module: &Module<State>,
    config: &Config,
    state: impl FnOnce(Store, Arc<dyn JobRunner>) -> Result<State, EngineError>,
) -> Result<String, EngineError> {
    let (interface, channel) = (module.interface(), config.variables.get(CHANNEL_VARIABLE));
    if channel.is_some() && arguments == ["manifest"] {
        let _ = writeln!(io::stderr(), "{CHANNEL_GREETING}");
    }
    let call = async |index: usize, arguments| {
        let store = config.store().map_err(EngineError::new)?;
        let function = async |runner| module.call(state(store.clone(), runner)?, index, arguments).await;
        let host = channel.map_or(Ok(None), |value| HostChannel::open(&value.to_string_lossy()));
        if let Some(host) = host.map_err(EngineError::new)? {
            return function(Arc::new(host)).await;
        }
        let _tidy = signals::defer().map_err(EngineError::new)?;
        own_run(config, store.clone())
            .one_call(tool_name(interface), &interface.functions[index].name, function)
            .await
    };
    answer(arguments, interface, call).await
}

/// The same for a tool that is a text file. A host never starts one, since it can call it in its own process.
pub async fn serve_script(arguments: &[String], link: &Link, config: &Config) -> Result<String, EngineError> {
    let call = async |index, arguments| {
        let _tidy = signals::defer().map_err(EngineError::new)?;
        link.call_once(&own_run(config, config.store().map_err(EngineError::new)?), index, arguments).await
    };
    answer(arguments, &link.interface, call).await
}

fn own_run(config: &Config, store: Store) -> Arc<Run> {
    let show_warning = |event: &Event| {
        if let Event::Warning { message, .. } = event {
            let _ = writeln!(
                io::stderr(),
                "warning: {}",
                message.replace(|it: char| it.is_control() && it != '\n', " ")
            );
        }
    };
    config.engine(store).run(RunOptions {
        policy: config.policy.clone(),
        workflow: std::env::args_os().next().unwrap_or_default().display().to_string(),
        observer: Some(Arc::new(show_warning)),
        cancel: signals::token().clone(),
        ..RunOptions::default()
    })
}

fn tool_name(interface: &Interface) -> &str {
    interface.name.strip_prefix("tools.").unwrap_or(&interface.name)
}

async fn answer(
    arguments: &[String],
    interface: &Interface,
    call: impl AsyncFnOnce(usize, Vec<Data>) -> Result<Data, EngineError>,
) -> Result<String, EngineError> {
    let program = format!("rex-tool-{}", tool_name(interface));
    let usage = format!("`{program} manifest` or `{program} execute FUNCTION [JSON]`");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["help"] | ["--help" | "-h", ..] | [.., "--help" | "-h"] => Ok(help(interface, &usage)),
        ["manifest"] => manifest::write(interface).map_err(EngineError::new),
        ["execute", function] => execute(interface, function, None, call).await,
        ["execute", function, json] => execute(interface, function, Some(json), call).await,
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
    interface: &Interface,
    name: &str,
    given: Option<&str>,
    call: impl AsyncFnOnce(usize, Vec<Data>) -> Result<Data, EngineError>,
) -> Result<String, EngineError> {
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

    json::encode(&call(index, arguments).await?, &function.result, &adts)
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
