//! Mathematical functions, and conversions between the number types. Angles are in radians.

/// The ten built-in number types.
pub class Numeric a;

/// The ratio of a circle's circumference to its diameter.
pub fn pi<a>() -> a where Field a = 3.141592653589793;
/// Without its sign.
pub declare fn abs<a> (x: a) -> a where Numeric a;
/// `base` to the power of `exponent`. For integers it fails on overflow, or if the exponent is negative.
pub declare fn pow<a> (base: a) -> (exponent: a) -> a where Numeric a;
/// `x`, but no less than `least` and no more than `greatest`.
pub fn clamp<a> (least: a) -> (greatest: a) -> (x: a) -> a where Ord a =
    if x < least then least else if x > greatest then greatest else x;
/// Whether it is not a number, as `0.0 / 0.0` is not.
pub fn is_nan<a> (x: a) -> Bool where Field a, Eq a = x != x;

/// The nearest whole number at or below it.
pub declare fn floor<a> (x: a) -> a where Field a;
/// The nearest whole number at or above it.
pub declare fn ceil<a> (x: a) -> a where Field a;
/// The nearest whole number. A half goes away from zero.
pub declare fn round<a> (x: a) -> a where Field a;
/// Without its fraction.
pub declare fn truncate<a> (x: a) -> a where Field a;
/// The square root, or NaN below zero.
pub declare fn sqrt<a> (x: a) -> a where Field a;
/// e to the power of `x`.
pub declare fn exp<a> (x: a) -> a where Field a;
/// The natural logarithm.
pub declare fn log<a> (x: a) -> a where Field a;
/// The logarithm to base 2.
pub declare fn log2<a> (x: a) -> a where Field a;
/// The logarithm to base 10.
pub declare fn log10<a> (x: a) -> a where Field a;
/// The sine.
pub declare fn sin<a> (x: a) -> a where Field a;
/// The cosine.
pub declare fn cos<a> (x: a) -> a where Field a;
/// The tangent.
pub declare fn tan<a> (x: a) -> a where Field a;
/// The angle with this sine.
pub declare fn asin<a> (x: a) -> a where Field a;
/// The angle with this cosine.
pub declare fn acos<a> (x: a) -> a where Field a;
/// The angle with this tangent.
pub declare fn atan<a> (x: a) -> a where Field a;
/// The angle from the x axis to the point, from -pi to pi.
pub declare fn atan2<a> (y: a) -> (x: a) -> a where Field a;

/// The nearest `f64`.
pub fn to_f64<a> (x: a) -> f64 where Numeric a = convert_nearest x;
/// The nearest `f32`. Fails if `x` is beyond its range.
pub fn to_f32<a> (x: a) -> f32 where Numeric a = convert_nearest x;
/// The same number in any other number type, or `None` if that type cannot hold it exactly.
pub fn convert<a, b> (x: a) -> Option b where Numeric a, Numeric b = convert_exactly x;
/// The same number as a `u8`, or `None` if it is out of range or has a fraction.
pub fn to_u8<a> (x: a) -> Option u8 where Numeric a = convert_exactly x;
/// The same number as a `u16`, or `None` if it is out of range or has a fraction.
pub fn to_u16<a> (x: a) -> Option u16 where Numeric a = convert_exactly x;
/// The same number as a `u32`, or `None` if it is out of range or has a fraction.
pub fn to_u32<a> (x: a) -> Option u32 where Numeric a = convert_exactly x;
/// The same number as a `u64`, or `None` if it is out of range or has a fraction.
pub fn to_u64<a> (x: a) -> Option u64 where Numeric a = convert_exactly x;
/// The same number as an `i8`, or `None` if it is out of range or has a fraction.
pub fn to_i8<a> (x: a) -> Option i8 where Numeric a = convert_exactly x;
/// The same number as an `i16`, or `None` if it is out of range or has a fraction.
pub fn to_i16<a> (x: a) -> Option i16 where Numeric a = convert_exactly x;
/// The same number as an `i32`, or `None` if it is out of range or has a fraction.
pub fn to_i32<a> (x: a) -> Option i32 where Numeric a = convert_exactly x;
/// The same number as an `i64`, or `None` if it is out of range or has a fraction.
pub fn to_i64<a> (x: a) -> Option i64 where Numeric a = convert_exactly x;

declare fn convert_exactly<a, b>: a -> Option b where Described a, Described b;
