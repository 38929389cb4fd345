"""classes.rex at its scaled size. A result is its value or a Problem, and an option its value or None."""

import json
from dataclasses import dataclass


@dataclass(slots=True)
class Reading:
    sensor: int
    level: int

    def score(self) -> int:
        return self.level + self.sensor % 3

    def to_json(self) -> object:
        return {"Ok": {"sensor": self.sensor, "level": self.level}}


@dataclass(slots=True)
class Problem:
    kind: str
    detail: int | str | None = None

    def score(self) -> int:
        if isinstance(self.detail, int):
            return -(self.detail % 7)
        return -1 if self.detail is None else -2

    def to_json(self) -> object:
        return {"Err": self.kind if self.detail is None else {self.kind: self.detail}}


def raw(n: int) -> str | None:
    if n % 11 == 0:
        return None
    return "x" + str(n) if n % 13 == 0 else str(n * 53 % 1200)


def number(text: str) -> int | Problem:
    return int(text) if text.isdigit() else Problem("Malformed", text)


def in_range(n: int) -> int | Problem:
    return Problem("OutOfRange", n) if n > 1000 else n


def field(n: int) -> int | Problem:
    text = raw(n)
    value = Problem("Missing") if text is None else number(text)
    return value if isinstance(value, Problem) else in_range(value)


def reading(n: int) -> Reading | Problem:
    sensor, level = field(n), field(n + 1)
    if isinstance(level, Problem):
        level = field(n + 2)
    if isinstance(sensor, Problem):
        return sensor
    return level if isinstance(level, Problem) else Reading(sensor, level)


def halve(n: int) -> int | None:
    return n // 2 if n % 2 == 0 else None


def settle(n: int) -> int | None:
    half = halve(n)
    quarter = None if half is None else halve(half)
    if quarter is not None:
        return quarter + 1
    return n if n % 3 == 0 else None


def main() -> object:
    ids = range(1, 800000)
    readings, settled = [reading(n) for n in ids], [settle(n) for n in ids]
    shown = ", ".join("None" if n is None else f"Some({n})" for n in settled[:6])
    return (
        sum(it.score() for it in readings),
        sum(n or 0 for n in settled),
        sum(isinstance(it, Reading) for it in readings),
        sum(n is None for n in settled),
        f"[{shown}]",
        [it.to_json() for it in readings[8:14]],
    )


print(json.dumps(main()))
