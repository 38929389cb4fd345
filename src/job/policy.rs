//! Policy files: typed, bounded, and refused whenever they ask for what cannot be enforced.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Cause, Enforcement, JobFailure, Limit, Limits, Result, Status};

const SECTIONS: [&str; 6] = ["environment", "limits", "network", "resources", "scratch", "subprocess"];
const OTHER_KEYS: [&str; 5] =
    ["environment.allow", "network.mode", "resources.enforcement", "scratch.executable", "subprocess.mode"];

/// What one policy says. A key that it leaves out is left to the policy beneath it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// What messages call it.
    origin: String,
    pub values: BTreeMap<Limit, u64>,
    pub ceilings: BTreeMap<Limit, u64>,
    pub enforcement: Option<Enforcement>,
    pub executable_scratch: Option<bool>,
    /// The variables whose values the program receives from the host.
    pub allowed_variables: Option<BTreeSet<String>>,
}

impl Policy {
    pub const SCHEMA: &str = "rex.execution/v1";

    /// The policy of a tool that brings none of its own.
    pub fn tool_default() -> Self {
        static DEFAULT: LazyLock<Policy> = LazyLock::new(|| {
            Policy::built_in(include_str!("../../policies/default.json"))
                .expect("policies/default.json is valid")
        });
        DEFAULT.clone()
    }

    /// A tool's own policy.
    pub fn built_in(json: &str) -> Result<Self> {
        Self::parse(json.as_bytes(), "the built-in policy")
    }

    /// `origin` is what messages call it.
    pub fn parse(json: &[u8], origin: &str) -> Result<Self> {
        let mut policy = Self { origin: origin.into(), ..Self::default() };
        let text =
            str::from_utf8(json).map_err(|_| policy.refuse("is not UTF-8").caused_by(Cause::NotUtf8))?;
        policy.read(text.trim_start_matches('\u{feff}')).map_err(|fault| policy.refuse(fault))?;
        Ok(policy)
    }

    /// This policy with the keys of `upper` laid over it.
    #[must_use]
    pub fn overlaid(mut self, upper: Self) -> Self {
        self.values.extend(upper.values);
        self.ceilings.extend(upper.ceilings);
        Self {
            origin: upper.origin,
            enforcement: upper.enforcement.or(self.enforcement),
            executable_scratch: upper.executable_scratch.or(self.executable_scratch),
            allowed_variables: upper.allowed_variables.or(self.allowed_variables),
            ..self
        }
    }

    /// Sets each limit that this policy gives a value.
    pub fn apply(&self, limits: &mut Limits) {
        // Whoever sizes the scratch space in memory, and says nothing of a disk, means it to be in memory.
        if self.values.contains_key(&Limit::Scratch) {
            limits.disk_bytes = None;
        }
        for (&limit, &value) in &self.values {
            limits.set(limit, value);
        }
        limits.enforcement = self.enforcement.unwrap_or(limits.enforcement);
        limits.executable_scratch = self.executable_scratch.unwrap_or(limits.executable_scratch);
    }

    /// Refuses a value outside its range.
    pub fn check(&self) -> Result<()> {
        let values = self.values.iter().map(|(limit, value)| (limit, value, Cow::Borrowed(limit.key())));
        let ceilings = self
            .ceilings
            .iter()
            .filter_map(|(limit, value)| Some((limit, value, limit.ceiling_key()?.into())));
        for (limit, value, key) in values.chain(ceilings) {
            let range = limit.range();
            if !range.contains(value) {
                return Err(self.refuse(format!(
                    "sets {key} to {value}, outside {} to {}",
                    range.start(),
                    range.end()
                )));
            }
        }
        // The entry is not quoted, because `NAME=value` is the likely mistake.
        if !self.allowed_variables.iter().flatten().all(|name| is_variable_name(name)) {
            return Err(self.refuse("has an environment.allow with an entry that is not a variable's name"));
        }
        Ok(())
    }

