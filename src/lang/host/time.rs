//! The `DateTime` primitive and its text forms.

use std::fmt;

/// A UTC instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DateTime {
    /// Since 1970, not counting leap seconds.
    pub seconds: i64,
    /// One billion or more during a leap second.
    pub nanos: u32,
}

const BILLION: u32 = 1_000_000_000;
/// The calendar repeats every 400 years, which lets `jiff` handle years beyond its own range.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;
const YEARS: std::ops::RangeInclusive<i64> = -262_143..=262_142;
const EPOCH: jiff::civil::DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

impl DateTime {
    /// Reads RFC 3339, relaxed: unpadded fields, a space for the `T`, and `UTC` as the zone.
    pub fn parse(text: &str) -> Option<Self> {
        let mut text = Cursor(text.trim());
        let year = match text.sign() {
            Some(sign) => sign * text.number(1, 6)?,
            None => text.number(1, 4)?,
        };
        let (month, day) = (text.field(&['-'])?, text.field(&['-'])?);
        let (hour, minute, second) =
            (text.field(&['T', 't', ' '])?, text.field(&[':'])?, text.field(&[':'])?);
        let nanos = text.fraction()? + if second == 60 { BILLION } else { 0 };
        let offset = text.zone()?;
        let year_of_cycle = year.rem_euclid(400) as i16;
        let second = if second == 60 { 59 } else { second };
        let civil = jiff::civil::DateTime::new(year_of_cycle, month, day, hour, minute, second, 0).ok()?;
        let seconds = civil.duration_since(EPOCH).as_secs() + year.div_euclid(400) * CYCLE_SECONDS - offset;
        YEARS.contains(&year).then_some(Self { seconds, nanos })
    }

    /// Reads `+02:00`, `-0530`, `Z` or `UTC`, as seconds east of UTC.
    pub(crate) fn parse_offset(text: &str) -> Option<i64> {
        Cursor(text).zone()
    }

    /// As JSON holds it: `2031-03-04T05:06:07.500Z`.
    pub fn rfc3339(self) -> String {
        self.format('T', "Z")
    }

    fn format(self, separator: char, zone: &str) -> String {
        let civil = EPOCH + jiff::SignedDuration::from_secs(self.seconds.rem_euclid(CYCLE_SECONDS));
        let year = match i64::from(civil.year()) + self.seconds.div_euclid(CYCLE_SECONDS) * 400 {
            year @ 0..=9999 => format!("{year:04}"),
            year => format!("{year:+05}"),
        };
        let second = civil.second() as u32 + self.nanos / BILLION;
        let fraction = match self.nanos % BILLION {
            0 => String::new(),
            nanos if nanos % 1_000_000 == 0 => format!(".{:03}", nanos / 1_000_000),
            nanos if nanos % 1000 == 0 => format!(".{:06}", nanos / 1000),
            nanos => format!(".{nanos:09}"),
        };
        let (month, day, hour, minute) = (civil.month(), civil.day(), civil.hour(), civil.minute());
        format!("{year}-{month:02}-{day:02}{separator}{hour:02}:{minute:02}:{second:02}{fraction}{zone}")
    }
}

/// As `show` writes it: `2031-03-04 05:06:07.500 UTC`.
impl fmt::Display for DateTime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.format(' ', " UTC"))
    }
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, any: &[char]) -> bool {
        self.0.strip_prefix(any).map(|rest| self.0 = rest).is_some()
    }

    fn sign(&mut self) -> Option<i64> {
        if self.eat(&['+']) { Some(1) } else { self.eat(&['-', '\u{2212}']).then_some(-1) }
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&'a str> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        (count >= least).then_some(digits)
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        self.digits(least, most)?.parse().ok()
    }

    /// One of `separators`, then one or two digits.
    fn field(&mut self, separators: &[char]) -> Option<i8> {
        if separators != ['T', 't', ' '] {
            self.0 = self.0.trim_start();
        }
        self.eat(separators).then_some(())?;
        self.0 = self.0.trim_start();
        Some(self.number(1, 2)? as i8)
    }

    fn fraction(&mut self) -> Option<u32> {
        match self.eat(&['.']) {
            true => format!("{:0<9.9}", self.digits(1, usize::MAX)?).parse().ok(),
            false => Some(0),
        }
    }

    /// The zone, which must end the text, in seconds east of UTC.
    fn zone(&mut self) -> Option<i64> {
        self.0 = self.0.trim_start();
        if self.0.eq_ignore_ascii_case("z") || self.0.eq_ignore_ascii_case("utc") {
            return Some(0);
        }
        let (sign, hours) = (self.sign()?, self.number(2, 2)?);
        self.eat(&[':']);
        let minutes = self.number(2, 2)?;
        (self.0.is_empty() && hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
    }
}
