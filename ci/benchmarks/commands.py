"""Every command of rex, on a small input and, where size can matter, a large one. Jobs run under native."""

import json
import random
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import calls
from benchmarks.harness import REPOSITORY, Bench, Command
from benchmarks.store import remove

NATIVE = {"REX_PROVIDER": "native"}
FILES = 2000
JOBS = 100
MERGE = """
fn first_page (pdf: Pdf) -> Pdf = (unwrap (Q.select_pages pdf "1")).pdf;
fn main (pdfs: Dict Pdf) -> Pdf = (unwrap (Q.merge_pdfs (map first_page (dict_values pdfs)))).pdf;
"""


def run(bench: Bench) -> None:
    bench.image("qpdf", "docker")
    image = bench.image("qpdf", "native")
    bench.run(rex(bench, "tools", "install", "qpdf", "poppler", "ffmpeg", "graphviz"))
    language(bench)
    history(bench)
    objects(bench)
    tools(bench)
    jobs(bench, image)
    images(bench)


def rex(
    bench: Bench, *arguments: str | Path, before: Callable[[], object] | None = None, **env: str | Path
) -> Command:
    return Command([bench.rex, *arguments], {**NATIVE, **env}, before)


def time(bench: Bench, work: str, sizes: dict[str, Command], runs: int = 5) -> None:
    if bench.wants(work):
        measures = bench.measure(*sizes.values(), runs=runs)
        bench.sizes_row(f"`{work}`", dict(zip(sizes, measures, strict=True)))


def language(bench: Bench) -> None:
    call = partial(rex, bench)
    (bench.folder / "sum.rex").write_text("1 + 2")
    (bench.folder / "same.rex").write_text("fn main (rows: List (String, f64)) -> List (String, f64) = rows;")
    (bench.folder / "rows.json").write_text(json.dumps({"rows": [[f"S{n}", n / 7] for n in range(100_000)]}))
    million = "import std.list (range); sum (map (\\n -> n % 7) (range 0 1000000))"
    rows = call("run", "same.rex", "--inputs", "rows.json")
    book = call("check", REPOSITORY / "examples/diagram-book.rex")
    time(bench, "rex --version", {"": call("--version")})
    time(bench, "rex --help", {"": call("--help")})
    time(bench, "rex run", {"`1 + 2`": call("run", "sum.rex"), "100,000 rows in and out": rows})
    time(bench, "rex eval", {"`1 + 2`": call("eval", "1 + 2"), "a million items": call("eval", million)})
    time(bench, "rex check", {"`1 + 2`": call("check", "sum.rex"), "three tools": book})
    time(bench, "rex doc", {"one name": call("doc", "foldl"), "`tools.ffmpeg`": call("doc", "tools.ffmpeg")})


def history(bench: Bench) -> None:
    """In a store of few jobs, and in one of many."""
    if not any(map(bench.wants, ["rex run --dry-run", "rex log", "rex why"])):
        return
    (bench.folder / "merge.rex").write_text(calls.IMPORTS + MERGE)
    dry, logs, whys = {}, {}, {}
    for count, size in [(1, "2 jobs"), (JOBS - 1, f"{JOBS} jobs")]:
        call = partial(rex, bench, REX_STORE=bench.folder / f"history-{count}")
        folder = bench.folder / f"pdfs-{count}"
        folder.mkdir()
        for pages in range(1, count + 1):
            calls.write_pdf(folder / f"{pages}.pdf", pages)
        merged = json.loads(bench.run(call("run", "merge.rex", "--input", f"pdfs=@{folder}")))["content"]
        dry[size] = call("run", "merge.rex", "--input", f"pdfs=@{folder}", "--dry-run")
        logs[size], whys[size] = call("log"), call("why", merged)
    time(bench, "rex log", logs)
    time(bench, "rex why", whys)
    time(bench, "rex run --dry-run", dry)


