//! The pure planner: a job, a policy and an image become a canonical container plan.
//!
//! A plan holds no container name, host path, time, secret or value from the environment.

use std::collections::BTreeSet;
use std::fmt;

use blake3::Hash;
use serde::{Deserialize, Serialize};

use crate::error::{Result, Status};
use crate::image::{ImageId, OciPlatform};
use crate::job::{InputKind, OutputKind, Piece, Secret, ToolArgument, ToolExecutionPlan, slot_name};
use crate::layout;
use crate::policy::{Limits, Policy, Resources};
use crate::provider::ProviderKind;

/// The protocol between host and worker, which an image declares in its label.
pub const WORKER_PROTOCOL: &str = "rex.runtime/v1";

/// A command with its slots named and every path spelt out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    /// The program, then its arguments.
    pub command: Vec<Argument>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    #[serde(skip)]
    pub(crate) secrets: Vec<Secret>,
}

/// An argument, which shows `<secret>` in the place of each secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Argument {
    Plain(String),
    /// The job's next secret goes between each text and the one after it.
    Secret {
        around_secrets: Vec<String>,
    },
}

/// Appears at `/bundle/inputs/NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub name: String,
    #[serde(with = "rex_store::hex")]
    pub hash: Hash,
    pub kind: InputKind,
}

/// Is collected from `/tmp/outputs/NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub name: String,
    pub kind: OutputKind,
}

impl Job {
    pub fn new(command: Vec<String>, inputs: Vec<Input>, outputs: Vec<Output>) -> Self {
        Self { command: command.into_iter().map(Argument::Plain).collect(), inputs, outputs, secrets: vec![] }
    }

    /// Names a tool's slots by number, and sets its secrets apart.
    pub fn from_tool(plan: ToolExecutionPlan) -> Result<Self> {
        let inputs = plan.inputs.iter().enumerate().map(|(slot, input)| Input {
            name: slot_name(slot, &input.extension),
            hash: input.hash,
            kind: input.kind,
        });
        let outputs = (plan.outputs.iter().enumerate())
            .map(|(slot, output)| Output { name: slot_name(slot, &output.extension), kind: output.kind });
        let mut job = Self::new(plan.program.command().to_vec(), inputs.collect(), outputs.collect());
        if job.command.is_empty() {
            return Err(Status::InvalidInput.because("the job has no program"));
        }
        plan.arguments.into_iter().try_for_each(|argument| job.push(argument))?;
        Ok(job)
    }

    fn push(&mut self, argument: ToolArgument) -> Result<()> {
        let missing = |side, slot| {
            Status::InvalidInput
                .because(format!("an argument names {side} {slot}, which the job does not have"))
        };
        let (mut texts, mut text) = (Vec::new(), String::new());
        for piece in argument.0 {
            match piece {
                Piece::Text(more) => text += &more,
                Piece::Input(slot) => {
                    let input = self.inputs.get(slot).ok_or_else(|| missing("input", slot))?;
                    text += &format!("{}/{}", layout::INPUTS, input.name);
                }
                Piece::Output(slot) => {
                    let output = self.outputs.get(slot).ok_or_else(|| missing("output", slot))?;
                    text += &format!("{}/{}", layout::OUTPUTS, output.name);
                }
                Piece::Secret(secret) => {
                    texts.push(std::mem::take(&mut text));
                    self.secrets.push(secret);
                }
            }
        }
        self.command.push(if texts.is_empty() {
            Argument::Plain(text)
        } else {
            texts.push(text);
            Argument::Secret { around_secrets: texts }
        });
        Ok(())
    }

