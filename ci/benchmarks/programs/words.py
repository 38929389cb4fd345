"""words.rex at its scaled size."""

import json


def word(n: int) -> str:
    rank = (n * 7919 + 13) % 10007 * ((n * 31 + 7) % 101) // 200
    return ("Specimen" if n % 9 == 0 else "specimen") + str(rank) + ("," if n % 7 == 0 else "")


def sentence(n: int) -> str:
    return " ".join([word(i) for i in range(n * 10, n * 10 + 10)])


def main() -> object:
    text = "\n".join([sentence(n) for n in range(120000)])
    cleaned = [it.replace(",", "").lower() for line in text.splitlines() for it in line.split()]
    counts: dict[str, int] = {}
    for it in cleaned:
        counts[it] = counts.get(it, 0) + 1
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return len(cleaned), len(counts), ranked[:5], list(dict.fromkeys(cleaned))[:3]


print(json.dumps(main()))
