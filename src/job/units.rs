//! Sizes and times as people write and read them.

use std::time::Duration;

/// `512 B`, `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    let power = bytes.max(1).ilog2() as usize / 10;
    match power {
        0 => format!("{bytes} B"),
        _ => format!("{:.1} {}iB", bytes as f64 / (1u64 << (10 * power)) as f64, &"KMGTPE"[power - 1..power]),
    }
}

/// `40 ms`, `2.5 s`, `3 min 20 s`, `2 h 5 min`.
pub fn time(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0 => format!("{milliseconds} ms"),
        seconds @ 1..60 => format!("{seconds}.{} s", milliseconds % 1000 / 100),
        seconds @ 60..3600 if seconds % 60 == 0 => format!("{} min", seconds / 60),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds if seconds / 60 % 60 == 0 => format!("{} h", seconds / 3600),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// `10G` and `10GiB` count in 1024s, and `10GB` in 1000s.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let scale = |unit: &str| {
        if matches!(unit, "" | "b") {
            return Some(1.0);
        }
        let (prefix, rest) = unit.split_at_checked(1)?;
        let power = "kmgt".find(prefix)? as i32 + 1;
        match rest {
            "" | "i" | "ib" => Some(1024f64.powi(power)),
            "b" => Some(1000f64.powi(power)),
            _ => None,
        }
    };
    let bytes = quantity(text, scale);
    bytes.map(|bytes| bytes as u64).ok_or_else(|| "expected a size such as 500M or 20G".into())
}

/// `90s`, `15min`, `12h`, `30d`, `2w`. Only zero needs no unit, and a bare `m` could mean months.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let scale = |unit: &str| match unit {
        "" if text == "0" => Some(1.0),
        "ms" => Some(0.001),
        "s" => Some(1.0),
        "min" => Some(60.0),
        "h" => Some(3600.0),
        "d" | "day" | "days" => Some(86_400.0),
        "w" => Some(604_800.0),
        _ => None,
    };
    let time = quantity(text, scale).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| "expected a time such as 90s, 15min, 12h, 30d or 2w".into())
}

/// A number, times what `scale` says that the unit after it is worth.
fn quantity(text: &str, scale: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let digits = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    Some(number.parse::<f64>().ok()? * scale(&unit.trim().to_ascii_lowercase())?)
}
