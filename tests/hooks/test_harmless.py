"""A hook never harms its host."""

import contextlib
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest
from helpers import MEMORY, write_note
from payloads import (
    NUMBERS,
    SESSION,
    after,
    before,
    compacted,
    configure,
    context,
    decision,
    failed,
    installed_hook,
    prompt,
    shell,
    start,
)

from memory.cli.client import MAX_EVENT_BYTES
from memory.notes.store import Store
from memory.setup.health import problems

pytestmark = pytest.mark.usefixtures("own_cache")


def reported(root=None):
    return " ".join(problem.message for problem in problems(root))


def test_without_a_store(tmp_path):
    assert installed_hook(start()) == {}
    assert "no memory.toml" in reported()
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("flags", [["--spil"], ["--harness", "clod"], ["--harness"], ["extra"]])
def test_a_wrong_flag_is_noted_and_the_event_still_answered(memory, flags):
    decision("queue", "Jobs run on PostgreSQL")
    assert "PostgreSQL" in context(installed_hook(start(), *flags))
    assert f"{flags[0]}" in reported(memory.root)


def test_without_a_model_nothing_is_fetched(memory, own_cache):
    write_note("lessons/reset", "Raise the pool size.", title="ECONNRESET means the pool is full")
    assert "Raise the pool size." in context(installed_hook(prompt("ECONNRESET")))
    assert not list(own_cache.iterdir())
    assert "memory index" in reported(memory.root)


def test_a_tool_call_sees_the_working_tree_of_a_large_store(hook, memory):
    for number in range(1001):
        write_note(f"lessons/n{number}", "Text.")
    old = write_note("lessons/old", "Pass -k.", triggers="{commands: [make]}")
    memory.list()
    old.unlink()
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    said = context(hook(before("Bash", "make")))
    assert "Pass -j." in said and "Pass -k." not in said


def test_only_the_first_hook_parses_the_notes(hook, memory, monkeypatch):
    for number in range(250):
        write_note(f"lessons/n{number}", "Text.")
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    write_note("conventions/old", "Use tabs.", applies_to="src/**")
    write_note("conventions/new", "Use spaces.", supersedes="old")
    assert hook(before("Edit", {"file_path": "src/a.py"})) == {}
    assert "Pass -j." in context(hook(before("Bash", "make")))
    parsed, parse = set(), Store.parse
    monkeypatch.setattr(Store, "parse", lambda *given: parsed.add(given[1]) or parse(*given))
    assert hook(before("Bash", "ls")) == hook(before("Bash", "make")) == {}
    assert not parsed


def test_with_a_locked_index(memory):
    memory.list()
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    with contextlib.closing(apsw.Connection("index/memory.db")) as db:
        db.execute("begin exclusive")
        assert "Pass -j." in context(installed_hook(before("Bash", "make")))
    assert "locked" in reported(memory.root)


def test_with_broken_settings(memory):
    configure("[hooks")
    assert "refuses nothing" in installed_hook(start())["systemMessage"]
    assert "memory.toml" in reported(memory.root)


def test_with_no_place_for_a_ledger_the_agent_is_still_served(hook, memory):
    decision("queue", "Jobs run on PostgreSQL")
    configure('[hooks]\nblock = ["Web*"]')
    Path(".memory").write_text("a file in the folder's place")
    assert "PostgreSQL" in context(hook(start()))
    assert hook(before("WebFetch"))["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert hook(after("Bash", "make", shell(NUMBERS)), "--spill") == {}
    assert "ledger could not be written" in reported(memory.root)


def test_input_that_never_ends(memory):
    code = "import memory.cli.client as it; it.HOOK_DEADLINE_SECONDS = 0.2; it.run_hook({})"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0
    assert "gave up" in reported(memory.root)


def test_an_event_over_the_limit_is_passed_over(memory):
    assert installed_hook(after("Bash", "make", shell("x" * MAX_EVENT_BYTES)), "--spill") == {}
    assert "over 16 MiB" in reported(memory.root)


def test_the_store_is_found_after_the_agent_changes_folder(hook, monkeypatch, tmp_path_factory):
    decision("queue", "Jobs run on PostgreSQL")
    project, elsewhere = Path.cwd(), tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(elsewhere)
    assert context(hook(start(cwd=str(project / "knowledge/facts"))))
    assert context(hook(start(cwd=str(project / "knowledge")), "--store", project.name))
    assert hook(start()) == {}
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert context(hook(start()))


def test_a_tool_hook_imports_nothing_slow(memory):
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    memory.list()
    memory.list()
    for payload in (before("Bash", "make"), after("Bash", "make", shell(NUMBERS))):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", MEMORY, "hook", "--spill"],
            input=json.dumps(payload),
            capture_output=True,
            text=True,
        )
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert done.stdout and "memory.hooks.hook" in imported
        assert not imported & {"click", "numpy", "yaml", "onnxruntime", "memory.api", "mcp"}


