"""Real jobs that run out of memory, fail and run out of time are told apart on each transport, and leave nothing."""

import asyncio
import os
import subprocess
from pathlib import Path

from support import Server, assert_private, containers, eventually, mcp_client

# 137 is the status of a process that the kernel killed, and is no evidence of that.
CALLS = [
    *(("hog", {}, "resource_limit") for _ in range(20)),
    *(("quit", {"code": code}, code) for code in [1, 23, 137]),
    *(("stall", {}, "timeout") for _ in range(2)),
]


def docker_containers():
    if os.environ["REX_PROVIDER"] != "docker":
        return []
    command = ["docker", "ps", "--all", "--filter=label=org.rex.run", '--format={{.Label "org.rex.run"}}']
    return [
        run for run in subprocess.check_output(command, text=True).split() if run.startswith(str(Path.cwd()))
    ]


async def gather_evidence(call):
    """`call` gives the `result` or the `error`."""
    outcomes = await asyncio.gather(*(call(it[0], {"tag": str(n), **it[1]}) for n, it in enumerate(CALLS)))
    assert_private(outcomes)
    found = [it["error"]["status"] if "error" in it else it["result"]["Err"]["exit_code"] for it in outcomes]
    assert found == [expected for *_, expected in CALLS], outcomes
    assert all("memory" in outcome["error"]["message"] for outcome in outcomes[:20]), outcomes
    logs = "".join(log.read_text() for log in Path("store/.rex/runs").iterdir())
    assert '"retrying"' not in logs and '"watcher"' not in logs
    # The server is still running.
    await asyncio.to_thread(
        eventually, "no container is left", lambda: not containers() and not docker_containers()
    )


async def test_rest():
    with Server("--tool", "lab") as server:

        async def call(function, arguments):
            response = await asyncio.to_thread(server.call, function, **arguments)
            return {"result": response.json()} if response.code == 200 else response.json(409)

        await gather_evidence(call)


async def over_mcp(transport):
    async with mcp_client(transport, "--tool", "lab") as client:

        async def call(function, arguments):
            result = await client.call_tool(f"lab_{function}", arguments)
            assert result.is_error
            return result.structured_content

        await gather_evidence(call)


async def test_mcp_on_standard_streams():
    await over_mcp("stdio")


async def test_mcp_over_http():
    await over_mcp("http")
