//! The extension that a file's content calls for.

use std::io::{self, Read};

const SNIFFED_BYTES: u64 = 4096;
const LONGEST_EXTENSION: usize = 10;

/// Groups of extensions that mean the same content.
const SYNONYMS: &[&[&str]] = &[
    &["jpg", "jpeg"],
    &["tif", "tiff"],
    &["ps", "eps"],
    &["mp4", "m4v", "m4a", "mov", "m4s"],
    &["mkv", "webm", "mka"],
    &["ogg", "oga", "ogv", "opus"],
    &["gz", "tgz", "svgz", "bam", "bgz"],
    &["zip", "docx", "xlsx", "pptx", "npz"],
];

/// Formats that `infer` lacks, by how they start.
const OPENINGS: &[(&[u8], &str)] = &[
    (b"WEBVTT", "vtt"),
    (b"1\n00:", "srt"),
    (b"[Script Info]", "ass"),
    (b"digraph ", "dot"),
    (b"strict digraph ", "dot"),
    (b"P4\n", "pbm"),
    (b"P5\n", "pgm"),
    (b"P6\n", "ppm"),
    (b"G@\x11", "ts"),
    (b"YUV4MPEG2", "y4m"),
];

/// A name's stem, and its extension with the dot, if it has one.
pub fn split(name: &str) -> (&str, String) {
    let is_extension = |end: &str| {
        end.len() <= LONGEST_EXTENSION
            && end.bytes().all(|it| it.is_ascii_alphanumeric())
            && end.bytes().any(|it| it.is_ascii_alphabetic())
    };
    match name.rsplit_once('.') {
        Some((stem, end)) if is_extension(end) => (stem, format!(".{end}")),
        _ => (name, String::new()),
    }
}

/// Splits `name` into a stem and a suffix. Its own extension stays unless the content gainsays it.
pub fn complete<'a>(
    name: &'a str,
    type_name: Option<&str>,
    content: impl Read,
) -> io::Result<(&'a str, String)> {
    let mut head = vec![];
    content.take(SNIFFED_BYTES).read_to_end(&mut head)?;
    let (found, is_certain) = sniff(&head, type_name);
    let (stem, suffix) = split(name);
    if let Some(own) = suffix.strip_prefix('.') {
        let lower = own.to_ascii_lowercase();
        let group = SYNONYMS.iter().find(|group| group.contains(&&*lower));
        let agrees = lower == found || group.is_some_and(|group| group.contains(&found));
        let has_signature =
            group.is_some() || (infer::is_supported(&lower) && !["xml", "html", "sh"].contains(&&*lower));
        if agrees || !(is_certain || has_signature) {
            return Ok((stem, suffix));
        }
    }
    Ok((name, format!(".{found}")))
}

/// An extension, and whether it is more than a guess about text or unknown bytes.
fn sniff(head: &[u8], type_name: Option<&str>) -> (&'static str, bool) {
    let is_text = !head.contains(&0)
        && std::str::from_utf8(head).map_or_else(|error| error.error_len().is_none(), |_| true);
    let text = String::from_utf8_lossy(head);
    let text = text.trim_start();
    // Signatures are short, and prose can begin with one: `BM`, `MZ`, `ID3`.
    let known = infer::get(head)
        .map(|kind| kind.extension())
        .filter(|found| !is_text || ["pdf", "ps"].contains(found));
    match (type_name, known) {
        (Some("Pdf"), _) => ("pdf", true),
        (Some("JsonFile"), _) => ("json", true),
        (_, Some("ps")) if text.lines().next().is_some_and(|line| line.contains("EPSF")) => ("eps", true),
        (_, Some(found)) => (found, true),
        _ if let Some((_, found)) = OPENINGS.iter().find(|(opening, _)| head.starts_with(opening)) => {
            (found, !is_text)
        }
        _ if !is_text => ("bin", false),
        _ if text.starts_with('<') && text.contains("<html") => ("html", false),
        _ if text.starts_with('<') && text.contains("<svg") => ("svg", true),
        _ if text.starts_with("<?xml") => ("xml", false),
        _ if text.strip_prefix(['{', '[']).is_some_and(|rest| rest.trim_start().starts_with(['"', '{'])) => {
            ("json", false)
        }
        _ if is_table(text, '\t') => ("tsv", false),
        _ if is_table(text, ',') => ("csv", false),
        _ => ("txt", false),
    }
}

/// The first lines all have the same number of separators, and the heading does not read as prose.
fn is_table(text: &str, separator: char) -> bool {
    let unquoted =
        |line: &str| line.split('"').step_by(2).map(|part| part.matches(separator).count()).sum::<usize>();
    let lines: Vec<_> = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).take(10).collect();
    let [heading, rows @ ..] = &lines[..] else { return false };
    let columns = unquoted(heading);
    columns > 0
        && !heading.contains(", ")
        && !rows.is_empty()
        && rows.iter().all(|row| unquoted(row) == columns)
}