    pub(crate) fn refuse(&self, fault: impl AsRef<str>) -> JobFailure {
        let origin = if self.origin.is_empty() { "the policy" } else { &self.origin };
        Status::PolicyRefused.because(format!("{origin} {}", fault.as_ref()))
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        let document: Value = serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
        let is_ours = document.get("schema_version").is_some_and(|version| version == Self::SCHEMA);
        let Some(document) = document.as_object().filter(|_| is_ours) else {
            return Err(format!("must hold \"schema_version\": \"{}\"", Self::SCHEMA));
        };
        for (section, keys) in document.iter().filter(|(section, _)| *section != "schema_version") {
            if !SECTIONS.contains(&section.as_str()) {
                return Err(unknown_key(section, SECTIONS.iter().copied()));
            }
            let keys = keys.as_object().ok_or_else(|| format!("must give {section} as an object"))?;
            for (key, value) in keys {
                self.set(section, &format!("{section}.{key}"), value)?;
            }
        }
        // `document` kept only one of a key that is given twice.
        serde_json::from_str::<DistinctKeys>(text).map(drop).map_err(|error| format!("has a {error}"))
    }

    fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<(), String> {
        let expected = |what: &str| format!("must give {key} as {what}");
        for limit in Limit::ALL {
            let numbers = match limit.ceiling_key() {
                _ if key == limit.key() => &mut self.values,
                Some(ceiling) if key == ceiling => &mut self.ceilings,
                _ => continue,
            };
            let number = value.as_u64().or_else(|| limit.parse(value.as_str()?));
            let form = match limit {
                Limit::Cpu | Limit::Processes => "a positive whole number",
                Limit::Time => "a positive whole number, or a time such as \"12h\"",
                _ => "a positive whole number, or a size such as \"6G\"",
            };
            numbers.insert(limit, number.ok_or_else(|| expected(form))?);
            return Ok(());
        }
        match key {
            "resources.enforcement" => {
                let enforcement = Enforcement::deserialize(value);
                self.enforcement = Some(enforcement.map_err(|_| expected("\"kernel\" or \"best\""))?);
            }
            "scratch.executable" => {
                self.executable_scratch = Some(value.as_bool().ok_or_else(|| expected("true or false"))?);
            }
            "environment.allow" => {
                let names = Vec::<String>::deserialize(value).map_err(|_| expected("a list of names"))?;
                if let Some(index) = names.iter().position(|name| !is_variable_name(name)) {
                    return Err(format!("has an {key} whose entry {} is not a variable's name", index + 1));
                }
                self.allowed_variables = Some(names.into_iter().collect());
            }
            "network.mode" if value == "deny" => {}
            "network.mode" => {
                return Err("asks for a network.mode other than \"deny\", the only one there is".into());
            }
            "subprocess.mode" if value == "allow" => {}
            "subprocess.mode" => {
                return Err(
                    "asks for a subprocess.mode other than \"allow\", which cannot be enforced".into()
                );
            }
            _ => {
                let ceilings: Vec<_> = Limit::ALL.into_iter().filter_map(Limit::ceiling_key).collect();
                let all = Limit::ALL.map(Limit::key).into_iter().chain(ceilings.iter().map(String::as_str));
                let known =
                    all.chain(OTHER_KEYS).filter_map(|key| key.strip_prefix(section)?.strip_prefix('.'));
                return Err(unknown_key(key, known));
            }
        }
        Ok(())
    }
}

fn unknown_key<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("has the unknown key {key:?}; the keys there are {}", known.collect::<Vec<_>>().join(", "))
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A policy, or a section of one, in which no key is repeated.
struct DistinctKeys;

impl<'de> Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self)
    }
}

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(key) = entries.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(de::Error::custom(format!("duplicate field `{key}`")));
            }
            if SECTIONS.contains(&key.as_str()) {
                entries.next_value::<Self>()?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}
