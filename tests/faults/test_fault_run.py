"""A quick, seeded turn of each part of the fault run."""

import pytest
from faults.agents import harness_deaths
from faults.crowd import crowd
from faults.kills import VICTIMS, kills
from faults.mishaps import MISHAPS, can_unshare, mishap


@pytest.fixture(autouse=True)
def model():
    from memory import embedding

    embedding.load()


def test_eight_writers_and_eight_readers_on_a_cold_index(tmp_path):
    tally = crowd(tmp_path, seed=1, processes=16, seconds=3)
    assert tally.tried >= 18 and (tally.lost, tally.failed) == ([], [])


@pytest.mark.parametrize("victim", VICTIMS)
def test_a_kill_leaves_every_note_whole(tmp_path, victim):
    count = 1 if "compile" in victim else 3
    tally = kills(tmp_path, 1, victim, count)
    assert (tally.tried, tally.lost, tally.failed) == (count, [], [])


def test_nothing_outlives_a_harness(tmp_path):
    tally = harness_deaths(tmp_path, seed=1, count=2)
    assert (tally.lost, tally.failed) == ([], [])


@pytest.mark.parametrize("name", MISHAPS)
def test_a_mishap_loses_nothing(tmp_path, name):
    if MISHAPS[name][1] and not can_unshare():
        pytest.skip("needs Linux namespaces")
    tally = mishap(tmp_path, 1, name)
    assert (tally.lost, tally.failed) == ([], [])
