//! Sheets of separated values, as people and spreadsheets save them, to and from lists of records.

mod cell;

use self::cell::Column;
use crate::diagnostic::did_you_mean;
use crate::host::{Adts, Data, Field, Name, Type};

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 100;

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

/// Each row that has any text, with its line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<(u64, csv::StringRecord), String>> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    let numbered = reader.into_records().map(move |row| {
        let row = row.map_err(|error| error.to_string())?;
        // The reader's position is before the blank lines that it skipped.
        let position = row.position().map_or(0, |it| it.byte() as usize);
        let start = text.len() - text[position..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
        counted = start;
        Ok((line, row))
    });
    numbered.filter(|row| {
        row.as_ref()
            .map_or(true, |(_, row): &(_, csv::StringRecord)| row.iter().any(|it| !it.trim().is_empty()))
    })
}

struct Header {
    separator: u8,
    /// Among the rows with text.
    index: usize,
    cells: csv::StringRecord,
}

/// The row, under any of the usual separators, that names the most fields.
fn find_header(text: &str, usual: u8, fields: &[Field]) -> Option<Header> {
    let names: Vec<_> = fields.iter().map(|field| simplified(&field.name)).collect();
    let candidates = [usual, b',', b';', b'\t', b'|'].into_iter().flat_map(|separator| {
        let rows = rows(text, separator).take(TITLE_ROWS).map_while(Result::ok).enumerate();
        rows.map(move |(index, (_, cells))| Header { separator, index, cells })
    });
    let named = |header: &Header| {
        names.iter().filter(|name| header.cells.iter().any(|it| simplified(it) == **name)).count()
    };
    candidates.min_by_key(|header| std::cmp::Reverse(named(header)))
}

/// Where each field's column is. An optional one may be absent.
fn place_columns(header: &csv::StringRecord, fields: &[Field]) -> Result<Vec<Option<usize>>, String> {
    let place = |field: &Field| {
        let matching = |same: &dyn Fn(&str) -> bool| {
            header.iter().enumerate().filter(|it| same(it.1.trim())).map(|it| it.0).collect()
        };
        let exact: Vec<_> = matching(&|heading| heading == &*field.name);
        let found = if exact.is_empty() {
            matching(&|heading| simplified(heading) == simplified(&field.name))
        } else {
            exact
        };
        let unused = || {
            header
                .iter()
                .map(str::trim)
                .filter(|it| fields.iter().all(|field| simplified(&field.name) != simplified(it)))
        };
        match (&found[..], did_you_mean(&field.name, unused())) {
            ([at], _) => Ok(Some(*at)),
            // A heading that is nearly its name is more likely a slip than another column.
            ([], None) if matches!(field.ty, Type::Option(_)) => Ok(None),
            ([], _) => {
                let headings = header
                    .iter()
                    .take(30)
                    .map(|it| format!("{:.60}", it.trim()))
                    .collect::<Vec<_>>()
                    .join(", ");
                Err(format!("there is no column `{}`; the header has: {headings}", field.name))
            }
            _ => Err(format!("more than one column is called `{}`", field.name)),
        }
    };
    fields.iter().map(place).collect()
}

pub fn read(text: &str, usual_separator: u8, ty: &Type, adts: &Adts) -> Result<Data, String> {
    let (text, (fields, variant)) = (text.trim_start_matches('\u{feff}'), row_type(ty, adts)?);
    let header = find_header(text, usual_separator, fields).ok_or("the sheet is empty")?;
    let places = place_columns(&header.cells, fields)?;
    let width = header.cells.len();
    let is_header =
        |row: &csv::StringRecord| row.iter().map(str::trim).eq(header.cells.iter().map(str::trim));
    let body = || {
        rows(text, header.separator)
            .skip(header.index + 1)
            .filter(|row| !row.as_ref().is_ok_and(|(_, row)| width > 1 && is_header(row)))
    };
    let mut columns: Vec<_> =
        fields.iter().map(|field| Column::new(&field.ty, adts, header.separator)).collect();
    let cell = |row: &'_ csv::StringRecord, place: &Option<usize>| {
        place.and_then(|at| row.get(at)).unwrap_or("").trim().to_owned()
    };
    if columns.iter().any(Column::needs_survey) {
        for (_, row) in body().flatten() {
            columns.iter_mut().zip(&places).for_each(|(column, place)| column.survey(&cell(&row, place)));
        }
    }
    let mut records = vec![];
    for row in body() {
        let (line, row) = row?;
        if let Some(extra) = row.iter().skip(width).find(|it| !it.trim().is_empty()) {
            let advice = "put quotes round a cell that holds the separator";
            return Err(format!(
                "line {line} has more cells than the header, from {extra:.60?} on; {advice}"
            ));
        }
        if row.len() < width && row.iter().any(|it| it.contains(['\n', '\r'])) {
            return Err(format!("line {line} opens a quote that runs on into the next lines"));
        }
        let value =
            |((field, column), place): ((&Field, &Column<'_>), _)| match column.read(&cell(&row, place)) {
                Ok(value) => Ok((field.name.clone(), value)),
                Err(fault) => Err(format!("line {line}, column `{}`: {fault}", field.name)),
            };
        let record =
            Data::Record(fields.iter().zip(&columns).zip(&places).map(value).collect::<Result<_, _>>()?);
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
