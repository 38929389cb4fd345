"""The language: start-up, whole programs, how time grows with size, and checking."""

import json
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from .harness import Bench, Command, Measure, expect

PROGRAMS = Path(__file__).with_name("programs")

# What to change in each program so that the Python file of the same name takes about a second.
SCALED = {
    "arithmetic": {
        "fib 20": "fib 32",
        "longest 200": "longest 60000",
        "sum 800": "sum 700000",
        "801": "200001",
    },
    "classes": {"1 1500": "1 800000"},
    "graph": {"edges 1501": "edges 300007"},
    "grouping": {"0 2500": "0 800000"},
    "measurements": {"0 1500": "0 400000"},
    "records": {"0 3000": "0 900000"},
    "sorting": {"randoms 1200": "randoms 250000", "take 150": "take 3000"},
    "strings": {"0 1500": "0 400000"},
    "trees": {"grow 1200": "grow 200000", "seed % 10000": "seed % 1000000", "build 12": "build 20"},
    "words": {"0 150": "0 120000"},
}

# These use syntax and modules that the peer lacks.
BEYOND_THE_PEER = {"graph", "measurements", "words"}

RANGE = "import std.list (range);"
STATE = "type State = { items: List u64, text: String, seen: Dict u64 };"
EMPTY = '({ items = [], text = "", seen = {} } is State)'


def in_record(field: str, value: str, n: int) -> str:
    """A loop whose collection is a field, and so has two owners at the moment that it changes."""
    step = f"\\(s: State) i -> {{ s with {{ {field} = {value} }} }}"
    return f"{RANGE} {STATE} length (foldl ({step}) {EMPTY} (range 0 {n})).{field}"


# Each has its smaller size, and a program of a given size whose result is that size.
GROWTH: dict[str, tuple[int, Callable[[int], str]]] = {
    "append to a list": (500_000, lambda n: f"{RANGE} length (foldl (\\xs i -> xs + [i]) [] (range 0 {n}))"),
    "append to a string": (500_000, lambda n: f'{RANGE} length (foldl (\\s _ -> s + "x") "" (range 0 {n}))'),
    "insert in a dict": (
        100_000,
        lambda n: f"{RANGE} length (foldl (\\d i -> dict_insert (show i) i d) {{}} (range 0 {n}))",
    ),
    "merge into a dict": (
        100_000,
        lambda n: (
            f"{RANGE} length (foldl (\\d i -> dict_merge (dict_singleton (show i) i) d) {{}} (range 0 {n}))"
        ),
    ),
    "append to a list in a record": (500_000, lambda n: in_record("items", "s.items + [i]", n)),
    "append to a string in a record": (500_000, lambda n: in_record("text", 's.text + "x"', n)),
    "insert in a dict in a record": (
        100_000,
        lambda n: in_record("seen", "dict_insert (show i) i s.seen", n),
    ),
    "deep recursion": (
        1_000_000,
        lambda n: f"fn f n: i64 -> i64 = if n == 0 then 0 else 1 + f (n - 1); f {n}",
    ),
    "list literal": (100_000, lambda n: f"length [{', '.join(map(str, range(n)))}]"),
    "operator chain": (10_000, lambda n: " + ".join(["1"] * n)),
    "else-if chain": (
        10_000,
        lambda n: f"fn f n: i32 -> i32 = {''.join(f'if n == {i} then {i} else ' for i in range(n))}n; f {n}",
    ),
}

ROWS = "type Row = { id: u64, name: String, dose: f64 }; fn main rows: List Row -> u64 = length rows;"


def run(bench: Bench) -> None:
    beside_the_peer(bench)
    beside_python(bench)
    growth(bench)
    checking(bench)


def write(bench: Bench, name: str, text: str) -> Path:
    (bench.folder / name).write_text(text)
    return bench.folder / name


