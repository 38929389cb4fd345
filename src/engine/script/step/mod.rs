//! Runs a `step`: from its arguments, script and `out` to one job, and from that job to a typed result.

mod label;
mod outputs;
mod script;

use std::path::Path;
use std::sync::Arc;

use rex::engine::{EngineError, FromRex, IntoRex};
use rex::modules::std::file::File;
use rex::modules::std::result::Failure;
use rex::toolkit::{FailureKind, Fault, Outcome, text};
use rex::workflow::State;
use rex_job::{JobOutput, JobParts, Secrets, Wants};
use rex_lang::Steps;
use rex_lang::host::{Adts, Data, Function};
use rex_store::ImportOptions;

use self::label::Label;
pub(super) use self::label::Siblings;
use self::outputs::Outputs;
use self::script::{Lines, Part};
use super::secrets;
use super::staging::{Staging, without_folders};
use crate::ToolSetup;
use crate::call::Call;
use crate::history::Caller;
use crate::jobs::tail;

/// What progress and logs say of the job of a step.
pub(crate) struct StepJob {
    label: Label,
    lines: Lines,
    /// Begins the message of each of its failures.
    pub title: String,
    /// The places of the outputs without which the step fails.
    pub required_outputs: Vec<usize>,
}

impl StepJob {
    pub fn words(&self) -> Vec<String> {
        self.label.words()
    }

    /// What tells it from the other jobs of its step so far.
    pub fn label(&self) -> Option<String> {
        self.label.distinction()
    }

    /// Its standard error, with the names of files and the lines of the tool file.
    pub fn readable(&self, stderr: &str) -> String {
        without_folders(&self.lines.translate(stderr))
    }
}

/// Answers a call of `steps.module`.
pub(super) async fn call(
    steps: Arc<Steps>,
    setup: &ToolSetup,
    siblings: &Arc<Siblings>,
    mut call: Call,
    function: usize,
    arguments: Vec<Data>,
) -> Result<Data, EngineError> {
    let Some(index) = function.checked_sub(1) else { return asset(&call, arguments).await };
    let step = &steps.signatures[index];
    let as_result = |outcome: Outcome<Data>| match outcome {
        Ok(value) => Ok(Data::Result(Ok(value.into()))),
        Err(Fault::Abort(error)) => Err(*error),
        Err(Fault::Failure(failure)) => {
            Ok(Data::Result(Err(Failure::of_tool(&setup.image.name, *failure).into_rex().into())))
        }
    };
    let passwords = passwords_in(step, &arguments);
    let label = Label::new(siblings, index, step, &arguments, &steps.adts, &passwords);
    let title = format!("{}: ", label.in_full(&step.name));
    let (all, store) = (steps.clone(), call.run.store.clone());
    let plan = move || Plan::new(&all.signatures[index], &all.adts, arguments, passwords, &store);
    call.function = step.name.clone();
    let Plan { parts, secrets, wants, outputs, lines } = match call.run.engine.blocking(plan).await {
        Ok(plan) => plan,
        Err(fault) => {
            if let Fault::Failure(failure) = &fault {
                report_refusal(&call, &setup.image.name, &label, &failure.message).await?;
            }
            return as_result(Err(fault.prefixed(title)));
        }
    };
    let job = Arc::new(StepJob { label, lines, title: title.clone(), required_outputs: outputs.required() });
    call.step = Some(job.clone());
    let (engine, mask) = (call.run.engine.clone(), secrets.mask());
    let run = async |state: State| -> Outcome<Data> {
        let mut output = state.run(parts.try_into()?, secrets, wants, vec![0]).await?;
        // A message quotes only the end of it, which might begin within a secret.
        if mask.is_in(&output.stderr) {
            output.stderr = mask.hide(&output.stderr).into();
        }
        if output.exit_code != Some(0) {
            return Err(process_failed(&job, &output));
        }
        let steps = steps.clone();
        engine.blocking(move || outputs.read(&output, &steps.adts, &state)).await
    };
    let worded = |mut fault: Fault| {
        if let Fault::Failure(failure) = &mut fault {
            failure.message = mask.hide(failure.message.as_bytes());
        }
        fault.prefixed(title)
    };
    setup.judge(call, async |state| as_result(run(state).await.map_err(worded))).await
}

