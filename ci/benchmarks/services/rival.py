"""qpdf's page count as a Python service: `rival.py fastapi|mcp|stdio PORT`.

PDFs are named as in the store.
"""

import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import uvicorn  # type: ignore[import-not-found]
from fastapi import FastAPI  # type: ignore[import-not-found]
from mcp.server.mcpserver import MCPServer  # type: ignore[import-not-found]

FOLDER = Path(os.environ["PDFS"])
MODE = os.environ["MODE"]
DOCKER = ["docker", "run", "--rm", "--network=none", "--read-only", "--user=65532", "--cap-drop=ALL"]
LIMITS = ["--security-opt=no-new-privileges", "--memory=256m", "--cpus=1", "--pids-limit=64"]
remembered: dict[str, int] = {}


@dataclass
class Pdf:
    content: str


@dataclass
class Arguments:
    pdf: Pdf


async def qpdf_show_npages(pdf: Pdf) -> dict[str, int]:
    """Counts the pages."""
    if MODE == "remember" and pdf.content in remembered:
        return {"Ok": remembered[pdf.content]}
    path = FOLDER / pdf.content
    command = ["qpdf", "--show-npages", str(path)]
    if MODE == "docker":
        mount = f"--mount=type=bind,source={path},target={path},readonly"
        command = [*DOCKER, *LIMITS, mount, os.environ["IMAGE"], *command]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    printed, _ = await process.communicate()
    remembered[pdf.content] = int(printed)
    return {"Ok": int(printed)}


async def over_rest(arguments: Arguments) -> dict[str, int]:
    return await qpdf_show_npages(arguments.pdf)


def main(kind: str, port: int) -> None:
    if kind == "fastapi":
        app = FastAPI()
        app.post("/v1/tools/qpdf/show_npages")(over_rest)
    else:
        server = MCPServer("rival", log_level="ERROR")
        server.tool()(qpdf_show_npages)
        if kind == "stdio":
            server.run("stdio")
            return
        app = server.streamable_http_app(json_response=True, stateless_http=True)
    uvicorn.run(app, host="127.0.0.1", port=port, loop="uvloop", http="httptools", log_level="critical")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
