//! Writing a sheet. Whatever the reader would change or doubt goes in quotes, which it takes as they are.

use super::rows::{Row, needs_quotes};
use super::{Layout, formula, row_fields, totals};
use crate::host::{Adts, Data, Type};

/// A header, and a line for each of `rows`, which are values of the type `row`.
pub fn write(rows: &[Data], layout: &Layout, row: &Type, adts: &Adts) -> Result<String, String> {
    let fields = adts.in_written_order(row_fields(row, adts)?.0);
    let names: Vec<&str> = fields.iter().map(|field| &*field.name).collect();
    let places: Vec<_> = names.iter().copied().enumerate().collect();
    let mut sheet = line(names.iter().map(|name| (name.to_string(), false)).collect(), false, layout);
    let mut written = vec![];
    for (index, row) in rows.iter().enumerate() {
        let record = if let Data::Variant(_, args) = row { args.first() } else { Some(row) };
        let Some(Data::Record(values)) = record else { continue };
        let cell = |name: &&str| {
            let value = values.iter().find(|(field, _)| **field == **name).ok_or("the field is missing");
            let cell = value.and_then(|(_, value)| cell(value, layout));
            cell.map_err(|why| format!("row {}, column `{name}`, cannot be written: {why}", index + 1))
        };
        let cells = names.iter().map(cell).collect::<Result<Vec<_>, _>>()?;
        let row = Row { cells: cells.iter().map(|(text, _)| text).collect(), ..Row::default() };
        let is_doubtful = match layout.plain {
            true => layout.separator != b'\t' && row.cells == vec![""],
            false => row.label().is_none() || row.other_reading(&places, index == 0, false).is_some(),
        };
        written.extend((!layout.plain).then_some(row.cells));
        let is_totals = index + 1 == rows.len() && totals::ends_in_totals(&written);
        sheet += &line(cells, is_doubtful || is_totals, layout);
    }
    Ok(sheet)
}

fn line(cells: Vec<(String, bool)>, quote_all: bool, layout: &Layout) -> String {
    let quote = |(text, must): (String, bool)| {
        let is_quoted = quote_all || must || (layout.has_quotes() && needs_quotes(&text, layout.separator));
        if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    cells.into_iter().map(quote).collect::<Vec<_>>().join(&char::from(layout.separator).to_string()) + "\n"
}

/// The text of a cell, and whether it reads back only in quotes.
fn cell(value: &Data, layout: &Layout) -> Result<(String, bool), &'static str> {
    let (value, is_optional) = match value {
        Data::Option(None) => return Ok((String::new(), false)),
        Data::Option(Some(inner)) => (&**inner, true),
        _ => (value, false),
    };
    let text = match value {
        Data::Variant(name, args) if args.is_empty() => name.to_string(),
        Data::DateTime(time) => time.rfc3339(),
        _ => value.to_text().ok_or("a cell holds only a primitive, a plain variant or an `Option` of one")?,
    };
    let looks_absent = is_optional && text.is_empty();
    match value {
        _ if layout.plain && looks_absent => Err("`Some \"\"` would be read back as `None`"),
        _ if !layout.has_quotes() && text.contains(['\t', '\r', '\n']) => {
            Err("plain TSV cannot hold a tab or a line break")
        }
        _ if layout.plain => Ok((text, false)),
        _ if looks_absent || formula::is_only_guards(&text) => Ok((text + "'", true)),
        Data::String(_) | Data::Char(_) => Ok((formula::disarm(&text), text.trim() != text)),
        _ => Ok((text.clone(), text == "NaN")),
    }
}