/// A call that is refused has no job, and yet whoever reads the log must see that its sample is missing.
async fn report_refusal(call: &Call, tool: &str, label: &Label, message: &str) -> Result<(), EngineError> {
    let mut ticket = call.run.journal.ticket(Caller { label: label.distinction(), ..call.caller(tool) });
    ticket.report.words = label.words();
    ticket.report.outcome = crate::history::Outcome::Failed;
    ticket.report.error = message.lines().next().unwrap_or_default().into();
    ticket.report.printed_bytes = Some(0);
    Ok(call.run.engine.blocking(move || ticket.finish()).await?)
}

/// Rex has no type for a secret either, so a step's is known by the name of its parameter or field.
fn passwords_in(step: &Function, arguments: &[Data]) -> Vec<String> {
    let named =
        step.params.iter().zip(arguments).map(|(param, data)| (data, secrets::is_secret(&param.name)));
    secrets::texts(named.collect(), secrets::is_secret).unwrap_or_default()
}

struct Plan {
    parts: JobParts,
    secrets: Secrets,
    wants: Wants,
    outputs: Outputs,
    lines: Lines,
}

impl Plan {
    /// It blocks.
    fn new(
        step: &Function,
        adts: &Adts,
        mut arguments: Vec<Data>,
        passwords: Vec<String>,
        store: &rex_store::Store,
    ) -> Outcome<Self> {
        let description = arguments.split_off(step.params.len());
        let Ok([run, Data::Option(out), requests]) = <[Data; 3]>::try_from(description) else {
            return Err(EngineError::new("a step was called with the wrong arguments").into());
        };
        let mut wants = Wants::new();
        for (field, text) in Vec::<(String, String)>::from_rex(requests)? {
            wants.extend([rex_job::parse_want(&field, &text).map_err(Fault::invalid)?]);
        }
        let mut staging = Staging::of(&step.params, &arguments, adts)?;
        let outputs = Outputs::new(step, out.map(|out| *out), adts)?;
        let mut secrets = Secrets { concealed: passwords, ..Secrets::default() };
        let (script, lines) =
            script::render(&Part::list(run)?, &mut staging, outputs.use_stdout(), &mut secrets)?;
        let parts = JobParts {
            command: vec![(&*step.name).into()],
            script: Some(script),
            inputs: staging.into_inputs(store)?,
            outputs: outputs.slots.clone(),
            ..JobParts::default()
        };
        Ok(Self { parts, secrets, wants, outputs, lines })
    }
}

fn process_failed(job: &StepJob, output: &JobOutput) -> Fault {
    let stderr = text::escaped(&output.stderr);
    let (said, place) = job.lines.split_place(&stderr);
    let ending = match (output.exit_code, output.signal) {
        (Some(code), _) => format!("failed with status {code}"),
        (None, signal) => format!("was ended by signal {}", signal.unwrap_or_default()),
    };
    let mut message = match place {
        Some(place) => format!("the script {ending} at {place}\n"),
        None => format!("the script at {} {ending}\n", job.lines.first()),
    };
    message += &tail(&job.readable(&said), 40);
    let help = match output.exit_code {
        Some(127) => {
            "a program comes from a comment `// rex-packages: NAME`, and a file beside the tool from `asset`"
        }
        Some(141) => {
            "a reader such as `head` closed its pipe early; write `head <(COMMAND)`, or `COMMAND | sed -n 1,5p`"
        }
        _ => "",
    };
    if !help.is_empty() {
        message = format!("{}\nhelp: {help}", message.trim_end());
    }
    Fault::new(FailureKind::ProcessFailed, output.exit_code, message.trim_end().into())
}

/// The checker has found the path, and seen that it lies beside the tool.
async fn asset(call: &Call, arguments: Vec<Data>) -> Result<Data, EngineError> {
    let path = Vec::<String>::from_rex(Data::List(arguments))?.concat();
    let store = call.run.store.clone();
    let import = move || {
        let path = Path::new(&path);
        let entry = store.import(path, &ImportOptions::default())?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(File::of_entry(&store, name, &entry)?.into_rex())
    };
    call.run.engine.blocking(import).await
}
