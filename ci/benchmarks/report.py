"""`rex report` and `rex graph` on real runs of 20 and 20,000 jobs, and a browser showing the page."""

import json
import shutil

from benchmarks.harness import Bench, Command, Measure

TOOL = """import std.file (File);

pub step make (sample: i64) -> File = { run = "echo \\{sample} >\\{sample}.raw", out = "\\{sample}.raw" };
pub step stamp (stage: String, file: File) -> File = {
    run = "(cat \\{file}; echo \\{stage}) >\\{file.name}.\\{stage}",
    out = "\\{file.name}.\\{stage}",
};
"""
WORKFLOW = """import std.file (File);
import std.list (range);
import std.result (Failure, collect);
import tools.stages as S;

fn sample (number: i64) -> Result File Failure =
    let raw <- S.make number,
        trimmed <- S.stamp "trim" raw,
        sorted <- S.stamp "sort" trimmed
    in S.stamp "call" sorted;

fn main (samples: i64) -> Result (List File) Failure = range 0 samples |> map sample |> collect;
"""
JOBS_PER_SAMPLE = 4
SIZES = (20, 20_000)
BROWSER = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]


def run(bench: Bench) -> None:
    bench.image("base", "native")
    (bench.tools / "stages.rex").write_text(TOOL)
    (bench.folder / "stages-run.rex").write_text(WORKFLOW)
    rows: dict[str, dict[str, Measure]] = {}
    for jobs in SIZES:
        if bench.wants(f"{jobs:,} jobs"):
            for (work, size), measure in measures(bench, jobs).items():
                rows.setdefault(work, {})[size] = measure
    for work, sizes in rows.items():
        bench.sizes_row(work, sizes)


def measures(bench: Bench, jobs: int) -> dict[tuple[str, str], Measure]:
    """By the work and the size of its input."""
    store = {"REX_STORE": f"{bench.folder}/store-{jobs}", "REX_PROVIDER": "native"}
    samples = f"samples={jobs // JOBS_PER_SAMPLE}"
    bench.run(Command([bench.rex, "run", "stages-run.rex", "--input", samples], store))
    page = bench.folder / "report.html"
    report, graph = bench.measure(
        Command([bench.rex, "report", "--out", page], store), Command([bench.rex, "graph"], store)
    )
    data = json.loads(page.read_text().split('id="data">')[1].split("</script>")[0])
    if len(data["jobs"]) != jobs or graph.stdout.count(" -> ") != JOBS_PER_SAMPLE:
        raise SystemExit(f"expected {jobs} jobs in a chain, and got {len(data['jobs'])}:\n{graph.stdout}")
    found = {("`rex report`", f"{jobs:,} jobs"): report, ("`rex graph`", f"{jobs:,} jobs"): graph}
    if shutil.which("chromium"):
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={bench.folder}/browser"]
        [shown] = bench.measure(Command([*BROWSER, *offline, "--dump-dom", page.as_uri()]), runs=3)
        if f" of {jobs:,}</span>" not in shown.stdout:
            raise SystemExit("the browser did not draw the table of jobs")
        found["Chromium starts and shows the page", f"{page.stat().st_size >> 10:,} KiB"] = shown
    return found
