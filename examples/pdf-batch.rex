// Takes the text out of every PDF in a folder, and sums them up in a table.
// A corrupt or locked file gets a row that says so, and does not stop the others.
//
//     rex setup poppler
//     rex run examples/pdf-batch.rex --input pdfs=@papers --out text
import std.file (File, to_pdf, write_text);
import std.result (to_option);
import std.table (write_csv);
import std.text (lines, words);
import tools.poppler as P;

type Row = { file: String, pages: Option u64, words: Option u64, problem: Option String };

fn problem (error: P.PopplerError) -> String =
    if error.wrong_password then "needs a password" else error.message |> lines |> take 1 |> sum;

fn row (file: String, result: Result String P.PopplerError) -> Row =
    match result with {
        // A form feed ends each page.
        case Ok text -> {
            file,
            pages = Some (length (string_split "\f" text) - 1),
            words = Some (length (words text)),
            problem = None,
        };
        case Err error -> { file, pages = None, words = None, problem = Some (problem error) };
    };

fn main (pdfs: List File) -> (List File, List Row) =
    let results = pdfs |> map (\pdf -> (pdf.name, P.plain_text (to_pdf pdf))),
        rows = results |> map (\(name, result) -> row name result),
        texts = results |> filter_map (\(name, result) -> result |> to_option |> map (write_text "\{name}.txt"))
    in (write_text "summary.csv" (write_csv rows) :: texts, rows);
