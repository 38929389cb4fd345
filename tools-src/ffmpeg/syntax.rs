//! How values are written for FFmpeg: as options, and inside filters.

use rex::prelude::*;

/// Options of `ffmpeg` that take no value. One given a value would make a file name of it.
const SWITCHES: &str = "accurate_seek an auto_conversion_filters autorotate autoscale benchmark benchmark_all \
    bitexact copy_unknown copyinkf copyts debug_ts display_hflip display_vflip dn dump find_stream_info \
    fix_sub_duration fix_sub_duration_heartbeat force_fps hex hide_banner ignore_unknown n qphist re \
    recast_media report shortest sn start_at_zero stats stdin vn vstats xerror y";

/// A value that FFmpeg can be given.
pub trait Spell: Sync {
    /// The text, or `None` to leave the option out. A refusal names `field`.
    fn spell(&self, field: &str) -> Outcome<Option<String>>;
}

/// Implements `Spell` for types that always have a text.
macro_rules! spell {
    ($($($type:ty),+ => |$value:pat_param, $field:pat_param| $text:expr;)+) => {$($(
        impl $crate::syntax::Spell for $type {
            fn spell(&self, $field: &str) -> Outcome<Option<String>> {
                let $value = self;
                Ok(Some($text.to_string()))
            }
        }
    )+)+};
}
pub(crate) use spell;

spell! {
    u64, i64, usize, String, &str => |value, _| value;
    bool => |value, _| u8::from(*value);
    f64 => |value, field| validate::finite(field, *value)?;
}

impl<T: Spell> Spell for Option<T> {
    fn spell(&self, field: &str) -> Outcome<Option<String>> {
        self.as_ref().map_or(Ok(None), |value| value.spell(field))
    }
}

/// Adds `-NAME VALUE`, unless there is no value.
pub fn set(job: &mut Job, name: &str, value: &dyn Spell) -> Outcome {
    let option = format!("-{name}");
    job.option(&option, value.spell(&option)?);
    Ok(())
}

/// The name of a format, codec, filter or option.
pub fn name<'a>(field: &str, text: &'a str) -> Outcome<&'a str> {
    validate::word(field, text, "_-.,")
}

/// The name of an option that is followed by its value.
pub fn key(text: &str) -> Outcome<&str> {
    ensure!(!text.starts_with('-'), "write the option {text:?} without its leading dash");
    let is_switch = |it| it == text || Some(it) == text.strip_prefix("no");
    ensure!(!SWITCHES.split(' ').any(is_switch), "`-{text}` takes no value, so it cannot be a NameValue");
    name("an option's name", text)
}

/// Flags joined with `+`, or `None` if there are none.
pub fn flags(field: &str, flags: impl IntoIterator<Item: AsRef<str>>) -> Outcome<Option<String>> {
    let checked = flags.into_iter().map(|flag| Ok(name(field, flag.as_ref())?.to_owned()));
    Ok(Some(checked.collect::<Outcome<Vec<_>>>()?.join("+")).filter(|all| !all.is_empty()))
}

/// `[LABEL]`, which names a link of a filter graph.
pub fn label(text: &str) -> Outcome<String> {
    Ok(format!("[{}]", validate::word("a label", text, "_-")?))
}

/// `NAME=KEY=VALUE:...`, for a filter, a source or a bitstream filter. An empty key is positional.
pub fn filter(filter: &str, options: &[(&str, &dyn Spell)]) -> Outcome<String> {
    let mut text = escape(name("a filter's name", filter)?);
    let mut separator = '=';
    for (key, value) in options {
        let Some(value) = value.spell(&format!("`{key}` of {filter}"))? else { continue };
        let key = if key.is_empty() { String::new() } else { format!("{}=", escape(key)) };
        // The graph's parser removes one level of escapes, and the filter's own parser the other.
        text += &format!("{separator}{key}{}", escape(&escape(&value)));
        separator = ':';
    }
    Ok(text)
}

/// Text that `av_get_token` reads back unchanged, whichever of FFmpeg's separators it stops at.
fn escape(text: &str) -> String {
    let needs_backslash = |it: char| it.is_ascii_whitespace() || r"\':=,;[]".contains(it);
    let escaped = text.chars().flat_map(|it| needs_backslash(it).then_some('\\').into_iter().chain([it]));
    if text.is_empty() { "''".into() } else { escaped.collect() }
}
