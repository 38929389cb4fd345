//! Values to and from the host's `Data`, as their static type directs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::host::{Adts, Data, DateTime, Field, Interface, Name, Primitive, Type};
use crate::value::{Dict, Kind, Result, Stop, Value, interrupt, memory};

/// A function whose arguments and result are converted by type.
pub struct Signature {
    pub target: Target,
    pub params: Vec<Type>,
    pub result: Type,
    pub adts: Adts,
    /// It is built in and may make hashes out of text, of which the host must learn.
    pub reads_hashes: bool,
}

pub enum Target {
    Module(Arc<Interface>, usize),
    BuiltIn(TypedNative),
    /// These two give the host their one argument, a message.
    Trace,
    Warning,
}

pub type TypedNative = fn(&Signature, &[Value]) -> Result<Value>;

impl Signature {
    pub fn new(target: Target, params: Vec<Type>, result: Type, adts: Adts) -> Self {
        let reads_hashes = matches!(target, Target::BuiltIn(_))
            && adts.reaches(&result, |ty| *ty == Type::Primitive(Primitive::Hash), |_| true);
        Self { target, params, result, adts, reads_hashes }
    }

    pub fn arguments(&self, values: &[Value]) -> Result<Vec<Data>> {
        values.iter().zip(&self.params).map(|(value, ty)| to_data(value, ty, &self.adts)).collect()
    }
}

pub fn to_data(value: &Value, ty: &Type, adts: &Adts) -> Result<Data> {
    crate::grow_stack(|| Exporter { adts, bytes: 0, is_partial: false }.export(value, ty, Data::MAX_DEPTH))
}

/// With `Data::Unfinished` for each part that is still a future.
pub fn to_partial_data(value: &Value, ty: &Type, adts: &Adts) -> Result<Data> {
    crate::grow_stack(|| Exporter { adts, bytes: 0, is_partial: true }.export(value, ty, Data::MAX_DEPTH))
}

pub fn to_value(data: Data, ty: &Type, adts: &Adts) -> Result<Value> {
    crate::grow_stack(|| Importer { adts, names: FxHashMap::default() }.import(data, ty))
}

struct Exporter<'a> {
    adts: &'a Adts,
    /// Sharing makes a value smaller than its data, by any factor.
    bytes: usize,
    is_partial: bool,
}

impl Exporter<'_> {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        interrupt::check()?;
        memory::check(self.bytes)
    }

    fn export(&mut self, value: &Value, ty: &Type, depth: usize) -> Result<Data> {
        if self.is_partial && value.settled().is_err() {
            return Ok(Data::Unfinished);
        }
        let too_deep = || Stop::failed(format!("data may nest at most {} levels deep", Data::MAX_DEPTH));
        let (value, depth) = (value.settled()?, depth.checked_sub(1).ok_or_else(too_deep)?);
        self.spend(2 * size_of::<Data>())?;
        Ok(match (ty, value.slots()) {
            (Type::Primitive(primitive), _) => {
                let data = primitive_data(value, *primitive)?;
                self.spend(if let Data::String(text) = &data { 2 * text.len() } else { 0 })?;
                data
            }
            (Type::List(item), _) if **item == Type::Primitive(Primitive::U8) && !self.is_partial => {
                self.spend(value.items()?.len())?;
                Data::Bytes(value.items()?.map(|byte| Ok(byte.as_integer()? as u8)).collect::<Result<_>>()?)
            }
            (Type::List(item), _) => Data::List(self.all(value.items()?.map(|it| (it, &**item)), depth)?),
            (Type::Tuple(types), items) => Data::Tuple(self.all(items.iter().zip(types), depth)?),
            (Type::Record(fields), values) => self.record(values, fields, depth)?,
            (Type::Dict(item), _) => {
                let dict = Dict::of(value)?;
                let entries = dict.entries()?.map(|(key, value)| {
                    let key = key.to_value()?;
                    self.spend(2 * key.as_text()?.len())?;
                    Ok((key.as_text()?.into(), self.export(value, item, depth)?))
                });
                Data::Dict(entries.collect::<Result<_>>()?)
            }
            (Type::Option(item), [inner]) => Data::Option(Some(self.export(inner, item, depth)?.into())),
            (Type::Option(_), _) => Data::Option(None),
            (Type::Result(ok, _), [inner]) if value.tag() == 0 => {
                Data::Result(Ok(self.export(inner, ok, depth)?.into()))
            }
            (Type::Result(_, err), [inner]) => Data::Result(Err(self.export(inner, err, depth)?.into())),
            (Type::Adt(name, _), slots) => {
                let variant = self.adts.get(name).and_then(|adt| adt.variants.get(value.tag() as usize));
                let variant = variant.ok_or_else(Stop::ill_typed)?;
                let args = crate::grow_stack(|| match &variant.args[..] {
                    [Type::Record(fields)] if holds_fields(self.adts, ty, value.tag() as usize) => {
                        Ok(vec![self.record(slots, fields, depth.saturating_sub(1))?])
                    }
                    types => self.all(slots.iter().zip(types), depth),
                });
                Data::Variant(variant.name.clone(), args?)
            }
            _ => {
                return Err(Stop::failed(format!(
                    "a value of type `{ty}` is not data, so it cannot leave the workflow"
                )));
            }
        })
    }

    fn all<'v>(
        &mut self,
        items: impl Iterator<Item = (&'v Value, &'v Type)>,
        depth: usize,
    ) -> Result<Vec<Data>> {
        items.map(|(value, ty)| self.export(value, ty, depth)).collect()
    }

    fn record(&mut self, values: &[Value], fields: &[Field], depth: usize) -> Result<Data> {
        let field =
            |(field, value): (&Field, _)| Ok((field.name.clone(), self.export(value, &field.ty, depth)?));
        fields.iter().zip(values).map(field).collect::<Result<_>>().map(Data::Record)
    }
}

