//! What every container looks like from the inside.

/// The user and group of every process.
pub const USER: u32 = 65532;
pub const HOSTNAME: &str = "rex";
/// The one host mount, read-only.
pub const BUNDLE: &str = "/bundle";
pub const WORKER_NAME: &str = "rex-worker";
pub const INPUTS: &str = "/bundle/inputs";
/// The one writable mount.
pub const SCRATCH: &str = "/tmp";
pub const OUTPUTS: &str = "/tmp/outputs";
pub const WORKING_DIRECTORY: &str = "/tmp/work";
pub const HOME: &str = "/tmp/home";
pub const SHARED_MEMORY_BYTES: u64 = 64 * 1024;
/// The CPU quota is granted anew after this many microseconds.
pub const CPU_PERIOD: u64 = 100_000;

/// The whole environment of a program, before the names that its policy allows.
pub const ENVIRONMENT: [(&str, &str); 4] = [
    ("HOME", HOME),
    ("LANG", "C.UTF-8"),
    ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("TMPDIR", SCRATCH),
];
