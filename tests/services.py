"""`memory serve` as a process of a test's own."""

import contextlib
import json
import subprocess
import sys


@contextlib.contextmanager
def serving(root):
    command = [sys.executable, "-m", "memory", "--store", root, "serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["pid"] == process.pid
            yield process
        finally:
            process.terminate()
