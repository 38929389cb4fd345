//! What a run looks up once and then relies on. The runs of a server share it for a while.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use rex_job::{OciImage, Policy, ResolvedImage, Result};
use smol::lock::OnceCell;

use crate::{Project, ToolSetup};

#[derive(Default)]
pub(crate) struct Findings {
    /// A name is looked up once, so that a rebuild cannot change an image in the middle of a run.
    pub images: Mutex<HashMap<OciImage, Arc<OnceCell<Result<ResolvedImage>>>>>,
    pub operator_policies: Mutex<HashMap<String, Arc<Policy>>>,
    /// The project of each tool that came with one.
    pub projects: Mutex<HashMap<String, Project>>,
    /// By the number of the tool's link, since two projects may use one name.
    pub setups: Mutex<HashMap<u64, ToolSetup>>,
    /// The variables that any job may be given.
    pub allowed_variables: Mutex<BTreeSet<String>>,
}
