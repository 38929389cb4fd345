//! A last row that adds up the others, under any label or none.

use csv::StringRecord;

use super::notation::with_mark;

/// How words for a total begin, in some widely used languages.
const WORDS: [&str; 14] = [
    "total",
    "totaal",
    "sum",
    "somm",
    "soma",
    "gesamt",
    "insgesamt",
    "razem",
    "celkem",
    "итог",
    "всего",
    "合計",
    "合计",
    "总计",
];

/// Whether the last of `rows` could be the totals of the others. Small numbers add up by chance, as 1, 2
/// and 3 do, so the less its label stands out, the more numbers must agree.
pub fn ends_in_totals(rows: &[StringRecord]) -> bool {
    let [above @ .., last] = rows else { return false };
    let is_label = |at: &usize| {
        !is_number(cell(last, *at))
            && above.iter().all(|row| !cell(row, *at).is_empty())
            && (*at == 0 || !above.iter().all(|row| is_number(cell(row, *at))))
    };
    let Some(place) = (0..last.len()).find(is_label) else { return false };
    let (label, labels) = (cell(last, place), || above.iter().map(|row| cell(row, place)));
    let is_counter = |at| at == 0 && rows.iter().zip(1..).all(|(row, n)| cell(row, 0).parse() == Ok(n));
    let mut sums = (0..last.len())
        .filter(|at| is_number(cell(last, *at)) && !is_counter(*at))
        .map(|at| ['.', ','].into_iter().find_map(|mark| terms(above, last, at, mark)));
    if has_word(label) && !labels().any(has_word) {
        return sums.any(|terms| terms > Some(0));
    }
    let patterns: [fn(&str) -> bool; 2] =
        [|it| it.contains(|it: char| it.is_ascii_digit()), |it| it.chars().count() == 1];
    let needed = match patterns.into_iter().find(|pattern| labels().all(pattern)) {
        _ if label.is_empty() => 2,
        Some(pattern) if !pattern(label) => 3,
        None if above.len() > 2 && labels().all(|other| other != label) => 5,
        _ => return false,
    };
    sums.sum::<Option<usize>>() >= Some(needed)
}

fn cell(row: &StringRecord, at: usize) -> &str {
    row.get(at).unwrap_or_default().trim()
}

fn number(cell: &str, mark: char) -> Option<f64> {
    with_mark(cell, mark)?.parse().ok().filter(|it: &f64| it.is_finite())
}

fn is_number(cell: &str) -> bool {
    number(cell, '.').or_else(|| number(cell, ',')).is_some()
}

fn has_word(label: &str) -> bool {
    let label = label.to_lowercase();
    // An ending may follow, but "Summer" and "Sumatra" are data.
    let is_word = |word: &str| {
        WORDS.iter().filter_map(|stem| word.strip_prefix(stem)).any(|end| end.chars().count() <= 2)
    };
    label.split(|it: char| !it.is_alphabetic()).any(is_word)
}

/// How many numbers of a column add up to its last cell, if they do. One alone shows nothing, and counts as 0.
fn terms(above: &[StringRecord], last: &StringRecord, at: usize, mark: char) -> Option<usize> {
    let (text, total) = (cell(last, at), number(cell(last, at), mark)?);
    let numbers = above.iter().filter_map(|row| number(cell(row, at), mark)).filter(|it| *it != 0.0);
    let (count, sum) = numbers.fold((0, 0.0), |(count, sum), it| (count + 1, sum + it));
    // A spreadsheet rounds the total to the decimals that it shows.
    let decimals = text.split_once(mark).filter(|_| !text.contains(['e', 'E'])).map(|(_, it)| it.len());
    let rounding = decimals.map_or(0.0, |decimals| 0.5 * 0.1_f64.powi(decimals as i32));
    ((sum - total).abs() <= rounding + total.abs() * 1e-12).then_some(if count > 1 { count } else { 0 })
}
