//! The names of images, and what a name resolves to.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Cause, JobFailure, Result, Status};

/// The image that a tool asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OciImage {
    /// The tool's name, for messages. Empty for a job that belongs to no tool.
    pub name: String,
    /// A full image ID, or a name with the tag `local`.
    pub reference: String,
    pub platform: OciPlatform,
}

impl OciImage {
    pub fn new(name: impl Into<String>, reference: impl Into<String>, platform: OciPlatform) -> Self {
        Self { name: name.into(), reference: reference.into(), platform }
    }

    /// The image that `rex image build NAME` makes.
    pub fn local(name: &str) -> Self {
        Self::new(name, format!("rex-tool-{name}:local"), OciPlatform::native_linux())
    }

    /// The `NAME` in a reference such as [`local`](Self::local) makes.
    pub fn local_name(reference: &str) -> Option<&str> {
        reference.strip_prefix("rex-tool-")?.strip_suffix(":local")
    }

    /// Refuses a `NAME` that not every engine would take.
    pub fn check_name(name: &str) -> Result<()> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'));
        if name.len() <= 100 && name.split(['-', '_']).all(is_word) {
            return Ok(());
        }
        let failure = Status::InvalidInput.because(format!("{name:?} cannot name an image"));
        Err(failure.caused_by(Cause::NotAnImageName))
    }

    /// Refuses abbreviated IDs, registry references and every mutable tag but `local`.
    pub fn check_reference(&self) -> Result<()> {
        let is_local = self.reference.strip_suffix(":local").is_some_and(|name| !name.contains(['/', '@']));
        if is_local && is_image_name(&self.reference) {
            return Ok(());
        }
        self.reference.parse::<ImageId>().map(drop)
    }
}

/// `sha256:` and 64 lower-case hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ImageId(String);

impl ImageId {
    pub fn from_digest(sha256: [u8; 32]) -> Self {
        Self(sha256.iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }
}

impl FromStr for ImageId {
    type Err = JobFailure;

    fn from_str(text: &str) -> Result<Self> {
        let is_digest =
            |hex: &str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        if text.strip_prefix("sha256:").is_some_and(is_digest) {
            return Ok(Self(text.into()));
        }
        let failure =
            Status::InvalidInput.because("an image ID is `sha256:` and 64 lower-case hexadecimal digits");
        Err(failure.caused_by(Cause::NotAnImageId(is_image_name(text).then(|| text.into()))))
    }
}

/// Whether `text` is safe to give to an engine, or to show, as the name of an image.
pub fn is_image_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:/@".contains(&byte))
}

impl TryFrom<String> for ImageId {
    type Error = JobFailure;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<ImageId> for String {
    fn from(id: ImageId) -> Self {
        id.0
    }
}

impl fmt::Display for ImageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OciPlatform {
    #[serde(rename = "linux/amd64")]
    LinuxAmd64,
    #[serde(rename = "linux/arm64")]
    LinuxArm64,
}

impl OciPlatform {
    pub fn native_linux() -> Self {
        if cfg!(target_arch = "aarch64") { Self::LinuxArm64 } else { Self::LinuxAmd64 }
    }

    pub fn architecture(self) -> &'static str {
        match self {
            Self::LinuxAmd64 => "amd64",
            Self::LinuxArm64 => "arm64",
        }
    }
}

impl FromStr for OciPlatform {
    type Err = JobFailure;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::LinuxAmd64, Self::LinuxArm64].into_iter().find(|known| known.to_string() == text);
        known.ok_or_else(|| Status::InvalidInput.because("the platform is linux/amd64 or linux/arm64"))
    }
}

impl fmt::Display for OciPlatform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "linux/{}", self.architecture())
    }
}

/// An image that a provider holds and that can run jobs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResolvedImage {
    pub id: ImageId,
    pub platform: OciPlatform,
    /// The digests of the layers. Unlike the ID, they are the same in every engine and on every host.
    pub layers: Vec<ImageId>,
    /// What its programs find in their environment, such as its own `PATH`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}
