"""One function, qpdf's page count, served by rex, by FastAPI and by the official Python MCP SDK.

wrk makes the load over HTTP, and every answer is checked.
The rivals run on uvloop and httptools, with no logs.
"""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.calls import write_pdf
from benchmarks.harness import MIB, REPOSITORY, Bench, Command, figure, verdict

HERE = REPOSITORY / "ci/benchmarks/services"
PREPARE = """source ci/lib.sh; need_packages qpdf:qpdf wrk:wrk; need_venv services
echo "$CARGO_TARGET_DIR/services/bin/python" """
TOKEN = "a-token-for-the-benchmark"
VERSION = "2026-07-28"
TOOL = "qpdf_show_npages"
PATHS = {"REST": "/v1/tools/qpdf/show_npages", "MCP over HTTP": "/mcp"}
RIVALS = {"REST": ("fastapi", "FastAPI"), "MCP over HTTP": ("mcp", "Python SDK")}
HEADERS = [
    f"Authorization: Bearer {TOKEN}",
    "Content-Type: application/json",
    "Accept: application/json, text/event-stream",
    f"MCP-Protocol-Version: {VERSION}",
    "Mcp-Method: tools/call",
    f"Mcp-Name: {TOOL}",
]
CONNECTIONS = 8
SECONDS = 4
DOCKER_SECONDS = 10
# More than one measurement gets through, so that an uncached call never meets a PDF twice.
FRESH_PDFS = 2500
MANY = int(os.environ.get("REX_BENCH_REQUESTS", "100000"))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def resident_bytes(self) -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) << 10 for line in lines if line.startswith("VmRSS"))


class Lab:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.python = subprocess.check_output(["bash", "-c", PREPARE], cwd=REPOSITORY, text=True).strip()
        self.image = bench.image("qpdf", "docker")
        bench.image("qpdf", "native")
        (bench.tools / "rex-tool-qpdf").symlink_to(bench.rex)
        self.pdfs = bench.folder / "pdfs"
        self.unused = self.write_pdfs(1 + 3 * FRESH_PDFS)
        self.known = self.take(1)

    def write_pdfs(self, count: int) -> list[str]:
        """PDFs of three pages that all differ, each under the name of its hash, and in the store."""
        self.pdfs.mkdir()
        plain = write_pdf(self.bench.folder / "plain.pdf", 3).read_bytes()
        for number in range(count):
            (self.pdfs / str(number)).write_bytes(plain + b"\n%% %d\n" % number)
        folder = self.bench.run(Command([self.bench.rex, "store", "import", self.pdfs])).split()[0]
        listing = json.loads((self.bench.store / folder).read_text())
        for name, entry in listing.items():
            (self.pdfs / name).rename(self.pdfs / entry["hash"])
        return [entry["hash"] for entry in listing.values()]

    def take(self, count: int) -> list[str]:
        return [self.unused.pop() for _ in range(count)]

    @contextmanager
    def serving(self, argv: Sequence[str | Path], port: int, **variables: str) -> Iterator[Server]:
        """With the port 0, it is on standard streams."""
        bench = self.bench
        own: Mapping[str, str | Path] = {
            "REX_STORE": bench.store,
            "REX_TOOL_DIR": bench.tools,
            "PDFS": self.pdfs,
        }
        env = {**os.environ, **own, "XDG_CONFIG_HOME": bench.folder, "REX_TOKEN": TOKEN, **variables}
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            argv, cwd=bench.folder, env=env, stdin=pipe, stdout=pipe, stderr=null
        ) as process:
            try:
                while port and not is_listening(port):
                    if process.poll() is not None:
                        raise SystemExit(f"{argv} exited {process.returncode}")
                    time.sleep(0.05)
                yield Server(process, port)
            finally:
                process.terminate()

    @contextmanager
    def rex(self, provider: str, port: int) -> Iterator[Server]:
        front = ["--listen", str(port)] if port else ["--stdio"]
        with self.serving(
            [self.bench.rex, "serve", "--tool", "qpdf", "--provider", provider, *front], port
        ) as it:
            yield it

    @contextmanager
    def rival(self, kind: str, mode: str, port: int) -> Iterator[Server]:
        with self.serving(
            [self.python, HERE / "rival.py", kind, str(port)], port, MODE=mode, IMAGE=self.image
        ) as it:
            yield it

    def load(self, server: Server, path: str, pdfs: list[str], seconds: int) -> tuple[int, float]:
        """How many answers came, and in how many seconds."""
        bodies = self.bench.folder / "bodies"
        bodies.write_text("".join(body(path == "/mcp", pdf) + "\n" for pdf in pdfs))
        argv = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s", f"-s{HERE / 'load.lua'}"]
        argv += [*(f"-H{header}" for header in HEADERS), f"http://127.0.0.1:{server.port}{path}", str(bodies)]
        report = json.loads(subprocess.check_output(argv).splitlines()[-1])
        is_right = report["wrong"] == (0 if path in PATHS.values() else report["answers"])
        if not report["answers"] or not is_right or report["sent"] > len(pdfs) > 1:
            raise SystemExit(f"the load on {path} is no fair measurement: {report}")
        return report["answers"], report["seconds"]

    def rate(self, server: Server, path: str, pdfs: list[str], seconds: int = SECONDS) -> float:
        answers, took = self.load(server, path, pdfs, seconds)
        return answers / took

    def warm_rate(self, server: Server, path: str) -> float:
        self.load(server, path, self.known, 1)
        return self.rate(server, path, self.known)


