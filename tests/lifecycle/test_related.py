from helpers import decision, write_note

FACT = {"entity": "billing", "value": "1"}


def edges(found):
    return {neighbour.note.id: neighbour.edges for neighbour in found}


def test_each_written_edge_has_its_kind(memory):
    write_note("facts/start", "See [[linked]].", title="A", attribute="a", supersedes="old", **FACT)
    write_note("lessons/linked", "Back to [[start]], on to [[far]].", title="B")
    write_note("lessons/old", title="C")
    write_note("lessons/stamped", title="D", superseded_by="start")
    write_note("facts/sibling", title="E", attribute="b", **FACT)
    write_note("facts/forgotten", title="F", attribute="c", status="archived", **FACT)
    write_note("lessons/far", title="G")

    assert edges(memory.related("start", k=0)) == {
        "lessons/linked": ("link", "backlink"),
        "lessons/old": ("supersedes",),
        "lessons/stamped": ("supersedes",),
        "facts/sibling": ("entity",),
    }
    assert edges(memory.related("old", k=0)) == {"facts/start": ("superseded_by",)}
    assert "facts/forgotten" in edges(memory.related("start", k=0, all=True))
    far = memory.related("start", k=0, depth=2)[-1]
    assert (far.note.id, far.depth, far.via) == ("lessons/far", 2, "lessons/linked")


def test_only_a_supersession_that_took_effect_is_one(memory):
    decision("old")
    decision("pending", status="proposed", supersedes="old")
    decision("refused", status="rejected", supersedes="old")
    write_note("lessons/overreaching", supersedes="old")
    assert edges(memory.related("old", k=0)) == {
        "decisions/pending": ("replacement_proposed",),
        "decisions/refused": ("replacement_rejected",),
        "lessons/overreaching": ("replacement_claimed",),
    }
    assert edges(memory.related("pending", k=0)) == {"decisions/old": ("would_replace",)}
    memory.accept("pending")
    assert edges(memory.related("old", k=0))["decisions/pending"] == ("superseded_by",)
    assert edges(memory.related("refused", k=0)) == {"decisions/old": ("would_have_replaced",)}


def test_meaning_joins_notes_that_share_no_telling_word(memory, cli):
    write_note(
        "lessons/offers",
        "The worker retried a failed call, so customers got the same message again.",
        title="Offer notifications were sent twice after a retry",
    )
    write_note(
        "lessons/pets",
        "A client resubmitted its request when the server was slow, which made duplicates.",
        title="Pet bookings were created two times on a timeout",
    )
    write_note("lessons/bread", "An hour under a damp cloth.", title="Let the dough rest")
    (found,) = cli.json("related", "offers")["notes"]
    assert (found["id"], found["edges"]) == ("lessons/pets", ["similar"])
    assert cli("related", "bread").out == "No related notes.\n"
    everyone = memory.workspace.retriever.all_nearest()
    assert {name: near[0][0] for name, near in everyone.items()} == {
        "lessons/offers": "lessons/pets",
        "lessons/pets": "lessons/offers",
    }
