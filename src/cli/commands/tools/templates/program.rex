import std.file (File);

/// What `PROGRAM --version` prints.
pub step version() -> String = { run = """PROGRAM --version""" };

/// Runs PROGRAM on a file or folder, and gives what it prints.
pub step text (input: File) -> String = { run = """PROGRAM \{input}""" };

/// The same, as a file. If the program writes a file itself, name that in `out`.
pub step file (input: File) -> File = {
    run = """PROGRAM \{input} >output.txt""",
    out = "output.txt",
};
