// A CSV of measurements to a PDF report: one page of each sample over time, and one that compares them.
//
//     rex setup gnuplot qpdf
//     rex run examples/measurement-report.rex --input csv=@examples/measurements.csv --out report

import std.artifacts (Pdf);
import std.list (group_by, sort_by);
import std.result (collect, fail);
import std.storage (get_string);
import std.table (read_csv);
import tools.gnuplot as G;
import tools.qpdf as Q;

// The columns that the CSV must have. Others are ignored.
type Reading = { sample: String, hours: f64, value: f64 };

fn over_time (samples: List (String, List Reading)) -> G.Figure =
    let line = \(name, readings) ->
        G.line_series name (map (\r -> (r.hours, r.value)) (sort_by (\r -> r.hours) readings))
    in G.xy_figure "Each sample over time" "Hours" "Value" (map line samples);

fn compared (samples: List (String, List Reading)) -> G.Figure =
    let each = \summary -> map (\(name, readings) -> (name, summary (map (\r -> r.value) readings))) samples,
        peaks = G.Curve2D { data = G.Categorical (each max), title = Some "peak", mode = G.LinesPoints }
    in G.xy_figure "The samples compared" "" "Value" [G.bar_series "mean" (each mean), G.Curve peaks];

// Stops the run at an `Err`, with its message.
fn or_stop<a, e> (message: e -> String) -> (result: Result a e) -> a =
    match result with { case Ok value -> value; case Err error -> fail (message error); };

fn main (csv: Hash) -> { report: Pdf } =
    let readings: List Reading = or_stop (\text -> text) (read_csv (get_string csv)),
        samples = dict_entries (group_by (\r -> r.sample) readings),
        pages = map (\figure -> G.render_pdf figure default) [over_time samples, compared samples],
        merged = Q.merge_pdfs (or_stop (\error -> error.message) (collect pages))
    in { report = (or_stop (\error -> error.message) merged).pdf };
