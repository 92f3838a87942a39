"""`memory serve` as a process of a test's own."""

import contextlib
import json
import subprocess
import sys
import time

# The command, with time for a client that a busy test machine has put to sleep.
PATIENT = """
from memory.cli import main
from memory.service import protocol
protocol.ACCEPT_TIMEOUT_SECONDS = 6
main()
"""


def eventually(question):
    """The first answer that is not empty. It gives up after a minute."""
    deadline = time.monotonic() + 60
    while not (answer := question()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return answer


@contextlib.contextmanager
def serving(root, *options):
    command = [sys.executable, "-c", PATIENT, "--store", root, "serve", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["pid"] == process.pid
            yield process
        finally:
            process.terminate()
