//! `rex doctor`: checks all that a run depends on, and says how to mend each fault.

mod cluster;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use argh::FromArgs;
use rex_cli_common::{Config, hints, signals};
use rex_engine::{RunOptions, Toolbox};
use rex_exec::LocalExecutor;
use rex_image::Build;
use rex_job::{
    Attempt, Context, Executor, Input, JobFailure, JobParts, Limits, OciImage, Output, OutputKind, Placement,
    Policy, layout,
};
use rex_sandbox::ProviderKind;
use rex_store::{EntryKind, Store};
use rustix::fs::StatVfsMountFlags;

use self::cluster::examine_node;
use super::tools::Row;
use crate::engine::{self, ImageWork, parse_provider, with_engine_words};
use crate::error::{Error, Result};
use crate::{bundled, output, workflow};

const PROBE: &[u8] = b"rex doctor\n";

/// Check the engine, its controls, the store, tools and images, and run one real job.
#[derive(FromArgs)]
#[argh(subcommand, name = "doctor", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        examine(&config.with_provider(self.provider), &bundled::toolbox_here(config), None)
    }
}

/// What is well, in a few words, or what is not.
type Finding = std::result::Result<String, Problem>;

struct Problem {
    message: String,
    hint: Option<String>,
}

impl Problem {
    fn new(message: impl ToString, hint: &str) -> Self {
        Self { message: message.to_string(), hint: Some(hint.into()) }
    }
}

impl From<JobFailure> for Problem {
    fn from(failure: JobFailure) -> Self {
        let hint = hints::for_failure(&failure).filter(|hint| hint != hints::RUN_DOCTOR);
        Self { message: with_engine_words(&failure), hint }
    }
}

/// Of the tools, examines those named in `only`, or else all.
pub fn examine(config: &Config, toolbox: &Toolbox, only: Option<&[String]>) -> Result {
    let store = engine::store(config)?;
    let executor = engine::executor(config, &store)?;
    let mut report = Report::default();
    // A login node need not be able to make containers.
    let cluster = config.cluster(&store).map_err(engine::for_operator)?;
    match &cluster {
        Some(cluster) => report.add("slurm", cluster.describe().map_err(Into::into))?,
        None => examine_provider(&executor, &mut report)?,
    }
    let images = ImageWork::of(&executor).ok().filter(|_| report.faults == 0);
    report.add("store", examine_store(&store))?;
    let can_run = report.faults == 0;

    // A folder called `tools` may be anything, so one that was never set up is no fault.
    let mut toolbox = toolbox.clone();
    if let Some(Err(refusal)) = toolbox.project().map(|project| project.require_trust()) {
        if !toolbox.project_names()?.is_empty() {
            report
                .note("project", format!("{}; {}", refusal.message(), refusal.help().unwrap_or_default()))?;
        }
        toolbox = toolbox.with_project(None);
    }
    let installed = toolbox.names()?;
    for tool in
        bundled::TOOLS.iter().filter(|tool| only.is_none() && !installed.iter().any(|name| name == tool.name))
    {
        report.note(tool.name, format!("is not installed; `rex setup {}` installs it", tool.name))?;
    }
    let Some(images) = images else { return report.conclude() };
    let run = workflow::new_run(&config.with_provider(Some(images.provider())), RunOptions::default())?;
    let mut usable = Vec::new();
    for name in installed.iter().filter(|name| only.is_none_or(|only| only.contains(name))) {
        // It may be a shared module, or a step's script. `rex check` is what finds fault with a project's source.
        if toolbox.project_names()?.contains(name)
            && let Err(error) = toolbox.interface(name)
        {
            report.note(
                name,
                format!("cannot be imported: {}", error.message().lines().next().unwrap_or_default()),
            )?;
            continue;
        }
        report.add(name, examine_tool(name, Row::installed(name, &toolbox, &run), &images, &mut usable))?;
    }
    if can_run {
        // A workflow that imports no tool needs no image.
        let image = first_image(usable, &images);
        if image.is_ok() || only.is_none_or(|only| !only.is_empty()) {
            match &cluster {
                Some(cluster) => examine_node(cluster, &store, image, &mut report)?,
                None => examine_job(config, &executor, &store, image, &mut report)?,
            }
        }
    }
    report.conclude()
}

