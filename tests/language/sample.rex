//! A program with most forms in it, for tests that damage it or ask about it.
import std.list (group_by, sort_by as ordered);
import std.result (Failure, collect);
import std.text as T;

type Row = { sample: String, reads: i64 };
type Verdict = Good | Poor String | Mixed { good: u64, poor: u64 };
type Limits = Limits { least: i64, label: String };

class Weigh a where { weight : a -> i64; }

instance Weigh Verdict where {
    weight = \verdict -> match verdict with { case Good -> 2; case _ -> 0; };
}

instance Default Limits where { default = Limits { least = 10, label = "low" }; }

/// Refuses a row with too few reads.
fn checked (limits: Limits, row: Row) -> Result Row String =
    if row.reads >= limits.least then Ok row else Err "\{row.sample} is \{limits.label}";

fn judge<a> (items: List a) -> (pass: a -> Bool) -> Verdict =
    let (good, poor) = list_partition pass items,
        first = length good
    in match (first, length poor) with {
        case (_, 0) -> Good;
        case (0, _) -> Poor "all of them";
        case (g, p) -> Mixed { good = g, poor = p };
    };

fn twice: (i64 -> i64) -> i64 -> i64 = \f x -> f (f x);

fn report (rows: List Row) -> Result { names: List String, total: i64 } Failure =
    let limits = Limits { least = 3 },
        kept <- rows |> map (checked limits) |> collect,
        names = kept |> ordered (.reads) |> map (\row -> T.pad_left 4 ' ' row.sample),
        total = twice (\n -> n * 2) (sum (map (.reads) kept))
    in Ok { names, total };

let rows = [{ sample = "a", reads = 5 }, { sample = "é", reads = 7 }] is List Row,
    groups = rows |> group_by (.sample), /* by name */
    note = """
        \{length groups} groups
    """
in (report rows, weight (judge rows (\row -> row.reads > 6)), note)
