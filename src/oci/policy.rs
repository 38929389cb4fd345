//! Execution policies: typed, bounded, and refused whenever they ask for what cannot be enforced.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::environment;
use crate::error::{JobError, Result, Status};

const SCHEMA: &str = "rex.execution/v1";
const MIB: u64 = 1 << 20;
const LARGEST_FILE: u64 = MIB;

/// The limits of one job. The controls that have no key here cannot be turned off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    schema_version: String,
    pub limits: Limits,
    pub resources: Resources,
    pub environment: Environment,
    network: Mode,
    subprocess: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub wall_time_ms: u64,
    /// Bounds the request: the program, its arguments and its environment.
    pub max_input_bytes: u64,
    /// Bounds standard output and standard error together.
    pub max_output_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    pub memory_bytes: u64,
    pub cpu_millis: u64,
    pub pids: u64,
    pub scratch_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    /// The names whose values the program receives from the host.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Mode {
    mode: String,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            schema_version: SCHEMA.into(),
            limits: Limits { wall_time_ms: 5000, max_input_bytes: MIB, max_output_bytes: MIB },
            resources: Resources {
                memory_bytes: 256 * MIB,
                cpu_millis: 1000,
                pids: 64,
                scratch_bytes: 16 * MIB,
            },
            environment: Environment::default(),
            network: Mode { mode: "deny".into() },
            subprocess: Mode { mode: "allow".into() },
        }
    }
}

impl Policy {
    /// The policy of a tool that brings none of its own.
    pub fn tool_default() -> Self {
        Self::parse(include_str!("../../policies/default.json")).expect("policies/default.json is valid")
    }

    /// Reads a policy; the keys that it leaves out have their defaults.
    pub fn parse(json: &str) -> Result<Self> {
        Self::default().overlaid(json.as_bytes(), "the built-in policy")
    }

    /// This policy with the keys of the operator's file for `tool`, then those of `file`, laid over it.
    pub fn for_tool(self, tool: &str, file: Option<&Path>) -> Result<Self> {
        let mut policy = self;
        if let Some(path) = Self::operator_file(tool).filter(|path| path.symlink_metadata().is_ok()) {
            policy = policy.with_file(&path)?;
        }
        file.into_iter().try_fold(policy, Self::with_file)
    }

    /// Where an operator overrides the policy of `tool`.
    fn operator_file(tool: &str) -> Option<PathBuf> {
        Some(environment::config_home()?.join(format!("rex/policies/{tool}.json")))
    }

    /// This policy with the keys of a file laid over it.
    pub fn with_file(self, path: &Path) -> Result<Self> {
        let origin = format!("the policy {}", path.display());
        let mut json = Vec::new();
        fs::File::open(path)
            .and_then(|file| io::copy(&mut io::Read::take(file, LARGEST_FILE + 1), &mut json))
            .map_err(|error| refused(&origin, format!("cannot be read: {error}")))?;
        if json.len() as u64 > LARGEST_FILE {
            return Err(refused(&origin, "is larger than 1 MiB"));
        }
        self.overlaid(&json, &origin)
    }

    fn overlaid(self, json: &[u8], origin: &str) -> Result<Self> {
        let not_text = |_| refused(origin, "is not UTF-8").hint("save it as UTF-8");
        let json = str::from_utf8(json).map_err(not_text)?.trim_start_matches('\u{feff}');
        let changes: Value =
            serde_json::from_str(json).map_err(|error| refused(origin, format!("is not JSON: {error}")))?;
        if changes.get("schema_version").is_none_or(|version| version != SCHEMA) {
            return Err(refused(origin, format!("must hold \"schema_version\": \"{SCHEMA}\"")));
        }
        let mut merged = serde_json::json!(self);
        overlay(&mut merged, changes, "").map_err(|fault| refused(origin, fault))?;
        // Reading the text as a policy finds a key that is given twice, of which `changes` kept only one.
        let policy = serde_json::from_str::<Self>(json)
            .and_then(|_| Self::deserialize(merged))
            .map_err(|error| refused(origin, format!("has a {error}")))?;
        policy.fault().map_or(Ok(policy), |fault| Err(refused(origin, fault)))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |fault| Err(refused("the policy", fault)))
    }

    fn fault(&self) -> Option<String> {
        let Self { limits, resources, .. } = self;
        let bounds: [(&str, u64, RangeInclusive<u64>); 7] = [
            ("limits.wall_time_ms", limits.wall_time_ms, 1..=30 * 24 * 3_600_000),
            ("limits.max_input_bytes", limits.max_input_bytes, 1..=64 * MIB),
            ("limits.max_output_bytes", limits.max_output_bytes, 1..=1024 * MIB),
            ("resources.memory_bytes", resources.memory_bytes, 16 * MIB..=1 << 44),
            ("resources.cpu_millis", resources.cpu_millis, 10..=1_024_000),
            // The runtime's own threads are counted while it sets the container up.
            ("resources.pids", resources.pids, 8..=65_536),
            ("resources.scratch_bytes", resources.scratch_bytes, 4096..=1 << 43),
        ];
        if let Some((key, value, range)) = bounds.iter().find(|(_, value, range)| !range.contains(value)) {
            return Some(format!("sets {key} to {value}, outside {} to {}", range.start(), range.end()));
        }
        if resources.scratch_bytes > resources.memory_bytes / 2 {
            return Some(format!(
                "has a resources.scratch_bytes of {}, more than half of its resources.memory_bytes of {}",
                resources.scratch_bytes, resources.memory_bytes
            ));
        }
        if self.network.mode != "deny" {
            return Some("asks for a network.mode other than \"deny\", the only one there is".into());
        }
        if self.subprocess.mode != "allow" {
            return Some("asks for a subprocess.mode other than \"allow\", which cannot be enforced".into());
        }
        // The entry is not quoted, because `NAME=value` is the likely mistake.
        let misnamed = self.environment.allow.iter().position(|name| !is_variable_name(name))?;
        Some(format!("has an environment.allow whose entry {} is not a variable's name", misnamed + 1))
    }
}

/// Replaces the values in `base` that `changes` names, refusing other keys and other types.
fn overlay(base: &mut Value, changes: Value, path: &str) -> Result<(), String> {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => changes.into_iter().try_for_each(|(key, change)| {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            if let Some(value) = base.get_mut(&key) {
                return overlay(value, change, &path);
            }
            let known: Vec<&str> = base.keys().map(String::as_str).collect();
            Err(format!("has the unknown key {path:?}; the keys there are {}", known.join(", ")))
        }),
        (base, change) => {
            let (fits, expected) = match base {
                Value::Number(_) => (change.is_u64(), "a positive whole number"),
                Value::String(_) => (change.is_string(), "a string"),
                Value::Array(_) => (
                    change.as_array().is_some_and(|list| list.iter().all(Value::is_string)),
                    "a list of names",
                ),
                _ => (false, "an object"),
            };
            *base = change;
            if fits { Ok(()) } else { Err(format!("must give {path} as {expected}")) }
        }
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn refused(origin: &str, fault: impl AsRef<str>) -> JobError {
    Status::PolicyRefused.because(format!("{origin} {}", fault.as_ref()))
}
