import std.file (File);

pub step shout (text: File) -> File = {
    memory = "100M", time = "5min",
    run = "tr a-z A-Z <\{text} | sed 's/$/!/' >loud.txt",
    out = "loud.txt",
};