fn examine_provider(executor: &LocalExecutor, report: &mut Report) -> Result<()> {
    let settings = executor.settings();
    let Ok(provider) = executor.provider() else {
        // Each has its own remedy, and the user may find one easier than the other.
        return [ProviderKind::Docker, ProviderKind::Native].into_iter().try_for_each(|kind| {
            let answers = kind.provider(&settings.host).answers();
            report.add(&kind.to_string(), answers.map(|()| "answers".into()).map_err(Into::into))
        });
    };
    if settings.provider.is_none()
        && provider.kind() != ProviderKind::Docker
        && let Err(why) = ProviderKind::Docker.provider(&settings.host).answers()
    {
        report.note("docker", format!("{}, so {} is used", why.message, provider.kind()))?;
    }
    let subject = provider.kind().to_string();
    provider.diagnose().into_iter().try_for_each(|finding| report.add(&subject, finding.map_err(Into::into)))
}

fn examine_store(store: &Store) -> Finding {
    let (path, elsewhere) = (store.path().display(), "choose another with REX_STORE or --store-path");
    let round_trip = store.put_bytes(PROBE).and_then(|entry| store.get_bytes(&entry.hash));
    round_trip.map_err(|error| Problem::new(&error, error.help().unwrap_or(elsewhere)))?;
    let volume = rustix::fs::statvfs(store.path())
        .map_err(|error| Problem::new(format!("{path}: {error}"), elsewhere))?;
    if volume.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(Problem::new(
            format!("{path} is mounted noexec, so the worker cannot start from it"),
            elsewhere,
        ));
    }
    Ok(format!(
        "{path} is writable, with {} free",
        crate::units::size(volume.f_bavail.saturating_mul(volume.f_frsize))
    ))
}

fn examine_tool(name: &str, row: Row, images: &ImageWork, usable: &mut Vec<OciImage>) -> Finding {
    if let Some(problem) = row.problem {
        let remedy = match row.source {
            Some(_) => "mend the file, or begin its name with `_` if it is no tool",
            None => "mend it, or remove it with `rex tools remove`",
        };
        return Err(Problem::new(problem, row.help.as_deref().unwrap_or(remedy)));
    }
    let local = OciImage::local(name);
    if let (Ok(tool), true) = (bundled::find(name), row.image.as_ref() == Some(&local.reference)) {
        if !images.with(&|_| (), |images| images.is_current(&Build::new(name, &tool.recipe.into())))? {
            let hint =
                format!("run `rex setup {name}`, or import an image that this version of rex exported");
            return Err(Problem::new("its image was built from another recipe than this rex has", &hint));
        }
        usable.push(local);
    }
    let place = row.source.map_or("is installed".into(), |file| format!("is {}", output::one_line(&file)));
    Ok(row.image_id.map_or(place.clone(), |id| format!("{place}, with the image {id}")))
}

fn first_image(usable: Vec<OciImage>, images: &ImageWork) -> std::result::Result<OciImage, Problem> {
    if let Some(image) = usable.into_iter().next() {
        return Ok(image);
    }
    let named =
        images.with(&|_| (), |images| images.list())?.into_iter().filter(|listing| listing.name.is_some());
    let name = named.min_by_key(|listing| listing.custom).and_then(|listing| listing.name);
    let none =
        || Problem::new("there is no image to run a job in", "run `rex setup`, or `rex image import FILE`");
    name.map(|name| OciImage::local(&name)).ok_or_else(none)
}

