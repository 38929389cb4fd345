//! Prepares the folders, the files and the command of the job's program.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rex_job::{OutputKind, layout};
use rustix::fs::{Access, access};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::files;
use super::outputs::place_of;
use crate::protocol::Request;

pub fn prepare(request: &Request) -> io::Result<Command> {
    let Request { plan, secrets, cpus, .. } = request;
    let words = plan.job.revealed_command(&secrets.arguments);
    let mut command = match &plan.job.script {
        Some(script) => shell(script, &words[1..])?,
        None => {
            let by_rank = [&secrets.variables, &plan.job.variables, &request.image_variables];
            let search_path = by_rank.into_iter().find_map(|variables| variables.get("PATH"));
            let mut command = Command::new(locate(&words[0], search_path.map_or(layout::PATH, |it| it)));
            command.arg0(&words[0]).args(&words[1..]);
            command
        }
    };
    command.current_dir(layout::WORKING_DIRECTORY);
    command.env_clear().envs(layout::ENVIRONMENT).envs(&request.image_variables);
    command.envs(&plan.job.variables).envs(&secrets.variables);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if !cpus.is_empty() {
        keep_to(cpus);
        command.env("REX_CPUS", cpus.len().to_string());
        command.env("REX_MEMORY_MB", (plan.limits.memory_bytes >> 20).to_string());
    }
    allow_many_open_files();

    for folder in [layout::WORKING_DIRECTORY, layout::HOME, layout::OUTPUTS] {
        fs::create_dir(folder)?;
    }
    if plan.job.inputs.iter().any(|input| Path::new(&input.name).starts_with(layout::FILES_INPUT)) {
        files::copy_missing(&Path::new(layout::INPUTS).join(layout::FILES_INPUT), Path::new(layout::FILES))?;
    }
    for (index, text) in secrets.files.iter().enumerate() {
        fs::write(layout::private_file(index), text)?;
    }
    for output in &plan.job.outputs {
        match output.kind {
            OutputKind::Numbered | OutputKind::Tree => fs::create_dir_all(place_of(output))?,
            OutputKind::Stdout => _ = command.stdout(File::create(place_of(output))?),
            OutputKind::Single | OutputKind::Any | OutputKind::Glob => {}
        }
    }
    Ok(command)
}

/// The script goes in a file, since one that names thousands of inputs is longer than an argument may be.
fn shell(script: &str, arguments: &[String]) -> io::Result<Command> {
    fs::write(layout::SCRIPT, script)?;
    let bash = bash();
    let mut command = Command::new(bash.unwrap_or("sh"));
    command.arg("-eu");
    if bash.is_some() {
        command.args(["-o", "pipefail"]);
    }
    command.arg(layout::SCRIPT).args(arguments);
    Ok(command)
}

pub fn bash() -> Option<&'static str> {
    ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].into_iter().find(|it| Path::new(it).exists())
}

/// Where `execvp` would find a program, or else its bare name. Given a path, the standard library need not copy
/// this process to start it.
fn locate(program: &str, search_path: &str) -> PathBuf {
    // A relative name is looked up from the working folder, which is not ours.
    let folders =
        search_path.split(':').take_while(|folder| folder.starts_with('/') && !program.contains('/'));
    let mut files = folders.map(|folder| Path::new(folder).join(program));
    files.find(|file| access(file, Access::EXEC_OK).is_ok() && file.is_file()).unwrap_or(program.into())
}

/// The program inherits this, and so counts only these processors.
fn keep_to(cpus: &[usize]) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    // A daemon may give its containers other processors than the host's rex has.
    let others = (0..CpuSet::MAX_CPU).filter(|cpu| !cpus.contains(cpu));
    let mut chosen = CpuSet::new();
    for cpu in cpus.iter().copied().chain(others).filter(|&cpu| allowed.is_set(cpu)).take(cpus.len()) {
        chosen.set(cpu);
    }
    let _ = sched_setaffinity(None, &chosen);
}

/// Engines and shells start a process with 1,024 of the files that it may open, which a merge of many passes.
fn allow_many_open_files() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(maximum.unwrap_or(u64::MAX).min(1 << 20));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
