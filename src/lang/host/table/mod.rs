//! Sheets of separated values, to and from lists of records. What has two readings is an error.

mod cell;
mod formula;
mod header;
mod notation;
mod rows;
mod totals;
mod write;

use std::collections::BTreeMap;

use self::cell::Column;
use self::header::Header;
pub use self::write::write;
use super::{Adts, Data, Field, Name, Type};

/// What the caller knows of a sheet. `std/table.rex` describes each field.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub separator: u8,
    pub plain: bool,
    pub decimal_mark: Option<char>,
    pub day_first: Option<bool>,
    pub section: Option<String>,
    pub headings: BTreeMap<String, String>,
    pub all_rows: bool,
    /// A cell may hold a `File`, and gives its path as a `Data::String`, for the host to replace.
    pub takes_paths: bool,
}

/// The fields of a row type, and the variant that wraps them if there is one.
pub fn row_fields<'a>(row: &'a Type, adts: &'a Adts) -> Result<(&'a [Field], Option<&'a Name>), String> {
    let variants =
        if let Type::Adt(name, _) = row { adts.get(name).map(|adt| &adt.variants[..]) } else { None };
    let (record, variant) = match variants {
        Some([only]) if only.args.len() == 1 => (&only.args[0], Some(&only.name)),
        _ => (row, None),
    };
    match record {
        Type::Record(fields) if !fields.is_empty() => Ok((fields, variant)),
        _ => Err(format!("a row must be a record, which `{row}` is not")),
    }
}

/// A name without the differences of case, spacing and punctuation that people do not mean.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase)
}

fn is_same_name(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// The end of an error about two readings.
fn say(setting: &str) -> String {
    format!("say which with `read_with Layout {{ {setting} }}`")
}

/// The rows of `text`, each a value of the type `row`, with their line numbers.
pub fn read(text: &str, layout: &Layout, row: &Type, adts: &Adts) -> Result<Vec<(usize, Data)>, String> {
    let (fields, variant) = row_fields(row, adts)?;
    let header = Header::find(text.trim_start_matches('\u{feff}'), layout, fields)?;
    let mut columns: Vec<_> = fields.iter().map(|field| Column::new(&field.ty, adts, &header)).collect();
    let places = header.places(fields, &columns)?;
    Column::survey(&mut columns, &places, &header);
    let names: Vec<_> = places.iter().flatten().map(|at| (*at, &header.row.cells[*at])).collect();
    let (mut records, mut summaries_are_data) = (vec![], false);
    let (mut cells, mut doubtful_line) = (vec![], None);
    for row in header.body() {
        let line = row.line;
        let quoted = header.check_shape(&row).map_err(|fault| format!("line {line} {fault}"))?;
        let value = |((field, column), place): ((&Field, &Column<'_>), &Option<usize>)| {
            let is_quoted = place.is_some_and(|at| quoted.get(at) == Some(&true));
            let value = column.read(row.cell(*place), is_quoted);
            Ok((
                field.name.clone(),
                value.map_err(|it| format!("line {line}, column `{}`: {it}", field.name))?,
            ))
        };
        let values = fields.iter().zip(&columns).zip(&places).map(value).collect::<Result<_, String>>();
        // Sheets that were joined end to end repeat their header.
        if values.is_err() && !layout.plain && row.trimmed().eq(header.row.trimmed()) {
            continue;
        }
        // A first row has nothing to sum up, so its label shows that this table has such data.
        summaries_are_data |= records.is_empty() && row.is_summary();
        let may_doubt = !(layout.plain || layout.all_rows || quoted.iter().all(|it| *it));
        if may_doubt && let Some(other) = row.other_reading(&names, records.is_empty(), summaries_are_data) {
            let (label, say) = (row.label().unwrap_or_default(), say("all_rows = true"));
            return Err(format!(
                "line {line}, {label:.60?}, could be data or {other}; remove it or, if it is data, {say}"
            ));
        }
        let record = Data::Record(values?);
        records.push(match variant {
            Some(name) => (line, Data::Variant(name.clone(), vec![record])),
            None => (line, record),
        });
        doubtful_line = may_doubt.then_some(line);
        cells.extend((!layout.plain).then_some(row.cells));
    }
    if let Some(line) = doubtful_line.filter(|_| totals::ends_in_totals(&cells)) {
        let say = say("all_rows = true");
        return Err(format!(
            "line {line} could be data or the totals of the rows above; remove it or, if it is data, {say}"
        ));
    }
    Ok(records)
}
