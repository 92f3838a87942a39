"""What holds of every command."""

import os
import re
import shlex
import subprocess
import sys

import click
import pytest
from helpers import MEMORY, commands, write_note

from memory.cli.app import root


@pytest.mark.parametrize("name", commands())
def test_help_has_an_example_that_parses(cli, name):
    examples = cli(*name.split(), "--help").out.partition("Example:")[2]
    lines = [line for line in examples.replace("\\\n", "").splitlines() if f"memory {name}" in line]
    assert lines
    for line in lines:
        line = re.sub(r'"\$\((.*)\)"', r"\1", line)
        words = shlex.shlex(
            line[line.index(f"memory {name}") :], posix=True, punctuation_chars=True
        )
        words.whitespace_split = True
        listed = list(words)[1:]
        end = next(
            (position for position, word in enumerate(listed) if word in (*"<>|)", ')"', "&&")),
            None,
        )
        command, arguments = root, listed[:end]
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), arguments.pop(0))
        known = {
            option for param in command.params for option in (*param.opts, *param.secondary_opts)
        }
        options = arguments[: arguments.index("--")] if "--" in arguments else arguments
        assert {option for option in options if option.startswith("-") and option != "-"} <= known


def test_global_options_work_on_either_side_and_failures_are_json(memory, cli):
    assert cli("--json", "list").json == cli("list", "--json").json == {"notes": []}
    assert cli("fact", "--json", "get", "x").json == {"facts": []}
    assert cli("lst", "--json", status=2).json["error"]["message"].count("`list`") == 1
    assert cli("show", "x", "--json", status=1).json["error"]["code"] == "not_found"
    assert "ambiguous" in cli("list", "--today", "03/02/2026", status=2).err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sho", "show"), ("show lessons/u", "lessons/undo-7c1e"), ("forget un", "undo-7c1e")],
)
def test_bash_completes_commands_and_ids(memory, typed, offered):
    write_note("lessons/undo-7c1e", "Text")
    write_note("lessons/un$(safe)", "Text")
    script = (
        f'eval "$(memory completion bash)"; COMP_WORDS=(memory {typed}); '
        f'COMP_CWORD={len(typed.split())}; _memory_completion memory; echo "${{COMPREPLY[@]}}"'
    )
    path = {"PATH": f"{os.path.dirname(MEMORY)}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | path, capture_output=True, text=True
    )
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize("name", ["add", "confirm", "context", "lint", "skill", "spill", "sync"])
def test_a_command_does_not_load_what_its_neighbours_need(name):
    script = f"import sys, memory.cli.app as app; app.run([{name!r}, '-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "memory.results", "memory.schedules", "memory.report"} & set(loaded)


def test_the_quick_ending_keeps_threads_exit_handlers_output_and_status():
    script = """
import atexit, threading
from memory import cli

def main():
    atexit.register(print, "handler")
    threading.Timer(0.1, print, ["thread"]).start()
    raise SystemExit(3)

cli.main = main
cli.run_as_program()
"""
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=buffered)
    assert (done.returncode, done.stdout.split()) == (3, [b"thread", b"handler"])
