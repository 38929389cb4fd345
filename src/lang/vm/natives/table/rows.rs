//! The rows of a sheet, and the signs that one is not data or was not split as its writer meant.

/// What a spreadsheet's last row is called when it sums up the others.
const SUMMARIES: [&str; 7] = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average"];

pub struct Row<'a> {
    pub line: u64,
    pub cells: csv::StringRecord,
    /// The sheet from this row on.
    text: &'a str,
}

/// Each row that has any text.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    // Text in memory, with rows of any length, gives the reader nothing to fail on.
    let numbered = reader.into_records().flatten().map(move |cells| {
        // The reader's position is before the blank lines that it skipped.
        let position = cells.position().map_or(0, |it| it.byte() as usize);
        let start = text.len() - text[position..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
        counted = start;
        Row { line, cells, text: &text[start..] }
    });
    numbered.filter(|row| row.label().is_some())
}

impl Row<'_> {
    pub fn cell(&self, place: Option<usize>) -> &str {
        place.and_then(|at| self.cells.get(at)).unwrap_or("").trim()
    }

    /// The first cell that has any text.
    fn label(&self) -> Option<&str> {
        self.cells.iter().map(str::trim).find(|cell| !cell.is_empty())
    }

    pub fn check_shape(&self, width: usize) -> Result<(), String> {
        self.check_quotes()?;
        if let Some(extra) = self.cells.iter().skip(width).find(|it| !it.trim().is_empty()) {
            return Err(format!(
                "has more cells than the header, from {extra:.60?} on; put quotes round a cell that holds the separator"
            ));
        }
        if self.cells.len() == 1 && width > 1 {
            let only = &self.cells[0];
            return Err(format!(
                "has the one cell {only:.60?}, and the header has {width}; if it is a note, remove it"
            ));
        }
        Ok(())
    }

    /// The reader makes something of any quotes, and so may drop them or swallow whole rows.
    fn check_quotes(&self) -> Result<(), String> {
        let mut rest = self.text;
        for cell in &self.cells {
            let mut length = cell.len();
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
            } else if cell.trim_start().starts_with('"') {
                return Err(format!("has a space before the quote of {:.60}; remove the space", cell.trim()));
            }
            rest = rest.get(length + 1..).unwrap_or("");
        }
        Ok(())
    }

    /// Whether every cell is empty, dashes or in brackets, as in a row of units or a rule.
    pub fn is_legend(&self) -> bool {
        let is_bracketed = |cell: &str| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        self.cells.len() > 1
            && self.cells.iter().map(str::trim).all(|it| it.bytes().all(|it| it == b'-') || is_bracketed(it))
    }

    /// The label, if it is one like "Total" that none of the `earlier` rows has.
    pub fn summary<'e>(&self, mut earlier: impl Iterator<Item = Row<'e>>) -> Option<&str> {
        let label = self.label()?;
        let is_summary = SUMMARIES.iter().any(|it| label.trim_end_matches(':').eq_ignore_ascii_case(it));
        (is_summary && earlier.all(|row| row.label() != Some(label))).then_some(label)
    }
}
