//! The types whose values stand for one stored object.

use rex_lang::host::{Adts, Data, Name, Primitive, Type};
use rex_store::Hash;

/// A type that has one variant, a record with a `content: Hash`.
pub struct Artifact {
    pub variant: Name,
    /// The record has no other field, so a hash is enough to make one.
    pub is_bare: bool,
    /// It is a type of `std.artifacts`, and so never a folder.
    pub is_file: bool,
}

impl Artifact {
    pub fn of(ty: &Type, adts: &Adts) -> Option<Self> {
        let Type::Adt(name, _) = ty else { return None };
        let [variant] = &adts.get(name)?.variants[..] else { return None };
        let [Type::Record(fields)] = &variant.args[..] else { return None };
        fields
            .iter()
            .find(|field| &*field.name == "content" && field.ty == Type::Primitive(Primitive::Hash))?;
        Some(Self {
            variant: variant.name.clone(),
            is_bare: fields.len() == 1,
            is_file: &*name.module == "std.artifacts",
        })
    }
}

/// Whether a hash is enough to make a value of `ty`.
pub fn is_stored(ty: &Type, adts: &Adts) -> bool {
    *ty == Type::Primitive(Primitive::Hash) || Artifact::of(ty, adts).is_some_and(|it| it.is_bare)
}

/// The value of such a type that stands for `hash`.
pub fn stored(hash: Hash, ty: &Type, adts: &Adts) -> Data {
    let hash = Data::Hash(hash.into());
    match Artifact::of(ty, adts) {
        Some(artifact) => rex::engine::record(&artifact.variant, &["content"], vec![hash]),
        None => hash,
    }
}
