//! Has each ecosystem's own installer put its packages in an image, inside a container.

pub mod apt;
mod conda;
mod pip;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rex_image::{Recipe, Versions};
use rex_job::{Context, Result, Status, layout};

use crate::bootstrap::Bootstrapped;
use crate::container::Task;
use crate::tree::{BUILD_TIME, Tree};
use crate::{Draft, Settings, Work};

/// Begins a line by which the script names its next step.
const STEP: &str = "rex-step: ";
/// How the installers begin the lines that name a package and no address.
const PROGRESS: [&str; 5] = ["Unpacking ", "Setting up ", "Collecting ", "Building wheel ", "Linking "];
/// Where the script leaves what rex is to read. It is removed from the image.
const REPORTS: &str = "/var/tmp/rex-build";
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// Whether a recipe asks for more than its own base has.
pub fn is_needed(recipe: &Recipe, base: &Draft) -> bool {
    !apt::packages(recipe, base).is_empty() || !recipe.conda.is_empty() || pip::is_needed(recipe)
}

impl Work<'_> {
    /// Installs all that a recipe asks for, in `base` or else in a new Debian, and notes it in `versions`.
    pub fn install(
        &self,
        recipe: &Recipe,
        mirror: Option<&str>,
        base: Option<Draft>,
        folder: &Path,
        versions: &mut Versions,
    ) -> Result<Draft> {
        let nothing = Draft::default();
        let micromamba = conda::find_installer(recipe, base.as_ref().unwrap_or(&nothing), self.settings)?;
        let (mut draft, needs_apt) = match base {
            Some(base) => (base, true),
            None => match self.bootstrap(recipe, &apt::packages_of_new_system(recipe), mirror)? {
                Bootstrapped::Installed(tree) => (Draft { tree, ..nothing }, false),
                Bootstrapped::Impossible(reason) => (self.dockers_base(reason)?, true),
            },
        };
        let packages = if needs_apt { apt::packages(recipe, &draft) } else { vec![] };
        let runs_setup = needs_apt && (recipe.image.is_none() || !packages.is_empty());
        if runs_setup || micromamba.is_some() || pip::is_needed(recipe) {
            draft.require("sh", "to install anything with")?;
            if !packages.is_empty() {
                let purpose = format!("to install {:.200} with: use Debian's own image", packages.join(", "));
                draft.require("apt-get", &purpose)?;
            }
            let suite = apt::suite(&draft.tree);
            let mirror = mirror.filter(|_| suite.is_some());
            let mut start = start_of_script(&draft, self.settings);
            let certificates = certificates(self.settings);
            let trusted = start.add_file("certificates.pem", certificates);
            start.export("SSL_CERT_FILE", &trusted);
            draft.tree = self.with_mirror(mirror, &suite.unwrap_or_default(), |sources, watch| {
                let mut task = start.clone();
                apt::add_step(&mut task, &packages, sources, &trusted, self.settings);
                if let Some(micromamba) = &micromamba {
                    conda::add_step(&mut task, recipe, micromamba, &trusted, self.settings);
                }
                pip::add_step(&mut task, recipe, &trusted, self.settings);
                if runs_setup {
                    task.script += &recipe.script();
                }
                task.script += "\nrm -rf /tmp/*\n";
                let show = self.progress_of_installers();
                self.run_in(&mut draft.tree, &task, folder, &|line| {
                    watch(line);
                    show(line);
                })
            })?;
        }
        let mut take_versions = || {
            versions.debian = apt::installed(&draft.tree)?;
            versions.conda = conda::take_installed(&mut draft)?;
            versions.pip = pip::installed(&draft.tree)?;
            draft.tree.remove(REPORTS)
        };
        take_versions().cannot("learn what was installed")?;
        Ok(draft)
    }

    /// Shows each step, and within a long one a package now and then.
    fn progress_of_installers(&self) -> impl Fn(&str) {
        let shown = Cell::new(Instant::now());
        move |line| {
            let is_due = shown.get().elapsed() > Duration::from_secs(5);
            if let Some(step) = line.strip_prefix(STEP) {
                self.say(step);
            } else if is_due && PROGRESS.iter().any(|start| line.starts_with(start)) {
                let line = line.split(['(', '/', '\r']).next().unwrap_or(line);
                self.say(line.trim_end().replace(char::is_control, " "));
            } else {
                return;
            }
            shown.set(Instant::now());
        }
    }
}

impl Draft {
    /// The folders of its own `PATH`, and then the usual ones that this lacks.
    fn search_path(&self) -> Vec<&str> {
        let mut folders =
            Vec::from_iter(self.variables.get("PATH").into_iter().flat_map(|path| path.split(':')));
        let usual = Vec::from_iter(layout::PATH.split(':').filter(|folder| !folders.contains(folder)));
        folders.extend(usual);
        folders
    }

    fn has_program(&self, name: &str) -> bool {
        self.search_path().iter().any(|folder| self.tree.has_file(Path::new(folder).join(name)))
    }

    fn require(&self, program: &str, purpose: &str) -> Result<()> {
        match self.has_program(program) {
            true => Ok(()),
            false => {
                Err(Status::InvalidInput.because(format!("the base image has no `{program}` {purpose}")))
            }
        }
    }
}

/// The image's own variables, and those that every installer reads.
fn start_of_script(draft: &Draft, settings: &Settings) -> Task {
    let mut task = Task::default();
    let is_shell_name = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !name.starts_with(|first: char| first.is_ascii_digit())
    };
    for (name, value) in draft.variables.iter().filter(|(name, _)| is_shell_name(name)) {
        task.export(name, value);
    }
    task.export("PATH", &draft.search_path().join(":"));
    task.export("HOME", layout::HOME);
    task.run(["umask", "022"]);
    task.run(["mkdir", "-p", layout::HOME, REPORTS]);
    for name in PROXY_VARIABLES {
        if let Some(value) = settings.proxy_variable(name) {
            task.export(name, value);
        }
    }
    task
}

/// Starts a step in a shell of its own, so that its settings reach no other installer. [`end_step`] ends it.
fn begin_step(task: &mut Task, name: &str) {
    task.run(["echo", &format!("{STEP}{name}")]);
    task.script += "(\n";
}

fn end_step(task: &mut Task) {
    task.script += ")\n";
}

/// Makes Python check its compiled files by their content, and not by times, which a build does not keep.
fn compile_python_alike(task: &mut Task) {
    task.export("SOURCE_DATE_EPOCH", &BUILD_TIME.to_string());
    task.export("PYTHONHASHSEED", "0");
}

/// Those that the host trusts, and those that the user has named to pip or conda.
fn certificates(settings: &Settings) -> String {
    let variables =
        ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"].map(|name| settings.variable(name).map(String::from));
    let named = [pip::configuration(settings).remove("cert"), conda::certificate_file(settings)];
    let mut all = rustls_native_certs::load_native_certs().certs;
    for file in variables.into_iter().chain(named).flatten().map(PathBuf::from) {
        all.extend(rustls_native_certs::load_certs_from_paths(Some(&file), None).certs);
    }
    all.sort_by(|one, other| one[..].cmp(&other[..]));
    all.dedup();
    let mut text = String::new();
    for certificate in all {
        let lines: Vec<_> = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
        text += &format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"));
    }
    text
}

fn report(tree: &Tree, name: &str) -> std::io::Result<String> {
    tree.text(Path::new(REPORTS).join(name))
}
