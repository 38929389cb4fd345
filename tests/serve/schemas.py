"""The schemas say what the server takes and gives."""

import subprocess
import sys
from pathlib import Path

import jsonschema
from support import TOKEN, Server, assert_private, mcp_client

BUNDLED = ["ffmpeg", "gnuplot", "graphviz", "imagemagick", "poppler", "qpdf"]


def test_schemathesis_finds_nothing():
    Path("root").mkdir()
    Path("tools/echo.rex").write_text(
        'import std.file (File);\npub step size (file: File, flag: Option Bool) -> i64 = { run = """wc -c <\\{file}""" };'
    )
    with Server("shapes.rex", "--tool", "echo", "--root", "root") as server:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "--checks",
            "all",
        ]
        command += [
            "--header",
            f"Authorization: Bearer {TOKEN}",
            "--max-examples",
            "25",
            "--seed",
            "1",
            "--no-color",
        ]
        done = subprocess.run([*command, "--generation-database", "none"], capture_output=True, text=True)
        assert done.returncode == 0 and "Tested: 8" in done.stdout, done.stdout[-8000:] + done.stderr


async def test_every_bundled_function_has_sound_schemas():
    arguments = ["shapes.rex", *(word for tool in BUNDLED for word in ["--tool", tool])]
    async with mcp_client("stdio", *arguments) as client:
        tools = (await client.list_tools()).tools
    assert {tool.name.split("_")[0] for tool in tools} == {*BUNDLED, "shapes"}
    for tool in tools:
        assert tool.description
        for schema in [tool.input_schema, tool.output_schema]:
            assert schema["type"] == "object"
            assert set(references(schema)) == {f"#/$defs/{name}" for name in schema.get("$defs", {})}
    with Server(*arguments) as server:
        document = server.get("/openapi.json").json()
    assert_private([document, tools])
    assert {tool.name for tool in tools} < {
        it["post"]["operationId"] for it in document["paths"].values() if "post" in it
    }
    definitions = document["components"]["schemas"]
    assert definitions["shapes.Shape"]["description"] == "A figure in the plane."
    for name, schema in definitions.items():
        jsonschema.Draft202012Validator.check_schema(schema)
        if "default" in schema:
            whole = {"$ref": f"#/components/schemas/{name}", "components": document["components"]}
            jsonschema.Draft202012Validator(whole).validate(schema["default"])


def references(schema):
    if isinstance(schema, dict) and "$ref" in schema:
        yield schema["$ref"]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from references(part)
