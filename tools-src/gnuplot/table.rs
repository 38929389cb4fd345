//! Rows of data for gnuplot, and how far they reach along each axis.

use std::fmt::Write;

use rex::prelude::*;

use crate::text::quote;

/// The values seen on one axis.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Extent {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().fold(Self::default(), |extent, it| extent.with(Self { low: it, high: it }))
    }

    pub fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn span(self) -> f64 {
        self.high - self.low
    }
}

pub struct Table {
    /// What the numbers came from, for refusals.
    field: &'static str,
    /// A letter for each column: its axis (`x`, `y` or `z`), or `-` for none.
    axes: &'static str,
    /// What follows `using`.
    pub columns: &'static str,
    rows: String,

    pub extents: [Extent; 3],
}

impl Table {
    pub fn new(field: &'static str, axes: &'static str) -> Self {
        let columns = &"1:2:3:4:5:6:7"[..axes.len() * 2 - 1];
        Self { field, axes, columns, rows: String::new(), extents: Default::default() }
    }

    /// A row for each item, of which there must be at least one.
    pub fn of<T, R: AsRef<[f64]>>(
        field: &'static str,
        axes: &'static str,
        segments: &[impl AsRef<[T]>],
        row: impl Fn(&T) -> Outcome<R>,
    ) -> Outcome<Self> {
        let mut table = Self::new(field, axes);
        for segment in validate::nonempty(field, segments)? {
            let segment = segment.as_ref();
            ensure!(!segment.is_empty(), "{field} must not be empty, nor hold an empty segment");
            // One blank line would let `splot` join segments of equal length into a mesh.
            table.rows += if table.rows.is_empty() { "" } else { "\n\n" };
            segment.iter().try_for_each(|item| table.row(row(item)?.as_ref()))?;
        }
        Ok(table)
    }

    pub fn of_points(field: &'static str, segments: &[impl AsRef<[[f64; 2]]>]) -> Outcome<Self> {
        Self::of(field, "xy", segments, |point| Ok(*point))
    }

    pub fn row(&mut self, values: &[f64]) -> Outcome {
        self.row_ending(values, "")
    }

    /// A row whose last column has no value.
    pub fn hole(&mut self, values: &[f64]) -> Outcome {
        self.row_ending(values, "NaN")
    }

    /// A row whose last column is text.
    pub fn labelled(&mut self, values: &[f64], text: &str) -> Outcome {
        self.row_ending(values, &quote(self.field, text)?)
    }

    /// Ends a row of a mesh.
    pub fn end_scan(&mut self) {
        self.rows.push('\n');
    }

    fn row_ending(&mut self, values: &[f64], end: &str) -> Outcome {
        for (&value, axis) in values.iter().zip(self.axes.bytes()) {
            ensure!(value.is_finite(), "{} must hold only finite numbers, and has {value}", self.field);
            if let Some(extent) = axis.checked_sub(b'x').map(|axis| &mut self.extents[usize::from(axis)]) {
                *extent = extent.with(Extent::of([value]));
            }
            let _ = write!(self.rows, "{value:?} ");
        }
        self.rows += end;
        self.rows.push('\n');

        Ok(())
    }

    pub fn rows(&self) -> &str {
        &self.rows
    }

    pub fn using(self, columns: &'static str) -> Self {
        Self { columns, ..self }
    }
}
