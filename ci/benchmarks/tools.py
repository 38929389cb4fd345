"""Each bundled tool as a process of its own: `manifest`, and `execute` with and without the cache."""

import json
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from benchmarks import calls
from benchmarks.commands import NATIVE, rex, time
from benchmarks.harness import Bench, Command


@dataclass(frozen=True)
class Call:
    function: str
    unit: str
    sizes: tuple[int, int]
    arguments: Callable[[Bench, int], list[Any]]


def artifact(bench: Bench, content: bytes) -> dict[str, str]:
    (bench.folder / "input").write_bytes(content)
    return {"content": calls.store(bench, bench.folder / "input")}


def pdf(bench: Bench, pages: int) -> list[Any]:
    return [artifact(bench, calls.write_pdf(bench.folder / "input.pdf", pages).read_bytes())]


def split(bench: Bench, pages: int) -> list[Any]:
    return [*pdf(bench, pages), None, 1, []]


def frames(bench: Bench, count: int) -> list[Any]:
    frame = b"FRAME\n" + random.Random(0).randbytes(64 * 48 * 3 // 2)
    video = artifact(bench, b"YUV4MPEG2 W64 H48 F25:1 Ip A1:1 C420jpeg\n" + frame * count)
    return [video, "EveryFrame", {"format": {"name": "png"}, "video": {"codec": "Png", "options": []}}]


def photo(bench: Bench, side: int) -> list[Any]:
    image = artifact(bench, f"P6 {side} {side} 255\n".encode() + random.Random(0).randbytes(side * side * 3))
    return [image, {"width": 64, "height": 64}, {"format": {"name": "png"}, "mode": "Adjoin", "options": []}]


def plot(bench: Bench, points: int) -> list[Any]:
    def pure(function: str, *arguments: object) -> Any:
        return json.loads(bench.run(execute(bench, "gnuplot", function, [*arguments], "pure.json")))

    series = pure("line_series", "wave", [[x, x * x % 101] for x in range(points)])
    size = {"width_px": 960, "height_px": 540, "transparent": False}
    return [pure("xy_figure", "Wave", "x", "y", [series]), size]


def graph(_: Bench, nodes: int) -> list[Any]:
    edges = "".join(f"n{node // 2} -> n{node};" for node in range(1, nodes))
    return [f"digraph {{ {edges} }}", "Dot", "Svg"]


CALLS = {
    "ffmpeg": Call("extract_frames", "frames", (2, 1000), frames),
    "gnuplot": Call("render_png", "points", (10, 50_000), plot),
    "graphviz": Call("render_source", "nodes", (3, 1000), graph),
    "imagemagick": Call("photo_thumbnail", "pixels square", (100, 2500), photo),
    "poppler": Call("plain_text", "pages", (2, 2000), pdf),
    "qpdf": Call("split_pages", "pages", (2, 1000), split),
}


def run(bench: Bench) -> None:
    for tool, call in CALLS.items():
        bench.run(rex(bench, "tools", "install", tool))
        time(
            bench, f"rex-tool-{tool} manifest", {"": Command([bench.tools / f"rex-tool-{tool}", "manifest"])}
        )
        if bench.wants(work := f"rex-tool-{tool} execute {call.function}"):
            for provider in ("docker", "native"):
                bench.image(tool, provider)
            time_call(bench, work, tool, call)


def execute(bench: Bench, tool: str, function: str, arguments: list[Any], file: str) -> Command:
    """Large arguments do not fit on a command line."""
    (bench.folder / file).write_text(json.dumps(arguments))
    return Command([bench.tools / f"rex-tool-{tool}", "execute", function], NATIVE, stdin=bench.folder / file)


def time_call(bench: Bench, work: str, tool: str, call: Call) -> None:
    shutil.rmtree(bench.store)
    commands = [
        execute(bench, tool, call.function, call.arguments(bench, size), f"{size}.json")
        for size in call.sizes
    ]
    bench.store.mkdir(mode=0o700, exist_ok=True)
    inputs = shutil.copytree(bench.store, bench.folder / f"inputs-{tool}")

    def forget() -> None:
        shutil.rmtree(bench.store)
        shutil.copytree(inputs, bench.store)

    sizes = [f"{size:,} {call.unit}" for size in call.sizes]
    first = bench.measure(*(replace(command, before=forget) for command in commands), runs=2)
    bench.run(commands[0])  # The last `forget` took its record.
    again = bench.measure(*commands)
    for label, measures in [("native", first), ("cached", again)]:
        if failed := [it.stdout for it in measures if "Ok" not in json.loads(it.stdout)]:
            raise SystemExit(f"{work} failed: {failed[0]}")
        bench.sizes_row(f"`{work}`, {label}", dict(zip(sizes, measures, strict=True)))