def run(bench: Bench) -> None:
    lab = Lab(bench)
    print(f"\n## Serve\n\nCalls a second, {CONNECTIONS} at a time.\n")
    print("| Work | rex | Against | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for front, path in PATHS.items():
        kind, name = RIVALS[front]
        if bench.wants(work := f"Cached, {front}"):
            with lab.rex("native", free_port()) as server:
                ours = lab.warm_rate(server, path)
            for mode, how, target in [
                ("bare", "no isolation", 5),
                ("remember", "answers kept in a dict", None),
            ]:
                with lab.rival(kind, mode, free_port()) as server:
                    row(work, ours, f"{name}, {how}", lab.warm_rate(server, path), target)
        if bench.wants(work := f"Uncached, {front}"):
            with lab.rival(kind, "docker", free_port()) as server:
                theirs = lab.rate(server, path, lab.known, DOCKER_SECONDS)
            with lab.rex("native", free_port()) as server:
                ours = lab.rate(server, path, lab.take(FRESH_PDFS))
            row(f"{work}, native", ours, f"{name}, `docker run`", theirs, 20)
            with lab.rex("docker", free_port()) as server:
                ours = lab.rate(server, path, lab.take(FRESH_PDFS // 5), DOCKER_SECONDS)
            row(f"{work}, Docker", ours, f"{name}, `docker run`", theirs, None)
    if bench.wants(work := "Cached, MCP on standard streams"):
        with lab.rex("native", 0) as server:
            ours = stream_rate(server, lab.known[0])
        with lab.rival("stdio", "bare", 0) as server:
            row(work, ours, "Python SDK, no isolation", stream_rate(server, lab.known[0]), 5)
    if bench.wants("Memory"):
        memory(lab)


def memory(lab: Lab) -> None:
    with lab.rex("native", free_port()) as server:
        ceiling = lab.rate(server, "/nowhere", lab.known, 2)
        print(f"\nFor scale, wrk gets {figure(ceiling)} refusals a second from the same server.")
        print("\n| Cached requests so far | Memory | Files in the store |\n|--:|--:|--:|")
        count, shown = 0, 0
        while shown < MANY:
            count += sum(lab.load(server, path, lab.known, 1)[0] for path in PATHS.values())
            if not shown or count >= min(MANY, shown + MANY // 4):
                files = sum(1 for _ in lab.bench.store.rglob("*"))
                print(f"| {count:,} | {server.resident_bytes() / MIB:.1f} MiB | {files:,} |", flush=True)
                shown = count


def stream_rate(server: Server, pdf: str) -> float:
    """Keeps as many calls under way as there are connections over HTTP. The first answers are not timed."""
    requests, answers = server.process.stdin, server.process.stdout
    assert requests and answers
    template = body(True, pdf).replace('"id": 1', '"id": %d').encode() + b"\n"
    os.write(requests.fileno(), b"".join(template % number for number in range(CONNECTIONS)))
    answered, start, warm_up = 0, time.perf_counter(), 100
    while answered <= warm_up or time.perf_counter() - start < SECONDS:
        if b'"Ok":3' not in (answer := answers.readline()):
            raise SystemExit(f"a wrong answer: {answer!r}")
        os.write(requests.fileno(), template % (CONNECTIONS + answered))
        answered += 1
        if answered == warm_up:
            start = time.perf_counter()
    return (answered - warm_up) / (time.perf_counter() - start)


def body(is_mcp: bool, pdf: str) -> str:
    arguments = {"pdf": {"content": pdf}}
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": TOOL, "arguments": arguments, "_meta": meta}
    return json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params} if is_mcp else arguments
    )


def row(work: str, ours: float, against: str, theirs: float, target: float | None) -> None:
    cells = [
        work,
        figure(ours),
        against,
        figure(theirs),
        f"{figure(ours / theirs)}x",
        verdict(ours / theirs, target),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
