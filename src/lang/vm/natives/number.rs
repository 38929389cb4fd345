//! Conversions and mathematical functions.

use super::primitive;
use crate::host::Primitive;
use crate::value::{Result, Stop, Value};
use crate::vm::arithmetic::within;

fn number_type(ty: &Value) -> Result<Primitive> {
    let number = primitive(ty).filter(|it| *it <= Primitive::F64);
    number.ok_or_else(|| Stop::failed("this works only on the built-in number types"))
}

fn float(ty: &Value, value: f64) -> Result<Value> {
    Ok(Value::rounded(value, number_type(ty)? == Primitive::F32))
}

pub fn convert_exactly(from: &mut Value, to: &mut Value, value: &mut Value) -> Result<Value> {
    let (source, target) = (number_type(from)?, number_type(to)?);
    let whole = match source.is_float() {
        true => Some(value.as_float()?).filter(|it| it.fract() == 0.0).map(|it| it as i128),
        false => Some(value.as_integer()?),
    };
    Ok(Value::option(match target.is_float() {
        false => whole.and_then(|whole| within(target, whole).ok()),
        true => {
            convert_nearest(from, to, value).ok().filter(|near| match (near.as_float(), source.is_float()) {
                (Ok(near), true) => value.as_float().is_ok_and(|own| own == near || own.is_nan()),
                (Ok(near), false) => Some(near as i128) == whole,
                _ => false,
            })
        }
    }))
}

/// To a float, or from one integer type to another.
pub fn convert_nearest(from: &mut Value, to: &mut Value, value: &mut Value) -> Result<Value> {
    match (number_type(from)?.is_float(), number_type(to)?) {
        (true, Primitive::F32)
            if value.as_float()?.is_finite() && (value.as_float()? as f32).is_infinite() =>
        {
            Err(Stop::failed(format!("{:e} is too large for an f32", value.as_float()?)))
        }
        (true, _) => float(to, value.as_float()?),
        (false, Primitive::F32) => Ok(Value::float((value.as_integer()? as f32).into())),
        (false, Primitive::F64) => {
            Ok(Value::float(value.as_small().map_or(value.as_integer()? as f64, |it| it as f64)))
        }
        (false, integer) => within(integer, value.as_integer()?),
    }
}

pub fn abs(ty: &mut Value, value: &mut Value) -> Result<Value> {
    match number_type(ty)? {
        it if it.is_float() => Ok(Value::float(value.as_float()?.abs())),
        integer => within(integer, value.as_integer()?.abs()),
    }
}

pub fn pow(ty: &mut Value, base: &mut Value, exponent: &mut Value) -> Result<Value> {
    let integer = match number_type(ty)? {
        it if it.is_float() => return float(ty, base.as_float()?.powf(exponent.as_float()?)),
        integer => integer,
    };
    match (base.as_integer()?, exponent.as_integer()?) {
        (_, ..0) => Err(Stop::failed("an integer cannot be raised to a negative power")),
        // Past 128, only whether the exponent is odd makes any difference.
        (base, exponent) => within(integer, base.saturating_pow(exponent.min(128 + exponent % 2) as u32)),
    }
}

macro_rules! float_functions {
    ($($name:ident = $method:ident),+) => {$(
        pub fn $name(ty: &mut Value, value: &mut Value) -> Result<Value> {
            number_type(ty)?;
            float(ty, value.as_float()?.$method())
        }
    )+};
}

float_functions! {
    floor = floor, ceil = ceil, round = round, truncate = trunc, sqrt = sqrt, exp = exp, log = ln, log2 = log2,
    log10 = log10, sin = sin, cos = cos, tan = tan, asin = asin, acos = acos, atan = atan
}

pub fn atan2(ty: &mut Value, y: &mut Value, x: &mut Value) -> Result<Value> {
    number_type(ty)?;
    float(ty, y.as_float()?.atan2(x.as_float()?))
}

pub fn fixed(ty: &mut Value, decimals: &mut Value, value: &mut Value) -> Result<Value> {
    const MOST_DECIMALS: usize = 400;
    let (ty, decimals) = (number_type(ty)?, decimals.as_count()?);
    if decimals > MOST_DECIMALS {
        return Err(Stop::failed(format!("`fixed` writes at most {MOST_DECIMALS} decimals")));
    }
    let text = match ty.is_float() {
        true => format!("{:.decimals$}", value.as_float()?),
        false => format!("{}{}{:0<decimals$}", value.as_integer()?, if decimals > 0 { "." } else { "" }, ""),
    };
    // A small negative number rounds to plain zero.
    let is_zero = text.bytes().all(|byte| matches!(byte, b'-' | b'0' | b'.'));
    Value::text(if is_zero { text.trim_start_matches('-') } else { &text })
}
