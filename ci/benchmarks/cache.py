"""Running a workflow again, which the peer does in full, and asking about it afterwards."""

import json
from pathlib import Path

from benchmarks import calls
from benchmarks.harness import Bench, Command, agree


def run(bench: Bench) -> None:
    image = bench.image("qpdf", "docker")
    bench.image("qpdf", "native")
    (bench.tools / "rex-tool-qpdf").symlink_to(bench.rex)
    (bench.tools / "rex-tool-baseline").symlink_to(bench.baseline_tool)
    (bench.folder / "ours.rex").write_text(calls.IMPORTS + calls.COUNT.format(call="Q.show_npages pdf None"))
    if bench.wants("32 calls, run again"):
        beside_the_peer(bench, image)
    if bench.wants("1,000 calls, run again"):
        ten_times_as_many(bench)


def inputs(bench: Bench, count: int) -> Path:
    """That many different PDFs in the store, as the inputs of the workflow."""
    folder = bench.folder / f"pdfs-{count}"
    folder.mkdir()
    for pages in range(1, count + 1):
        calls.write_pdf(folder / f"{pages}.pdf", pages)
    listing = bench.run(Command([bench.rex, "store", "ls", calls.store(bench, folder)]))
    path = folder.with_suffix(".json")
    path.write_text(json.dumps({"pdfs": [{"content": line.split()[0]} for line in listing.splitlines()]}))
    return path


def ours(bench: Bench, given: Path, provider: str) -> Command:
    return Command([bench.rex, "run", "ours.rex", "--inputs", given, "--provider", provider])


def beside_the_peer(bench: Bench, image: str) -> None:
    given = inputs(bench, 32)
    (bench.folder / "peer.rex").write_text(calls.PEER_IMPORTS + calls.COUNT.format(call="B.count_pages pdf"))
    bench.run(ours(bench, given, "native"))
    peer = Command([bench.peer, "run", "peer.rex", "--inputs", given], {"REX_TOOL_BASELINE_IMAGE": image})
    docker, native, theirs = bench.measure(
        ours(bench, given, "docker"), ours(bench, given, "native"), peer, runs=3
    )
    agree(docker, native, theirs)
    bench.row("32 calls, run again, Docker", docker, theirs, target=100)
    bench.row("32 calls, run again, native", native, theirs, target=100)


def ten_times_as_many(bench: Bench) -> None:
    many, few = (ours(bench, inputs(bench, count), "native") for count in (1000, 100))
    bench.run(many)
    large, small = bench.measure(many, few)
    if sum(json.loads(large.stdout)) != sum(range(1001)):
        raise SystemExit(f"the result is wrong: {large.stdout}")
    bench.row("1,000 calls, run again, native", large, small, "100 calls")
