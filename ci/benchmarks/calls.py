"""Tool calls under every provider, beside the peer and beside the bare engine."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import REPOSITORY, Bench, Command, Measure, agree, expect

PREPARE = "source ci/lib.sh; need_packages bwrap:bubblewrap"
WIDE = 32
CHAIN = 8
IMPORTS = "import std.artifacts (Pdf);\nimport tools.qpdf as Q;\n"
PEER_IMPORTS = "import std.artifacts (Pdf);\nimport tools.baseline as B;\n"

COUNT = "fn main (pdfs: List Pdf) -> List u64 = map (\\pdf -> unwrap ({call})) pdfs;\n"
TURN = """
fn turn (times: i32) -> (pdf: Pdf) -> Pdf = if times == 0 then pdf else turn (times - 1) ({call});
fn main (pdfs: List Pdf) -> List Pdf = map (turn {times}) pdfs;
"""
QUARTER = "Q.Rotate (Q.RotationSpec { rotation = Q.Relative 90, pages = None })"
OUR_TURN = f"(unwrap (Q.transform pdf None [Q.DeterministicId, {QUARTER}])).pdf"
PEER_TURN = "unwrap (B.rewrite pdf (B.Rewrite { linearize = false, turn = B.Degrees 90, note = None }))"

# The engine's own commands for one job, with the same limits and nothing else: `sh -c SCRIPT IMAGE PDF`.
CREATE = """docker create --network=none --read-only --user=65532 --cap-drop=ALL --tmpfs=/tmp \\
    --security-opt=no-new-privileges --memory=256m --memory-swap=256m --cpus=1 --pids-limit=64 \\
    --log-driver=none --mount="type=bind,source=$1,target=/in.pdf,readonly" "$0" qpdf --show-npages /in.pdf"""
BARE = f'id=$({CREATE}); docker start --attach "$id"; docker rm "$id"'
# What rex must ask the daemon before it creates a container, and before it starts one.
CHECKS = 'docker image inspect "$0" > /dev/null; docker info --format="{{json .}}" > /dev/null; '

# A job for each file, as many at once as there are processors: `sh -c SCRIPT ROOT FILE...`.
EACH = 'printf "%s\\0" "$@" | xargs --null --max-procs="$(nproc)" -I{} '
BUBBLEWRAP = """bwrap --unshare-all --ro-bind "$0" / --dev /dev --proc /proc --tmpfs /tmp \\
    --ro-bind {} /tmp/in.pdf qpdf --show-npages /tmp/in.pdf"""


def run(bench: Bench) -> None:
    image = bench.image("qpdf", "docker")
    bench.image("qpdf", "native")
    (bench.tools / "rex-tool-qpdf").symlink_to(bench.rex)
    (bench.tools / "rex-tool-baseline").symlink_to(bench.baseline_tool)
    files = [write_pdf(bench.folder / f"{pages}.pdf", pages) for pages in range(1, WIDE + 1)]
    counting = (COUNT.format(call="Q.show_npages pdf None"), COUNT.format(call="B.count_pages pdf"))
    turning = (TURN.format(call=OUR_TURN, times=CHAIN), TURN.format(call=PEER_TURN, times=CHAIN))

    three_commands = "bare `create`, `start`, `rm`"
    if bench.wants(work := "One call"):
        docker, floor = compare(bench, work, image, counting, files[:1], bare(image, files[:1]), 15, None)
        bench.row(f"{work}, Docker", docker, floor, three_commands, 0.95)
    if bench.wants(work := "One call and its checks"):
        checked = Command(["sh", "-ec", CHECKS + BARE, image, files[0]])
        docker, floor = bench.measure(workflow(bench, counting[0], files[:1], "docker"), checked, runs=15)
        bench.row(f"{work}, Docker", docker, floor, "the same after `image inspect` and `info`", 0.95)
    if bench.wants(work := f"A chain of {CHAIN} calls"):
        with bare_starts(bench, image, files[0]) as starts:
            docker, floor = compare(bench, work, image, turning, files[:1], starts, 5, None)
        bench.row(f"{work}, Docker", docker, floor, f"{CHAIN} bare `start`s alone", 0.95)
    if bench.wants(work := f"{WIDE} calls at once"):
        docker, floor = compare(bench, work, image, counting, files, bare(image, files), 3, 50)
        bench.row(f"{work}, Docker", docker, floor, three_commands, 0.95)
    if bench.wants(work := f"{WIDE} calls beside the least that they need"):
        beside_floors(bench, work, workflow(bench, counting[0], files, "native"), files)


def beside_floors(bench: Bench, work: str, ours: Command, files: Sequence[Path]) -> None:
    """The image's qpdf with no isolation, and in namespaces with no limits, filter or store."""
    subprocess.run(["bash", "-c", PREPARE], cwd=REPOSITORY, check=True)
    data = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"))
    root = data / "rex/images" / bench.image("qpdf", "native").removeprefix("sha256:") / "rootfs"
    count = shlex.quote(EACH + "qpdf --show-npages /tmp/{}")
    inside = f'mount --bind . "$0/tmp"; exec chroot "$0" sh -c {count} sh "$@"'
    native, plain, wrapped = bench.measure(
        ours,
        Command(["unshare", "--mount", "sh", "-ec", inside, root, *(file.name for file in files)]),
        Command(["sh", "-c", EACH + BUBBLEWRAP, root, *files]),
        runs=15,
    )
    for rival, measure in [("qpdf alone", plain), ("bubblewrap", wrapped)]:
        expect(sorted(map(int, measure.stdout.split())), native)
        bench.row(f"{work}, native", native, measure, rival)


