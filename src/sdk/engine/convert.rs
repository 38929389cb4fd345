//! Rust values to and from `Data`.

use std::collections::{BTreeMap, HashMap};

use rex_lang::host::{Data, DateTime, Name, Primitive, Type};

use super::{RexType, Types};

/// Data is checked before it is converted, so this means that a type and its conversion disagree.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a value does not have its declared type")]
pub struct IllTyped;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot come from Rex",
    note = "add `#[derive(rex::Rex)]` to it"
)]
pub trait FromRex: Sized {
    fn from_rex(data: Data) -> Result<Self, IllTyped>;

    /// Lets `Vec<u8>` keep the compact form.
    #[doc(hidden)]
    fn list_from_rex(data: Data) -> Result<Vec<Self>, IllTyped> {
        data.into_list().ok_or(IllTyped)?.into_iter().map(Self::from_rex).collect()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to Rex",
    note = "add `#[derive(rex::Rex)]` to it"
)]
pub trait IntoRex: Sized {
    fn into_rex(self) -> Data;

    #[doc(hidden)]
    fn list_into_rex(items: Vec<Self>) -> Data {
        Data::List(items.into_iter().map(Self::into_rex).collect())
    }
}

/// The arguments of a variant or a call, to be taken one by one.
pub struct Parts(std::vec::IntoIter<Data>);

impl Parts {
    pub fn new(arguments: Vec<Data>) -> Self {
        Self(arguments.into_iter())
    }

    pub fn of_variant(data: Data) -> Result<(Name, Self), IllTyped> {
        let Data::Variant(name, arguments) = data else { return Err(IllTyped) };
        Ok((name, Self::new(arguments)))
    }

    #[inline(never)]
    pub fn argument<T: FromRex>(&mut self) -> Result<T, IllTyped> {
        T::from_rex(self.0.next().ok_or(IllTyped)?)
    }

    /// Takes a field of the record that is the only argument.
    #[inline(never)]
    pub fn field<T: FromRex>(&mut self, name: &str) -> Result<T, IllTyped> {
        T::from_rex(self.take_field(name).ok_or(IllTyped)?)
    }

    fn take_field(&mut self, name: &str) -> Option<Data> {
        let [Data::Record(fields)] = self.0.as_mut_slice() else { return None };
        let at = fields.iter().position(|(known, _)| **known == *name)?;
        Some(fields.swap_remove(at).1)
    }
}

#[inline(never)]
pub fn variant(name: &str, arguments: Vec<Data>) -> Data {
    Data::Variant(name.into(), arguments)
}

/// A variant that holds a record.
#[inline(never)]
pub fn record(name: &str, fields: &[&str], values: Vec<Data>) -> Data {
    variant(name, vec![Data::Record(fields.iter().map(|field| Name::from(*field)).zip(values).collect())])
}

/// Implements the three traits from a type, a conversion in and a conversion out.
macro_rules! bridge {
    (
        <$($param:ident),*> $rust:ty: |$types:pat_param| $ty:expr,
        $data:pat => $from:expr, |$value:pat_param| $into:expr
        $(, { $($from_list:tt)* } { $($into_list:tt)* })?
    ) => {
        impl<$($param: RexType),*> RexType for $rust {
            fn rex_type($types: &mut Types) -> Type {
                $ty
            }
        }

        impl<$($param: FromRex),*> FromRex for $rust {
            #[allow(unreachable_patterns)]
            fn from_rex(data: Data) -> Result<Self, IllTyped> {
                match data {
                    $data => $from,
                    _ => Err(IllTyped),
                }
            }
            $($($from_list)*)?
        }

        impl<$($param: IntoRex),*> IntoRex for $rust {
            fn into_rex(self) -> Data {
                let $value = self;
                $into
            }
            $($($into_list)*)?
        }
    };
}

macro_rules! primitives {
    ($($rust:ty: $primitive:ident in $data:ident $({ $($from:tt)* } { $($into:tt)* })?,)*) => {$(
        bridge! {
            <> $rust: |_| Type::Primitive(Primitive::$primitive),
            Data::$data(value) => <$rust>::try_from(value).map_err(|_| IllTyped),
            |value| Data::$data(value.into())
            $(, { $($from)* } { $($into)* })?
        }
    )*};
}

primitives! {
    u8: U8 in UInt {
        fn list_from_rex(data: Data) -> Result<Vec<u8>, IllTyped> {
            match data {
                Data::Bytes(bytes) => Ok(bytes),
                Data::List(items) => items.into_iter().map(Self::from_rex).collect(),
                _ => Err(IllTyped),
            }
        }
    } {
        fn list_into_rex(bytes: Vec<u8>) -> Data {
            Data::Bytes(bytes)
        }
    },
    u16: U16 in UInt,
    u32: U32 in UInt,
    u64: U64 in UInt,
    i8: I8 in Int,
    i16: I16 in Int,
    i32: I32 in Int,
    i64: I64 in Int,
    f32: F32 in F32,
    f64: F64 in F64,
    bool: Bool in Bool,
    char: Char in Char,
    String: String in String,
    blake3::Hash: Hash in Hash,
    DateTime: DateTime in DateTime,
}

bridge! {
    <> uuid::Uuid: |_| Type::Primitive(Primitive::Uuid),
    Data::Uuid(bytes) => Ok(Self::from_bytes(bytes)),
    |uuid| Data::Uuid(uuid.into_bytes())
}

bridge! {
    <T> Box<T>: |types| T::rex_type(types),
    data => T::from_rex(data).map(Box::new),
    |boxed| T::into_rex(*boxed)
}

bridge! {
    <T> Vec<T>: |types| Type::List(T::rex_type(types).into()),
    data => T::list_from_rex(data),
    |items| T::list_into_rex(items)
}

bridge! {
    <T> Option<T>: |types| Type::Option(T::rex_type(types).into()),
    Data::Option(value) => value.map(|value| T::from_rex(*value)).transpose(),
    |value| Data::Option(value.map(|value| value.into_rex().into()))
}

bridge! {
    <T, E> Result<T, E>: |types| Type::Result(T::rex_type(types).into(), E::rex_type(types).into()),
    Data::Result(result) => Ok(match result {
        Ok(value) => Ok(T::from_rex(*value)?),
        Err(error) => Err(E::from_rex(*error)?),
    }),
    |result| Data::Result(result.map(|it| it.into_rex().into()).map_err(|it| it.into_rex().into()))
}

macro_rules! dictionaries {
    ($($map:ident),*) => {$(
        bridge! {
            <T> $map<String, T>: |types| Type::Dict(T::rex_type(types).into()),
            Data::Dict(entries) => entries.into_iter().map(|(key, value)| Ok((key, T::from_rex(value)?))).collect(),
            |entries| Data::Dict(entries.into_iter().map(|(key, value)| (key, value.into_rex())).collect())
        }
    )*};
}

dictionaries!(BTreeMap, HashMap);

macro_rules! tuples {
    ($(($($item:ident $value:ident),*))*) => {$(
        bridge! {
            <$($item),*> ($($item,)*): |_types| Type::Tuple(vec![$($item::rex_type(_types)),*]),
            Data::Tuple(items) => match <[Data; _]>::try_from(items) {
                Ok([$($value),*]) => Ok(($($item::from_rex($value)?,)*)),
                Err(_) => Err(IllTyped),
            },
            |($($value,)*)| Data::Tuple(vec![$($value.into_rex()),*])
        }
    )*};
}

tuples!(() (A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f));
