//! The errors and warnings of `rex check`.

use rex_lang::Problem;
use serde_json::{Value, json};

use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

pub fn diagnostics(file: &Snapshot, workspace: &Workspace<'_>) -> Value {
    // A standard module may use what no other file can.
    if workspace.is_reference(&file.path) {
        return json!([]);
    }
    file.analysis.problems().map(|problem| diagnostic(file, workspace, &problem)).collect()
}

pub fn diagnostic(file: &Snapshot, workspace: &Workspace<'_>, problem: &Problem<'_>) -> Value {
    const ERROR: u8 = 1;
    const WARNING: u8 = 2;
    let related = problem.related.iter();
    let related = related
        .map(|(place, text)| json!({ "location": file.location_of(workspace, *place), "message": text }));
    // The checker knows each file by its whole path.
    let folder = file.path.parent().filter(|folder| folder.parent().is_some() && folder.is_absolute());
    let message = folder
        .map_or(problem.message.clone(), |it| problem.message.replace(&format!("{}/", it.display()), ""));
    json!({
        "range": file.text.range(problem.span),
        "severity": if problem.is_error { ERROR } else { WARNING },
        "source": "rex",
        "message": message,
        "relatedInformation": related.collect::<Value>(),
    })
}
