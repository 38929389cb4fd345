"""MCP, with the official SDK as the client, and by hand for what that would never send."""

import asyncio
import base64
import json
import subprocess
from pathlib import Path

from support import NO_HASH, REX, Server, assert_private, containers, eventually, mcp_client

CURRENT = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": CURRENT, "io.modelcontextprotocol/clientCapabilities": {}}


async def protocol_error(request):
    from mcp import MCPError

    try:
        await request
    except MCPError as error:
        return error.code
    raise AssertionError("there was no error")


async def whole_conversation(transport, mode, version):
    Path("root").mkdir()
    Path("root/a.txt").write_text("abcd")
    arguments = ["--tool", "lab", "greetings.rex", "--root", "root", "--max-runs", "1"]
    async with mcp_client(transport, *arguments, mode=mode) as client:
        assert client.protocol_version == version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["lab_greet"].description == "Says hello to someone."
        assert tools["greetings"].input_schema["required"] == ["names"]

        # The client checks each structured result against the tool's schema.
        progress = []

        async def note(*update):
            progress.append(update)

        result = await client.call_tool("greetings", {"names": ["a", "b"]}, progress_callback=note)
        assert result.structured_content == {"result": ["hello a 12", "hello b 12"]} and not result.is_error
        assert json.loads(result.content[0].text) == ["hello a 12", "hello b 12"]
        await asyncio.to_thread(eventually, "all progress is told", lambda: len(progress) == 6)
        assert [it[0] for it in progress] == sorted({it[0] for it in progress}) and "2 of 2 jobs" in progress[
            -1
        ][2]
        assert_private(progress)

        assert (await client.call_tool("lab_size", {"file": "@a.txt"})).structured_content == {
            "result": {"Ok": 4}
        }
        link = (await client.call_tool("lab_write", {"text": "abc"})).content[1]
        assert (link.type, link.name, link.size) == ("resource_link", "note.txt", 3)
        assert (await client.read_resource(str(link.uri))).contents[0].text == "abc"
        assert await protocol_error(client.read_resource(str(link.uri)[:-20])) == -32602
        missing = await protocol_error(client.read_resource(f"rex://objects/{NO_HASH}"))
        assert missing == (-32602 if version == CURRENT else -32002)
        assert (await client.list_resources()).resources == []
        assert len((await client.list_resource_templates()).resource_templates) == 1

        for wrong, status in [({"file": 1}, "invalid_input"), ({"file": "@../greetings.rex"}, "forbidden")]:
            result = await client.call_tool("lab_size", wrong)
            assert result.is_error and result.structured_content["error"]["status"] == status
        assert await protocol_error(client.call_tool("qpdf_version")) == -32602

        await asyncio.to_thread(eventually, "no container is left", lambda: not containers())
        nap = asyncio.create_task(client.call_tool("lab_nap", {"seconds": 600}))
        await asyncio.to_thread(eventually, "the job runs", containers)
        nap.cancel()
        await asyncio.to_thread(eventually, "the job is stopped", lambda: not containers())
        assert not (await client.call_tool("lab_greet", {"name": "again"})).is_error


async def test_the_current_revision_on_standard_streams():
    await whole_conversation("stdio", "auto", CURRENT)


async def test_the_current_revision_over_http():
    await whole_conversation("http", "auto", CURRENT)


async def test_the_handshake_on_standard_streams():
    await whole_conversation("stdio", "legacy", "2025-11-25")


async def test_the_handshake_over_http():
    await whole_conversation("http", "legacy", "2025-11-25")


async def test_an_agent_draws_with_graphviz_and_sees_the_picture():
    source = Path("drawing.rex").read_text()
    for transport in ["stdio", "http"]:
        async with mcp_client(transport, "--programs", "--tool", "graphviz") as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["doc", "check", "run"]
            assert "fn render" in (await client.call_tool("doc", {"topic": "tools.graphviz"})).content[0].text
            checked = await client.call_tool("check", {"source": "1 +"})
            assert checked.is_error and checked.content[0].text.startswith("error:")
            assert not (await client.call_tool("check", {"source": source})).is_error
            result = await client.call_tool(
                "run", {"source": source, "inputs": {"dot": "digraph { a -> b }"}}
            )
            _, picture, drawing, traces = result.content
            assert picture.mime_type == "image/png" and base64.b64decode(picture.data).startswith(b"\x89PNG")
            assert drawing.mime_type == "image/svg+xml" and "drawing" in traces.text
            assert not (await client.call_tool("graphviz_version")).is_error


