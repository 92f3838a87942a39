"""What a search leaves out, and what it says of that."""

import base64
import random

import pytest
from helpers import TODAY, day, write_note

from memory.index.passages import passages_of

PICTURE = random.Random(1).randbytes(9000)


@pytest.mark.parametrize(
    "data",
    [
        f"![plan](data:image/png;base64,{base64.b64encode(PICTURE).decode()})",
        f"```\n{base64.encodebytes(PICTURE).decode()}```",
    ],
    ids=["address", "wrapped"],
)
def test_embedded_data_is_in_no_passage(memory, data):
    filler = "Wedge the clay before you throw it. " * 60
    write_note("lessons/plan", f"# Studio\n{filler}\n\n{data}\n\nThe kiln stands by the door.")
    note = memory.show("plan")
    passages = passages_of(note)
    assert sum(len(passage.words) for passage in passages) < len(filler) + 200
    assert note.body[passages[-1].start : passages[-1].end].endswith("by the door.")
    (hit,) = memory.search("kiln door", mode="keyword").hits
    assert "The kiln stands by the door." in hit.snippet


def test_a_list_of_checksums_is_searchable(memory):
    checksums = [random.Random(seed).randbytes(32).hex() for seed in range(6)]
    write_note("lessons/sums", "\n".join(checksums))
    assert memory.search(checksums[3], mode="keyword").hits


def test_a_note_from_after_the_date_is_not_called_proposed(memory):
    write_note("lessons/late", "Kiln shelves warp.", created=TODAY)
    write_note("decisions/early", "Kiln shelves warp.", created=day(-9))
    omitted = memory.search("kiln shelves warp", as_of=day(-5), mode="keyword").omitted
    reasons = {omission.id: omission.reason for omission in omitted}
    assert reasons == {"lessons/late": "not written yet", "decisions/early": "proposed"}
