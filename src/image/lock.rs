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
    /// That of the image that the user named to install into, for a recipe with no base of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<ImageId>,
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
    /// Each of these that `other` lacks or has in another form: its name, its form here, and its form there.
    pub fn differences(&self, other: &Self) -> Vec<(String, String, Option<String>)> {
        let (ours, theirs) = (self.packages(), other.packages());
        let differing = ours.into_iter().filter(|(name, form)| theirs.get(name) != Some(form));
        let describe = |(name, (version, sha256)): (String, (&str, &str))| match theirs.get(&name) {
            Some((same, other)) if *same == version => {
                let [ours, theirs] =
                    [sha256, *other].map(|hash| format!("{version} with the SHA-256 {hash}"));
                (name, ours, Some(theirs))
            }
            found => (name, version.into(), found.map(|(version, _)| (*version).into())),
        };
        differing.map(describe).collect()
    }

    /// The version and the SHA-256 of each, by what a message calls it.
    fn packages(&self) -> BTreeMap<String, (&str, &str)> {
        let mut all = BTreeMap::new();
        for (name, version) in &self.debian {
            all.insert(format!("the Debian package {name}"), (version.as_str(), ""));
        }
        for (kind, packages) in [("conda", &self.conda), ("pip", &self.pip)] {
            for (name, Package { version, sha256 }) in packages {
                all.insert(format!("the {kind} package {name}"), (version.as_str(), sha256.as_str()));
            }
        }
        all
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
