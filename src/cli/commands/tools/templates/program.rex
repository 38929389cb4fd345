import std.job (*);

/// What `PROGRAM --version` prints.
pub fn version() -> Result String ToolError =
    run_for_text "PROGRAM" [Arg "--version"];

/// Runs PROGRAM on a file or folder, and gives what it prints.
pub fn text (input: Hash) -> Result String ToolError =
    run_for_text "PROGRAM" [Input input ""];

/// The same, as a stored file. If the program writes a file itself, add `Output "EXTENSION"` where it
/// takes that file's path. `rex doc std.job` shows every kind of argument.
pub fn file (input: Hash) -> Result Hash ToolError =
    run_for_file "PROGRAM" [Input input ""];