/// A hash or UUID is held as its text, and a time as a pair of integers.
pub fn primitive_data(value: &Value, primitive: Primitive) -> Result<Data> {
    let data = match primitive {
        Primitive::F32 => Some(Data::F32(value.as_float()? as f32)),
        Primitive::F64 => Some(Data::F64(value.as_float()?)),
        Primitive::Bool => Some(Data::Bool(value.as_bool()?)),
        Primitive::Char => Some(Data::Char(value.as_char()?)),
        Primitive::String | Primitive::Uuid | Primitive::Hash => Data::parse(primitive, value.as_text()?),
        Primitive::DateTime => {
            let (seconds, nanos) = value.as_pair()?;
            Some(Data::DateTime(DateTime {
                seconds: seconds.as_integer()? as i64,
                nanos: nanos.as_integer()? as u32,
            }))
        }
        integer => Data::integer(integer, value.as_integer()?),
    };
    data.ok_or_else(Stop::ill_typed)
}

/// `None` if `data` is not of this type.
pub fn primitive_value(data: &Data, primitive: Primitive) -> Result<Option<Value>> {
    let integer = |value: i128| Data::integer(primitive, value).map(|_| Value::integer(value));
    Ok(match (data, primitive) {
        (Data::Int(value), _) => integer((*value).into()),
        (Data::UInt(value), _) => integer((*value).into()),
        (Data::F32(value), Primitive::F32) => Some(Value::float((*value).into())),
        (Data::F64(value), Primitive::F64) => Some(Value::float(*value)),
        (Data::Bool(value), Primitive::Bool) => Some(Value::bool(*value)),
        (Data::Char(value), Primitive::Char) => Some(Value::small(*value as i64)),
        (Data::String(text), Primitive::String) => Some(Value::text(text)?),
        (Data::Uuid(bytes), Primitive::Uuid) => {
            Some(Value::text(&uuid::Uuid::from_bytes(*bytes).to_string())?)
        }
        (Data::Hash(bytes), Primitive::Hash) => {
            Some(Value::text(&blake3::Hash::from_bytes(*bytes).to_hex())?)
        }
        (Data::DateTime(time), Primitive::DateTime) => {
            Some(Value::of(Kind::TUPLE, [time.seconds.into(), time.nanos.into()].map(Value::integer)))
        }
        _ => None,
    })
}

struct Importer<'a> {
    adts: &'a Adts,
    /// The list of names that all records of one type share.
    names: FxHashMap<*const Field, Value>,
}

fn misfit(ty: &Type) -> Stop {
    Stop::failed(format!("the host gave a value that is not of type `{ty}`"))
}

