//! What tools and embedders use of the runtime. Here the test binary itself is the worker.

use std::sync::Arc;

use libtest_mimic::Trial;
use rex::engine::{Data, EngineError};
use rex::workflow::executor::{
    CasInput, DockerOciJobExecutor, ExpectedOutput, JobFailure, OciImage, OciIsolationPolicy, OciJob,
    OciJobExecutor, OciJobLimits, OciPlatform, OutputKind, Policy, Status, ToolArgument, ToolExecution,
    ToolExecutionPlan,
};
use rex::workflow::{RunOptions, State};
use rex_engine::{Engine, Settings};
use rex_job::{Input, JobParts, Limit, Output, Secrets, Wants};
use rex_store::{EntryKind, Store};
use smol::future::{block_on, or};

use super::{Host, MIB, Marker, eventually, under, under_all};
use crate::support::images;

pub fn trials() -> Vec<Trial> {
    let mut trials = under_all![
        slots_of_every_kind_are_collected,
        a_script_has_named_inputs_variables_and_globs,
        secrets_reach_only_the_program,
        full_scratch_fails_a_tools_job,
        dropping_a_job_ends_it,
        containers_made_ahead_are_fresh_and_removed,
    ];
    trials.extend(under![["docker"]: executor_runs_a_job_sent_as_json]);
    trials
}

struct Embedder {
    engine: Arc<Engine>,
    store: Store,
    image: OciImage,
}

impl Embedder {
    fn on(host: &Host) -> Self {
        let path = host.sandbox.path("store");
        let (store, executor) = (Store::new(&path), images::executor(host.provider, &path));
        Self {
            engine: Engine::new(store.clone(), Arc::new(executor), Settings::default()),
            store,
            image: OciImage::new("sample", &host.image, OciPlatform::native_linux()),
        }
    }

    /// Does `work` as one call of a tool that has 16 MiB of scratch space in memory.
    async fn call<T>(&self, work: impl AsyncFnOnce(State) -> T) -> T {
        let mut policy = Policy::tool_default();
        policy.values.remove(&Limit::Disk);
        policy.values.insert(Limit::Scratch, 16 * MIB);
        let mut result = None;
        let function = async |runner| {
            result = Some(work(State::new(self.store.clone(), runner, self.image.clone(), policy)).await);
            Ok(Data::Tuple(vec![]))
        };
        self.engine.run(RunOptions::default()).one_call("sample", "test", function).await.unwrap();
        result.unwrap()
    }

    async fn execute(&self, plan: ToolExecutionPlan) -> Result<ToolExecution, JobFailure> {
        self.call(async |state| state.execute_tool(plan).await).await.map_err(|error| match error {
            EngineError::Job(failure) => failure,
            other => panic!("{other}"),
        })
    }

    fn texts(&self, run: &ToolExecution, slot: usize) -> Vec<String> {
        let text = |hash| String::from_utf8(self.store.get_bytes(hash).unwrap()).unwrap();
        run.outputs[&slot].iter().map(text).collect()
    }
}

fn shell(script: &str) -> ToolExecutionPlan {
    let mut plan = ToolExecutionPlan::new("bash");
    plan.args(["-c", script, "bash"]);
    plan
}

fn slots_of_every_kind_are_collected(host: &Host) {
    let embedder = Embedder::on(host);
    let mut plan = shell(
        r#"cp "${1#--file=}" "$2"; for n in 10 9 100 002 1; do printf $n > "$3$n.png"; done; echo "$1""#,
    );
    let input = plan.input(CasInput::blob(embedder.store.put_bytes(b"text").unwrap().hash, "pdf"));
    let (single, numbered) =
        (plan.output(ExpectedOutput::single("txt")), plan.output(ExpectedOutput::numbered()));
    plan.args([ToolArgument::literal("--file=").then(input), single, numbered.then("/page-")]);
    plan.outputs.extend([
        ExpectedOutput::stdout(),
        ExpectedOutput::single("unwritten"),
        ExpectedOutput::tree(),
    ]);
    let run = block_on(embedder.execute(plan)).unwrap();
    let texts = [0, 1, 2, 3, 4].map(|slot| embedder.texts(&run, slot).join(" "));
    assert_eq!(texts, ["text", "1 002 9 10 100", "--file=/bundle/inputs/0.pdf\n", "", "{}"]);
    assert_eq!((run.stdout.len(), run.trees), (0, vec![4]));
}

