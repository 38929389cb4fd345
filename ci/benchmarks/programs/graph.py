"""graph.rex at its scaled size."""

import json


def name(n: int) -> str:
    return f"node-{n}"


def edges(size: int) -> dict[str, list[str]]:
    return {name(n): [name((n * step + 1) % size) for step in (2, 3, 7)] for n in range(size)}


def main() -> object:
    graph, depths, frontier, depth = edges(300007), {name(0): 0}, [name(0)], 1
    while frontier:
        neighbours = [other for node in frontier for other in graph[node]]
        frontier = []
        for node in neighbours:
            if node not in depths:
                depths[node] = depth
                frontier.append(node)
        depth += 1
    return len(depths), max(depths.values()), sum(depths.values())


print(json.dumps(main()))