impl Importer<'_> {
    fn import(&mut self, data: Data, ty: &Type) -> Result<Value> {
        interrupt::check()?;
        memory::check(0)?;
        Ok(match (data, ty) {
            (data, Type::Primitive(primitive)) => {
                primitive_value(&data, *primitive)?.ok_or_else(|| misfit(ty))?
            }
            (Data::Bytes(bytes), Type::List(item)) if **item == Type::Primitive(Primitive::U8) => {
                Value::list(bytes.into_iter().map(|byte| Value::small(byte.into())))?
            }
            (Data::List(items), Type::List(item)) => {
                Value::try_list(items.into_iter().map(|it| self.import(it, item)))?
            }
            (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                block(Kind::TUPLE, self.all(items, types)?)
            }
            (Data::Record(values), Type::Record(fields)) => {
                let mut slots = self.fields(values, fields, ty)?;
                slots.extend((!fields.is_empty()).then(|| self.names_of(fields)).transpose()?);
                block(if slots.is_empty() { Kind::TUPLE } else { Kind::RECORD }, slots)
            }
            (Data::Dict(entries), Type::Dict(item)) => {
                let mut dict = Dict::default();
                entries
                    .into_iter()
                    .try_for_each(|(key, it)| dict.insert(&Value::text(&key)?, self.import(it, item)?))?;
                dict.into_value()
            }
            (Data::Option(inner), Type::Option(item)) => {
                Value::option(inner.map(|it| self.import(*it, item)).transpose()?)
            }
            (Data::Result(Ok(inner)), Type::Result(ok, _)) => {
                Value::of(Kind::TUPLE, [self.import(*inner, ok)?])
            }
            (Data::Result(Err(inner)), Type::Result(_, err)) => {
                Value::of(Kind::ERR, [self.import(*inner, err)?])
            }
            (Data::Variant(name, args), Type::Adt(..)) => {
                crate::grow_stack(|| self.variant(&name, args, ty))?
            }
            _ => return Err(misfit(ty)),
        })
    }

    fn all(&mut self, items: Vec<Data>, types: &[Type]) -> Result<Vec<Value>> {
        items.into_iter().zip(types).map(|(item, ty)| self.import(item, ty)).collect()
    }

    fn variant(&mut self, name: &str, mut args: Vec<Data>, ty: &Type) -> Result<Value> {
        let adt = if let Type::Adt(adt, _) = ty { self.adts.get(adt) } else { None };
        let mut variants = adt.into_iter().flat_map(|adt| adt.variants.iter().zip(0u16..));
        let (variant, tag) = variants
            .find(|(it, _)| &*it.name == name && it.args.len() == args.len())
            .ok_or_else(|| misfit(ty))?;
        let slots = match (&variant.args[..], &mut args[..]) {
            ([Type::Record(fields)], [Data::Record(values)]) if holds_fields(self.adts, ty, tag.into()) => {
                self.fields(std::mem::take(values), fields, ty)?
            }
            (types, _) => self.all(args, types)?,
        };
        Ok(block(Kind(tag), slots))
    }

    /// The checker's own descriptions list fields in order of name, as values hold them.
    fn fields(&mut self, mut values: Vec<(Name, Data)>, fields: &[Field], ty: &Type) -> Result<Vec<Value>> {
        values.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        if !values.iter().map(|(name, _)| name).eq(fields.iter().map(|field| &field.name)) {
            return Err(misfit(ty));
        }
        values.into_iter().zip(fields).map(|((_, value), field)| self.import(value, &field.ty)).collect()
    }

    fn names_of(&mut self, fields: &[Field]) -> Result<Value> {
        if let Some(names) = self.names.get(&fields.as_ptr()) {
            return Ok(names.clone());
        }
        let names = Value::try_list(fields.iter().map(|field| Value::text(&field.name)))?;
        Ok(self.names.entry(fields.as_ptr()).or_insert(names).clone())
    }
}

fn holds_fields(adts: &Adts, ty: &Type, tag: usize) -> bool {
    !adts
        .wrapping_records
        .iter()
        .any(|(name, wrapping)| *wrapping == tag && matches!(ty, Type::Adt(own, _) if own == name))
}

/// A variant without slots is just its tag.
fn block(kind: Kind, mut slots: Vec<Value>) -> Value {
    match slots.len() {
        0 => Value::small(kind.0.into()),
        count => Value::block(kind, count as u16, |at| std::mem::take(&mut slots[at])),
    }
}
