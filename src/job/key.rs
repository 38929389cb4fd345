//! The key under which the cache remembers a job.

use std::collections::BTreeMap;

use rex_store::Hash;
use serde::{Deserialize, Serialize};

use crate::{Argument, JobSpec, Output, ResolvedImage, Secrets};

/// Two jobs have one key exactly if they are given the same. No time, host path, limit or provider counts.
#[derive(Clone, Debug)]
pub struct JobKey {
    pub hash: Hash,
    pub identity: Identity,
}

/// The parts of a key other than the inputs. It holds no secret, so logs may keep it.
///
/// Its JSON is what is hashed. A new field must be left out while it is empty, or every key would change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub platform: String,
    /// The digests of the image's layers.
    pub layers: Vec<String>,
    pub command: Vec<Argument>,
    pub slots: Vec<Output>,
    /// A fingerprint of each secret argument and concealed value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// A fingerprint of the value of each allowed variable that is set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// A fingerprint of each private file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The variables that come with the image.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub image_variables: BTreeMap<String, String>,
}

impl JobKey {
    /// `fingerprint` gives a stand-in for a secret, from which the secret cannot be guessed.
    pub fn new<E>(
        image: &ResolvedImage,
        spec: &JobSpec,
        secrets: &Secrets,
        fingerprint: impl Fn(&[u8]) -> Result<Hash, E>,
    ) -> Result<Self, E> {
        let fingerprint = |text: &String| Ok(fingerprint(text.as_bytes())?.to_string());
        let environment =
            secrets.variables.iter().map(|(name, value)| Ok((name.clone(), fingerprint(value)?)));
        let identity = Identity {
            platform: image.platform.to_string(),
            layers: image.layers.iter().map(ToString::to_string).collect(),
            command: spec.command.clone(),
            slots: spec.outputs.clone(),
            secrets: secrets
                .arguments
                .iter()
                .chain(&secrets.concealed)
                .map(fingerprint)
                .collect::<Result<_, E>>()?,
            environment: environment.collect::<Result<_, E>>()?,
            private_files: secrets.files.iter().map(fingerprint).collect::<Result<_, E>>()?,
            script: spec.script.clone(),
            variables: spec.variables.clone(),
            image_variables: image.variables.clone(),
        };
        Ok(Self { hash: digest(&("rex.job-key/v1", &identity, &spec.inputs)), identity })
    }
}

impl Identity {
    pub fn has_secrets(&self) -> bool {
        !(self.secrets.is_empty() && self.environment.is_empty() && self.private_files.is_empty())
    }

    /// All that it says of the image.
    pub fn image(&self) -> impl PartialEq {
        (&self.platform, &self.layers, &self.image_variables)
    }

    /// The command as a shell would need it, with `<secret>` in the place of each secret.
    pub fn command_line(&self) -> String {
        let shell = self.script.iter().flat_map(|script| ["bash", "-c", script].map(String::from));
        shell
            .chain(self.command.iter().map(Argument::to_string))
            .map(|word| shell_word(&word))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Whether a shell takes `text` as it is, with no quotes.
pub fn is_plain_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "-_=+/.,:%@".contains(it))
}

/// `text` as one word of a command that is shown to the user, in quotes only if it needs them.
pub fn shell_word(text: &str) -> String {
    match is_plain_word(text) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// The same for a path, which no command may take for an option.
pub fn shell_path(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shell_word(&format!("{}{path}", if path.starts_with('-') { "./" } else { "" }))
}

/// The hash of a value's JSON, with its fields in the order of their declaration.
pub fn digest(value: &impl Serialize) -> Hash {
    let json = serde_json::to_vec(value).expect("plain data with string keys is always JSON");
    blake3::hash(&json)
}

/// `blake3:` and the hash of a value's JSON, with its keys sorted.
pub fn labelled_digest(value: &impl Serialize) -> String {
    let mut value = serde_json::json!(value);
    value.sort_all_objects();
    format!("blake3:{}", digest(&value))
}
