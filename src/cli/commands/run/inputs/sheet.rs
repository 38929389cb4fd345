//! `--input rows=@SHEET`.

use std::path::Path;

use rex_engine::read_text;
use rex_lang::host::{Data, Type, table};

use super::{Inputs, LARGEST_FILE};
use crate::error::{Error, Result};
use crate::output;

impl Inputs<'_> {
    /// The rows of a sheet, whose paths have been noted.
    pub(super) fn sheet(&self, path: &Path, row: &Type) -> Result<Vec<Data>> {
        let shown = path.display();
        let has_extension = |known: &[&str]| {
            path.extension().is_some_and(|own| known.iter().any(|it| own.eq_ignore_ascii_case(it)))
        };
        if path.is_dir() || has_extension(&["xlsx", "xls", "ods", "numbers", "json"]) {
            return Err(Error::rejected(format!("{shown} is not a CSV or TSV sheet"))
                .hint("save the sheet as \"CSV UTF-8\", or give the rows as JSON with --inputs".to_owned()));
        }
        let text = read_text(path, LARGEST_FILE).map_err(Error::rejecting)?;
        self.read.borrow_mut().push(path.into());
        let separator = if has_extension(&["tsv", "tab"]) { b'\t' } else { b',' };
        let layout = table::Layout { separator, takes_paths: true, ..table::Layout::default() };
        let rows = table::read(&text, &layout, row, self.adts).map_err(|fault| {
            let hint = "--input takes no `Layout`: mend the sheet, or give the rows as JSON with --inputs";
            let hint = fault.contains("read_with Layout").then(|| hint.to_owned());
            Error::rejected(format!("{shown}: {fault}")).hint(hint)
        })?;
        if rows.is_empty() {
            output::tell("warning", format_args!("{shown} has no rows below its header"));
        }
        let origin = self.origin(Some(path))?;
        let noted = |(line, mut data): (usize, Data)| {
            self.note_paths(&mut data, row, &origin, |column| {
                format!("{shown}, line {line}, column `{column}`")
            });
            data
        };
        Ok(rows.into_iter().map(noted).collect())
    }
}
