//! What every container looks like from the inside.

/// The protocol between host and worker, which an image declares in its label.
pub const WORKER_PROTOCOL: &str = "rex.runtime/v1";
/// The user and group of every process.
pub const USER: u32 = 65532;
pub const HOSTNAME: &str = "rex";
/// The read-only mount that holds the worker and the inputs.
pub const BUNDLE: &str = "/bundle";
pub const WORKER_NAME: &str = "rex-worker";
pub const INPUTS: &str = "/bundle/inputs";
/// The writable mount for a job's files.
pub const SCRATCH: &str = "/tmp";
pub const OUTPUTS: &str = "/tmp/outputs";
pub const WORKING_DIRECTORY: &str = "/tmp/work";
/// The inputs beneath this name are also at [`FILES`], in folders that the job may write to.
pub const FILES_INPUT: &str = "files";
pub const FILES: &str = "/tmp/files";
/// Holds the job's script, if it has one.
pub const SCRIPT: &str = "/tmp/script";
/// In a shell: the job's own command, and the folder and name of the program that runs it.
pub const COMMAND: &str = "/tmp/command";
pub const SHELL_PROGRAMS: &str = "/bundle/bin";
pub const JOB_RUNNER: &str = "rex-job";
/// In a shell: the input that holds what a failed try left.
pub const LEFTOVERS_INPUT: &str = ".rex-left.tar";
pub const HOME: &str = "/tmp/home";
pub const SHARED_MEMORY: &str = "/dev/shm";
/// The CPU quota is granted anew after this many microseconds.
pub const CPU_PERIOD: u64 = 100_000;

/// Where programs are looked for.
pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The whole environment of a program, before the variables of its image, its job and its policy.
pub const ENVIRONMENT: [(&str, &str); 4] =
    [("HOME", HOME), ("LANG", "C.UTF-8"), ("PATH", PATH), ("TMPDIR", SCRATCH)];

/// Files that replace the image's own, so that a program can look up its user and its host.
pub const NAME_FILES: [(&str, &str); 3] = [
    (
        "/etc/passwd",
        "root:x:0:0:root:/root:/bin/sh\nrex:x:65532:65532:rex:/tmp/home:/bin/sh\n\
         nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
    ),
    ("/etc/group", "root:x:0:\nrex:x:65532:\nnogroup:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost rex\n::1 localhost\n"),
];

/// Where a job finds its private file number `index`. That folder is in memory, so no disk holds a secret.
pub fn private_file(index: usize) -> String {
    format!("{SHARED_MEMORY}/private-{index}")
}
