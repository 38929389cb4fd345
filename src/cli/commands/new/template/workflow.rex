// Keeps the long reads of each sample in a sheet, and counts them.
//
//     rex setup workflow.rex
//     rex run workflow.rex --input sheet=@samples.csv --out results
import std.file (File);
import std.result (Failure, collect);
import tools.reads as R;

/// One row of the sheet. `reads` is a path, relative to the sheet.
type Row = { sample: String, reads: File };
type Sample = { sample: String, reads: File, count: i64 };
type Results = { samples: List Sample, pooled: File };

fn sample (min_length: i64, row: Row) -> Result Sample Failure =
    let reads <- R.keep_long row.sample min_length row.reads,
        count <- R.count reads
    in Ok { sample = row.sample, reads, count };

/// The samples run at the same time, and a second run repeats only what has changed.
fn main (sheet: List Row, min_length: i64 = 10) -> Result Results Failure =
    let samples <- sheet |> map (sample min_length) |> collect,
        pooled <- R.pool (map (.reads) samples)
    in Ok { samples, pooled };
