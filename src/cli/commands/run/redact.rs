//! Errors in the inputs of a run, without the values. Nothing says which input is a password, so any may be.

use rex_lang::host::json::JsonError;

/// How a message introduces a value that was found, and what is said in the place of both.
const FOUND: [(&str, &str); 5] = [
    ("string \"", "a string"),
    ("variant \"", "variant"),
    ("integer `", "a whole number"),
    ("floating point `", "a number"),
    ("found the number ", "found a number"),
];

/// The place in the value and what is wrong there, but not the line and column.
pub fn describe(error: JsonError) -> String {
    let first = FOUND.iter().filter_map(|found| Some((error.message.find(found.0)?, found))).min();
    let message = match first {
        Some((start, (opening, instead))) => {
            let rest = after_value(&error.message[start + opening.len()..], opening.chars().last());
            format!("{}{instead}{rest}", &error.message[..start])
        }
        None => error.message,
    };
    JsonError { message, position: None, path: error.path }.to_string()
}

/// What follows the `quote` that closes a value, or nothing.
fn after_value(text: &str, quote: Option<char>) -> &str {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if Some(character) == quote {
            break;
        }
    }
    characters.as_str()
}
