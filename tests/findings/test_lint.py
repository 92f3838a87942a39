"""`lint` and `schema`."""

import json

import jsonschema
import pytest
import yaml
from helpers import commit_all, day, write_note


def test_lint_names_file_line_and_fix(memory, cli):
    write_note("decisions/a", "See [[b]], `[[code]]`.\nAnd [[nowhere]].", owner="x", supersedes="b")
    write_note("decisions/b", "Text", owner="x", source="y", supersedes="[a, gone]")
    write_note("lessons/c", "Text", supersedes="decisions/d")
    write_note("decisions/d", "Text", owner="x", source="y")
    found = [
        (problem["path"][-4:], problem["line"], problem["severity"], problem["message"])
        for problem in cli.json("lint", status=3)["problems"]
    ]
    wanted = [
        ("a.md", 1, "error", "needs `source`"),
        ("a.md", 3, "error", "cycle"),
        ("a.md", 6, "warning", "`nowhere` leads to no note"),
        ("b.md", 4, "error", "cycle"),
        ("b.md", 4, "warning", "`gone`"),
        ("c.md", 2, "error", "only a decision"),
    ]
    assert [problem[:3] for problem in found] == [want[:3] for want in wanted]
    assert all(want[3] in problem[3] for problem, want in zip(found, wanted, strict=True))


def test_warnings_fail_only_a_strict_lint(memory, cli):
    write_note("lessons/a", "Text", ownr="x")
    cli("lint")
    cli("lint", "--strict", status=3)


def test_fix_completes_and_normalises_and_then_rests(memory, cli):
    plain = write_note("lessons/plain", "# A heading\nText")
    loose = write_note("conventions/loose", "Text")
    loose.write_text(
        "---\nTitle: Deploy: staging\nStatus: Accepted  # agreed\ntags: a, b\nmine: 1\n"
        "Aliases:\n- x  # old name\n"
        "created: 2 March 2026\nreviewed: 03/04/2026\n---\nText"
    )
    commit_all()
    cli("lint", "--fix", "--today", day(30), status=3)
    assert plain.read_text() == (
        "---\ntype: lesson\ntitle: A heading\nstatus: active\ncreated: 2026-06-01\n---\n"
        "# A heading\nText\n"
    )
    assert loose.read_text() == (
        '---\ntitle: "Deploy: staging"\nstatus: active  # agreed\ntags: [a, b]\nmine: 1\n'
        "aliases:\n- x  # old name\n"
        "created: 2026-03-02\nreviewed: 03/04/2026\ntype: convention\n---\nText"
    )
    assert cli("lint", "--fix", status=3).err == ""


def test_what_commands_write_fits_the_json_schema(memory, cli):
    schema = cli.json("schema")
    memory.forget(memory.fact_set("api", "port", "80", aliases=["a"]).note.id, "wrong")
    memory.add("decision", "Use X", owner="ops", source="call", pinned=True, expires=day(9))
    for note in memory.list(all=True):
        keys = yaml.safe_load((memory.root / note.path).read_text().split("---")[1])
        as_json = json.loads(json.dumps(keys, default=str))
        jsonschema.validate(as_json, schema)
    with pytest.raises(jsonschema.ValidationError, match="owner"):
        jsonschema.validate({"type": "decision", "source": "call"}, schema)


def test_a_review_in_the_future_is_a_warning(memory):
    write_note("lessons/a", "Text", reviewed=day(2))
    assert [(problem.line, "future" in problem.message) for problem in memory.lint()] == [(2, True)]
