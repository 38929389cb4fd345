//! The names of images, and what a name resolves to.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::environment;
use crate::error::{JobError, Result, Status};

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
    pub(crate) fn local_name(reference: &str) -> Option<&str> {
        reference.strip_prefix("rex-tool-")?.strip_suffix(":local")
    }

    /// The image of the tool `name`: the one in its [`variable`](Self::variable), or else its local one.
    pub fn of_tool(name: &str) -> Result<Self> {
        Self::for_tool(name, &Self::variable(name), &Self::local(name).reference)
    }

    /// Refuses a `NAME` that not every engine would take.
    pub fn check_name(name: &str) -> Result<()> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'));
        if name.len() <= 100 && name.split(['-', '_']).all(is_word) {
            return Ok(());
        }
        Err(Status::InvalidInput
            .because(format!("{name:?} cannot name an image"))
            .hint("use lower-case letters and digits, in words joined by `_` or `-`"))
    }

    /// The variable that replaces the image of the tool `name`.
    pub fn variable(name: &str) -> String {
        format!("REX_TOOL_{}_IMAGE", name.to_ascii_uppercase().replace('-', "_"))
    }

    /// The full ID in the environment variable `variable`, or else `default`.
    pub fn for_tool(name: &str, variable: &str, default: &str) -> Result<Self> {
        let reference = match environment::variable(variable) {
            Some(value) => value.to_string_lossy().parse::<ImageId>().map(String::from).map_err(|error| {
                JobError { message: format!("{variable} is not a full image ID"), ..error }
            })?,
            None => default.into(),
        };
        Ok(Self::new(name, reference, OciPlatform::native_linux()))
    }
}

/// `sha256:` and 64 lower-case hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ImageId(String);

impl ImageId {
    pub(crate) fn from_digest(hasher: Sha256) -> Self {
        Self(format!("sha256:{:x}", hasher.finalize()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }
}

impl FromStr for ImageId {
    type Err = JobError;

    fn from_str(text: &str) -> Result<Self> {
        let is_digest =
            |hex: &str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        if text.strip_prefix("sha256:").is_some_and(is_digest) {
            return Ok(Self(text.into()));
        }
        let name = if is_image_name(text) { text } else { "IMAGE" };
        Err(Status::InvalidInput
            .because("an image ID is `sha256:` and 64 lower-case hexadecimal digits")
            .hint(format!(
                "find the ID with `docker image inspect --format '{{{{.Id}}}}' {name}` or `rex image list`"
            )))
    }
}

/// Whether `text` is safe to give to an engine, or to show, as the name of an image.
pub(crate) fn is_image_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:/@".contains(&byte))
}

impl TryFrom<String> for ImageId {
    type Error = JobError;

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
    type Err = JobError;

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResolvedImage {
    pub id: ImageId,
    pub platform: OciPlatform,
    /// The digests of the layers. Unlike the ID, they are the same in every engine and on every host.
    pub layers: Vec<ImageId>,
}