def request(method, id=1, meta=META, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": {"_meta": meta, **params}}


def test_bad_messages_get_the_protocols_errors():
    future = META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    cases = [
        (b"{", -32700),
        (b"\xff", -32600),
        ([request("tools/list")], -32600),
        (request("tools/list", id=None), -32600),
        (request("tools/list") | {"jsonrpc": "1.0"}, -32600),
        (request("tools/call", id=7, name="hoard", arguments={"filler": "x" * (1 << 20)}), -32600),
        (request("ping"), -32601),
        (request("tools/call"), -32602),
        (request("tools/list", cursor="x"), -32602),
        (request("tools/list", meta={"io.modelcontextprotocol/protocolVersion": CURRENT}), -32602),
        (request("server/discover", meta=future), -32022),
    ]
    unanswered = [
        {"jsonrpc": "2.0", "method": "notifications/other"},
        {"jsonrpc": "2.0", "id": 1, "result": {}},
        b"",
    ]
    messages = [
        *unanswered,
        *(message for message, _ in cases),
        request("initialize", meta={}, protocolVersion="2025-06-18"),
    ]
    lines = b"\n".join(it if isinstance(it, bytes) else json.dumps(it).encode() for it in messages)
    done = subprocess.run(
        [REX, "serve", "--stdio", "hoard.rex"], input=lines, capture_output=True, check=True
    )
    *answers, initialized = map(json.loads, done.stdout.splitlines())
    assert [answer["error"]["code"] for answer in answers] == [code for _, code in cases]
    assert answers[5]["id"] == 7 and CURRENT in answers[-1]["error"]["data"]["supported"]
    assert initialized["result"]["protocolVersion"] == "2025-06-18"


def test_headers_must_agree_with_the_body():
    with Server("hoard.rex") as server:
        call = request("tools/call", name="hoard", arguments={"times": 1})
        good = {"MCP_Protocol_Version": CURRENT, "Mcp_Method": "tools/call", "Mcp_Name": "hoard"}
        for name in ["hoard", "=?base64?aG9hcmQ=?="]:
            result = server.post("/mcp", call, **good | {"Mcp_Name": name}).json()["result"]
            assert (result["resultType"], result["structuredContent"]) == ("complete", {"result": "xx"})
        for header in good:
            for value in [None, "other"]:
                assert (
                    server.post("/mcp", call, **good | {header: value}).json(400)["error"]["code"] == -32020
                )
        assert (
            server.post("/mcp", request("other"), **good | {"Mcp_Method": "other"}).json(404)["error"]["code"]
            == -32601
        )
        assert server.post("/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"}).code == 202
        assert server.get("/mcp").code == 405


def test_a_session_cancels_only_its_own_calls():
    with Server("--tool", "lab", "--jobs", "2") as server:
        hello = request("initialize", meta={}, protocolVersion="2025-11-25")
        ours, theirs = (server.post("/mcp", hello).headers["Mcp-Session-Id"] for _ in range(2))
        nap = lambda seconds: request(
            "tools/call", meta={"progressToken": 1}, name="lab_nap", arguments={"seconds": seconds}
        )
        our_call = server.open("POST", "/mcp", nap(600), Mcp_Session_Id=ours).getresponse()
        their_call = server.open("POST", "/mcp", nap(601), Mcp_Session_Id=theirs).getresponse()
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert server.post("/mcp", cancel, Mcp_Session_Id=ours).code == 202
        assert b'"result"' not in our_call.read()
        assert (
            "still under way"
            in server.post("/mcp", nap(1), Mcp_Session_Id=theirs).json(400)["error"]["message"]
        )
        assert server.request("DELETE", "/mcp", Mcp_Session_Id=theirs).code == 204
        assert b'"result"' not in their_call.read()
