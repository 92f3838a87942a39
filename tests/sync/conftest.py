"""A team: one bare repository, and clones of it."""

from pathlib import Path

import pytest
from helpers import commit_all, day, git, write_note

from memory import HalflifeError, Memory


class Clone:
    def __init__(self, top, store):
        self.top, self.root = top, top / store

    def __getattr__(self, method):
        """Any method of `Memory`, on a newly opened store. `today` is an offset in days."""

        def call(*arguments, today=0, **options):
            with Memory(self.root, today=day(today), actor=self.top.name) as memory:
                return getattr(memory, method)(*arguments, **options)

        return call

    def refusal(self):
        """The error of a sync that must change nothing."""
        before = self.state()
        with pytest.raises(HalflifeError) as caught:
            self.sync()
        assert self.state() == before
        return caught.value

    def push(self):
        """Publish everything with plain git, past the checks of `sync`."""
        commit_all(cwd=self.top)
        self.git("push", "-q")

    def git(self, *arguments):
        return git(*arguments, cwd=self.top)

    def write(self, note_id, body="Text.", **keys):
        return write_note(note_id, body, self.root, **keys)

    def file(self, note_id):
        return self.root / "knowledge" / f"{note_id}.md"

    def files(self):
        """The bytes of every file that is not git's or generated."""
        paths = (path.relative_to(self.top) for path in self.top.rglob("*") if path.is_file())
        kept = (path for path in paths if not {".git", ".memory", "index"} & set(path.parts))
        return {path.as_posix(): (self.top / path).read_bytes() for path in kept}

    def state(self):
        return self.files(), self.git("rev-parse", "HEAD"), self.git("ls-files", "--stage")


class Team:
    def __init__(self, folder: Path, store="."):
        self.folder, self.store, self.remote = folder, store, folder / "remote.git"

    def found(self):
        git("init", "-q", "--bare", self.remote)
        first = self.clone("founder")
        Memory.init(first.root).close()
        first.write("preferences/brief", "Be brief.", status="active", reviewed=day(0), tags="[a]")
        (first.top / "app.py").write_text("one\n")
        (first.top / "lib.py").write_text("one\n")
        commit_all(cwd=first.top)
        first.git("push", "-q", "origin", "main")
        return self

    def clone(self, name, *options):
        git("clone", "-q", *options, self.remote.as_uri(), self.folder / name)
        return self.member(name)

    def member(self, name):
        return Clone(self.folder / name, self.store)


@pytest.fixture
def make_team(tmp_path):
    return lambda store=".", folder="team": Team(tmp_path / folder, store)


@pytest.fixture
def team(make_team):
    return make_team().found()


@pytest.fixture
def ana(team):
    return team.member("founder")


@pytest.fixture
def ben(team):
    return team.clone("ben")
