//! The cache, flights and retries, over an executor that gives what a real one cannot be made to.

use std::sync::{Arc, Mutex};

use rex::engine::Data;
use rex_job::{
    Attempt, BoxFuture, Cancel, Capacity, Cause, Completed, Executor, ImageId, JobFailure, JobOutput,
    JobParts, JobRequest, JobRunner, Limit, Limits, OciImage, Permit, Policy, ResolvedImage, Result, Secrets,
    Wants, lock,
};
use rex_store::Store;
use smol::future::zip;

use super::Verdict;
use crate::call::Call;
use crate::{Engine, Run, RunOptions, Settings};

const GIB: u64 = 1 << 30;

/// A job's program says how it ends: `ok`, `exit 1`, `hang`, `needs GIB`, or `faults COUNT`.
#[derive(Default)]
struct Scripted {
    /// The program and the GiB of each attempt.
    attempts: Mutex<Vec<(String, u64)>>,
}

impl Executor for Scripted {
    fn capacity(&self) -> Capacity {
        Capacity { cpu_millis: 4000, memory_bytes: 6 * GIB, time_ms: None, width: 4, counts_jobs: false }
    }

    fn find_image<'a>(&'a self, image: &'a OciImage) -> BoxFuture<'a, Result<ResolvedImage>> {
        let id = ImageId::from_digest([1; 32]);
        Box::pin(async move {
            Ok(ResolvedImage { layers: vec![id.clone()], id, platform: image.platform, variables: [].into() })
        })
    }

    fn run<'a>(
        &'a self,
        attempt: Attempt,
        cancel: &'a Cancel,
        on_start: &'a (dyn Fn() + Sync),
    ) -> BoxFuture<'a, Result<Completed>> {
        Box::pin(async move {
            on_start();
            let (program, limits) = (attempt.spec.program().to_string(), attempt.limits);
            let earlier =
                lock(&self.attempts).iter().filter(|(earlier, _)| *earlier == program).count() as u64;
            lock(&self.attempts).push((program.clone(), limits.memory_bytes / GIB));
            let (verb, number) =
                program.split_once(' ').map_or((&*program, 0), |(verb, rest)| (verb, rest.parse().unwrap()));
            match verb {
                "hang" if earlier == 0 => cancel.or(std::future::pending()).await,
                "needs" if limits.memory_bytes < number * GIB => {
                    Err(limits.failure(Limit::Memory, "killed".into()))
                }
                "faults" if earlier < number => Err(JobFailure::unavailable("lost", Cause::EngineFault)),
                _ => {
                    let exit_code = Some(if verb == "exit" { number as i32 } else { 0 });
                    Ok(Completed {
                        output: JobOutput { exit_code, ..JobOutput::default() },
                        ..Completed::default()
                    })
                }
            }
        })
    }

    fn reserve(&self, _: Limits) -> BoxFuture<'_, Permit> {
        Box::pin(async { Box::new(()) as Permit })
    }

    fn finish(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

struct Bench {
    engine: Arc<Engine>,
    executor: Arc<Scripted>,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new() -> Self {
        rex_process::start_threads().unwrap();
        let (folder, executor) = (tempfile::tempdir().unwrap(), Arc::new(Scripted::default()));
        let engine =
            Engine::new(Store::new(folder.path().join("store")), executor.clone(), Settings::default());
        Self { engine, executor, _folder: folder }
    }

    fn run(&self) -> Arc<Run> {
        self.engine.run(RunOptions::default())
    }

    /// One call that runs these jobs in turn, and then returns `Ok` or `Err`. Gives the attempts that it caused.
    fn call(&self, run: &Arc<Run>, programs: &[&str], is_ok: bool) -> Vec<(String, u64)> {
        let before = lock(&self.executor.attempts).len();
        let verdict = Verdict::new(Call::outside_workflow(run, "function"), "tool");
        smol::block_on(async {
            for program in programs {
                let _ = verdict.run(request(program)).await;
            }
            let unit = Box::new(Data::Tuple(vec![]));
            verdict.judge(Ok(Data::Result(if is_ok { Ok(unit) } else { Err(unit) }))).await.unwrap();
        });
        lock(&self.executor.attempts)[before..].into()
    }

    /// Those of the programs that a new run finds in the cache.
    fn cached<'a>(&self, programs: &[&'a str]) -> Vec<&'a str> {
        let run = self.engine.run(RunOptions { dry_run: true, ..RunOptions::default() });
        let verdict = Verdict::new(Call::outside_workflow(&run, "function"), "tool");
        programs
            .iter()
            .copied()
            .filter(|program| smol::block_on(verdict.run(request(program))).is_ok())
            .collect()
    }
}

