//! One cell of a sheet.

use super::header::Header;
use super::notation::Notation;
use super::{formula, is_same_name};
use crate::diagnostic::did_you_mean;
use crate::host::{Adts, Data, Primitive, Type};

const MISSING: [&str; 7] = ["na", "n/a", "#n/a", "nan", "null", "none", "-"];

/// How the cells of one column are read.
pub struct Column<'a> {
    ty: &'a Type,
    pub is_optional: bool,
    adts: &'a Adts,
    header: &'a Header<'a>,
    notation: Notation,
}

impl<'a> Column<'a> {
    pub fn new(ty: &'a Type, adts: &'a Adts, header: &'a Header<'a>) -> Self {
        let (ty, is_optional) = if let Type::Option(inner) = ty { (&**inner, true) } else { (ty, false) };
        Self { ty, is_optional, adts, header, notation: Notation::default() }
    }

    /// Learns from all their cells how the columns of numbers and dates are spelt.
    pub fn survey(columns: &mut [Self], places: &[Option<usize>], header: &Header<'_>) {
        for row in header.body().take_while(|_| !header.layout.plain) {
            for (column, place) in columns.iter_mut().zip(places) {
                let cell = row.cell(*place).trim();
                match column.ty {
                    Type::Primitive(Primitive::DateTime) => column.notation.note_date(cell),
                    Type::Primitive(number) if *number <= Primitive::F64 => column.notation.note_number(cell),
                    _ => {}
                }
            }
        }
        Notation::share_marks(
            columns.iter_mut().map(|column| &mut column.notation).collect(),
            header.separator,
        );
    }

    /// Whether at least half of the cells at `place` that say something read as this type. Anything reads as text.
    pub fn fits(&self, header: &Header<'_>, place: usize) -> bool {
        if *self.ty == Type::Primitive(Primitive::String) || self.ty.is_file() {
            return false;
        }
        let (mut fitting, mut others) = (0, 0);
        for row in header.body() {
            // A limit such as `<0.1` belongs among numbers, and any decimal mark will do here.
            let cell = row.cell(Some(place)).trim_start_matches([' ', '<', '>', '=', '≤', '≥', '~']);
            match self.read(&cell.replace([',', '.'], ""), false).or_else(|_| self.read(cell, false)) {
                Ok(Data::Option(None)) => {}
                Ok(_) => fitting += 1,
                Err(_) => others += 1,
            }
        }
        fitting > 0 && fitting >= others
    }

    pub fn read(&self, cell: &str, is_quoted: bool) -> Result<Data, String> {
        let is_plain = self.header.layout.plain;
        let is_text =
            matches!(self.ty, Type::Primitive(Primitive::String | Primitive::Char)) || self.ty.is_file();
        let cell = if is_plain || (is_quoted && is_text) { cell } else { cell.trim() };
        if cell.is_empty() && self.is_optional {
            return Ok(Data::Option(None));
        }
        match self.value(cell, is_quoted) {
            Ok(value) if self.is_optional => Ok(Data::Option(Some(value.into()))),
            Err(_) if cell.is_empty() => {
                Err(format!("the cell is empty; if that is allowed, use `Option {}`", self.ty))
            }
            Err(_) if self.is_optional && !is_plain && is_missing(cell) => Ok(Data::Option(None)),
            other => other,
        }
    }

    fn value(&self, cell: &str, is_quoted: bool) -> Result<Data, String> {
        let (layout, invalid) = (self.header.layout, || format!("{cell:.60?} is not a valid {}", self.ty));
        let primitive = match self.ty {
            Type::Primitive(primitive) => *primitive,
            file if file.is_file() && !layout.takes_paths => {
                return Err("a workflow cannot open a path; take the rows as an input of `main`".into());
            }
            // `read` makes `None` of these, if the column allows that.
            file if file.is_file() && (cell.is_empty() || (self.is_optional && is_missing(cell))) => {
                return Err(invalid());
            }
            file if file.is_file() => Primitive::String,
            Type::Adt(name, _) => {
                let variants = self.adts.get(name).into_iter().flat_map(|adt| &adt.variants);
                let names: Vec<_> = variants.filter(|it| it.args.is_empty()).map(|it| &*it.name).collect();
                if names.is_empty() {
                    return Err(format!("a cell cannot hold a `{}`; a path is a `File`", self.ty));
                }
                return variant(&names, cell, layout.plain).map_err(|hint| format!("{}; {hint}", invalid()));
            }
            other => return Err(format!("a cell cannot hold a `{other}`")),
        };
        let text = match primitive {
            _ if layout.plain => cell.into(),
            Primitive::Bool => match &*cell.to_lowercase() {
                "true" | "t" | "yes" | "y" | "1" => "true".into(),
                "false" | "f" | "no" | "n" | "0" => "false".into(),
                _ => return Err(invalid()),
            },
            Primitive::DateTime => self.notation.time(cell, layout)?,
            _ if primitive <= Primitive::F64 && cell.eq_ignore_ascii_case("nan") && !is_quoted => {
                return Err(invalid());
            }
            _ if primitive <= Primitive::F64 => self.notation.number(cell, primitive, layout)?,
            _ if is_quoted && formula::is_only_guards(cell) => cell[1..].into(),
            _ if self.header.has_crlf => formula::restore(&cell.replace("\r\n", "\n")),
            _ => formula::restore(cell),
        };
        Data::parse(primitive, &text).ok_or_else(|| {
            match primitive.is_float() && text.parse::<f64>().is_ok() {
                true => format!("{cell:.60?} is out of the range of {}", self.ty),
                false => invalid(),
            }
        })
    }
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|it| cell.eq_ignore_ascii_case(it))
}

/// A sign at either end is part of what the cell says: `A-` is not `A`.
fn variant(names: &[&str], cell: &str, is_plain: bool) -> Result<Data, String> {
    let is_loose = !is_plain && cell.trim_matches(|it: char| !it.is_alphanumeric()) == cell;
    let similar: Vec<_> = names.iter().filter(|name| is_loose && is_same_name(name, cell)).collect();
    let found =
        names.iter().find(|name| **name == cell).or(similar.first().copied().filter(|_| similar.len() == 1));
    let hint = || {
        did_you_mean(cell, names.iter().copied()).unwrap_or(format!("expected one of {}", names.join(", ")))
    };
    found.map(|name| Data::Variant((*name).into(), vec![])).ok_or_else(hint)
}
