"""One job in rex, Snakemake and cwltool: count the pages of each PDF in a folder, into a file for each.

All start from plain files and may use every core. Every container is made from the same image.
"""

import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import calls
from benchmarks.harness import REPOSITORY, Bench, Command, Measure
from benchmarks.store import remove

PDFS = 32
FIRST, AGAIN = f"{PDFS} PDFs, first run", f"{PDFS} PDFs, run again"
PREPARE = 'source ci/lib.sh; need_packages qpdf:qpdf; need_venv rivals; echo "$CARGO_TARGET_DIR/rivals/bin"'


@dataclass(frozen=True)
class Runner:
    name: str
    """With its isolation."""
    command: Command
    memory: str
    """The folder in which it remembers what it has run."""


def run(bench: Bench) -> None:
    if not (bench.wants(FIRST) or bench.wants(AGAIN)):
        return
    programs = Path(subprocess.check_output(["bash", "-c", PREPARE], cwd=REPOSITORY, text=True).strip())
    image = bench.image("qpdf", "docker")
    bench.image("qpdf", "native")
    write_job(bench)
    ours = {runner.name: measure(bench, runner) for runner in (rex(bench, "Docker"), rex(bench, "native"))}
    theirs = {runner.name: measure(bench, runner) for runner in rivals(bench, programs, image)}
    for index, work in enumerate([FIRST, AGAIN]):
        for our_name, our_times in ours.items():
            for their_name, their_times in theirs.items():
                is_headline = our_name.startswith("native") and their_name.endswith("no isolation")
                target = 10 if is_headline else 2
                bench.row(f"{work}, {our_name}", our_times[index], their_times[index], their_name, target)


def write_job(bench: Bench) -> None:
    shutil.copytree(REPOSITORY / "ci/benchmarks/count-pages", bench.folder, dirs_exist_ok=True)
    (bench.tools / "rex-tool-qpdf").symlink_to(bench.rex)
    (bench.folder / "pdfs").mkdir()
    files = [calls.write_pdf(bench.folder / f"pdfs/{pages}.pdf", pages) for pages in range(1, PDFS + 1)]
    inputs = {"pdfs": [{"class": "File", "path": str(file)} for file in files]}
    (bench.folder / "inputs.json").write_text(json.dumps(inputs))


def rex(bench: Bench, engine: str) -> Runner:
    options = ["--input", "pdfs=@pdfs", "--out", "out", "--provider", engine.lower()]
    return Runner(f"{engine} with every control", Command([bench.rex, "run", "count.rex", *options]), "store")


def rivals(bench: Bench, programs: Path, image: str) -> list[Runner]:
    snakemake: list[str | Path] = [programs / "snakemake", "--cores", str(len(os.sched_getaffinity(0)))]
    folder = str(bench.folder / "pdfs")
    docker = ["docker", "run", "--rm", "--network=none", f"--volume={folder}:/pdfs:ro", "--workdir=/", image]
    cache = {"XDG_CACHE_HOME": bench.folder / "cache"}
    cwltool = [
        "--parallel",
        "--disable-pull",
        "--cachedir",
        "jobs",
        "--outdir",
        "out",
        "count.cwl",
        "inputs.json",
    ]
    return [
        Runner("Snakemake, no isolation", Command(snakemake, {**cache, "QPDF": "qpdf"}), ".snakemake"),
        Runner(
            "Snakemake, `docker run` with no network and no limits",
            Command(snakemake, {**cache, "QPDF": shlex.join([*docker, "qpdf"])}),
            ".snakemake",
        ),
        Runner(
            "cwltool, Docker with no network, a read-only root and no limits",
            Command([programs / "cwltool", *cwltool], cache),
            "jobs",
        ),
    ]


def measure(bench: Bench, runner: Runner) -> tuple[Measure, Measure]:
    """A first run, and a run with nothing left to do."""
    (first,) = bench.measure(replace(runner.command, before=partial(forget, bench, runner)), runs=3)
    check(bench, runner)
    (again,) = bench.measure(runner.command, runs=3)
    check(bench, runner)
    return first, again


def forget(bench: Bench, runner: Runner) -> None:
    remove(bench.folder / runner.memory)
    remove(bench.folder / "out")


def check(bench: Bench, runner: Runner) -> None:
    found = {file.name: int(file.read_text()) for file in (bench.folder / "out").iterdir()}
    if found != {f"{pages}.pdf.txt": pages for pages in range(1, PDFS + 1)}:
        raise SystemExit(f"{runner.name} gave the wrong result: {found}")