    /// The command as the program receives it.
    pub(crate) fn revealed_command<'a>(&self, mut secrets: impl Iterator<Item = &'a str>) -> Vec<String> {
        let reveal = |argument: &Argument| match argument {
            Argument::Plain(text) => text.clone(),
            Argument::Secret { around_secrets } => (around_secrets.iter().cloned())
                .reduce(|joined, text| joined + secrets.next().unwrap_or_default() + &text)
                .unwrap_or_default(),
        };
        self.command.iter().map(reveal).collect()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let invalid = |message: &str| Err(Status::InvalidInput.because(message));
        let command = self.revealed_command(self.secrets.iter().map(|secret| &*secret.0));
        if command.first().is_none_or(String::is_empty) {
            return invalid("the job has no program");
        }
        if let Some(reason) = command.iter().find_map(|argument| unpassable(argument)) {
            return invalid(reason);
        }
        if self.outputs.iter().filter(|output| output.kind == OutputKind::Stdout).count() > 1 {
            return invalid("two outputs ask for standard output");
        }
        check_names("input", self.inputs.iter().map(|input| &*input.name))?;
        check_names("output", self.outputs.iter().map(|output| &*output.name))
    }
}

/// Why no program can be given `argument`, if that is so.
pub fn unpassable(argument: &str) -> Option<&'static str> {
    /// Linux's `MAX_ARG_STRLEN`, less the final NUL.
    const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;
    if argument.contains('\0') {
        return Some("an argument holds a NUL character, which no program can receive");
    }
    (argument.len() > LONGEST_ARGUMENT).then_some("an argument is longer than the 128 KiB that Linux allows")
}

fn check_names<'a>(side: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        if !is_file_name(name) {
            return Err(Status::InvalidInput.because(format!("the {side} {name:?} is not a plain file name")));
        }
        if !seen.insert(name) {
            return Err(Status::InvalidInput.because(format!("two {side}s are named {name:?}")));
        }
    }
    Ok(())
}

/// Whether `name` is exactly one step down from a folder.
pub(crate) fn is_file_name(name: &str) -> bool {
    rex_store::check_name(name).is_ok() && name.len() <= 255
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Plain(text) => formatter.write_str(text),
            Self::Secret { around_secrets } => formatter.write_str(&around_secrets.join("<secret>")),
        }
    }
}

/// The outer plan, which binds the policy, the image and the worker's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContainerPlan {
    pub schema_version: String,
    pub backend: String,
    pub provider: String,
    pub image: PlanImage,
    pub policy: Policy,
    pub policy_digest: String,
    pub worker: WorkerPlan,
    pub worker_digest: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanImage {
    pub id: ImageId,
    pub platform: OciPlatform,
}

/// The inner plan: all that the worker is told, apart from secrets and the environment's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkerPlan {
    pub schema_version: String,
    pub job: Job,
    pub limits: Limits,
    /// The worker enforces none of these, but refuses to run in a container that lacks them.
    pub resources: Resources,
    pub environment: BTreeSet<String>,
}

impl ContainerPlan {
    /// Plans a job without touching an engine, a file or the environment.
    pub fn new(job: Job, policy: &Policy, image: PlanImage, provider: ProviderKind) -> Result<Self> {
        policy.validate()?;
        job.validate()?;
        let worker = WorkerPlan {
            schema_version: WORKER_PROTOCOL.into(),
            job,
            limits: policy.limits,
            resources: policy.resources,
            environment: policy.environment.allow.iter().cloned().collect(),
        };
        let mut policy = policy.clone();
        policy.environment.allow = worker.environment.iter().cloned().collect();
        Ok(Self {
            schema_version: "rex.container-plan/v1".into(),
            backend: "rex.oci-container/v1".into(),
            provider: provider.contract().into(),
            image,
            policy_digest: digest(&policy),
            policy,
            worker_digest: digest(&worker),
            worker,
        })
    }

    /// Compact JSON with sorted keys: equal plans have equal bytes.
    pub fn canonical_json(&self) -> String {
        canonical(self)
    }

    /// Plans again from the parts, and refuses a plan that has been changed since it was made.
    pub(crate) fn verify(&self, provider: ProviderKind) -> Result<()> {
        if *self == Self::new(self.worker.job.clone(), &self.policy, self.image.clone(), provider)? {
            return Ok(());
        }
        Err(Status::PolicyRefused.because("the plan does not match its policy, job and provider"))
    }
}

fn canonical(value: &impl Serialize) -> String {
    let mut value = serde_json::json!(value);
    value.sort_all_objects();
    value.to_string()
}

pub(crate) fn digest(value: &impl Serialize) -> String {
    format!("blake3:{}", blake3::hash(canonical(value).as_bytes()))
}
