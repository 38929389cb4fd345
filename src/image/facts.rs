//! What an engine knows of an image, and whether jobs may run in it.

use std::collections::BTreeMap;

use rex_job::layout::WORKER_PROTOCOL;
use rex_job::{Cause, ImageId, OciImage, OciPlatform, ResolvedImage, Result, Status};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

pub const PROTOCOL_LABEL: &str = "org.rex.worker.protocol";
/// The `NAME` of `rex-tool-NAME:local`, which the image's digest thereby covers.
pub const NAME_LABEL: &str = "org.rex.image.name";
/// The digest of the recipe that the image was built from.
pub const RECIPE_LABEL: &str = "org.rex.image.recipe";
/// Marks an image that a user shaped, which `rex setup` leaves alone.
pub const CUSTOM_LABEL: &str = "org.rex.image.custom";
/// The variables that jobs get, as a JSON object. An image's `Env` is not used, since every engine adds to that.
pub const VARIABLES_LABEL: &str = "org.rex.image.variables";
/// What a recipe's image holds, as in a lock.
pub const VERSIONS_LABEL: &str = "org.rex.image.versions";

/// The variables that describe a job's own container, whatever its image says.
const NOT_KEPT: [&str; 3] = ["HOME", "HOSTNAME", "TMPDIR"];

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
    env: Option<Vec<String>>,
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
        let id = ImageId::from_digest(Sha256::digest(json).into());
        Ok(Self { id, os, architecture, repo_tags: None, size, config, root: rootfs })
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.as_ref()?.labels.as_ref()?.get(name).map(String::as_str)
    }

    /// What it holds, if it was built from a project's recipe.
    pub fn versions(&self) -> Option<crate::Versions> {
        serde_json::from_str(self.label(VERSIONS_LABEL)?).ok()
    }

    /// The variables that its jobs get.
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.label(VARIABLES_LABEL).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// Those that an image made from this one is to have: they, and its `ENV`.
    pub fn declared_variables(&self) -> BTreeMap<String, String> {
        let declared = self.config.iter().flat_map(|config| config.env.iter().flatten());
        let pairs = declared.filter(|pair| !pair.contains('\0')).filter_map(|pair| pair.split_once('='));
        let mut variables: BTreeMap<_, _> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        variables.extend(self.variables());
        variables.retain(|name: &String, _| !name.is_empty() && !NOT_KEPT.contains(&&**name));
        variables
    }

    /// Refuses an image that is not the one asked for, or that cannot run jobs.
    pub fn accept(&self, wanted: &OciImage) -> Result<ResolvedImage> {
        let refuse = |fault: String, cause: fn(OciImage) -> Cause| {
            let message = format!("the image {} {fault}", wanted.reference);
            Err(Status::RuntimeImageUnavailable.because(message).caused_by(cause(wanted.clone())))
        };
        let volumes = self.config.as_ref().and_then(|config| config.volumes.as_ref());
        let platform = wanted.platform;
        if wanted.reference.parse().is_ok_and(|id: ImageId| id != self.id) {
            Err(crate::store::missing(wanted, false))
        } else if self.os != "linux" || self.architecture != platform.architecture() {
            refuse(format!("is not for {platform}"), Cause::ImageForOtherPlatform)
        } else if platform != OciPlatform::native_linux() {
            refuse(format!("is for {platform}, which this host cannot run"), Cause::ImageForOtherPlatform)
        } else if self.label(PROTOCOL_LABEL) != Some(WORKER_PROTOCOL) {
            refuse(format!("lacks the label {PROTOCOL_LABEL}={WORKER_PROTOCOL}"), Cause::ImageNotOurs)
        } else if volumes.is_some_and(|volumes| !volumes.is_empty()) {
            refuse("declares volumes, which would be writable".into(), Cause::ImageNotOurs)
        } else {
            let (layers, variables) = (self.root.layers.clone(), self.variables());
            Ok(ResolvedImage { id: self.id.clone(), platform, layers, variables })
        }
    }
}
