"""records.rex at its scaled size."""

import json
from dataclasses import dataclass

REGIONS = ("north", "south", "east", "west")


@dataclass(slots=True)
class Order:
    id: int
    region: str
    quantity: int
    cents: int
    express: bool


def make_order(id: int) -> Order:
    noise = (id * 7919 + 13) % 10007
    return Order(id, REGIONS[noise % 4], 1 + noise % 17, 199 + noise % 4801, noise % 5 == 0)


def discount(o: Order) -> Order:
    return Order(o.id, o.region, o.quantity, o.cents * 9 // 10, o.express) if o.quantity >= 10 else o


def value(o: Order) -> int:
    return o.quantity * o.cents + (750 if o.express else 0)


def totals(orders: list[Order]) -> dict[str, int]:
    units = revenue = largest = 0
    for o in orders:
        v = value(o)
        units += o.quantity
        revenue += v
        largest = v if v > largest else largest
    return {"orders": len(orders), "units": units, "revenue": revenue, "largest": largest}


def main() -> object:
    orders = [discount(make_order(id)) for id in range(900000)]
    by_region = [(name, totals([o for o in orders if o.region == name])) for name in REGIONS]
    urgent = [o.id for o in orders if o.express and value(o) > 50000]
    return totals(orders), by_region, len(urgent), urgent[:10]


print(json.dumps(main()))
