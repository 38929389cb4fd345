//! The OpenAPI document of the REST front.

use serde_json::{Value, json};

use crate::Service;
use crate::catalogue::Operation;
use crate::fault::Fault;
use crate::schema::{self, Schemas};

/// The paths that every server has, and what its other paths share.
const FIXED: &str = include_str!("openapi.json");

pub fn document(service: &Service) -> Value {
    let mut document: Value = serde_json::from_str(FIXED).expect("openapi.json is valid");
    document["info"]["version"] = crate::VERSION.into();
    let mut schemas = Schemas::new("#/components/schemas/", service.root.is_some());
    for operation in &service.catalogue.operations {
        document["paths"][&operation.path] = json!({"post": post(operation, &mut schemas)});
    }
    let own = [("Fault".into(), Fault::schema()), ("Hash".into(), schema::hash())];
    for (name, schema) in schemas.definitions().into_iter().chain(own) {
        document["components"]["schemas"][name] = schema;
    }
    document
}

fn post(operation: &Operation, schemas: &mut Schemas) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let shared = |name: &str| json!({"$ref": format!("#/components/responses/{name}")});
    let arguments = schemas.arguments(operation);
    json!({
        "operationId": operation.name,
        "tags": [operation.path.rsplit('/').nth(1)],
        "description": operation.docs,
        "parameters": [{"$ref": "#/components/parameters/Prefer"}],
        "requestBody": {"required": arguments["required"] != json!([]), "content": content(arguments)},
        "responses": {
            "200": {"description": "The result.", "content": content(schemas.result(operation))},
            "202": shared("Started"),
            "4XX": shared("Error"),
            "5XX": shared("Error"),
        },
    })
}
