//! Running workflows inside a program of one's own.

use std::sync::Arc;

use rex_cli_common::Config;
use rex_engine::{Run, RunOptions};
use rex_sdk::storage::Store;

/// Starts runs with the settings that the `rex` command would have.
pub struct Session;

impl Session {
    /// One run. It touches nothing until it has a job.
    #[expect(clippy::new_ret_no_self, reason = "a session is a run with an engine to itself")]
    pub fn new(store: Store, options: RunOptions) -> Arc<Run> {
        Config::read().engine(store).run(options)
    }
}
