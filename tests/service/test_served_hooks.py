"""Hooks as clients of `memory serve`."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import day, write_note
from payloads import (
    NUMBERS,
    SESSION,
    after,
    before,
    compacted,
    configure,
    decision,
    event,
    failed,
    prompt,
    shell,
    start,
)
from services import serving

from memory import Memory
from memory.service import protocol
from memory.service.claim import listening
from memory.setup.hook_failures import FAILURE_LOG
from memory.support.files import locked

# The hook, which also tells what it imported. It is patient, as a test machine may be busy.
CLIENT = """
import os, sys
before = set(sys.modules)
from memory.cli import client, main
from memory.service import protocol
protocol.ACCEPT_TIMEOUT_SECONDS = float(os.environ.get("PATIENCE", 60))
client.HOOK_DEADLINE_SECONDS = float(os.environ.get("DEADLINE", 60))
def leave(status, exit=os._exit):
    with open(os.environ["LOADED"], "w") as file:
        file.write(" ".join(set(sys.modules) - before))
    exit(status)
os._exit = leave
main()
"""
SLOW_MODULES = {"json", "pathlib", "re", "threading", "typing", "contextlib", "collections"}


@pytest.fixture
def root(memory):
    decision("queue", "Jobs run on PostgreSQL")
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    write_note("lessons/disk", "Empty the build cache.", triggers="{errors: [ENOSPC]}")
    write_note("lessons/cargo", "Stay offline.", triggers="{commands: [cargo]}", audience="[codex]")
    write_note("lessons/pool", "Raise the pool size.", title="ECONNRESET means the pool is full")
    configure('[hooks]\nblock = ["Web*"]')
    return memory.root


@pytest.fixture
def send(tmp_path_factory):
    """Runs a hook and returns its output. `by` is who must have handled the event."""

    def send(payload, *arguments, by, cwd=None, **variables):
        loaded = tmp_path_factory.mktemp("hook") / "loaded"
        done = subprocess.run(
            [sys.executable, "-c", CLIENT, "hook", *arguments],
            input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
            cwd=cwd,
            env=os.environ | variables | {"LOADED": str(loaded)},
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        modules = set(loaded.read_text().split())
        if by == "service":
            assert not modules & SLOW_MODULES, str(payload)[:200]
        assert ("memory.hooks.entry" in modules) == (by == "hook")
        return done.stdout.decode()

    return send


def noted(root):
    """The messages of the store's failures, in order."""
    log = root / ".memory" / FAILURE_LOG
    lines = log.read_text().split("\n") if log.exists() else []
    return [json.loads(line)["message"] for line in lines if line]


def without_random_names(text):
    return re.sub(r"\w+\.spill\.txt", "FILE", text)


def test_answers_ledgers_and_failures_are_the_same_with_and_without_it(root, memory, send):
    calls = [
        (start(), "--today", day(3)),
        (prompt("What does ECONNRESET mean for the pool?"),),
        (before("Bash", "make"),),
        (before("Bash", "make"),),
        (before("Bash", "cargo build"), "--harness", "codex"),
        (before("Bash", "cargo build", session="other"),),
        (before("WebFetch"),),
        (after("Bash", "seq 3000", shell(NUMBERS)), "--spill"),
        (failed("npm ci", "Exit code 1\nENOSPC"),),
        (compacted("Nothing much."),),
        (start("compact"), "--spil"),
        (event("SessionEnd"),),
        (event("Notification"),),
        (start(), "--today", "soon"),
        (prompt("\ud800\0"),),
        (b"",),
        (b"\xff{",),
    ]

    def play(by):
        replies = [without_random_names(send(*call, by=by)) for call in calls]
        ledger = [
            (it.at[:10], it.id, it.action, it.by, without_random_names(it.reason))
            for it in memory.ledger(SESSION)
        ]
        messages = noted(root)
        shutil.rmtree(root / ".memory/conversations")
        (root / ".memory" / FAILURE_LOG).unlink()
        return replies, ledger, messages

    with serving(root):
        served = play("service")
    for with_service, without in zip(served, play("hook"), strict=True):
        assert with_service == without
    replies, _, messages = served
    assert [bool(reply) for reply in replies[2:9]] == [True, False, True, False, True, True, True]
    assert "PostgreSQL" in replies[0] and "pool size" in replies[1]
    assert len(messages) == 6


