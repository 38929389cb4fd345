//! What a job's key is made of.

use std::collections::BTreeMap;

use rex_oci::{Argument, JobIdentity, Output};
use rex_store::{Hash, Result, Store};
use serde::{Deserialize, Serialize};

use super::Object;

/// With its inputs, all that decides a job's result. It holds no secret, time, path, limit or provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub platform: String,
    /// The digests of the image's layers.
    pub layers: Vec<String>,
    pub command: Vec<Argument>,
    pub slots: Vec<Output>,
    /// A fingerprint of each secret in the command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// A fingerprint of the value of each allowed variable that is set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
}

impl Identity {
    /// The identity of a planned job, and its inputs.
    pub(crate) fn of(planned: &JobIdentity, store: &Store) -> Result<(Self, Vec<Object>)> {
        let fingerprints = planned
            .confidential_texts()
            .map(|text| Ok(store.job_cache().fingerprint(text.as_bytes())?.to_string()));
        let mut secrets = fingerprints.collect::<Result<Vec<_>>>()?;
        let values = secrets.split_off(secrets.len() - planned.environment.len());
        let identity = Self {
            platform: planned.platform.to_string(),
            layers: planned.layers.iter().map(ToString::to_string).collect(),
            command: planned.job.command.clone(),
            slots: planned.job.outputs.clone(),
            secrets,
            environment: planned.environment.iter().cloned().zip(values).collect(),
        };
        let inputs = planned.job.inputs.iter().map(|it| Object {
            name: it.name.clone(),
            hash: it.hash,
            kind: it.kind,
        });
        Ok((identity, inputs.collect()))
    }

    pub(crate) fn key(&self, inputs: &[Object]) -> Hash {
        digest(&("rex.job-key/v1", self, inputs))
    }

    /// The command as a shell would need it, with `<secret>` in the place of each secret.
    pub fn command_line(&self) -> String {
        let is_plain = |it: char| it.is_alphanumeric() || "-_=+/.,:%@".contains(it);
        let quote = |text: String| match !text.is_empty() && text.chars().all(is_plain) {
            true => text,
            false => format!("'{}'", text.replace('\'', r"'\''")),
        };
        self.command.iter().map(|argument| quote(argument.to_string())).collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn digest(value: &impl Serialize) -> Hash {
    let json = serde_json::to_vec(value).expect("plain data with string keys is always JSON");
    blake3::hash(&json)
}