fn a_script_has_named_inputs_variables_and_globs(host: &Host) {
    let embedder = Embedder::on(host);
    let hash = embedder.store.put_bytes(b"ACGT").unwrap().hash;
    let at = |name: &str, kind, path: &str| Output { path: Some(path.into()), ..Output::new(name, kind) };
    let script = r#"cp /bundle/inputs/ref/genome.fa "$SAMPLE.fa"; mkdir -p qc/deep
        touch qc/a.json qc/deep/b.json qc/.hidden.json qc/c.txt; echo "$1"; false | true; echo unreached"#;
    let parts = JobParts {
        command: vec!["align".into(), "first".into()],
        script: Some(script.into()),
        variables: [("SAMPLE".into(), "a $(b)".into())].into(),
        inputs: vec![Input { name: "ref/genome.fa".into(), hash, kind: EntryKind::Blob }],
        outputs: vec![
            at("copy", OutputKind::Single, "a $(b).fa"),
            at("reports", OutputKind::Glob, "**/*.json"),
        ],
    };
    let spec = parts.try_into().unwrap();
    let run = block_on(
        embedder.call(async |state| state.run(spec, Secrets::default(), Wants::new(), vec![0]).await),
    )
    .unwrap();
    assert_eq!(
        (run.exit_code, &run.stdout[..], &run.outputs[&0][..]),
        (Some(1), &b"first\n"[..], &[hash][..])
    );
    let reports = rex::history::Object { name: ".".into(), hash: run.outputs[&1][0], kind: EntryKind::Tree };
    let names: Vec<_> =
        reports.with_contents(&embedder.store).into_iter().map(|object| object.name).collect();
    assert_eq!(names, [".", "./qc", "./qc/a.json", "./qc/deep", "./qc/deep/b.json"]);
}

fn secrets_reach_only_the_program(host: &Host) {
    let embedder = Embedder::on(host);
    let with = |password: &str| {
        let mut plan = shell(r#"printf %s "$1""#);
        plan.arg(ToolArgument::literal("--password=").then(ToolArgument::secret(password)).then("!"));
        plan
    };
    assert!(!format!("{:?}", with("hunter2")).contains("hunter2"));
    assert!(serde_json::to_string(&with("hunter2")).is_err());
    for password in ["hunter2", "hunter3", "hunter2"] {
        assert_eq!(
            block_on(embedder.execute(with(password))).unwrap().stdout,
            format!("--password={password}!").as_bytes()
        );
    }
    let log = host.sandbox.rex(&["log", "--json"]).exits(0).stdout;
    assert!(log.contains(r#"{"around_secrets":["--password=","!"]}"#) && !log.contains("hunter"), "{log}");
}

fn full_scratch_fails_a_tools_job(host: &Host) {
    let embedder = Embedder::on(host);
    let failure = |script| block_on(embedder.execute(shell(script))).unwrap_err();
    let left_full = failure("head -c 17M /dev/zero > f");
    assert_eq!((left_full.status, left_full.limit()), (Status::ResourceLimit, Some(Limit::Scratch)));
    // These leave no sign of it. On a busy host they can use up their memory before the worker has looked.
    for script in ["head -c 9G /dev/zero > f; rm f; exit 1", "yes 2> /dev/null > f; rm f"] {
        let failure = failure(script);
        assert!(matches!(failure.limit(), Some(Limit::Scratch | Limit::Memory)), "{failure:?}");
    }
}

fn dropping_a_job_ends_it(host: &Host) {
    let (embedder, marker) = (Embedder::on(host), Arc::new(Marker::new()));
    let watched = marker.clone();
    let started = smol::unblock(move || eventually("the job starts", || watched.is_running()));
    let job = async |state: State| panic!("{:?}", state.execute_tool(shell(&marker.to_string())).await);
    block_on(embedder.call(async |state| or(started, job(state)).await));
    assert!(!marker.is_running());
}

fn containers_made_ahead_are_fresh_and_removed(host: &Host) {
    let embedder = Embedder::on(host);
    block_on(embedder.call(async |state| {
        for round in 0..5 {
            let mut plan = shell("find /tmp /bundle/inputs -type f -exec cat {} +; echo stale > /tmp/left");
            let hash = embedder.store.put_bytes(&[round]).unwrap().hash;
            plan.inputs.push(CasInput::blob(hash, format!("r{round}")));
            assert_eq!(state.execute_tool(plan).await.unwrap().stdout, [round]);
        }
    }));
    assert_eq!(host.runs(), 0);
}

fn executor_runs_a_job_sent_as_json(host: &Host) {
    let store = Store::new(host.sandbox.path("store"));
    let hash = store.put_bytes(b"carried").unwrap().hash;
    let job = OciJob {
        image: OciImage::local("qpdf"),
        command: vec!["cp".into()],
        arguments: vec![ToolArgument::input(0), ToolArgument::output(0)],
        inputs: vec![CasInput::blob(hash, "txt")],
        outputs: vec![ExpectedOutput::single("txt")],
        // More CPUs than the host has are a quota that is never reached, not an error.
        limits: OciJobLimits { cpu_count: 512, ..Default::default() },
        isolation: OciIsolationPolicy::default(),
    };
    let mut job: OciJob = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
    assert_eq!(
        block_on(DockerOciJobExecutor::new().execute(&store, job.clone())).unwrap().outputs[&0],
        [hash]
    );
    job.image.reference = "debian:latest".into();
    assert_eq!(
        block_on(DockerOciJobExecutor::new().execute(&store, job)).unwrap_err().status,
        Status::InvalidInput
    );
}
