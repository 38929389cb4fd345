//! `rex doctor`: checks all that a run depends on, and says how to mend each fault.

use std::process::ExitCode;
use std::time::Instant;

use argh::FromArgs;
use rex::workflow::{Places, RunOptions, Toolbox};
use rex_oci::image::{Build, Images};
use rex_oci::{
    CasInput, ExpectedOutput, Finding, JobError, OciImage, Policy, ProviderKind, Runtime, RuntimeOptions,
    Status, ToolExecutionPlan,
};
use rex_store::Store;
use rustix::fs::StatVfsMountFlags;

use super::tools::Row;
use crate::engine::{for_operator, parse_provider, with_engine_words};
use crate::error::{Error, Result};
use crate::{bundled, output, workflow};

const PROBE: &[u8] = b"rex doctor\n";

/// Check the engine, its controls, the store, tools and images, and run one real job.
#[derive(FromArgs)]
#[argh(subcommand, name = "doctor", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// docker or runc (default: $REX_PROVIDER, or docker if it answers)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

impl Command {
    pub fn run(self, places: &Places) -> Result {
        examine(places, self.provider, &[])
    }
}

/// Of the tools, examines those named in `only`, or else all.
pub fn examine(places: &Places, provider: Option<ProviderKind>, only: &[String]) -> Result {
    let provider = ProviderKind::or_from_environment(provider);
    let options = RuntimeOptions { provider: provider.map_err(for_operator)?, jobs: None };
    let runtime = Runtime::new(options);
    let mut report = Report::default();
    let provider = examine_engine(&runtime, &mut report)?;
    let can_ask = report.faults == 0;

    let store = Store::new(places.store_path()?);
    report.add("store", examine_store(&store))?;
    let can_run = report.faults == 0;

    let toolbox = Toolbox::new(places, bundled::TOOLS)?;
    let installed = toolbox.names()?;
    for tool in bundled::TOOLS
        .iter()
        .filter(|tool| only.is_empty() && !installed.iter().any(|name| name == tool.name))
    {
        report.note(tool.name, format!("is not installed; `rex setup {}` installs it", tool.name))?;
    }
    let session =
        workflow::session(places, RunOptions { provider: Some(provider), ..RunOptions::default() })?;
    let images = Images { provider, progress: &|_| () };
    let mut usable = Vec::new();
    for name in installed.iter().filter(|name| can_ask && (only.is_empty() || only.contains(name))) {
        report
            .add(name, examine_tool(name, Row::installed(name, &toolbox, &session), &images, &mut usable))?;
    }
    if can_run {
        report
            .add("job", first_image(usable, &images).and_then(|image| run_job(&runtime, &store, &image)))?;
    }
    report.conclude()
}

fn examine_engine(runtime: &Runtime, report: &mut Report) -> Result<ProviderKind> {
    let chosen = runtime.options().provider;
    let provider = chosen.or_else(|| runtime.provider().ok()).unwrap_or(ProviderKind::Docker);
    if chosen.is_none()
        && provider == ProviderKind::Runc
        && let Some(Err(why)) = rex_oci::diagnose(ProviderKind::Docker).first()
    {
        report.note("docker", format!("{}, so runc is used", why.message))?;
    }
    for finding in rex_oci::diagnose(provider) {
        report.add(&provider.to_string(), finding)?;
    }
    Ok(provider)
}

fn fault(message: String, hint: &str) -> JobError {
    Status::BackendUnavailable.because(message).hint(hint)
}

fn examine_store(store: &Store) -> Finding {
    let (path, elsewhere) = (store.path().display(), "choose another with REX_STORE or --store-path");
    let round_trip = store.put_bytes(PROBE).and_then(|entry| store.get_bytes(&entry.hash));
    round_trip.map_err(|error| fault(error.to_string(), error.help().unwrap_or(elsewhere)))?;
    let volume =
        rustix::fs::statvfs(store.path()).map_err(|error| fault(format!("{path}: {error}"), elsewhere))?;
    if volume.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(fault(
            format!("{path} is mounted noexec, so the worker cannot start from it"),
            elsewhere,
        ));
    }
    Ok(format!(
        "{path} is writable, with {} MB free",
        volume.f_bavail.saturating_mul(volume.f_frsize) / 1_000_000
    ))
}

fn examine_tool(name: &str, row: Row, images: &Images, usable: &mut Vec<OciImage>) -> Finding {
    if let Some(problem) = row.problem {
        return Err(fault(
            problem,
            row.help.as_deref().unwrap_or("mend it, or remove it with `rex tools remove`"),
        ));
    }
    let local = OciImage::local(name);
    if let (Ok(tool), true) = (bundled::find(name), row.image.as_ref() == Some(&local.reference)) {
        if !images.is_current(&Build::new(name, tool.recipe))? {
            let hint =
                format!("run `rex setup {name}`, or import an image that this version of rex exported");
            return Err(fault("its image was built from another recipe than this rex has".into(), &hint));
        }
        usable.push(local);
    }
    Ok(row.image_id.map_or("is installed".into(), |id| format!("is installed, with the image {id}")))
}

fn first_image(usable: Vec<OciImage>, images: &Images) -> std::result::Result<OciImage, JobError> {
    if let Some(image) = usable.into_iter().next() {
        return Ok(image);
    }
    let named = images.list()?.into_iter().filter(|listing| listing.name.is_some());
    let name = named.min_by_key(|listing| listing.custom).and_then(|listing| listing.name);
    let none =
        || fault("there is no image to run a job in".into(), "run `rex setup`, or `rex image import FILE`");
    name.map(|name| OciImage::local(&name)).ok_or_else(none)
}

/// The worker checks each control from the inside before it runs the program.
fn run_job(runtime: &Runtime, store: &Store, image: &OciImage) -> Finding {
    let (start, hash) = (Instant::now(), store.put_bytes(PROBE)?.hash);
    let mut plan = ToolExecutionPlan::new("cp");
    let arguments = [plan.input(CasInput::blob(hash, "txt")), plan.output(ExpectedOutput::single("txt"))];
    plan.args(arguments);
    let mut policy = Policy::default();
    policy.limits.wall_time_ms = 30_000;
    let run = smol::block_on(async {
        let run = runtime.execute(store, image, &policy, plan).await;
        runtime.finish().await.and(run)
    })?;
    if run.outputs[&0] != [hash] {
        let said = String::from_utf8_lossy(&run.stderr);
        return Err(fault(
            format!("`cp` did not copy its input: {}", said.trim()),
            "check who may read the store",
        ));
    }
    Ok(format!("ran in {} under every control, in {} ms", image.reference, start.elapsed().as_millis()))
}

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn add(&mut self, subject: &str, finding: Finding) -> Result<()> {
        let error = match finding {
            Ok(text) => return row("ok", subject, &text),
            Err(error) => error,
        };
        self.faults += 1;
        row("FAIL", subject, &with_engine_words(&error))?;
        let hint = error.hint.filter(|hint| hint != "run `rex doctor`");
        let other = "mend what the engine reports, or try the other one with --provider";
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
