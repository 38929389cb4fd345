import std.job (*);

/// What `head` keeps.
pub type Cut = Lines i64 | Bytes i64;

/// The start of a file.
pub fn head (file: Hash) -> (cut: Cut) -> Result String ToolError =
    let option = match cut with {
        case Lines count -> "--lines=" + show count;
        case Bytes count -> "--bytes=" + show count;
    }
    in run_for_text "head" [Arg option, Input file "txt"];

pub fn echo (word: String) -> Result String ToolError = run_for_text "echo" [Operand word];

pub fn sorted (file: Hash) -> Result Hash ToolError =
    run_for_file "sort" [Joined [Arg "--output=", Output "txt"], Input file ""];

pub fn parts (file: Hash) -> Result Hash ToolError =
    run_for_file "split" [Arg "-l1", Input file "", Joined [OutputFolder, Arg "/part-"]];

pub fn differs (left: Hash) -> (right: Hash) -> Result Bool ToolError =
    map
        (\finished -> (finished is Finished).exit_code == 1)
        (run (Job { program = "cmp", arguments = [Input left "", Input right ""], accept = [0, 1] }));

pub fn length_of (secret: String) -> Result String ToolError =
    run_for_text "sh" [Arg "-c", Arg "printf %s ${#0}", Secret secret];

pub fn complaint (text: String) -> Result String ToolError =
    map
        (\finished -> (finished is Finished).stderr)
        (run (Job { program = "sh", arguments = [Arg "-c", Arg "printf $0 >&2", Arg text] }));

pub fn forgets() -> Result Hash ToolError = run_for_file "true" [Output "txt"];

pub fn refuses() -> Result Hash ToolError = Err (invalid_request "not today");

pub fn divides (by: i64) -> i64 = hidden / by;

fn hidden() -> i64 = 12;
