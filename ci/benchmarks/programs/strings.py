"""strings.rex at its scaled size."""

import json


def pick(options: list[str], n: int) -> str:
    return options[n % len(options)]


def row(n: int) -> str:
    return ",".join(
        [
            "S-" + str(n).rjust(6, "0"),
            "  " + pick(["liver", "kidney", "cortex", "plasma", "marrow"], n * 7) + " ",
            pick(["raw scan", "deep scan", "quick look"], n // 3) + " of plate " + str(n % 96),
            str(n * 37 % 1000),
        ]
    )


def title(word: str) -> str:
    return word[:1].upper() + word[1:]


def render(line: str) -> str:
    id, tissue, note, score = line.split(",")
    words = " ".join([title(word) for word in note.split(" ")])
    return id.replace("-", "_").lower() + " [" + tissue.strip().upper() + "] " + words + " = " + score


def main() -> object:
    csv = ""
    for n in range(400000):
        csv += row(n) + "\n"
    rendered = [render(line) for line in csv.split("\n") if line != ""]
    report = "\n".join(rendered)
    return (
        len(csv),
        len(report),
        sum("Deep Scan" in line for line in rendered),
        sum(line.endswith("7") for line in rendered),
        report.find("s_001234"),
        rendered[700:703],
    )


print(json.dumps(main()))
