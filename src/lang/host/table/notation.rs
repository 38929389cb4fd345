//! Numbers and dates as people write them, turned into the text that programs write.

use super::{Layout, say};
use crate::host::{DateTime, Primitive};

/// What the cells of a column have shown beyond doubt.
#[derive(Default)]
pub struct Notation {
    /// Whether some cell has a decimal point, and whether some has a decimal comma.
    marks: (bool, bool),
    day_first: bool,
    month_first: bool,
}

impl Notation {
    pub fn note_number(&mut self, cell: &str) {
        if cell.contains(['.', ',']) {
            match (with_mark(cell, '.'), with_mark(cell, ',')) {
                (Some(_), None) => self.marks.0 = true,
                (None, Some(_)) => self.marks.1 = true,
                _ => {}
            }
        }
    }

    pub fn note_date(&mut self, cell: &str) {
        if let Some(([first, second, _], _)) = date_parts(cell).filter(|([first, ..], _)| first.len() <= 2) {
            self.day_first |= first.parse::<u8>().is_ok_and(|it| it > 12);
            self.month_first |= second.parse::<u8>().is_ok_and(|it| it > 12);
        }
    }

    /// A column that has not shown its decimal mark has that of the others. If none has, it is a point,
    /// except with semicolons, which are the separator of the places that write a decimal comma.
    pub fn share_marks(columns: Vec<&mut Self>, separator: u8) {
        let (point, comma) = (columns.iter().any(|it| it.marks.0), columns.iter().any(|it| it.marks.1));
        for column in columns.into_iter().filter(|column| column.marks == (false, false)) {
            column.marks = (point || (!comma && separator != b';'), comma);
        }
    }

    /// A lone kind of mark is never taken to group thousands unless the layout says so: `2.125` may be
    /// from an instrument, and `12,345` may be two numbers.
    pub fn number(&self, cell: &str, ty: Primitive, layout: &Layout) -> Result<String, String> {
        let (point, comma) = (with_mark(cell, '.'), with_mark(cell, ','));
        let (mark, other, decimal, grouped) = match cell.contains('.') {
            true => ('.', ',', &point, &comma),
            false => (',', '.', &comma, &point),
        };
        let is_decimal = ty.is_float() && self.marks == (mark == '.', mark == ',') && decimal.is_some();
        let text = match (layout.decimal_mark, grouped) {
            (Some(stated), _) => with_mark(cell, stated),
            (None, Some(_)) if cell.contains(mark) && !cell.contains(other) && !is_decimal => {
                let reading = decimal.as_ref().map_or("a list".into(), |it| format!("the decimal {it}"));
                let say = say(&format!("decimal_mark = Some '{other}'"));
                return Err(format!(
                    "{cell:.60?} could be thousands grouped by '{mark}', or {reading}; {say} or `'{mark}'`, or read a \
                     list as a `String`"
                ));
            }
            _ => decimal.clone().or(grouped.clone()),
        };
        Ok(text.map_or(String::new(), |text| if ty.is_integer() { whole_number(text) } else { text }))
    }

    /// A date without a time is its midnight, and a time without a zone is in UTC.
    pub fn time(&self, cell: &str, layout: &Layout) -> Result<String, String> {
        if DateTime::parse(cell).is_some_and(|time| time.rfc3339() == cell) {
            return Ok(cell.into());
        }
        let unread =
            || format!("{cell:.60?} is not a valid DateTime; write it as 2031-03-04 or 2031-03-04 17:30");
        let (parts @ [first, second, last], rest) = date_parts(cell).ok_or_else(unread)?;
        let [year, month, day] = match layout
            .day_first
            .or((self.day_first != self.month_first).then_some(self.day_first))
        {
            _ if first.len() == 4 => parts,
            _ if last.len() != 4 => return Err(unread()),
            Some(false) => [last, first, second],
            None if first != second => {
                let say = say("day_first = Some true");
                return Err(format!(
                    "{cell:.60?} could be {last}-{second}-{first} or {last}-{first}-{second}; {say}, or with `false`"
                ));
            }
            _ => [last, second, first],
        };
        let rest = rest.trim_start_matches([' ', 'T', 't']);
        let (clock, zone) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit() && it != ':' && it != '.').unwrap_or(rest.len()),
        );
        let filler = match clock.matches(':').count() {
            0 if clock.is_empty() => "0:0:0",
            1 => ":0",
            _ => "",
        };
        Ok(format!("{year}-{month}-{day}T{clock}{filler}{}", if zone.is_empty() { "Z" } else { zone }))
    }
}

/// `cell` without grouping and with a point, if it is a number with `mark` before its decimals.
pub fn with_mark(cell: &str, mark: char) -> Option<String> {
    let cell = cell.replace('\u{2212}', "-");
    let (whole, decimals) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|it| it.len() == 3 && it.bytes().all(|it| it.is_ascii_digit()));
    let text = groups.concat() + &decimals.replacen(mark, ".", 1);
    ((groups.len() == 1 || is_grouped) && text.parse::<f64>().is_ok()).then_some(text)
}

/// Data frames write whole numbers as 3.0 and 1e+05. A spreadsheet's 1.23457E+11 has lost digits, and stays unread.
fn whole_number(text: String) -> String {
    let zeros = |(digits, power): (&str, &str)| {
        let power = power.parse::<u8>().ok().filter(|_| digits.trim_start_matches('-').len() == 1)?;
        Some(format!("{digits}{}", "0".repeat(power.into())))
    };
    match text.split_once('.') {
        Some((whole, decimals)) if decimals.bytes().all(|it| it == b'0') => whole.into(),
        _ => text.split_once(['e', 'E']).and_then(zeros).unwrap_or(text),
    }
}

/// The three numbers that a cell starts with, and what follows them.
fn date_parts(cell: &str) -> Option<([&str; 3], &str)> {
    let (date, rest) = cell.split_at(cell.find([' ', 'T', 't']).unwrap_or(cell.len()));
    let parts: [&str; 3] = date.split(['-', '/', '.']).collect::<Vec<_>>().try_into().ok()?;
    parts
        .iter()
        .all(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()))
        .then_some((parts, rest))
}
