"""Who may call the server, and what a client may cost it."""

import contextlib
import os
import random
import select
from pathlib import Path

from support import TOKEN, Server, eventually, rex

PATHS = ["/openapi.json", "/mcp", "/v1/objects", "/v1/workflows/hoard", "/nowhere"]


def answer(server, request):
    """All that the server says before it closes the connection."""
    with server.socket() as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_every_request_needs_the_token():
    with Server("hoard.rex") as server:
        assert server.url.startswith("http://127.0.0.1:")
        for path in PATHS:
            for given in [
                None,
                "Bearer",
                f"Bearer {TOKEN[:-1]}",
                f"Bearer {TOKEN}x",
                f"Basic {TOKEN}",
                TOKEN,
            ]:
                response = server.post(path, {}, Authorization=given)
                assert (
                    response.fault(401, "unauthorized") and response.headers["WWW-Authenticate"] == "Bearer"
                )
        assert server.get("/openapi.json", Authorization=f"bearer {TOKEN}").code == 200
        assert TOKEN not in server.said()


def test_a_token_is_made_once_and_kept_private():
    file = Path("config/rex/token")
    with Server("hoard.rex", token=None) as server:
        token = server.token = file.read_text().strip()
        assert len(token) == 64 and file.stat().st_mode & 0o777 == 0o600
        assert server.get("/openapi.json").code == 200 and token not in server.said()
    with Server("hoard.rex", token=None) as server:
        assert server.get("/openapi.json", Authorization=f"Bearer {token}").code == 200
    file.chmod(0o644)
    assert "another user may know" in rex("serve", "--listen", "0", "hoard.rex", status=2).stderr
    assert "one word" in rex("serve", "--listen", "0", "hoard.rex", status=2, REX_TOKEN=" ").stderr


def test_host_and_origin_are_checked():
    with Server("hoard.rex", "--allow-host", "rex.example") as server:
        for host in ["localhost", f"127.0.0.1:{server.port}", "[::1]:80", "[::1]", "REX.example:443"]:
            assert server.get("/openapi.json", Host=host).code == 200
        for path in PATHS:
            for host in [
                "other.example",
                "localhost.other.example",
                "127.0.0.1.other.example",
                "192.0.2.1",
                "",
            ]:
                server.post(path, {}, Host=host).fault(403, "forbidden")
            for origin in ["http://other.example", "null", "http://127.0.0.1:1", ""]:
                server.post(path, {}, Origin=origin).fault(403, "forbidden")
        assert server.get("/openapi.json", Origin=server.url).code == 200
        assert server.get("/openapi.json", Host="rex.example", Origin="https://rex.example").code == 200
        assert b" 403 " in answer(server, server.head("GET /openapi.json HTTP/1.1", "Host: other.example"))


def test_large_and_deep_requests_are_refused():
    with Server("shapes.rex", "--max-upload", "1M") as server:
        for path in ["/v1/workflows/shapes", "/mcp", "/v1/objects"]:
            # The refusal comes although no body does.
            for more in [[], ["Expect: 100-continue"]]:
                said = answer(server, server.head(f"POST {path} HTTP/1.1", "Content-Length: 1048577", *more))
                assert said.startswith(b"HTTP/1.1 413"), said
            server.post(path, iter([b" " * (1 << 20), b" "])).fault(413, "too_large")
        assert server.post("/v1/objects", bytes(1 << 20)).code == 201
        assert b" 413 " in answer(server, server.head("GET / HTTP/1.1", "Filler: " + "x" * 20_000))
        deep = '{"value": {"tree": ' + '{"Node": [' * 50_000
        assert "nest" in server.post("/v1/workflows/shapes", deep).fault(400, "invalid_input")
        assert server.post("/mcp", '{"jsonrpc": "2.0", "id": ' + "[" * 500_000).code == 400


def test_framing_is_followed_strictly():
    with Server("hoard.rex") as server:
        line, body = "POST /v1/workflows/hoard HTTP/1.1", b'{"times":1}'
        sized = server.head(line, "Content-Length: 11") + body
        chunked = (
            server.head(line, "Transfer-Encoding: chunked", "Connection: close")
            + b"b\r\n"
            + body
            + b"\r\n0\r\n\r\n"
        )
        assert answer(server, sized + sized + chunked).count(b'\r\n\r\n"xx"') == 3
        with server.socket() as connection:
            connection.sendall(
                server.head(line, "Content-Length: 11", "Expect: 100-continue", "Connection: close")
            )
            lines = connection.makefile("rb")
            assert b" 100 " in lines.readline()
            connection.sendall(body)
            assert lines.read().endswith(b'"xx"')
        for headers in [
            ["Content-Length: 11", "Transfer-Encoding: chunked"],
            ["Content-Length: 11", "Content-Length: 5"],
        ]:
            assert b" 400 " in answer(server, server.head(line, *headers) + body)
        # A body that is not read is never taken for a request.
        said = answer(server, server.head("POST /nowhere HTTP/1.1", f"Content-Length: {len(sized)}") + sized)
        assert said.count(b"HTTP/1.1") == 1, said

        dice = random.Random(1)
        for _ in range(500):
            request = bytearray(dice.choice([sized, chunked]))
            for _ in range(dice.randint(1, 3)):
                at = dice.randrange(len(request))
                request[at : at + dice.randint(0, 2)] = dice.choice(
                    [b"", b"\r\n", b"\n", b"\0", b"\xff", b"f" * 16, b":"]
                )
            with server.socket() as connection:
                connection.sendall(request)
                connection.shutdown(1)
                said = connection.makefile("rb").read()
                assert said == b"" or said[9:10] in b"24", (request, said)


def test_connections_are_counted_and_slow_clients_dropped():
    with Server("hoard.rex") as server, contextlib.ExitStack() as stack:
        large = server.upload(os.urandom(32 << 20))["content"]
        descriptors = Path(f"/proc/{server.process.pid}/fd")
        connect = lambda: stack.enter_context(server.socket())
        deaf, dribbling, halting = connect(), connect(), connect()
        deaf.sendall(server.head(f"GET /v1/objects/{large} HTTP/1.1"))
        dribbling.sendall(b"GET / HTTP/1.1\r\nFiller: ")
        halting.sendall(server.head("POST /v1/objects HTTP/1.1", "Content-Length: 9000000") + bytes(1 << 20))
        silent = [connect() for _ in range(254)]
        assert b" 429 " in silent[-1].recv(4096)

        def is_dropped():
            with contextlib.suppress(ConnectionError):
                dribbling.sendall(b"x")
            return select.select([dribbling], [], [], 0)[0]

        eventually("a head that never ends is dropped", is_dropped)
        eventually("all the others are", lambda: len(list(descriptors.iterdir())) < 30)
        assert halting.recv(1) == b"" and len(deaf.makefile("rb").read()) < 32 << 20
        eventually("the upload leaves nothing", lambda: not list(Path("store/.rex/tmp").glob("*/*")))
        assert server.get("/openapi.json").code == 200
