// Writes and reads a sheet of floats, and ranks its rows by their distance from the mean of their group.

import std.list (group_by, range, sort_by);
import std.math (sqrt, to_f64);
import std.text (fixed);

type Row = { group: String, id: i64, dose: f64 };

fn line (n: i64) -> String = "batch\{n % 40}\t\{n}\t\{fixed 3 (to_f64 (n * 7919 % 10007) / 64.0)}";

fn read (text: String) -> Option Row =
    match string_split "\t" text with {
        case [group, id, dose] -> Some { group, id = unwrap (parse id), dose = unwrap (parse dose) };
        case _ -> None;
    };

fn scores (rows: List Row) -> List (f64, i64) =
    let doses = map (.dose) rows,
        centre = mean doses,
        spread = sqrt (mean (map (\x -> (x - centre) * (x - centre)) doses))
    in map (\(row: Row) -> ((row.dose - centre) / spread, row.id)) rows;

let rows = range 0 1500 |> map line |> filter_map read,
    ranked = rows |> group_by (.group) |> dict_values |> bind scores |> sort_by (\(score, id) -> (0.0 - score, id))
in (length ranked, map (\(score, id) -> "\{id}: \{fixed 4 score}") (take 5 ranked))
