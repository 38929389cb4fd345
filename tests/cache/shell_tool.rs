//! `tools.shell`, an outside tool built on the `rex` library. Linked as `rex-tool-shell`, the test
//! binary is that tool.

use rex::prelude::*;
use rex::workflow::executor::{DockerOciJobExecutor, OciJob, OciJobExecutor, ToolArgument};
use rex::workflow::tool_protocol::{default_tool_state, run_tool_cli};

pub const NAME: &str = "rex-tool-shell";
pub const IMAGE_VARIABLE: &str = "REX_TOOL_SHELL_IMAGE";
const DEFAULT_IMAGE: &str = "rex-tool-qpdf:local";

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    rex::block_on(run_tool_cli(api::rex_module, || {
        default_tool_state("shell", IMAGE_VARIABLE, DEFAULT_IMAGE)
    }))
}

fn shell(script: &str) -> Job {
    let mut job = Job::new("sh");
    job.args(["-c", script]);
    job
}

#[rex::module(name = "tools.shell")]
mod api {
    use super::*;

    /// What the script prints. `$0` is the secret.
    #[rex::export]
    async fn prints(state: State, script: String, secret: Option<String>) -> Outcome<String> {
        let mut job = shell(&script);
        job.secret("", secret.as_deref());
        Ok(rex::toolkit::text::escaped(&job.run(&state).await?.execution().stdout).into())
    }

    /// The file `$0`, made from the files `$1` and on.
    #[rex::export]
    async fn file(state: State, script: String, inputs: Vec<Hash>) -> Outcome<Hash> {
        let mut job = shell(&script);
        let output = job.writes("txt");
        inputs.into_iter().fold(&mut job, |job, input| job.reads(input, "txt"));
        job.run(&state).await?.file(&output)
    }

    /// The folder `$0`, made from the folders `$1` and on.
    #[rex::export]
    async fn folder(state: State, script: String, inputs: Vec<Hash>) -> Outcome<Hash> {
        let mut job = shell(&script);
        let output = job.output_tree();
        let inputs: Vec<_> = inputs.into_iter().map(|input| job.input_tree(input)).collect();
        job.arg(&output).args(inputs);
        job.run(&state).await?.file(&output)
    }

    /// What the script prints, through the public job boundary.
    #[rex::export]
    async fn direct(state: State, script: String) -> Result<String, EngineError> {
        let job = OciJob {
            image: state.image().clone(),
            command: vec!["sh".into(), "-c".into()],
            arguments: vec![ToolArgument::literal(script)],
            inputs: vec![],
            outputs: vec![],
            limits: Default::default(),
            isolation: Default::default(),
        };
        Ok(String::from_utf8_lossy(&DockerOciJobExecutor::new().execute(&state.store, job).await?.stdout)
            .into())
    }
}
