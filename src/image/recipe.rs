//! What goes into an image.

use rex_job::{Cause, Result, Status};
use serde::Serialize;

use crate::rootfs::DPKG_OPTIONS;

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
/// `Recipe::new(&["imagemagick"]).files(&[("/etc/ImageMagick-7/policy.xml", POLICY)])`
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Recipe<'a> {
    pub packages: &'a [&'a str],
    /// Absolute paths and their text, written after the packages are installed.
    pub files: &'a [(&'a str, &'a str)],
    /// Run by `sh -e` inside the image, after the files are written.
    pub setup: &'a str,
}

impl<'a> Recipe<'a> {
    pub const fn new(packages: &'a [&'a str]) -> Self {
        Self { packages, files: &[], setup: "" }
    }

    #[must_use]
    pub const fn files(self, files: &'a [(&'a str, &'a str)]) -> Self {
        Self { files, ..self }
    }

    #[must_use]
    pub const fn setup(self, setup: &'a str) -> Self {
        Self { setup, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_package = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && !name.ends_with('-')
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'+' | b'-' | b'.'))
        };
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
        let write = |(path, text): &(&str, &str)| {
            let (path, text) = (quoted(path), quoted(text));
            format!("mkdir -p \"$(dirname {path})\"\nprintf %s {text} > {path}\n")
        };
        let files: String = self.files.iter().map(write).collect();
        format!("umask 022\n{files}sh -ec {}{FINISH}", quoted(self.setup))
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

/// One word of a shell script.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
