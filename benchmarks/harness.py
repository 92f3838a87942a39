"""What the speed and scale benchmarks share: a clean installation, timing, and tables."""

import atexit
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from faults.agents import greet_and_search

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent
QUERY = "find out which process is hogging a port"


def keep_apart_from_user():
    """Keep the user's personal notes and cached vectors out of every figure, but use the model."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    for name, folder in (("MEMORY_CACHE", "halflife"), ("HF_HOME", "huggingface")):
        os.environ.setdefault(name, str(cache / folder))
    scratch = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    os.environ.update(XDG_CACHE_HOME=f"{scratch}/cache", MEMORY_HOME=f"{scratch}/home")


keep_apart_from_user()


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


class Command(NamedTuple):
    arguments: list
    stdin: bytes = b""


def clean_environment(source=PROJECT, folder=PROJECT / ".venv-benchmarks"):
    """The `bin` folder of a plain, non-editable installation of a checkout.

    An editable one slows every start of Python, which would flatter each ratio to `python -c pass`.
    """
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        # The launcher that an old pip writes imports `re`, which would slow every hook.
        upgrade = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--upgrade", "pip"]
        subprocess.run(upgrade, check=True)
    install = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", source]
    done = subprocess.run(install, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return folder / "bin"


def new_store(programs, root, lessons=None):
    """A store in `root`, with a copy of the folder `lessons` in it."""
    run(Command([programs / "memory", "init", root]), root.parent)
    if lessons:
        target = root / "knowledge" / "lessons"
        shutil.copytree(lessons, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
    return root


def run(command, folder, statuses=(0,)):
    """Run a command in a new process: its wall time and its peak of resident memory."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
        given.write(command.stdin)
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments, cwd=folder, stdin=given, stdout=said, stderr=said
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            said.seek(0)
            sys.exit(f"{command.arguments} failed:\n{said.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def medians(commands, folder, rounds=15):
    """The median cost of each named command. They take turns, so that noise falls on all alike."""
    costs = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            costs[name].append(run(command, folder))
    return {
        name: Cost(*map(statistics.median, zip(*measured[1:], strict=True)))
        for name, measured in costs.items()
    }


@contextlib.contextmanager
def serving(programs, root):
    """Keep `memory serve` running. Its first line says that it is ready."""
    arguments = [programs / "memory", "serve", "--no-prune"]
    with subprocess.Popen(arguments, cwd=root, stdout=subprocess.PIPE) as service:
        try:
            if not service.stdout.readline():
                sys.exit("`memory serve` did not start.")
            yield
        finally:
            service.terminate()
            service.communicate()


@contextlib.contextmanager
def connected(programs, root):
    """Keep `memory mcp` running, as a harness does, from its first answer to a search on."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([programs / "memory", "mcp"], cwd=root, text=True, **pipes) as server:
        greet_and_search(server, QUERY)
        for _ in range(2):
            if "result" not in (reply := json.loads(server.stdout.readline())):
                sys.exit(f"`memory mcp` answered {reply}")
        yield server


def output(arguments, folder):
    return subprocess.run(
        arguments, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.02 else 1}f} ms"


def print_table(heading, rows):
    """Print markdown, each row as soon as it is measured."""
    print(f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
