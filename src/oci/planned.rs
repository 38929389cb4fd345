//! A plan together with what it deliberately leaves out: secrets and the environment's values.

use std::collections::BTreeMap;
use std::env::{self, VarError};

use serde::{Deserialize, Serialize};

use crate::error::{Context, JobError, Result, Status};
use crate::image::{ImageId, OciPlatform, ResolvedImage};
use crate::job::Secret;
use crate::plan::{ContainerPlan, Job, PlanImage};
use crate::policy::Policy;
use crate::protocol::{self, Request};
use crate::provider::ProviderKind;

/// A job that is ready to run. Making one starts nothing.
#[derive(Clone, Debug)]
pub struct PlannedJob {
    tool: String,
    pub(crate) provider: ProviderKind,
    image: ResolvedImage,
    plan: ContainerPlan,
    environment: BTreeMap<String, Secret>,
}

impl PlannedJob {
    pub(crate) fn new(
        tool: &str,
        job: Job,
        policy: &Policy,
        (provider, image): (ProviderKind, ResolvedImage),
    ) -> Result<Self> {
        let plan = ContainerPlan::new(
            job,
            policy,
            PlanImage { id: image.id.clone(), platform: image.platform },
            provider,
        )?;
        let mut environment = BTreeMap::new();
        for name in &plan.worker.environment {
            match env::var(name) {
                Ok(value) => drop(environment.insert(name.clone(), Secret(value))),
                Err(VarError::NotPresent) => {}
                Err(_) => {
                    return Err(Status::InvalidInput.because(format!("the value of {name} is not UTF-8")));
                }
            }
        }
        Ok(Self { tool: tool.into(), provider, image, plan, environment })
    }

    pub fn plan(&self) -> &ContainerPlan {
        &self.plan
    }

    pub fn image(&self) -> &ResolvedImage {
        &self.image
    }

    /// What a cache should key on.
    pub fn identity(&self) -> JobIdentity {
        JobIdentity {
            platform: self.image.platform,
            layers: self.image.layers.clone(),
            job: self.plan.worker.job.clone(),
            environment: self.environment.keys().cloned().collect(),
            values: self.environment.values().cloned().collect(),
        }
    }

    pub(crate) fn tool(&self) -> Option<&str> {
        Some(&*self.tool).filter(|name| !name.is_empty())
    }

    pub(crate) fn program(&self) -> String {
        self.plan.worker.job.command[0].to_string()
    }

    /// The one frame that the worker receives.
    pub(crate) fn request(&self) -> Result<Vec<u8>> {
        let request = Request {
            plan: self.plan.worker.clone(),
            digest: self.plan.worker_digest.clone(),
            secrets: self.plan.worker.job.secrets.iter().map(|secret| secret.0.clone()).collect(),
            environment: self
                .environment
                .iter()
                .map(|(name, value)| (name.clone(), value.0.clone()))
                .collect(),
        };
        let mut frame = Vec::new();
        protocol::write_message(&mut frame, &request).cannot("encode the request")?;
        if frame.len() as u64 > self.plan.policy.limits.max_input_bytes {
            let fault = format!("has a request of {} bytes, which is too large", frame.len());
            return Err(self.outgrew(Status::InvalidInput, &fault, "limits.max_input_bytes"));
        }
        Ok(frame)
    }

    /// An error that names the policy key to raise, its value now, and the file in which to raise it.
    pub(crate) fn outgrew(&self, status: Status, fault: &str, key: &str) -> JobError {
        let policy = serde_json::json!(self.plan.policy);
        let value = key.split('.').fold(&policy, |value, step| &value[step]);
        let file = self.tool().map(|tool| {
            format!("$XDG_CONFIG_HOME/rex/policies/{tool}.json (by default under ~/.config) or in ")
        });
        status.because(format!("`{}` {fault}", self.program())).hint(format!(
            "raise {key}, now {value}, in {}a file given with --policy",
            file.unwrap_or_default()
        ))
    }
}

/// Everything that decides a job's result, and nothing else: no limit, provider, image ID or time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobIdentity {
    pub platform: OciPlatform,
    pub layers: Vec<ImageId>,
    pub job: Job,
    /// The allowed names that are set. Their values are not serialised.
    pub environment: Vec<String>,
    #[serde(skip)]
    values: Vec<Secret>,
}

impl JobIdentity {
    /// The secrets and the environment's values, which belong in a cache key and in no record.
    pub fn confidential_texts(&self) -> impl Iterator<Item = &str> {
        self.job.secrets.iter().chain(&self.values).map(|secret| &*secret.0)
    }
}
