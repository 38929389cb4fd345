#!/usr/bin/env rex --rex-tool
import std.job (*);

fn echo (number: i32) -> (to_file: Bool) -> Finished =
    let job = Job {
        program = "echo",
        arguments = [Arg (show number)],
        stdout_as_output = to_file,
        memory = Some "100M",
    }
    in unwrap (run job);

/// A file that holds the number.
pub fn write (number: i32) -> List Hash = (echo number true).outputs;

pub fn status (number: i32) -> i32 = (echo number false).exit_code;
