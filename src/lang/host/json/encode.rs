//! `Data` to JSON text, with keys in code-point order.

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};

use super::{JsonError, Trail};
use crate::host::{Adts, Data, Type};

/// Writes `data`, a value of `ty`, on one line.
pub fn encode(data: &Data, ty: &Type, adts: &Adts) -> Result<String, JsonError> {
    let trail = Trail::default();
    serde_json::to_string(&Typed { data, ty, adts, trail: &trail }).map_err(|error| trail.error(error, ""))
}

/// Writes `data`, a value of `ty`, indented by two spaces.
pub fn encode_pretty(data: &Data, ty: &Type, adts: &Adts) -> Result<String, JsonError> {
    let trail = Trail::default();
    serde_json::to_string_pretty(&Typed { data, ty, adts, trail: &trail })
        .map_err(|error| trail.error(error, ""))
}

#[derive(Clone, Copy)]
struct Typed<'a> {
    data: &'a Data,
    ty: &'a Type,
    adts: &'a Adts,
    trail: &'a Trail,
}

impl<'a> Typed<'a> {
    fn part(self, (data, ty): (&'a Data, &'a Type)) -> Self {
        Self { data, ty, ..self }
    }

    fn array<S: Serializer>(self, json: S, items: impl Iterator<Item = Self>) -> Result<S::Ok, S::Error> {
        let mut array = json.serialize_seq(None)?;
        for (index, item) in items.enumerate() {
            self.trail.at_index(index, array.serialize_element(&item))?;
        }
        array.end()
    }

    fn object<S: Serializer>(
        self,
        json: S,
        entries: impl IntoIterator<Item = (&'a str, impl Serialize)>,
    ) -> Result<S::Ok, S::Error> {
        let mut object = json.serialize_map(None)?;
        for (key, value) in entries {
            self.trail.at_key(key, object.serialize_entry(key, &value))?;
        }
        object.end()
    }

    /// Whether it is `None`, perhaps inside types of one variant, whose names are not written.
    fn is_null(self) -> bool {
        match (self.data, self.ty) {
            (Data::Option(inner), _) => inner.is_none(),
            (Data::Variant(_, values), Type::Adt(adt, args)) if values.len() == 1 => {
                match self.adts.variants(adt, args).as_deref() {
                    Some([only]) => only.args.first().is_some_and(|ty| self.part((&values[0], ty)).is_null()),
                    _ => false,
                }
            }
            _ => false,
        }
    }

    fn ill_typed<E: Error>(self) -> E {
        E::custom(format!("the value is not of type {}", self.ty))
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match (self.data, self.ty) {
            (Data::Bool(value), _) => json.serialize_bool(*value),
            (Data::Int(value), _) => json.serialize_i64(*value),
            (Data::UInt(value), _) => json.serialize_u64(*value),
            // Through its shortest digits, so that 0.1 does not become 0.10000000149011612.
            (Data::F32(value), _) => finite(json, value.to_string().parse().map_err(S::Error::custom)?),
            (Data::F64(value), _) => finite(json, *value),
            (Data::Char(value), _) => json.serialize_char(*value),
            (Data::String(text), _) => json.serialize_str(text),
            (Data::Uuid(bytes), _) => json.collect_str(&uuid::Uuid::from_bytes(*bytes)),
            (Data::Hash(bytes), _) => json.collect_str(&blake3::Hash::from_bytes(*bytes)),
            (Data::DateTime(time), _) => json.serialize_str(&time.rfc3339()),
            (Data::Bytes(bytes), _) => bytes.serialize(json),
            (Data::Option(None), _) => json.serialize_none(),
            (Data::Option(Some(value)), Type::Option(ty)) if self.part((value, ty)).is_null() => {
                Err(S::Error::custom(
                    "JSON cannot hold `Some None`, which would be read back as `None`; \
                     join the two options with `bind`, or use a type with three variants",
                ))
            }
            (Data::Option(Some(value)), Type::Option(ty)) => self.part((value, ty)).serialize(json),
            (Data::Result(Ok(value)), Type::Result(ty, _)) => {
                self.object(json, [("Ok", self.part((value, ty)))])
            }
            (Data::Result(Err(value)), Type::Result(_, ty)) => {
                self.object(json, [("Err", self.part((value, ty)))])
            }
            (Data::List(items), Type::List(ty)) => {
                self.array(json, items.iter().map(|it| self.part((it, ty))))
            }
            (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                self.array(json, items.iter().zip(types).map(|item| self.part(item)))
            }
            (Data::Dict(entries), Type::Dict(ty)) => {
                self.object(json, entries.iter().map(|(key, value)| (key.as_str(), self.part((value, ty)))))
            }
            (Data::Record(values), Type::Record(fields)) if values.len() == fields.len() => {
                let mut entries = Vec::with_capacity(fields.len());
                for (name, value) in values {
                    let field = fields.iter().find(|it| it.name == *name).ok_or_else(|| self.ill_typed())?;
                    entries.push((&**name, self.part((value, &field.ty))));
                }
                entries.sort_unstable_by_key(|(name, _)| *name);
                self.object(json, entries)
            }
            (Data::Variant(name, values), Type::Adt(adt, args)) => {
                let variants = self.adts.variants(adt, args).ok_or_else(|| self.ill_typed())?;
                let variant = variants.iter().find(|it| it.name == *name && it.args.len() == values.len());
                let payload =
                    Payload { of: *self, values, types: &variant.ok_or_else(|| self.ill_typed())?.args };
                crate::grow_stack(|| match (values.len(), variants.len()) {
                    (0, _) => json.serialize_str(name),
                    (_, 1) => payload.serialize(json),
                    _ => self.object(json, [(&**name, payload)]),
                })
            }
            _ => Err(self.ill_typed()),
        }
    }
}

/// The arguments of a variant: one stands alone, and several make an array.
struct Payload<'a> {
    of: Typed<'a>,
    values: &'a [Data],
    types: &'a [Type],
}

impl Serialize for Payload<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let items = self.values.iter().zip(self.types).map(|item| self.of.part(item));
        match (self.values, self.types) {
            ([value], [ty]) => self.of.part((value, ty)).serialize(json),
            _ => self.of.array(json, items),
        }
    }
}

fn finite<S: Serializer>(json: S, value: f64) -> Result<S::Ok, S::Error> {
    match value.is_finite() {
        true => json.serialize_f64(value),
        false => Err(S::Error::custom(format!("JSON cannot hold the number {value}"))),
    }
}
