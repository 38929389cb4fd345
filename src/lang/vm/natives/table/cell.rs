//! One cell of a sheet. What could be read two ways is refused, never guessed.

use super::{formula, simplified};
use crate::diagnostic::did_you_mean;
use crate::host::{Adts, Data, DateTime, Primitive, Type};

/// How the cells of one column are read.
pub struct Column<'a> {
    ty: &'a Type,
    is_optional: bool,
    adts: &'a Adts,
    /// Whether the sheet's separator is the one of places that write a decimal comma.
    semicolons: bool,
    /// What the cells have shown beyond doubt.
    decimal_point: bool,
    decimal_comma: bool,
    day_first: bool,
    month_first: bool,
}

impl<'a> Column<'a> {
    pub fn new(ty: &'a Type, adts: &'a Adts, separator: u8) -> Self {
        let (ty, is_optional) = if let Type::Option(inner) = ty { (&**inner, true) } else { (ty, false) };
        let [decimal_point, decimal_comma, day_first, month_first] = [false; 4];
        Self {
            ty,
            is_optional,
            adts,
            semicolons: separator == b';',
            decimal_point,
            decimal_comma,
            day_first,
            month_first,
        }
    }

    pub fn needs_survey(&self) -> bool {
        matches!(self.ty, Type::Primitive(it) if *it <= Primitive::F64 || *it == Primitive::DateTime)
    }

    /// A column that has not shown its decimal mark takes that of the others, if they agree.
    pub fn share_decimal_mark(columns: &mut [Self]) {
        let point = columns.iter().any(|column| column.decimal_point);
        let comma = columns.iter().any(|column| column.decimal_comma);
        for column in columns.iter_mut().filter(|column| !column.decimal_point && !column.decimal_comma) {
            (column.decimal_point, column.decimal_comma) = (point, comma);
        }
    }

    /// Learns how the column is spelt from one of its cells.
    pub fn survey(&mut self, cell: &str) {
        match self.ty {
            Type::Primitive(number) if *number <= Primitive::F64 => {
                let reads_with = |mark| plain_number(cell, mark).is_some_and(|it| it.parse::<f64>().is_ok());
                self.decimal_point |= cell.contains('.') && reads_with('.') && !reads_with(',');
                self.decimal_comma |= cell.contains(',') && reads_with(',') && !reads_with('.');
            }
            Type::Primitive(Primitive::DateTime) => {
                if let Some(([first, second, year], _)) =
                    date_parts(cell).filter(|([first, ..], _)| first.len() <= 2)
                {
                    let above_twelve =
                        |part: &str| year.len() == 4 && part.parse::<u8>().is_ok_and(|it| it > 12);
                    self.day_first |= above_twelve(first);
                    self.month_first |= above_twelve(second);
                }
            }
            _ => {}
        }
    }

    pub fn read(&self, cell: &str) -> Result<Data, String> {
        let is_text = *self.ty == Type::Primitive(Primitive::String);
        let value = self.value(cell);
        let means_absent = || {
            ["na", "n/a", "#n/a", "nan", "null", "none", "-"].iter().any(|it| cell.eq_ignore_ascii_case(it))
        };
        match value {
            _ if self.is_optional && cell.is_empty() => Ok(Data::Option(None)),
            Err(_) if self.is_optional && means_absent() => Ok(Data::Option(None)),
            _ if cell.is_empty() && !is_text => {
                Err(format!("the cell is empty; if that is allowed, use `Option {}`", self.ty))
            }
            Ok(value) if self.is_optional => Ok(Data::Option(Some(value.into()))),
            other => other,
        }
    }

    fn value(&self, cell: &str) -> Result<Data, String> {
        let value = match self.ty {
            Type::Primitive(Primitive::String) => {
                Some(Data::String(formula::restore(&cell.replace("\r\n", "\n"))))
            }
            Type::Primitive(Primitive::Bool) => match &*cell.to_lowercase() {
                "true" | "t" | "yes" | "y" | "1" => Some(Data::Bool(true)),
                "false" | "f" | "no" | "n" | "0" => Some(Data::Bool(false)),
                _ => None,
            },
            Type::Primitive(Primitive::DateTime) => {
                let unread = || {
                    format!("{cell:.60?} is not a valid DateTime; write it as 2031-03-04 or 2031-03-04 17:30")
                };
                Some(Data::DateTime(self.time(cell)?.ok_or_else(unread)?))
            }
            Type::Primitive(number) if *number <= Primitive::F64 => self.number(*number, cell)?,
            Type::Primitive(other) => Data::parse(*other, &formula::restore(cell)),
            Type::Adt(name, _) => {
                return self.variant(self.adts.get(name).map_or(&[], |adt| &adt.variants), cell);
            }
            other => return Err(format!("a cell cannot hold a `{other}`")),
        };
        value.ok_or_else(|| format!("{cell:.60?} is not a valid {}", self.ty))
    }

