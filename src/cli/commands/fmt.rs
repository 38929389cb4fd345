//! `rex fmt`.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use argh::FromArgs;
use rex_cli_common::{Config, signals};
use rex_format::Refusal;
use rex_lang::Subject;
use rex_lang::host::SourceFile;

use crate::error::{Context, Error, FAILED, REJECTED, Result};
use crate::{output, workflow};

/// What `-` is turned into, since argh would take that for an option.
pub const STANDARD_INPUT: &str = "/dev/stdin";

/// Lay out Rex files in the one style.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "fmt",
    help_triggers("-h", "--help"),
    example = "{command_name} report.rex tools\n{command_name} --check .",
    error_code(1, "a file could not be written, or with --check would change"),
    error_code(2, "a file could not be read or has a syntax error, and is left alone")
)]
pub struct Command {
    /// a file, a folder to search for .rex files, or - for standard input and output
    #[argh(positional)]
    paths: Vec<PathBuf>,

    /// change nothing, and list the files that would change
    #[argh(switch)]
    check: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        if self.paths.is_empty() {
            let hint = "name files or folders, as in `rex fmt .`, or `-` for standard input";
            return Err(Error::rejected("there is nothing to format").hint(hint.to_owned()));
        }
        let mut worst = 0;
        for file in
            self.paths.iter().flat_map(|path| files_at(path)).take_while(|_| signals::exit_status().is_none())
        {
            if let Err(error) = file.and_then(|file| self.format(config, &file)) {
                worst = worst.max(error.status());
                error.report();
            }
        }
        Ok(worst.into())
    }

    fn format(&self, config: &Config, file: &Path) -> Result<()> {
        let is_standard_input = file == STANDARD_INPUT;
        if !is_standard_input && file.exists() && !file.is_file() {
            return Err(Error::rejected(format!("{} is not a regular file", file.display())));
        }
        let mut source = workflow::read(file)?;
        if is_standard_input {
            source.name = "<stdin>".into();
        }
        let formatted =
            rex_format::format(&source.text).map_err(|refusal| explain(config, &source, refusal))?;
        match (self.check, formatted == source.text) {
            (true, false) => output::line(output::one_line(&source.name)).and(Err(Error::silent(FAILED))),
            (false, _) if is_standard_input => output::stdout(|out| out.write_all(formatted.as_bytes())),
            (false, false) => {
                replace(file, &formatted).context(format_args!("cannot write {}", file.display()))
            }
            (_, true) => Ok(()),
        }
    }
}

fn files_at(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let entries =
        rex_lsp::search(path).map(|entry| entry.reject(format_args!("cannot search {}", path.display())));
    let files = entries.filter(|entry| entry.as_ref().map_or(true, rex_lsp::is_rex_file));
    files.map(|entry| entry.map(|it| it.path().strip_prefix(".").unwrap_or(it.path()).into())).collect()
}

fn explain(config: &Config, source: &SourceFile, refusal: Refusal) -> Error {
    // Documenting a file only parses it.
    match rex_lang::document(Subject::File(source.clone()), &mut workflow::host(config)) {
        Err(report) => Error::in_source(REJECTED, report),
        Ok(_) => Error::failed(format!("{} is left alone: {refusal}", source.name)),
    }
}

/// Replaces a file in one step, so that a full disk or a crash leaves the old text. A link to it stays a link.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize()?;
    // A rename would get past the file's own permissions.
    let old = fs::OpenOptions::new().write(true).open(&file)?.metadata()?;
    let _tidy = signals::defer()?;
    let mut new = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    new.write_all(text.as_bytes())?;
    // Only root may give a file away, but a member of its group may keep that.
    let keep_owner = |user| std::os::unix::fs::fchown(new.as_file(), user, Some(old.gid()));
    let _ = keep_owner(Some(old.uid())).or_else(|_| keep_owner(None));
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&file)?;
    Ok(())
}
