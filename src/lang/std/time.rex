//! Reading, writing and counting with a `DateTime`, from the year -9999 to 9999. There is no clock, and no local time zone.
//!
//! An `offset` is how far a clock is ahead of UTC: `"+02:00"`, `"-0530"` or `"UTC"`.
//! A `pattern` is that of strftime: `%Y` year, `%m` month, `%d` day, `%H` hour, `%M` minute, `%S` second, `%.f` its fraction,
//! `%F` for `%Y-%m-%d`, `%T` for `%H:%M:%S`, `%B` and `%b` the month in English, `%A` and `%a` the weekday, `%j` the day of the year,
//! `%z` and `%:z` the offset, `%s` seconds since 1970, and `%%`. A `-` leaves out leading zeros, as in `%-d`.

/// Reads EXIF's dates, say: `parse_time "%Y:%m:%d %T" "+02:00" "2026:07:03 10:00:00"`.
/// If the pattern reads an offset, that one counts. If it reads only a date, the time is midnight.
pub fn parse_time (pattern: String) -> (offset: String) -> (text: String) -> Result DateTime String =
    match time_or_problem pattern offset text with {
        case (Some time, _) -> Ok time;
        case (None, problem) -> Err problem;
    };

/// As a clock at that offset shows it: `format_time "%-d %B %Y" "UTC" time` is `"3 July 2026"`.
/// Fails if the pattern or the offset is not valid.
pub declare fn format_time (pattern: String) -> (offset: String) -> (time: DateTime) -> String;

/// From `start` to `end`, so it is negative if `end` is earlier. Every day has 86,400 seconds.
pub declare fn seconds_between (start: DateTime) -> (end: DateTime) -> f64;

/// That much later, or earlier for a negative number: `add_seconds 3600.0 time`.
pub declare fn add_seconds (seconds: f64) -> (time: DateTime) -> DateTime;

declare fn time_or_problem (pattern: String) -> (offset: String) -> (text: String) -> (Option DateTime, String);