def beside_the_peer(bench: Bench) -> None:
    def compare(work: str, program: Path, answer: object, runs: int, target: float) -> float:
        # In turns, the peer would empty the caches before each of our runs of a millisecond or two.
        (ours,) = bench.measure(Command([bench.rex, "run", program]), runs=40)
        (theirs,) = bench.measure(Command([bench.peer, "run", program]), runs=runs)
        expect(answer, ours, theirs)
        bench.row(work, ours, theirs, target=target)
        return theirs.seconds / ours.seconds

    if bench.wants("start-up: `1 + 2`"):
        compare("start-up: `1 + 2`", write(bench, "sum.rex", "1 + 2"), 3, 40, 20)
    programs = [path for path in sorted(PROGRAMS.glob("*.rex")) if path.stem not in BEYOND_THE_PEER]
    programs = [path for path in programs if bench.wants(f"program: {path.stem}")]
    answers = [json.loads(path.with_suffix(".json").read_text()) for path in programs]
    ratios = [
        compare(f"program: {it.stem}", it, answer, 1, 50)
        for it, answer in zip(programs, answers, strict=True)
    ]
    if len(ratios) > 1:
        bench.ratio_row("programs: geometric mean", statistics.geometric_mean(ratios), target=200)


def beside_python(bench: Bench) -> None:
    python, ratios = f"CPython {sys.version_info.major}.{sys.version_info.minor}", []
    for name, changes in SCALED.items():
        if not bench.wants(f"scaled: {name}"):
            continue
        source = (PROGRAMS / f"{name}.rex").read_text()
        for small, large in changes.items():
            source = source.replace(small, large)
        program = Command([bench.rex, "run", write(bench, f"{name}.rex", source)])
        ours, theirs = bench.measure(
            program, Command([sys.executable, "-I", PROGRAMS / f"{name}.py"]), runs=7
        )
        expect(json.loads(theirs.stdout), ours)
        bench.row(f"scaled: {name}", ours, theirs, python, target=2)
        ratios.append(theirs.seconds / ours.seconds)
    if len(ratios) > 1:
        bench.ratio_row("scaled: geometric mean", statistics.geometric_mean(ratios), python, target=2)


def growth(bench: Bench) -> None:
    def compare(work: str, size: int, arguments: Callable[[int], list[str | Path]]) -> None:
        if bench.wants(f"growth: {work}"):
            commands = [Command([bench.rex, "run", *arguments(n)]) for n in (size, 10 * size)]
            small, large = bench.measure(*commands, runs=3)
            expect(size, small)
            expect(10 * size, large)
            bench.row(f"growth: {work}, {size:,}", small, large, "ten times the size")

    def inputs(n: int) -> list[str | Path]:
        rows = [{"id": i, "name": f"sample-{i:07}", "dose": i / 8} for i in range(n)]
        return [
            write(bench, "rows.rex", ROWS),
            "--inputs",
            write(bench, f"{n}.json", json.dumps({"rows": rows})),
        ]

    def source_of(program: Callable[[int], str]) -> Callable[[int], list[str | Path]]:
        return lambda n: [write(bench, f"{n}.rex", program(n))]

    for work, (size, program) in GROWTH.items():
        compare(work, size, source_of(program))
    compare("rows of inputs (2 MB)", 35_000, inputs)


def checking(bench: Bench) -> None:
    """The stages of large_program.rex, again and again under new numbers."""
    if not bench.wants("check 10,000 lines"):
        return
    head, stage = (PROGRAMS / "large_program.rex").read_text().split("type Item1 ")[0].split("type Item0 ", 1)
    stage = "type Item0 " + stage
    stages = [re.sub(r"(?<=[a-z])0\b", str(n), stage) for n in range(10_000 // stage.count("\n") + 1)]
    program = write(bench, "long.rex", head + "".join(stages) + "stage0 1")
    (ours,) = bench.measure(Command([bench.rex, "check", program]), runs=20)
    bench.row("check 10,000 lines", ours, Measure(0.1, 0, ""), "the target", target=1)
