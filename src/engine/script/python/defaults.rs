//! The defaults of fields, where they are plain enough to read without running anything.

use ruff_python_ast::{Expr, Number, UnaryOp};
use serde_json::{Value, json};

use super::declarations::{Declarations, plain_name, string};

/// The JSON of a literal, or of a `field(...)` that gives one.
pub fn default(value: &Expr, declarations: &Declarations<'_>) -> Option<Value> {
    let Expr::Call(call) = value else { return literal(value) };
    if declarations.library_name(&call.func)? != "field" {
        return None;
    }
    if let Some(given) = call.arguments.find_keyword("default") {
        return literal(&given.value);
    }
    match &call.arguments.find_keyword("default_factory")?.value {
        Expr::Lambda(lambda) => literal(&lambda.body),
        factory => match plain_name(factory)? {
            "list" | "tuple" => Some(json!([])),
            "dict" => Some(json!({})),
            _ => None,
        },
    }
}

fn literal(value: &Expr) -> Option<Value> {
    rex_lang::grow_stack(|| match value {
        Expr::NoneLiteral(_) => Some(Value::Null),
        Expr::BooleanLiteral(truth) => Some(json!(truth.value)),
        // The parser gives this character for a lone surrogate, which is not text in Rex.
        Expr::StringLiteral(_) => string(value).filter(|text| !text.contains('\u{fffd}')).map(Value::from),
        Expr::List(list) => list.elts.iter().map(literal).collect(),
        Expr::Tuple(tuple) => tuple.elts.iter().map(literal).collect(),
        Expr::Dict(dict) => {
            dict.items.iter().map(|it| Some((string(it.key.as_ref()?)?, literal(&it.value)?))).collect()
        }
        Expr::UnaryOp(signed) if signed.op == UnaryOp::USub => number(&signed.operand, -1),
        Expr::UnaryOp(signed) if signed.op == UnaryOp::UAdd => number(&signed.operand, 1),
        _ => number(value, 1),
    })
}

fn number(value: &Expr, sign: i8) -> Option<Value> {
    let number = match &value.as_number_literal_expr()?.value {
        Number::Int(whole) => serde_json::Number::from_i128(i128::from(whole.as_u64()?) * i128::from(sign)),
        Number::Float(real) => serde_json::Number::from_f64(real * f64::from(sign)),
        Number::Complex { .. } => None,
    };
    number.map(Value::Number)
}
