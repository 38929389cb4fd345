//! The catalogue, as a list of MCP tools.

use serde_json::{Value, json};

use crate::Service;
use crate::catalogue::{Operation, Target};
use crate::fault::Fault;
use crate::schema::Schemas;

pub fn list(service: &Service) -> String {
    // A client loads all that is listed, and programs are there to spare it that. The functions can still be called.
    let is_listed =
        |it: &Operation| !(service.catalogue.takes_programs && matches!(it.target, Target::Function(..)));
    let listed = service.catalogue.operations.iter().filter(|operation| is_listed(operation));
    Value::from_iter(listed.map(|operation| tool(service, operation))).to_string()
}

fn tool(service: &Service, operation: &Operation) -> Value {
    let mut inputs = Schemas::new("#/$defs/", service.root.is_some());
    let mut outputs = Schemas::new("#/$defs/", false);
    let arguments = inputs.arguments(operation);
    // Earlier revisions allow only an object here.
    let result = json!({"type": "object", "properties": {"result": outputs.result(operation), "error": Fault::schema()}});
    json!({
        "name": operation.name,
        "description": operation.docs,
        "inputSchema": with_definitions(arguments, inputs),
        "outputSchema": with_definitions(result, outputs),
        // A job has no network and none of the host's files, and the store only grows.
        "annotations": {"readOnlyHint": true, "idempotentHint": true, "openWorldHint": false},
    })
}

fn with_definitions(mut schema: Value, schemas: Schemas) -> Value {
    let definitions = schemas.definitions();
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}
