//! Sample sheets, to and from lists of records with one field for each column.
//! A field may be any primitive, a type of plain variants, or an `Option` of either.

import std.json (Json);

/// What you know of a sheet, for `read_with`. Give only the fields that differ from the default.
///
/// `separator` is the one to try first, a comma by default.
/// `plain` reads as `read_plain_csv` does, with that separator alone.
/// `decimal_mark` is `Some '.'` or `Some ','`. The other may then group the thousands.
/// `day_first` says whether 01/02/2031 is the first of February.
/// `section` names the `[section]` that holds the table.
/// `headings` gives the heading of a field's column, as in `{ weight = "Mass (kg)" }`, or `""` for an absent one.
/// `all_rows` says that every row under the header is data, and that a short one ends in empty cells.
pub type Layout = Layout {
    separator: Char,
    plain: Bool,
    decimal_mark: Option Char,
    day_first: Option Bool,
    section: Option String,
    headings: Dict String,
    all_rows: Bool,
};

instance Default Layout where {
    default = Layout {
        separator = ',',
        plain = false,
        decimal_mark = None,
        day_first = None,
        section = None,
        headings = {},
        all_rows = false,
    };
}

/// The rows of a sheet that a person or a spreadsheet saved: `read_csv text is Result (List Sample) String`.
///
/// Columns are found by name, whatever their order, case, spaces and punctuation, and others are ignored.
/// The separator may be a comma, semicolon, tab or bar. Title rows, empty rows, other `[sections]` and spaces round a
/// cell are skipped. An `Option` is `None` for an empty cell or an absent column, and unless it is of a `String`, for
/// `NA`, `N/A`, `NaN`, `null` or `-`. A number may have a decimal comma, and a date its day or month first, where the
/// sheet leaves no doubt. A time without a zone is UTC.
///
/// A cell, row or heading with two readings is an `Err` that gives its line, both readings and the `Layout` that
/// decides: `12,345`, `01/02/2031`, a row that is short, is called "Total" or adds up the others, or a column that
/// could be an absent one.
pub fn read_csv<a> (text: String) -> Result (List a) String where Json a = read_with default text;

/// Like `read_csv`, but a tab is the separator to try first.
pub fn read_tsv<a> (text: String) -> Result (List a) String where Json a = read_with Layout { separator = '\t' } text;

/// Like `read_csv`, and told what the sheet leaves in doubt: `read_with Layout { decimal_mark = Some ',' } text`.
pub declare fn read_with<a> (layout: Layout) -> (text: String) -> Result (List a) String where Json a;

/// The rows of a file that a program wrote, with no guessing. The first line is the header, and has each field's exact
/// name. Every other line is data, each cell is read as `parse` reads it, and only an empty one is `None`.
pub fn read_plain_csv<a> (text: String) -> Result (List a) String where Json a = read_with Layout { plain = true } text;

/// Like `read_plain_csv`, with tabs. A quote is ordinary text.
pub fn read_plain_tsv<a> (text: String) -> Result (List a) String where Json a =
    read_with Layout { plain = true, separator = '\t' } text;

/// A header, then a line for each record, with the columns in the order of the type's fields. `read_csv` gives back
/// exactly these rows. Text that a spreadsheet would run as a formula gets a `'` before it, and `Some ""` is `"'"`.
pub fn write_csv<a> (rows: List a) -> String where Json a = write_with default rows;

/// Like `write_csv`, with tabs.
pub fn write_tsv<a> (rows: List a) -> String where Json a = write_with Layout { separator = '\t' } rows;

/// For a program to read: no `'` is added. Fails for `Some ""`, which would be read back as `None`.
pub fn write_plain_csv<a> (rows: List a) -> String where Json a = write_with Layout { plain = true } rows;

/// Like `write_plain_csv`, with tabs and never a quote. Fails for text that holds a tab or a line break.
pub fn write_plain_tsv<a> (rows: List a) -> String where Json a =
    write_with Layout { plain = true, separator = '\t' } rows;

declare fn write_with<a>: Layout -> List a -> String where Json a;