    fn variant(&self, variants: &[crate::host::Variant], cell: &str) -> Result<Data, String> {
        let names = || variants.iter().filter(|variant| variant.args.is_empty()).map(|variant| &variant.name);
        let similar: Vec<_> = names().filter(|name| simplified(name) == simplified(cell)).collect();
        match names()
            .find(|name| &***name == cell)
            .or(similar.first().copied().filter(|_| similar.len() == 1))
        {
            Some(name) => Ok(Data::Variant(name.clone(), vec![])),
            None => {
                let all =
                    || format!("expected one of {}", names().map(|it| &**it).collect::<Vec<_>>().join(", "));
                let hint = did_you_mean(cell, names().map(|it| &**it)).unwrap_or_else(all);
                Err(format!("{cell:.60?} is not a valid {}; {hint}", self.ty))
            }
        }
    }

    fn number(&self, primitive: Primitive, cell: &str) -> Result<Option<Data>, String> {
        let read = |mark| {
            let text = plain_number(cell, mark)?;
            let data =
                Data::parse(primitive, &if primitive.is_integer() { whole_number(text) } else { text })?;
            let float = match data {
                Data::F32(float) => float.into(),
                Data::F64(float) => float,
                _ => 0.0,
            };
            let overflowed = float.is_infinite() && cell.contains(|it: char| it.is_ascii_digit());
            (!overflowed && !float.is_nan()).then_some(data)
        };
        let is_usual = !self.semicolons && !cell.contains(',') && !self.decimal_comma;
        match (read('.'), if is_usual { None } else { read(',') }) {
            (point, comma) if self.decimal_point != self.decimal_comma => {
                Ok(if self.decimal_point { point } else { comma })
            }
            (Some(point), Some(comma)) if point != comma => Err(format!(
                "in {cell:.60?} the mark could start the decimals or group the thousands; write it without grouping, and with more or fewer than three decimals"
            )),
            (point, comma) => Ok(point.or(comma)),
        }
    }

    /// A date without a time is its midnight, and a time without a zone is in UTC.
    fn time(&self, cell: &str) -> Result<Option<DateTime>, String> {
        let Some((parts, rest)) = date_parts(cell) else { return Ok(None) };
        let [year, month, day] = match parts {
            [year, _, _] if year.len() == 4 => parts,
            [.., year] if year.len() != 4 => {
                return Err(format!("{cell:.60?} has no four-digit year; write it as 2031-03-04"));
            }
            [day, month, year] if day == month || (self.day_first && !self.month_first) => [year, month, day],
            [month, day, year] if self.month_first && !self.day_first => [year, month, day],
            _ => {
                return Err(format!(
                    "in {cell:.60?} either the day or the month could come first; write it as 2031-03-04"
                ));
            }
        };
        let rest = rest.trim_start_matches([' ', 'T', 't']);
        let (clock, zone) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit() && it != ':' && it != '.').unwrap_or(rest.len()),
        );
        let clock = match clock.matches(':').count() {
            0 if clock.is_empty() => "0:0:0".into(),
            1 => format!("{clock}:0"),
            _ => clock.into(),
        };
        Ok(DateTime::parse(&format!(
            "{year}-{month}-{day}T{clock}{}",
            if zone.is_empty() { "Z" } else { zone }
        )))
    }
}

/// `cell` without grouping and with a point, if it is well formed with `mark` before its decimals.
fn plain_number(cell: &str, mark: char) -> Option<String> {
    let cell = cell.replace('\u{2212}', "-");
    let (whole, decimals) =
        cell.split_once(mark).map_or((&*cell, None), |(whole, decimals)| (whole, Some(decimals)));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|it| it.len() == 3);
    (groups.len() == 1 || is_grouped)
        .then(|| groups.concat() + &decimals.map_or(String::new(), |it| format!(".{it}")))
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

/// The text of a cell, if it can hold `value`.
pub fn write(value: &Data) -> Option<String> {
    match value {
        Data::Option(None) => Some(String::new()),
        Data::Option(Some(inner)) => write(inner),
        Data::Variant(name, args) if args.is_empty() => Some(name.to_string()),
        Data::DateTime(time) => Some(time.rfc3339()),
        Data::String(_) | Data::Char(_) => Some(formula::disarm(&value.to_text()?)),
        other => other.to_text(),
    }
}
