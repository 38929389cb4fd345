//! The bearer token that every HTTP request must carry.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rex_cli_common::Config;

use crate::error::{Context, Error, Result};
use crate::output;

const VARIABLE: &str = "REX_TOKEN";
/// A shorter one could be guessed.
const SHORTEST_SAFE: usize = 16;

/// That of the variable, or else that of the private file, which is made if need be.
pub fn obtain(config: &Config) -> Result<String> {
    if let Some(token) = config.variables.get(VARIABLE) {
        return checked(&token.to_string_lossy(), VARIABLE);
    }
    let homeless =
        || Error::rejected("there is no home folder to keep a token in").hint(format!("set {VARIABLE}"));
    let path = config.config_dir().ok_or_else(homeless)?.join("token");
    let shown = path.display();
    if path.symlink_metadata().is_err() {
        create(&path).reject(format_args!("cannot write {shown}"))?;
    }
    let metadata = path.metadata().reject(format_args!("cannot read {shown}"))?;
    if metadata.mode() & 0o077 != 0 || metadata.uid() != rustix::process::geteuid().as_raw() {
        let hint = "remove it, and rex makes a new one".to_owned();
        return Err(Error::rejected(format!("another user may know the token in {shown}")).hint(hint));
    }
    let token =
        checked(&rex_engine::read_text(&path, 1 << 20).map_err(Error::rejecting)?, &shown.to_string())?;
    output::say(format_args!("the token is in {shown}"));
    Ok(token)
}

/// The file appears whole and private, and of two servers that start together both get the same.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", (0..4).map(|_| rex_process::random_name()).collect::<io::Result<String>>()?)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error),
        _ => Ok(()),
    }
}

fn checked(text: &str, source: &str) -> Result<String> {
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::rejected(format!("the token in {source} must be one word of printable ASCII")));
    }
    if token.len() < SHORTEST_SAFE {
        output::tell("warning", format_args!("the token in {source} is short enough to be guessed"));
    }
    Ok(token.into())
}
