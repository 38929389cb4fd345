//! The tools.qpdf module of rex.

use rex::workflow::{Recipe, Tool};

pub const TOOL: Tool = Tool {
    name: "qpdf",
    recipe: Recipe::new(&["qpdf"]),
    policy: r#"{ "schema_version": "rex.execution/v1" }"#,
};
