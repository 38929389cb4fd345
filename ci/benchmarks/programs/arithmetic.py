"""arithmetic.rex at its scaled size."""

import json


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def collatz(n: int) -> int:
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def longest(limit: int) -> tuple[int, int]:
    best = (0, 0)
    for n in range(limit, 0, -1):
        steps = collatz(n)
        if steps > best[1]:
            best = (n, steps)
    return best


def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return a


def pow_mod(base: int, exp: int, m: int) -> int:
    if exp == 0:
        return 1
    half = pow_mod(base * base % m, exp // 2, m)
    return half * base % m if exp % 2 == 1 else half


def main() -> object:
    gcd_sum = sum(gcd(360360, n) for n in range(1, 700001))
    return fib(32), longest(60000), gcd_sum, sum(pow_mod(2, n - 1, n) == 1 for n in range(3, 200002, 2))


print(json.dumps(main()))
