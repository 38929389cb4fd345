//! Finding the header, the separator, and each field's column.

use std::collections::HashSet;

use super::rows::rows;
use super::simplified;
use crate::diagnostic::did_you_mean;
use crate::host::{Field, Type};

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 100;

pub struct Header {
    pub separator: u8,
    /// Among the rows with text.
    pub index: usize,
    pub cells: csv::StringRecord,
}

impl Header {
    /// The row, under any of the usual separators, that names the most fields.
    pub fn find(text: &str, usual: u8, fields: &[Field]) -> Option<Self> {
        let names: Vec<_> = fields.iter().map(|field| simplified(&field.name)).collect();
        let candidates = [usual, b',', b';', b'\t', b'|'].into_iter().flat_map(|separator| {
            let rows = rows(text, separator).take(TITLE_ROWS).enumerate();
            rows.map(move |(index, row)| Self { separator, index, cells: row.cells })
        });
        candidates.min_by_key(|header| {
            let headings: HashSet<_> = header.headings().map(simplified).collect();
            std::cmp::Reverse(names.iter().filter(|name| headings.contains(*name)).count())
        })
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// Where each field's column is. An optional one may be absent, but not all of them.
    pub fn places(&self, fields: &[Field]) -> Result<Vec<Option<usize>>, String> {
        if self.cells.as_slice().contains('\0') {
            return Err("the header holds NUL characters; save the sheet as \"CSV UTF-8\"".into());
        }
        let places = fields.iter().map(|field| self.place(field)).collect::<Result<Vec<_>, _>>()?;
        let unused = || {
            let is_unused = |(at, _): &(usize, &str)| !places.contains(&Some(*at));
            self.headings().enumerate().filter(is_unused).map(|(_, heading)| heading)
        };
        // A heading that is nearly its name, or that adds a unit, is more likely a slip than another column.
        let is_near = |name: &str| {
            did_you_mean(name, unused()).is_some()
                || unused()
                    .filter_map(|it| it.split_once(['(', '[', '/']))
                    .any(|it| simplified(it.0) == simplified(name))
        };
        let may_be_absent = |field: &Field| {
            matches!(field.ty, Type::Option(_)) && places.iter().any(Option::is_some) && !is_near(&field.name)
        };
        match fields.iter().zip(&places).find(|(field, place)| place.is_none() && !may_be_absent(field)) {
            Some((field, _)) => {
                let headings: Vec<_> = self.headings().take(30).map(|it| format!("{it:.60}")).collect();
                Err(format!("there is no column `{}`; the header has: {}", field.name, headings.join(", ")))
            }
            None => Ok(places),
        }
    }

    fn place(&self, field: &Field) -> Result<Option<usize>, String> {
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<_> {
            self.headings().enumerate().filter(|it| same(it.1)).map(|it| it.0).collect()
        };
        let (exact, name) = (matching(&|heading| heading == &*field.name), simplified(&field.name));
        let found = if exact.is_empty() { matching(&|heading| simplified(heading) == name) } else { exact };
        match found[..] {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(format!("more than one column is called `{}`", field.name)),
        }
    }
}
