//! Lines, padding, numbers as text, and file names.

import std.math (Numeric);

/// The lines, without their LF or CRLF or a leading byte-order mark. A final line break adds no line.
pub declare fn lines (text: String) -> List String;

/// Each line with a line break after it.
pub fn unlines (items: List String) -> String = string_join "\n" (items + [""]);

/// The pieces between runs of white space.
pub declare fn words (text: String) -> List String;

/// `count` copies, end to end.
pub fn repeat (count: u64) -> (text: String) -> String = string_join "" (list_repeat count text);

/// With `fill` before it, up to `width` characters: `pad_left 3 '0' "7"` is `"007"`.
pub fn pad_left (width: u64) -> (fill: Char) -> (text: String) -> String = padding width fill text + text;

/// With `fill` after it, up to `width` characters.
pub fn pad_right (width: u64) -> (fill: Char) -> (text: String) -> String = text + padding width fill text;

/// With exactly this many decimals: `fixed 2 3.14159` is `"3.14"`. An exact tie goes to the even digit.
pub declare fn fixed<a> (decimals: u64) -> (x: a) -> String where Numeric a;

/// A file name without its last extension: `"scan.v2"` for `"scan.v2.PDF"`.
pub fn stem (name: String) -> String = (split_name name).0;

/// A file name's last extension in lower case: `"pdf"` for `"scan.v2.PDF"`, and `""` if it has none.
pub fn extension (name: String) -> String = string_to_lower (split_name name).1;

fn padding (width: u64) -> (fill: Char) -> (text: String) -> String =
    if length text >= width then "" else chars_to_string (list_repeat (width - length text) fill);

// The dot that begins a hidden file's name starts no extension.
fn split_name (name: String) -> (String, String) =
    match list_reverse (string_split "." name) with {
        case [_, ""] -> (name, "");
        case ending :: before :: rest -> (string_join "." (list_reverse (before :: rest)), ending);
        case _ -> (name, "");
    };
