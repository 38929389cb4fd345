//! Runs a script as root in an image, with the host's network, and keeps the files that it leaves.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rex_image::{DockerImages, ImageStore, LongCommand, Section, docker};
use rex_job::{Cause, Context, Result, Status, layout, shell_word};
use rex_sandbox::{BuildContainer, remove_tree};

use crate::Work;
use crate::tree::Tree;

const SCRIPT: &str = "build.sh";
const INSTALL: &str = "install the packages";

/// A script, and the files that it finds in the bundle. They may hold logins, and are no part of the image.
#[derive(Clone, Default)]
pub struct Task {
    pub script: String,
    files: Vec<(String, Vec<u8>)>,
    /// Files and folders of the host's, each named by its place here.
    shared: Vec<PathBuf>,
}

impl Task {
    /// Adds a command, whose words are taken as they are.
    pub fn run(&mut self, words: impl IntoIterator<Item: AsRef<str>>) {
        let words: Vec<_> = words.into_iter().map(|word| shell_word(word.as_ref())).collect();
        self.script += &(words.join(" ") + "\n");
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.run(["export", &format!("{name}={value}")]);
    }

    /// Gives the file's path in the container.
    pub fn add_file(&mut self, name: &str, content: impl Into<Vec<u8>>) -> String {
        self.files.push((name.into(), content.into()));
        format!("{}/{name}", layout::BUNDLE)
    }

    /// Lets the script read a file or folder of the host's, and gives its path in the container.
    pub fn share(&mut self, path: PathBuf) -> String {
        self.shared.push(path);
        format!("{}/{}", layout::BUNDLE, self.shared.len() - 1)
    }

    fn write_bundle(&self, bundle: &Path) -> io::Result<()> {
        fs::create_dir(bundle)?;
        // The folder above is private. Docker's root may be another user than the host's.
        fs::set_permissions(bundle, Permissions::from_mode(0o755))?;
        let script = (SCRIPT.to_owned(), self.script.clone().into_bytes());
        self.files
            .iter()
            .chain([&script])
            .try_for_each(|(name, content)| fs::write(bundle.join(name), content))
    }
}

/// Whatever an engine puts in the environment, the script starts with none.
fn shell_command() -> [String; 3] {
    let script = format!("exec /usr/bin/env -i /bin/sh -e {}/{SCRIPT}", layout::BUNDLE);
    ["/bin/sh".into(), "-c".into(), script]
}

impl Work<'_> {
    /// The result may refer to files in `folder`, which is private.
    pub fn run_in(
        &self,
        base: &mut Tree,
        task: &Task,
        folder: &Path,
        on_line: &dyn Fn(&str),
    ) -> Result<Tree> {
        let folder = folder.join("container");
        let bundle = folder.join("bundle");
        let prepared = remove_tree(&folder).and_then(|()| fs::create_dir(&folder));
        prepared.and_then(|()| task.write_bundle(&bundle)).cannot("prepare the build")?;
        let run = |command| {
            let install = LongCommand { on_line: Some(on_line), ..LongCommand::default() };
            install.run(command, INSTALL, self.images.cancel).map_err(|mut failure| {
                if failure.status != Status::Cancelled {
                    failure.message = format!("cannot {INSTALL}");
                }
                failure.caused_by(Cause::PackagesFailed)
            })
        };
        if !self.images.store.is_unpacked() {
            return self.with_docker_container(self.layer_of(base)?, |name| {
                let copy = |from: &Path, to: String| {
                    let mut copy = docker::command(["cp", "--follow-link"]);
                    copy.arg(from).arg(format!("{name}:{to}"));
                    LongCommand::default().run(copy, "prepare the build", self.images.cancel)
                };
                copy(&bundle, "/".into())?;
                for (index, path) in task.shared.iter().enumerate() {
                    copy(path, format!("{}/{index}", layout::BUNDLE))?;
                }
                run(docker::command(["start", "--attach", name]))?;
                let layer = self.images.unpacked.temporary_file()?;
                let export = LongCommand { stdout: Some(&layer), ..LongCommand::default() };
                export.run(
                    docker::command(["export", name]),
                    "copy the image's files",
                    self.images.cancel,
                )?;
                self.tree_of(layer)
            });
        }
        for file in ["/etc/hosts", "/etc/resolv.conf"] {
            base.put(file, fs::read(file).unwrap_or_default()).cannot("prepare the build")?;
        }
        let container = BuildContainer {
            root: folder.join("root"),
            scratch: folder.join("scratch"),
            bundle,
            shared: task.shared.clone(),
            command: shell_command().into(),
        };
        let layer = Section::whole(self.layer_of(base)?, self.images.cancel);
        layer.and_then(|layer| rex_image::unpack(&layer, &container.root)).cannot("unpack the base image")?;
        run(container.prepare(&self.settings.worker)?)?;
        Tree::of_folder(&container.root).cannot("read the image's files")
    }

    fn with_docker_container<T>(&self, mut layer: File, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let name = format!("rex-build-{}", rex_process::random_name().cannot("name a container")?);
        layer.rewind().cannot("prepare the build")?;
        let import = LongCommand { stdin: Some(&layer), ..LongCommand::default() };
        import.run(docker::command(["import", "-", &name]), "load the base image", self.images.cancel)?;
        // The host's network, so that an installer reaches what the host reaches, a mirror on loopback included.
        let mut create =
            docker::command(["create", "--pull=never", "--network=host", "--name", &name, &name]);
        let result = match docker::ask(create.args(shell_command()), Duration::from_secs(300)) {
            Ok(answer) if answer.succeeded => work(&name),
            Ok(answer) => Err(Status::BackendUnavailable
                .because("Docker refused the base image")
                .quoting(&answer.stderr)),
            Err(failure) => Err(failure),
        };
        if !docker::remove_container(&name) {
            let failure = Status::CleanupFailed.because("a container was left behind");
            return Err(failure.caused_by(Cause::BuildContainerLeft(name)));
        }
        // It is tidied up after a signal too.
        let removed = DockerImages.remove(&name, &rex_job::Cancel::default());
        result.and_then(|value| removed.map(|()| value))
    }
}
