#!/usr/bin/env rex --rex-tool
import std.job (*);

/// What a script prints. An empty `time` states none.
pub fn sized (script: String) -> (cpus: f64) -> (memory: String) -> (time: String) -> String =
    let job = Job {
        program = "sh",
        arguments = [Arg "-c", Arg script],
        cpus = Some cpus,
        memory = Some memory,
        time = if time == "" then None else Some time,
    }
    in (unwrap (run job) is Finished).stdout;

pub fn small (script: String) -> String = sized script 1.0 "100M" "";

/// The file `$1`, made from the file `$0`.
pub fn file (script: String) -> (input: Hash) -> Hash =
    let arguments = [Arg "-c", Arg script, Input input "txt", Output "txt"] in
    let job = Job { program = "sh", arguments = arguments, memory = Some "100M" }
    in match (unwrap (run job) is Finished).outputs with { case output :: _ -> output; case [] -> input; };

/// The file `$0` holds the secret.
pub fn with_secret (script: String) -> (secret: String) -> String =
    let job = Job { program = "sh", arguments = [Arg "-c", Arg script, SecretFile secret], memory = Some "100M" }
    in (unwrap (run job) is Finished).stdout;
