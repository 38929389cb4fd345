"""Stands in for Slurm and for rex's agents, and runs nothing.

It holds every job until all its nodes are in use. From then on it answers each at once, so that the driver
is the limit.
"""

import json
import os
import threading
import time
from pathlib import Path

OUTPUT: object = {"exit_code": 0, "signal": None, "stdout": [], "stderr": [], "outputs": {}, "trees": []}
SUCCESS = {"Ok": {"output": {"execution": OUTPUT, "stdout": [], "stderr": []}, "enforcer": "watcher"}}
SBATCH = """cd "${0%/*}"
job=$(($(wc -l < submitted) + 1))
last=$(echo "$*" | sed -n 's/.*--array=0-\\([0-9]*\\).*/\\1/p')
{ echo "$job"; seq -f "${job}_%g" 0 "${last:--1}"; } | sed 's/$/|0|RUNNING|59:00|None/' >> queue
echo "$*" >> submitted
echo "$job"
"""


class Agent:
    def __init__(self, folder: Path, number: int) -> None:
        self.orders = folder / f"{number}.orders"
        self.reports = folder / f"{number}.reports"
        self.offset = 0
        self.is_closed = False
        node = {"name": f"n{number}", "slurm_job": str(number), "work_dir": "/tmp", "findings": []}
        self.report([{"ready": node}])

    def report(self, messages: list[object]) -> None:
        with self.reports.open("a") as file:
            file.write("".join(json.dumps(message) + "\n" for message in messages))

    def has_orders(self) -> bool:
        return not self.is_closed and self.orders.stat().st_size > self.offset

    def answer(self) -> int:
        """Gives the number of jobs."""
        with self.orders.open("rb") as file:
            file.seek(self.offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self.offset += sum(map(len, lines))
        orders = [json.loads(line) for line in lines]
        runs = [order["run"] for order in orders if order != "stop"]
        finished = [
            {"job": run["job"], "limits": run["attempt"]["limits"], "milliseconds": 0, "result": SUCCESS}
            for run in runs
        ]
        self.is_closed = "stop" in orders
        self.report([*({"finished": job} for job in finished), *(["closed"] if self.is_closed else [])])
        return len(runs)


class ScriptedCluster:
    def __init__(self, folder: Path, nodes: int, cpus: int) -> None:
        self.path = f"{folder}:{os.environ['PATH']}"
        self.agents: list[Agent] = []
        self.submissions = 0
        self.answered = 0
        self.full_at = 0.0
        self._nodes = nodes
        self._submitted = folder / "submitted"
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        folder.mkdir()
        self._submitted.touch()
        commands = {
            "sinfo": f"echo 'main*|{nodes}|{cpus}|64000|infinite'",
            "sbatch": SBATCH,
            "squeue": 'cat "${0%/*}/queue"',
            "scancel": "",
        }
        for name, script in commands.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    def __enter__(self) -> "ScriptedCluster":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _serve(self) -> None:
        while not self._is_over.wait(0.05):
            if not self.full_at:
                self._start_agents()
                if len(self.agents) == self._nodes and all(agent.has_orders() for agent in self.agents):
                    self.full_at = time.monotonic()
            else:
                self.answered += sum(agent.answer() for agent in self.agents if agent.has_orders())

    def _start_agents(self) -> None:
        for line in self._submitted.read_text().split("\n")[self.submissions : -1]:
            words = line.split()
            count = 1 + sum(
                int(word.removeprefix("--array=0-")) for word in words if word.startswith("--array")
            )
            folder, first = Path(words[-3]), int(words[-2])
            self.agents += [Agent(folder, first + index) for index in range(count)]
            self.submissions += 1
