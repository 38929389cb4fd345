//! `rex fmt`, as one edit that leaves the lines before and after it alone.

use rex_format::Refusal as NotFormatted;
use rex_syntax::Span;
use serde_json::{Value, json};

use super::Request;
use crate::protocol::{Answer, Refusal};

pub fn format(request: Request<'_>) -> Answer {
    let text = &request.file.text;
    let formatted = match rex_format::format(text.all()) {
        Ok(formatted) if formatted == text.all() => return Ok(json!([])),
        Ok(formatted) => formatted,
        // The diagnostics say why, and an error here would come again at each save.
        Err(NotFormatted::SyntaxError) => return Ok(Value::Null),
        Err(refusal) => return Err(Refusal::failed(refusal.to_string())),
    };
    let start = shared_length(text.all().split_inclusive('\n'), formatted.split_inclusive('\n'));
    let (old, new) = (&text.all()[start..], &formatted[start..]);
    let tail = shared_length(old.split_inclusive('\n').rev(), new.split_inclusive('\n').rev());
    let span = Span { start: start as u32, end: (text.all().len() - tail) as u32 };
    Ok(json!([text.edit(span, &new[..new.len() - tail])]))
}

fn shared_length<'t>(old: impl Iterator<Item = &'t str>, new: impl Iterator<Item = &'t str>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
}
