//! A manifest, which another program wrote, to a checked `Interface`.

use std::collections::HashSet;

use rex_lang::host::{Adt, Adts, Field, Function, Interface, Name, Primitive, Type, TypeName, Variant, json};

use super::*;
use crate::workflow::tool_protocol::adts;

/// The interface in a manifest, which must be that of `module`, or what is wrong with it.
pub fn read(text: &str, module: &str) -> Result<Interface, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Heading {
        protocol_version: u64,
    }
    // Another version may have any shape, so the version is read first.
    let malformed = |error| format!("it is not the JSON of a manifest: {error}");
    let Heading { protocol_version } = serde_json::from_str(text).map_err(malformed)?;
    if protocol_version != VERSION {
        return Err(format!("it has protocol version {protocol_version}, and rex speaks version {VERSION}"));
    }
    let Manifest { module: declared, type_bundle: bundle, defaults, .. } =
        serde_json::from_str(text).map_err(malformed)?;
    if declared != module {
        return Err(format!("it declares the module {declared:?}, and not `{module}`"));
    }
    distinct("type", bundle.adts.iter().map(|adt| &adt.name))?;
    let arities = bundle.adts.iter().map(|adt| (&*adt.name, adt.params.len())).collect();
    let reader = Reader { module: module.into(), arities, standard: adts(&Interface::default()) };
    let mut interface = Interface {
        name: module.into(),
        docs: bundle.docs.clone().unwrap_or_default(),
        functions: each(&bundle.values, |(name, schemes)| {
            reader.function(name, schemes).map_err(within(name))
        })?,
        adts: each(&bundle.adts, |adt| reader.adt(adt).map_err(within(&adt.name)))?,
        ..Interface::default()
    };
    let adts = adts(&interface);
    interface.defaults = each(&defaults, |default| {
        let ty = reader.ty(&default.r#type, &[])?;
        let data = json::decode(default.value.get(), &ty, &adts);
        Ok((ty.clone(), data.map_err(|error| format!("the default of {ty}: {}", error.message))?))
    })?;
    Ok(interface)
}

fn distinct<'a>(what: &str, mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    names
        .find(|name| !seen.insert(*name))
        .map_or(Ok(()), |name| Err(format!("the {what} `{name}` appears twice")))
}

struct Reader<'a> {
    module: Name,
    arities: BTreeMap<&'a str, usize>,
    standard: Adts,
}

impl Reader<'_> {
    fn function(&self, name: &str, schemes: &[WireFunction]) -> Result<Function, String> {
        let [function] = schemes else {
            return Err(format!("there are {} types, and not one", schemes.len()));
        };
        let (mut types, mut result) = (vec![], &function.scheme.r#type);
        while let WireType::Fun { params, ret } = result {
            types.extend(params);
            result = ret;
        }
        if types.len() != function.params.len() {
            return Err(format!("there are {} parameters and {} names", types.len(), function.params.len()));
        }
        distinct("parameter", function.params.iter())?;
        let params = each(function.params.iter().zip(types), |(name, ty)| {
            Ok(Field { name: name.as_str().into(), ty: self.ty(ty, &[])?, docs: String::new() })
        })?;
        let docs = function.docs.clone().unwrap_or_default();
        Ok(Function { name: name.into(), docs, params, result: self.ty(result, &[])? })
    }

    fn adt(&self, adt: &WireAdt) -> Result<Adt, String> {
        distinct("variant", adt.variants.iter().map(|variant| &variant.name))?;
        let params: Vec<Name> = adt.params.iter().map(|param| param.name.as_str().into()).collect();
        let variants = each(&adt.variants, |variant| {
            let args = each(&variant.args, |argument| match argument {
                WireArgument::Positional { r#type } => self.ty(r#type, &params),
                WireArgument::Record { fields } => self.record(fields, &params),
            })?;
            Ok(Variant {
                name: variant.name.as_str().into(),
                docs: variant.docs.clone().unwrap_or_default(),
                args,
            })
        })?;
        let name = TypeName { module: self.module.clone(), name: adt.name.as_str().into() };
        Ok(Adt { name, docs: adt.docs.clone().unwrap_or_default(), params, variants })
    }

    fn record(&self, fields: &[WireField], params: &[Name]) -> Result<Type, String> {
        distinct("field", fields.iter().map(|field| &field.name))?;
        let field = |it: &WireField| {
            let docs = it.docs.clone().unwrap_or_default();
            Ok(Field { name: it.name.as_str().into(), ty: self.ty(&it.r#type, params)?, docs })
        };
        each(fields, field).map(Type::Record)
    }

    fn ty(&self, wire: &WireType, params: &[Name]) -> Result<Type, String> {
        let all = |types: &[WireType]| each(types, |ty| self.ty(ty, params));
        match wire {
            WireType::Var { name } if params.iter().any(|param| **param == **name) => {
                Ok(Type::Param(name.as_str().into()))
            }
            WireType::Var { name } => Err(format!("JSON cannot hold a value of the type variable `{name}`")),
            WireType::Fun { .. } => Err("JSON cannot hold a function".into()),
            WireType::Tuple { items } => all(items).map(Type::Tuple),
            WireType::Record { fields } => self.record(fields, params),
            WireType::Named { name, args, .. } => {
                let known = self.named(name, args.len()).ok_or_else(|| unknown(name, args))?;
                Ok(Type::Adt(known, all(args)?))
            }
            WireType::Builtin { name, args } => {
                let boxed = |ty| self.ty(ty, params).map(Box::new);
                match (name.as_str(), &args[..]) {
                    ("List", [item]) => boxed(item).map(Type::List),
                    ("Option", [item]) => boxed(item).map(Type::Option),
                    ("Dict", [item]) => boxed(item).map(Type::Dict),
                    ("Result", [ok, err]) => Ok(Type::Result(boxed(ok)?, boxed(err)?)),
                    (_, []) if let Some(primitive) = Primitive::from_name(name) => {
                        Ok(Type::Primitive(primitive))
                    }
                    _ => Err(unknown(name, args)),
                }
            }
        }
    }

    fn named(&self, name: &str, arity: usize) -> Option<TypeName> {
        if self.arities.get(name) == Some(&arity) {
            return Some(TypeName { module: self.module.clone(), name: name.into() });
        }
        let standard = |(module, prefix): &(&str, &str)| {
            Some(TypeName { module: (*module).into(), name: name.strip_prefix(prefix)?.into() })
        };
        STANDARD_PREFIXES
            .iter()
            .find_map(standard)
            .filter(|name| arity == 0 && self.standard.get(name).is_some())
    }
}

fn unknown(name: &str, args: &[WireType]) -> String {
    format!("there is no type `{name}` of {} arguments", args.len())
}
