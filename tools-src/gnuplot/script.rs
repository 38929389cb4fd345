//! The script being written, and the naming of the place at which a figure is refused.

use std::fmt::{Display, Write};

use rex::prelude::*;

use crate::table::Table;

/// Data comes before every command, because gnuplot takes none inside a multiplot.
#[derive(Default)]
pub struct Script {
    data: String,
    tables: usize,
    commands: String,
}

/// Adds a formatted command to a script.
macro_rules! command {
    ($script:expr, $($format:tt)+) => {
        $script.add(format_args!($($format)+))
    };
}
pub(crate) use command;

impl Script {
    pub fn add(&mut self, command: impl Display) {
        // Writing to a `String` cannot fail.
        let _ = writeln!(self.commands, "{command}");
    }

    /// Keeps the rows, and gives the start of a clause that plots them.
    pub fn source(&mut self, table: &Table) -> String {
        self.tables += 1;
        let _ = write!(self.data, "$data{} << END\n{}END\n", self.tables, table.rows());
        format!("$data{} using {}", self.tables, table.columns)
    }

    pub fn finish(self) -> String {
        self.data + &self.commands
    }
}

pub trait At {
    /// Puts the name of a field before a refusal, so that nested calls spell out its path.
    fn at(self, field: impl Display) -> Self;
}

impl<T> At for Outcome<T> {
    fn at(self, field: impl Display) -> Self {
        self.map_err(|fault| fault.prefixed(format_args!("{field}.")))
    }
}
