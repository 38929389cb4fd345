//! A script and its values, as text for bash or any POSIX shell.

use std::collections::HashMap;

use super::places::{self, Before, Place, Quoting};
use super::{Hole, Part, ScriptError, allow, holes};

/// Names the variable that is always empty, and begins the name of every other.
const PREFIX: &str = "_rex_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// As `show` writes it.
    Number(String),
    Text(String),
    /// Text that may begin a word with `-` or `@`.
    Option(String),
    /// Bare, a word for each item. In quotes, the items with spaces between. `None` is an empty list.
    List(Vec<Value>),
}

/// The two are apart so that each line of the script keeps its number, whatever the values are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendered {
    /// Assignments, for the same shell to read first.
    pub values: String,
    pub script: String,
}

/// One value that is not a list.
#[derive(Clone, Copy)]
struct Item<'v> {
    text: &'v str,
    is_number: bool,
    may_be_option: bool,
}

/// The parts of a script that stands in another take its place among these, so the whole is read again.
pub fn render(parts: &[Part<'_, Value>]) -> Result<Rendered, ScriptError> {
    let mut rendered = Rendered { values: format!("readonly {PREFIX}=\n"), script: String::new() };
    let (mut fillings, mut leaves_word_empty) = (vec![], vec![]);
    for (index, (value, place)) in holes(parts).zip(places::find(parts)?).enumerate() {
        let items = items_of(value);
        allow(if items.iter().all(|it| it.is_number) { Hole::Number } else { Hole::Text }, place, index)?;
        let is_word_empty = match place.before {
            Before::Nothing => true,
            Before::Hole(earlier) => leaves_word_empty[earlier],
            Before::Text => false,
        };
        let refusal = |(message, help)| ScriptError { hole: Some(index), message, help };
        leaves_word_empty.push(vet(&items, place, is_word_empty).map_err(refusal)?);
        fillings.push(filling(&items, place, index, &mut rendered.values));
    }
    let mut fillings = fillings.iter();
    for part in parts {
        rendered.script += match part {
            Part::Code(code) => code,
            Part::Hole(_) => fillings.next().map_or("", String::as_str),
        };
    }
    Ok(rendered)
}

fn items_of(value: &Value) -> Vec<Item<'_>> {
    let (mut items, mut waiting) = (vec![], vec![value]);
    while let Some(value) = waiting.pop() {
        match value {
            Value::List(inner) => waiting.extend(inner.iter().rev()),
            Value::Text(text) => items.push(Item { text, is_number: false, may_be_option: false }),
            Value::Option(text) => items.push(Item { text, is_number: false, may_be_option: true }),
            Value::Number(text) => {
                let is_number = text.parse::<f64>().is_ok();
                items.push(Item { text, is_number, may_be_option: is_number });
            }
        }
    }
    items
}

pub(super) fn splits(place: Place) -> bool {
    place.quoting == Quoting::Bare && !place.takes_one_word
}

/// Refuses what a program could not receive, or would take for an option. Tells whether the word is still empty.
fn vet(
    items: &[Item<'_>],
    place: Place,
    mut is_word_empty: bool,
) -> Result<bool, (String, Option<&'static str>)> {
    for (at, item) in items.iter().enumerate().filter(|_| place.quoting != Quoting::Comment) {
        if at > 0 {
            is_word_empty = splits(place);
        }
        if item.text.contains('\0') {
            return Err(("a program cannot be given text with a NUL in it".into(), None));
        }
        if is_word_empty && !item.may_be_option && item.text.starts_with(['-', '@']) {
            let message = format!("text that begins with `{}` would be taken for an option", &item.text[..1]);
            return Err((message, Some("if it is one, the script says so with `\\{option x}`")));
        }
        is_word_empty &= item.text.is_empty();
    }
    Ok(is_word_empty)
}

/// What stands in the script for one hole. Its variables are added to `values`.
fn filling(items: &[Item<'_>], place: Place, index: usize, values: &mut String) -> String {
    let texts: Vec<_> = items.iter().map(|item| item.text).collect();
    let mut mention = |at: usize, text: &str| {
        let name = format!("{PREFIX}{index}_{at}");
        *values += &format!("readonly {name}='{}'\n", text.replace('\'', r"'\''"));
        format!("${{{name}}}")
    };
    match (place.hazard, place.quoting) {
        (Some(_), _) => texts.join(" "),
        (_, Quoting::Comment) => String::new(),
        // It gives no word, and unlike no text at all it keeps its neighbours apart.
        _ if splits(place) && texts.is_empty() => format!("${{{PREFIX}}}"),
        _ if splits(place) => {
            let words: Vec<_> =
                texts.iter().enumerate().map(|(at, text)| format!("\"{}\"", mention(at, text))).collect();
            words.join(" ")
        }
        (_, Quoting::Bare) => format!("\"{}\"", mention(0, &texts.join(" "))),
        (_, Quoting::Double) => mention(0, &texts.join(" ")),
        (_, Quoting::Single) => format!("'\"{}\"'", mention(0, &texts.join(" "))),
        (_, Quoting::Escaped) => format!("'\"{}\"$'", mention(0, &texts.join(" "))),
    }
}

/// A rendered script with its values in place of its variables, for people to read and never to run.
/// `text` ends in the `values` and the `script` of a [`Rendered`]. A value that `is_plain` loses its quotes.
pub fn for_reading(text: &str, is_plain: fn(&str) -> bool) -> Option<String> {
    let (_, mut rest) = text.split_once(&format!("readonly {PREFIX}=\n"))?;
    let mut values = HashMap::from([("", String::new())]);
    while let Some((name, quoted)) =
        rest.strip_prefix("readonly ").and_then(|it| it.strip_prefix(PREFIX)?.split_once("='"))
    {
        let (mut value, mut after) =
            quoted.split_once('\'').map(|(value, after)| (value.to_owned(), after))?;
        while let Some((more, next)) = after.strip_prefix(r"\''").and_then(|it| it.split_once('\'')) {
            value.extend(["'", more]);
            after = next;
        }
        values.insert(name, value);
        rest = after.strip_prefix('\n')?;
    }
    let opener = format!("${{{PREFIX}");
    let mut pieces = rest.split(&opener);
    let mut shown = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, mut after) = piece.split_once('}')?;
        let value = values.get(name)?;
        for quote in ['"', '\''] {
            if is_plain(value) && shown.ends_with(quote) && after.starts_with(quote) {
                shown.pop();
                after = &after[1..];
            }
        }
        shown.extend([value, after]);
    }
    Some(shown)
}
