"""Servers for the tests to call. `support.py FILE TEST` runs one test, in the sandbox that is its working folder."""

import asyncio
import contextlib
import http.client
import importlib
import inspect
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REX = os.environ["REX"]
TOKEN = "a-token-for-the-tests"
NO_HASH = "ab" * 32


def rex(*arguments, status=0, **variables):
    done = subprocess.run([REX, *arguments], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == status, done
    return done


def eventually(what, holds):
    deadline = time.monotonic() + 90
    while not (found := holds()):
        assert time.monotonic() < deadline, f"it never happens that {what}"
        time.sleep(0.05)
    return found


def containers():
    return list(Path("store/.rex/containers").glob("*/rex-*"))


def policy(name="policy.json", **sections):
    Path(name).write_text(json.dumps({"schema_version": "rex.execution/v1", **sections}))
    return name


def assert_private(text):
    """The sandbox holds the store, the tools, the workflows and the settings."""
    assert Path.cwd().name not in str(text) and TOKEN not in str(text), text


class Response:
    def __init__(self, response):
        self.code, self.headers, self.body = response.status, response.headers, response.read()

    def json(self, code=200):
        assert self.code == code, (self.code, self.body[:2000])
        return json.loads(self.body)

    def fault(self, code, status):
        error = self.json(code)["error"]
        assert error["status"] == status, error
        assert_private(error)
        return error["message"]


class Server:
    """`rex serve` on a free port of the loopback address."""

    def __init__(self, *arguments, token=TOKEN, wrapper=(), **variables):
        self.token, self.log = token, tempfile.TemporaryFile(dir=".")
        env = os.environ | variables | ({"REX_TOKEN": token} if token else {})
        self.process = subprocess.Popen(
            [*wrapper, REX, "serve", "--listen", "0", *arguments], stderr=self.log, env=env
        )
        eventually("it starts", lambda: "listening" in self.said() or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()
        self.url = self.said().split("listening on ")[1].split()[0]
        self.port = int(self.url.rsplit(":", 1)[1])

    def said(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.stop()
        assert kind or self.process.returncode == 128 + signal.SIGTERM, self.said()
        assert "panicked" not in self.said(), self.said()
        if kind:
            print(self.said(), file=sys.stderr)

    def stop(self):
        self.process.terminate()
        self.process.wait(90)

    def open(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        headers = {"Authorization": f"Bearer {self.token}"} | {
            k.replace("_", "-"): v for k, v in headers.items()
        }
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        return connection

    def request(self, *arguments, **headers):
        with contextlib.closing(self.open(*arguments, **headers)) as connection:
            return Response(connection.getresponse())

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.request("POST", path, body, **headers)

    def call(self, function, **arguments):
        return self.post(f"/v1/tools/lab/{function}", arguments)

    def start(self, path, arguments):
        response = self.post(path, arguments, Prefer="respond-async")
        assert response.json(202)["id"] in response.headers["Location"]
        return response.headers["Location"]

    def events(self, run, **headers):
        response = self.open("GET", f"{run}/events", **headers).getresponse()
        assert response.headers["Content-Type"] == "text/event-stream"
        return (json.loads(line[5:]) for line in response if line.startswith(b"data:"))

    def upload(self, content, name="file"):
        return {"name": name, "content": self.post("/v1/objects", content).json(201)["hash"], "kind": "Blob"}

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=90)

    def head(self, line, *headers):
        return "\r\n".join(
            [line, "Host: localhost", f"Authorization: Bearer {self.token}", *headers, "", ""]
        ).encode()

    def kilobytes(self, field):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field))

    def children(self):
        files = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        with contextlib.suppress(OSError):
            return [int(child) for file in files for child in file.read_text().split()]
        return self.children()


@contextlib.asynccontextmanager
async def mcp_client(transport, *arguments, mode="auto"):
    """The official SDK's client, with a server of its own."""
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    if transport == "stdio":
        command = StdioServerParameters(
            command=REX, args=["serve", "--stdio", *arguments], env=dict(os.environ)
        )
        async with Client(command, mode=mode) as client:
            yield client
        return
    with Server(*arguments) as server:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as web,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=web), mode=mode) as client,
        ):
            yield client


if __name__ == "__main__":
    test = getattr(importlib.import_module(sys.argv[1]), f"test_{sys.argv[2]}")
    asyncio.run(test()) if inspect.iscoroutinefunction(test) else test()