def settle() -> None:
    """Docker and the kernel go on tearing containers down after the command before has returned."""
    time.sleep(0.5)


def write_pdf(path: Path, pages: int) -> Path:
    kids = " ".join(f"{number} 0 R" for number in range(3, pages + 3))
    objects = ["/Type/Catalog/Pages 2 0 R", f"/Type/Pages/Count {pages}/Kids[{kids}]"]
    objects += ["/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<<>>"] * pages
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n<<{body}>>\nendobj\n"
    path.write_text(
        f"{text}{table}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    )
    path.chmod(0o644)
    return path


def store(bench: Bench, path: Path) -> str:
    return bench.run(Command([bench.rex, "store", "import", path])).strip()


def workflow(bench: Bench, source: str, files: Sequence[Path], provider: str) -> Command:
    (bench.folder / "ours.rex").write_text(IMPORTS + source)
    inputs = {"pdfs": [{"content": store(bench, file)} for file in files]}
    (bench.folder / "inputs.json").write_text(json.dumps(inputs))
    options = ["--inputs", "inputs.json", "--no-cache", "--provider", provider]
    return Command([bench.rex, "run", "ours.rex", *options], before=settle if provider == "native" else None)


def compare(
    bench: Bench,
    work: str,
    image: str,
    sources: tuple[str, str],
    files: Sequence[Path],
    engine_alone: Command,
    runs: int,
    target: float | None,
) -> tuple[Measure, Measure]:
    """Both sides run the same qpdf on the same files, and must agree. `target` is for native.

    Gives ours on Docker, and the floor.
    """
    (bench.folder / "peer.rex").write_text(PEER_IMPORTS + sources[1])
    places: list[str | Path] = ["--store-path", bench.store, "--tool-dir", bench.tools]
    native, docker, runc, peer, floor = bench.measure(
        *(workflow(bench, sources[0], files, provider) for provider in ("native", "docker", "runc")),
        Command(
            [bench.peer, *places, "run", "peer.rex", "--inputs", "inputs.json"],
            {"REX_TOOL_BASELINE_IMAGE": image},
        ),
        engine_alone,
        runs=runs,
    )
    agree(native, docker, runc, peer)
    bench.row(f"{work}, native", native, peer, target=target)
    bench.row(f"{work}, runc", runc, peer)
    bench.row(f"{work}, Docker", docker, peer)
    return docker, floor


def bare(image: str, files: Sequence[Path]) -> Command:
    """A job for each file, all at once."""
    each = shlex.join(["xargs", f"--max-procs={len(files)}", "--null", "-n1", "sh", "-ec", BARE, image])
    return Command(["sh", "-c", f"printf '%s\\0' \"$@\" | {each}", "sh", *files])


@contextmanager
def bare_starts(bench: Bench, image: str, file: Path) -> Iterator[Command]:
    """Starts in a row, of containers that are created and removed outside the timing."""
    ids = [bench.run(Command(["sh", "-c", CREATE, image, file])).strip() for _ in range(CHAIN)]
    try:
        yield Command(["sh", "-ec", 'for id; do docker start --attach "$id"; done', "sh", *ids])
    finally:
        bench.run(Command(["docker", "rm", "--force", *ids]))