def test_it_follows_the_files_and_the_settings(root, send):
    with serving(root):
        write_note("lessons/tox", "Pass -p.", triggers="{commands: [tox]}")
        assert "Pass -p." in send(before("Bash", "tox"), by="service")
        (root / "memory.toml").write_text("[hooks")
        assert send(before("WebFetch"), by="service") == ""
        assert "memory.toml" in noted(root)[-1]
        (root / "memory.toml").write_text("")
        assert send(before("WebFetch"), by="service") == ""


def test_it_is_found_from_anywhere_and_declines_another_store(root, send, tmp_path_factory):
    elsewhere, other = tmp_path_factory.mktemp("elsewhere"), tmp_path_factory.mktemp("other")
    Memory.init(other).close()
    write_note("conventions/tabs", "Indent with tabs.", other)
    below = root / "knowledge"
    with serving(root):
        relative = ("--store", root.name)
        assert "PostgreSQL" in send(start(cwd=str(below)), *relative, by="service", cwd=below)
        away = start(cwd=str(elsewhere))
        project = {"CLAUDE_PROJECT_DIR": str(root)}
        assert "PostgreSQL" in send(away, by="service", cwd=elsewhere, **project)
        assert "tabs" in send(start(cwd=str(other)), "--spil", by="hook")
    assert noted(root) == []
    assert sum("--spil" in message for message in noted(other)) == 1


def test_warming_up_leaves_no_conversation_and_takes_no_goal(root, memory):
    memory.goal("Ship the importer")
    with serving(root):
        assert not list(root.glob(".memory/conversations/*"))
    assert (memory.goal().goal, noted(root)) == ("Ship the importer", [])


def test_a_busy_or_dead_service_leaves_the_event_to_the_hook(root, memory, send):
    with serving(root) as process:
        process.send_signal(signal.SIGSTOP)
        try:
            assert "deny" in send(before("WebFetch"), by="hook", PATIENCE="0.1")
        finally:
            process.send_signal(signal.SIGCONT)
        # The service finds the first event in its queue before this one, and must pass it over.
        assert "deny" in send(before("WebSearch"), by="service")
        process.kill()
    assert "deny" in send(before("WebCrawl"), by="hook")
    assert [it.id for it in memory.ledger(SESSION)] == ["WebFetch", "WebSearch", "WebCrawl"]
    assert noted(root) == []


@pytest.mark.parametrize("fate", ["hangs", "dies"])
def test_an_event_that_the_service_took_is_not_handled_again(root, send, fate):
    def take(listener):
        connection, _ = listener.accept()
        with connection:
            protocol.receive(connection)
            connection.sendall(protocol.TAKEN)
            assert connection.recv(1) == protocol.TAKEN
            if fate == "hangs":
                connection.recv(1)

    (root / ".memory").mkdir(exist_ok=True)
    with listening(root) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        taken = pool.submit(take, listener)
        assert send(before("WebFetch"), by="nobody", DEADLINE="4") == ""
        taken.result()
    assert "took an event and did not answer" in noted(root)[0]
    assert not list(root.glob(".memory/conversations/*"))


def test_an_offer_that_the_client_does_not_confirm_is_declined(root):
    request = {"options": {}, "event": json.dumps(before("WebFetch")).encode()}
    request |= {"folder": str(root), "variables": dict(os.environ), "seconds": 60}
    with serving(root), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        protocol.attach(connection, str(root / protocol.SOCKET_PATH))
        connection.sendall(protocol.encode(request | {"build": protocol.installation_id()}))
        assert (connection.recv(1), protocol.receive(connection)) == (protocol.TAKEN, None)
    assert not list(root.glob(".memory/conversations/*"))


def test_the_service_drops_an_event_at_the_deadline_and_goes_on(root, send):
    with serving(root):
        send(start(), by="service")
        with locked(Path(".memory/conversations", SESSION, "lock")):
            assert send(before("Bash", "make"), by="nobody", DEADLINE="2.5") == ""
            assert "deny" in send(before("WebFetch", session="other"), by="service")
        assert "Pass -j." in send(before("Bash", "make"), by="service")
