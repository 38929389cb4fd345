//! conda packages, by micromamba.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use rex_image::{Package, Recipe};
use rex_job::{Cause, Result, Status, shell_word};
use serde::Deserialize;

use super::{REPORTS, begin_step, compile_python_alike, end_step, pip, report};
use crate::container::Task;
use crate::{Draft, Settings};

/// Not `/opt/conda`, which a base may have filled.
const PREFIX: &str = "/opt/rex-conda";

/// Runs the packages' activation scripts, which set such variables as `JAVA_HOME`, and prints the environment.
const ACTIVATE: &str = r#"for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    if [ -e "$script" ]; then . "$script" >&2; fi
done
exec env -0"#;

pub enum Micromamba {
    InImage,
    OnHost(PathBuf),
}

/// `None` if the recipe needs none. The host's is only ever run inside the container.
pub fn find_installer(recipe: &Recipe, base: &Draft, settings: &Settings) -> Result<Option<Micromamba>> {
    if recipe.conda.is_empty() {
        return Ok(None);
    }
    if base.has_program("micromamba") {
        return Ok(Some(Micromamba::InImage));
    }
    let named = settings.variable("MAMBA_EXE").map(PathBuf::from).filter(|file| file.ends_with("micromamba"));
    let on_path =
        std::env::split_paths(settings.variable("PATH").unwrap_or_default()).map(|it| it.join("micromamba"));
    let found =
        named.into_iter().chain(on_path).find_map(|file| file.canonicalize().ok().filter(|it| it.is_file()));
    found.map(|file| Some(Micromamba::OnHost(file))).ok_or_else(|| {
        let failure = Status::BackendUnavailable
            .because("conda packages are installed by micromamba, which is missing");
        failure.caused_by(Cause::NoMicromamba)
    })
}

pub fn add_step(
    task: &mut Task,
    recipe: &Recipe,
    micromamba: &Micromamba,
    trusted: &str,
    settings: &Settings,
) {
    let program = match micromamba {
        Micromamba::InImage => "micromamba".into(),
        Micromamba::OnHost(file) => task.share(file.clone()),
    };
    let mut command: Vec<String> =
        [&program, "create", "--yes", "--prefix", PREFIX, "--override-channels"].map(Into::into).into();
    // The user's own settings must not choose versions, or link to files that the image will lack.
    command.extend(["--no-pin", "--no-always-softlink"].map(Into::into));
    command.extend(["--root-prefix=/tmp/mamba".into(), format!("--ssl-verify={trusted}")]);
    command.extend(channels(recipe).iter().map(|channel| format!("--channel={channel}")));
    command.extend(specifications(recipe));
    for (index, text) in configurations(settings).into_iter().enumerate() {
        // micromamba passes over, in silence, a file whose name it does not take for YAML.
        command.push(format!("--rc-file={}", task.add_file(&format!("condarc-{index}.yaml"), text)));
    }

    begin_step(task, "installing conda packages");
    compile_python_alike(task);
    // micromamba reads only its own form.
    if let Some(alias) = settings.variable("MAMBA_CHANNEL_ALIAS").or(settings.variable("CONDA_CHANNEL_ALIAS"))
    {
        task.export("MAMBA_CHANNEL_ALIAS", alias);
    }
    task.export("CONDA_PKGS_DIRS", "/tmp/mamba/pkgs");
    // The host's driver is not in any job's container, so it must not choose the builds.
    task.export("CONDA_OVERRIDE_CUDA", "");
    task.run(command);
    end_step(task);
    task.script += &format!(
        "export PATH={PREFIX}/bin:$PATH\n\
         env -i PATH=\"$PATH\" CONDA_PREFIX={PREFIX} \"$(command -v bash || command -v sh)\" -c {} > {REPORTS}/variables\n",
        shell_word(ACTIVATE),
    );
}

/// conda-forge comes first. Bioconda's packages are built on it.
fn channels(recipe: &Recipe) -> Vec<&str> {
    let mut named: BTreeSet<_> = recipe.conda.iter().filter_map(|it| Some(it.split_once("::")?.0)).collect();
    let has_forge = named.remove("conda-forge") || named.contains("bioconda");
    has_forge.then_some("conda-forge").into_iter().chain(named).collect()
}

fn specifications(recipe: &Recipe) -> Vec<String> {
    if let Some(locked) = &recipe.locked {
        return locked.conda.iter().map(|(name, package)| format!("{name}={}", package.version)).collect();
    }
    let python = recipe.python.iter().map(|versions| format!("python{}", versions.replace(' ', "")));
    let pip = pip::is_needed(recipe).then(|| "pip".to_owned());
    recipe.conda.iter().cloned().chain(python).chain(pip).collect()
}

/// The text of the user's configuration files, the one that outranks the others first.
fn configurations(settings: &Settings) -> Vec<String> {
    let named = ["MAMBARC", "CONDARC"].map(|name| settings.variable(name).map(PathBuf::from));
    let at_home =
        [".mambarc", ".condarc", ".conda/.condarc", ".conda/condarc"].map(|name| settings.in_home(name));
    let others = [
        settings.in_config("conda/condarc"),
        Some("/etc/conda/.condarc".into()),
        Some("/etc/conda/condarc".into()),
    ];
    let files = named.into_iter().chain(at_home).chain(others).flatten();
    files.filter_map(|file| std::fs::read_to_string(file).ok()).collect()
}

/// What `ssl_verify` is set to, which may be a path.
pub fn certificate_file(settings: &Settings) -> Option<String> {
    let in_text = |text: &String| {
        let value = text.lines().find_map(|line| line.strip_prefix("ssl_verify:"))?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let variable = settings.variable("MAMBA_SSL_VERIFY").or(settings.variable("CONDA_SSL_VERIFY"));
    variable.map(Into::into).or_else(|| configurations(settings).iter().find_map(in_text))
}

/// Reads what was installed, and gives the image the variables of the active environment.
/// conda's own records go, since they hold times and the mirror's address.
pub fn take_installed(draft: &mut Draft) -> io::Result<BTreeMap<String, Package>> {
    #[derive(Deserialize)]
    struct Record {
        name: String,
        version: String,
        build: String,
        #[serde(default)]
        sha256: String,
    }
    let mut packages = BTreeMap::new();
    for path in draft.tree.contents(&format!("{PREFIX}/conda-meta")) {
        if path.extension().is_some_and(|extension| extension == "json") {
            let Record { name, version, build, sha256 } = serde_json::from_str(&draft.tree.text(&path)?)?;
            packages.insert(name, Package { version: format!("{version}={build}"), sha256 });
        }
        draft.tree.remove(path)?;
    }
    let variables = report(&draft.tree, "variables")?;
    let set = variables.split('\0').filter_map(|pair| pair.split_once('='));
    let set = set.filter(|(name, _)| !matches!(*name, "_" | "PWD" | "OLDPWD" | "SHLVL"));
    draft.variables.extend(set.map(|(name, value)| (name.to_owned(), value.to_owned())));
    Ok(packages)
}
