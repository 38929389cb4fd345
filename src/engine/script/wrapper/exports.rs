//! The interface of a tool file, under the tool's name.

use std::collections::HashMap;
use std::path::Path;

use rex_lang::Program;
use rex_lang::host::{Interface, Name, Type};

use crate::host;
use crate::script::Script;

/// A workflow can name the standard types and those of tools. So a type from the file of a neighbouring tool is that
/// tool's, which lets two tools share it, and this one adopts any other, such as the `ToolError` of `std.job`.
pub fn interface(program: &Program, script: &Script) -> Result<Interface, String> {
    let own: Name = format!("tools.{}", script.name).into();
    let mut interface = Interface { name: own.clone(), ..program.exports().clone() };
    if interface.functions.is_empty() && interface.adts.is_empty() && interface.aliases.is_empty() {
        return Err("it has no `pub step`, no `pub fn` with a concrete type, and no `pub type`".into());
    }
    let owner = |module: &Name| -> Name {
        let file = Path::new(&**module);
        let is_neighbour = **module != script.file && file.parent() == Path::new(&script.file).parent();
        match file.file_name().and_then(|name| name.to_str()?.strip_suffix(".rex")) {
            _ if host::STANDARD.contains(&&**module) || &**module == "std.result" => module.clone(),
            Some(name) if is_neighbour => format!("tools.{name}").into(),
            _ => own.clone(),
        }
    };
    interface.adts.retain(|adt| owner(&adt.name.module) == own);
    let mut declarers = HashMap::new();
    for adt in &mut interface.adts {
        let declarer = std::mem::replace(&mut adt.name.module, own.clone());
        if let Some(other) = declarers.insert(adt.name.name.clone(), declarer.clone()) {
            return Err(format!(
                "it exports two types called `{}`, from {other} and {declarer}",
                adt.name.name
            ));
        }
    }

    let mut pending: Vec<&mut Type> = interface.aliases.iter_mut().map(|alias| &mut alias.ty).collect();
    for function in &mut interface.functions {
        pending.extend(function.params.iter_mut().map(|param| &mut param.ty).chain([&mut function.result]));
    }
    pending.extend(interface.adts.iter_mut().flat_map(|adt| &mut adt.variants).flat_map(|it| &mut it.args));
    while let Some(ty) = pending.pop() {
        match ty {
            Type::List(item) | Type::Option(item) | Type::Dict(item) => pending.push(item),
            Type::Result(ok, err) => pending.extend([&mut **ok, err]),
            Type::Tuple(items) => pending.extend(items),
            Type::Record(fields) => pending.extend(fields.iter_mut().map(|field| &mut field.ty)),
            Type::Adt(name, arguments) => {
                name.module = owner(&name.module);
                pending.extend(arguments);
            }
            Type::Primitive(_) | Type::Param(_) | Type::Opaque(_) => {}
        }
    }
    Ok(interface)
}
