//! An `Interface` to its manifest.

use rex_lang::host::{Adt, Field, Function, Interface, Name, Type, TypeName, json};

use super::*;
use crate::workflow::tool_protocol::adts;

/// The manifest of a module, or why it can have none.
pub fn write(interface: &Interface) -> Result<String, String> {
    let writer = Writer(&interface.name);
    let function =
        |it: &Function| Ok((it.name.to_string(), vec![writer.function(it).map_err(within(&it.name))?]));
    let adts = adts(interface);
    let default = |(ty, data): &(Type, _)| {
        let value = json::encode(data, ty, &adts).map_err(|error| format!("the default of {ty}: {error}"))?;
        let value = RawValue::from_string(value).map_err(|error| error.to_string())?;
        Ok(WireDefault { r#type: writer.ty(ty)?, value })
    };
    let manifest = Manifest {
        protocol_version: VERSION,
        module: interface.name.to_string(),
        type_bundle: Bundle {
            docs: docs(&interface.docs),
            values: interface.functions.iter().map(function).collect::<Result<_, String>>()?,
            adts: each(&interface.adts, |adt| writer.adt(adt).map_err(within(&adt.name.name)))?,
        },
        defaults: each(&interface.defaults, default)?,
    };
    serde_json::to_string_pretty(&manifest).map_err(|error| error.to_string())
}

fn docs(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

struct Writer<'a>(&'a Name);

impl Writer<'_> {
    fn function(&self, function: &Function) -> Result<WireFunction, String> {
        let (params, ret) = (each(&function.params, |param| self.ty(&param.ty))?, self.ty(&function.result)?);
        let r#type = if params.is_empty() { ret } else { WireType::Fun { params, ret: ret.into() } };
        let params = function.params.iter().map(|param| param.name.to_string()).collect();
        Ok(WireFunction { scheme: Scheme { r#type }, params, docs: docs(&function.docs) })
    }

    fn adt(&self, adt: &Adt) -> Result<WireAdt, String> {
        let argument = |ty| match self.ty(ty)? {
            WireType::Record { fields } => Ok(WireArgument::Record { fields }),
            r#type => Ok(WireArgument::Positional { r#type }),
        };
        let variants = each(&adt.variants, |it| {
            Ok(WireVariant {
                name: it.name.to_string(),
                args: each(&it.args, argument)?,
                docs: docs(&it.docs),
            })
        })?;
        let params = adt.params.iter().map(|name| WireParam { name: name.to_string() }).collect();
        Ok(WireAdt { name: adt.name.name.to_string(), params, variants, docs: docs(&adt.docs) })
    }

    fn ty(&self, ty: &Type) -> Result<WireType, String> {
        let builtin = |name: &str, args: &[&Type]| {
            Ok(WireType::Builtin { name: name.into(), args: each(args, |arg| self.ty(arg))? })
        };
        match ty {
            Type::Primitive(primitive) => builtin(primitive.name(), &[]),
            Type::List(item) => builtin("List", &[item]),
            Type::Option(item) => builtin("Option", &[item]),
            Type::Dict(item) => builtin("Dict", &[item]),
            Type::Result(ok, err) => builtin("Result", &[ok, err]),
            Type::Tuple(items) => Ok(WireType::Tuple { items: each(items, |item| self.ty(item))? }),
            Type::Record(fields) => {
                let field = |it: &Field| {
                    Ok(WireField {
                        name: it.name.to_string(),
                        r#type: self.ty(&it.ty)?,
                        docs: docs(&it.docs),
                    })
                };
                Ok(WireType::Record { fields: each(fields, field)? })
            }
            Type::Adt(TypeName { module, name }, args) => {
                let prefix = match STANDARD_PREFIXES.iter().find(|(standard, _)| **standard == **module) {
                    Some((_, prefix)) => prefix,
                    None if module == self.0 => "",
                    None => {
                        return Err(format!("the type `{name}` belongs to {module}, and not to this tool"));
                    }
                };
                let args = each(args, |arg| self.ty(arg))?;
                Ok(WireType::Named { name: format!("{prefix}{name}"), arity: args.len(), args })
            }
            Type::Param(name) => Ok(WireType::Var { name: name.to_string() }),
            Type::Opaque(written) => Err(format!("JSON cannot hold a value of type {written}")),
        }
    }
}
