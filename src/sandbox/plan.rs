//! Plans: a job and its limits as canonical JSON, with no container name, host path, time or secret.

use std::collections::BTreeSet;
use std::sync::Arc;

use rex_job::layout::WORKER_PROTOCOL;
use rex_job::{ImageId, JobSpec, Limit, Limits, OciPlatform, Policy, labelled_digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ProviderKind;

/// The inner plan: all that the worker is told, apart from secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkerPlan {
    pub job: Arc<JobSpec>,
    pub limits: Limits,
    /// The variables that the program may receive from the host.
    pub environment: BTreeSet<String>,
}

impl WorkerPlan {
    pub fn digest(&self) -> String {
        labelled_digest(&self.document())
    }

    /// The outer plan, which binds this one to its policy, image and provider. Equal plans have equal text.
    pub fn container_plan(&self, image: &ImageId, platform: OciPlatform, provider: ProviderKind) -> String {
        let mut policy = policy_keys(&self.limits);
        policy["schema_version"] = Policy::SCHEMA.into();
        policy["environment"] = json!({ "allow": self.environment });
        policy["network"] = json!({ "mode": "deny" });
        policy["subprocess"] = json!({ "mode": "allow" });
        let mut plan = json!({
            "schema_version": "rex.container-plan/v1",
            "backend": "rex.oci-container/v1",
            "provider": provider.contract(),
            "image": { "id": image, "platform": platform },
            "policy_digest": labelled_digest(&policy),
            "policy": policy,
            "worker_digest": self.digest(),
            "worker": self.document(),
        });
        plan.sort_all_objects();
        plan.to_string()
    }

    fn document(&self) -> Value {
        let mut document = policy_keys(&self.limits);
        document["schema_version"] = WORKER_PROTOCOL.into();
        document["job"] = json!(self.job);
        document["environment"] = json!(self.environment);
        document
    }
}

/// The limits as a policy spells them. A key that the specification lacks is left out while it changes nothing.
fn policy_keys(limits: &Limits) -> Value {
    let standard = Limits::default();
    let mut keys = json!({});
    for limit in Limit::ALL {
        let is_standard = limit == Limit::SharedMemory && limits.get(limit) == standard.get(limit);
        if let (Some(value), Some((section, key)), false) =
            (limits.get(limit), limit.key().split_once('.'), is_standard)
        {
            keys[section][key] = value.into();
        }
    }
    if limits.enforcement != standard.enforcement {
        keys["resources"]["enforcement"] = json!(limits.enforcement);
    }
    if limits.executable_scratch {
        keys["scratch"]["executable"] = true.into();
    }
    keys
}
