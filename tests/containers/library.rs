//! What tools and embedders use of the runtime. Here the test binary itself is the worker.

use std::num::NonZeroUsize;
use std::pin::pin;

use libtest_mimic::Trial;
use rex::workflow::executor::DockerOciJobExecutor;
use rex_oci::{
    CasInput, ExpectedOutput, Job, JobError, OciImage, OciIsolationPolicy, OciJob, OciJobExecutor,
    OciJobLimits, OciPlatform, Policy, Resources, Runtime, RuntimeOptions, Status, ToolArgument,
    ToolExecution, ToolExecutionPlan,
};
use rex_store::Store;
use smol::future::{block_on, or, poll_once};

use super::{Host, Marker, eventually, under, under_both};
use crate::support::suite;

pub fn trials() -> Vec<Trial> {
    let mut trials = under_both![
        slots_of_every_kind_are_collected,
        secrets_reach_only_the_program,
        full_scratch_fails_a_tools_job,
        dropping_a_job_ends_it,
        containers_made_ahead_are_fresh_and_removed,
    ];
    trials.extend(under(
        &["docker"],
        &[("executor_runs_a_job_sent_as_json", executor_runs_a_job_sent_as_json)],
    ));
    trials.extend(suite!["containers::scheduler": admits_against_cpus_and_memory, jobs_overrides_both, is_fair_to_large_jobs]);
    trials
}

struct Embedder {
    runtime: Runtime,
    store: Store,
    image: OciImage,
    policy: Policy,
}

impl Embedder {
    fn on(host: &Host) -> Self {
        let mut policy = Policy::default();
        policy.limits.wall_time_ms = 120_000;
        Self {
            runtime: Runtime::new(RuntimeOptions { provider: host.provider.parse().ok(), jobs: None }),
            store: Store::new(host.sandbox.path("store")),
            image: OciImage::new("sample", &host.image, OciPlatform::native_linux()),
            policy,
        }
    }

    async fn execute(&self, plan: ToolExecutionPlan) -> Result<ToolExecution, JobError> {
        self.runtime.execute(&self.store, &self.image, &self.policy, plan).await
    }

    fn texts(&self, run: &ToolExecution, slot: usize) -> Vec<String> {
        run.outputs[&slot]
            .iter()
            .map(|hash| String::from_utf8(self.store.get_bytes(hash).unwrap()).unwrap())
            .collect()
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

fn secrets_reach_only_the_program(host: &Host) {
    let embedder = Embedder::on(host);
    let with = |password: &str| {
        let mut plan = shell(r#"printf %s "$1""#);
        plan.arg(ToolArgument::literal("--password=").then(ToolArgument::secret(password)).then("!"));
        plan
    };
    let planned = |password| {
        block_on(embedder.runtime.plan(
            &embedder.image,
            &embedder.policy,
            Job::from_tool(with(password)).unwrap(),
        ))
        .unwrap()
    };
    let (job, other) = (planned("hunter2"), planned("hunter3"));
    let identity = serde_json::to_string(&job.identity()).unwrap();
    assert!(
        !format!("{job:?}{:?}{}{identity}", with("hunter2"), job.plan().canonical_json()).contains("hunter2")
    );
    assert!(serde_json::to_string(&with("hunter2")).is_err());
    assert_eq!(job.identity().job.command[4].to_string(), "--password=<secret>!");
    assert!(job.identity() != other.identity() && job.plan().worker_digest == other.plan().worker_digest);
    assert_eq!(block_on(embedder.execute(with("hunter2"))).unwrap().stdout, b"--password=hunter2!");
}

fn full_scratch_fails_a_tools_job(host: &Host) {
    let embedder = Embedder::on(host);
    for script in ["head -c 17M /dev/zero > cut-short; exit 0", "head -c 17M /dev/zero > f; rm f; exit 1"] {
        let error = block_on(embedder.execute(shell(script))).unwrap_err();
        assert_eq!(error.status, Status::ResourceLimit);
        assert!(
            error.to_string().contains("resources.scratch_bytes")
                && error.to_string().contains("sample.json"),
            "{error}"
        );
    }
}

fn dropping_a_job_ends_it(host: &Host) {
    let (embedder, marker) = (Embedder::on(host), std::sync::Arc::new(Marker::new()));
    let watched = marker.clone();
    let started = smol::unblock(move || eventually("the job starts", || watched.is_running()));
    block_on(or(started, async { panic!("{:?}", embedder.execute(shell(&marker.to_string())).await) }));
    eventually("the job ends", || !marker.is_running());
    block_on(embedder.runtime.finish()).unwrap();
    assert_eq!(block_on(embedder.execute(shell("true"))).unwrap_err().status, Status::Cancelled);
}

fn containers_made_ahead_are_fresh_and_removed(host: &Host) {
    let embedder = Embedder::on(host);
    for round in 0..5 {
        let mut plan = shell("find /tmp /bundle/inputs -type f -exec cat {} +; echo stale > /tmp/left");
        let hash = embedder.store.put_bytes(&[round]).unwrap().hash;
        plan.inputs.push(CasInput::blob(hash, format!("r{round}")));
        assert_eq!(block_on(embedder.execute(plan)).unwrap().stdout, [round]);
    }
    block_on(embedder.runtime.finish()).unwrap();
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

fn resources(cpu_millis: u64, memory_bytes: u64) -> Resources {
    Resources { cpu_millis, memory_bytes, ..Policy::default().resources }
}

/// How many such jobs are admitted before one must wait.
fn width(runtime: &Runtime, resources: Resources) -> usize {
    std::iter::from_fn(|| block_on(poll_once(runtime.admit(&resources))))
        .take(10_000)
        .collect::<Vec<_>>()
        .len()
}

fn admits_against_cpus_and_memory() {
    let (runtime, cpus) = (Runtime::default(), std::thread::available_parallelism().unwrap().get());
    assert_eq!(width(&runtime, resources(1000, 1)), cpus);
    assert_eq!(width(&runtime, resources(500, 1)), cpus * 2);
    assert_eq!(width(&runtime, resources(1_024_000, 1)), 1);
    assert_eq!(width(&runtime, resources(250, rustix::system::sysinfo().totalram / 5 * 2)), 2);
    assert_eq!(width(&runtime, resources(250, 1 << 44)), 1);
}

fn jobs_overrides_both() {
    let runtime = Runtime::new(RuntimeOptions { provider: None, jobs: NonZeroUsize::new(7) });
    assert_eq!([width(&runtime, resources(10, 1)), width(&runtime, resources(1_024_000, 1 << 44))], [7, 7]);
}

fn is_fair_to_large_jobs() {
    let (runtime, small, large) = (Runtime::default(), resources(250, 1), resources(1_024_000, 1));
    let first = block_on(runtime.admit(&small)).unwrap();
    let (mut second, mut third) = (pin!(runtime.admit(&large)), pin!(runtime.admit(&small)));
    assert!(block_on(poll_once(&mut second)).is_none() && block_on(poll_once(&mut third)).is_none());
    drop(first);
    let _running = block_on(second).unwrap();
    assert!(block_on(poll_once(&mut third)).is_none());
    runtime.cancel();
    assert_eq!(block_on(third).unwrap_err().status, Status::Cancelled);
}
