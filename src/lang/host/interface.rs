//! What a module offers, described without reference to any checker state.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Data;

/// A name that is cheap to copy.
pub type Name = Arc<str>;

/// The functions, types and defaults of one module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The module's ID, such as `tools.qpdf`.
    pub name: Name,
    pub docs: String,
    pub functions: Vec<Function>,
    /// The types that this module owns. Those of other modules are only named.
    pub adts: Vec<Adt>,
    /// Its names for record types. A manifest has none.
    pub aliases: Vec<Alias>,
    /// The module's instances of `Default`. Data is written only with its type, so serde leaves them out.
    #[serde(skip)]
    pub defaults: Vec<(Type, Data)>,
}

/// A function with a concrete type. One without parameters is called wherever it is mentioned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Name,
    pub docs: String,
    pub params: Vec<Field>,
    pub result: Type,
}

/// A record's field or a function's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
    pub docs: String,
}

/// A declared type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adt {
    pub name: TypeName,
    pub docs: String,
    /// The variables that `Type::Param` refers to.
    pub params: Vec<Name>,
    pub variants: Vec<Variant>,
}

/// A name for a record type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    pub name: Name,
    pub docs: String,
    pub params: Vec<Name>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: Name,
    pub docs: String,
    pub args: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeName {
    pub module: Name,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Primitive(Primitive),
    List(Box<Type>),
    Option(Box<Type>),
    Dict(Box<Type>),
    /// Success, then error.
    Result(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<Field>),
    Adt(TypeName, Vec<Type>),
    /// A parameter of the enclosing `Adt`.
    Param(Name),
    /// A type that no data has, such as a function's, as it is written in source.
    Opaque(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Primitive {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Bool,
    Char,
    String,
    Uuid,
    Hash,
    DateTime,
}

impl Primitive {
    /// Every primitive with its name in source, in the order of the variants.
    pub const ALL: [(Self, &'static str); 16] = [
        (Self::U8, "u8"),
        (Self::U16, "u16"),
        (Self::U32, "u32"),
        (Self::U64, "u64"),
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::I64, "i64"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::Bool, "Bool"),
        (Self::Char, "Char"),
        (Self::String, "String"),
        (Self::Uuid, "UUID"),
        (Self::Hash, "Hash"),
        (Self::DateTime, "DateTime"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|(primitive, _)| *primitive)
    }

    pub fn is_integer(self) -> bool {
        self <= Self::I64
    }

    /// True for the signed integers.
    pub fn is_signed(self) -> bool {
        (Self::I8..=Self::I64).contains(&self)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn integer_range(self) -> Option<RangeInclusive<i128>> {
        let bits = 8 << (self as u32 % 4);
        self.is_integer().then(|| match self.is_signed() {
            true => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            false => 0..=(1 << bits) - 1,
        })
    }
}

/// The declared types that some types mention, by name.
#[derive(Clone, Debug, Default)]
pub struct Adts {
    by_name: HashMap<TypeName, Adt>,
    /// Variants, by tag, that hold a record only because a parameter stands for one. The machine keeps
    /// that as an object of its own, whereas a record variant holds its fields itself.
    pub(crate) wrapping_records: Vec<(TypeName, usize)>,
    /// From a record's sorted field names to the order in which the source writes them.
    pub(crate) written_orders: HashMap<Vec<Name>, Vec<Name>>,
}

impl Adts {
    pub fn get(&self, name: &TypeName) -> Option<&Adt> {
        self.by_name.get(name)
    }

    /// The variants of `name`, with `args` in place of its parameters.
    pub fn variants(&self, name: &TypeName, args: &[Type]) -> Option<Cow<'_, [Variant]>> {
        let adt = self.get(name)?;
        if args.is_empty() {
            return Some(Cow::Borrowed(&adt.variants));
        }
        let mut variants = adt.variants.clone();
        for ty in variants.iter_mut().flat_map(|variant| &mut variant.args) {
            ty.substitute(&adt.params, args);
        }
        Some(Cow::Owned(variants))
    }

    /// The fields of a record, in the order in which the source writes them.
    pub fn in_written_order<'f>(&self, fields: &'f [Field]) -> Vec<&'f Field> {
        let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
        let mut ordered = Vec::from_iter(fields);
        if let Some(written) = self.written_orders.get(&names) {
            ordered.sort_by_key(|field| written.iter().position(|name| *name == field.name));
        }
        ordered
    }

    pub fn iter(&self) -> impl Iterator<Item = &Adt> {
        self.by_name.values()
    }
}

