"""What must hold after any sequence of changes, and for any query."""

import shutil
import tempfile
from pathlib import Path

from helpers import write_note
from hypothesis import given, settings
from hypothesis import strategies as st

from memory import Memory
from memory.support.jsonable import jsonable

TEXTS = [
    "# Retries\nA retry needs an idempotency key. See [[b]].",
    "# Ports\nFind the process on a port.\n\n## Linux\nUse `ss -ltnp`.",
    "---\nstatus: archived\n---\nRetry the port scan.",
    "---\nsupersedes: [a]\ntags: [net]\n---\nRetry with a back-off.",
    "---\ntags: [\n---\nA broken note on ports.",
    "端口被占用时重试。",
    "",
]
places = st.sampled_from(["lessons/a", "lessons/b", "lessons/deep/a", "conventions/c"])
changes = st.one_of(
    st.tuples(st.just("write"), places, st.sampled_from(TEXTS)),
    st.tuples(st.just("move"), places, places),
    st.tuples(st.just("delete"), places, st.none()),
)


def apply(root, kind, place, argument):
    path = root / f"knowledge/{place}.md"
    if kind == "write":
        write_note(place, argument, root)
    elif kind == "delete":
        path.unlink(missing_ok=True)
    elif path.exists():
        target = root / f"knowledge/{argument}.md"
        target.parent.mkdir(exist_ok=True)
        path.replace(target)


def answers(memory):
    memory.index()
    found = [
        memory.search(query, all=every) for query in ("retry", "port 端口") for every in (0, 1)
    ]
    graph = [memory.related(note.id) for note in memory.list()]
    return jsonable([found, graph, memory.list(all=True), memory.lint(), memory.context()])


@settings(max_examples=25)
@given(st.lists(st.tuples(changes, st.booleans()), min_size=4, max_size=14))
def test_an_updated_index_answers_as_a_rebuilt_one(steps):
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        for change, look in steps:
            apply(Path(folder), *change)
            if look:
                memory.search("retry")
        updated = answers(memory)
        shutil.rmtree(Path(folder, "index"))
        with Memory(folder) as rebuilt:
            assert answers(rebuilt) == updated


@settings(max_examples=120)
@given(st.text() | st.text('"*^:()-+{} ANDORNEAR\0\ud800%_\\', max_size=12))
def test_any_string_is_a_valid_query(memory, query):
    if not memory.list():
        write_note("conventions/a", TEXTS[1])
    for mode in ("hybrid", "keyword"):
        assert {hit.note.id for hit in memory.search(query, mode=mode).hits} <= {"conventions/a"}
    assert {bearing.note.id for bearing in memory.check(query)} <= {"conventions/a"}
    assert "conventions/a" in memory.context(query).included
    assert memory.fact_get(query) == []
