//! `rex doc`.

use std::path::Path;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_engine::{Goal, Host, inline_source};
use rex_lang::host::Loader;
use rex_lang::{ItemDocs, ModuleDocs, Subject, did_you_mean, standard_modules};

use crate::error::{Error, REJECTED, Result};
use crate::{output, workflow};

const PRELUDE: &str = "std.prelude";

/// Show the documentation of a module, or of one name in it. With no argument, list the modules.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "doc",
    help_triggers("-h", "--help"),
    example = "{command_name} std.list\n{command_name} tools.qpdf.transform\n{command_name} foldl\n{command_name} ./lib/stats.median"
)]
pub struct Command {
    /// MODULE or MODULE.NAME, where MODULE is an ID or the path of a .rex file; or a name in a standard module
    #[argh(positional)]
    topic: Option<String>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let text =
            describe(self.topic.as_deref(), workflow::host(config).for_documentation()?, Some(config))?;
        output::line(text).map(|()| 0.into())
    }
}

/// For a caller of `rex serve`, whose topic is never a file.
pub fn for_stranger(topic: Option<&str>, host: Host) -> std::result::Result<String, String> {
    describe(topic, host, None).map_err(Error::into_text)
}

/// A topic can be a file only if there are settings to find its imports with.
fn describe(topic: Option<&str>, mut host: Host, for_files: Option<&Config>) -> Result<String> {
    let mut known: Vec<String> = standard_modules().map(String::from).chain(host.known_modules()).collect();
    known.sort();
    let Some(topic) = topic else { return Ok(known.join("\n")) };
    let (subject, name) = interpret(topic, &known, for_files.is_some())?;
    if name == Some(topic) {
        return Ok(standard_name(topic, &known, &mut host)?.trim_end().into());
    }
    if let (Subject::File(source), Some(config)) = (&subject, for_files) {
        host = workflow::host_for(config, source, Goal::Module).for_documentation()?;
    }
    let module =
        rex_lang::document(subject, &mut host).map_err(|report| Error::in_source(REJECTED, report))?;
    let text = name.map_or_else(|| Ok(whole(&module)), |name| one(&module, name, &known))?;
    // The text comes from tools and from files that the user may not have written.
    Ok(text.trim_end().replace(|it: char| it.is_control() && it != '\n', " "))
}

/// The module that a topic means, and the name in it.
fn interpret<'t>(topic: &'t str, known: &[String], reads_files: bool) -> Result<(Subject, Option<&'t str>)> {
    let splits = || {
        [(topic, None)].into_iter().chain(topic.rsplit_once('.').map(|(module, name)| (module, Some(name))))
    };
    for (module, name) in splits() {
        let ids = [module.into(), format!("std.{module}"), format!("tools.{module}")];
        if let Some(id) = ids.iter().find(|id| known.contains(id)) {
            return Ok((by_id(id), name));
        }
        let file = if workflow::is_source_name(module) { module.into() } else { format!("{module}.rex") };
        if reads_files && Path::new(&file).is_file() {
            return Ok((Subject::File(workflow::read(Path::new(&file))?), name));
        }
    }
    match topic.splitn(3, '.').collect::<Vec<_>>()[..] {
        _ if topic.len() > 1 && (topic.contains('/') || workflow::is_source_name(topic)) => {
            Err(Error::rejected(format!("there is no Rex file at `{topic}`")))
        }
        // The import says why there is no such module, and what would install it.
        [space, module, ..] => Ok((by_id(&format!("{space}.{module}")), None)),
        _ => Ok((by_id(PRELUDE), Some(topic))),
    }
}

fn by_id(id: &str) -> Subject {
    Subject::ImportedBy(inline_source("<doc>", format!("import {id};")))
}

/// A name of the prelude, or else of another standard module. Tools are not searched, as that would start them.
fn standard_name(name: &str, known: &[String], host: &mut dyn Loader) -> Result<String> {
    let others = known.iter().map(String::as_str).filter(|id| id.starts_with("std.") && *id != PRELUDE);
    let mut names = known.to_vec();
    for id in [PRELUDE].into_iter().chain(others) {
        let module = rex_lang::document(by_id(id), host).map_err(|it| Error::in_source(REJECTED, it))?;
        match one(&module, name, &[]) {
            Ok(text) if id == PRELUDE => return Ok(text),
            Ok(text) => return Ok(format!("import {id} ({name});\n\n{text}")),
            Err(_) => {
                names.extend(module.items.iter().flat_map(|it| it.members.iter().chain([&it.name])).cloned())
            }
        }
    }
    let hint = did_you_mean(name, names.iter().map(String::as_str))
        .unwrap_or(format!("for a tool's names, write `rex doc TOOL.{name}`; `rex doc` lists the modules"));
    Err(Error::rejected(format!("no standard module has `{name}`")).hint(hint))
}

fn whole(module: &ModuleDocs) -> String {
    let heading = format!("{}\n{}", module.name, indented(&module.docs));
    module.items.iter().fold(heading, |text, item| text + "\n" + &entry(item))
}

fn one(module: &ModuleDocs, name: &str, known: &[String]) -> Result<String> {
    let found: Vec<_> = module
        .items
        .iter()
        .filter(|it| it.name == name || it.members.iter().any(|it| it == name))
        .map(entry)
        .collect();
    if found.is_empty() {
        let names = module.items.iter().flat_map(|item| item.members.iter().chain([&item.name])).chain(known);
        let hint = did_you_mean(name, names.map(String::as_str));
        let hint = hint.unwrap_or(format!(
            "`rex doc {}` shows what it has, and `rex doc` lists the modules",
            module.name
        ));
        return Err(Error::rejected(format!("`{}` has no `{name}`", module.name)).hint(hint));
    }
    Ok(found.join("\n"))
}

fn entry(item: &ItemDocs) -> String {
    format!("{}\n{}", item.declaration, indented(&item.docs))
}

fn indented(docs: &str) -> String {
    docs.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect()
}
