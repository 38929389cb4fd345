"""Runs worker.py for a call that holds a secret.

Usage: conceal.py SECRETS WORKER CODE CONTRACT REPLY FILES REQUEST

No search finds every spelling of a secret, so all that the function prints is thrown away. Only a complaint
leaves the container, masked. It goes to the last line of standard output, since the store keeps the reply.
"""

import json
import os
import runpy
import sys

# Shorter runs of characters are common to any two texts.
RUN = 6


def spellings(secret: str) -> set[str]:
    from urllib.parse import quote, quote_plus

    found = set()
    for text in (secret, secret.strip()):
        quoted = (repr(text), ascii(text), repr(text.encode())[1:], json.dumps(text))
        found |= {text, quote(text), quote_plus(text), *(it[1:-1] for it in quoted)}
    return found - {""}


def masked(message: str, secrets: list[str]) -> str:
    """Puts `<secret>` for each stretch that shares a run with a secret, or is the whole of a short one."""
    from itertools import groupby

    texts = {text for secret in secrets for text in spellings(secret)}
    runs = {text[start : start + RUN] for text in texts for start in range(max(len(text) - RUN, 0) + 1)}
    hidden: set[int] = set()
    for start in range(len(message)):
        for end in range(start + 1, start + RUN + 1):
            if message[start:end] in runs:
                hidden.update(range(start, end))
    stretches = groupby(range(len(message)), hidden.__contains__)
    return "".join(
        "<secret>" if is_hidden else "".join(message[at] for at in places) for is_hidden, places in stretches
    )


def main() -> int:
    with open(sys.argv[1], "rb") as listed:  # noqa: PTH123
        secrets = json.load(listed)
    del sys.argv[:2]
    reply = sys.argv[3]
    stdout, stderr, nowhere = os.dup(1), os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    status: int = runpy.run_path(sys.argv[0])["main"]()
    if status != 0:
        with open(reply, "r+b") as file:  # noqa: PTH123
            written = file.read()
            file.truncate(0)
        complaint = json.loads(written)
        complaint["message"] = masked(complaint["message"], secrets)
        os.write(stdout, json.dumps(complaint).encode())
        os.write(stderr, complaint["message"].encode(errors="replace"))
    return status


# A process that `multiprocessing` spawns runs this file again, under another name.
if __name__ == "__main__":
    sys.exit(main())
