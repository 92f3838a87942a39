"""Passages and vectors: what is embedded when, and what happens without a model."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from helpers import commit_all, git, write_note

from memory import HalflifeError, Memory
from memory.index import vectors
from memory.index.database import VERSION, Index


def fill(count):
    return [
        write_note(f"lessons/n{number}", f"Valve {number} sticks.", title=f"Pump {number}")
        for number in range(count)
    ]


def sql(statement):
    db = apsw.Connection("index/memory.db")
    try:
        return db.execute(statement).get
    finally:
        db.close()


def test_no_text_is_embedded_twice_and_no_note_is_touched(memory, cli):
    paths = fill(3)
    before = [path.read_bytes() for path in paths]
    assert cli.json("index") == {"notes": 3, "added": 3, "changed": 0, "removed": 0, "embedded": 3}
    assert [path.read_bytes() for path in paths] == before

    paths[0].rename(paths[0].with_name("moved.md"))
    write_note("lessons/n1", "Valve 1 sticks.", title="Pump 1", tags="[new]", status="archived")
    assert cli.json("index") == {"notes": 3, "added": 1, "changed": 1, "removed": 1, "embedded": 0}

    write_note("lessons/n2", "On another branch.", title="Pump 2")
    assert memory.index().embedded == 1
    paths[2].write_bytes(before[2])
    assert memory.index().embedded == memory.index(rebuild=True).embedded == 0


def test_an_interrupted_run_resumes(memory):
    fill(80)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.index(progress=interrupt)
    assert 0 < memory.index().embedded < 40


def test_a_rebuild_replaces_damaged_vectors_and_drops_long_unused_ones(memory):
    gone = fill(3)[2]
    memory.index()
    gone.unlink()
    sql("update vectors set vector = zeroblob(length(vector)) where rowid = 1")
    sql("delete from keywords")
    memory.index(rebuild=True)
    assert sql("select count(*) from vectors where vector = zeroblob(length(vector))") == 0
    assert len(memory.search("valve", mode="keyword").hits) == 2

    assert sql("select count(*) from vectors where unused_since") > 0
    sql(f"update vectors set unused_since = unused_since - {vectors._KEEP_UNUSED_SECONDS + 1}")
    assert memory.index(rebuild=True).embedded == 0
    assert sql("select count(*) from vectors") == 4


@pytest.mark.parametrize(
    "damage",
    [
        "drop table vectors",
        "drop table keywords",
        "drop table postings",
        "update vectors set vector = x'00'",
        "update passages set words = 'many'",
        "delete from passages where id % 2",
        "update keywords_data set block = x'ffff' where id > 10",
    ],
)
def test_damage_is_mended_without_being_asked(memory, cli, damage):
    fill(3)
    before = cli.json("search", "valve 1")
    sql(damage)
    assert cli.json("search", "valve 1") == before


def test_searches_go_on_during_rebuilds(memory):
    fill(20)
    memory.index()
    expected = memory.search("valve 7")

    def rebuild():
        with Memory(memory.root) as other:
            for _ in range(8):
                other.index(rebuild=True)

    worker = threading.Thread(target=rebuild)
    worker.start()
    answers = [memory.search("valve 7")]
    while worker.is_alive():
        answers.append(memory.search("valve 7"))
    assert all(answer == expected for answer in answers)


def test_a_backlog_is_searched_by_keywords_and_the_likeliest_notes_go_first(memory, monkeypatch):
    monkeypatch.setattr("memory.search.search._SEARCH_EMBED_SECONDS", 0)
    fill(40)
    write_note("lessons/a", "The gasket leaks.", title="Seals")
    found = memory.search("gasket valve", 50, explain=True)
    assert len(found.hits) == 41
    assert found.hits[0].note.id == "lessons/a"
    assert found.hits[0].explanation.cosine
    assert "33 notes could be searched by keywords only" in found.warnings[0]


@pytest.fixture
def no_model(memory, monkeypatch, tmp_path_factory):
    blocked = tmp_path_factory.mktemp("cache") / "a-file"
    blocked.touch()
    monkeypatch.setenv("MEMORY_CACHE", str(blocked))
    fill(2)


@pytest.mark.parametrize("mode", ["hybrid", "semantic"])
def test_without_a_model_search_answers_from_keywords_and_says_so(no_model, cli, mode):
    done = cli("search", "valve 1", "--mode", mode, "--json")
    assert done.json["hits"][0]["id"] == "lessons/n1"
    assert "keywords only" in done.json["warnings"][0]
    assert "MEMORY_CACHE" in done.err


def test_without_a_model_index_fails_with_the_fix(no_model, cli):
    assert cli.json("index", status=1)["error"]["code"] == "no_model"


def test_a_passive_search_builds_no_model_and_leaves_a_backlog_alone(memory, monkeypatch, tmp_path):
    fill(12)
    memory.search("valve", mode="keyword")
    with Memory(passive=True) as passive:
        assert "12 notes could be" in passive.search("valve 3").warnings[0]
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "empty"))
    with Memory(passive=True) as passive:
        assert passive.search("valve 3").hits[0].note.id == "lessons/n3"
        with pytest.raises(HalflifeError, match="memory index"):
            passive.workspace.retriever.vectors(["text"])
    assert not (tmp_path / "empty").exists()


def test_another_model_of_the_same_size_embeds_again_and_says_so(memory, cli):
    fill(3)
    before = cli.json("search", "stuck valve", "--explain")
    settings = Path("memory.toml")
    settings.write_text('[model]\nname = "sentence-transformers/all-MiniLM-L6-v2"\n')
    swapped = cli("search", "stuck valve", "--explain", "--json")
    assert "embedding 3 notes again" in swapped.err

    shutil.rmtree("index")
    alone = cli.json("search", "stuck valve", "--explain")
    assert swapped.json == alone != before


def test_another_clone_embeds_only_what_is_new(memory, tmp_path_factory):
    fill(3)
    memory.index()
    commit_all()
    linked = tmp_path_factory.mktemp("linked") / "tree"
    git("clone", "-q", ".", linked)
    write_note("lessons/extra", "Only here.", root=linked, title="Extra")
    with Memory(linked) as other:
        assert other.index().embedded == 1
        assert other.search("valve 1").warnings == ()


def test_vector_caches_that_nobody_has_used_for_a_month_are_deleted(memory):
    cache = vectors._note_vectors_folder().parent
    long_ago = time.time() - 31 * 24 * 3600
    for name in ("vectors", "vectors-1", "note-vectors-1", "note-vectors-2", "note-vectors-3"):
        with closing(Index(cache / name, warn=print, private=True)) as index:
            index.put("model", "any")
    (cache / "vectors-2").mkdir()
    (cache / "vectors-2/drawing.svg").write_text("Not Halflife's.")
    for path in cache.rglob("*"):
        if "note-vectors-3" not in path.parts:
            os.utime(path, (long_ago, long_ago))
    # Another installed version only reads its cache.
    file = str(cache / "note-vectors-2/memory.db")
    with closing(apsw.Connection(file, apsw.SQLITE_OPEN_READONLY)) as reader:
        assert reader.execute("select count(*) from vectors").get == 0

    fill(1)
    memory.index()
    kept = {"vectors-2", "note-vectors-2", "note-vectors-3", f"note-vectors-{VERSION}"}
    assert {path.name for path in cache.glob("*vectors*")} == kept


def test_an_index_with_nothing_to_do_loads_neither_numpy_nor_the_model(memory):
    fill(2)
    memory.index()
    script = "import sys, memory; memory.Memory().index(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnxruntime"} & set(loaded)
