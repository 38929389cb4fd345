//! Dates and times. Nothing here reads a clock or a time zone.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::host::{Data, DateTime, Primitive};
use crate::value::{Kind, Result, Stop, Value, memory};
use crate::vm::convert::{primitive_data, primitive_value};

/// `%255Y` is padded to 255 bytes.
const MOST_GROWTH: usize = 64;

fn since_1970(time: &Value) -> Result<SignedDuration> {
    match primitive_data(time, Primitive::DateTime)? {
        Data::DateTime(time) => Ok(SignedDuration::new(time.seconds, time.nanos as i32)),
        _ => Err(Stop::ill_typed()),
    }
}

fn timestamp(since_1970: Option<SignedDuration>) -> Result<Timestamp> {
    let time = since_1970.and_then(|duration| Timestamp::from_duration(duration).ok());
    time.ok_or_else(|| Stop::failed("the time is not between the years -9999 and 9999".to_string()))
}

fn value_of(time: Timestamp) -> Result<Value> {
    const BILLION: i128 = 1_000_000_000;
    let nanos = time.as_nanosecond();
    let time =
        DateTime { seconds: nanos.div_euclid(BILLION) as i64, nanos: nanos.rem_euclid(BILLION) as u32 };
    primitive_value(&Data::DateTime(time), Primitive::DateTime)?.ok_or_else(Stop::ill_typed)
}

fn parse_offset(text: &str) -> std::result::Result<Offset, String> {
    let offset = DateTime::parse_offset(text).and_then(|seconds| Offset::from_seconds(seconds as i32).ok());
    offset.ok_or_else(|| format!("{text:.100?} is not an offset such as \"+02:00\" or \"UTC\""))
}

fn parse(pattern: &str, offset: &str, text: &str) -> std::result::Result<Timestamp, String> {
    let offset = parse_offset(offset)?;
    let time = BrokenDownTime::parse(pattern, text).and_then(|mut fields| {
        fields.set_offset(fields.offset().or(Some(offset)));
        fields.to_timestamp()
    });
    time.map_err(|why| format!("{text:.100?} is not a time like {pattern:.100?}: {:.300}", why.to_string()))
}

pub fn time_or_problem(pattern: &mut Value, offset: &mut Value, text: &mut Value) -> Result<Value> {
    let (time, problem) = match parse(pattern.as_text()?, offset.as_text()?, text.as_text()?) {
        Ok(time) => (Some(value_of(time)?), String::new()),
        Err(problem) => (None, problem),
    };
    Ok(Value::of(Kind::TUPLE, [Value::option(time), Value::text(&problem)?]))
}

pub fn format_time(pattern: &mut Value, offset: &mut Value, time: &mut Value) -> Result<Value> {
    let (pattern, offset) = (pattern.as_text()?, parse_offset(offset.as_text()?).map_err(Stop::failed)?);
    let time = timestamp(Some(since_1970(time)?))?;
    memory::check(pattern.len().saturating_mul(MOST_GROWTH))?;
    let mut fields = BrokenDownTime::from(offset.to_datetime(time));
    fields.set_offset(Some(offset));
    fields.set_timestamp(Some(time));
    match fields.to_string(pattern) {
        Ok(text) => Value::text(&text),
        Err(why) => Err(Stop::failed(format!("{pattern:.100?} is not a valid pattern for a time\n{why}"))),
    }
}

pub fn seconds_between(start: &mut Value, end: &mut Value) -> Result<Value> {
    Ok(Value::float((since_1970(end)? - since_1970(start)?).as_secs_f64()))
}

pub fn add_seconds(seconds: &mut Value, time: &mut Value) -> Result<Value> {
    let (time, more) = (since_1970(time)?, SignedDuration::try_from_secs_f64(seconds.as_float()?).ok());
    value_of(timestamp(more.and_then(|more| time.checked_add(more)))?)
}
