//! `rex new`: a small project that works as it is.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_job::shell_path;

use crate::error::{Context, Error, Result};
use crate::output;

macro_rules! templates {
    ($($path:literal)+) => { &[$(($path, include_str!(concat!("template/", $path)))),+] };
}

const FILES: &[(&str, &str)] =
    templates!("workflow.rex" "tools/reads.rex" "samples.csv" "data/a.fa" "data/b.fa");

const NEXT: [&str; 2] =
    ["rex setup workflow.rex", "rex run workflow.rex --input sheet=@samples.csv --out results"];

/// Start a project: a workflow, a tool with steps, a sample sheet and a little data.
#[derive(FromArgs)]
#[argh(subcommand, name = "new", help_triggers("-h", "--help"), example = "{command_name} my-study")]
pub struct Command {
    /// the folder to write it in; no file is replaced
    #[argh(positional)]
    folder: PathBuf,
}

impl Command {
    pub fn run(self, _: &Config) -> Result {
        if self.folder.as_os_str().is_empty() {
            return Err(Error::rejected("no folder was named").hint("`rex new .` uses this one".to_owned()));
        }
        let files = Vec::from_iter(FILES.iter().map(|(path, text)| (self.folder.join(path), text)));
        if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(
                Error::rejected(format!("{} exists", taken.display())).hint("name a new folder".to_owned())
            );
        }
        for (path, text) in &files {
            write(path, text).context(format_args!("cannot write {}", path.display()))?;
        }
        let names = Vec::from_iter(FILES.iter().map(|(path, _)| *path)).join(", ");
        let enter = (self.folder != Path::new(".")).then(|| format!("cd {}", shell_path(&self.folder)));
        let commands = Vec::from_iter(enter.as_deref().into_iter().chain(NEXT)).join("\n  ");
        output::line(format_args!("Wrote {names}. To run it:\n\n  {commands}"))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Whatever the umask, not everyone may write to it, since rex would refuse such a tool.
fn write(path: &Path, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o775).create(path.with_file_name(""))?;
    OpenOptions::new().write(true).create_new(true).mode(0o664).open(path)?.write_all(text.as_bytes())
}
