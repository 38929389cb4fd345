//! `tools/rex.lock`: the versions that each recipe of a project was first built with.

use std::collections::BTreeMap;

use rex_job::{ImageId, OciPlatform};
use serde::{Deserialize, Serialize};

use crate::Recipe;
use crate::recipe::is_package;

const FORMAT: &str = "rex.lock/v1";

/// All that an image holds. It names no address, so it is the same for every mirror.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Versions {
    /// The digest of the recipe's own base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageId>,
    /// Debian never gives one version to two files, and apt checks each against the signed index.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub debian: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub conda: BTreeMap<String, Package>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pip: BTreeMap<String, Package>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// For conda, `VERSION=BUILD`.
    pub version: String,
    pub sha256: String,
}

impl Versions {
    /// Describes the first of these packages that `installed` does not have.
    pub fn first_missing_from(&self, installed: &Self) -> Option<String> {
        let debian = self.debian.iter().find(|(name, version)| installed.debian.get(*name) != Some(version));
        let other = |kind: &str, wanted: &BTreeMap<String, Package>, present: &BTreeMap<String, Package>| {
            let (name, package) =
                wanted.iter().find(|(name, package)| present.get(*name) != Some(package))?;
            Some(format!("the {kind} package {name} {} with the SHA-256 {}", package.version, package.sha256))
        };
        debian
            .map(|(name, version)| format!("the Debian package {name} {version}"))
            .or_else(|| other("conda", &self.conda, &installed.conda))
            .or_else(|| other("pip", &self.pip, &installed.pip))
    }

    /// The first name whose entry an installer could take for an option, an address or a second line.
    pub(crate) fn first_malformed(&self) -> Option<&String> {
        let is_word = |text: &str| {
            text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+!=".contains(&byte))
        };
        let is_sound = |name: &str, Package { version, sha256 }: &Package| {
            is_word(name) && is_word(version) && sha256.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let debian = self.debian.iter().find(|(name, version)| !is_package(&format!("{name}={version}")));
        let other = self.conda.iter().chain(&self.pip).find(|(name, package)| !is_sound(name, package));
        debian.map(|(name, _)| name).or(other.map(|(name, _)| name))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: String,
    /// By a digest of the recipe.
    recipes: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// For whoever reads the file.
    recipe: String,
    platforms: BTreeMap<String, Versions>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: FORMAT.into(), recipes: BTreeMap::new() }
    }
}

impl Lock {
    pub const FILE: &str = "rex.lock";

    pub fn parse(text: &str) -> Result<Self, String> {
        let lock: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if lock.format != FORMAT {
            return Err(format!("its format is {:?}, and this rex reads {FORMAT}", lock.format));
        }
        let mut all = lock.recipes.values().flat_map(|entry| entry.platforms.values());
        match all.find_map(Versions::first_malformed) {
            Some(name) => Err(format!("the entry of the package {name:?} is malformed")),
            None => Ok(lock),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data with string keys is always JSON") + "\n"
    }

    /// What it says of a recipe on this kind of processor.
    pub fn get(&self, recipe: &Recipe) -> Option<&Versions> {
        self.recipes.get(&recipe.key())?.platforms.get(&platform())
    }

    pub fn insert(&mut self, recipe: &Recipe, versions: Versions) {
        let entry = self.recipes.entry(recipe.key()).or_default();
        entry.recipe = recipe.to_string();
        entry.platforms.insert(platform(), versions);
    }

    /// Drops the entries of all other recipes.
    pub fn keep_only(&mut self, recipes: &[Recipe]) {
        self.recipes.retain(|name, _| recipes.iter().any(|recipe| recipe.key() == *name));
    }
}

fn platform() -> String {
    OciPlatform::native_linux().to_string()
}
