// A workflow with a module, and with tools of each kind.
import ./lib/stats (Summary, summarise, middle as median);
import std.artifacts (Pdf);
import std.file (File);
import std.list;
import std.result (Failure, collect);
import tools.ngs as N;
import tools.plot;
import tools.poppler as P;
import tools.qpdf as Q;

type Row = {
    /// As the lab wrote it.
    sample: String,
    reads: File,
    depth: i64,
};

type Verdict
    /// Deep enough.
    = Keep
    | Drop String;

/// Says whether a row is worth aligning.
fn judge (least: i64, row: Row) -> Verdict =
    if row.depth >= least then Keep else Drop "🧬 é \{row.sample} is shallow";

fn reason (verdict: Verdict) -> String =
    match verdict with {
        case Keep -> "";
        case Drop why -> why;
    };

fn shrink (pdf: Pdf) -> Result Q.PdfOutput Q.QpdfError = Q.transform pdf None [Q.Linearize];

fn main (rows: List Row, fasta: File) -> Result { bams: List N.Bam, summary: Summary, curve: f64 } Failure =
    let kept = rows |> filter (\row -> reason (judge 10 row) == ""),
        depths = list.sort (map (.depth) kept),
        summary = summarise depths,
        reference <- N.index fasta,
        bams <- kept |> map (\row -> N.align reference row.sample row.reads) |> collect,
        curve <- plot.area (median depths + summary.count)
    in Ok { bams, summary, curve };
