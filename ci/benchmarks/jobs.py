"""What a native job costs beyond its program, and what moving its bytes costs."""

import json
import random
import shutil
from pathlib import Path

from benchmarks import calls
from benchmarks.harness import MIB, Bench, Command, Measure, expect
from benchmarks.store import remove

CHAIN = 200
NATIVE = {"REX_PROVIDER": "native"}
TOOL = """import std.job (*);
pub fn expr (sum: List String) -> Result String ToolError = run_for_text "expr" (map Arg sum);
pub fn sh (script: String) -> Result String ToolError = run_for_text "sh" [Arg "-c", Arg script];
pub fn first (file: Hash) -> (bytes: i32) -> Result u64 ToolError =
    map length (run_for_text "head" [Arg "-c", Arg (show bytes), Input file ""]);
"""
IMPORTS = "import std.list (range); import tools.plain as P;\n"
COUNT_UP = """fn next (last: String) -> (_: i32) -> String = string_trim (unwrap (P.expr [last, "+", "1"]));
fn main (jobs: i32) -> String = foldl next "0" (range 0 jobs);"""
WIDE = 'fn main (jobs: i32) -> u64 = length (map (\\n -> unwrap (P.expr [show n, "+", "1"])) (range 0 jobs));'
SHARED = "fn main (file: Hash) -> u64 = length (map (\\n -> unwrap (P.first file n)) (range 0 40));"


def run(bench: Bench) -> None:
    image = bench.image("qpdf", "native")
    (bench.folder / "plain.rex").write_text(f"#!/usr/bin/env -S rex --rex-tool={image}\n{TOOL}")
    bench.run(Command([bench.rex, "tools", "install", "plain.rex"]))
    for name, source in [("chain", COUNT_UP), ("wide", WIDE), ("shared", SHARED)]:
        (bench.folder / f"{name}.rex").write_text(IMPORTS + source)
    if bench.wants(work := f"Each job of a chain of {CHAIN}"):
        chain(bench, work)
    if bench.wants(work := "Each of 20,000 jobs"):
        scale(bench, work)
    if bench.wants(work := "A job that prints 1 GiB"):
        flood(bench, work)
    if bench.wants(work := "1 GiB in and out"):
        pass_through(bench, work)
    if bench.wants(work := "40 jobs that share 1 GiB"):
        share(bench, work)
    if bench.wants(work := "A cached rerun with an unchanged 5 GiB"):
        rerun(bench, work)


def workflow(bench: Bench, name: str, *inputs: str, fresh: bool = True) -> Command:
    options = [word for given in inputs for word in ("--input", given)]
    forget = (lambda: remove(bench.store / ".rex/calls")) if fresh else None
    return Command([bench.rex, "run", f"{name}.rex", "--progress", "none", *options], NATIVE, forget)


def each(measure: Measure, jobs: int) -> Measure:
    return Measure(measure.seconds / jobs, measure.peak_bytes, measure.stdout)


def flood(bench: Bench, work: str) -> None:
    script = "yes 'a line of a log' | head -c 1G >&2; echo done"
    (bench.folder / "flood.rex").write_text(f"{IMPORTS}string_trim (unwrap (P.sh {json.dumps(script)}))")
    bare = Command(["sh", "-c", f"({script}) 2>&1 | tail -c 5"])
    ours, piped = bench.measure(workflow(bench, "flood"), bare)
    expect("done", ours)
    bench.row(work, ours, piped, "a pipe to `tail`")


def chain(bench: Bench, work: str) -> None:
    loop = f'for n in $(seq 0 {CHAIN - 1}); do expr "$n" + 1; done'
    ours, bare = bench.measure(workflow(bench, "chain", f"jobs={CHAIN}"), Command(["sh", "-c", loop]))
    expect(str(CHAIN), ours)
    bench.row(work, each(ours, CHAIN), each(bare, CHAIN), "the bare program")
    overhead = Measure((ours.seconds - bare.seconds) / CHAIN, ours.peak_bytes, "")
    bench.row(f"{work}, less the program", overhead, Measure(0.004, 0, ""), "the target", 1)


