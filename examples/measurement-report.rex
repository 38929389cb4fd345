// A CSV of measurements to a PDF report: one page of each sample over time, and one that compares them.
//
//     rex setup gnuplot qpdf
//     rex run examples/measurement-report.rex --input readings=@examples/measurements.csv --out report
import std.file (File, from_pdf);
import std.list (group_by, sort_by);
import std.result (Failure, collect);
import tools.gnuplot as G;
import tools.qpdf as Q;

// The columns that the CSV must have. Others are ignored.
type Reading = { sample: String, hours: f64, value: f64 };

fn over_time (samples: List (String, List Reading)) -> G.Figure =
    let line = \(name, readings) -> readings |> sort_by (.hours) |> map (\r -> (r.hours, r.value)) |> G.line_series name
    in G.xy_figure "Each sample over time" "Hours" "Value" (map line samples);

fn compared (samples: List (String, List Reading)) -> G.Figure =
    let each = \summary -> samples |> map (\(name, readings) -> (name, summary (map (.value) readings))),
        peaks = G.Curve2D { data = G.Categorical (each max), title = Some "peak", mode = G.LinesPoints }
    in G.xy_figure "The samples compared" "" "Value" [G.bar_series "mean" (each mean), G.Curve peaks];

fn main (readings: List Reading) -> Result File Failure =
    let samples = readings |> group_by (.sample) |> dict_entries,
        pages <- [over_time samples, compared samples] |> map (\figure -> G.render_pdf figure default) |> collect,
        merged <- Q.merge_pdfs pages
    in Ok (from_pdf "report.pdf" merged.pdf);
