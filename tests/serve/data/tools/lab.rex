import std.file (File);

/// Says hello to someone.
pub step greet (name: String) -> String = { run = """printf 'hello %s' \{name}""" };

pub step size (file: File) -> i64 = { run = """wc -c <\{file}""" };

pub step names (folder: File) -> String = { run = """ls \{folder}""" };

pub step write (text: String) -> File = { run = """printf %s \{text} >note.txt""", out = "note.txt" };

pub step nap (seconds: f64) -> String = { cpus = 0.25, run = """sleep \{seconds}; printf rested""" };

// `tag` keeps one call from sharing another's job.
pub step hog (tag: String) -> String = { memory = "32M", run = """: \{tag}; tail /dev/zero""" };

pub step stall (tag: String) -> String = { cpus = 0.25, time = "1s", run = """: \{tag}; sleep 600""" };

pub step quit (tag: String, code: i64) -> String = { run = """: \{tag}; exit \{code}""" };

/// Needs more than its 32 MiB, and less than 128.
pub step grow (tag: String) -> String = {
    memory = "32M",
    run = """: \{tag}; head -c 40000000 /dev/zero | tail >/dev/null; printf grown""",
};

pub step blurt (tag: String) -> String = { run = """: \{tag}; echo "key=$LAB_KEY" >&2; exit 1""" };
