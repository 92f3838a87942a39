"""Small tools that many tests share."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from unittest import mock

import click

from memory.cli.app import root, run

TODAY = "2026-06-01"
PROJECT = Path(__file__).parent.parent
MEMORY = str(Path(sys.executable).with_name("memory"))
"""The installed command, for tests that need a process of their own."""


def day(offset):
    """The date `offset` days after TODAY."""
    return (date.fromisoformat(TODAY) + timedelta(offset)).isoformat()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __call__(self, *arguments, stdin=b"", status=0):
        """Run a command line and check its exit status, unless `status` is None."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        given = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch("sys.stdin", given),
        ):
            code = run([str(argument) for argument in arguments])
        result = Result(
            code, *(stream.buffer.getvalue().decode(errors="replace") for stream in (out, err))
        )
        assert status is None or code == status, result
        return result

    def json(self, *arguments, **options):
        return self("--json", *arguments, **options).json


def write_note(note_id, body="", root=".", **keys):
    """Write a note by hand, as a person would. Lists and dates are given as YAML text."""
    path = Path(root, "knowledge", f"{note_id}.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    head = "".join(f"{key}: {value}\n" for key, value in keys.items())
    path.write_text(f"---\n{head}---\n{body}\n" if keys else f"{body}\n", encoding="utf-8")
    return path


def git(*arguments, cwd="."):
    done = subprocess.run(["git", *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit_all(message="Save", cwd="."):
    """Commit everything, in a new repository if there is none."""
    if not Path(cwd, ".git").exists():
        git("init", "-q", cwd=cwd)
    git("add", "-A", cwd=cwd)
    git("commit", "-qm", message, "--date", f"{TODAY}T12:00:00Z", cwd=cwd)


def decision(name, body="Why.", **keys):
    """Write an accepted decision by hand."""
    usual = {"status": "accepted", "owner": "platform", "source": "call", "created": TODAY}
    return write_note(f"decisions/{name}", body, **usual | keys)


def commands(group=root, prefix=""):
    """Every command by its full name, such as `fact set`."""
    found, context = {}, click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        is_group = isinstance(command, click.Group)
        found |= commands(command, f"{name} ") if is_group else {prefix + name: command}
    return found
