"""`rex lsp` and `rex fmt`, on files that import all six bundled tools. Times are as an editor sees them."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.harness import MIB, Bench, Command, duration

HEAD = """\
import std.artifacts (Image, Pdf);
import std.list (group_by, sort_by);
import std.result (Failure, collect);
import tools.ffmpeg as F;
import tools.gnuplot as C;
import tools.graphviz as G;
import tools.imagemagick as M;
import tools.poppler as P;
import tools.qpdf as Q;

"""
PART = r"""type Paper@ = { title: String, pdf: Pdf, year@: i64 };
type Verdict@ = Keep@ i64 | Drop@ String;

/// Old papers are dropped.
fn judge@ (paper: Paper@) -> Verdict@ =
    if paper.year@ >= 2000 + @ then Keep@ (paper.year@ - 2000) else Drop@ "\{paper.title} is too old";

fn age@ (verdict: Verdict@) -> i64 =
    match verdict with {
        case Keep@ years -> years;
        case Drop@ _ -> 0;
    };

fn covers@ (papers: List Paper@) -> Result (List (List Image)) Failure =
    let kept = papers |> filter (\paper -> age@ (judge@ paper) > 0) |> sort_by (.title),
        small <- kept |> map (\paper -> Q.transform paper.pdf None [Q.Linearize]) |> collect,
        options = P.PdfToCairoOptions { last_page = Some 1, scale_to = Some 400 },
        pages <- small |> map (\output -> P.page_images output.pdf options) |> collect
    in Ok pages;

"""
# Typed key by key on a new line in the middle of the file, and then rubbed out.
TYPED = r"fn typed (paper: Paper0) -> String = show (age0 (judge0 paper)) + paper.title + show Q.version;"
KEYS = 2 * len(TYPED)
EDITS = 10_000


def source(lines: int) -> str:
    return HEAD + "".join(PART.replace("@", str(part)) for part in range(lines // PART.count("\n")))


class Editor:
    def __init__(self, bench: Bench) -> None:
        env = {
            **os.environ,
            "REX_TOOL_DIR": str(bench.tools),
            "XDG_CONFIG_HOME": str(bench.folder / "config"),
        }
        self.server = subprocess.Popen(
            [bench.rex, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
        )
        self.uri = (bench.folder / "main.rex").as_uri()
        self.version = 0
        self.diagnostics: list[object] = []
        self.send("initialize", {"rootUri": bench.folder.as_uri(), "capabilities": {}}, id=0)
        self.receive()

    def send(self, method: str, params: object, **more: object) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def receive(self) -> Any:
        assert self.server.stdin and self.server.stdout
        self.server.stdin.flush()
        length = int(self.server.stdout.readline().split()[1])
        message = json.loads(self.server.stdout.read(length + 2))
        if "error" in message:
            raise SystemExit(f"rex lsp answered {message}")
        if "params" in message:
            if message["params"]["version"] != self.version:
                raise SystemExit("rex lsp sent the diagnostics of an old version")
            self.diagnostics = message["params"]["diagnostics"]
        return message

    def open(self, text: str) -> None:
        self.send("textDocument/didOpen", {"textDocument": {"uri": self.uri, "version": 0, "text": text}})
        self.receive()
        self.expect_clean()

    def expect_clean(self) -> None:
        if self.diagnostics:
            raise SystemExit(f"the file has errors: {self.diagnostics[0]}")

    def keys(self, line: int, completes: bool) -> Iterator[float]:
        """The time from each key to its diagnostics, and to its completion too if that is asked for."""
        steps = [(at, at, key) for at, key in enumerate(TYPED)]
        steps += [(at, at + 1, "") for at in reversed(range(len(TYPED)))]
        for first, last, key in cycle(steps):
            start, end, cursor = ({"line": line, "character": at} for at in (first, last, first + len(key)))
            self.version += 1
            document = {"uri": self.uri, "version": self.version}
            began = time.perf_counter()
            changes = [{"range": {"start": start, "end": end}, "text": key}]
            self.send("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
            if completes:
                self.send("textDocument/completion", {"textDocument": document, "position": cursor}, id=1)
                self.receive()
            self.receive()
            yield time.perf_counter() - began
            if key == ";":
                self.expect_clean()

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    def close(self) -> None:
        self.server.communicate()


def row(work: str, seconds: list[float], target: float | None = None) -> None:
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    verdict = "" if target is None else duration(target) + ("" if slow <= target else " **missed**")
    print(f"| {work} | {duration(median)} | {duration(slow)} | {verdict} |", flush=True)


def middle(lines: int) -> int:
    """A blank line between two declarations."""
    return source(lines // 2).count("\n") - 1


def start_up(bench: Bench) -> None:
    ready, checked = [], []
    for _ in range(20):
        began = time.perf_counter()
        editor = Editor(bench)
        ready.append(time.perf_counter() - began)
        editor.open(source(1000))
        checked.append(time.perf_counter() - began)
        editor.close()
    row("start: ready", ready, 0.020)
    row("start: the first diagnostics of 1,000 lines", checked)


def run(bench: Bench) -> None:
    print("\n## Editor\n\n| Work | Median | 95th percentile | Target |\n|---|--:|--:|--:|")
    if bench.wants("start"):
        start_up(bench)
    for lines, target in [(1000, 0.010), (10_000, 0.050)]:
        for answers, completes in [("diagnostics", False), ("diagnostics and completion", True)]:
            if bench.wants(work := f"key: {answers}, {lines:,} lines"):
                editor = Editor(bench)
                editor.open(source(lines))
                row(work, list(islice(editor.keys(middle(lines), completes), KEYS)), target)
                editor.close()
        if bench.wants(work := f"`rex fmt --check`, {lines:,} lines"):
            (bench.folder / "tidy.rex").write_text(source(lines).removesuffix("\n"))
            (measure,) = bench.measure(Command([bench.rex, "fmt", "--check", "tidy.rex"]))
            print(f"| {work} | {duration(measure.seconds)} | | |")
    if bench.wants(work := f"memory: the peak over {EDITS:,} keys with completion, 1,000 lines"):
        editor = Editor(bench)
        editor.open(source(1000))
        list(islice(editor.keys(middle(1000), completes=True), EDITS))
        peak = editor.peak_bytes()
        print(f"| {work} | {peak / MIB:.0f} MiB | | 50 MB{'' if peak < 50e6 else ' **missed**'} |")
        editor.close()
