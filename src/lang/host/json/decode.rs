//! JSON text to `Data`, in one pass.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::path::PathOr;
use super::{JsonError, Trail};
use crate::diagnostic::did_you_mean;
use crate::host::{Adts, Data, Field, Name, Primitive, Type, Variant};

/// Reads `text` as a value of `ty`.
pub fn decode(text: &str, ty: &Type, adts: &Adts) -> Result<Data, JsonError> {
    let trail = Trail::default();
    read(text, &trail, Typed::new(ty, Context::new(adts, &trail, false)))
}

/// Reads an input of a workflow. There a `File` may be a path, which comes as a `Data::String` for the host to replace.
pub fn decode_input(text: &str, ty: &Type, adts: &Adts) -> Result<Data, JsonError> {
    let trail = Trail::default();
    read(text, &trail, Typed::new(ty, Context::new(adts, &trail, true)))
}

/// Reads an object of such inputs, whose keys are some of `fields`, and gives each field's value if it is there.
pub fn decode_inputs(text: &str, fields: &[Field], adts: &Adts) -> Result<Vec<Option<Data>>, JsonError> {
    let trail = Trail::default();
    read(text, &trail, SomeFields { fields, within: Context::new(adts, &trail, true) })
}

/// Gives the value for a string that stands where a `File` or a `Hash`, whose type it is told, should be.
pub type OnPath<'a> = &'a dyn Fn(&str, &Type) -> Result<Data, String>;

/// As `decode_inputs`, but `on_path` gets each `File` that is a string, and each `Hash` that begins with `@`.
/// Callers follow a JSON Schema, in which `2.0` is an integer, and so it is here.
/// A record whose type is among `defaults` may leave out any field.
pub fn decode_arguments(
    text: &str,
    fields: &[Field],
    adts: &Adts,
    defaults: &Defaults,
    on_path: OnPath<'_>,
) -> Result<Vec<Option<Data>>, JsonError> {
    let trail = Trail::default();
    let within = Context { on_path: Some(on_path), defaults, ..Context::new(adts, &trail, true) };
    read(text, &trail, SomeFields { fields, within })
}

/// Instances of `Default`.
pub type Defaults = [(Type, Data)];

pub fn default_of<'a>(ty: &Type, defaults: &'a Defaults) -> Option<&'a Data> {
    defaults.iter().find(|(known, _)| known == ty).map(|(_, default)| default)
}

/// The fields of the default of a declared type that is just a record.
pub fn default_fields<'a>(ty: &Type, adts: &Adts, defaults: &'a Defaults) -> Option<&'a [(Name, Data)]> {
    let (Type::Adt(name, _), Data::Variant(_, arguments)) = (ty, default_of(ty, defaults)?) else {
        return None;
    };
    match &arguments[..] {
        [Data::Record(fields)] if adts.get(name)?.variants.len() == 1 => Some(fields),
        _ => None,
    }
}

/// The value of a field that is left out, if `ty` allows that: what `null` would give.
pub fn absent(ty: &Type, adts: &Adts) -> Option<Data> {
    match ty {
        Type::Option(_) => Some(Data::Option(None)),
        _ => decode("null", ty, adts).ok(),
    }
}

fn read<'de, S: DeserializeSeed<'de>>(text: &'de str, trail: &Trail, seed: S) -> Result<S::Value, JsonError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut json = serde_json::Deserializer::from_str(text);
    json.disable_recursion_limit();
    seed.deserialize(&mut json)
        .and_then(|value| json.end().map(|()| value))
        .map_err(|error| trail.error(error, text))
}

#[derive(Clone, Copy)]
struct Context<'a> {
    adts: &'a Adts,
    trail: &'a Trail,
    depth: usize,
    takes_paths: bool,
    on_path: Option<OnPath<'a>>,
    defaults: &'a Defaults,
}

impl<'a> Context<'a> {
    fn new(adts: &'a Adts, trail: &'a Trail, takes_paths: bool) -> Self {
        Self { adts, trail, depth: 0, takes_paths, on_path: None, defaults: &[] }
    }

    fn typed(self, ty: &'a Type) -> Typed<'a> {
        Typed::new(ty, Self { depth: self.depth + 1, ..self })
    }
}

#[derive(Clone, Copy)]
struct Typed<'a> {
    ty: &'a Type,
    within: Context<'a>,
    /// For a record, the values of the fields that are left out.
    fallbacks: &'a [(Name, Data)],
}