@pytest.mark.skipif(sys.platform == "win32", reason="process groups")
def test_a_hundred_parallel_calls_lose_no_record_and_leave_no_process(memory):
    configure('[hooks.block]\n"Tool*" = "no"')
    write_note("lessons/make", "Pass -j.", triggers="{commands: [make]}")
    memory.list()
    memory.goal("Finish", conversation=SESSION)
    payloads = [before("Bash", "make")] * 12
    payloads += [payload for number in range(44) for payload in (before(f"Tool{number}"), after())]

    def call(payload):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([MEMORY, "hook"], **pipes, start_new_session=True)
        output = process.communicate(json.dumps(payload).encode())[0]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        return output

    with ThreadPoolExecutor(6) as pool:
        outputs = b"".join(pool.map(call, payloads))
    events = memory.ledger(SESSION)
    assert len({event.id for event in events if event.action == "refused"}) == 44
    assert (
        outputs.count(b"current goal") == [event.action for event in events].count("restated") == 11
    )
    assert outputs.count(b"Pass -j.") == 1


ODD = [None, True, -1, 1e308, "", "\0", "\ud800", "../..", "{", "品牌" * 3000, [], {}, [[]], [None]]
ODD += [{"type": []}, [{"text": 1}], {"content": {"content": NUMBERS}}, [NUMBERS, 1], NUMBERS]


def mutated(value, chance):
    if isinstance(value, dict) and value and chance.random() < 0.9:
        key = chance.choice(sorted(value))
        if chance.random() < 0.15:
            return {name: item for name, item in value.items() if name != key}
        return value | {key: mutated(value[key], chance)}
    return chance.choice(ODD)


def test_fuzzed_events_get_an_answer_or_a_plain_refusal(cli, memory, monkeypatch):
    """Events of up to 60 kB. Any exception but the reader's own refusal is a fault."""
    write_note("lessons/all", "Text.", triggers="{commands: [make], errors: [1], paths: ['**']}")
    memory.list()
    noted = set()
    monkeypatch.setattr(
        "memory.hooks.entry.HookCall.record_failure", lambda _, message: noted.add(message)
    )
    samples = [start(), prompt("make it"), before("Edit", {"file_path": "a"}), compacted("Text")]
    samples += [after("Bash", "make", shell(NUMBERS, "oh")), failed("make", "Exit code 1")]
    samples += [after("mcp__a__b", {}, {"content": [{"type": "text", "text": NUMBERS}]})]
    chance = random.Random(6)
    for _ in range(500):
        payload = chance.choice(samples)
        for _ in range(chance.randint(1, 3)):
            payload = mutated(payload, chance)
        data = bytearray(json.dumps(payload).encode()[:60_000])
        if chance.random() < 0.15:
            at = chance.randrange(len(data))
            data[at : at + chance.choice([1, 9999])] = chance.choice([b"\xff", b"[" * 9999, b""])
        harness = chance.choice(["claude-code", "codex", "cursor", "gemini", "copilot"])
        out = cli("hook", "--spill", "--harness", harness, stdin=bytes(data)).out
        assert isinstance(json.loads(out or "{}"), dict)
        assert '"allow"' not in out
    expected = ("That was not a hook event", "Searched by keywords", "There is no memory.toml")
    expected += ("What you said was not given back",)
    assert [message for message in noted if not message.startswith(expected)] == []
    assert len(noted) >= 2
