import os
from pathlib import Path

import pytest
from helpers import git


class Project:
    """A repository with code and a store, whose commits are made on chosen days of 2024."""

    def __init__(self, memory, monkeypatch):
        self.memory = memory
        self._monkeypatch = monkeypatch
        git("init", "-q")
        self.on("01-01")

    def on(self, day):
        self._monkeypatch.setenv("MEMORY_TODAY", f"2024-{day}")
        for role in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{role}_DATE", f"2024-{day}T12:00:00Z")

    def write(self, path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(os.fsencode(text))

    def commit(self, day, message="Change"):
        self.on(day)
        git("add", "-A")
        git("commit", "-qm", message, "--allow-empty")
        return git("rev-parse", "HEAD")[:10]

    def reasons(self, kind="stale"):
        """The details of this kind in the review queue, by the note's title."""
        found = {
            note.title: [reason.detail for reason in note.reasons if reason.kind == kind]
            for note in self.memory.review()
        }
        return {title: details for title, details in found.items() if details}


@pytest.fixture
def project(memory, monkeypatch):
    made = Project(memory, monkeypatch)
    made.write("billing/usage.py", "def count_seats(team):\n    return os.getcwd()\n")
    made.write("billing/invoice.py", "from billing.usage import count_seats\n")
    made.write("billing/clock.py", "def naive_now():\n    pass\n\n\ndef aware_now():\n    pass\n")
    made.commit("01-01")
    made.on("02-01")
    return made
