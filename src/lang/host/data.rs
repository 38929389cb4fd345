//! Values on their way into or out of a workflow.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Adts, DateTime, Name, Primitive, Type};

/// A Rex value that holds no function.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Bool(bool),
    /// Any signed integer.
    Int(i64),
    /// Any unsigned integer.
    UInt(u64),
    F32(f32),
    F64(f64),
    Char(char),
    String(String),
    Uuid([u8; 16]),
    Hash([u8; 32]),
    DateTime(DateTime),
    /// A compact `List u8`. Wherever that type is expected, this and `List` are both accepted.
    Bytes(Vec<u8>),
    List(Vec<Data>),
    Tuple(Vec<Data>),
    Dict(BTreeMap<String, Data>),
    /// Fields, in any order.
    Record(Vec<(Name, Data)>),
    Option(Option<Box<Data>>),
    Result(Result<Box<Data>, Box<Data>>),
    /// A variant of a declared type. A record variant has one argument, a `Record`.
    Variant(Name, Vec<Data>),
    /// A part that a failed run never worked out. Only a partial result holds one.
    Unfinished,
}

impl Data {
    /// How deeply data may nest. Everything that walks it recurses, so this bounds the stack.
    pub const MAX_DEPTH: usize = 1000;

    /// The items of a list in either of its forms.
    pub fn into_list(self) -> Option<Vec<Data>> {
        match self {
            Self::List(items) => Some(items),
            Self::Bytes(bytes) => Some(bytes.into_iter().map(|byte| Self::UInt(byte.into())).collect()),
            _ => None,
        }
    }

    /// Gives `visit` each value that is directly inside this one, which is of the type `ty`, with its own type.
    pub fn try_each_part<E>(
        &self,
        ty: &Type,
        adts: &Adts,
        mut visit: impl FnMut(&Data, &Type) -> Result<(), E>,
    ) -> Result<(), E> {
        match (self, ty) {
            (Self::Option(Some(inner)), Type::Option(ty))
            | (Self::Result(Ok(inner)), Type::Result(ty, _))
            | (Self::Result(Err(inner)), Type::Result(_, ty)) => visit(inner, ty),
            (Self::List(items), Type::List(ty)) => items.iter().try_for_each(|item| visit(item, ty)),
            (Self::Dict(entries), Type::Dict(ty)) => entries.values().try_for_each(|value| visit(value, ty)),
            (Self::Tuple(items), Type::Tuple(types)) => {
                items.iter().zip(types).try_for_each(|(it, ty)| visit(it, ty))
            }
            (Self::Record(values), Type::Record(fields)) => values.iter().try_for_each(|(name, value)| {
                fields
                    .iter()
                    .find(|field| field.name == *name)
                    .map_or(Ok(()), |field| visit(value, &field.ty))
            }),
            (Self::Variant(name, values), Type::Adt(adt, arguments)) => {
                let variants = adts.variants(adt, arguments).unwrap_or_default();
                let types = variants.iter().filter(|variant| variant.name == *name).flat_map(|it| &it.args);
                values.iter().zip(types).try_for_each(|(value, ty)| visit(value, ty))
            }
            _ => Ok(()),
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let held = match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) | Self::Tuple(items) | Self::Variant(_, items) => {
                items.iter().map(Self::bytes).sum()
            }
            Self::Dict(entries) => entries.iter().map(|(key, value)| key.len() + value.bytes()).sum(),
            Self::Record(fields) => fields.iter().map(|(_, value)| value.bytes()).sum(),
            Self::Option(Some(inner)) | Self::Result(Ok(inner) | Err(inner)) => inner.bytes(),
            _ => 0,
        };
        size_of::<Self>() + held
    }

    /// An integer of the type `primitive`, if it is in range.
    pub fn integer(primitive: Primitive, value: i128) -> Option<Self> {
        let range = primitive.integer_range().filter(|range| range.contains(&value))?;
        Some(if *range.start() < 0 { Self::Int(value as i64) } else { Self::UInt(value as u64) })
    }

    /// A primitive as the prelude's `show` writes it.
    pub fn to_text(&self) -> Option<String> {
        Some(match self {
            Self::Bool(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::UInt(value) => value.to_string(),
            Self::F32(value) => value.to_string(),
            Self::F64(value) => value.to_string(),
            Self::Char(value) => value.to_string(),
            Self::String(text) => text.clone(),
            Self::Uuid(bytes) => uuid::Uuid::from_bytes(*bytes).to_string(),
            Self::Hash(bytes) => blake3::Hash::from_bytes(*bytes).to_string(),
            Self::DateTime(time) => time.to_string(),
            _ => return None,
        })
    }

    /// Whether `float` is 0 or infinite, and the `text` that it was read from is neither.
    pub(crate) fn loses_number(text: &str, float: f64) -> bool {
        let mut digits = text.bytes().take_while(|it| !matches!(it, b'e' | b'E'));
        (float == 0.0 || float.is_infinite()) && digits.any(|it| matches!(it, b'1'..=b'9'))
    }

    /// Reads text as the prelude's `parse` does. A `String` is the text itself.
    pub fn parse(primitive: Primitive, text: &str) -> Option<Self> {
        Some(match primitive {
            Primitive::F32 => Self::F32(parse_float(text)?),
            Primitive::F64 => Self::F64(parse_float(text)?),
            Primitive::Bool => Self::Bool(text.parse().ok()?),
            Primitive::Char => Self::Char(text.parse().ok()?),
            Primitive::String => Self::String(text.into()),
            Primitive::Uuid => Self::Uuid(uuid::Uuid::try_parse(text).ok()?.into_bytes()),
            Primitive::Hash => Self::Hash(blake3::Hash::from_hex(text).ok()?.into()),
            Primitive::DateTime => Self::DateTime(DateTime::parse(text)?),
            signed if signed.is_signed() => Self::integer(signed, text.parse::<i64>().ok()?.into())?,
            unsigned => Self::integer(unsigned, text.parse::<u64>().ok()?.into())?,
        })
    }
}

/// The nearest float, unless that turns a number into 0 or infinity.
fn parse_float<F: FromStr + Into<f64> + Copy>(text: &str) -> Option<F> {
    let float: F = text.parse().ok()?;
    (!Data::loses_number(text, float.into())).then_some(float)
}
