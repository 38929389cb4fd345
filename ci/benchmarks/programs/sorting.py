"""sorting.rex at its scaled size: the same three sorts, written out."""

import json
from typing import TypeVar

T = TypeVar("T", int, str)


def randoms(count: int, seed: int) -> list[int]:
    numbers = []
    for _ in range(count):
        numbers.append(seed % 100000)
        seed = seed * 48271 % 2147483647
    return numbers


def merge(xs: list[T], ys: list[T]) -> list[T]:
    merged, i, j = [], 0, 0
    while i < len(xs) and j < len(ys):
        if xs[i] <= ys[j]:
            merged.append(xs[i])
            i += 1
        else:
            merged.append(ys[j])
            j += 1
    return merged + xs[i:] + ys[j:]


def merge_sort(xs: list[T]) -> list[T]:
    half = len(xs) // 2
    return merge(merge_sort(xs[:half]), merge_sort(xs[half:])) if half else xs


def quicksort(xs: list[int]) -> list[int]:
    if not xs:
        return []
    pivot, rest = xs[0], xs[1:]
    return [*quicksort([x for x in rest if x < pivot]), pivot, *quicksort([x for x in rest if x >= pivot])]


def place(x: T, placed: list[T]) -> None:
    at = 0
    while at < len(placed) and x > placed[at]:
        at += 1
    placed.insert(at, x)


def main() -> object:
    numbers = randoms(250000, 2024)
    merged, names = merge_sort(numbers), [f"n{n}" for n in numbers[:3000]]
    placed: list[str] = []
    for name in reversed(names):
        place(name, placed)
    checksum = 0
    for x in merged:
        checksum = (checksum * 31 + x) % 1000000007
    return checksum, merged == quicksort(numbers), merged[:5], placed == merge_sort(names), placed[:5]


print(json.dumps(main()))
