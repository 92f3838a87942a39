"""A process that keeps a store open notices what happens to the store."""

import contextlib
import shutil
from pathlib import Path

import pytest
from helpers import write_note

from memory import HalflifeError, Memory
from memory.service import claim, protocol
from memory.service.claim import is_serving
from memory.service.open_store import OpenStore


@pytest.fixture
def root(tmp_path):
    Memory.init(tmp_path / "store").close()
    write_note("lessons/kiln", "Fire slowly.", tmp_path / "store")
    return tmp_path / "store"


def error_code(call):
    with pytest.raises(HalflifeError) as raised:
        call()
    return raised.value.code


def test_an_open_store_follows_its_settings(root):
    with contextlib.closing(OpenStore(root)) as opened:
        earlier = opened.memory()
        (root / "knowledge").rename(root / "notes")
        (root / "memory.toml").write_text('[paths]\nknowledge = "notes"\n')
        assert error_code(earlier.list) == "bad_settings"
        assert [note.id for note in opened.memory().list()] == ["lessons/kiln"]
        root.rename(root.with_name("moved"))
        assert error_code(opened.memory) == "no_store"


def test_a_library_memory_writes_nothing_to_a_newer_or_moved_store(root):
    with Memory(root) as memory:
        calls = (memory.list, lambda: memory.fact_set("kiln", "cone", "6"))
        memory.edit("kiln", tags=["clay"])
        (root / "memory.toml").write_text("format = 3\n")
        assert {error_code(call) for call in calls} == {"newer_format"}
        root.rename(root.with_name("moved"))
        assert {error_code(call) for call in calls} == {"no_store"}
    assert not root.exists()


@pytest.fixture
def held(root, monkeypatch):
    monkeypatch.setattr(claim, "_SETTLE_SECONDS", 0)
    with contextlib.closing(claim.Claim(root, print, attached=False)) as first:
        assert not first.renew()
        yield first


@pytest.mark.parametrize("lost", [".memory", ".memory/serve"])
def test_the_service_makes_its_lock_and_socket_again(root, held, lost):
    shutil.rmtree(root / lost)
    assert held.renew()
    assert is_serving(root) and protocol.has_socket(str(root))
    assert error_code(lambda: claim.Claim(root, print, attached=False)) == "already_serving"


def test_the_service_gives_way_to_one_that_started_meanwhile(root, held):
    shutil.rmtree(root / ".memory")
    with contextlib.closing(claim.Claim(root, print, attached=False)):
        assert error_code(held.renew) == "already_serving"
        assert protocol.has_socket(str(root))


def test_the_service_makes_nothing_where_the_store_was(root, held):
    shutil.rmtree(root)
    Path(root).mkdir()
    assert error_code(held.renew) == "no_store"
    assert not list(root.iterdir())