impl Extend<Adt> for Adts {
    fn extend<I: IntoIterator<Item = Adt>>(&mut self, adts: I) {
        self.by_name.extend(adts.into_iter().map(|adt| (adt.name.clone(), adt)));
    }
}

impl FromIterator<Adt> for Adts {
    fn from_iter<I: IntoIterator<Item = Adt>>(adts: I) -> Self {
        let mut all = Self::default();
        all.extend(adts);
        all
    }
}

impl Type {
    /// The types directly inside this one.
    pub fn parts(&self) -> Vec<&Type> {
        match self {
            Self::List(item) | Self::Option(item) | Self::Dict(item) => vec![item],
            Self::Result(ok, err) => vec![ok, err],
            Self::Tuple(items) | Self::Adt(_, items) => items.iter().collect(),
            Self::Record(fields) => fields.iter().map(|field| &field.ty).collect(),
            Self::Primitive(_) | Self::Param(_) | Self::Opaque(_) => vec![],
        }
    }

    /// This type and all inside it, without looking into declared types.
    pub fn walk(&self) -> impl Iterator<Item = &Type> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|ty| waiting.extend(ty.parts())))
    }

    fn substitute(&mut self, params: &[Name], args: &[Type]) {
        let each = |ty: &mut Type| ty.substitute(params, args);
        match self {
            Self::Param(name) => {
                if let Some((_, arg)) = params.iter().zip(args).find(|(param, _)| *param == name) {
                    *self = arg.clone();
                }
            }
            Self::List(item) | Self::Option(item) | Self::Dict(item) => each(item),
            Self::Result(ok, err) => [&mut **ok, err].into_iter().for_each(each),
            Self::Tuple(items) | Self::Adt(_, items) => items.iter_mut().for_each(each),
            Self::Record(fields) => fields.iter_mut().map(|field| &mut field.ty).for_each(each),
            Self::Primitive(_) | Self::Opaque(_) => {}
        }
    }
}

/// As its signature is written in source.
impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "fn {}{}", self.name, if self.params.is_empty() { "() ->" } else { "" })?;
        self.params.iter().try_for_each(|param| write!(out, " ({}: {}) ->", param.name, param.ty))?;
        write!(out, " {}", self.result)
    }
}

/// As the type is written in source.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, args): (&str, Vec<&Type>) = match self {
            Self::Primitive(primitive) => (primitive.name(), vec![]),
            Self::List(item) => ("List", vec![item]),
            Self::Option(item) => ("Option", vec![item]),
            Self::Dict(item) => ("Dict", vec![item]),
            Self::Result(ok, err) => ("Result", vec![ok, err]),
            Self::Adt(name, args) => (&name.name, args.iter().collect()),
            Self::Param(name) | Self::Opaque(name) => (name, vec![]),
            Self::Tuple(items) => {
                return write!(out, "({})", items.iter().map(Type::to_string).collect::<Vec<_>>().join(", "));
            }
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|it| format!("{}: {}", it.name, it.ty)).collect();
                return write!(out, "{{ {} }}", fields.join(", "));
            }
        };
        out.write_str(head)?;
        for arg in args {
            let text = arg.to_string();
            match !matches!(arg, Self::Tuple(_) | Self::Record(_)) && text.contains(' ') {
                true => write!(out, " ({text})")?,
                false => write!(out, " {text}")?,
            }
        }
        Ok(())
    }
}
