"""trees.rex at its scaled size, with tuples for the nodes. The search tree is persistent, as it is there."""

import json
from typing import Any

Tree = tuple["Tree", int, "Tree"] | None
Expr = tuple[Any, ...]
NUM, VAR, ADD, MUL, NEG = range(5)


def insert(x: int, t: Tree) -> Tree:
    if t is None:
        return (None, x, None)
    left, v, right = t
    return (insert(x, left), v, right) if x < v else (left, v, insert(x, right)) if x > v else t


def height(t: Tree) -> int:
    return 0 if t is None else 1 + max(height(t[0]), height(t[2]))


def in_order(t: Tree, keys: list[int]) -> list[int]:
    if t is not None:
        in_order(t[0], keys).append(t[1])
        in_order(t[2], keys)
    return keys


def build(depth: int, n: int) -> Expr:
    if depth == 0:
        return (VAR,) if n % 3 == 0 else (NUM, n % 5)
    if n % 7 == 0:
        return (NEG, build(depth - 1, n + 3))
    if n % 3 == 1:
        return (MUL, build(depth - 1, n * 2 + 1), build(depth - 1, n + 4))
    return (ADD, build(depth - 1, n + 1), build(depth - 1, n * 3 + 2))


def simplify(e: Expr) -> Expr:
    if e[0] == NEG:
        return simplify(e[1][1]) if e[1][0] == NEG else (NEG, simplify(e[1]))
    if e[0] < ADD:
        return e
    a, b = simplify(e[1]), simplify(e[2])
    if a[0] == b[0] == NUM:
        return (NUM, (a[1] + b[1] if e[0] == ADD else a[1] * b[1]) % 1009)
    return (e[0], a, b)


def evaluate(x: int, e: Expr) -> int:
    kind = e[0]
    if kind == NUM:
        value: int = e[1]
        return value
    if kind == VAR:
        return x
    if kind == ADD:
        return (evaluate(x, e[1]) + evaluate(x, e[2])) % 1009
    if kind == MUL:
        return evaluate(x, e[1]) * evaluate(x, e[2]) % 1009
    return (1009 - evaluate(x, e[1])) % 1009


def main() -> object:
    tree, seed = None, 42
    for _ in range(200000):
        tree, seed = insert(seed % 1000000, tree), seed * 48271 % 2147483647
    keys, expr = in_order(tree, []), build(20, 5)
    small = simplify(expr)
    return height(tree), len(keys), keys[:8], evaluate(3, expr), [evaluate(x, small) for x in (1, 2, 3)]


print(json.dumps(main()))
