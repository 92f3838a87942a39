"""What `search` answers, with the real model."""

import pytest
from helpers import TODAY, day, write_note

from memory import HalflifeError, Memory
from memory.search.search import MODES

LESSONS = {
    "port": ("See who listens on a socket", "Run `lsof -i :8080` to learn which program has it."),
    "undo": ("Undo the last commit", "`git reset --soft HEAD~1` keeps the changes staged."),
    "bread": ("Let the dough rest", "An hour under a damp cloth makes the loaf lighter."),
    "retry": ("Retry with a limit", "After a timeout error, wait longer each time, then give up."),
}
DECIDED = {"status": "accepted", "owner": "platform", "source": "review"}


@pytest.fixture
def lessons(memory):
    for name, (title, body) in LESSONS.items():
        write_note(f"lessons/{name}", body, title=title, created=TODAY)
    return memory


def ids(result):
    return [hit.note.id.rpartition("/")[2] for hit in result.hits]


@pytest.mark.parametrize(
    "query", ["which process occupies a port", "Welcher Prozess belegt einen Port?", "端口被占用了"]
)
def test_a_note_is_found_by_meaning_in_any_language(lessons, query):
    assert ids(lessons.search(query))[0] == "port"


def test_a_hit_gives_the_matching_line_of_a_long_note_once(lessons):
    filler = "\n\n".join(
        f"## Step {number}\n" + "Check the gauges and log them. " * 30 for number in range(6)
    )
    path = write_note(
        "lessons/long",
        f"{filler}\n\n## Keys\nAll is calm.\nRotate the signing key in June.",
        title="Runbook",
    )
    found = lessons.search("when is the signing key rotated")
    assert ids(found).count("long") == 1
    hit = found.hits[0]
    assert "Rotate the signing key in June." in hit.snippet
    assert hit.snippet.startswith(path.read_text().split("\n")[hit.line - 1])


@pytest.mark.parametrize(
    ("name", "lookalike"),
    [
        ("ADR-0054", "ADR-00541, ADR 0054 and ADR-0045"),
        ("2026.4.10", "2026.10.4, 2026.4.100 and 2026.4.10.1"),
        ("src/lib/io.ts", "lib/src/io.ts and src/lib/io.tsx"),
        ("@scope/pkg", "scope/pkg and @pkg/scope"),
        ("c++", "C, c# and c+"),
        ("ECONNRESET", "connection reset, ECONNREFUSED"),
        ("größe_max", "größe max"),
    ],
)
def test_the_note_with_the_exact_string_comes_first(lessons, name, lookalike):
    write_note("lessons/near", f"All about {lookalike}.", title=lookalike.replace("#", ""))
    write_note("lessons/holder", "We watered the plants. " * 40 + f"See ({name}).", title="Garden")
    for mode in ("hybrid", "keyword"):
        first = lessons.search(name, mode=mode).hits[0]
        assert (first.note.id, first.match) == ("lessons/holder", "strong")
        assert name in first.snippet
    assert ids(lessons.search(f"what about {name}?"))[0] == "holder"


def test_a_title_an_alias_a_tag_and_a_fact_s_keys_are_searched(lessons):
    write_note("lessons/named", "Nothing here.", title="Plain", aliases="[the big freeze]")
    write_note("lessons/tagged", "Nor here.", title="Other", tags="[kubernetes]")
    write_note("facts/db", title="Setting", entity="billing", attribute="region", value="Oslo")
    assert ids(lessons.search("The Big Freeze"))[0] == "named"
    assert ids(lessons.search("kubernetes", mode="keyword")) == ["tagged"]
    assert lessons.search("oslo", mode="keyword").hits[0].snippet == "billing region Oslo"


@pytest.mark.parametrize("mode", MODES)
def test_a_query_is_never_syntax(lessons, mode):
    for query in (
        'timeout "error',
        "retry OR",
        "NOT retry",
        "retry: limit",
        "NEAR(retry",
        "retry*",
    ):
        assert ids(lessons.search(query, mode=mode))[0] == "retry", query
    for query in ("*", "?!…", '"', "status: done", "'; drop table notes; --", "\0\ud800", " "):
        assert not any(hit.strong for hit in lessons.search(query, mode=mode).hits), query


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("数据库连接池在高峰期耗尽了。", "连接池"),
        ("数据库连接池在高峰期耗尽了。", "池"),
        ("本番環境ではキャッシュを無効にする。", "キャッシュ"),
        ("Im Winter hilft Stoßlüften.", "stosslueften"),
        ("Im Winter hilft Stoßlüften.", "stossluften"),
        ("Im Winter hilft stosslueften.", "STOSSLÜFTEN"),
        ("Die Verbindungen brechen ab.", "Verbindung"),
        ("Meet at the cafe\u0301.", "café"),
        ("Call fetchOrderHistory first.", "order history"),
        ("The cache was stale.", "stale zzyzx"),
    ],
)
def test_keywords_match_across_spellings(lessons, text, query):
    write_note("lessons/it", text, title="Entry")
    assert ids(lessons.search(query, mode="keyword")) == ["it"]


