"""Pulling, building, packing and unpacking an image under `native`, beside Docker's own commands."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Command

TOOL = """// rex-image: {base}
import std.job (*);
pub fn echo (text: String) -> Result String ToolError = run_for_text "echo" [Arg text];
"""
INSTALL = "apt-get update && apt-get install -y --no-install-recommends hello"


def run(bench: Bench) -> None:
    if not (shutil.which("docker-registry") and shutil.which("skopeo")):
        raise SystemExit("install the Debian packages docker-registry and skopeo")
    with registry(bench.folder) as host:
        base, built = f"{host}/base", f"{host}/built"
        # Docker never sees this image but by a pull, so it has none of its layers beforehand.
        bench.run(rex(bench, "author", "image", "build", "base", "--package", "apt"))
        bench.run(rex(bench, "author", "image", "export", "base.tar", "base"))
        push = ["skopeo", "--insecure-policy", "copy", "--dest-tls-verify=false", "docker-archive:base.tar"]
        bench.run(Command([*push, f"docker://{base}"]))
        try:
            compare(bench, base, built)
        finally:
            forget(built, base)


def compare(bench: Bench, base: str, built: str) -> None:
    def row(work: str, ours: Command, against: str, script: str, *forgotten: str) -> None:
        theirs = Command(["sh", "-ec", script], before=partial(forget, *forgotten))
        if bench.wants(work):
            measures = bench.measure(ours, theirs, runs=2)
            bench.row(work, measures[0], measures[1], against)

    pull = rex(bench, "fresh", "image", "build", "copy", "--from", f"docker://{base}")
    row("pull Debian", pull, "`docker pull`", f"docker pull {base}", base)

    build = rex(bench, "fresh", "image", "build", "mine", "--base", f"docker://{base}", "--package", "hello")
    container = f"rex-bench-{os.getpid()}"
    script = f"""trap 'docker rm {container}' EXIT
        docker run --name {container} --network host {base} sh -c '{INSTALL}'
        docker commit {container} {built}"""
    row("pull it and add a package", build, "`docker run`, `commit`", script, built, base)

    (bench.folder / "study/tools").mkdir(parents=True)
    (bench.folder / "study/tools/say.rex").write_text(TOOL.format(base=base))
    (bench.folder / "study/main.rex").write_text('import tools.say as S; S.echo "hello"')
    pack = rex(bench, "author", "pack", "study/main.rex", "copy.rexpack", "--force")
    save = f"docker save {base} | gzip > saved.tar.gz"
    bench.run(rex(bench, "author", "setup", "study/main.rex"))
    bench.run(pack)
    bench.run(Command(["sh", "-ec", f"docker pull {base}; {save}"]))
    row("pack it", pack, "`docker save` to `gzip`", save)
    unpack = rex(bench, "fresh", "setup", "copy.rexpack")
    row("unpack it", unpack, "`docker load`", "docker load --input saved.tar.gz", built, base)


def rex(bench: Bench, home: str, *arguments: str) -> Command:
    """The home `fresh` starts each sample with no images."""

    def clear() -> None:
        shutil.rmtree(bench.folder / "fresh", ignore_errors=True)
        os.sync()

    env: dict[str, str | Path] = {"REX_PROVIDER": "native", "XDG_DATA_HOME": bench.folder / home}
    return Command([bench.rex, *arguments], env, before=clear)


def forget(*images: str) -> None:
    if images:
        subprocess.run(["docker", "image", "rm", *images], capture_output=True, check=False)
    os.sync()


@contextmanager
def registry(folder: Path) -> Iterator[str]:
    """Runs a registry on loopback, and gives its host and port."""
    config, log = folder / "registry.yml", folder / "registry.log"
    storage = {"filesystem": {"rootdirectory": str(folder / "registry")}}
    config.write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": "127.0.0.1:0"}}))
    with log.open("w") as output:
        server = subprocess.Popen(["docker-registry", "serve", config], stdout=output, stderr=output)
    try:
        while not (found := re.search(r'listening on ([\d.:]+)"', log.read_text())):
            if server.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.05)
        yield found[1]
    finally:
        server.terminate()
        server.wait()
