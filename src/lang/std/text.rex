//! Lines, padding, numbers as text, file names, globs, HTML and URLs.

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

/// A file name without its `full_extension`: `"scan.v2"` for `"scan.v2.PDF"`, and `"a_R1"` for `"a_R1.fastq.gz"`.
pub fn stem (name: String) -> String = (split_format name).0;

/// A file name's last extension in lower case: `"pdf"` for `"scan.v2.PDF"`, and `""` if it has none.
pub fn extension (name: String) -> String = string_to_lower (split_name name).1;

/// The `extension`, with the format before it if it is that of a compressor: `"fastq.gz"` for `"a_R1.fastq.gz"`.
/// A format has up to five letters of one case, as `tar` has, or is one of a few such as `gff3`. So `"a.R1.gz"` gives `"gz"`.
pub fn full_extension (name: String) -> String = string_to_lower (split_format name).1;

/// Whether a whole name or path fits a glob, as in a shell: `matches_glob "*_R[12].{fq,fastq}.gz" name`.
/// `*` and `?` match neither a `/` nor a leading dot, and `**/` is any number of folders. Fails for an invalid glob.
pub declare fn matches_glob (glob: String) -> (path: String) -> Bool;

/// Safe to put in an HTML page, as text or as an attribute between quotes. It is not for a `<script>` or a `<style>`.
pub fn escape_html (text: String) -> String =
    text
        |> string_replace "&" "&amp;"
        |> string_replace "<" "&lt;"
        |> string_replace ">" "&gt;"
        |> string_replace "\"" "&quot;"
        |> string_replace "'" "&#39;";

/// A file's path as the path of a URL: `"a b/#1.jpg"` gives `"a%20b/%231.jpg"`.
/// Only ASCII letters, digits and `/-._~` stay, so the result needs no `escape_html`.
pub declare fn encode_url_path (path: String) -> String;

fn split_format (name: String) -> (String, String) =
    let (before, last) = split_name name,
        (base, format) = split_name before,
        lower = string_to_lower format,
        is_among = \known word -> list_any (\it -> it == word) (words known),
        is_short_word =
            length lower > 0 && length lower <= 5 && list_all (\c -> c >= 'a' && c <= 'z') (string_to_chars lower),
        is_one_case = format == lower || format == string_to_upper format,
        is_format = is_short_word && is_one_case
            || is_among "gff3 h5 h5ad bedgraph narrowpeak broadpeak ndjson geojson parquet" lower
    in
        if is_format && is_among "gz bgz bz2 xz zst lz lz4 lzma br z" (string_to_lower last) then
            (base, format + "." + last)
        else (before, last);

fn padding (width: u64) -> (fill: Char) -> (text: String) -> String =
    if length text >= width then "" else chars_to_string (list_repeat (width - length text) fill);

// The dot that begins a hidden file's name starts no extension, and neither does one in a folder's name.
fn split_name (name: String) -> (String, String) =
    match list_reverse (string_split "." name) with {
        case [_, ""] -> (name, "");
        case ending :: before :: rest ->
            if string_contains "/" ending || string_ends_with "/" before then (name, "")
            else (string_join "." (list_reverse (before :: rest)), ending);
        case _ -> (name, "");
    };
