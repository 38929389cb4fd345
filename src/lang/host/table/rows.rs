//! The rows of a sheet, and the signs that one is not data or was not split as its writer meant.

use super::is_same_name;

/// What a spreadsheet's row is called when it sums up the others.
const SUMMARIES: [&str; 7] = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average"];

#[derive(Default)]
pub struct Row<'a> {
    pub line: usize,
    pub separator: char,
    pub cells: csv::StringRecord,
    /// The sheet before this row, and from it on.
    pub before: &'a str,
    pub text: &'a str,
}

fn line_breaks(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

pub fn needs_quotes(cell: &str, separator: u8) -> bool {
    cell.contains([char::from(separator), '"', '\r', '\n'])
}

/// Every row. Where cells may have quotes, a blank line is not one.
pub fn rows(sheet: &str, separator: u8, has_quotes: bool) -> Box<dyn Iterator<Item = Row<'_>> + '_> {
    if !has_quotes {
        let row = move |(text, line): (&str, _)| Row {
            line,
            cells: text.split(char::from(separator)).collect(),
            ..Row::default()
        };
        return Box::new(sheet.lines().zip(1..).map(row));
    }
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(separator).from_reader(sheet.as_bytes());
    let (mut line, mut counted) = (1, 0);
    // Text in memory, with rows of any length, gives the reader nothing to fail on.
    Box::new(reader.into_records().flatten().map(move |cells| {
        // The reader's position is before the blank lines that it skipped.
        let text =
            sheet[cells.position().map_or(0, |it| it.byte() as usize)..].trim_start_matches(['\r', '\n']);
        let before = &sheet[..sheet.len() - text.len()];
        line += line_breaks(&before[counted..]);
        counted = before.len();
        Row { line, separator: separator.into(), cells, before, text }
    }))
}

impl Row<'_> {
    pub fn cell(&self, place: Option<usize>) -> &str {
        place.and_then(|at| self.cells.get(at)).unwrap_or("")
    }

    pub fn trimmed(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// The first cell that has any text.
    pub fn label(&self) -> Option<&str> {
        self.trimmed().find(|cell| !cell.is_empty())
    }

    /// The first cell, if no other has any text.
    fn lone_cell(&self) -> Option<&str> {
        self.trimmed().next().filter(|_| self.trimmed().skip(1).all(str::is_empty))
    }

    pub fn section(&self) -> Option<&str> {
        self.lone_cell()?.strip_prefix('[')?.strip_suffix(']')
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.cells.iter().any(|cell| is_same_name(cell, name))
    }

    pub fn is_summary(&self) -> bool {
        let label = self.label().unwrap_or_default().trim_end_matches(':');
        SUMMARIES.iter().any(|it| label.eq_ignore_ascii_case(it))
    }

    /// What the row could be besides data, in a table whose columns have these places and `names`.
    pub fn other_reading(
        &self,
        names: &[(usize, &str)],
        is_first: bool,
        summaries_are_data: bool,
    ) -> Option<&'static str> {
        let is_unit = |cell: &str| {
            cell.bytes().all(|it| it == b'-') || (cell.starts_with(['(', '[']) && cell.ends_with([')', ']']))
        };
        let is_note = |cell: &str| {
            let gap = &self.before[self.before.trim_end_matches(['\r', '\n', ' ', self.separator]).len()..];
            cell.starts_with(['#', '*']) || line_breaks(gap) > 1
        };
        let is_header = match names {
            [(place, name)] => is_same_name(self.cell(Some(*place)), name),
            _ => names.iter().all(|(_, name)| self.has_name(name)),
        };
        let is_wide = self.cells.len() > 1;
        Some(match self.lone_cell() {
            _ if self.section().is_some() => "the start of a section",
            Some(cell) if is_wide && is_note(cell) => "a note",
            _ if is_wide && is_first && self.trimmed().all(is_unit) => "units or a rule under the header",
            _ if !summaries_are_data && self.is_summary() => "a summary of the rows above",
            _ if is_header => "another header",
            _ => return None,
        })
    }

    /// Which cells are in quotes. The reader makes something of any quotes, and so may drop a stray one
    /// or swallow whole rows.
    pub fn quoted(&self) -> Result<Vec<bool>, String> {
        let (mut rest, mut quoted) = (self.text, Vec::with_capacity(self.cells.len()));
        for cell in &self.cells {
            let mut length = cell.len();
            quoted.push(rest.starts_with('"'));
            if let Some(inside) = rest.strip_prefix('"') {
                let escaped = cell.replace('"', "\"\"");
                let written = inside.get(..=escaped.len()).and_then(|it| it.trim_end().strip_suffix('"'));
                if written.is_none_or(|it| it.trim_end() != escaped.trim_end()) {
                    return Err(match cell.contains(['\n', '\r']) {
                        true => "opens a quote that runs on into the next lines".into(),
                        false => format!(
                            "has a stray quote in {cell:.60?}; quote the whole cell, and double the quotes inside"
                        ),
                    });
                }
                length = escaped.len() + 2;
            } else if rest.trim_start_matches(' ').starts_with('"') {
                return Err(format!("has a space before the quote of {:.60}; remove the space", cell.trim()));
            }
            rest = rest.get(length + 1..).unwrap_or("");
        }
        Ok(quoted)
    }
}
