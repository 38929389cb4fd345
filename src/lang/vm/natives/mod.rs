//! The functions behind the `declare fn`s of the built-in modules, found by name.
//!
//! A native is run again if it meets an unfinished future, so it must not change an argument until it
//! has read all that it needs. One that succeeds leaves no object among them. For each constrained type variable of its declaration it gets one leading
//! argument, which says what primitive that is.

mod dict;
mod list;
mod number;
mod order;
mod pattern;
mod text;
mod time;
mod typed;

pub use typed::{parse_hash, typed_native};

use crate::host::Primitive;
use crate::value::{Result, Stop, Value};

type Native = fn(&mut [Value]) -> Result<Value>;

/// The number of `Value` parameters that a native has.
trait Arguments<const N: usize> {
    fn call(self, args: &mut [Value; N]) -> Result<Value>;
}

macro_rules! arguments {
    ($($count:literal: $($arg:ident)+;)+) => {$(
        impl<F: Fn($(arguments!(@each $arg)),+) -> Result<Value>> Arguments<$count> for F {
            #[inline(always)]
            fn call(self, [$($arg),+]: &mut [Value; $count]) -> Result<Value> {
                let result = self($($arg),+)?;
                $($arg.release();)+
                Ok(result)
            }
        }
    )+};
    (@each $arg:ident) => { &mut Value };
}

arguments! { 1: a; 2: a b; 3: a b c; 4: a b c d; }

macro_rules! natives {
    ($($module:ident: $($name:ident)+;)+) => {
        pub static NATIVES: &[(&str, Native)] = &[
            ("append_texts", text::append_texts),
            ("list_of", list::list_of),
            ("too_deep", |_| Err(super::thread::too_deep())),
            $($((stringify!($name), |args| {
            Arguments::call($module::$name, args.try_into().map_err(|_| Stop::ill_typed())?)
        }),)+)+];
    };
}

natives! {
    list: list_length list_append list_room_for list_take list_skip list_get list_slice
        list_zip list_unzip list_reverse list_concat list_gather list_repeat list_trues list_select list_split
        list_somes range;
    order: sorted_by_primitive first_of_each;
    dict: dict_length dict_get dict_has dict_insert dict_remove dict_keys dict_values dict_entries dict_of_entries
        dict_from_renamed overridden_key;
    pattern: matches find_all split groups named_captures replace escape matches_glob;
    text: string_length string_get string_slice string_contains string_starts_with string_ends_with
        string_find string_split string_join string_replace string_trim string_trim_start string_trim_end
        string_to_lower string_to_upper string_to_chars chars_to_string string_to_utf8 utf8_to_string
        show_primitive parse_primitive fail lines words encode_url_path;
    time: time_or_problem format_time seconds_between add_seconds;
    number: convert_exactly convert_nearest abs pow floor ceil round truncate sqrt exp log log2 log10
        sin cos tan asin acos atan atan2 fixed;
}

pub fn native(name: &str) -> Option<u32> {
    NATIVES.iter().position(|(known, _)| *known == name).map(|index| index as u32)
}

/// Whether a native looks for its first argument in its last, which is a dictionary.
pub fn looks_up_key(index: u32) -> bool {
    matches!(NATIVES[index as usize].0, "dict_get" | "dict_has" | "dict_insert" | "dict_remove")
}

/// The leading argument for a type: the position of a primitive, or -1.
pub fn type_argument(primitive: Option<Primitive>) -> i64 {
    primitive.map_or(-1, |primitive| primitive as i64)
}

/// The same for a short tuple of primitives: a byte for each part's position, with a 1 above them.
pub fn tuple_argument(parts: &[Primitive]) -> Option<i64> {
    (2..8).contains(&parts.len()).then(|| parts.iter().rfold(1, |word, part| word << 8 | *part as i64))
}

/// Empty unless the argument is a tuple's.
fn tuple_parts(argument: &Value) -> Vec<Primitive> {
    let words = std::iter::successors(Some(argument.tag()), |word| Some(word >> 8));
    words.take_while(|word| *word > 0xff).map(|word| Primitive::ALL[word as usize & 0xff].0).collect()
}

#[inline]
fn primitive(argument: &Value) -> Option<Primitive> {
    Primitive::ALL.get(argument.tag() as usize).map(|(primitive, _)| *primitive)
}
