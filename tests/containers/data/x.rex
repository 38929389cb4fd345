import std.job (*);

fn bash (script: String) -> Job = Job { program = "bash", arguments = [Arg "-ec", Arg script] };

fn printed (job: Job) -> Result String ToolError = map (\finished -> finished.stdout) (run job);

/// What a script prints.
pub fn sh (script: String) -> Result String ToolError = printed (bash script);

/// The same for a job that asks for something.
pub fn asking (cpus: f64) -> (memory: String) -> (disk: String) -> (time: String) -> (script: String)
    -> Result String ToolError =
    printed { (bash script) with { cpus = Some cpus, memory = Some memory, disk = Some disk, time = Some time } };

/// The file or folder that a script makes at `$0`.
pub fn make (script: String) -> Result Hash ToolError = run_for_file "bash" [Arg "-ec", Arg script, Output ""];

/// What a script prints, with the input as `$0`.
pub fn on (script: String) -> (input: Hash) -> Result String ToolError =
    run_for_text "bash" [Arg "-ec", Arg script, Input input ""];

/// What a script prints, with a file that holds the secret as `$0`.
pub fn private (script: String) -> (secret: String) -> Result String ToolError =
    run_for_text "bash" [Arg "-ec", Arg script, SecretFile secret];

/// Runs two scripts in turn.
pub fn both (first: String) -> (second: String) -> Result String ToolError =
    bind (\text -> sh (second + " # " + text)) (sh first);
