"""Programs that callers write."""

import os
import signal
from pathlib import Path

from support import NO_HASH, Server, assert_private, containers, eventually, rex

SPIN = "fn spin (n: i64) -> i64 = if n < 0 then n else spin (n % 7 + 1); spin 0"


def run(server, source, **inputs):
    return server.post("/v1/programs/run", {"source": source, "inputs": inputs})


def evaluators(server):
    def is_evaluator(child):
        try:
            return b"--evaluate-program" in Path(f"/proc/{child}/cmdline").read_bytes()
        except OSError:
            return False

    return [child for child in server.children() if is_evaluator(child)]


def test_a_program_calls_the_named_tools_through_the_servers_cache():
    Path("root").mkdir()
    Path("root/a.txt").write_text("abc")
    with Server("--programs", "--tool", "lab", "--root", "root") as server:
        source = """import tools.lab; import std.file (File, read_text, write_text);
            fn main (file: File, names: List String = ["a", "b"]) -> (List String, i64, i64, String) =
                ( map (\\name -> unwrap (lab.greet name)) names
                , unwrap (lab.size file)
                , unwrap (lab.size (write_text "own" "12345"))
                , read_text (unwrap (lab.write "back")) );"""
        assert run(server, source, file="@a.txt").json() == [["hello a", "hello b"], 3, 5, "back"]
        events = list(server.events(server.start("/v1/tools/lab/greet", {"name": "a"})))
        assert events[0]["outcome"] == "cached"
        run(server, source, file="@../greetings.rex").fault(403, "forbidden")
        assert "`file`" in run(server, source).fault(400, "invalid_input")
        assert "program.rex:1" in run(server, 'import tools.lab; lab.hog "a"').fault(409, "resource_limit")
        # A failure stops the program's other calls.
        source = 'import tools.lab; (lab.nap 600.0, unwrap (lab.quit "a" 3))'
        assert "status 3" in run(server, source).fault(409, "failed")
        eventually("its containers go", lambda: not containers())


def test_doc_and_check_know_only_the_named_tools():
    with Server("--programs", "--tool", "lab", "--tool", "qpdf") as server:
        doc = lambda topic=None: server.post("/v1/programs/doc", {"topic": topic})
        assert [it for it in doc().json().split() if not it.startswith("std.")] == ["tools.lab", "tools.qpdf"]
        assert "Says hello to someone." in doc("tools.lab.greet").json()
        assert "foldl" in doc("foldl").json() and "```rex" in doc("language").json()
        assert doc("qpdf").json().strip() == rex("doc", "qpdf").stdout.strip()
        for topic in [
            "greetings.rex",
            "greetings",
            "./tools/lab",
            "tools.poppler",
            "std.job",
            "a.b; import ./hoard",
        ]:
            assert "main" not in doc(topic).fault(404, "not_found")
        check = lambda source: server.post("/v1/programs/check", {"source": source}).json()
        assert check("fn main (n: i64) -> i64 = n;") == {
            "ok": True,
            "signature": "fn main (n: i64) -> i64",
            "diagnostics": "",
        }
        checked = check("import tools.lab; lab.greet 1.5")
        assert not checked["ok"] and "program.rex:1:" in checked["diagnostics"]


