"""Small jobs on a real Slurm cluster, beside Snakemake; and the driver over 1,000 scripted nodes.

The real cluster needs root and cgroup v1, as ci/slurm-up says.
"""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import REPOSITORY, Bench, Command, Measure, duration, expect, memory
from benchmarks.slurm.scripted import ScriptedCluster
from benchmarks.store import remove

JOBS = 200
NODES, NODE_CPUS = 1000, 8
SMALL, LARGE = f"{JOBS} small jobs", f"{NODES:,} scripted nodes"
FILES = REPOSITORY / "ci/benchmarks/slurm"
# It is kept between runs, with Slurm installed in it.
CLUSTER = Path("/var/tmp/rex-bench-cluster")
HOME = CLUSTER / "shared/alice"
PREPARE = 'source ci/lib.sh; need_venv rivals; echo "$CARGO_TARGET_DIR"/rivals/lib/python*/site-packages'

SNAKEMAKE = shlex.split("""
    venv/bin/python -m snakemake --quiet --executor slurm --jobs unlimited --slurm-no-account
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 1
    --seconds-between-status-checks 1 --max-jobs-per-timespan 1000/1s --scheduler greedy""")
# Left to itself it submits each job. A group is one submission that runs its jobs in turn, so each of the
# cluster's four CPUs gets one.
GROUPS = f"--groups write=all --group-components all={JOBS // 4} --cores 1".split()


def run(bench: Bench) -> None:
    if bench.wants(SMALL):
        small_jobs(bench)
    if bench.wants(LARGE):
        many_nodes(bench)


@contextmanager
def real_cluster() -> Iterator[None]:
    quick = {"SLURM_EXTRA_CONF": "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0"}
    start: list[str | Path] = [REPOSITORY / "ci/cluster", CLUSTER]
    with subprocess.Popen(
        start, env=os.environ | quick, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as keeper:
        if not (keeper.stdout and keeper.stdout.readline()):
            raise SystemExit("the cluster did not start")
        yield


def as_user(*argv: str) -> list[str | Path]:
    return [CLUSTER / "ctl", "user", "ctl", *argv]


def small_jobs(bench: Bench) -> None:
    packages = subprocess.check_output(["bash", "-c", PREPARE], cwd=REPOSITORY, text=True).strip()
    bench.image("base", "native")
    with real_cluster():
        shutil.copytree(FILES, HOME / "work")
        shutil.copy(bench.rex, HOME / "rex")
        bench.run(Command([bench.rex, "image", "export", "--provider", "native", HOME / "base.tar", "base"]))
        os.chown(HOME / "work", 2000, 2000)
        # The nodes reach no package index.
        bench.run(Command(as_user("python3", "-m", "venv", "--without-pip", "work/venv")))
        shutil.copytree(packages, next(HOME.glob("work/venv/lib/*/site-packages")), dirs_exist_ok=True)
        bench.run(Command(["chown", "-R", "2000:2000", HOME]))
        bench.run(Command(as_user("./rex", "image", "import", "--provider", "slurm", "base.tar")))
        bench.run(Command(as_user("./rex", "tools", "install", "work/numbers.rex")))

        rex = (
            f"../rex --store-path store run many.rex --provider slurm --input count={JOBS} --out out".split()
        )
        (ours,) = bench.measure(Command(as_user("env", "-C", "work", *rex), before=partial(forget, bench)))
        check("rex")
        # It takes too long to be run twice, so it warms up on one job.
        bench.run(
            Command(
                as_user("env", "-C", "work", *SNAKEMAKE, "--config", "count=1"), before=partial(forget, bench)
            )
        )
        forget(bench)
        theirs, _ = once(
            bench, as_user("env", "-C", "work", *SNAKEMAKE, *GROUPS, "--config", f"count={JOBS}")
        )
        check("Snakemake")
    bench.row(f"{SMALL}, each in a container", ours, theirs, "Snakemake, in groups, with no container", 10)


def forget(bench: Bench) -> None:
    for folder in ("store", "out", ".snakemake"):
        remove(HOME / "work" / folder)
    while bench.run(Command(as_user("squeue", "--noheader"))):
        time.sleep(0.2)


def check(runner: str) -> None:
    found = sorted(int(file.read_text()) for file in (HOME / "work/out").rglob("*") if file.is_file())
    if found != list(range(JOBS)):
        raise SystemExit(f"{runner} gave the wrong result: {found}")


def once(bench: Bench, argv: list[str | Path], path: str = os.environ["PATH"]) -> tuple[Measure, float]:
    """One run, and the CPU time that it took."""
    report = bench.folder / "usage"
    printed = bench.run(
        Command(["/usr/bin/time", "--format=%e %M %U %S", f"--output={report}", *argv], {"PATH": path})
    )
    seconds, kib, user, system = map(float, report.read_text().split())
    return Measure(seconds, int(kib) << 10, printed), user + system


def many_nodes(bench: Bench) -> None:
    """The whole of `rex run` is real, with its cache and its log. Slurm and the agents are scripted."""
    bench.image("base", "native")
    bench.run(Command([bench.rex, "tools", "install", FILES / "numbers.rex"]))
    config = bench.folder / "config/rex/config.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"provider": "slurm", "slurm": {"max_allocations": NODES}}))
    print(f"\n## The driver, over {LARGE} of {NODE_CPUS} CPUs\n")
    print("| Jobs | Nodes | Submissions | Memory | CPU time | Jobs a second |\n|--:|--:|--:|--:|--:|--:|")
    for count in (20_000, 100_000):
        remove(bench.store)
        options = ["--input", f"count={count}", "--progress", "none"]
        with ScriptedCluster(bench.folder / f"slurm-{count}", NODES, NODE_CPUS) as cluster:
            ours, cpu_seconds = once(bench, [bench.rex, "run", FILES / "count.rex", *options], cluster.path)
            rate = count / (time.monotonic() - cluster.full_at)
        expect(count, ours)
        if cluster.answered != count:
            raise SystemExit(f"{cluster.answered} jobs reached the nodes, and not {count}")
        counts = f"{count:,} | {len(cluster.agents):,} | {cluster.submissions}"
        print(f"| {counts} | {memory(ours)} | {duration(cpu_seconds)} | {rate:,.0f} |", flush=True)
