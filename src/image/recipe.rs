//! What goes into an image.

use std::fmt;
use std::path::PathBuf;

use rex_job::{Cause, Result, Status};
use serde::Serialize;

use crate::Versions;

/// dpkg options that keep a build quick and an image small. Licences stay.
pub const DPKG_OPTIONS: [&str; 6] = [
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-include=/usr/share/doc/*/copyright",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*/*",
    "path-exclude=/usr/share/man/*/*",
];

const NAME_PREFIX: &str = "recipe-";

/// Ends every build. A layer keeps whole seconds, and a font cache is valid only for the times that it saw.
const FINISH: &str = "
if command -v fc-cache > /dev/null; then
    find /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d @1000000000 {} + 2> /dev/null || true
    fc-cache --really-force --system-only
fi
rm -rf /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/log/*.log /var/log/apt
";

/// Debian 13 packages, files to add, and shell commands to run once as root.
/// The font cache of an image that has `fontconfig` is built without being asked for.
///
/// Its JSON names its image. A new field must be left out while it is empty, or every image would be built again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Recipe {
    /// Each is `NAME` or `NAME=VERSION`.
    pub packages: Vec<String>,
    /// Absolute paths and their text, written after the packages are installed.
    pub files: Vec<(String, String)>,
    /// Run by `sh -e` inside the image, after the files are written.
    pub setup: String,
    /// A ready-made image to start from, instead of Debian 13.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Each is `CHANNEL::NAME` or `NAME`, with any versions after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conda: Vec<String>,
    /// Requirements, as pip takes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pip: Vec<String>,
    /// That there must be a Python, and the versions that will do. An empty text allows any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// Where `image` starts from, if it is a relative path.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    /// What the project's lock says of it.
    #[serde(skip)]
    pub locked: Option<Versions>,
}

impl Recipe {
    pub fn of_packages(packages: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { packages: packages.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The `NAME` of an image that belongs to this recipe, whichever tools use it. No tool's name has a dash.
    pub fn image_name(&self) -> String {
        let digest = match (&self.locked, &self.folder) {
            (Some(locked), _) => rex_job::digest(&(self, locked)),
            (None, Some(folder)) => rex_job::digest(&(self, folder.to_string_lossy())),
            (None, None) => rex_job::digest(self),
        };
        format!("{NAME_PREFIX}{:.24}", digest.to_hex())
    }

    /// What a lock calls it, on any host.
    pub(crate) fn key(&self) -> String {
        format!("{:.24}", rex_job::digest(self).to_hex())
    }

    #[must_use]
    pub fn locked_to(&self, versions: &Versions) -> Self {
        Self { locked: Some(versions.clone()), ..self.clone() }
    }

    /// Whether the name of a ready-made image is that of an archive or a folder.
    pub fn is_path(image: &str) -> bool {
        let path = image.rsplit_once('#').map_or(image, |(path, _)| path);
        path.starts_with(['/', '.'])
            || [".tar", ".tar.gz", ".tgz", ".tar.zst"].iter().any(|end| path.ends_with(end))
    }

    /// The file or folder of its base, if that is one.
    pub fn archive(&self) -> Option<PathBuf> {
        let image = self.image.as_deref()?;
        Some(self.folder.as_ref()?.join(image.rsplit_once('#').map_or(image, |(path, _)| path)))
    }

    pub fn is_image_name(name: &str) -> bool {
        name.starts_with(NAME_PREFIX)
    }

    /// Refuses whatever an installer could take for an option, an address or a path.
    pub fn validate(&self) -> Result<()> {
        let refuse = |text: &str, kind: &str| Status::InvalidInput.because(format!("{text:?} is not {kind}"));
        if let Some(text) = self.packages.iter().find(|text| !is_package(text)) {
            return Err(refuse(text, "the name of a Debian package").caused_by(Cause::NotAPackage));
        }
        if let Some(text) = self.pip.iter().find(|text| !is_requirement(text)) {
            return Err(refuse(text, "the name of a PyPI package, with or without versions"));
        }
        if let Some(text) = self.conda.iter().find(|text| !is_conda_package(text)) {
            return Err(refuse(text, "the name of a conda package, with or without a channel and versions"));
        }
        match self.python.as_ref().filter(|versions| !is_made_of(versions, " .,*<>=!~")) {
            Some(text) => Err(refuse(text, "a range of versions")),
            None => Ok(()),
        }
    }

    /// Changes whenever the image that would be built does, apart from newer packages.
    pub(crate) fn digest(&self) -> String {
        rex_job::labelled_digest(&(self, FINISH, DPKG_OPTIONS))
    }

    /// All that is done after the packages are installed, for `sh -e`.
    pub fn script(&self) -> String {
        let write = |(path, text): &(String, String)| {
            let (path, text) = (quoted(path), quoted(text));
            format!("mkdir -p \"$(dirname {path})\"\nprintf %s {text} > {path}\n")
        };
        let files: String = self.files.iter().map(write).collect();
        format!("umask 022\n{files}sh -ec {}{FINISH}", quoted(&self.setup))
    }
}

/// What the image holds, for the user who is to trust it.
impl fmt::Display for Recipe {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.image.as_deref().unwrap_or("Debian 13"))?;
        let lists = [(&self.packages, ""), (&self.conda, " from conda"), (&self.pip, " from PyPI")];
        for (index, (list, source)) in lists.iter().filter(|(list, _)| !list.is_empty()).enumerate() {
            write!(formatter, "{} {}{source}", if index == 0 { " with" } else { ", and" }, list.join(" "))?;
        }
        Ok(())
    }
}

fn is_made_of(text: &str, others: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it))
}

/// A requirement of PEP 508 that names no address.
fn is_requirement(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric()) && is_made_of(text, " ._-,*+<>=!~[]();'\"")
}

fn is_conda_package(text: &str) -> bool {
    let (channel, package) = text.split_once("::").unwrap_or(("none", text));
    let begins_well =
        |part: &str| part.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_');
    begins_well(channel)
        && is_made_of(channel, "._-/")
        && begins_well(package)
        && is_made_of(package, "._-,*+<>=!~|")
}

/// `NAME` or `NAME=VERSION`, as Debian's policy spells them. apt would take a final dash to mean "remove".
pub(crate) fn is_package(text: &str) -> bool {
    let (name, version) = text.split_once('=').unwrap_or((text, "0"));
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'+' | b'-' | b'.'))
        && version.starts_with(|first: char| first.is_ascii_digit())
        && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.:~".contains(&byte))
        && !text.ends_with('-')
}

/// One word of a shell script.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
