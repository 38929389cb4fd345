//! Numbers. Those that do not fit a small integer are kept in two halves of a `WIDE` object.

use super::{Kind, Result, Stop, Value};

/// Adding this and rotating by three brings to the lowest bit an exponent bit that is set for zero,
/// infinity and every magnitude from 2^-255 to 2^256. So all those floats are small integers.
const FLOAT_BIAS: u64 = 3 << 60;

impl Value {
    pub const SMALL: std::ops::RangeInclusive<i64> = i64::MIN >> 1..=i64::MAX >> 1;

    #[inline]
    pub fn integer(value: i128) -> Self {
        match i64::try_from(value) {
            Ok(small) if Self::SMALL.contains(&small) => Self::small(small),
            _ => Self::wide(value),
        }
    }

    #[inline]
    pub fn count(count: usize) -> Self {
        Self::small(count as i64)
    }

    #[cold]
    fn wide(value: i128) -> Self {
        Self::of(Kind::WIDE, [Self::small((value >> 32) as i64), Self::small((value as u32).into())])
    }

    #[inline]
    pub fn as_integer(&self) -> Result<i128> {
        self.as_small().map_or_else(|| self.as_wide(), |small| Ok(small.into()))
    }

    /// A position or a count. One too large to be either becomes the largest.
    #[inline]
    pub fn as_count(&self) -> Result<usize> {
        Ok(usize::try_from(self.as_integer()?).unwrap_or(usize::MAX))
    }

    #[cold]
    fn as_wide(&self) -> Result<i128> {
        let value = self.settled()?;
        match (value.as_small(), value.slots()) {
            (Some(small), _) => Ok(small.into()),
            (_, [high, low]) if value.kind() == Some(Kind::WIDE) => {
                Ok((high.as_integer()? << 32) | low.as_integer()?)
            }
            _ => Err(Stop::ill_typed()),
        }
    }

    /// An `f32` is held as the `f64` of the same value.
    #[inline]
    pub fn float(value: f64) -> Self {
        match value.to_bits().wrapping_add(FLOAT_BIAS).rotate_left(3) {
            word if word & 1 == 1 => Self::small(word as i64 >> 1),
            _ => Self::wide(value.to_bits().into()),
        }
    }

    /// `value`, rounded to an `f32` if `single`.
    #[inline]
    pub fn rounded(value: f64, single: bool) -> Self {
        Self::float(if single { f64::from(value as f32) } else { value })
    }

    #[inline]
    pub fn as_float(&self) -> Result<f64> {
        let value = self.settled()?;
        Ok(f64::from_bits(match value.as_small() {
            Some(_) => (value.identity() as u64).rotate_right(3).wrapping_sub(FLOAT_BIAS),
            None => value.as_wide()? as u64,
        }))
    }
}
