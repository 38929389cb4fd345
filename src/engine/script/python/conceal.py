"""Runs worker.py for a call that holds a secret.

Usage: conceal.py WORKER SOURCE CONTRACT REPLY FILES REQUEST

The reply is an output, which the store keeps as it is, and an exception's message may quote the secret.
So a complaint goes to the last line of standard output instead, which no record holds unmasked.
"""

import os
import runpy
import sys

sys.argv.pop(0)
reply = sys.argv[3]
streams = os.dup(1)
status = runpy.run_path(sys.argv[0])["main"]()
if status != 0:
    with open(reply, "r+b") as file:  # noqa: PTH123
        os.write(streams, b"\n" + file.read())
        file.truncate(0)
sys.exit(status)
