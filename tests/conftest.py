"""Fixtures: real folders, real git, real SQLite and the real model."""

import json
import os
from pathlib import Path

import hypothesis
import pytest
from helpers import MEMORY, TODAY, Cli

from memory.support.files import cache_folder

# Every run tries the same examples, and none fails for being slow.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# Found before any test moves HOME, so that the model is downloaded and compiled only once.
CACHES = {
    "MEMORY_CACHE": str(cache_folder()),
    "HF_HOME": os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")),
}


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, tmp_path_factory):
    """No test sees the user's settings, the project's own store or the real date."""
    for name in list(os.environ):
        prefixes = ("MEMORY_", "GIT_", "CLAUDE", "CODEX_", "COPILOT_", "XDG_")
        if name.startswith(prefixes) or name == "CI":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = tester\nemail = tester@example.org\n[init]\ndefaultBranch = main\n"
    )
    settings = {"HOME": home, "MEMORY_TODAY": TODAY, "MEMORY_DEBUG": 1, "GIT_CONFIG_NOSYSTEM": 1}
    for name, value in (CACHES | settings).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Runs `memory` in this process, in the current folder."""
    return Cli()


@pytest.fixture
def memory(tmp_path):
    """An empty store in the current folder."""
    from memory import Memory

    with Memory.init(tmp_path) as opened:
        yield opened


@pytest.fixture
def hook(cli, memory):
    """Sends one event to `memory hook` in this process, and returns the reply."""

    def send(payload, *arguments):
        return json.loads(cli("hook", *arguments, stdin=json.dumps(payload)).out or "{}")

    return send


@pytest.fixture
def own_cache(monkeypatch, tmp_path_factory):
    """A user's cache with no model in it, and no failures of other tests."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("MEMORY_CACHE", str(folder))
    monkeypatch.setenv("HF_HOME", str(folder / "hub"))
    return folder


@pytest.fixture
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(MEMORY).parent}{os.pathsep}{os.environ['PATH']}")


CRONTAB = """#!/bin/sh
table="$(dirname "$0")/table"
if [ -e "$table.denied" ]; then echo "You are not allowed to use this program" >&2; exit 1; fi
if [ "$1" != -l ]; then cat > "$table"; exit; fi
if [ ! -e "$table" ]; then echo "no crontab for tester" >&2; exit 1; fi
cat "$table"
"""


@pytest.fixture(autouse=True)
def table(isolated, tmp_path_factory, monkeypatch):
    """The file of a stand-in for `crontab`, which keeps every test from the real user's."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "crontab").write_text(CRONTAB)
    (folder / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    return folder / "table"
