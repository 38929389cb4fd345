"""grouping.rex at its scaled size."""

import json
from dataclasses import dataclass


@dataclass(slots=True)
class Event:
    user: str
    category: str
    day: str
    amount: int


def event(n: int) -> Event:
    noise = (n * n * 31 + n * 17 + 5) % 100003
    return Event(f"user{noise % 211}", f"cat{noise % 13}", f"day{n % 7}", noise % 500)


def bump(key: str, by: int, table: dict[str, int]) -> None:
    table[key] = table.get(key, 0) + by


def main() -> object:
    events = [event(n) for n in range(800000)]
    per_user: dict[str, int] = {}
    per_category: dict[str, list[int]] = {}
    per_day: dict[str, dict[str, int]] = {}
    for e in events:
        bump(e.user, 1, per_user)
    for e in events:
        per_category.setdefault(e.category, []).append(e.amount)
    for e in events:
        bump(e.category, e.amount, per_day.setdefault(e.day, {}))
    return (
        len(per_user),
        {user: count for user, count in per_user.items() if count >= 18},
        {name: (len(amounts), sum(amounts), max(amounts)) for name, amounts in per_category.items()},
        {day: sum(table.values()) for day, table in per_day.items()},
    )


print(json.dumps(main()))
