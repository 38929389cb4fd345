//! Sample sheets, to and from lists of records with one field for each column.
//! A field may be any primitive, a type of plain variants, or an `Option` of either.

import std.json (Json);

/// The rows, or a message that names the line and column: `read_csv text is Result (List Sample) String`.
///
/// Columns are found by name, whatever their order, case, spaces and punctuation, and others are ignored.
/// The separator may be a comma, semicolon, tab or bar. Title rows, empty rows and spaces round a cell
/// are skipped. An `Option` is `None` for an empty cell or an absent column, and unless it is of a
/// `String`, for `NA`, `N/A`, `NaN`, `null` or `-`. A number may have a decimal comma or grouped thousands,
/// and a date may have its day or month first, where the sheet leaves no doubt. A time without a zone is UTC.
/// A row of units, a last row called "Total", a footnote and a stray quote are errors.
pub declare fn read_csv<a> (text: String) -> Result (List a) String where Json a;

/// Like `read_csv`, but a tab is the separator to try first.
pub declare fn read_tsv<a> (text: String) -> Result (List a) String where Json a;

/// A header, then a line for each record, with the columns in the order of the type's fields. Text that a spreadsheet
/// would run as a formula gets a `'` before it, which `read_csv` takes off.
pub declare fn write_csv<a> (rows: List a) -> String where Json a;

/// Like `write_csv`, with tabs.
pub declare fn write_tsv<a> (rows: List a) -> String where Json a;
