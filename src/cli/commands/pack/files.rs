//! The files of a project that go in a pack: the workflow, the modules that it imports, and `tools/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rex_cli_common::Config;
use rex_engine::{Goal, Host};

use crate::commands::setup::Plan;
use crate::error::{Context, Error, REJECTED, Result};
use crate::workflow;

/// They are held in memory. Data belongs among a run's inputs.
pub const MOST_BYTES: u64 = 1 << 30;

pub struct ProjectFiles {
    /// One of `files`.
    pub workflow: String,
    /// By path from the lowest folder that holds them all.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl ProjectFiles {
    /// `pack` is the file that is to be written.
    pub fn of(config: &Config, workflow: &str, plan: &Plan, pack: &Path) -> Result<Self> {
        let main = Path::new(workflow).canonicalize()?;
        let host = Host::new(plan.toolbox.clone().with_every_bundled_tool());
        let compiled = host.compile(workflow::read(&main)?, Goal::Workflow);
        let compiled = compiled.map_err(|report| Error::in_source(REJECTED, report))?;
        let mut paths: BTreeSet<_> =
            compiled.program.files().filter_map(|it| Path::new(it).canonicalize().ok()).collect();
        if let Some(project) = plan.toolbox.project() {
            let tools = project.folder.canonicalize()?;
            paths.extend(files_beneath(&tools)?);
            // The image that was made of an archive is in the pack already.
            for archive in plan.images.iter().filter_map(|image| image.recipe.archive()?.canonicalize().ok())
            {
                paths.retain(|path| !path.starts_with(&archive) || tools.starts_with(&archive));
            }
        }
        if let Ok(pack) = pack.canonicalize() {
            paths.remove(&pack);
        }

        let root = main.ancestors().skip(1).find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let relative = |path: &Path| {
            let relative = root.and_then(|root| path.strip_prefix(root).ok()?.to_str());
            relative
                .map(String::from)
                .ok_or_else(|| Error::rejected(format!("the name {path:?} is not UTF-8")))
        };
        let (mut files, mut bytes) = (BTreeMap::new(), 0);
        for path in &paths {
            bytes += path.metadata()?.len();
            if bytes > MOST_BYTES {
                return Err(Error::rejected(format!(
                    "with {}, the project's files pass 1 GiB",
                    path.display()
                )));
            }
            if relative(path)?.split('/').any(|name| name.starts_with('.')) {
                return Err(Error::rejected(format!(
                    "{} is hidden, and a pack holds no such file",
                    path.display()
                )));
            }
            files.insert(
                relative(path)?,
                fs::read(path).context(format_args!("cannot read {}", path.display()))?,
            );
        }
        let project = Self { workflow: relative(&main)?, files };
        project.check_whole(config)?;
        Ok(project)
    }

    /// Compiles a copy, as the other host will.
    fn check_whole(&self, config: &Config) -> Result<()> {
        let copy = tempfile::tempdir()?;
        self.write(copy.path())?;
        let compiled = Plan::for_project(config, &copy.path().join(&self.workflow).to_string_lossy());
        compiled.map(drop).map_err(|error| {
            error.report();
            Error::rejected("the workflow needs a file that a pack does not hold")
                .hint("keep what tools import beneath `tools`, and use no links or hidden files".to_owned())
        })
    }

    /// `root` is a new folder, so no link in it can lead elsewhere.
    pub fn write(&self, root: &Path) -> Result<()> {
        for (path, bytes) in &self.files {
            let path = root.join(path);
            let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, bytes));
            written.context(format_args!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// Leaves out hidden files, which may be private, and Python's caches. A link could lead to any file of the user's.
fn files_beneath(top: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).context(format_args!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            if name.as_encoded_bytes().starts_with(b".") || name == "__pycache__" {
                continue;
            } else if kind.is_dir() {
                folders.push(entry.path());
            } else if kind.is_file() {
                files.push(entry.path());
            } else {
                let error =
                    Error::rejected(format!("{} is not a plain file or folder", entry.path().display()));
                return Err(error.hint("put a copy in the place of a link".to_owned()));
            }
        }
    }
    Ok(files)
}
