"""The service that `memory mcp` keeps running."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from helpers import MEMORY, day, write_note
from services import eventually, serving

from memory.service import protocol


def service_pid():
    return protocol.exchange(os.getcwd(), {"ping": True})


def processes_of_the_store():
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"--store\0{os.getcwd()}\0".encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


@contextlib.contextmanager
def mcp(*options, name="t"):
    """Yields the server's process, and a function that calls one of its tools."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([MEMORY, "mcp", *options], **pipes) as server:

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in fields else None

        def call(tool, **arguments):
            reply = send("tools/call", id=2, params={"name": tool, "arguments": arguments})
            return reply["result"]["content"][0]["text"]

        client = {"protocolVersion": "2025-06-18", "capabilities": {}}
        send("initialize", id=1, params=client | {"clientInfo": {"name": name, "version": "1"}})
        send("notifications/initialized")
        yield server, call


def test_it_indexes_by_itself_holds_the_only_model_and_is_taken_over(memory):
    write_note("lessons/retries", "A timeout can hide a success.", title="Retries need keys")
    with mcp() as (first, _):
        pid = eventually(service_pid)
        with mcp() as (second, call):
            assert "Retries need keys" in call("search", query="the customer was charged twice")
            call("record", type="lesson", title="Kilns cool slowly")
            assert memory.show("Kilns cool slowly").history[0].by == "mcp"
            assert "onnxruntime" not in Path(f"/proc/{second.pid}/maps").read_text()
            first.kill()
            eventually(lambda: service_pid() not in (None, pid))
            assert "Kilns cool slowly" in call("search", query="kiln")
    eventually(lambda: not processes_of_the_store())


def test_a_stalled_service_holds_up_no_tool(memory):
    write_note("lessons/retries", "A timeout can hide a success.", title="Retries need keys")
    with mcp() as (_, call):
        pid = eventually(service_pid)
        os.kill(pid, signal.SIGSTOP)
        try:
            assert "Retries need keys" in call("search", query="retries")
        finally:
            os.kill(pid, signal.SIGCONT)


def test_it_never_prunes_and_makes_way_for_serve(memory):
    with mcp():
        eventually(service_pid)
        assert not Path(".memory/jobs").exists()
        with serving(os.getcwd()) as serve:
            assert eventually(service_pid) == serve.pid
        eventually(lambda: service_pid() not in (None, serve.pid))


def test_a_tool_has_its_callers_name_and_date_and_leaves_them_to_nobody(memory, monkeypatch):
    write_note("preferences/terse", title="Answer tersely", audience="[copilot]")
    with serving(os.getcwd()):
        monkeypatch.setenv("MEMORY_ACTOR", "claude-code")
        with mcp("--today", day(3), name="copilot-cli") as (_, call):
            call("record", type="lesson", title="Kilns cool slowly")
            call("forget", id="Kilns cool slowly", reason="Everyone knows")
            assert "tersely" in call("context")
        request = {"arguments": ["context", "kilns"], "terminals": [False, False]}
        _, briefing, _ = eventually(lambda: protocol.exchange(os.getcwd(), request))
    assert "tersely" not in briefing
    history = memory.show("Kilns cool slowly").history
    assert [(event.by, event.at[:10]) for event in history] == [("copilot", day(3))] * 2
