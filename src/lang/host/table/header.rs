//! Finding the header, the separator, each field's column, and the rows that belong to them.

use super::cell::Column;
use super::rows::{Row, needs_quotes, rows};
use super::{Layout, is_same_name, letters, say};
use crate::diagnostic::did_you_mean;
use crate::host::Field;

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 100;

pub struct Header<'a> {
    sheet: &'a str,
    pub layout: &'a Layout,
    pub separator: u8,
    pub row: Row<'a>,
    /// Whether a `[section]` stands right above it, so that the next one ends the table.
    in_section: bool,
    /// False for a program that quotes all text, as its header shows. Its quotes do not mean "exactly so".
    quotes_are_meant: bool,
    pub has_crlf: bool,
}

impl Layout {
    /// Programs put no quotes round the cells of TSV, so any that are there are text.
    pub(super) fn has_quotes(&self) -> bool {
        !self.plain || self.separator != b'\t'
    }

    fn heading<'a>(&'a self, field: &'a Field) -> &'a str {
        self.headings.get(&*field.name).map_or(&field.name, String::as_str)
    }
}

impl<'a> Header<'a> {
    /// The row, under any of the usual separators, that names the most fields. In a plain sheet, the first.
    pub fn find(sheet: &'a str, layout: &'a Layout, fields: &[Field]) -> Result<Self, String> {
        let score = |row: &Row<'_>| fields.iter().filter(|field| row.has_name(layout.heading(field))).count();
        let (wanted, mut best) = (layout.section.as_deref(), None::<(Row<'a>, u8, bool)>);
        let (separators, depth) = if layout.plain { (1, 1) } else { (5, TITLE_ROWS) };
        for separator in [layout.separator, b',', b';', b'\t', b'|'].into_iter().take(separators) {
            let (mut in_section, rows) = (false, rows(sheet, separator, layout.has_quotes()));
            let is_before =
                |row: &Row<'_>| wanted.is_some_and(|name| !is_same_name(row.section().unwrap_or(""), name));
            let rows = rows.filter(|row| row.label().is_some()).skip_while(is_before);
            for row in rows.take(if wanted.is_some() { 2 } else { depth }) {
                let follows_section = std::mem::replace(&mut in_section, row.section().is_some());
                if !in_section && best.as_ref().is_none_or(|(best, ..)| score(&row) > score(best)) {
                    best = Some((row, separator, follows_section));
                }
            }
        }
        let missing =
            || wanted.map_or("the sheet is empty".into(), |name| format!("there is no section [{name}]"));
        let (row, separator, in_section) = best.ok_or_else(missing)?;
        let quoted = row.cells.iter().zip(row.quoted().unwrap_or_default());
        let quotes_are_meant =
            quoted.into_iter().all(|(cell, is_quoted)| !is_quoted || needs_quotes(cell, separator));
        let has_crlf = row.text.split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let header = Self { sheet, layout, separator, row, in_section, quotes_are_meant, has_crlf };
        if in_section && wanted.is_none() && score(&header.row) > 0 {
            let mut later = header.rows_below().skip_while(|row| row.section().is_none());
            if let Some(rival) = later.find(|row| row.section().is_none() && score(row) >= score(&header.row))
            {
                let (line, say) = (header.row.line, say("section = Some \"NAME\""));
                return Err(format!(
                    "the table could be the section at line {line} or at line {}; {say}",
                    rival.line
                ));
            }
        }
        Ok(header)
    }

    fn rows_below(&self) -> impl Iterator<Item = Row<'a>> {
        rows(self.sheet, self.separator, self.layout.has_quotes()).skip_while(|row| row.line <= self.row.line)
    }

    pub fn body(&self) -> impl Iterator<Item = Row<'a>> {
        let is_filler = |row: &Row<'_>| match self.layout.plain {
            true => self.row.cells.len() > 1 && row.cells == vec![""],
            false => row.label().is_none() && !(self.quotes_are_meant && row.text.starts_with('"')),
        };
        let rows = self.rows_below().take_while(|row| !self.in_section || row.section().is_none());
        rows.filter(move |row| !is_filler(row))
    }

    /// Checks that `row` fits the header, and gives which of its cells are in quotes that mean something.
    pub fn check_shape(&self, row: &Row<'_>) -> Result<Vec<bool>, String> {
        let (quoted, width, found) = (row.quoted()?, self.row.cells.len(), row.cells.len());
        if let Some(extra) =
            row.cells.iter().skip(width).find(|it| self.layout.plain || !it.trim().is_empty())
        {
            return Err(format!(
                "has more cells than the header, from {extra:.60?} on; put quotes round a cell that holds the separator"
            ));
        }
        if !self.layout.all_rows && self.row.trimmed().skip(found).any(|heading| !heading.is_empty()) {
            let (last, say) = (&row.cells[found - 1], say("all_rows = true"));
            return Err(format!(
                "ends at {last:.60?}, with {found} of the header's {width} cells; it could be cut off, or a note, or \
                 data whose last cells are empty; mend it or, if it is data, {say}"
            ));
        }
        Ok(quoted.into_iter().map(|it| it && self.quotes_are_meant).collect())
    }

    /// Where each field's column is. An optional one may be absent, if no unused column could be it.
    pub fn places(&self, fields: &[Field], columns: &[Column<'_>]) -> Result<Vec<Option<usize>>, String> {
        if self.row.cells.as_slice().contains('\0') {
            return Err("the header holds NUL characters; save the sheet as \"CSV UTF-8\"".into());
        }
        if let Some(key) = self.layout.headings.keys().find(|key| fields.iter().all(|it| *it.name != ***key))
        {
            return Err(format!("`headings` has the key {key:?}, which is not a field of the row"));
        }
        let places = fields.iter().map(|field| self.place(field, fields)).collect::<Result<Vec<_>, _>>()?;
        for ((field, column), _) in
            fields.iter().zip(columns).zip(&places).filter(|(_, place)| place.is_none())
        {
            let (name, wanted) = (&field.name, self.layout.heading(field));
            let is_guess = wanted == &**name && !self.layout.plain && places.iter().any(Option::is_some);
            if !column.is_optional || !(is_guess || wanted.is_empty()) {
                let all: Vec<_> = self.row.trimmed().take(30).map(|it| format!("{it:.60}")).collect();
                return Err(format!("there is no column `{wanted}`; the header has: {}", all.join(", ")));
            }
            let mut unused =
                self.row.trimmed().zip(0..).filter(|(it, at)| !it.is_empty() && !places.contains(&Some(*at)));
            let is_like_another = |heading: &str| fields.iter().any(|other| is_similar(heading, &other.name));
            let could_be = |&(it, at): &(&str, usize)| {
                is_similar(it, name) || (!is_like_another(it) && column.fits(self, at))
            };
            if is_guess && let Some((other, _)) = unused.find(could_be) {
                let say = say(&format!("headings = {{ {name} = {other:.60?} }}"));
                return Err(format!(
                    "line {}: `{name}` could be absent, or be the column {other:.60?}; {say}, or with \"\" for absent",
                    self.row.line
                ));
            }
        }
        Ok(places)
    }

    fn place(&self, field: &Field, fields: &[Field]) -> Result<Option<usize>, String> {
        let wanted = self.layout.heading(field);
        let headings = || self.row.trimmed().zip(0..).filter(|_| !wanted.is_empty());
        let mut found: Vec<_> = headings().filter(|(heading, _)| *heading == wanted).collect();
        if found.is_empty() && !self.layout.plain {
            let is_taken = |heading| fields.iter().any(|other| self.layout.heading(other) == heading);
            found = headings()
                .filter(|(heading, _)| is_same_name(heading, wanted) && !is_taken(*heading))
                .collect();
        }
        if let [(one, first), (other, second), ..] = found[..] {
            let (line, name) = (self.row.line, &field.name);
            let mend = if one == other {
                "rename one".into()
            } else {
                say(&format!("headings = {{ {name} = {one:?} }}"))
            };
            return Err(format!(
                "line {line}: `{name}` could be column {}, {one:?}, or column {}, {other:?}; {mend}",
                first + 1,
                second + 1
            ));
        }
        Ok(found.first().map(|(_, at)| *at))
    }
}

/// Whether one is a slip for the other, or adds something to it, such as a unit.
fn is_similar(heading: &str, name: &str) -> bool {
    let (heading, name): (String, String) = (letters(heading).collect(), letters(name).collect());
    let (short, long) = if heading.len() < name.len() { (&heading, &name) } else { (&name, &heading) };
    let is_part =
        long.starts_with(short) || long.ends_with(short) || (short.len() > 3 && long.contains(short));
    (is_part && !short.is_empty()) || did_you_mean(&name, [&*heading]).is_some()
}
