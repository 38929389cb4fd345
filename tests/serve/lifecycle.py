"""A server beside `gc`, over many requests, and at its end."""

import json
import subprocess
import time
from pathlib import Path

from support import REX, Server, containers, eventually, rex

NAPS = "import tools.lab; (lab.nap 601.0, lab.nap 602.0)"


def collect():
    rex("store", "gc", "--max-size", "0")


def test_gc_spares_what_callers_know_of():
    Path("old.txt").write_text("stored long ago")
    old = rex("store", "import", "old.txt").stdout.split()[0]
    Path("unused.txt").write_text("nobody asks for this")
    unused = rex("store", "import", "unused.txt").stdout.split()[0]
    eventually("the clock has moved on", lambda: Path("store", unused).stat().st_mtime + 0.1 < time.time())
    with Server("--tool", "lab") as server:
        known = [
            server.upload(b"uploaded")["content"],
            server.call("write", text="made").json()["Ok"]["content"],
            old,
        ]
        server.call("size", file={"name": "old", "content": old, "kind": "Blob"}).json()
        collect()
        assert [server.get(f"/v1/objects/{it}").code for it in [*known, unused]] == [200, 200, 200, 404]


def test_gc_takes_what_is_older_than_keep_and_no_run_needs():
    with Server("--tool", "lab", "--keep", "1s") as server:
        early = server.call("write", text="early").json()["Ok"]["content"]
        ended = server.start("/v1/tools/lab/greet", {"name": "x"})
        eventually("the first object goes", lambda: collect() or not Path("store", early).exists())
        eventually("the run is forgotten", lambda: server.get(ended).code == 404)
        assert server.call("write", text="early").json()["Ok"]["content"] == early
        assert server.get(f"/v1/objects/{early}").body == b"early"

        run = server.start("/v1/tools/lab/nap", {"seconds": 600})
        during = server.upload(b"while a run is under way")["content"]
        for _ in range(3):
            ended = server.start("/v1/tools/lab/greet", {"name": "x"})
            eventually("the time to keep things passes", lambda: server.get(ended).code == 404)
        collect()
        assert Path("store", during).exists()
        server.post(f"{run}/cancel")
        eventually("it goes after the run", lambda: collect() or not Path("store", during).exists())


def test_sigterm_leaves_nothing_behind():
    with Server("--tool", "lab", "--programs", "--jobs", "4") as server:
        waiting = server.open("POST", "/v1/tools/lab/nap", {"seconds": 600})
        server.start("/v1/programs/run", {"source": NAPS})
        upload = server.socket()
        upload.sendall(server.head("POST /v1/objects HTTP/1.1", "Content-Length: 9000000") + bytes(1 << 20))
        eventually(
            "all is under way", lambda: len(containers()) >= 3 and list(Path("store/.rex/tmp").glob("*/*"))
        )
        children = server.children()
        server.stop()
        assert json.load(waiting.getresponse())["error"]["message"] == "the server is stopping"
    assert children and not any(Path(f"/proc/{child}").exists() for child in children)
    assert not list(Path("store/.rex/leases").iterdir())


def test_the_end_of_the_input_stops_a_server_on_standard_streams():
    for end, status in [(lambda it: it.stdin.close(), 0), (lambda it: it.terminate(), 143)]:
        server = subprocess.Popen(
            [REX, "serve", "--stdio", "--tool", "lab"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        params = {"name": "lab_nap", "arguments": {"seconds": 600}}
        server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode() + b"\n"
        )
        server.stdin.flush()
        eventually("the job runs", containers)
        end(server)
        assert server.wait(90) == status and not containers()
        assert not list(Path("store/.rex/leases").iterdir())


def test_memory_stays_flat():
    with Server("--tool", "lab", "hoard.rex") as server, server.socket() as connection:
        message = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "lab_greet", "arguments": {"name": "x"}},
        }
        bodies = {"/v1/tools/lab/greet": {"name": "x"}, "/v1/workflows/hoard": {"times": 2}, "/mcp": message}
        texts = {path: json.dumps(body).encode() for path, body in bodies.items()}
        requests = [
            server.head(f"POST {path} HTTP/1.1", f"Content-Length: {len(it)}") + it
            for path, it in texts.items()
        ]
        server.call("greet", name="x").json()
        lines = connection.makefile("rb")

        def resident_after(rounds):
            for request in requests * rounds:
                connection.sendall(request)
                head = b"".join(iter(lines.readline, b"\r\n")).lower()
                assert b" 200 " in head
                lines.read(int(head.split(b"content-length: ")[1].split()[0]))
            return server.kilobytes("RssAnon")

        before = resident_after(500)
        # A leak of one run's state for each request would be several times this.
        assert resident_after(3000) - before < 6 << 10
        assert len(list(Path("store/.rex/runs").iterdir())) == 1