def scale(bench: Bench, work: str) -> None:
    (few,) = bench.measure(workflow(bench, "wide", "jobs=200"))
    (many,) = bench.measure(workflow(bench, "wide", "jobs=20000"), runs=1)
    expect(200, few)
    expect(20_000, many)
    bench.row(work, each(many, 20_000), each(few, 200), "each of 200", 0.95)


def write_random(path: Path, mebibytes: int) -> Path:
    generator = random.Random(0)
    with path.open("wb") as file:
        for _ in range(mebibytes):
            file.write(generator.randbytes(MIB))
    return path


def pass_through(bench: Bench, work: str) -> None:
    """The input is checked, and the output is hashed and made durable, in bounded memory."""
    source = write_random(bench.folder / "large", 1024)
    limits = {"memory_bytes": "2G", "disk_bytes": "2G"}
    policy = {"schema_version": "rex.execution/v1", "limits": {"wall_time_ms": "10min"}, "resources": limits}
    (bench.folder / "policy.json").write_text(json.dumps(policy))
    # One more byte makes the output a new object.
    script = "cp /bundle/inputs/in /tmp/outputs/out; chmod u+w /tmp/outputs/out; echo >> /tmp/outputs/out"
    job = ["--policy", "policy.json", "--input", f"in={calls.store(bench, source)}", "--output", "out"]
    with source.open("ab") as file:
        file.write(b"\n")
    expected = calls.store(bench, source)

    def forget() -> None:
        (bench.store / expected).unlink(missing_ok=True)
        (bench.folder / "copy").unlink(missing_ok=True)
        bench.run(Command(["sync"]))

    def under(provider: str) -> Command:
        where = ["--provider", provider, "--image", bench.image("qpdf", provider)]
        return Command([bench.rex, "job", "run", *where, *job, "--", "sh", "-ec", script], before=forget)

    providers = ["native", "runc", "Docker"]
    plain_copy = Command(["sh", "-c", "cp large copy && sync copy"], before=forget)
    *measures, copy = bench.measure(*(under(name.lower()) for name in providers), plain_copy)
    for name, measure in zip(providers, measures, strict=True):
        if json.loads(measure.stdout)["value"]["outputs"] != {"out": expected}:
            raise SystemExit(f"the output is wrong: {measure.stdout}")
        if measure.peak_bytes > 64 * MIB:
            raise SystemExit(f"passing 1 GiB through {name} took {measure.peak_bytes // MIB} MiB of memory")
        bench.row(f"{work}, {name}", measure, copy, "`cp` and `sync`", 0.67 if name == "native" else None)


def megabytes_read(bench: Bench, command: Command) -> int:
    """By the command and all its children, from disk or from memory."""
    count = '"$@" > /dev/null && read -r _ bytes < /proc/$$/io && echo "$bytes"'
    counting = Command(["sh", "-c", count, "sh", *command.argv], command.env, command.before)
    return int(bench.run(counting)) // 10**6


def share(bench: Bench, work: str) -> None:
    with (bench.folder / "shared").open("wb") as file:
        file.truncate(1024 * MIB)
    shutil.rmtree(bench.store)
    command = workflow(bench, "shared", "file=@shared")
    read = megabytes_read(bench, command)
    (bench.folder / "small").write_bytes(bytes(64))
    ours, small = bench.measure(command, workflow(bench, "shared", "file=@small"))
    expect(40, ours, small)
    bench.row(f"{work} ({read:,} MB read by the first run)", ours, small, "the same with 64 bytes")


def rerun(bench: Bench, work: str) -> None:
    with (bench.folder / "genome").open("wb") as file:
        file.truncate(5 * 1024 * MIB)
    command = workflow(bench, "shared", "file=@genome", fresh=False)
    # A file that has only just been written could change again within the same tick of its clock.
    calls.settle()
    (ours,) = bench.measure(command)
    expect(40, ours)
    read = megabytes_read(bench, command)
    bench.row(f"{work} ({read:,} MB read)", ours, Measure(0.05, 0, ""), "the target", 1)