impl<'de> DeserializeSeed<'de> for Typed<'_> {
    type Value = Data;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Data, D::Error> {
        let within = self.within;
        if within.depth > Data::MAX_DEPTH {
            return Err(de::Error::custom(format!("data may nest at most {} levels deep", Data::MAX_DEPTH)));
        }
        match self.ty {
            Type::Primitive(kind) if kind.is_float() => {
                self.float(*kind, <&RawValue>::deserialize(json)?.get())
            }
            Type::Primitive(kind) if kind.is_integer() && within.on_path.is_some() => {
                self.whole_number(*kind, <&RawValue>::deserialize(json)?.get())
            }
            Type::Option(_) => json.deserialize_option(self),
            Type::Tuple(items) => Ok(Data::Tuple(json.deserialize_any(Items { items, within })?)),
            file if within.takes_paths && file.is_file() => {
                let record = Typed { within: Context { takes_paths: false, ..within }, ..self };
                match (json.deserialize_any(PathOr(record))?, within.on_path) {
                    (Data::String(path), Some(on_path)) => on_path(&path, file).map_err(de::Error::custom),
                    (data, _) => Ok(data),
                }
            }
            Type::Adt(name, args) => {
                let variants = within.adts.variants(name, args);
                let variants =
                    variants.ok_or_else(|| de::Error::custom(format!("unknown type {}", self.ty)))?;
                crate::grow_stack(|| match &*variants {
                    [Variant { name, args, .. }]
                        if let [record] = &args[..]
                            && let Some(fallbacks) =
                                default_fields(self.ty, within.adts, within.defaults) =>
                    {
                        let record = Typed { fallbacks, ..within.typed(record) }.deserialize(json)?;
                        Ok(Data::Variant(name.clone(), vec![record]))
                    }
                    [only] if !only.args.is_empty() => Payload { variant: only, within }.deserialize(json),
                    variants => json.deserialize_any(Tagged { ty: self.ty, variants, within }),
                })
            }
            Type::Opaque(_) | Type::Param(_) => {
                Err(de::Error::custom(format!("JSON cannot hold a value of type {}", self.ty)))
            }
            _ => json.deserialize_any(self),
        }
    }
}

impl<'a> Typed<'a> {
    fn new(ty: &'a Type, within: Context<'a>) -> Self {
        Self { ty, within, fallbacks: &[] }
    }

    /// Takes the value as it is written, since the JSON reader would make 0 of a number that is too small.
    fn float<E: de::Error>(self, kind: Primitive, written: &str) -> Result<Data, E> {
        if let Some(data) = Data::parse(kind, written) {
            return Ok(data);
        }
        self.within.trail.end_with(written);
        let found = match written.as_bytes() {
            [b'"', ..] => {
                return self.visit_str(&serde_json::from_str::<String>(written).unwrap_or_default());
            }
            [b't' | b'f', ..] => return self.visit_bool(written == "true"),
            [b'n', ..] => "null",
            [b'[', ..] => "an array",
            [b'{', ..] => "an object",
            _ => {
                let range = if kind == Primitive::F32 { "1e-45 to 3.4e38" } else { "5e-324 to 1.7e308" };
                let expected = format!("0 or a number of a size from {range} ({})", self.ty);
                return Err(mismatch(
                    Unexpected::Other(&format!("the number {}", shorten(written))),
                    &&*expected,
                ));
            }
        };
        Err(mismatch(Unexpected::Other(found), &self))
    }

    fn whole_number<E: de::Error>(self, kind: Primitive, written: &str) -> Result<Data, E> {
        if let Some(data) = exactly_whole(written).and_then(|value| Data::integer(kind, value)) {
            return Ok(data);
        }
        // Reading it in the usual way says what is wrong with it.
        self.within.trail.end_with(written);
        serde_json::Deserializer::from_str(written).deserialize_any(self).map_err(E::custom)
    }

    fn integer<E: de::Error>(self, value: i128, found: Unexpected<'_>) -> Result<Data, E> {
        match self.ty {
            Type::Primitive(kind) => Data::integer(*kind, value).ok_or_else(|| mismatch(found, &self)),
            _ => Err(mismatch(found, &self)),
        }
    }
}

