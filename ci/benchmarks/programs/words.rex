// Counts the words of a text, and ranks them.

import std.list (range, sort_by, unique);
import std.text (lines, words);

fn word (n: u64) -> String =
    let rank = (n * 7919 + 13) % 10007 * ((n * 31 + 7) % 101) / 200
    in (if n % 9 == 0 then "Specimen" else "specimen") + show rank + (if n % 7 == 0 then "," else "");

fn sentence (n: u64) -> String = string_join " " (map word (range (n * 10) (n * 10 + 10)));

fn tally (counts: Dict i64) -> (word: String) -> Dict i64 =
    dict_update word (\old -> match old with { case Some n -> Some (n + 1); case None -> Some 1; }) counts;

let text = string_join "\n" (map sentence (range 0 150)),
    cleaned = lines text |> bind words |> map (\it -> string_to_lower (string_replace "," "" it)),
    counts = foldl tally {} cleaned,
    ranked = dict_entries counts |> sort_by (\(word, count) -> (0 - count, word))
in (length cleaned, length counts, take 5 ranked, take 3 (unique cleaned))
