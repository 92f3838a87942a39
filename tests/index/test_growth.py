"""The work of a command grows no faster than the notes that it is about."""

import random

import pytest
from helpers import day, write_note

from memory import Memory
from memory.index import catalog as catalog_rows
from memory.index.references import Chains
from memory.notes.model import Record


def fact_of_each_day(root, count):
    for number in range(count):
        keys = {"entity": "kiln", "attribute": "heat", "value": number}
        if number:
            keys["supersedes"] = f"facts/heat-{number - 1:04x}"
        if number < count - 1:
            keys |= {"status": "superseded", "valid_until": day(number + 1 - count)}
        write_note(f"facts/heat-{number:04x}", root=root, created=day(number - count), **keys)


def one_thread(root, count):
    for number in range(count):
        keys = {"supersedes": f"handoffs/kiln-{number - 1:04x}"} if number else {}
        write_note(f"handoffs/kiln-{number:04x}", root=root, title="Kiln heat", **keys)


def one_name(root, count):
    for number in range(count):
        body = f"Kiln heat. See [[README]] and [[{number // 2}/README]]."
        keys = {"supersedes": f"lessons/{number - 1}/README"} if number else {}
        write_note(f"lessons/{number}/README", body, root, **keys)


@pytest.fixture
def notes_read(tmp_path, monkeypatch):
    """Counts the rows that each job reads from the catalog, in a store that `write` fills."""
    rows = []
    unpack = catalog_rows.unpack
    monkeypatch.setattr(catalog_rows, "unpack", lambda *row: rows.append(row) or unpack(*row))

    def count(write, size, jobs):
        counts = []
        with Memory.init(tmp_path / str(size)) as memory:
            write(memory.root, size)
            memory.search("pottery", mode="keyword")
            for job in jobs:
                rows.clear()
                job(memory)
                counts.append(len(rows))
        return counts

    return count


@pytest.mark.parametrize("write", [fact_of_each_day, one_thread, one_name])
def test_no_command_reads_a_note_once_for_each_other(notes_read, write):
    jobs = [lambda memory: memory.search("kiln heat", mode="keyword"), Memory.lint, Memory.log]
    assert all(0 < count <= 8 * 60 for count in notes_read(write, 60, jobs))


def test_the_value_that_holds_is_read_and_set_without_the_earlier_ones(notes_read):
    jobs = [
        lambda memory: memory.fact_get("kiln"),
        lambda memory: memory.fact_set("kiln", "heat", "hot"),
    ]
    assert notes_read(fact_of_each_day, 60, jobs) == notes_read(fact_of_each_day, 6, jobs)


@pytest.mark.parametrize("seed", range(20))
def test_chains_agree_with_a_plain_search_and_take_each_step_once(seed):
    chance = random.Random(seed)
    records = [Record(str(number), "", "lesson", "", "active") for number in range(12)]
    steps = {record.id: chance.sample(records, chance.choice((0, 1, 1, 2))) for record in records}

    def reached(note_id):
        seen = {note_id}
        for _ in records:
            seen |= {step.id for known in seen for step in steps[known]}
        return seen

    asked = []
    chains = Chains(lambda record: asked.append(record.id) or steps[record.id])
    for record in records:
        ahead = reached(record.id)
        assert {end.id for end in chains.ends(record)} == {one for one in ahead if not steps[one]}
        assert chains.cycle(record) == {one for one in ahead if record.id in reached(one)}
    assert sorted(asked) == sorted(steps)
