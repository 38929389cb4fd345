//! What an engine knows of an image, and whether jobs may run in it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use super::{ImageId, OciImage, OciPlatform, ResolvedImage};
use crate::error::{JobError, Result, Status};
use crate::plan::WORKER_PROTOCOL;
use crate::provider::ProviderKind;

pub const PROTOCOL_LABEL: &str = "org.rex.worker.protocol";
/// The `NAME` of `rex-tool-NAME:local`, which the image's digest thereby covers.
pub const NAME_LABEL: &str = "org.rex.image.name";
/// The digest of the recipe that the image was built from.
pub const RECIPE_LABEL: &str = "org.rex.image.recipe";
/// Marks an image that a user shaped, which `rex setup` leaves alone.
pub const CUSTOM_LABEL: &str = "org.rex.image.custom";

/// The fields of `docker image inspect` that matter here.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ImageFacts {
    pub id: ImageId,
    pub os: String,
    pub architecture: String,
    pub repo_tags: Option<Vec<String>>,
    #[serde(default)]
    pub size: u64,
    pub config: Option<Settings>,
    #[serde(rename = "RootFS")]
    pub root: Root,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Settings {
    labels: Option<BTreeMap<String, String>>,
    volumes: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Root {
    #[serde(default, alias = "diff_ids")]
    pub layers: Vec<ImageId>,
}

impl ImageFacts {
    /// The facts in an OCI image configuration, whose digest is the image's ID.
    pub fn from_config(json: &[u8], size: u64) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            os: String,
            architecture: String,
            config: Option<Settings>,
            rootfs: Root,
        }
        let Config { os, architecture, config, rootfs } = serde_json::from_slice(json)?;
        let id = ImageId::from_digest(Sha256::new_with_prefix(json));
        Ok(Self { id, os, architecture, repo_tags: None, size, config, root: rootfs })
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.as_ref()?.labels.as_ref()?.get(name).map(String::as_str)
    }

    /// Refuses an image that is not the one asked for, or that cannot run jobs.
    pub fn accept(&self, wanted: &OciImage) -> Result<ResolvedImage> {
        let volumes = self.config.as_ref().and_then(|config| config.volumes.as_ref());
        let adopt = || {
            let name = if wanted.name.is_empty() { "NAME" } else { &wanted.name };
            format!("make a copy that rex can use with `rex image build {name} --from {}`", wanted.reference)
        };
        if wanted.reference.parse().is_ok_and(|id: ImageId| id != self.id) {
            Err(wanted.missing())
        } else if self.os != "linux" || self.architecture != wanted.platform.architecture() {
            Err(wanted.unavailable(format!("is not for {}", wanted.platform)))
        } else if wanted.platform != OciPlatform::native_linux() {
            Err(wanted.unavailable(format!("is for {}, which this host cannot run", wanted.platform)))
        } else if self.label(PROTOCOL_LABEL) != Some(WORKER_PROTOCOL) {
            Err(wanted
                .unavailable(format!("lacks the label {PROTOCOL_LABEL}={WORKER_PROTOCOL}"))
                .hint(adopt()))
        } else if volumes.is_some_and(|volumes| !volumes.is_empty()) {
            Err(wanted.unavailable("declares volumes, which would be writable").hint(adopt()))
        } else {
            Ok(ResolvedImage {
                id: self.id.clone(),
                platform: wanted.platform,
                layers: self.root.layers.clone(),
            })
        }
    }
}

impl OciImage {
    fn unavailable(&self, fault: impl AsRef<str>) -> JobError {
        let hint = match Self::local_name(&self.reference) {
            Some(name) => {
                format!("build it with `rex setup {name}`, or load it with `rex image import FILE`")
            }
            None => "`rex image list` shows the images that are here".into(),
        };
        Status::RuntimeImageUnavailable
            .because(format!("the image {} {}", self.reference, fault.as_ref()))
            .hint(hint)
    }

    /// Whether `error` says that this image is absent, as opposed to unfit.
    pub fn is_missing(&self, error: &JobError) -> bool {
        error.message.starts_with(&self.missing().message)
    }

    fn missing(&self) -> JobError {
        self.unavailable("is not on this host")
    }

    /// Docker may well have the image, and a command that did not name runc would then do nothing.
    pub(crate) fn missing_from(&self, provider: ProviderKind) -> JobError {
        let mut error = self.missing();
        if provider == ProviderKind::Runc {
            error.message += " for runc";
            error
                .hint
                .iter_mut()
                .for_each(|hint| *hint += "; if Docker runs here too, add `--provider runc`");
        }
        error
    }

    /// Refuses abbreviated IDs, registry references and every mutable tag but `local`.
    pub(crate) fn check_reference(&self) -> Result<()> {
        let is_local = self.reference.strip_suffix(":local").is_some_and(|name| !name.contains(['/', '@']));
        if is_local && super::reference::is_image_name(&self.reference) {
            return Ok(());
        }
        self.reference.parse::<ImageId>().map(drop)
    }
}
