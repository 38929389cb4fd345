"""examples/variant-calling beside the same pipeline in Snakemake.

Snakemake runs the very same programs, from the files of rex's image, with no limits. It is told to
skip the corrupt sample, which rex tries on every run.
"""

import gzip
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import REPOSITORY, Bench, Command
from benchmarks.store import remove

PREPARE = """source ci/lib.sh; need_packages wgsim:samtools bwrap:bubblewrap; need_venv rivals
echo "$CARGO_TARGET_DIR/rivals/bin"
"""
SHELL = """#!/bin/sh
exec bwrap --ro-bind {root} / --bind "$PWD" /mnt --chdir /mnt --proc /proc --dev /dev --tmpfs /tmp \\
    --setenv PATH /usr/bin --setenv HOME /tmp --setenv TMPDIR /tmp --setenv LANG C.UTF-8 /bin/bash "$@"
"""
AGAINST = "Snakemake, no limits"


def run(bench: Bench) -> None:
    if not bench.wants("variant calling"):
        return
    programs = Path(subprocess.check_output(["bash", "-c", PREPARE], cwd=REPOSITORY, text=True).strip())
    project = bench.folder / "project"
    shutil.copytree(REPOSITORY / "examples/variant-calling", project)
    shutil.copy(REPOSITORY / "ci/benchmarks/variant-calling/Snakefile", bench.folder)
    shutil.copy(project / "tools/plot.R", bench.folder)
    bench.run(Command([project / "make-data", "data"]))
    for provider in ("docker", "native"):
        bench.run(Command([bench.rex, "setup", project / "variants.rex", "--provider", provider]))

    inputs = ["--input", "sheet=@data/samples.csv", "--input", "fasta=@data/ref.fa", "--out", "out"]
    ours = Command([bench.rex, "run", project / "variants.rex", *inputs, "--provider", "native"])
    cores = str(len(os.sched_getaffinity(0)))
    theirs = Command(
        [programs / "snakemake", "--cores", cores, "--config", "skip=D"],
        {
            "PATH": f"{shell_folder(bench, project)}:{os.environ['PATH']}",
            "XDG_CACHE_HOME": bench.folder / "cache",
        },
    )

    def forget(*names: str) -> None:
        for name in names:
            remove(bench.folder / name)

    fresh_ours = replace(ours, before=lambda: forget("store", "out"))
    fresh_theirs = replace(theirs, before=lambda: forget_snakemake(bench))
    ours_first, theirs_first = bench.measure(fresh_ours, fresh_theirs, runs=1)
    bench.row("Variant calling, first run", ours_first, theirs_first, AGAINST)
    if calls(bench.folder / "out/joint.vcf.gz") != calls(bench.folder / "results/joint.vcf.gz"):
        raise SystemExit("rex and Snakemake call different variants")
    ours_again, theirs_again = bench.measure(ours, theirs, runs=3)
    bench.row("Variant calling, run again", ours_again, theirs_again, AGAINST, target=2)


def shell_folder(bench: Bench, project: Path) -> Path:
    """A folder whose `bash` sees the programs of the project's image."""
    listed = bench.run(Command(["env", "--chdir", project, bench.rex, "tools", "list", "--json"]))
    image = next(tool["image"] for tool in json.loads(listed) if tool["name"] == "ngs")
    root, folder = bench.folder / "root", bench.folder / "bin"
    root.mkdir()
    folder.mkdir()
    container = subprocess.check_output(
        ["docker", "create", "--pull=never", image, "true"], text=True
    ).strip()
    try:
        subprocess.run(["sh", "-c", 'docker export "$0" | tar -x -C "$1"', container, root], check=True)
    finally:
        subprocess.run(["docker", "rm", container], check=True, stdout=subprocess.DEVNULL)
    (folder / "bash").write_text(SHELL.format(root=root))
    (folder / "bash").chmod(0o755)
    return folder


def forget_snakemake(bench: Bench) -> None:
    for name in (".snakemake", "results", "work", "qc"):
        remove(bench.folder / name)
    for index in (bench.folder / "data").glob("ref.fa.*"):
        index.unlink()


def calls(vcf: Path) -> list[list[str]]:
    """The place and the alleles of each variant."""
    with gzip.open(vcf, "rt") as lines:
        return [line.split("\t")[:5] for line in lines if not line.startswith("#")]
