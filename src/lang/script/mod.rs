//! Shell scripts with holes, in which a value is data and never code.
//!
//! No text of a value enters the script. Each is assigned to a variable, and the hole becomes a mention of
//! that variable, quoted to suit its place. That leaves the places where the shell evaluates what a
//! variable holds, such as arithmetic, and only numbers may stand in those.

mod places;
mod quotes;
mod render;

pub use render::{Rendered, Value, for_reading, render};

use places::{Place, Quoting};

#[derive(Clone, Copy, Debug)]
pub enum Part<'a, H> {
    Code(&'a str),
    Hole(H),
}

/// What is known of a hole before it has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// A number, or a list or option of them.
    Number,
    /// Any other value, a file's path included.
    Text,
    /// Another script, which is checked by itself.
    Script,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ScriptError {
    /// Which hole is at fault, counted from 0. `None` for the code.
    pub hole: Option<usize>,
    pub message: String,
    pub help: Option<&'static str>,
}

/// Checks that the script closes all that it opens, and that each hole may stand where it does.
pub fn check(parts: &[Part<'_, Hole>]) -> Result<(), ScriptError> {
    for (index, (hole, place)) in holes(parts).zip(places::find(parts)?).enumerate() {
        allow(*hole, place, index)?;
    }
    Ok(())
}

/// For each hole, whether it stands among a command's words, where more script may take its place.
pub fn open_holes(parts: &[Part<'_, ()>]) -> Result<Vec<bool>, ScriptError> {
    let is_open = |place: Place| place.hazard.is_none() && render::splits(place);
    Ok(places::find(parts)?.into_iter().map(is_open).collect())
}

fn holes<'p, H>(parts: &'p [Part<'_, H>]) -> impl Iterator<Item = &'p H> {
    parts.iter().filter_map(|part| if let Part::Hole(hole) = part { Some(hole) } else { None })
}

fn allow(hole: Hole, place: Place, index: usize) -> Result<(), ScriptError> {
    let (message, help) = match (hole, place.hazard) {
        (Hole::Number, _) => return Ok(()),
        (_, Some(hazard)) => (format!("only a number can stand {}", hazard.place), hazard.help),
        (Hole::Script, None) if place.quoting != Quoting::Bare => {
            ("a script cannot stand in quotes or in a comment".into(), "move it outside them")
        }
        _ => return Ok(()),
    };
    Err(ScriptError { hole: Some(index), message, help: Some(help) })
}
