//! `rex job plan` and `rex job run`: one program in one container, with no workflow and no cache.

use std::path::PathBuf;
use std::process::ExitCode;

use argh::FromArgs;
use rex::workflow::Places;
use rex_oci::{
    Completed, ContainerPlan, Input, InputKind, Job, JobError, OciImage, OciPlatform, Output, OutputKind,
    PlanImage, Policy, ProviderKind, Runtime, RuntimeOptions, Status,
};
use rex_store::Store;
use serde_json::{Map, Value, json};

use crate::engine::{parse_provider, sanitised};
use crate::error::{Error, Result};
use crate::output;

/// Plan or run one program in a container, without a workflow.
#[derive(FromArgs)]
#[argh(subcommand, name = "job", help_triggers("-h", "--help", "help"))]
pub struct Command {
    #[argh(subcommand)]
    action: Action,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Action {
    Plan(Plan),
    Run(Run),
}

/// The two actions take the same options, which argh cannot share between two structs.
macro_rules! action {
    ($(#[$attribute:meta])* $name:ident) => {
        #[derive(FromArgs)]
        $(#[$attribute])*
        struct $name {
            /// the full ID of a local image: sha256:...
            #[argh(option, arg_name = "id")]
            image: String,

            /// linux/amd64 or linux/arm64 (default: this host's)
            #[argh(option)]
            platform: Option<String>,

            /// an execution policy (default: 5 s, 256 MiB, one CPU)
            #[argh(option, arg_name = "file")]
            policy: Option<PathBuf>,

            /// docker or runc (default: $REX_PROVIDER, or docker if it answers)
            #[argh(option, from_str_fn(parse_provider))]
            provider: Option<ProviderKind>,

            /// NAME=HASH: a stored file or folder, shown at /bundle/inputs/NAME
            #[argh(option, arg_name = "name=hash")]
            input: Vec<String>,

            /// a file or folder to store from /tmp/outputs/NAME
            #[argh(option, arg_name = "name")]
            output: Vec<String>,

            /// the program and its arguments, after `--`
            #[argh(positional, arg_name = "program")]
            command: Vec<String>,
        }

        impl $name {
            fn order(self, store: &Store) -> std::result::Result<Order, JobError> {
                let platform = self.platform.map_or(Ok(OciPlatform::native_linux()), |text| text.parse())?;
                let inputs: std::result::Result<_, _> = self.input.iter().map(|text| input(text, store)).collect();
                let outputs = self.output.into_iter().map(|name| Output { name, kind: OutputKind::Any });
                Ok(Order {
                    image: PlanImage { id: self.image.parse()?, platform },
                    policy: self.policy.iter().try_fold(Policy::default(), |policy, file| policy.with_file(file))?,
                    provider: ProviderKind::or_from_environment(self.provider)?,
                    job: Job::new(self.command, inputs?, outputs.collect()),
                })
            }
        }
    };
}

action! {
    /// Print a job's canonical plan. No engine is asked and nothing runs.
    #[argh(subcommand, name = "plan", help_triggers("-h", "--help"))]
    Plan
}

action! {
    /// Run a job, and print its status, streams and outputs as JSON.
    #[argh(
        subcommand,
        name = "run",
        help_triggers("-h", "--help"),
        example = "{command_name} --image $ID --input a.pdf=$HASH -- qpdf --show-npages /bundle/inputs/a.pdf"
    )]
    Run
}

struct Order {
    image: PlanImage,
    policy: Policy,
    provider: Option<ProviderKind>,
    job: Job,
}

impl Command {
    pub fn run(self, places: &Places) -> Result {
        let store = Store::new(places.store_path()?);
        match self.action {
            Action::Plan(plan) => {
                let Order { image, policy, provider, job } = plan.order(&store).map_err(sanitised)?;
                let plan = ContainerPlan::new(job, &policy, image, provider.unwrap_or(ProviderKind::Docker));
                output::line(plan.map_err(sanitised)?.canonical_json()).map(|()| ExitCode::SUCCESS)
            }
            Action::Run(run) => {
                report(run.order(&store).and_then(|order| smol::block_on(execute(order, &store))))
            }
        }
    }
}

fn input(text: &str, store: &Store) -> std::result::Result<Input, JobError> {
    let parsed = text.rsplit_once('=').and_then(|(name, hash)| Some((name, hash.parse().ok()?)));
    let (name, hash) = parsed.ok_or_else(|| {
        let error = Status::InvalidInput.because(format!("the input {text:?} is not NAME=HASH"));
        error.hint("`rex store import PATH` prints the hash of a file or folder")
    })?;
    // A job may be planned on a host that lacks its inputs.
    let kind = if store.contains(&hash)? { store.kind_of(&hash)? } else { InputKind::Blob };
    Ok(Input { name: name.into(), hash, kind })
}

async fn execute(order: Order, store: &Store) -> std::result::Result<Value, JobError> {
    let Order { image, policy, provider, job } = order;
    let runtime = Runtime::new(RuntimeOptions { provider, jobs: None });
    let job = runtime.plan(&OciImage::new("", image.id, image.platform), &policy, job).await?;
    let completed = runtime.run_leniently(store, &job, runtime.admit(&policy.resources).await?).await;
    let Completed { execution, limit_reached } = runtime.finish().await.and(completed)?;
    if let Some(limit) = limit_reached {
        output::tell("warning", limit.message);
        limit.hint.into_iter().for_each(|hint| output::tell("help", hint));
    }
    let slots = job.plan().worker.job.outputs.iter().zip(execution.outputs.values());
    let outputs =
        slots.filter_map(|(slot, hashes)| Some((slot.name.clone(), hashes.first()?.to_string().into())));
    Ok(json!({
        "exit_code": execution.exit_code.or(execution.signal.map(|signal| signal.saturating_add(128))),
        "stdout": String::from_utf8_lossy(&execution.stdout),
        "stderr": String::from_utf8_lossy(&execution.stderr),
        "outputs": Map::from_iter(outputs),
    }))
}

fn report(result: std::result::Result<Value, JobError>) -> Result {
    let status = result.as_ref().map_or_else(|error| error.status.to_string(), |_| "success".into());
    let value = result.as_ref().ok();
    let printed = output::line(
        json!({ "schema_version": "rex.execution-result/v1", "status": status, "value": value }),
    );
    result.map_err::<Error, _>(sanitised).and(printed).map(|()| ExitCode::SUCCESS)
}
