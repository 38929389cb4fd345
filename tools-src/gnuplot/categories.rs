//! An x axis of names. The first is at 0, the next at 1, and so on.

use std::collections::HashMap;

use rex::prelude::*;

use crate::axis::UNSEEN;
use crate::script::Script;
use crate::table::Table;
use crate::text::{LINE, line_count, width, wrap};
use crate::ticks::Ticks;

#[derive(Default)]
pub struct Categories<'a> {
    names: Vec<&'a str>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Categories<'a> {
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Adds a name, even if it is there already.
    pub fn push(&mut self, name: &'a str) -> usize {
        self.positions.entry(name).or_insert(self.names.len());
        self.names.push(name);
        self.names.len() - 1
    }

    /// Where a name is. A new one goes after the others.
    pub fn position(&mut self, name: &'a str) -> f64 {
        self.positions.get(name).copied().unwrap_or_else(|| self.push(name)) as f64
    }

    /// Changes `ticks` to suit the names, and gives a clause that draws only those.
    /// `y` is any height on the plot.
    ///
    /// Names that do not fit side by side are wrapped, or else turned upright, and then thinned out.
    /// They go through data because gnuplot reads those of `set xtics` as formats, of at most 50 bytes.
    pub fn label(&self, script: &mut Script, ticks: &mut Ticks, length: f64, y: f64) -> Outcome<String> {
        let slot = length.max(1.0) / self.count() as f64;
        let mut labels: Vec<_> = self.names.iter().map(|name| wrap(name, slot - 0.5)).collect();
        let most_lines = |labels: &[String]| labels.iter().map(|it| line_count(it)).fold(1.0, f64::max);
        let is_upright = labels.iter().any(|label| width(label) > slot - 0.5);
        if is_upright {
            labels = self.names.iter().map(ToString::to_string).collect();
        }
        let lines = most_lines(&labels);
        let stride = if is_upright { (lines * LINE * 0.8 / slot).ceil().max(1.0) as usize } else { 1 };
        let mut table = Table::new("categories", "xy-").using("1:2:xticlabels(3)");
        for (position, label) in labels.iter().enumerate().step_by(stride) {
            table.labelled(&[position as f64, y], label)?;
        }
        let clause = format!("{} notitle with {UNSEEN}", script.source(&table));
        // gnuplot sizes the margin by the lines of the format.
        let format = format!("{} ", " \n".repeat(lines as usize - 1));
        let spacing = if is_upright { "rotate by 90 right" } else { "" }.into();
        *ticks = Ticks { spacing, format, width: 0.0 };
        Ok(clause)
    }
}