fn examine_job(
    config: &Config,
    executor: &LocalExecutor,
    store: &Store,
    image: std::result::Result<OciImage, Problem>,
    report: &mut Report,
) -> Result<()> {
    let _tidy = signals::defer()?;
    let (image, took) =
        match image.and_then(|image| run_job(executor, store, &image).map(|took| (image, took))) {
            Ok(ran) => ran,
            Err(problem) => return report.add("job", Err(problem)),
        };
    report.add(
        "job",
        Ok(format!("ran in {} under every control, in {} ms", image.reference, took.as_millis())),
    )?;
    if executor.provider().is_ok_and(|provider| provider.kind() == ProviderKind::Docker) {
        let native = engine::executor(&config.with_provider(Some(ProviderKind::Native)), store)?;
        if let Some(quicker) = compare(&native, store, &image, took) {
            let how = "to use it, put {\"provider\": \"native\"} in $XDG_CONFIG_HOME/rex/config.json and run `rex setup`";
            report.note("native", format!("{quicker}; {how}"))?;
        }
    }
    Ok(())
}

/// How much quicker the native provider is than Docker was, if it works here.
fn compare(native: &LocalExecutor, store: &Store, image: &OciImage, docker: Duration) -> Option<String> {
    let (what, took) = match run_job(native, store, image) {
        Ok(took) => ("ran the same job", took),
        // It has no copy of the image yet. Its trial makes the same namespaces, with nothing to run in them.
        Err(_) => {
            let start = Instant::now();
            native.provider().ok()?.answers().ok()?;
            ("made an empty container", start.elapsed())
        }
    };
    Some(format!("{what} in {} ms, {:.0} times quicker", took.as_millis(), docker.div_duration_f64(took)))
}

/// Runs a job as a tool's would run, and times it. The worker checks each control from the inside.
fn run_job(
    executor: &dyn Executor,
    store: &Store,
    image: &OciImage,
) -> std::result::Result<Duration, Problem> {
    let hash = store.put_bytes(PROBE).cannot("write to the store")?.hash;
    let parts = JobParts {
        command: vec!["cp".into(), format!("{}/probe", layout::INPUTS).into(), layout::OUTPUTS.into()],
        inputs: vec![Input { name: "probe".into(), hash, kind: EntryKind::Blob }],
        outputs: vec![Output::new("probe", OutputKind::Single)],
        ..JobParts::default()
    };
    let spec = Arc::new(parts.try_into()?);
    let mut limits = Limits::default();
    Policy::tool_default().apply(&mut limits);
    limits.wall_time_ms = 30_000;
    limits.memory_bytes = 256 << 20;
    let image = smol::future::block_on(executor.find_image(image))?;
    let start = Instant::now();
    let completed = smol::future::block_on(async {
        let attempt = Attempt {
            image,
            spec,
            limits,
            secrets: Arc::default(),
            placement: Placement::default(),
            observation: Default::default(),
        };
        let completed = executor.run(attempt, signals::token(), &|| ()).await;
        executor.finish().await.and(completed)
    });
    let output = match completed {
        // A ready-made image need not have `cp`. The worker has checked every control before it looks for that.
        Err(failure) if failure.cause() == Some(&rex_job::Cause::ProgramMissing) => {
            return Ok(start.elapsed());
        }
        completed => completed?.output,
    };
    if output.outputs[&0] != [hash] {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Problem::new(
            format!("`cp` did not copy its input: {}", said.trim()),
            "check who may read the store",
        ));
    }
    Ok(start.elapsed())
}

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn add(&mut self, subject: &str, finding: Finding) -> Result<()> {
        let Problem { message, hint } = match finding {
            Ok(text) => return row("ok", subject, &text),
            Err(problem) => problem,
        };
        self.faults += 1;
        row("FAIL", subject, &message)?;
        let other = "mend what the engine reports, or try another with --provider";
        row("", "", &format!("to mend: {}", hint.as_deref().unwrap_or(other)))
    }

    fn note(&self, subject: &str, text: String) -> Result<()> {
        row("note", subject, &text)
    }

    fn conclude(self) -> Result {
        match self.faults {
            0 => Ok(ExitCode::SUCCESS),
            1 => Err(Error::failed("a check failed")),
            count => Err(Error::failed(format!("{count} checks failed"))),
        }
    }
}

fn row(verdict: &str, subject: &str, text: &str) -> Result<()> {
    output::line(format_args!("{verdict:4}  {subject:11}  {text}"))
}
