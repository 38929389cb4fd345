//! The declaration and the docs of an item, whether it comes from source or from the host.

use rex_syntax::{docs_above, module_docs};

use super::{Analysis, Item, Symbol};
use crate::check::{adt_source, alias_source, function_docs};
use crate::host::{self, Interface};
use crate::source::Span;
use crate::typed::{Body, FunctionId, Label};
use crate::types::{Con, Ty};

#[derive(Clone)]
pub struct Description {
    /// As in source, without any body.
    pub declaration: String,
    pub docs: String,
}

impl Analysis {
    /// `offset` is where the item is written or would be, which tells the type of a field.
    pub fn describe(&mut self, item: Item, offset: u32) -> Description {
        let owner = matches!(item.0, Symbol::Field(..)).then(|| self.field_owner(offset)).flatten();
        let name = match (item.0, self.index.defined.get(&item.0)) {
            (Symbol::Field(shape, position), _) => self.definitions[shape][position].clone(),
            (_, defined) => defined.map(|it| it.name.clone()).unwrap_or_default(),
        };
        let ty = match item.0 {
            Symbol::Field(..) => owner.and_then(|(owner, variant)| {
                Some(self.types.slot_of(&self.definitions, owner, variant, &Label::Name(name.clone()))?.1)
            }),
            Symbol::Local(_) | Symbol::Variant(_) => self.value_type(item.0),
            _ => None,
        };
        let declaration = match (item.0, ty) {
            (_, Some(ty)) => format!("{name}: {}", self.print(ty)),
            (Symbol::Function(id), _) => self.host_signature(id).unwrap_or_else(|| name.to_string()),
            (Symbol::Module(_), _) => format!("import {name}"),
            (Symbol::Primitive(_) | Symbol::TypeVariable(_), _) => format!("type {name}"),
            _ => name.to_string(),
        };
        let plain = Description { declaration, docs: String::new() };
        let owner = match (item.0, owner.and_then(|(owner, _)| self.types.as_con(owner))) {
            (Symbol::Field(..), Some((Con::Adt(adt), _))) => Some(adt),
            (Symbol::Variant(constructor), _) => Some(constructor.adt),
            _ => None,
        };
        // Types with the same fields share them, so it is the owner that tells whose docs are meant.
        let home = owner.and_then(|adt| self.index.defined.get(&Symbol::Adt(adt)));
        let Some(defined) = self.index.defined.get(&item.0) else { return plain };
        let interface = &self.index.modules[home.unwrap_or(defined).module].interface;
        match (interface, defined.site) {
            (Some(interface), _) => from_host(interface, item.0, &name, home.map(|it| &*it.name), plain),
            (None, Some(site)) => self.as_written(item.0, site, plain),
            (None, None) => plain,
        }
    }

    /// The host's own description of a function has no names for record types.
    fn host_signature(&mut self, id: FunctionId) -> Option<String> {
        let Body::Host(interface, at) = &self.definitions[id].body else { return None };
        let (function, mut ty) = (interface.functions[*at].clone(), self.definitions[id].scheme.ty);
        let mut params = vec![];
        for param in &function.params {
            let (from, to) = self.types.as_function(ty)?;
            params.push(format!("{}: {}", param.name, self.print(from)));
            ty = to;
        }
        let gap = if params.is_empty() { "" } else { " " };
        Some(format!("fn {}{gap}({}) -> {}", function.name, params.join(", "), self.print(ty)))
    }

    fn as_written(&self, symbol: Symbol, site: Span, plain: Description) -> Description {
        let file = self.report.sources.file(site);
        if let Symbol::Module(_) = symbol {
            return Description { docs: module_docs(&file.text), ..plain };
        }
        let Some(span) = self.index.declarations.get(&site.start) else {
            let before = file.text[..file.range(site).start].trim_end_matches([' ', '|']);
            let before = before.strip_suffix('=').filter(|it| it.ends_with(' ')).unwrap_or(before);
            return Description { docs: docs_above(before, before.len()), ..plain };
        };
        let text = self.report.sources.text(*span).trim_start_matches("pub ").trim_start_matches("declare ");
        let mut docs = docs_above(&file.text, file.range(*span).start);
        // A method with no docs of its own is explained by those of its class.
        if let (Symbol::Method(method), true) = (symbol, docs.is_empty())
            && let Some(class) = self.index.defined.get(&Symbol::Class(self.definitions[method].class))
            && let Some(span) = class.site.and_then(|site| self.index.declarations.get(&site.start))
        {
            docs =
                format!("A method of `{}`. {}", class.name, docs_above(&file.text, file.range(*span).start));
        }
        Description { declaration: text.replace(" = BuiltIn;", ""), docs }
    }

    /// The type that the field at `offset` is looked for in, and the variant that it is known to be.
    pub(super) fn field_owner(&self, offset: u32) -> Option<(Ty, Option<u16>)> {
        let byte = self.byte(offset);
        self.index.fields.iter().find(|field| field.span.contains(byte)).map(|it| (it.owner, it.variant))
    }

    pub(super) fn value_type(&mut self, symbol: Symbol) -> Option<Ty> {
        Some(match symbol {
            Symbol::Local(local) => self.definitions[local].ty,
            Symbol::Function(function) => self.definitions[function].scheme.ty,
            Symbol::Variant(constructor) => {
                let result = self.types.adt(constructor.adt, &self.definitions[constructor.adt].params);
                self.types.function(&self.definitions[constructor].args, result)
            }
            _ => return None,
        })
    }
}

fn from_host(
    interface: &Interface,
    symbol: Symbol,
    name: &str,
    owner: Option<&str>,
    plain: Description,
) -> Description {
    let adt = |name: &str| interface.adts.iter().find(|adt| *adt.name.name == *name);
    let variants = || owner.and_then(adt).into_iter().flat_map(|adt| &adt.variants);
    let (declaration, docs) = match symbol {
        Symbol::Module(_) => (None, Some(interface.docs.clone())),
        Symbol::Function(_) => {
            (None, interface.functions.iter().find(|it| *it.name == *name).map(function_docs))
        }
        Symbol::Adt(_) => (adt(name).map(adt_source), adt(name).map(|it| it.docs.clone())),
        Symbol::Alias(_) => {
            let alias = interface.aliases.iter().find(|it| *it.name == *name);
            (alias.map(alias_source), alias.map(|it| it.docs.clone()))
        }
        Symbol::Variant(_) => {
            let own = variants().find(|it| *it.name == *name && !it.docs.is_empty()).map(|it| &it.docs);
            (None, own.or(owner.and_then(adt).map(|it| &it.docs)).cloned())
        }
        _ => {
            let records = variants().flat_map(|it| &it.args);
            let mut fields =
                records.flat_map(|it| if let host::Type::Record(fields) = it { &fields[..] } else { &[] });
            (None, fields.find(|it| *it.name == *name).map(|it| it.docs.clone()))
        }
    };
    Description { declaration: declaration.unwrap_or(plain.declaration), docs: docs.unwrap_or_default() }
}
