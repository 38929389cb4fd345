//! The environment's variables, as they were when the process started.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use rex_job::{ImageId, JobFailure, OciImage, OciPlatform, Result, Status};

#[derive(Clone, Default)]
pub struct Variables(Arc<BTreeMap<OsString, OsString>>);

impl FromIterator<(OsString, OsString)> for Variables {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().collect()))
    }
}

impl Variables {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// All that are UTF-8.
    pub fn all(&self) -> BTreeMap<String, String> {
        self.0
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())))
            .collect()
    }

    /// The values of those that are set, for a job that is allowed them.
    pub fn for_job(&self, allowed: &BTreeSet<String>) -> Result<BTreeMap<String, String>> {
        let set = allowed.iter().filter_map(|name| Some((name, self.0.get(OsStr::new(name))?)));
        set.map(|(name, value)| match value.to_str() {
            Some(value) => Ok((name.clone(), value.into())),
            None => Err(Status::InvalidInput.because(format!("the value of {name} is not UTF-8"))),
        })
        .collect()
    }

    /// The image of the tool `name`: the one that a variable names, or else `default`.
    pub fn tool_image(&self, name: &str, default: &str) -> Result<OciImage> {
        let upper = name.to_ascii_uppercase().replace('-', "_");
        // The second is the name that the bundled tools of rex 4.0.0 read.
        let [own, peers] = ["TOOL", "WORKFLOW"].map(|kind| format!("REX_{kind}_{upper}_IMAGE"));
        let is_peers = self.get(&own).is_none() && self.get(&peers).is_some();
        self.image(name, if is_peers { &peers } else { &own }, default)
    }

    /// The image whose full ID is in `variable`, or else `default`.
    pub fn image(&self, name: &str, variable: &str, default: &str) -> Result<OciImage> {
        let reference = match self.get(variable).map(|value| value.to_string_lossy().parse::<ImageId>()) {
            Some(Ok(id)) => id.into(),
            Some(Err(failure)) => {
                return Err(JobFailure { message: format!("{variable} is not a full image ID"), ..failure });
            }
            None => default.to_owned(),
        };
        Ok(OciImage::new(name, reference, OciPlatform::native_linux()))
    }
}
