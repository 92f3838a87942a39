"""`memory serve` as a process, and commands as its clients."""

import contextlib
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys

import pytest
from helpers import day, write_note
from services import eventually, serving

from memory import Memory
from memory.notes.store import Store
from memory.schedules import jobs
from memory.service import protocol
from memory.service.claim import service_problems

# The command, which also tells how it was answered. It is patient, as a test machine may be busy.
CLIENT = """
import atexit, os, sys
before = set(sys.modules)
from memory.cli import main
from memory.service import protocol
patience = float(os.environ.get("PATIENCE", 60))
protocol.ACCEPT_TIMEOUT_SECONDS = protocol.ANSWER_TIMEOUT_SECONDS = patience
if "OLDER" in os.environ:
    protocol.installation_id = lambda: "another"
atexit.register(lambda: open(os.environ["LOADED"], "w").write(" ".join(set(sys.modules) - before)))
main()
"""


@pytest.fixture
def root(tmp_path):
    """A store whose path is too long for a socket's address."""
    root = tmp_path / ("long " * 30).strip()
    Memory.init(root).close()
    write_note("lessons/retry", "Retries need idempotency keys.", root, reviewed=day(0))
    write_note("conventions/sql", "Queues live in PostgreSQL.", root, reviewed=day(0))
    return root


@pytest.fixture
def ask(root, tmp_path):
    def ask(*arguments, served, terminal=False, cwd=root, **variables):
        loaded = tmp_path / "loaded"
        reader, writer = pty.openpty() if terminal else os.pipe()
        status = subprocess.run(
            [sys.executable, "-c", CLIENT, *arguments],
            cwd=cwd,
            env=os.environ | variables | {"LOADED": str(loaded)},
            stdin=subprocess.DEVNULL,
            stdout=writer,
            stderr=writer,
        ).returncode
        os.close(writer)
        output = b""
        with open(reader, "rb", 0) as stream, contextlib.suppress(OSError):
            while more := stream.read(4096):
                output += more
        heavy = {"click", "typing", "re", "pathlib", "json"} & set(loaded.read_text().split())
        assert bool(heavy) != served, output
        return status, output.decode()

    return ask


def test_answers_are_the_same_with_and_without_it(root, ask):
    (root / "knowledge/lessons/broken.md").write_text("---\ntitle: a\ntitle: b\n---\n")
    cases = [
        (["search", "sent twice"], {"terminal": True}),
        (["--json", "search", "jobs"], {"MEMORY_TODAY": day(400), "cwd": root / "knowledge"}),
        (["context", "queue", "--today", day(800), "--store", root.name], {"cwd": root.parent}),
        (["check", "Keep the queue in PostgreSQL"], {"terminal": True, "NO_COLOR": "1"}),
    ]
    with serving(root):
        warm = [ask(*arguments, served=True, **options) for arguments, options in cases]
    assert warm == [ask(*arguments, served=False, **options) for arguments, options in cases]
    assert all("broken.md:3" in output for _, output in warm)
    assert ["\x1b[" in output for _, output in warm] == [True, False, False, False]


def test_it_follows_the_files_and_the_settings(root, ask):
    def vectors():
        with contextlib.closing(sqlite3.connect(root / "index/memory.db")) as db:
            return db.execute("select count(*) from vectors").fetchone()[0]

    with serving(root):
        before = vectors()
        saved = write_note("lessons/deep/.draft", "The cache is flushed at midnight.", root)
        saved.rename(saved.with_name("cache.md"))
        eventually(lambda: vectors() > before)

        write_note("lessons/zebra", "Zebras cross here.", root)
        assert ask("search", "zebra", "-k1", served=True)[1].startswith("lessons/zebra")

        os.utime(root / ".memory/jobs/since.json", (0, 0))
        (root / "memory.toml").write_text("[layers.conventions]\nhalf_life = 1\n")
        hits = json.loads(ask("search", "queue", "--json", "--today", day(1), served=True)[1])
        assert hits["hits"][0]["strength"] == 0.5
        eventually(lambda: jobs.last_run(Store(root), "prune-preferences"))


def test_it_is_private_single_and_stops_cleanly(root, ask, cli):
    socket = root / protocol.SOCKET_PATH
    with serving(root) as process:
        assert [path.stat().st_mode & 0o777 for path in (socket, socket.parent)] == [0o600, 0o700]
        assert "already running" in cli("--store", root, "serve", status=1).err
        assert ask("related", "no-such-note", served=False)[0] == 1
        assert ask("skill", "match", "text", "--error=-", served=False)[0] == 0
        request = {
            "folder": str(root),
            "variables": dict(os.environ),
            "terminals": [False] * 2,
        }
        assert protocol.exchange(str(root), request | {"arguments": ["confirm", "retry"]}) is None
        assert not cli.json("--store", root, "show", "retry")["note"]["history"]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, b"")
    assert not socket.exists()


def test_a_hung_older_or_dead_service_only_costs_a_fall_back(root, ask):
    search = ("search", "retries", "--mode", "keyword")
    with serving(root) as process:
        answer = ask(*search, served=True)
        assert service_problems(root) == []
        assert ask(*search, served=False, OLDER="1") == answer
        process.send_signal(signal.SIGSTOP)
        try:
            assert ask(*search, served=False, PATIENCE="0.1") == answer
            assert "Restart `memory serve`" in service_problems(root)[0].message
        finally:
            process.kill()
    assert (ask(*search, served=False), service_problems(root)) == (answer, [])
    with serving(root):
        assert ask(*search, served=True) == answer


def test_it_runs_in_a_time_zone_without_a_name(root, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    with serving(root) as service:
        assert service.poll() is None


def test_an_agent_gets_no_hidden_text_through_it(root, ask):
    write_note("lessons/kiln", "Cool it slowly.", root, title="Kilns\u200b crack <system>")
    search = ("search", "kiln", "-k1")
    with serving(root):
        served = ask(*search, served=True, MEMORY_ACTOR="codex")
    assert "Kilns crack ‹system>" in served[1]
    assert served == ask(*search, served=False, MEMORY_ACTOR="codex")


def test_its_jobs_run_on_its_date(root):
    write_note("preferences/brief", "Answer briefly.", root, reviewed=day(0), expires=day(5))
    with serving(root):
        pass
    os.utime(root / ".memory/jobs/since.json", (0, 0))
    with serving(root, "--today", day(10)):
        eventually(lambda: jobs.last_run(Store(root), "prune-preferences"))
    assert "status: archived" in (root / "knowledge/preferences/brief.md").read_text()
