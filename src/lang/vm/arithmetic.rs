//! Checked integer arithmetic, and float arithmetic at either width.

use super::instruction::Operator;
use crate::host::Primitive;
use crate::value::{Result, Stop, Value};

/// For each integer type, its least small integer and how many more it has.
const SMALL_RANGES: [(i64, u64); 8] = {
    const fn range(least: i64, greatest: i64) -> (i64, u64) {
        (least, (greatest - least) as u64)
    }
    let (least, greatest) = (*Value::SMALL.start(), *Value::SMALL.end());
    [
        range(0, u8::MAX as i64),
        range(0, u16::MAX as i64),
        range(0, u32::MAX as i64),
        range(0, greatest),
        range(i8::MIN as i64, i8::MAX as i64),
        range(i16::MIN as i64, i16::MAX as i64),
        range(i32::MIN as i64, i32::MAX as i64),
        range(least, greatest),
    ]
};

/// The result, where it and the operands are small and nothing is out of the ordinary.
#[inline(always)]
pub fn quickly(operator: Operator, ty: Primitive, a: i64, b: i64) -> Option<Value> {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a.checked_mul(b)?,
        Operator::Divide => return (b > 0).then(|| Value::small(a / b)),
        Operator::Remainder => return (b > 0).then(|| Value::small(a % b)),
    };
    let (least, more) = SMALL_RANGES[ty as usize % SMALL_RANGES.len()];
    (result.wrapping_sub(least) as u64 <= more).then(|| Value::small(result))
}

#[inline(never)]
pub fn integers(operator: Operator, ty: Primitive, a: &Value, b: &Value) -> Result<Value> {
    let (a, b) = (a.as_integer()?, b.as_integer()?);
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a.saturating_mul(b),
        _ if b == 0 => return Err(Stop::failed("division by zero")),
        Operator::Divide => a / b,
        // The least value and -1 have no remainder, because they have no quotient.
        Operator::Remainder => return within(ty, a / b).map(|_| Value::integer(a % b)),
    };
    within(ty, result)
}

pub fn within(ty: Primitive, value: i128) -> Result<Value> {
    let range = ty.integer_range().ok_or_else(Stop::ill_typed)?;
    let (fault, side, limit) = match value {
        _ if range.contains(&value) => return Ok(Value::integer(value)),
        ..0 => ("underflow", "below", range.start()),
        _ => ("overflow", "above", range.end()),
    };
    Err(Stop::failed(format!("integer {fault} ({})\nthe result would be {side} {limit}", ty.name())))
}

/// Rounding an `f64` result to `f32` gives the same as working in `f32`, for these four operators.
#[inline(always)]
pub fn floats(operator: Operator, single: bool, a: f64, b: f64) -> Value {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide | Operator::Remainder => a / b,
    };
    Value::rounded(result, single)
}

#[cold]
pub fn unordered() -> Stop {
    Stop::failed("NaN cannot be ordered")
}
