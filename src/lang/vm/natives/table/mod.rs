//! Sheets of separated values, as people and spreadsheets save them, to and from lists of records.

mod cell;
mod formula;
mod header;
mod rows;

use self::cell::Column;
use self::header::Header;
use self::rows::{Row, rows};
use crate::host::{Adts, Data, Field, Name, Type};

/// The fields of a row type, and the variant that wraps them if there is one.
fn row_type<'a>(list: &'a Type, adts: &'a Adts) -> Result<(&'a [Field], Option<&'a Name>), String> {
    let row = list.parts().first().copied().unwrap_or(list);
    let variants =
        if let Type::Adt(name, _) = row { adts.get(name).map(|adt| &adt.variants[..]) } else { None };
    match (row, variants) {
        (Type::Record(fields), _) if !fields.is_empty() => Ok((fields, None)),
        (_, Some([only])) => match &only.args[..] {
            [Type::Record(fields)] if !fields.is_empty() => Ok((fields, Some(&only.name))),
            _ => Err(format!("a row must be a record, which `{row}` is not")),
        },
        _ => Err(format!("a row must be a record, which `{row}` is not")),
    }
}

/// A heading without the differences of case, spacing and punctuation that people do not mean.
fn simplified(heading: &str) -> String {
    heading.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn read(text: &str, usual_separator: u8, ty: &Type, adts: &Adts) -> Result<Data, String> {
    let (text, (fields, variant)) = (text.trim_start_matches('\u{feff}'), row_type(ty, adts)?);
    let header = Header::find(text, usual_separator, fields).ok_or("the sheet is empty")?;
    let (places, width) = (header.places(fields)?, header.cells.len());
    // Sheets that were joined end to end repeat their header.
    let is_header = |row: &Row<'_>| width > 1 && row.cells.iter().map(str::trim).eq(header.headings());
    let body = || rows(text, header.separator).skip(header.index + 1).filter(|row| !is_header(row));
    let mut columns: Vec<_> =
        fields.iter().map(|field| Column::new(&field.ty, adts, header.separator)).collect();
    if columns.iter().any(Column::needs_survey) {
        for row in body() {
            columns.iter_mut().zip(&places).for_each(|(column, place)| column.survey(row.cell(*place)));
        }
        Column::share_decimal_mark(&mut columns);
    }
    let (mut records, mut remaining) = (vec![], body().peekable());
    while let Some(row) = remaining.next() {
        let line = row.line;
        row.check_shape(width).map_err(|fault| format!("line {line} {fault}"))?;
        if records.is_empty() && row.is_legend() {
            return Err(format!("line {line} looks like units or a rule under the header; remove it"));
        }
        if remaining.peek().is_none()
            && records.len() > 1
            && let Some(label) = row.summary(body().take(records.len()))
        {
            return Err(format!(
                "line {line}, {label:?}, looks like a summary of the rows above; remove it or, if it is data, move it up"
            ));
        }
        let value = |((field, column), place): ((&Field, &Column<'_>), &Option<usize>)| {
            let value = column.read(row.cell(*place));
            Ok((
                field.name.clone(),
                value.map_err(|it| format!("line {line}, column `{}`: {it}", field.name))?,
            ))
        };
        let values = fields.iter().zip(&columns).zip(&places).map(value);
        let record = Data::Record(values.collect::<Result<_, String>>()?);
        records.push(match variant {
            Some(name) => Data::Variant(name.clone(), vec![record]),
            None => record,
        });
    }
    Ok(Data::List(records))
}

pub fn write(data: &Data, separator: u8, ty: &Type, adts: &Adts) -> Result<String, String> {
    let (fields, _) = row_type(ty, adts)?;
    let mut sheet = csv::WriterBuilder::new().delimiter(separator).from_writer(vec![]);
    let sorted: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
    let columns = adts.written_orders.get(&sorted).unwrap_or(&sorted);
    let order: Vec<_> = columns.iter().filter_map(|name| sorted.binary_search(name).ok()).collect();
    sheet.write_record(columns.iter().map(|name| &**name)).map_err(|error| error.to_string())?;
    for row in if let Data::List(rows) = data { &rows[..] } else { &[] } {
        let record = if let Data::Variant(_, args) = row { args.first() } else { Some(row) };
        let Some(Data::Record(values)) = record else { continue };
        let cell = |((name, value), field): (&(Name, Data), &Field)| {
            cell::write(value).ok_or_else(|| {
                format!("the column `{name}` cannot be written: a cell cannot hold a `{}`", field.ty)
            })
        };
        let cells =
            order.iter().map(|at| (&values[*at], &fields[*at])).map(cell).collect::<Result<Vec<_>, _>>()?;
        sheet.write_record(cells).map_err(|error| error.to_string())?;
    }
    let bytes = sheet.into_inner().map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|error| error.to_string())
}
