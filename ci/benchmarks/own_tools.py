"""What a tool of one's own costs beside a bundled one, and what the protocol costs beside the peer."""

import json
import shutil
from dataclasses import replace

from benchmarks.harness import Bench, Command, expect

CHAIN = 8
PYTHON = "def step(n: int) -> int:\n    return n + 1\n"
WRAPPER = """import std.job (*);
pub fn step (n: i64) -> Result i64 ToolError = map (\\_ -> n + 1) (run_for_text "qpdf" [Arg "--version"]);
"""
# Each call needs the one before it, so the time is that of one call, CHAIN times.
LOOP = """import tools.{tool} as T;
fn go (n: i64) -> i64 = if n == {calls} then n else go (unwrap ({step}));
go 0
"""
STEP = "T.step n"
BUNDLED_STEP = "map (\\_ -> n + 1) T.version"


def run(bench: Bench) -> None:
    (bench.tools / "rex-tool-qpdf").symlink_to(bench.rex)
    (bench.folder / "py.py").write_text(PYTHON)
    (bench.folder / "wrapper.rex").write_text(WRAPPER)
    bench.run(Command([bench.rex, "tools", "install", "py.py", "wrapper.rex"]))
    (bench.folder / "copied").mkdir()
    shutil.copy(bench.rex, bench.folder / "copied/rex-tool-qpdf")
    for label, provider in [("Docker", "docker"), ("native", "native")]:
        if bench.wants(f"calls, {label}"):
            calls(bench, label, provider)
    if bench.wants("protocol"):
        protocol(bench)


def calls(bench: Bench, label: str, provider: str) -> None:
    qpdf, python = (bench.image(name, provider) for name in ["qpdf", "python"])
    env = {"REX_PROVIDER": provider, "REX_TOOL_WRAPPER_IMAGE": qpdf}

    def chain(tool: str, step: str, *places: str) -> Command:
        (bench.folder / f"use-{tool}.rex").write_text(LOOP.format(tool=tool, step=step, calls=CHAIN))
        return Command([bench.rex, *places, "run", f"use-{tool}.rex", "--no-cache"], env)

    def job(*command: str) -> Command:
        return Command([bench.rex, "job", "run", "--image", python, "--", *command], env)

    *chains, nothing, interpreter = bench.measure(
        chain("qpdf", BUNDLED_STEP),
        chain("wrapper", STEP),
        chain("py", STEP),
        chain("qpdf", BUNDLED_STEP, "--tool-dir", "copied"),
        job("true"),
        job("python3", "-I", "-c", "pass"),
        runs=5 if provider == "docker" else 15,
    )
    expect(CHAIN, *chains)
    bundled, wrapper, script, outside = chains
    allowed = replace(bundled, seconds=bundled.seconds + CHAIN * (interpreter.seconds - nothing.seconds))
    work = f"calls, {label}"
    bench.row(f"{CHAIN} Rex-file {work}", wrapper, bundled, "a bundled tool", 0.95)
    bench.row(f"{CHAIN} Python {work}", script, allowed, "a bundled tool and Python's start-up", 0.95)
    bench.row(f"{CHAIN} outside-tool {work}", outside, bundled, "a bundled tool")


def protocol(bench: Bench) -> None:
    """The same outside tool under both hosts, with calls that start no container."""
    (bench.tools / "rex-tool-baseline").symlink_to(bench.baseline_tool)
    words = [str(number) for number in range(32)]
    (bench.folder / "ping.rex").write_text(f"import tools.baseline as B; map B.ping {json.dumps(words)}")
    (bench.folder / "load.rex").write_text("import tools.qpdf as Q; Q.CheckStatus.Clean")
    for work, source, result in [
        ("32 calls", "ping.rex", words),
        ("importing `tools.qpdf`", "load.rex", "Clean"),
    ]:
        ours, peer = bench.measure(
            *(Command([host, "run", source]) for host in [bench.rex, bench.peer]), runs=3
        )
        expect(result, ours, peer)
        bench.row(f"The tool protocol: {work}", ours, peer)
