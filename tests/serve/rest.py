"""Calls, objects and runs over REST."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import NO_HASH, Server, assert_private, containers, eventually, policy, rex


def test_functions_and_workflows_take_and_give_json():
    with Server("--tool", "lab", "greetings.rex") as server:
        assert server.call("greet", name="$(id) 'x'").json() == {"Ok": "hello $(id) 'x'"}
        path = "/v1/workflows/greetings"
        assert server.post(path, {"names": ["a", "b"]}).json() == ["hello a 12", "hello b 12"]
        assert server.post(path, {"names": ["a"], "times": 4}).json() == ["hello a 3"]
        for whole in ["4.0", "0.4e1", "400E-2"]:
            assert server.post(path, f'{{"names": ["a"], "times": {whole}}}').json() == ["hello a 3"]
        for other in ["4.5", "4.000000000000000000001", "1e19", "1e400", '"4"', "[]"]:
            assert "`times`" in server.post(path, f'{{"names": [], "times": {other}}}').fault(
                400, "invalid_input"
            )
        message = server.post(path, {"names": ["a"], "times": 0}).fault(409, "failed")
        assert message.startswith("greetings.rex:") and "zero" in message, message
        assert "names[1]" in server.post(path, {"names": ["a", 1]}).fault(400, "invalid_input")
        assert "did you mean `names`" in server.post(path, {"name": []}).fault(400, "invalid_input")
        assert "`names`" in server.post(path).fault(400, "invalid_input")
        server.post(path, b"\xff").fault(400, "invalid_input")


def test_qpdf_options_need_only_what_differs_from_their_default():
    with Server("--tool", "qpdf") as server:
        pdf = {"content": server.upload(Path("paper.pdf").read_bytes())["content"]}

        def described(**more):
            return server.post("/v1/tools/qpdf/json", {"pdf": pdf, **more})

        whole = described().json()["Ok"]
        assert described(options={}).json()["Ok"] == whole
        assert described(options={"keys": ["Pages"]}).json()["Ok"] != whole
        assert "did you mean `keys`" in described(options={"key": []}).fault(400, "invalid_input")
        schemas = server.get("/openapi.json").json()["components"]["schemas"]
        assert schemas["qpdf.JsonOptions"]["required"] == []


def test_only_what_is_named_is_offered():
    with Server("greetings.rex") as server:
        for path in ["tools/lab/greet", "tools/qpdf/version", "workflows/shapes", "programs/run"]:
            server.post(f"/v1/{path}", {}).fault(404, "not_found")
        response = server.get("/v1/workflows/greetings")
        assert response.fault(405, "method_not_allowed") and response.headers["Allow"] == "POST"
    assert "nothing to serve" in rex("serve", status=2).stderr
    assert "not installed" in rex("serve", "--tool", "nope", status=2).stderr
    assert "not the name of a tool" in rex("serve", "--tool", "../lab", status=2).stderr
    assert "two things" in rex("serve", "greetings.rex", "./greetings.rex", status=2).stderr
    os.renames("tools/lab.rex", "project/tools/lab.rex")
    os.rename("greetings.rex", "project/greetings.rex")
    assert "not trusted" in rex("serve", "--listen", "0", "project/greetings.rex", status=2).stderr


def test_callers_share_one_cache_and_a_cached_call_leaves_no_log():
    with Server("--tool", "lab") as server, ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: server.call("greet", name="all").json(), range(200))
        assert list(answers) == [{"Ok": "hello all"}] * 200
        logs = list(Path("store/.rex/runs").iterdir())
        assert len(logs) <= 8 and sum(log.read_text().count('"outcome":"ran"') for log in logs) == 1
    assert "serve:lab_greet" in rex("log").stdout


def test_objects_stream_in_constant_memory():
    with Server("--tool", "lab") as server:
        server.get(f"/v1/objects/{server.upload(bytes(1 << 20))['content']}")
        before, block, sent = server.kilobytes("VmHWM"), os.urandom(1 << 20), hashlib.sha256()
        blocks = (sent.update(part) or part for part in (b"%d" % n + block for n in range(256)))
        stored = server.post("/v1/objects", blocks).json(201)
        response = server.open("GET", f"/v1/objects/{stored['hash']}").getresponse()
        assert int(response.headers["Content-Length"]) == stored["size"] > 256 << 20
        assert hashlib.file_digest(response, "sha256").digest() == sent.digest()
        assert server.kilobytes("VmHWM") - before < 64 << 10
        file = {"name": "big", "content": stored["hash"], "kind": "Blob"}
        assert server.call("size", file=file).json() == {"Ok": stored["size"]}


def test_files_come_by_their_whole_hash():
    with Server("--tool", "lab") as server:
        note = server.call("write", text="abc").json()["Ok"]
        assert server.get(f"/v1/objects/{note['content']}").body == b"abc"
        assert server.request("HEAD", f"/v1/objects/{note['content']}").headers["Content-Length"] == "3"
        assert server.call("size", file=server.upload(b"")).json() == {"Ok": 0}
        folder = server.post("/v1/folders", {"a.txt": note["content"]}).json(201)["hash"]
        listed = server.call("names", folder={"name": "f", "content": folder, "kind": "Tree"})
        assert listed.json()["Ok"].strip() == "a.txt"
        server.post("/v1/folders", {"..": note["content"]}).fault(400, "invalid_input")
        both = {"file": server.post("/v1/objects", "{}").json(201), "folder": server.post("/v1/folders", {}).json(201)}
        assert server.get(f"/v1/objects/{server.post('/v1/folders', both).json(201)['hash']}").json() == both
        assert "`kind`" in server.post("/v1/folders", {"a": both["file"]["hash"]}).fault(400, "invalid_input")
        server.post("/v1/folders", {"a": {"hash": note["content"], "kind": "tree"}}).fault(400, "invalid_input")
        server.post("/v1/folders", {"a": NO_HASH}).fault(404, "not_found")

        prefix = note["content"][:12]
        server.get(f"/v1/objects/{prefix}").fault(400, "invalid_input")
        server.call("size", file=note | {"content": prefix}).fault(400, "invalid_input")
        server.get(f"/v1/objects/{NO_HASH}").fault(404, "not_found")
        server.call("size", file=note | {"content": NO_HASH}).fault(404, "not_found")
        for path in ["greetings.rex", "@greetings.rex", note | {"content": "@greetings.rex"}]:
            assert "takes no paths" in server.call("size", file=path).fault(400, "invalid_input")


def test_an_empty_folder_gives_way_to_a_later_file():
    Path("root/empty").mkdir(parents=True)
    Path("root/braces").write_text("{}")
    Path("kinds.rex").write_text(
        'import std.file (File, from_hash); fn main (a: Hash, b: Hash) -> List File = map (from_hash "it") [a, b];'
    )
    with Server("kinds.rex", "--root", "root") as server:
        files = server.post("/v1/workflows/kinds", {"a": "@empty", "b": "@braces"}).json()
        assert [file["kind"] for file in files] == ["Tree", "Blob"]


def test_paths_stay_beneath_the_root():
    Path("root/sub").mkdir(parents=True)
    Path("root/linked").mkdir()
    Path("root/sub/a.txt").write_text("abcd")
    Path("private.txt").write_text("private")
    for link, target in {
        "in": "sub/a.txt",
        "out": "../private.txt",
        "up": "..",
        "linked/l": "../../private.txt",
    }.items():
        os.symlink(target, f"root/{link}")
    os.mkfifo("root/pipe")
    with Server("--tool", "lab", "--root", "root") as server:
        for path in ["sub/a.txt", "in", "sub/../sub/a.txt", Path("root/sub/a.txt").resolve()]:
            assert server.call("size", file=f"@{path}").json() == {"Ok": 4}
        assert server.call("size", file={"name": "b", "content": "@in", "kind": "Blob"}).json() == {"Ok": 4}
        assert server.call("names", folder="@sub").json()["Ok"].strip() == "a.txt"
        outside = [
            "../private.txt",
            "../absent",
            "out",
            "up/private.txt",
            "linked",
            "pipe",
            Path("private.txt").resolve(),
        ]
        for path in outside:
            server.call("size", file=f"@{path}").fault(403, "forbidden")
        server.call("size", file="@absent").fault(404, "not_found")
    assert not any(file.read_bytes() == b"private" for file in Path("store").iterdir() if file.is_file())
    for root in [".", "store/.rex"]:
        assert "would let callers read" in rex("serve", "--tool", "lab", "--root", root, status=2).stderr


def test_a_tree_that_expands_hugely_is_refused():
    with Server("--tool", "lab") as server:
        top = server.upload(b"x")["content"]
        for _ in range(12):
            top = server.post("/v1/folders", {str(n): top for n in range(10)}).json(201)["hash"]
        response = server.call("names", folder={"name": "f", "content": top, "kind": "Tree"})
        assert b"repeats its folders" in response.body, response.body
        entry = json.dumps({"hash": NO_HASH, "kind": "blob", "size": 1})
        listing = "{" + ",".join(f'"{n}":{entry}' for n in range(160_000)) + "}"
        assert "listing" in server.post("/v1/objects", listing).fault(413, "too_large")


def test_a_run_is_started_watched_and_fetched_later():
    with Server("greetings.rex") as server:
        run = server.start("/v1/workflows/greetings", {"names": ["a"]})
        events = list(server.events(run))
        assert [event["event"] for event in events] == ["queued", "started", "finished", "ended"]
        assert events[2]["outcome"] == "ran" and events[2]["function"] == "greet"
        assert_private(events)
        assert events[-1]["run"] == server.get(run).json() == server.post(f"{run}/cancel").json()
        assert (events[-1]["run"]["state"], events[-1]["run"]["result"]) == ("finished", ["hello a 12"])
        assert list(server.events(run, Last_Event_ID="2")) == events[2:]
        again = list(server.events(server.start("/v1/workflows/greetings", {"names": ["a"]})))
        assert again[0]["outcome"] == "cached"
        server.get("/v1/runs/" + "0" * 32).fault(404, "not_found")


def test_a_run_is_cancelled_by_request_or_when_its_caller_leaves():
    with Server("--tool", "lab", "--max-runs", "1") as server:
        run = server.start("/v1/tools/lab/nap", {"seconds": 600})
        assert any(event["event"] == "started" for event in server.events(run))
        assert server.get(run).json()["state"] == "running"
        refused = server.call("greet", name="x")
        assert refused.fault(429, "busy") and refused.headers["Retry-After"]
        assert server.post(f"{run}/cancel").json()["state"] == "cancelled"
        eventually("its container goes", lambda: not containers())

        waiting = server.open("POST", "/v1/tools/lab/nap", {"seconds": 601})
        eventually("it runs", containers)
        waiting.close()
        eventually("there is room again", lambda: server.call("greet", name="x").code == 200)


def test_each_run_has_its_limits():
    with Server("greetings.rex", "hoard.rex", "--max-jobs", "2", "--max-memory", "128M") as server:
        assert "more jobs" in server.post("/v1/workflows/greetings", {"names": list("abc")}).fault(
            409, "resource_limit"
        )
        assert server.post("/v1/workflows/hoard", {"times": 3}).json() == "x" * 8
        server.post("/v1/workflows/hoard", {"times": 24}).fault(409, "output_limit")
        assert "128 MiB" in server.post("/v1/workflows/hoard", {"times": 40}).fault(409, "failed")
    with Server("--tool", "lab", "--timeout", "1s") as server:
        assert "the run did not finish" in server.call("nap", seconds=600).fault(409, "timeout")


def test_memory_is_raised_only_under_a_ceiling():
    with Server("--tool", "lab") as server:
        server.call("grow", tag="a").fault(409, "resource_limit")
    with Server("--tool", "lab", "--policy", policy(resources={"max_memory_bytes": "128M"})) as server:
        assert server.call("grow", tag="a").json() == {"Ok": "grown"}


def test_errors_hold_no_path_secret_or_engine_text():
    with Server(
        "--tool", "lab", "--policy", policy(environment={"allow": ["LAB_KEY"]}), LAB_KEY="hunter22"
    ) as server:
        message = server.call("blurt", tag="a").json()["Err"]["message"]
        assert "key=<secret>" in message and "lab.rex:" in message, message
        assert_private(message)

    # A `docker` that only complains, as one does whose daemon is down.
    Path("bin").mkdir()
    Path("bin/docker").write_text(
        "#!/bin/sh\necho 'cannot connect to unix:///run/far-away.sock' >&2\nexit 1\n"
    )
    Path("bin/docker").chmod(0o755)
    with Server(
        "--tool", "lab", "greetings.rex", "--provider", "docker", PATH=f"{Path('bin').resolve()}"
    ) as server:
        for response in [
            server.call("greet", name="x"),
            server.post("/v1/workflows/greetings", {"names": ["x"]}),
        ]:
            assert "far-away" not in response.fault(503, "backend_unavailable")
        assert "far-away" in server.said()

    with Server("--tool", "lab", REX_TOOL_LAB_IMAGE=f"sha256:{NO_HASH}") as server:
        assert NO_HASH not in server.call("greet", name="x").fault(503, "runtime_image_unavailable")
        assert "warning: jobs will be refused" in server.said()


def test_jobs_need_the_kernels_limits_unless_they_are_waived():
    # In a mount namespace of its own, this server finds no cgroups.
    hidden = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    hidden += ['mount -t tmpfs -o ro none /sys/fs/cgroup && exec "$0" "$@"']
    with Server("--tool", "lab", wrapper=hidden) as server:
        server.call("greet", name="x").fault(503, "backend_unavailable")
        assert "warning: jobs will be refused" in server.said()
    with Server(
        "--tool", "lab", "--policy", policy(resources={"enforcement": "best"}), wrapper=hidden
    ) as server:
        assert server.call("greet", name="x").json() == {"Ok": "hello x"}
        assert "warning" not in server.said()


def test_what_an_outside_tool_prints_is_for_the_operator():
    function = {"scheme": {"type": {"kind": "builtin", "name": "String"}}}
    manifest = {"protocolVersion": 1, "module": "tools.outside", "typeBundle": {"values": {"go": [function]}}}
    script = (
        f"#!/bin/sh\n[ $1 = manifest ] && exec echo '{json.dumps(manifest)}'\necho far-away >&2\nexit 1\n"
    )
    Path("tools/rex-tool-outside").write_text(script)
    Path("tools/rex-tool-outside").chmod(0o755)
    with Server("--tool", "outside") as server:
        assert "far-away" not in server.post("/v1/tools/outside/go").fault(500, "worker_failed")
        assert "far-away" in server.said()


def test_a_python_tool_is_served():
    source = 'def share(total: int, ways: int) -> int:\n    """Divides."""\n    return total // ways\n'
    Path("tools/sums.py").write_text(source)
    with Server("--tool", "sums") as server:
        assert server.post("/v1/tools/sums/share", {"total": 6, "ways": 2}).json() == {"Ok": 3}
        error = server.post("/v1/tools/sums/share", {"total": 6, "ways": 0}).json()["Err"]
        assert "ZeroDivisionError" in str(error)
        assert_private(error)
