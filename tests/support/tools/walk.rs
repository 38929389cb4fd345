//! The arguments of a case, read by their types.

use std::collections::BTreeSet;

use rex_lang::host::{Adts, Interface, Primitive, Type, json as mapping};
use serde_json::Value;

/// Follows arguments by their types: spells out the shorthands, and notes each variant that it meets.
pub struct Walk<'a> {
    interface: &'a Interface,
    adts: Adts,
    fixture: &'a dyn Fn(&str) -> Value,
    pub met: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    pub fn new(interface: &'a Interface, fixture: &'a dyn Fn(&str) -> Value) -> Self {
        Self { interface, adts: rex::workflow::tool_protocol::adts(interface), fixture, met: BTreeSet::new() }
    }

    pub fn arguments(&mut self, function: &str, mut arguments: Value) -> Value {
        let found = self.interface.functions.iter().find(|it| *it.name == *function);
        let params = found.unwrap_or_else(|| panic!("there is no function {function}")).params.clone();
        self.met.insert(function.into());
        match arguments.is_array() {
            true => self.value(&mut arguments, &Type::Tuple(params.into_iter().map(|it| it.ty).collect())),
            false => self.value(&mut arguments, &Type::Record(params)),
        }
        arguments
    }

    fn value(&mut self, value: &mut Value, ty: &Type) {
        match (ty, value) {
            (_, Value::Null) => {}
            (Type::Option(item), value) => self.value(value, item),
            (Type::List(item), Value::Array(items)) => items.iter_mut().for_each(|it| self.value(it, item)),
            (Type::Dict(item), Value::Object(items)) => {
                items.values_mut().for_each(|it| self.value(it, item))
            }
            (Type::Tuple(types), Value::Array(items)) => {
                items.iter_mut().zip(types).for_each(|(item, ty)| self.value(item, ty));
            }
            (Type::Record(fields), Value::Object(given)) => fields.iter().for_each(|field| {
                given.get_mut(&*field.name).into_iter().for_each(|it| self.value(it, &field.ty));
            }),
            (Type::Record(_), value) => self.insert_fixture(value, ""),
            (Type::Primitive(Primitive::Hash), value) => self.insert_fixture(value, "/content"),
            (Type::Adt(..), value) => self.variant(value, ty),
            _ => {}
        }
    }

    fn insert_fixture(&self, value: &mut Value, part: &str) {
        if let Some(name) = value.as_str().and_then(|text| text.strip_prefix('@')) {
            *value = (self.fixture)(name).pointer(part).cloned().unwrap_or_default();
        }
    }

    fn variant(&mut self, value: &mut Value, ty: &Type) {
        let Type::Adt(name, _) = ty else { return };
        let variants = self.adts.get(name).unwrap().variants.clone();
        let (tag, payload) = match (&variants[..], value) {
            ([only], value) => (only.name.to_string(), self.with_defaults(value, ty)),
            (_, Value::Object(tagged)) => {
                tagged.iter_mut().next().map(|(tag, it)| (tag.clone(), it)).unwrap()
            }
            (_, value) => (value.as_str().unwrap_or_default().into(), value),
        };
        self.met.insert(format!("{ty}.{tag}"));
        match variants.iter().find(|variant| *variant.name == tag).map(|variant| &variant.args[..]) {
            Some([only]) => self.value(payload, only),
            Some(several) => self.value(payload, &Type::Tuple(several.to_vec())),
            None => panic!("{ty} has no variant {tag:?}"),
        }
    }

    fn with_defaults<'v>(&self, value: &'v mut Value, ty: &Type) -> &'v mut Value {
        let default = self.interface.defaults.iter().find(|(of, _)| of == ty);
        let default =
            default.map(|(_, data)| mapping::encode(data, ty, &self.adts).unwrap().parse().unwrap());
        if let (Value::Object(given), Some(Value::Object(mut all))) = (&mut *value, default) {
            all.append(given);
            *given = all;
        }
        value
    }

    /// Every `Type.Variant` that a value of `ty` can hold.
    pub fn reachable(&self, ty: &Type, all: &mut BTreeSet<String>) {
        match ty {
            Type::List(item) | Type::Option(item) | Type::Dict(item) => self.reachable(item, all),
            Type::Tuple(items) => items.iter().for_each(|item| self.reachable(item, all)),
            Type::Record(fields) => fields.iter().for_each(|field| self.reachable(&field.ty, all)),
            Type::Adt(name, _) => self.adts.get(name).unwrap().variants.iter().for_each(|variant| {
                if all.insert(format!("{ty}.{}", variant.name)) {
                    variant.args.iter().for_each(|argument| self.reachable(argument, all));
                }
            }),
            _ => {}
        }
    }
}