def test_filters_apply_before_the_best_are_chosen(memory):
    for number in range(120):
        write_note(
            f"facts/f{number}", title="Queue size", entity="queue", attribute="size", value="9"
        )
    write_note("decisions/d", "Work waits in a table.", title="No broker", tags="[Ops]", **DECIDED)
    write_note("facts/other", title="Lunch", entity="Canteen", attribute="opens", value="noon")
    for narrowed in ({"type": "Decisions"}, {"layer": "conventions"}, {"tags": ["ops"]}):
        assert ids(memory.search("queue size", **narrowed)) == ["d"]
    assert ids(memory.search("queue size", entity="canteen")) == ["other"]
    assert ids(memory.search("queue size", type="fact", layer="conventions")) == []
    with pytest.raises(HalflifeError, match="Did you mean `decision`"):
        memory.search("queue", type="decison")


def test_the_words_of_a_superseded_note_find_its_successor(lessons, cli):
    write_note("decisions/a", title="Sessions live in Memcached", **DECIDED)
    write_note("decisions/b", title="Sessions live in Redis", supersedes="a", **DECIDED)
    write_note("decisions/c", title="Use signed cookies", supersedes="b", **DECIDED)
    found = lessons.search("Memcached sessions")
    assert (ids(found)[0], found.hits[0].via) == ("c", "decisions/a")
    assert not {"a", "b"} & set(ids(found))
    assert (found.omitted[0].id, found.omitted[0].reason) == (
        "decisions/a",
        "superseded by decisions/b",
    )
    assert cli("search", "--all", "Memcached sessions").out.startswith(
        "decisions/a  decision  superseded"
    )


def test_inactive_notes_are_named_but_not_returned(lessons):
    write_note("lessons/old", title="Feed the goldfish on Mondays", status="archived")
    found = lessons.search("when to feed the goldfish")
    assert "old" not in ids(found)
    assert [(omission.id, omission.reason) for omission in found.omitted] == [
        ("lessons/old", "archived")
    ]
    assert ids(lessons.search("when to feed the goldfish", all=True))[0] == "old"


def test_as_of_finds_the_value_that_held(memory):
    keys = {"entity": "api", "attribute": "region", "created": day(-50)}
    write_note("facts/old", title="api region: Oslo", value="Oslo", valid_until=day(-10), **keys)
    write_note("facts/new", title="api region: Rome", value="Rome", valid_from=day(-10), **keys)
    assert ids(memory.search("api region")) == ["new"]
    assert ids(memory.search("api region", as_of=day(-20))) == ["old"]


def test_strength_breaks_ties_but_buries_nothing(lessons):
    for name, age in (("n1", 300), ("n2", 1), ("n3", 600)):
        write_note(f"lessons/{name}", "Water it monthly.", title="A cactus", created=day(-age))
    assert ids(lessons.search("watering cactus", 3)) == ["n2", "n1", "n3"]


def test_nothing_relevant_is_said_and_weak_hits_are_marked(lessons, cli):
    assert lessons.search("revert my latest git commit").hits[0].strong
    printed = cli("search", "who painted the Mona Lisa").out
    assert printed.startswith("No note matches well.")
    assert printed.count("  weak  ") == len(LESSONS)


def test_a_budget_keeps_whole_hits_and_names_the_rest(lessons, cli):
    whole = lessons.search("git commit")
    cut = lessons.search("git commit", budget=whole.hits[0].tokens + 5)
    assert cut.hits == whole.hits[:1]
    assert [omission.id for omission in cut.omitted] == [hit.note.id for hit in whole.hits[1:]]


def test_five_hits_are_short_plain_and_harmless(memory, cli):
    for number in range(7):
        write_note(
            f"lessons/n{number}",
            "Logs \x1b[31m rotate at night. " * 80,
            title=f"Logs, part {number}",
        )
    printed = cli("search", "log", "rotation").out
    assert printed.count("lessons/") == 5
    assert len(printed) < 1500
    assert "\x1b" not in printed


def test_json_is_flat_and_explains_the_score(lessons, cli):
    found = cli.json("search", "undo a commit", "-k", "1", "--explain")
    assert found.keys() == {"hits", "omitted", "warnings"}
    (hit,) = found["hits"]
    assert hit.keys() >= {"id", "status", "strength", "score", "match", "snippet", "line"}
    parts = sum(hit["explanation"][signal] for signal in ("meaning", "keywords", "exact", "rerank"))
    assert parts == pytest.approx(hit["score"], abs=1e-3)


def test_a_first_and_a_warm_search_agree_through_every_change(lessons):
    def agree():
        with Memory() as fresh:
            first = fresh.search("waiting for things", explain=True)
        assert lessons.search("waiting for things", explain=True) == first
        return set(ids(first))

    assert agree() == agree() == set(LESSONS)
    path = write_note("lessons/queue", "Stand in line.", title="Queues")
    assert "queue" in agree()
    write_note("lessons/bread", "Be patient.", title="Waiting")
    path.unlink()
    assert agree() == set(LESSONS)


def test_similar_finds_the_subject_even_where_it_disagrees(lessons):
    write_note("conventions/tabs", title="Indent with tabs, not spaces")
    workspace = lessons.workspace
    similar = workspace.retriever.similar(workspace.view(), "Indent with spaces, never tabs")
    assert [note.id for note in similar] == ["conventions/tabs"]


def test_reranking_adds_to_the_score(lessons):
    plain, blended = (
        lessons.search("how long should dough rest", 2, rerank=rerank, explain=True)
        for rerank in (False, True)
    )
    first, second = (hit.explanation.rerank for hit in blended.hits)
    assert ids(blended)[0] == "bread"
    assert first > second
    assert blended.hits[0].score == pytest.approx(plain.hits[0].score + first, abs=1e-3)
