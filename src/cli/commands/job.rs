//! `rex job plan` and `rex job run`: one program in one container, with no workflow and no cache.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use argh::FromArgs;
use rex_cli_common::Config;
use rex_cli_common::{hints, signals};
use rex_engine::Run as EngineRun;
use rex_job::{
    Argument, Attempt, Cause, Completed, Context, Grant, ImageId, Input, JobFailure, JobParts, JobSpec,
    OciImage, OciPlatform, Output, OutputKind, Placement, Policy, Secrets, Status,
};
use rex_sandbox::{ProviderKind, WorkerPlan};
use rex_store::{EntryKind, Store};
use serde_json::{Map, Value, json};

use crate::engine::{self, parse_provider};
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

            /// docker, runc, native or slurm (default: docker if it answers, or else native)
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
            fn order(self, config: &Config, store: &Store) -> rex_job::Result<Order> {
                let platform = self.platform.map_or(Ok(OciPlatform::native_linux()), |text| text.parse())?;
                let image = self.image.parse()?;
                let policy = self.policy.as_deref().map_or(Ok(Policy::default()), EngineRun::read_policy)?;
                let parts = JobParts {
                    command: self.command.into_iter().map(Argument::Plain).collect(),
                    inputs: self.input.iter().map(|text| input(text, store)).collect::<rex_job::Result<_>>()?,
                    outputs: self.output.into_iter().map(|name| Output::new(name, OutputKind::Any)).collect(),
                    ..JobParts::default()
                };
                let (grant, config) = (Grant::exact(&policy)?, config.with_provider(self.provider));
                Ok(Order { image, platform, grant, config, spec: Arc::new(parts.try_into()?) })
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
    image: ImageId,
    platform: OciPlatform,
    grant: Grant,
    config: Config,
    spec: Arc<JobSpec>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        let store = engine::store(config)?;
        match self.action {
            Action::Plan(plan) => {
                let plan = plan.order(config, &store).and_then(Order::plan).map_err(Error::of_job)?;
                output::line(plan).map(|()| ExitCode::SUCCESS)
            }
            Action::Run(run) => report(run.order(config, &store).and_then(|order| order.execute(&store))),
        }
    }
}

fn input(text: &str, store: &Store) -> std::result::Result<Input, JobFailure> {
    let parsed = text.rsplit_once('=').and_then(|(name, hash)| Some((name, hash.parse().ok()?)));
    let (name, hash) = parsed.ok_or_else(|| {
        let error = Status::InvalidInput.because(format!("the input {text:?} is not NAME=HASH"));
        error.caused_by(Cause::NotAnInput)
    })?;
    // A job may be planned on a host that lacks its inputs.
    let kind = if store.contains(&hash)? { store.stored_kind(&hash)? } else { EntryKind::Blob };
    Ok(Input { name: name.into(), hash, kind })
}

impl Order {
    fn plan(self) -> rex_job::Result<String> {
        let provider = self.config.provider()?.unwrap_or(ProviderKind::Docker);
        let plan = WorkerPlan {
            job: self.spec,
            limits: self.grant.limits,
            environment: self.grant.allowed_variables,
        };
        Ok(plan.container_plan(&self.image, self.platform, provider))
    }

    fn execute(self, store: &Store) -> rex_job::Result<Value> {
        let Self { image, platform, grant, config, spec } = self;
        let executor = config.any_executor(store, grant.limits.enforcement)?;
        let secrets =
            Secrets { variables: config.variables.for_job(&grant.allowed_variables)?, ..Secrets::default() };
        let _tidy = signals::defer().cannot("run the job")?;
        let Completed { output, limit_reached, .. } = smol::future::block_on(async {
            let mut image = executor.find_image(&OciImage::new("", image, platform)).await?;
            // The contract of this command is that a program gets only the variables that its policy names.
            image.variables.clear();
            let placement = Placement { time_ms: grant.limits.wall_time_ms, ..Placement::default() };
            let attempt = Attempt {
                image,
                spec: spec.clone(),
                limits: grant.limits,
                secrets: secrets.into(),
                placement,
                observation: Default::default(),
            };
            let completed = executor.run(attempt, signals::token(), &|| ()).await;
            executor.finish().await.and(completed)
        })?;
        if let Some(limit) = limit_reached {
            output::tell("warning", &limit.message);
            hints::for_failure(&limit).into_iter().for_each(|hint| output::tell("help", hint));
        }
        let slots = spec.outputs.iter().zip(output.outputs.values());
        let outputs =
            slots.filter_map(|(slot, hashes)| Some((slot.name.clone(), hashes.first()?.to_string().into())));
        Ok(json!({
            "exit_code": output.exit_code.or(output.signal.map(|signal| signal.saturating_add(128))),
            "stdout": rex::toolkit::text::escaped(&output.stdout),
            "stderr": rex::toolkit::text::escaped(&output.stderr),
            "outputs": Map::from_iter(outputs),
        }))
    }
}

fn report(result: rex_job::Result<Value>) -> Result {
    if signals::exit_status().is_some() {
        return result.map(|_| ExitCode::FAILURE).map_err(Error::of_job);
    }
    let status = result.as_ref().map_or_else(|error| error.status.to_string(), |_| "success".into());
    let value = result.as_ref().ok();
    let printed = output::line(
        json!({ "schema_version": "rex.execution-result/v1", "status": status, "value": value }),
    );
    result.map_err(Error::of_job).and(printed).map(|()| ExitCode::SUCCESS)
}
