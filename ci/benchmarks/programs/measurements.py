"""measurements.rex at its scaled size."""

import json
import math
from dataclasses import dataclass


@dataclass(slots=True)
class Row:
    group: str
    id: int
    dose: float


def line(n: int) -> str:
    return f"batch{n % 40}\t{n}\t{n * 7919 % 10007 / 64:.3f}"


def read(text: str) -> Row:
    group, id, dose = text.split("\t")
    return Row(group, int(id), float(dose))


def scores(rows: list[Row]) -> list[tuple[float, int]]:
    doses = [row.dose for row in rows]
    centre = sum(doses) / len(doses)
    spread = math.sqrt(sum([(x - centre) * (x - centre) for x in doses]) / len(doses))
    return [((row.dose - centre) / spread, row.id) for row in rows]


def main() -> object:
    groups: dict[str, list[Row]] = {}
    for row in [read(text) for text in [line(n) for n in range(400000)]]:
        groups.setdefault(row.group, []).append(row)
    scored = [score for name in sorted(groups) for score in scores(groups[name])]
    ranked = sorted(scored, key=lambda it: (-it[0], it[1]))
    return len(ranked), [f"{id}: {score:.4f}" for score, id in ranked[:5]]


print(json.dumps(main()))
