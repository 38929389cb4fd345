//! Packages from PyPI, or from the index that the user's own pip would ask.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use rex_image::{Package, Recipe};
use serde_json::Value;

use super::{REPORTS, begin_step, compile_python_alike, end_step, report};
use crate::Settings;
use crate::container::Task;
use crate::tree::Tree;

/// The settings of pip's that say where packages come from and how.
const FOLLOWED: [&str; 11] = [
    "cert",
    "client-cert",
    "default-timeout",
    "extra-index-url",
    "find-links",
    "index-url",
    "no-index",
    "proxy",
    "retries",
    "timeout",
    "trusted-host",
];

const CHECK_VERSION: &str = "\
import platform, sys
from pip._vendor.packaging.specifiers import SpecifierSet
if not SpecifierSet(sys.argv[1]).contains(platform.python_version(), prereleases=True):
    sys.exit(f'requires-python is {sys.argv[1]}, and the image has Python {platform.python_version()}')";

/// pip also judges `requires-python`.
pub fn is_needed(recipe: &Recipe) -> bool {
    !recipe.pip.is_empty() || recipe.python.as_ref().is_some_and(|versions| !versions.is_empty())
}

pub fn add_step(task: &mut Task, recipe: &Recipe, trusted: &str, settings: &Settings) {
    if !is_needed(recipe) {
        return;
    }
    begin_step(task, "installing packages with pip");
    compile_python_alike(task);
    if let Some(versions) = &recipe.python {
        task.run(["python3", "-B", "-c", CHECK_VERSION, versions]);
    }
    for (name, value) in configuration(settings) {
        let words: Vec<_> = value.split_whitespace().map(|word| as_seen_inside(task, word)).collect();
        task.export(&variable_of(&name), &words.join(" "));
    }
    task.export("PIP_CERT", trusted);
    // These are variables, since an older pip would refuse them as options.
    task.export("PIP_BREAK_SYSTEM_PACKAGES", "1");
    task.export("PIP_ROOT_USER_ACTION", "ignore");
    task.export("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    let wanted = match &recipe.locked {
        Some(locked) => {
            let line = |(name, Package { version, sha256 }): (&String, &Package)| {
                format!("{name}=={version} --hash=sha256:{sha256}\n")
            };
            let file = task.add_file("requirements.txt", locked.pip.iter().map(line).collect::<String>());
            ["--no-deps", "--require-hashes", "--requirement", &file].map(String::from).into()
        }
        None => recipe.pip.clone(),
    };
    if !recipe.pip.is_empty() {
        let report = format!("--report={REPORTS}/pip.json");
        let install = ["python3", "-B", "-m", "pip", "install", "--no-input", "--no-cache-dir", &report];
        task.run(install.into_iter().chain(wanted.iter().map(String::as_str)));
    }
    end_step(task);
}

/// A setting may name a folder of wheels, a local index or a key, which the container then has to see.
fn as_seen_inside(task: &mut Task, word: &str) -> String {
    let (scheme, path) = word.strip_prefix("file://").map_or(("", word), |path| ("file://", path));
    match path.starts_with('/') && PathBuf::from(path).exists() {
        true => format!("{scheme}{}", task.share(path.into())),
        false => word.into(),
    }
}

fn variable_of(name: &str) -> String {
    format!("PIP_{}", name.to_ascii_uppercase().replace('-', "_"))
}

/// The user's settings, in pip's own order: each file outranks those before it, and variables outrank all.
pub fn configuration(settings: &Settings) -> BTreeMap<String, String> {
    let chosen = settings.variable("PIP_CONFIG_FILE").map(PathBuf::from);
    let files = match chosen.as_ref().is_some_and(|file| file.as_os_str() == "/dev/null") {
        true => vec![],
        false => vec![
            Some("/etc/xdg/pip/pip.conf".into()),
            Some("/etc/pip.conf".into()),
            settings.in_home(".pip/pip.conf"),
            settings.in_config("pip/pip.conf"),
            chosen,
        ],
    };
    let texts: Vec<_> =
        files.into_iter().flatten().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    let mut values = BTreeMap::new();
    for section in ["global", "install"] {
        texts.iter().for_each(|text| values.extend(section_of(text, section)));
    }
    let followed = |name: &str| {
        let value = settings.variable(&variable_of(name)).or(values.get(name).map(String::as_str))?;
        Some((name.to_owned(), value.trim().to_owned()))
    };
    FOLLOWED.into_iter().filter_map(followed).collect()
}

/// One section of an INI file, in which an indented line goes on with the value before it.
fn section_of(text: &str, wanted: &str) -> Vec<(String, String)> {
    let mut values: Vec<(String, String)> = Vec::new();
    let (mut section, mut key_indent) = ("", None);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = content.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (section, key_indent) = (name, None);
        } else if section != wanted {
            continue;
        } else if let Some((_, value)) =
            values.last_mut().filter(|_| key_indent.is_some_and(|key| indent > key))
        {
            *value += &format!(" {content}");
        } else if let Some((name, value)) = content.split_once(['=', ':']) {
            values.push((name.trim().to_ascii_lowercase().replace('_', "-"), value.into()));
            key_indent = Some(indent);
        }
    }
    values
}

/// What pip says that it installed. The addresses are left out, since they name a mirror and may hold a login.
pub fn installed(tree: &Tree) -> io::Result<BTreeMap<String, Package>> {
    let text = report(tree, "pip.json")?;
    let report: Value = if text.is_empty() { Value::Null } else { serde_json::from_str(&text)? };
    let package = |item: &Value| {
        let archive = &item["download_info"]["archive_info"];
        let sha256 = archive["hashes"]["sha256"]
            .as_str()
            .or_else(|| archive["hash"].as_str()?.strip_prefix("sha256="))?;
        let (name, version) = (item["metadata"]["name"].as_str()?, item["metadata"]["version"].as_str()?);
        Some((name.to_ascii_lowercase(), Package { version: version.into(), sha256: sha256.into() }))
    };
    let packages: Option<_> = report["install"].as_array().into_iter().flatten().map(package).collect();
    packages
        .ok_or_else(|| io::Error::other("pip gave no SHA-256 for a package; use an image with a newer pip"))
}
