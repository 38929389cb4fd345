//! What goes into an image.

use std::fmt;

use rex_job::{Cause, Result, Status};
use serde::Serialize;

use crate::rootfs::DPKG_OPTIONS;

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
}

impl Recipe {
    pub fn of_packages(packages: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { packages: packages.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The `NAME` of an image that belongs to this recipe, whichever tools use it. No tool's name has a dash.
    pub fn image_name(&self) -> String {
        format!("{NAME_PREFIX}{:.24}", rex_job::digest(self).to_hex())
    }

    pub fn is_image_name(name: &str) -> bool {
        name.starts_with(NAME_PREFIX)
    }

    pub fn validate(&self) -> Result<()> {
        self.packages.iter().find(|name| !is_package(name)).map_or(Ok(()), |name| {
            let error = Status::InvalidInput.because(format!("{name:?} is not the name of a Debian package"));
            Err(error.caused_by(Cause::NotAPackage))
        })
    }

    /// Changes whenever the image that would be built does, apart from newer packages.
    pub(crate) fn digest(&self) -> String {
        rex_job::labelled_digest(&(self, FINISH, DPKG_OPTIONS))
    }

    /// All that is done after the packages are installed, for `sh -e`.
    pub(crate) fn script(&self) -> String {
        let write = |(path, text): &(String, String)| {
            let (path, text) = (quoted(path), quoted(text));
            format!("mkdir -p \"$(dirname {path})\"\nprintf %s {text} > {path}\n")
        };
        let files: String = self.files.iter().map(write).collect();
        format!("umask 022\n{files}sh -ec {}{FINISH}", quoted(&self.setup))
    }

    /// The whole build, in an image that has apt. `sources`, if there are any, replace its package sources.
    pub(crate) fn install_script(&self, sources: &[String]) -> String {
        let source = (!sources.is_empty()).then(|| {
            let lines = quoted(&sources.join("\n"));
            format!("rm -f /etc/apt/sources.list.d/*; printf '%s\\n' {lines} > /etc/apt/sources.list")
        });
        format!(
            "{}
export DEBIAN_FRONTEND=noninteractive PATH=/usr/sbin:/usr/bin:/sbin:/bin
apt-get update --error-on=any
apt-get install --yes --no-install-recommends {} {}
apt-get clean
rm -rf /var/lib/apt/lists/*
{}",
            source.unwrap_or_default(),
            DPKG_OPTIONS.map(|option| quoted(&format!("-oDpkg::Options::=--{option}"))).join(" "),
            self.packages.join(" "),
            self.script(),
        )
    }
}

/// What the image holds, for the user who is to trust it.
impl fmt::Display for Recipe {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.packages[..] {
            [] => write!(formatter, "Debian 13"),
            packages => write!(formatter, "Debian 13 with {}", packages.join(" ")),
        }
    }
}

/// `NAME` or `NAME=VERSION`, as Debian's policy spells them. apt would take a final dash to mean "remove".
fn is_package(text: &str) -> bool {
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
