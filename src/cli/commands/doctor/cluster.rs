//! The part of `rex doctor` that runs on a cluster.

use std::sync::Arc;

use rex_cli_common::signals;
use rex_exec::SlurmExecutor;
use rex_job::{Executor, OciImage, WaitListener, units};
use rex_store::Store;

use super::{Problem, Report, run_job};
use crate::error::Result;
use crate::output;

/// Runs the job on a node of the cluster, and reports what was found there.
pub(super) fn examine_node(
    cluster: &SlurmExecutor,
    store: &Store,
    image: std::result::Result<OciImage, Problem>,
    report: &mut Report,
) -> Result<()> {
    struct Waits;
    impl WaitListener for Waits {
        fn waiting(&self, reason: &str) {
            if !reason.is_empty() {
                output::tell("note", reason);
            }
        }
    }
    let (_tidy, waits) = (signals::defer()?, Arc::new(Waits));
    cluster.listen(Arc::<Waits>::downgrade(&waits));
    let ran = image.and_then(|image| {
        let took = run_job(cluster, store, &image)?.as_millis() as u64;
        Ok(format!(
            "ran in {} under every control, {} after it was queued",
            image.reference,
            units::time(took)
        ))
    });
    if let Some(node) = cluster.last_node() {
        let folders =
            format!("shares the store and its locks, and has scratch space in {}", node.work_dir.display());
        node.findings.into_iter().chain([folders]).try_for_each(|text| report.add(&node.name, Ok(text)))?;
    }
    report.add("job", ran)
}
