"""A harness that dies at random moments. None of our processes may outlive it."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

from faults.stage import COMMAND, Stage, Tally

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def greet_and_search(server: subprocess.Popen[str], query: str) -> None:
    """Send `memory mcp` the handshake and a search. Its two replies are left to be read."""
    search = {"name": "search", "arguments": {"query": query}}
    for message in (
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": search},
    ):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def _connect(stage: Stage, query: str) -> subprocess.Popen[str]:
    """Start `memory mcp` as a harness would, and ask it for a search."""
    server = subprocess.Popen(
        [COMMAND, "mcp"],
        cwd=stage.folder,
        env=stage.env,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    greet_and_search(server, query)
    return server


def _processes_in(folder: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found.append((process / "cmdline").read_text())
    return found


def harness_deaths(folder: Path, seed: int, count: int) -> Tally:
    """A dead harness leaves closed pipes. Every second time, the server is killed with it."""
    tally, chance = Tally("deaths of a harness that runs `mcp`", count), random.Random(seed)
    stage = Stage(folder.resolve() / "store", tally)
    with_service = 0
    for number in range(count):
        stage.write(f"lessons/fresh-{number}", f"# Fresh\nKeyword k{number}x.")
        with _connect(stage, "pages") as server:
            time.sleep(chance.uniform(0, 3))
            with_service += any("serve" in line for line in _processes_in(stage.folder))
            if number % 2:
                os.killpg(server.pid, signal.SIGKILL)
        deadline = time.monotonic() + 10
        while (left := _processes_in(stage.folder)) and time.monotonic() < deadline:
            time.sleep(0.05)
        stage.expect(not left, f"left running: {left}")
        with _connect(stage, f"k{number}x") as server:
            replies = server.stdout.readline() + server.stdout.readline()
        stage.expect(f"lessons/fresh-{number}" in replies, f"the next start answered {replies}")
    tally.remark = f"{with_service} with the service started"
    return tally
