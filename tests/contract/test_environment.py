"""Each documented environment variable does what it did when it was released."""

import os
import pty
import subprocess
from pathlib import Path

import pytest
from helpers import MEMORY, write_note

from memory import Memory
from memory.support.files import cache_folder


def test_memory_store_names_the_store(cli, monkeypatch):
    Memory.init("elsewhere").close()
    write_note("lessons/there", "Text", root="elsewhere")
    monkeypatch.setenv("MEMORY_STORE", "elsewhere")
    assert [note["id"] for note in cli.json("list")["notes"]] == ["lessons/there"]


def test_memory_today_and_memory_actor_go_into_events(memory, cli, monkeypatch):
    write_note("lessons/one", "Text")
    monkeypatch.setenv("MEMORY_TODAY", "2031-02-03")
    monkeypatch.setenv("MEMORY_ACTOR", "night-shift")
    event = cli.json("confirm", "one")["events"][0]
    assert (event["at"][:10], event["by"]) == ("2031-02-03", "night-shift")


def test_memory_model_and_memory_cache_say_where_the_model_is(memory, monkeypatch):
    monkeypatch.setenv("MEMORY_MODEL", "some/model")
    monkeypatch.setenv("MEMORY_CACHE", "/some/cache")
    assert (memory.settings.model, cache_folder()) == ("some/model", Path("/some/cache"))


def test_memory_conversation_names_whose_goal_it_is(memory, cli, monkeypatch):
    monkeypatch.setenv("MEMORY_CONVERSATION", "first")
    assert cli.json("goal", "Ship it")["conversation"] == "first"


def test_memory_debug_lets_an_internal_error_through(memory, cli, monkeypatch):
    monkeypatch.setattr(Memory, "list", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("list")
    monkeypatch.delenv("MEMORY_DEBUG")
    assert cli.json("list", status=1)["error"]["code"] == "internal"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_turns_colour_off(memory, no_color, coloured):
    write_note("lessons/one", "Text")
    screen, terminal = pty.openpty()
    subprocess.run([MEMORY, "list"], stdout=terminal, env=os.environ | {"NO_COLOR": no_color})
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"lessons/one" in shown
    assert (b"\x1b[" in shown) == coloured
