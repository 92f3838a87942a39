"""A deleted file and an added one are one note only on proof."""

import pytest

from memory.notes.identity import moves

LONG = "Drain the queue before a deploy, or its jobs run twice and customers pay twice."


def note(title="", body="See the wiki.", created="", owner="ops"):
    history = f"history:\n  - {{at: 2026-01-01T09:00:0{created}Z, action: created, by: ana}}\n"
    lines = [f"title: {title}\n" if title else "", f"owner: {owner}\n", history if created else ""]
    return f"---\n{''.join(lines)}---\n{body}\n".encode()


@pytest.mark.parametrize(
    ("old", "new", "path", "is_move"),
    [
        (note(), note(), "b.md", True),
        (b"", b"", "b.md", False),
        (note("A"), note("A"), ".trash/a.md", False),
        (note("A", created="1"), note("A", "Other.", created="1"), "b.md", True),
        (note("A", created="1"), note("B", "Other.", created="1"), "sub/a.md", True),
        (note("A", LONG, created="1"), note("B", LONG, created="1"), "b.md", True),
        (note("A", created="1"), note("B", created="1"), "b.md", False),
        (note("A", LONG, created="1"), note("A", LONG, created="2"), "sub/a.md", False),
        (note("A"), note("A", "Other."), "sub/a.md", True),
        (note("A"), note("A", "Other."), "b.md", False),
        (note("A"), note("A", owner="web"), "b.md", True),
        (note("A", LONG), note("B", LONG), "b.md", True),
        (note("A"), note("B"), "sub/a.md", False),
        (note(), note(body="Other."), "sub/a.md", False),
    ],
)
def test_what_counts_as_proof(old, new, path, is_move):
    found = moves("k", {"k/a.md": old}, {f"k/{path}": new})
    assert found == ({"k/a.md": f"k/{path}"} if is_move else {})


def test_copies_are_told_apart_only_by_their_names():
    gone = {"k/a.md": note("A"), "k/b.md": note("A")}
    assert moves("k", gone, {"k/c.md": note("A")}) == {}
    assert moves("k", gone, {"k/sub/b.md": note("A")}) == {"k/b.md": "k/sub/b.md"}


def test_a_skills_files_follow_only_their_skill():
    def skill(name, body):
        files = {"SKILL.md": note(body=body), "memory.yaml": b"owner: ops\n", "run.sh": b"make\n"}
        return {f"k/skills/{name}/{file}": data for file, data in files.items()}

    assert moves("k", skill("ship", "One."), skill("mail", "Two.")) == {}
    old, new = skill("ship", LONG), skill("deploy", LONG)
    assert moves("k", old, new) == dict(zip(old, new, strict=True))
