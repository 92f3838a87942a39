"""Only damage to the file costs the index. A mistake in the code does not."""

import apsw
import pytest
from helpers import write_note


@pytest.fixture
def indexed(memory):
    write_note("lessons/retry", "Retries need idempotency keys.")
    assert memory.index().embedded == 1
    return memory


@pytest.mark.parametrize("typo", ["select titel from notes", "select id from nots"])
def test_a_typo_in_sql_is_raised_and_keeps_the_vectors(indexed, typo):
    with pytest.raises(apsw.SQLError, match="no such"):
        indexed.workspace.catalog.column(typo)
    assert indexed.index().embedded == 0


@pytest.mark.parametrize(
    "damage",
    [
        "alter table notes rename column body to other",
        "drop table vectors",
        "drop table meta",
        "update vectors set vector = x'00000000'",
        "update vectors set vector = 'text'",
    ],
)
def test_a_file_that_something_else_changed_is_rebuilt(indexed, cli, damage):
    indexed.close()
    apsw.Connection("index/memory.db").execute(damage)
    result = cli("search", "retry safely")
    assert "lessons/retry" in result.out
    assert "being rebuilt" in result.err