impl<'de> Visitor<'de> for Typed<'_> {
    type Value = Data;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = match self.ty {
            Type::Primitive(kind) => match (kind, kind.integer_range()) {
                (_, Some(range)) => &format!("a whole number from {} to {}", range.start(), range.end()),
                (Primitive::Bool, _) => "true or false",
                (Primitive::Char, _) => "a string of one character",
                (Primitive::String, _) => "a string",
                (Primitive::Uuid, _) => "a string of 32 hex digits",
                (Primitive::Hash, _) => "a string of 64 hex digits",
                (Primitive::DateTime, _) => "a date, time and zone such as \"2031-03-04T05:06:07Z\"",
                _ => "a number",
            },
            Type::List(_) => "an array",
            Type::Result(..) => "an object with the one key \"Ok\" or \"Err\"",
            _ => "an object",
        };
        write!(out, "{form} ({})", self.ty)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::Option(None))
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Data, D::Error> {
        let Type::Option(item) = self.ty else { return Err(mismatch(Unexpected::Option, &self)) };
        Ok(Data::Option(Some(Box::new(self.within.typed(item).deserialize(json)?))))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Data, E> {
        Err(mismatch(Unexpected::Other("null"), &self))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Data, E> {
        match self.ty {
            Type::Primitive(Primitive::Bool) => Ok(Data::Bool(value)),
            _ => Err(mismatch(Unexpected::Bool(value), &self)),
        }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Data, E> {
        self.integer(value.into(), Unexpected::Signed(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Data, E> {
        self.integer(value.into(), Unexpected::Unsigned(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Data, E> {
        Err(mismatch(Unexpected::Other(&format!("the number {value:?}")), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Data, E> {
        let data = match self.ty {
            Type::Primitive(Primitive::Hash)
                if let Some(on_path) = self.within.on_path
                    && text.starts_with('@') =>
            {
                return on_path(text, self.ty).map_err(E::custom);
            }
            Type::Primitive(kind) if *kind > Primitive::Bool => Data::parse(*kind, text),
            _ => None,
        };
        data.ok_or_else(|| mismatch(Unexpected::Str(&shorten(text)), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Data, A::Error> {
        let Type::List(item) = self.ty else { return Err(mismatch(Unexpected::Other("an array"), &self)) };
        let (item, mut items) = (self.within.typed(item), Vec::new());
        while let Some(next) = self.within.trail.at_index(items.len(), array.next_element_seed(item))? {
            items.push(next);
        }
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Data, A::Error> {
        let within = self.within;
        match self.ty {
            Type::Dict(item) => {
                let mut entries = BTreeMap::new();
                while let Some(Key(key)) = object.next_key()? {
                    let value = within.trail.at_key(&key, object.next_value_seed(within.typed(item)))?;
                    if entries.insert(key.to_string(), value).is_some() {
                        return Err(repeated(&key));
                    }
                }
                Ok(Data::Dict(entries))
            }
            Type::Record(fields) => {
                let values = SomeFields { fields, within }.visit_map(object)?;
                let complete = |(field, value): (&Field, Option<Data>)| {
                    let fallback = || self.fallbacks.iter().find(|(name, _)| *name == field.name);
                    let value = value.or_else(|| Some(fallback()?.1.clone()));
                    let value = value.or_else(|| absent(&field.ty, within.adts));
                    let missing = || de::Error::custom(format!("`{}` ({}) is missing", field.name, field.ty));
                    Ok((field.name.clone(), value.ok_or_else(missing)?))
                };
                fields.iter().zip(values).map(complete).collect::<Result<_, _>>().map(Data::Record)
            }
            Type::Result(ok, err) => only_entry(object, &self, |key, object| {
                let mut payload = |ty| within.trail.at_key(key, object.next_value_seed(within.typed(ty)));
                match key {
                    "Ok" => Ok(Data::Result(Ok(Box::new(payload(ok)?)))),
                    "Err" => Ok(Data::Result(Err(Box::new(payload(err)?)))),
                    _ => Err(mismatch(Unexpected::Other(&format!("the key {:?}", shorten(key))), &self)),
                }
            }),
            _ => Err(mismatch(Unexpected::Other("an object"), &self)),
        }
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct SomeFields<'a> {
    fields: &'a [Field],
    within: Context<'a>,
}

impl<'de> DeserializeSeed<'de> for SomeFields<'_> {
    type Value = Vec<Option<Data>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for SomeFields<'_> {
    type Value = Vec<Option<Data>>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut values = vec![None; self.fields.len()];
        while let Some(Key(key)) = object.next_key()? {
            let Some(index) = self.fields.iter().position(|field| *field.name == *key) else {
                return Err(unknown("key", &key, self.fields.iter().map(|field| &*field.name)));
            };
            let value = object.next_value_seed(self.within.typed(&self.fields[index].ty));
            if values[index].replace(self.within.trail.at_key(&key, value)?).is_some() {
                return Err(repeated(&key));
            }
        }
        Ok(values)
    }
}

/// An array of exactly these types.
struct Items<'a> {
    items: &'a [Type],
    within: Context<'a>,
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = Vec<Data>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "an array of length {} for {}", self.items.len(), Type::Tuple(self.items.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<Data>, A::Error> {
        let mut values = Vec::with_capacity(self.items.len());
        for (index, ty) in self.items.iter().enumerate() {
            let value = self.within.trail.at_index(index, array.next_element_seed(self.within.typed(ty)))?;
            values.push(value.ok_or_else(|| mismatch(Unexpected::Other("a shorter one"), &self))?);
        }
        match array.next_element::<IgnoredAny>()? {
            Some(_) => Err(mismatch(Unexpected::Other("a longer one"), &self)),
            None => Ok(values),
        }
    }
}

/// The arguments of a variant that is already chosen.
struct Payload<'a> {
    variant: &'a Variant,
    within: Context<'a>,
}

impl<'de> DeserializeSeed<'de> for Payload<'_> {
    type Value = Data;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Data, D::Error> {
        let args = match &*self.variant.args {
            [] => match <Option<IgnoredAny> as serde::Deserialize>::deserialize(json)? {
                None => vec![],
                Some(_) => {
                    return Err(de::Error::custom(format!(
                        "`{0}` carries no value: write \"{0}\"",
                        self.variant.name
                    )));
                }
            },
            [only] => vec![self.within.typed(only).deserialize(json)?],
            items => json.deserialize_any(Items { items, within: self.within })?,
        };
        Ok(Data::Variant(self.variant.name.clone(), args))
    }
}

/// A variant that is chosen by its name.
struct Tagged<'a> {
    ty: &'a Type,
    variants: &'a [Variant],
    within: Context<'a>,
}

impl Tagged<'_> {
    fn find<E: de::Error>(&self, name: &str) -> Result<&Variant, E> {
        let names = self.variants.iter().map(|variant| &*variant.name);
        let found = self.variants.iter().find(|variant| &*variant.name == name);
        found.ok_or_else(|| unknown(&format!("{} variant", self.ty), name, names))
    }
}

impl<'de> Visitor<'de> for Tagged<'_> {
    type Value = Data;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a variant of {}, as \"Name\" or {{\"Name\": value}}", self.ty)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Data, E> {
        match self.variants {
            [only] => Ok(Data::Variant(only.name.clone(), vec![])),
            _ => Err(mismatch(Unexpected::Other("null"), &self)),
        }
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Data, E> {
        match self.find(name)? {
            variant if variant.args.is_empty() => Ok(Data::Variant(variant.name.clone(), vec![])),
            _ => Err(E::custom(format!("`{name}` carries a value: write {{\"{name}\": value}}"))),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Data, A::Error> {
        only_entry(object, &self, |key, object| {
            let payload = Payload { variant: self.find(key)?, within: self.within };
            self.within.trail.at_key(key, object.next_value_seed(payload))
        })
    }
}

/// The value of a JSON number such as `2.0` or `1e3`, if it is whole. No float is involved, so no digit is lost.
fn exactly_whole(written: &str) -> Option<i128> {
    let (decimal, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 { digits.checked_mul(scale) } else { (digits % scale == 0).then(|| digits / scale) }
}

fn only_entry<'de, A: MapAccess<'de>>(
    mut object: A,
    expected: &dyn de::Expected,
    value: impl FnOnce(&str, &mut A) -> Result<Data, A::Error>,
) -> Result<Data, A::Error> {
    let Key(key) = object.next_key()?.ok_or_else(|| mismatch(Unexpected::Other("{}"), expected))?;
    let data = value(&key, &mut object)?;
    match object.next_key::<IgnoredAny>()? {
        Some(_) => Err(mismatch(Unexpected::Other("an object with several keys"), expected)),
        None => Ok(data),
    }
}

fn mismatch<E: de::Error>(found: Unexpected<'_>, expected: &dyn de::Expected) -> E {
    E::custom(format!("expected {expected}, found {found}"))
}

fn repeated<E: de::Error>(key: &str) -> E {
    E::custom(format!("the key {:?} is given twice", shorten(key)))
}

fn unknown<'a, E: de::Error>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> E {
    let known: Vec<_> = known.collect();
    let hint = did_you_mean(name, known.iter().copied()).unwrap_or_else(|| match known.len() {
        0 => "none is expected".into(),
        _ => format!("expected one of {}", shorten(&known.join(", "))),
    });
    E::custom(format!("unknown {what} {:?}; {hint}", shorten(name)))
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
