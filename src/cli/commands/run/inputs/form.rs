//! How an input of each type is written on the command line.

use rex_engine::artifact::is_stored;
use rex_lang::host::{Adts, Field, Type, table};

#[derive(Clone, Copy, PartialEq)]
pub enum Form<'a> {
    Value,
    Path,
    /// With these columns.
    Sheet(&'a [Field]),
}

impl<'a> Form<'a> {
    pub fn of(ty: &'a Type, adts: &'a Adts) -> Self {
        match ty {
            Type::Option(inner) => Self::of(inner, adts),
            Type::List(item) | Type::Dict(item) if takes_path(item, adts) => Self::Path,
            Type::List(item) if let Ok((columns, _)) = table::row_fields(item, adts) => Self::Sheet(columns),
            _ if takes_path(ty, adts) => Self::Path,
            _ => Self::Value,
        }
    }
}

pub fn takes_path(ty: &Type, adts: &Adts) -> bool {
    ty.is_file() || is_stored(ty, adts)
}

/// Such as `--input pdf=@PATH`.
pub fn flag(param: &Field, adts: &Adts) -> String {
    let value = match Form::of(&param.ty, adts) {
        Form::Value => "VALUE",
        Form::Path => "@PATH",
        Form::Sheet(_) => "@SHEET",
    };
    format!("--input {}={value}", param.name)
}