def test_a_program_reaches_nothing_else():
    with Server("--programs", "--tool", "lab") as server:
        for module in ["./hoard", "../hoard", "./tools/lab", "./absent"]:
            assert "may import no file" in run(server, f"import {module}; 1").fault(400, "invalid_input")
        for source in [
            "import tools.qpdf; 1",
            "import std.job; 1",
            'step s () -> String = { run = """id""" }; s',
        ]:
            run(server, source).fault(400, "invalid_input")
        secret = server.upload(b"another caller's file")["content"]
        read = "import std.storage; fn main (text: String) -> Option String = map storage.get_string (parse text);"
        assert run(server, read, text=secret[:20]).json() is None
        assert run(server, read, text=secret).json() == "another caller's file"
        assert "has no object" in run(server, read, text=NO_HASH).fault(409, "failed")
        # It could spell out a message that held a path in any way that it liked.
        source = (
            'import tools.lab; match lab.quit "a" 1 with { case Err it -> it.message; case Ok it -> it; }'
        )
        assert_private(run(server, source).json())

        spinning = server.start("/v1/programs/run", {"source": SPIN})
        [child] = eventually("it has a process", lambda: evaluators(server))
        assert [it.split("=")[0] for it in Path(f"/proc/{child}/environ").read_text().split("\0")[:-1]] == [
            "REX_PROGRAM_SOCKET"
        ]
        assert server.post(f"{spinning}/cancel").json()["state"] == "cancelled" and not evaluators(server)


def test_traces_go_to_the_caller_alone():
    with Server("--programs") as server:
        source = 'import std.list (range); map (\\n -> trace "mark" n) (range 0 500)'
        *traces, ended = server.events(server.start("/v1/programs/run", {"source": source}))
        assert ended["run"]["result"] == list(range(500)), ended
        assert len(traces) == 101 and "mark" in traces[0]["message"] and "mark" not in server.said()


def test_a_program_cannot_end_or_stall_the_server():
    with Server("--programs", "--max-memory", "32M") as server:
        before = server.kilobytes("VmHWM")
        hoard = Path("hoard.rex").read_text()
        assert "32 MiB" in run(server, hoard, times=40).fault(409, "failed")
        run(server, "fn down (n: i64) -> i64 = 1 + down (n + 1); down 0").fault(409, "failed")
        run(server, "(" * 400_000).fault(400, "invalid_input")
        # The standard modules read in the child too, outside what its machine counts.
        large = server.post("/v1/objects", (bytes(1 << 20) for _ in range(500))).json(201)["hash"]
        source = "import std.storage; fn main (it: Hash) -> String = storage.get_string it;"
        assert "memory" in run(server, source, it=large).json(409)["error"]["message"]
        assert server.kilobytes("VmHWM") - before < 64 << 10

        runs = [server.start("/v1/programs/run", {"source": SPIN}) for _ in range(8)]
        run(server, "1").fault(429, "busy")
        assert server.get("/openapi.json").code == 200
        eventually("each has a process", lambda: len(evaluators(server)) == 8)
        stopped, aborted, *_ = evaluators(server)
        limits = Path(f"/proc/{stopped}/limits").read_text()
        assert "60" in next(line for line in limits.splitlines() if "cpu time" in line).split()
        os.kill(stopped, signal.SIGSTOP)
        os.kill(aborted, signal.SIGABRT)
        eventually("one has failed", lambda: any(server.get(it).json()["state"] == "failed" for it in runs))
        assert sorted(server.post(f"{it}/cancel").json()["state"] for it in runs) == ["cancelled"] * 7 + [
            "failed"
        ]
        assert not evaluators(server) and run(server, "1 + 2").json() == 3
    with Server("--programs", "--timeout", "1s") as server:
        run(server, SPIN).fault(409, "timeout")


def test_a_neighbours_types_come_along_but_not_its_functions():
    Path("tools/kinds.rex").write_text("pub type Size = Small | Large; pub fn hidden (n: i64) -> i64 = n;")
    Path("tools/front.rex").write_text("import ./kinds (Size); pub fn same (size: Size) -> Size = size;")
    with Server("--programs", "--tool", "front") as server:
        assert server.post("/v1/tools/front/same", {"size": "Large"}).json() == "Large"
        imports = "import tools.front; import tools.kinds;"
        assert run(server, f"{imports} front.same kinds.Small").json() == "Small"
        assert "hidden" in run(server, f"{imports} kinds.hidden 1").fault(400, "invalid_input")
        server.post("/v1/tools/kinds/hidden", {"n": 1}).fault(404, "not_found")
