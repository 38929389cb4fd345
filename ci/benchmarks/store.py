"""Import and export, beside the peer and beside plain copying."""

import os
import random
import shutil
from functools import partial
from pathlib import Path

from benchmarks.harness import MIB, Bench, Command, Measure, expect


def run(bench: Bench) -> None:
    for work, make, runs, target in [
        ("one 4 KiB file", small_file, 30, None),
        ("1 GiB", large_file, 3, 2),
        ("10,000 small files", small_files, 3, 4),
    ]:
        if bench.wants(work):
            make(bench.folder / "source")
            transfer(bench, work, runs, target)
            remove(bench.folder / "source")
    if bench.wants("a sheet of 10,000 rows"):
        sheet(bench)
    if bench.wants("a million objects"):
        crowded(bench)


def small_file(path: Path) -> None:
    path.write_bytes(random.Random(0).randbytes(4096))


def large_file(path: Path) -> None:
    generator = random.Random(0)
    with path.open("wb") as file:
        for _ in range(1024):
            file.write(generator.randbytes(MIB))


def small_files(path: Path) -> None:
    generator = random.Random(0)
    for folder in (path / f"sample-{index}" for index in range(100)):
        folder.mkdir(parents=True)
        for index in range(100):
            (folder / f"{index}.dat").write_bytes(generator.randbytes(generator.randrange(100, 8000)))


def remove(path: Path) -> None:
    """Also waits for the disk, so that no sample pays for the one before."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    os.sync()


def empty(store: Path) -> None:
    remove(store)
    store.mkdir(mode=0o700)


def agree(ours: Measure, theirs: Measure) -> None:
    if ours.stdout != theirs.stdout:
        raise SystemExit(f"the results differ: {ours.stdout!r} and {theirs.stdout!r}")


def transfer(bench: Bench, work: str, runs: int, target: float | None) -> None:
    stores = {bench.rex: bench.store, bench.peer: bench.folder / "peer-store"}
    clear_copy = partial(remove, bench.folder / "copy")

    def both(*arguments: str, fresh: bool = False) -> list[Command]:
        return [
            Command(
                [rex, "store", *arguments],
                {"REX_STORE": store},
                partial(empty, store) if fresh else clear_copy,
            )
            for rex, store in stores.items()
        ]

    copy = Command(["sh", "-c", "cp -r source copy && sync"], before=clear_copy)
    ours, theirs, floor = bench.measure(*both("import", "source", fresh=True), copy, runs=runs)
    agree(ours, theirs)
    bench.row(f"Import {work}", ours, theirs, target=target)
    bench.row(f"Import {work}", ours, floor, "`cp` and `sync`")
    ours, theirs = bench.measure(*both("import", "source"), runs=runs)
    bench.row(f"Import {work} again", ours, theirs)
    ours, theirs = bench.measure(*both("export", ours.stdout.strip(), "copy"), runs=runs)
    bench.row(f"Export {work}", ours, theirs)


def sheet(bench: Bench) -> None:
    """Beside the same files given as one folder, where no path has to be checked."""
    source = bench.folder / "source"
    small_files(source)
    rows = [f"{path.parent.name},{path.relative_to(bench.folder)}\n" for path in source.glob("*/*")]
    (bench.folder / "sheet.csv").write_text("sample,reads\n" + "".join(rows))
    head = "import std.file (File); fn main (x: List"
    (bench.folder / "sheet.rex").write_text(f"{head} {{ sample: String, reads: File }}) -> u64 = length x;")
    (bench.folder / "folder.rex").write_text(f"{head} File) -> u64 = 100 * length x;")
    for work, before in [("", partial(empty, bench.store)), (" again", None)]:
        ours, theirs = bench.measure(
            Command([bench.rex, "run", "sheet.rex", "--input", "x=@sheet.csv"], before=before),
            Command([bench.rex, "run", "folder.rex", "--input", "x=@source"], before=before),
            runs=3,
        )
        expect(10_000, ours, theirs)
        bench.row(f"Import a sheet of 10,000 rows{work}", ours, theirs, "the files as a folder")
    remove(source)


def crowded(bench: Bench) -> None:
    """Only the names matter here, so the million are links to a few files."""
    source, crowd = bench.folder / "source", bench.folder / "crowd"
    small_file(source)
    empty(bench.store)
    empty(crowd)
    generator = random.Random(0)
    for index in range(100):
        original = bench.folder / f"original-{index}"
        original.touch()
        for _ in range(10_000):
            os.link(original, f"{crowd}/{generator.randbytes(32).hex()}")
    os.sync()
    argv: list[str | Path] = [bench.rex, "store", "import", source]
    ours, theirs = bench.measure(Command(argv, {"REX_STORE": crowd}), Command(argv), runs=50)
    agree(ours, theirs)
    bench.row("Import into a store of a million objects", ours, theirs, "an empty store")