fn request(program: &str) -> JobRequest {
    let spec = JobParts { command: vec![program.into()], ..JobParts::default() }.try_into().unwrap();
    let (image, policy) = (OciImage::local("tool"), Policy::tool_default());
    JobRequest { image, spec, secrets: Secrets::default(), policy, wants: Wants::new(), good_codes: vec![0] }
}

#[test]
fn a_job_is_cached_only_once_its_tool_accepts_it() {
    let (bench, jobs) = (Bench::new(), ["ok 1", "ok 2"]);
    bench.call(&bench.run(), &jobs, false);
    assert_eq!(bench.cached(&jobs), [""; 0]);
    bench.call(&bench.run(), &jobs, true);
    assert_eq!(bench.cached(&jobs), jobs);
    // Another call finds fault with the same result, and takes nothing back.
    assert_eq!(bench.call(&bench.run(), &jobs, false), []);
    assert_eq!(bench.cached(&jobs), jobs);
}

#[test]
fn a_failed_job_clears_those_before_it() {
    for failing in ["exit 1", "faults 9"] {
        let (bench, jobs) = (Bench::new(), ["ok", failing]);
        bench.call(&bench.run(), &jobs, false);
        assert_eq!(bench.cached(&jobs), ["ok"]);
    }
}

#[test]
fn memory_doubles_twice_within_the_host_and_the_next_job_starts_there() {
    let bench = Bench::new();
    let run = bench.run();
    let memory = |program| {
        bench.call(&run, &[program], true).into_iter().map(|(_, memory)| memory).collect::<Vec<_>>()
    };
    assert_eq!(memory("needs 9"), [2, 4, 6]);
    assert_eq!(memory("needs 3"), [2, 4]);
    assert_eq!(memory("needs 1"), [4]);
    assert_eq!(memory("needs 8"), [4, 6]);
    assert_eq!(bench.call(&bench.run(), &["needs 2"], true), [("needs 2".into(), 2)]);
}

#[test]
fn a_fault_of_the_engine_is_tried_twice_more_and_a_programs_own_is_not() {
    let bench = Bench::new();
    let jobs = ["faults 2", "faults 3", "exit 1"];
    assert_eq!(jobs.map(|job| bench.call(&bench.run(), &[job], true).len()), [3, 3, 1]);
    assert_eq!(bench.cached(&jobs), ["faults 2"]);
}

#[test]
fn a_cancelled_call_hands_its_job_to_the_next_in_the_flight() {
    let bench = Bench::new();
    let run = bench.run();
    let mut first = Call::outside_workflow(&run, "function");
    first.cancel = Cancel::default();
    let (cancel, leader) = (first.cancel.clone(), Verdict::new(first, "tool"));
    let follower = Verdict::new(Call::outside_workflow(&run, "function"), "tool");
    let follow = async {
        while lock(&bench.executor.attempts).is_empty() {
            smol::future::yield_now().await;
        }
        zip(follower.run(request("hang")), async { cancel.cancel() }).await.0
    };
    let (led, followed) = smol::block_on(zip(leader.run(request("hang")), follow));
    assert!(led.is_err() && followed.is_ok(), "{led:?}, {followed:?}");
}

#[test]
fn two_runs_that_need_the_same_jobs_in_opposite_orders_both_end() {
    let bench = Bench::new();
    let [first, second] =
        [(); 2].map(|()| Verdict::new(Call::outside_workflow(&bench.run(), "function"), "tool"));
    smol::block_on(async {
        // Each now holds the key that the other is about to need.
        first.run(request("ok 1")).await.unwrap();
        second.run(request("ok 2")).await.unwrap();
        let (one, other) = zip(first.run(request("ok 2")), second.run(request("ok 1"))).await;
        assert!(one.is_ok() && other.is_ok());
    });
}
