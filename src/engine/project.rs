//! The folder `tools/` beside a workflow, and the record that the user trusts it.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rex::engine::EngineError;
use rex_image::Lock;
use rex_lang::host::SourceFile;

use crate::source::{LARGEST_SOURCE, beside, read_text};

const FOLDER: &str = "tools";

/// Tools that came with a workflow. Anyone may have written them, so none runs until the user trusts the folder.
#[derive(Clone, Debug)]
pub struct Project {
    /// The folder `tools/`, as messages call it.
    pub folder: PathBuf,
    /// What `rex setup` is given: the workflow, or the folder above `tools/`.
    target: PathBuf,
    /// Holds one file for each trusted folder. A user with no home has none.
    records: Option<PathBuf>,
}

impl Project {
    /// The project of a workflow, if it has one. That of source with no file is in the working folder.
    pub fn of(workflow: &SourceFile, records: Option<PathBuf>) -> Option<Self> {
        let has_file = Path::new(&workflow.identity).is_absolute();
        let target = if has_file { &workflow.name } else { "." };
        let project = Self { folder: beside(workflow, Path::new(FOLDER)), target: target.into(), records };
        project.folder.is_dir().then_some(project)
    }

    /// The project whose `tools/` is in `root`.
    pub fn in_folder(root: &Path, records: Option<PathBuf>) -> Option<Self> {
        let folder = root.strip_prefix(".").unwrap_or(root).join(FOLDER);
        folder.is_dir().then(|| Self { folder, target: root.into(), records })
    }

    /// The command that trusts the folder and builds its images, as it would be typed.
    pub fn setup_command(&self) -> String {
        format!("rex setup {}", rex_job::shell_path(&self.target))
    }

    pub fn lock_path(&self) -> PathBuf {
        self.folder.join(Lock::FILE)
    }

    /// An empty one, if the project has none.
    pub fn lock(&self) -> Result<Lock, EngineError> {
        let path = self.lock_path();
        let refuse = |fault: &str| {
            EngineError::new(format!("cannot use {}: {fault}", path.display()))
                .hint(format!("mend it, or remove it and run `{}`", self.setup_command()))
        };
        match path.symlink_metadata() {
            Err(_) => Ok(Lock::default()),
            Ok(found) if !found.is_file() => Err(refuse("it is not a regular file")),
            Ok(_) => Lock::parse(&read_text(&path, LARGEST_SOURCE)?).map_err(|fault| refuse(&fault)),
        }
    }

    /// The projects that the user has trusted, and that are still there.
    pub fn all_trusted(records: PathBuf) -> io::Result<Vec<Self>> {
        let mut projects = Vec::new();
        for record in fs::read_dir(&records).into_iter().flatten() {
            let bytes = fs::read(record?.path())?;
            let folder = Path::new(OsStr::from_bytes(bytes.strip_suffix(b"\n").unwrap_or(&bytes)));
            let target = folder.with_file_name("");
            projects.push(Self { folder: folder.into(), target, records: Some(records.clone()) });
        }
        projects.retain(Self::is_trusted);
        Ok(projects)
    }

    pub(crate) fn has_workflow(&self) -> bool {
        self.target.is_file()
    }

    pub fn is_trusted(&self) -> bool {
        self.record().is_ok_and(|(record, _)| record.is_file())
    }

    pub fn require_trust(&self) -> Result<(), EngineError> {
        if self.is_trusted() {
            return Ok(());
        }
        let (folder, command) = (self.folder.display(), self.setup_command());
        Err(EngineError::new(format!("the folder {folder} is not trusted, so its tools may not run"))
            .hint(format!("read them, then run `{command}`")))
    }

    pub fn trust(&self) -> io::Result<()> {
        let (record, real) = self.record()?;
        fs::create_dir_all(record.with_file_name(""))?;
        fs::write(record, [real.as_os_str().as_bytes(), b"\n"].concat())
    }

    pub fn distrust(&self) -> io::Result<()> {
        fs::remove_file(self.record()?.0)
    }

    /// The file that says that the folder is trusted, and the folder's real path.
    fn record(&self) -> io::Result<(PathBuf, PathBuf)> {
        let homeless = || io::Error::other("there is no home folder; set XDG_CONFIG_HOME");
        let records = self.records.as_ref().ok_or_else(homeless)?;
        let real = self.folder.canonicalize()?;
        // The owner counts, since another user may make a folder where a trusted one was, as in /tmp.
        let owner = real.metadata()?.uid();
        let name = blake3::hash(&[&owner.to_be_bytes(), real.as_os_str().as_bytes()].concat());
        Ok((records.join(name.to_hex()), real))
    }
}
