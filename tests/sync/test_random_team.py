"""Three clones do random things, and each change must end on the note that it was made to.

A note is known by its `source`, which `sync` never takes as proof of anything. Each change leaves a
token of its own in the note's text or name. TEST_SYNC_SEEDS sets how many seeds run.
"""

import math
import os
import random
import re
from collections import Counter

import pytest
from helpers import commit_all, day

from memory import HalflifeError
from memory.notes import ids

SEEDS = int(os.environ.get("TEST_SYNC_SEEDS", "2"))
STEPS = 60
DELETED = "deleted"
WEIGHTS = {
    "add": 3,
    "add_by_hand": 1,
    "set_fact": 2,
    "edit": 2,
    "edit_by_hand": 2,
    "forget": 2,
    "dispute": 3,
    "confirm": 3,
    "supersede": 2,
    "share": 1,
    "move": 3,
    "delete": 1,
    "replace": 2,
    "commit": 1,
    "sync": 8,
}


def source_of(text):
    return re.search(r"(?m)^source: (\w+)", text)[1]


def keeps_its_title(source):
    """A note gets new titles or new names. With both, nothing might be left to know it by."""
    return int(source[1:]) % 2 == 1


def tokens_of(path, text):
    """A fact names its neighbours, and only the event of being replaced is a change to it."""
    replaced = re.findall(r"replaced by ((?:facts|decisions)/[\w-]+)", text)
    return {*re.findall(r"t\d+x", f"{path} {text}"), *replaced}


