//! `rex check`.

use std::path::PathBuf;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_engine::Goal;
use rex_engine::script::{Language, Script, ToolImports};
use rex_lang::Program;
use rex_lang::host::json::encode;
use rex_lang::host::{Adt, Field, Type, TypeName};
use serde_json::{Value, json};

use crate::error::{Error, REJECTED, Result};
use crate::{output, signature, workflow};

/// Check a workflow or a tool file without running it. No container is started.
#[derive(FromArgs)]
#[argh(subcommand, name = "check", help_triggers("-h", "--help"))]
pub struct Command {
    /// the .rex file
    #[argh(positional)]
    file: PathBuf,

    /// print the diagnostics and the signature of `main` as JSON
    #[argh(switch)]
    json: bool,

    /// check a file that is meant to be imported, and so has no `main`
    #[argh(switch)]
    module: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let goal = if self.module { Goal::Module } else { Goal::Workflow };
        if self.file.extension().is_some_and(|extension| extension == "py") {
            let hint =
                "a Python tool is checked with any workflow that imports it, or by `rex doc tools.NAME`";
            return Err(
                Error::rejected(format!("{} is Python, not Rex", self.file.display())).hint(hint.to_owned())
            );
        }
        let source = workflow::read(&self.file)?;
        let is_tool = rex_lang::is_tool_file(&source.text);
        if is_tool {
            // The compiler does not read the comments that name the tool's software.
            let script =
                Script::new("", Language::Rex, self.file.display().to_string(), source.text.to_string());
            script.recipe().map_err(Error::rejecting)?;
        }
        let compiled = match is_tool {
            true => rex_lang::compile(source, Goal::Library, &mut ToolImports::new("")?),
            false => workflow::host_for(config, &source, goal).compile(source, goal).map(|it| it.program),
        };
        let program = compiled.as_ref();
        let report = program.map_or_else(|report| report, Program::warnings);
        let main = program
            .ok()
            .filter(|_| !is_tool)
            .and_then(|program| Some((program, program.interface().functions.first()?)));
        if self.json {
            let main = main.map(|(program, main)| {
                let mut types: Vec<_> = program.adts().iter().collect();
                types.sort_by_key(|adt| (&adt.name.module, &adt.name.name));
                let types: Vec<_> = types.into_iter().map(declared).collect();
                json!({ "docs": main.docs, "params": params(program, &main.params), "result": described(&main.result), "types": types })
            });
            output::line(format_args!(
                "{:#}",
                json!({ "ok": program.is_ok(), "diagnostics": report.to_json(), "main": main })
            ))?;
        } else {
            output::diagnostics(report);
            main.map_or(Ok(()), |(program, main)| output::line(signature::of(program, main)))?;
        }
        program.map(|_| 0.into()).map_err(|_| Error::silent(REJECTED))
    }
}

fn params(program: &Program, params: &[Field]) -> Value {
    let param = |Field { name, ty, docs }: &Field| {
        let mut param = json!({ "name": name, "type": described(ty), "docs": docs });
        let default = program.default_input(name).and_then(|data| encode(data, ty, program.adts()).ok());
        if let Some(default) = default.and_then(|text| serde_json::from_str(&text).ok()) {
            param["default"] = default;
        }
        param
    };
    params.iter().map(param).collect()
}

fn fields(fields: &[Field]) -> Value {
    fields.iter().map(|field| json!({ "name": field.name, "type": described(&field.ty) })).collect()
}

fn described(ty: &Type) -> Value {
    let mut value = match ty {
        Type::Primitive(_) => json!({ "kind": "primitive" }),
        Type::List(item) => json!({ "kind": "list", "item": described(item) }),
        Type::Option(item) => json!({ "kind": "option", "item": described(item) }),
        Type::Dict(item) => json!({ "kind": "dict", "item": described(item) }),
        Type::Result(ok, err) => json!({ "kind": "result", "ok": described(ok), "err": described(err) }),
        Type::Tuple(items) => {
            json!({ "kind": "tuple", "items": items.iter().map(described).collect::<Value>() })
        }
        Type::Record(own) => json!({ "kind": "record", "fields": fields(own) }),
        Type::Adt(TypeName { module, name }, _) => {
            json!({ "kind": "declared", "module": module, "name": name })
        }
        Type::Param(_) | Type::Opaque(_) => json!({ "kind": "opaque" }),
    };
    value["text"] = ty.to_string().into();
    value
}

fn declared(adt: &Adt) -> Value {
    let variants = adt
        .variants
        .iter()
        .map(|it| json!({ "name": it.name, "args": it.args.iter().map(described).collect::<Value>() }));
    json!({ "module": adt.name.module, "name": adt.name.name, "variants": variants.collect::<Value>() })
}
