//! Reading the text files that people write: workflows, their imports, inputs and tools.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use rex_lang::host::SourceFile;

use rex::engine::EngineError;

pub(crate) const LARGEST_SOURCE: u64 = 64 << 20;
/// What is made from so many bytes takes megabytes.
const LARGE_TEXT: u64 = 128 << 10;

/// A text file of at most `limit` bytes, without its byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<String, EngineError> {
    let refuse =
        |why: &dyn std::fmt::Display| EngineError::new(format!("cannot read {}: {why}", path.display()));
    let too_large = || refuse(&format_args!("it is larger than {} MiB", limit >> 20));
    let file = File::open(path).map_err(|error| refuse(&error))?;
    let size = file.metadata().map_err(|error| refuse(&error))?.len();
    if size > limit {
        return Err(too_large());
    }
    if size > LARGE_TEXT {
        crate::huge_pages::resume();
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|_| refuse(&"out of memory"))?;
    if file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| refuse(&error))? as u64 > limit {
        return Err(too_large());
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    rex::toolkit::text::decode(bytes).map_err(|why| refuse(&why).hint("save it as UTF-8"))
}

/// A workflow or a module. Messages call it by `path` as given.
pub fn read_source(path: &Path) -> Result<SourceFile, EngineError> {
    let text = read_text(path, LARGEST_SOURCE)?;
    // A pipe has no real path.
    let identity = path.canonicalize().unwrap_or_else(|_| path.into()).to_string_lossy().into();
    Ok(SourceFile { identity, name: path.to_string_lossy().into(), text })
}

/// Source that has no file, such as an expression. Its imports are relative to the working directory.
pub fn inline_source(name: &str, text: String) -> SourceFile {
    SourceFile { identity: name.into(), name: name.into(), text }
}

/// `relative` starts from where the file really is, so that a link to a workflow finds its modules and tools.
pub(crate) fn beside(file: &SourceFile, relative: &Path) -> PathBuf {
    let beside = |file: &str| -> PathBuf {
        Path::new(file).with_file_name(relative).components().filter(|it| *it != Component::CurDir).collect()
    };
    let (real, as_named) = (beside(&file.identity), beside(&file.name));
    if as_named.canonicalize().ok() == real.canonicalize().ok() { as_named } else { real }
}

pub(crate) fn read_import(importer: &SourceFile, relative: &Path) -> Result<SourceFile, EngineError> {
    let path = beside(importer, relative);
    require_source_file(&path)?;
    read_source(&path)
}

/// A workflow's folder can hold a pipe, or a link to any file of the user's, whose lines an error would then quote.
pub(crate) fn require_source_file(path: &Path) -> Result<(), EngineError> {
    if path.exists() && !path.is_file() {
        return Err(EngineError::new(format!("{} is not a regular file", path.display())));
    }
    let ending = path.extension().unwrap_or_default();
    let is_alike = |file: &Path| file.extension().is_some_and(|end| end.eq_ignore_ascii_case(ending));
    if path.canonicalize().is_ok_and(|target| !is_alike(&target)) {
        let (path, ending) = (path.display(), ending.display());
        return Err(EngineError::new(format!("{path} is a link to something other than a .{ending} file")));
    }
    Ok(())
}
