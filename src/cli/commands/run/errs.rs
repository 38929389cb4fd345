//! The `Err`s inside a result, which are easily missed among hundreds of items.

use rex_lang::host::{Data, Step, place};

use crate::units::count;

/// A sentence that says how many there are, and where. The places are paths in the result's JSON.
pub fn describe(result: &Data) -> Option<String> {
    let mut search = Search::default();
    search.visit(result);
    match &search.places[..] {
        [] => None,
        [whole] if whole.is_empty() => Some("the result is an Err".into()),
        places => {
            let places = super::list_some(places.iter().cloned(), search.count);
            Some(format!("the result holds {}, at {places}", count(search.count, "Err")))
        }
    }
}

#[derive(Default)]
struct Search<'a> {
    steps: Vec<Step<'a>>,
    count: usize,
    /// Those of the first few.
    places: Vec<String>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, data: &'a Data) {
        match data {
            Data::Result(Err(_)) => {
                self.count += 1;
                if self.places.len() < super::MOST_LISTED {
                    self.places.push(place(&self.steps));
                }
            }
            Data::Result(Ok(inner)) | Data::Option(Some(inner)) => self.visit(inner),
            Data::Variant(_, items) if items.len() == 1 => self.visit(&items[0]),
            Data::List(items) | Data::Tuple(items) | Data::Variant(_, items) => {
                items.iter().enumerate().for_each(|(index, item)| self.enter(Step::Index(index), item));
            }
            Data::Dict(entries) => entries.iter().for_each(|(key, it)| self.enter(Step::Key(key), it)),
            Data::Record(fields) => fields.iter().for_each(|(name, it)| self.enter(Step::Key(name), it)),
            _ => {}
        }
    }

    fn enter(&mut self, step: Step<'a>, data: &'a Data) {
        self.steps.push(step);
        self.visit(data);
        self.steps.pop();
    }
}