class Member:
    """A clone, and what the model says of it. Changes are sets of tokens, by the note's source."""

    def __init__(self, clone, world):
        self.clone, self.world, self.random = clone, world, world.random
        self.seen, self.pending = {}, {}

    def notes(self):
        files = sorted((self.clone.root / "knowledge").rglob("*.md"))
        notes = {source_of(file.read_text()): file for file in files}
        assert len(notes) == len(files), "A note exists twice."
        return notes

    def pick(self, *, facts=False):
        notes = [item for item in self.notes().items() if "decisions" not in item[1].parts]
        fitting = [(source, file) for source, file in notes if facts or "facts" not in file.parts]
        if not fitting:
            self.add()
            return self.pick()
        return self.random.choice(fitting)

    def change(self, source):
        token = f"t{self.world.number()}x"
        self.pending.setdefault(source, set()).add(token)
        return token

    def new_source(self):
        source = f"s{self.world.number()}"
        self.pending[source] = set()
        return source

    def add(self):
        source = self.new_source()
        return self.clone.add(
            "lesson", f"Use queue {source}", "See the runbook.", source=source
        ).note

    def add_by_hand(self):
        source = self.new_source()
        keys = {"title": f"Use queue {source}", "owner": "platform", "source": source}
        self.clone.write(f"lessons/{source}", "See the runbook.", **keys)

    def set_fact(self):
        value = f"v{self.world.number()}"
        self.note_replacements(self.clone.fact_set("api", "port", value, source=self.new_source()))

    def supersede(self):
        """Replace one of the decisions that bind here. They all descend from the first."""
        binding = self.clone.binding()
        old = self.random.sample(binding, min(1, len(binding)))
        source = self.new_source()
        self.world.predecessors[source] = old[0].source if old else None
        keys = {"owner": "ops", "source": source, "supersedes": [note.id for note in old]}
        self.note_replacements(
            self.clone.add("decision", f"Go {source}", status="accepted", **keys)
        )

    def share(self):
        source = self.new_source()
        self.clone.share(
            self.clone.add("lesson", f"Try {source}", source=source, personal=True).note.id
        )

    def active_note(self):
        """Mostly the same one, so that disputes and confirmations cross."""
        notes = self.clone.list(type="lesson") or [self.add()]
        return self.random.choice(sorted(notes, key=lambda note: note.source)[:2])

    def dispute(self):
        note = self.active_note()
        token = self.change(note.source)
        self.world.disputes.add(token)
        self.clone.dispute(note.id, token)

    def confirm(self):
        note = self.active_note()
        token = self.change(note.source)
        self.world.answered[token] = self.seen.get(note.source, set()) | self.pending[note.source]
        self.clone.confirm(note.id, reason=token)

    def check_disputes_and_rivals(self):
        world = self.world
        for note in self.clone.list(type="lesson"):
            tokens = world.shared[note.source]
            answered = set().union(*(world.answered.get(token, ()) for token in tokens))
            disputes = [reason for reason in note.reasons if reason.kind == "disputed"]
            assert {one.detail.split()[0] for one in disputes} == tokens & world.disputes - answered
            world.counts["open beside a confirmation"] += bool(disputes and answered)
        decisions = world.predecessors.keys() & world.shared.keys()
        last = decisions - {world.predecessors[source] for source in decisions}
        assert {note.source for note in self.clone.binding()} == last
        rivals = [one for one in self.clone.incidents() if one.kind == "rival_successors"]
        assert len(rivals) == math.comb(len(last), 2)
        world.counts["rivals"] += len(rivals)

    def note_replacements(self, added):
        sources = {file.stem: source for source, file in self.notes().items()}
        for event in added.events:
            if event.action == "superseded":
                source = sources[event.id.rpartition("/")[2]]
                self.pending.setdefault(source, set()).add(added.note.id)

    def edit(self):
        source, file = self.pick(facts=True)
        self.clone.edit(file.stem, tags=[self.change(source)])

    def edit_by_hand(self):
        source, file = self.pick()
        text, token = file.read_text(), self.change(source)
        retitled = re.sub(r"(?m)^title: .*", rf"\g<0> {token}", text)
        extended = f"{text}\nAlso {token}.\n"
        if keeps_its_title(source):
            file.write_text(extended)
        else:
            file.write_text(self.random.choice([retitled, extended]))

    def forget(self):
        source, file = self.pick()
        if "status: archived" not in file.read_text():
            self.clone.forget(file.stem, self.change(source))

    def move(self):
        source, file = self.pick()
        folder = self.clone.root / "knowledge/lessons" / self.random.choice(["", "old", "new"])
        name = file.name
        if keeps_its_title(source):
            name = f"{file.stem}-{self.change(source)}.md"
        folder.mkdir(parents=True, exist_ok=True)
        file.rename(folder / name)
        self.pending.setdefault(source, set())

    def delete(self):
        source, file = self.pick(facts=True)
        file.unlink()
        self.pending.setdefault(source, set()).add(DELETED)

    def replace(self):
        self.delete()
        self.add()

    def commit(self):
        if self.clone.git("status", "--porcelain"):
            commit_all(cwd=self.clone.top)

    def sync(self):
        while True:
            try:
                self.clone.sync()
                break
            except HalflifeError as error:
                assert error.code == "conflict", error
                self.give_way(re.findall(r"(?m)^  (knowledge/\S+): ", error.message))
        shared = self.world.shared
        for source, tokens in self.pending.items():
            unseen = shared.get(source, set()) - self.seen.get(source, set())
            if (DELETED in tokens) != (DELETED in unseen):
                lost = unseen if DELETED in tokens else tokens
                assert not lost, f"Deleting {source} swallowed {lost} without a conflict."
            shared[source] = shared.get(source, set()) | tokens
            self.world.counts["shared changes"] += len(tokens)
        self.seen, self.pending = dict(shared), {}
        found = {
            source: tokens_of(file.name, file.read_text()) for source, file in self.notes().items()
        }
        assert found == {
            source: tokens for source, tokens in shared.items() if DELETED not in tokens
        }
        self.check_disputes_and_rivals()
        self.world.counts["syncs"] += 1

    def give_way(self, paths):
        """Settle the reported conflicts by giving up this clone's changes to those notes."""
        assert paths
        self.clone.git("reset", "-q", self.clone.git("merge-base", "HEAD", "origin/main"))
        for path in paths:
            source = source_of(self.clone.git("show", f"HEAD:{path}"))
            base_blob = self.clone.git("rev-parse", f"HEAD:{path}")
            theirs = self.clone.git("ls-tree", "origin/main", "--", path)
            assert base_blob not in theirs, f"Only this clone changed {source}."
            del self.pending[source]
            if file := self.notes().get(source):
                file.unlink()
            self.clone.git("restore", "--", path)
            self.world.counts["conflicts"] += 1


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shared = {}
        self.disputes, self.answered, self.predecessors = set(), {}, {}
        self.counts = Counter()
        self.last_number = 0

    def number(self):
        self.last_number += 1
        return self.last_number


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_change_ends_on_its_note_or_is_reported(team, monkeypatch, record_property, seed):
    # Everything happens in one second, so all of an actor's notes have the same `created` event.
    monkeypatch.setattr("memory.workspace.timestamp", lambda _: f"{day(0)}T09:00:00Z")
    world = World(seed)
    monkeypatch.setattr(ids, "new_name", lambda title: f"{ids.slug(title)}-{world.number():04x}")
    founder = Member(team.member("founder"), world)
    founder.clone.file("preferences/brief").unlink()
    for start in ("add", "add", "add_by_hand", "set_fact", "supersede", "sync"):
        getattr(founder, start)()
    members = [founder, *(Member(team.clone(name), world) for name in ("ben", "cy"))]
    for member in members:
        member.seen = dict(world.shared)

    for action in world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        getattr(world.random.choice(members), action)()

    for member in (*members, *members[:-1]):
        member.sync()
    for member in members:
        assert member.clone.files() == founder.clone.files()
        assert not member.clone.git("status", "--porcelain")
    record_property("counts", dict(world.counts))
