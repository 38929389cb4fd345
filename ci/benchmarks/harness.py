"""Times whole processes side by side, and prints the results as Markdown."""

import json
import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
MIB = 1 << 20


@dataclass(frozen=True)
class Command:
    """A process to time. It runs in the bench's folder, and must exit 0."""

    argv: Sequence[str | Path]
    env: Mapping[str, str | Path] = field(default_factory=dict)
    before: Callable[[], object] | None = None
    """Runs before each sample, untimed."""
    stdin: Path = Path(os.devnull)


@dataclass(frozen=True)
class Measure:
    seconds: float
    """The median wall time."""
    peak_bytes: int
    """The most resident memory of any one process."""
    stdout: str
    """What the first run printed: check it, so that a wrong answer is never a fast one."""


class Bench:
    """What an area is given: the binaries, an empty folder, and a table to fill."""

    def __init__(self, rex: Path, peers: Path, folder: Path, only: str) -> None:
        self.rex = rex
        self.peer = peers / "rex"
        self.baseline_tool = peers / "rex-tool-baseline"
        self.folder = folder
        self.store = folder / "store"
        self.tools = folder / "tools"
        self._only = only
        self._title: str | None = None
        self.store.mkdir(mode=0o700)
        self.tools.mkdir()

    def wants(self, work: str) -> bool:
        """Whether `--only` selects this work."""
        return self._only.lower() in work.lower()

    def run(self, command: Command) -> str:
        """Runs a command once, untimed, and gives its standard output."""
        return self._sample(command)[1]

    def image(self, name: str, provider: str) -> str:
        """The ID of a stock image, which is built if need be."""
        argv: list[str | Path] = [self.rex, "image", "build", name, "--if-changed", "--provider", provider]
        return self.run(Command(argv)).strip()

    def measure(self, *commands: Command, runs: int = 5) -> list[Measure]:
        """Warms each command up, taking its peak memory, then times them in turns to share any noise."""
        report = self.folder / "peak-memory"
        first = []
        for command in commands:
            # A child of this process would start with Python's own peak.
            _, stdout = self._sample(command, ["/usr/bin/time", "--format=%M", f"--output={report}"])
            first.append((int(report.read_text()) << 10, stdout))
        rounds = [[self._sample(command)[0] for command in commands] for _ in range(runs)]
        medians = map(statistics.median, zip(*rounds, strict=True))
        return [Measure(seconds, *rest) for seconds, rest in zip(medians, first, strict=True)]

    def table(self, title: str) -> None:
        """Later rows go in a new table."""
        self._title = title

    def row(
        self, work: str, ours: Measure, theirs: Measure, against: str = "peer", target: float | None = None
    ) -> None:
        """One comparison. `target` is the least that their time divided by ours should be."""
        sides = [duration(ours.seconds), memory(ours), against, duration(theirs.seconds), memory(theirs)]
        self._print([work, *sides], theirs.seconds / ours.seconds, target)

    def ratio_row(self, work: str, ratio: float, against: str = "peer", target: float | None = None) -> None:
        """A ratio that sums up other rows, such as their geometric mean."""
        self._print([work, "", "", against, "", ""], ratio, target)

    def sizes_row(self, work: str, sizes: Mapping[str, Measure]) -> None:
        """rex alone, on a small input and perhaps a large one. Such rows need a table of their own."""
        self._head(
            "| Work | Input | Time | Memory | Larger input | Time | Memory |", "|---|" + "---|--:|--:|" * 2
        )
        cells = [cell for size, it in sizes.items() for cell in (size, duration(it.seconds), memory(it))]
        print(f"| {' | '.join([work, *cells, '', '', ''][:7])} |", flush=True)

    def _head(self, names: str, alignments: str) -> None:
        if self._title is not None:
            print(f"\n## {self._title}\n\n{names}\n{alignments}")
            self._title = None

    def _print(self, cells: list[str], ratio: float, target: float | None) -> None:
        self._head(
            "| Work | rex | Memory | Against | Time | Memory | Ratio | Target |",
            "|---|--:|--:|---|--:|--:|--:|--:|",
        )
        print(f"| {' | '.join(cells)} | {figure(ratio)}x | {verdict(ratio, target)} |", flush=True)

    def _sample(self, command: Command, prefix: Sequence[str] = ()) -> tuple[float, str]:
        if command.before:
            command.before()
        own = {"REX_STORE": self.store, "REX_TOOL_DIR": self.tools, "XDG_CONFIG_HOME": self.folder / "config"}
        env = {**os.environ, **own, **command.env}
        argv = [*prefix, *command.argv]
        with command.stdin.open("rb") as stdin:
            start = time.perf_counter()
            done = subprocess.run(argv, cwd=self.folder, env=env, stdin=stdin, capture_output=True)
            seconds = time.perf_counter() - start
        if done.returncode:
            said = (done.stdout[-2000:] + done.stderr).decode(errors="replace")
            raise SystemExit(f"{' '.join(map(str, command.argv))} exited {done.returncode}:\n{said}")
        return seconds, done.stdout.decode(errors="replace")


def expect(answer: object, *measures: Measure) -> None:
    """Stops unless each printed `answer` as JSON."""
    for measure in measures:
        if json.loads(measure.stdout) != answer:
            raise SystemExit(f"expected {answer!r:.200}, and got {measure.stdout:.200}")


def agree(first: Measure, *others: Measure) -> None:
    expect(json.loads(first.stdout), *others)


def verdict(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:g}x" + ("" if ratio >= target else " **missed**")


def figure(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def memory(measure: Measure) -> str:
    return f"{measure.peak_bytes / MIB:,.0f} MiB"


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = len(os.sched_getaffinity(0))
    return f"Median wall time of whole processes, on {cores} cores of {model} with {gib:.0f} GiB."
