//! Mends a trailer that has no `/Size`, as in a file that has lost its end.
//!
//! qpdf fills in that entry only if the input has it. Otherwise the file that it writes is damaged too.

use rex::prelude::*;
use serde_json::{Value, json};

use crate::qpdf_on;

const SIGNS: [&str; 3] =
    ["unable to find trailer dictionary", "trailer dictionary lacks /Size", "does not have a proper /Size"];

pub fn lacks_size(warnings: &str) -> bool {
    SIGNS.iter().any(|words| warnings.contains(words))
}

/// The document's trailer with a `/Size`, for `--update-from-json`. Any value serves, since qpdf replaces it.
pub async fn with_size(state: &State, pdf: Pdf, password: Option<&str>) -> Outcome<String> {
    let mut job = qpdf_on(pdf, password)?;
    job.args(["--no-warn", "--json=2", "--json-key=qpdf", "--json-object=trailer"]);
    let run = job.run(state).await?;
    let mut described: Value = run.parse()?;
    let trailer = described.pointer_mut("/qpdf/1/trailer/value").and_then(Value::as_object_mut);
    trailer.ok_or_else(|| run.unreadable())?.insert("/Size".into(), 0.into());
    Ok(json!({ "qpdf": described["qpdf"] }).to_string())
}
