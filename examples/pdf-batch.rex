// Takes the text out of every PDF in a folder, and sums them up in a table.
// A corrupt or locked file gets a row that says so, and does not stop the others.
//
//     rex setup poppler
//     rex run examples/pdf-batch.rex --input pdfs=@papers --out text
import std.artifacts (Pdf);
import std.result (to_option);
import std.storage (put_string);
import std.table (write_csv);
import std.text (lines, words);
import tools.poppler as P;

type Row = { file: String, pages: Option u64, words: Option u64, problem: Option String };

fn problem (error: P.PopplerError) -> String =
    if error.wrong_password then "needs a password" else sum (take 1 (lines error.message));

fn row (file: String) -> (result: Result String P.PopplerError) -> Row =
    match result with {
        // A form feed ends each page.
        case Ok text -> {
            file = file,
            pages = Some (length (string_split "\f" text) - 1),
            words = Some (length (words text)),
            problem = None,
        };
        case Err error -> { file = file, pages = None, words = None, problem = Some (problem error) };
    };

fn main (pdfs: Dict Pdf) -> (Dict Hash, List Row) =
    let
        results = map P.plain_text pdfs,
        rows = map (\(file, result) -> row file result) (dict_entries results),
        texts = dict_map (\(file, text) -> (file + ".txt", put_string text)) (filter_map to_option results)
    in
        (dict_insert "summary.csv" (put_string (write_csv rows)) texts, rows);
