//! `rex setup FILE`: takes a project, its images and perhaps its results out of a pack.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rex_builder::PackReader;
use rex_cli_common::Config;
use rex_image::{Build, Images};
use rex_job::{Cause, JobFailure, Status};

use super::Contents;
use super::files::{MOST_BYTES, ProjectFiles};
use crate::commands::setup::Plan;
use crate::engine::{self, ImageWork};
use crate::error::{Context, Error, Result};
use crate::output;

pub struct Unpack<'a> {
    pub file: &'a Path,
    /// The folder for the project. Without one, it is named after the file.
    pub into: Option<&'a Path>,
    pub trust_results: bool,
}

impl Unpack<'_> {
    /// Gives the path of the workflow, which is then set up as any other.
    pub fn run(&self, config: &Config) -> Result<String> {
        let work = ImageWork::new(config, None)?;
        let (pack, contents, project) = work.run("unpack", |images| {
            (images.progress)(&format!("checking {}", self.file.display()));
            let read = PackReader::open(self.file, images).and_then(|(pack, contents)| {
                let project = project_in(&pack, &contents)?;
                Ok((pack, contents, project))
            });
            read.map_err(|error| self.damaged(error))
        })?;
        let folder = self.folder();
        place(&project, &folder)?;
        let workflow = Path::new(".").join(folder).join(&project.workflow);
        let workflow = workflow.strip_prefix(".").unwrap_or(&workflow).to_string_lossy().into_owned();

        // Only what the workflow needs is taken, whatever else the file holds.
        for image in Plan::for_project(config, &workflow)?.images {
            let build = Build::new(&image.name, &image.recipe);
            work.run(&image.subject, |images| self.load(images, &build, &pack, &contents))?;
        }
        match &contents.results {
            Some(results) if self.trust_results => {
                let open = |hash: &_| pack.member(&format!("objects/{hash}")).map(io::BufReader::new);
                results.add_to(&engine::store(config)?, open)?;
                output::say(format_args!("took the results of {} jobs", results.jobs.len()));
            }
            Some(results) => output::tell(
                "note",
                format_args!(
                    "the results of {} jobs were left out; --trust-results takes them",
                    results.jobs.len()
                ),
            ),
            None if self.trust_results => output::tell("note", "the pack holds no results"),
            None => {}
        }
        Ok(workflow)
    }

    fn folder(&self) -> PathBuf {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
        self.into.map_or_else(|| stem.map_or(format!("{name}-project"), Into::into).into(), Into::into)
    }

    /// An image that is here stays, since the user's other workflows may run in it.
    fn load(
        &self,
        images: &Images,
        build: &Build,
        pack: &PackReader,
        contents: &Contents,
    ) -> rex_job::Result<()> {
        let Some(id) = contents.images.get(build.name) else { return Ok(()) };
        let image = || pack.image(build.name, id.as_str()).map_err(|error| self.damaged(error));
        if !images.is_current(build)? {
            return images.load(&image()?).map(drop);
        }
        let own = images.store.resolve(&rex_job::OciImage::local(build.name))?;
        if own.id != *id && own.layers != image()?.facts.root.layers {
            let name = build.name;
            (images.progress)(&format!(
                "kept this host's own image, which differs; `rex image remove {name}` lets the pack's in"
            ));
        }
        Ok(())
    }

    fn damaged(&self, error: io::Error) -> JobFailure {
        let failure = Status::InvalidInput.because(format!("cannot unpack {}: {error}", self.file.display()));
        failure.caused_by(Cause::NotAPack)
    }
}

fn project_in(pack: &PackReader, contents: &Contents) -> io::Result<ProjectFiles> {
    let (mut files, mut room) = (BTreeMap::new(), MOST_BYTES);
    for (path, hash) in &contents.files {
        // A hidden file, such as `.git/config`, could make another program run something.
        if path.split('/').any(|name| name.starts_with('.') || rex_store::check_name(name).is_err()) {
            return Err(io::Error::other(format!("{path:?} is not a plain path within the project")));
        }
        let mut bytes = Vec::new();
        room -= pack.member(&format!("project/{path}"))?.take(room).read_to_end(&mut bytes)? as u64;
        if blake3::hash(&bytes).to_hex().as_str() != hash {
            return Err(io::Error::other(format!("{path:?} does not match its hash")));
        }
        files.insert(path.clone(), bytes);
    }
    if !files.contains_key(&contents.workflow) {
        return Err(io::Error::other("it lacks its workflow"));
    }
    Ok(ProjectFiles { workflow: contents.workflow.clone(), files })
}

/// Nothing of the user's is replaced. A folder that has these very files is taken as it is.
fn place(project: &ProjectFiles, folder: &Path) -> Result<()> {
    let is_there =
        |(path, bytes): (&String, &Vec<u8>)| fs::read(folder.join(path)).is_ok_and(|found| found == *bytes);
    if project.files.iter().all(is_there) {
        return Ok(());
    }
    if folder.symlink_metadata().is_ok()
        && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
    {
        let error = Error::rejected(format!("{} exists, and is not what the pack holds", folder.display()));
        return Err(error.hint("name a new folder with --into".to_owned()));
    }
    let cannot = format!("cannot write {}", folder.display());
    let parent = std::path::absolute(folder)?.with_file_name("");
    let partial = fs::create_dir_all(&parent).and_then(|()| {
        tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir_in(&parent)
    });
    let partial = partial.context(&cannot)?;
    project.write(partial.path())?;
    fs::rename(partial.path(), folder).context(&cannot)?;
    output::say(format_args!("wrote the project to {}", folder.display()));
    Ok(())
}