def objects(bench: Bench) -> None:
    """Each size has a store of its own. Commands that change it come last, and it is put back for each."""
    rows: dict[str, dict[str, Command]] = {}
    for count in (10, FILES):
        folder, store = bench.folder / f"files-{count}", bench.folder / f"objects-{count}"
        folder.mkdir()
        for index in range(count):
            (folder / f"{index}.dat").write_bytes(random.Random(index).randbytes(3000))
        call = partial(rex, bench, "store", REX_STORE=store)
        tree, refill = bench.run(call("import", folder)).strip(), partial(bench.run, call("import", folder))
        for name, command in {
            "cat": call("cat", f"{tree}/7.dat"),
            "ls": call("ls", tree),
            "resolve-path": call("resolve-path", f"{tree}/7.dat"),
            "verify": call("verify"),
            "export": call("export", tree, "copy", before=partial(remove, bench.folder / "copy")),
            "pin": call("pin", tree),
            "unpin": call("unpin", tree, before=partial(bench.run, call("pin", tree))),
            "gc": call("gc", "--older-than", "0", before=refill),
            "import": call("import", folder, before=partial(remove, store)),
        }.items():
            rows.setdefault(f"rex store {name}", {})[f"{count:,} files"] = command
    for work, sizes in rows.items():
        time(bench, work, sizes, 3)


def tools(bench: Bench) -> None:
    folder = bench.folder / "own-tools"
    call, empty = partial(rex, bench, "tools", REX_TOOL_DIR=folder), partial(shutil.rmtree, folder, True)
    refill = partial(bench.run, call("install", "qpdf"))
    time(bench, "rex tools install", {"qpdf": call("install", "qpdf", before=empty)})
    time(bench, "rex tools remove", {"qpdf": call("remove", "qpdf", before=refill)})
    time(bench, "rex tools new", {"a program": call("new", "upper", "--program", "tr", before=empty)})
    # The new tool has no image, which `rex doctor` would find.
    empty()
    time(bench, "rex tools cleanup", {"nothing left": call("cleanup")})
    for work, arguments in {"tools list": [], "image list": [], "setup": ["qpdf"], "doctor": []}.items():
        under = partial(rex, bench, *work.split(), *arguments, before=refill, REX_TOOL_DIR=folder)
        sizes = {"qpdf, native": under(), "qpdf, Docker": under(REX_PROVIDER="docker")}
        time(bench, f"rex {work}", sizes, 3)


def jobs(bench: Bench, image: str) -> None:
    plans, runs = {}, {}
    for count in (10, FILES):
        tree = calls.store(bench, bench.folder / f"files-{count}")
        job = ["--image", image, "--input", f"in={tree}", "--", "ls", "/bundle/inputs/in"]
        plans[f"{count:,} files"] = rex(bench, "job", "plan", *job)
        runs[f"{count:,} files"] = rex(bench, "job", "run", *job)
    time(bench, "rex job plan", plans)
    time(bench, "rex job run", runs, 3)


def images(bench: Bench) -> None:
    """Images are loaded into a folder of the bench's own, so that the user's stay as they are."""
    time(
        bench, "rex image build --if-changed", {"qpdf": rex(bench, "image", "build", "qpdf", "--if-changed")}
    )
    if not any(bench.wants(f"rex image {name}") for name in ("export", "import", "remove")):
        return
    export = rex(bench, "image", "export", "--force", "qpdf.tar", "qpdf")
    bench.run(export)
    call = partial(rex, bench, "image", XDG_DATA_HOME=bench.folder / "data")
    load = call("import", "qpdf.tar", before=partial(remove, bench.folder / "data"))
    time(bench, "rex image export", {"qpdf": export}, 1)
    time(bench, "rex image import", {"qpdf": load}, 1)
    time(bench, "rex image remove", {"qpdf": call("remove", "qpdf", before=partial(bench.run, load))}, 1)
