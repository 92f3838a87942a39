import subprocess
import sys
from pathlib import Path

import pytest
from helpers import write_note
from payloads import prompt

from memory import Memory

UNDO = ["revert my last commit", "I committed by mistake, take it back", "undo that commit"]
FLAKY = ["this test is flaky", "the test fails at random in CI", "tests pass only sometimes"]


@pytest.fixture
def two_skills(write_skill):
    write_skill("undo", "Use when undoing a git commit.", examples=UNDO, commands=["git reset"])
    write_skill("flaky", "Use when a test fails intermittently.", examples=FLAKY)


def names(found):
    return [match.name for match in found]


def test_a_paraphrase_fires_with_its_reason(cli, two_skills):
    [found] = cli.json("skill", "match", "please roll back the commit I just made")["skills"]
    assert found["name"] == "undo" and 0.4 < found["score"] < 1
    assert any(example in found["reason"] for example in UNDO)
    assert found["path"] == "knowledge/skills/undo/SKILL.md"


def test_most_requests_fire_nothing(cli, memory, two_skills):
    requests = [
        "add a dark mode",
        "what is the capital of Peru?",
        "bump the version",
        "ok",
        "?",
        "",
    ]
    assert [request for request in requests if memory.skill_match(request)] == []
    assert cli("skill", "match", "ok").out == "No skill fires.\n"


def test_hooks_and_the_command_agree_and_everyday_prompts_fire_nothing(memory, hook, two_skills):
    prompts = ["undo the commit I just made", "run the tests", "commit and push", "CI is green"]
    matched = [bool(memory.skill_match(text)) for text in prompts]
    given = [bool(hook(prompt(text) | {"session_id": text})) for text in prompts]
    assert matched == given == [True, False, False, False]


def test_a_skill_written_elsewhere_fires_on_its_description(memory, write_skill):
    write_skill("pdf", "Extracts text and tables from PDF files, and fills in PDF forms.")
    assert names(memory.skill_match("get the tables out of this PDF")) == ["pdf"]
    assert names(memory.skill_match("Fülle dieses PDF-Formular aus")) == ["pdf"]


def test_the_name_says_what_a_description_of_when_leaves_out(memory, write_skill):
    write_skill("writing-plans", "Use when a task has several steps, before any code is touched.")
    write_skill("brainstorming", "You must use this ahead of creative work.")
    assert names(memory.skill_match("write a plan for this task")) == ["writing-plans"]
    assert names(memory.skill_match("let's brainstorm")) == ["brainstorming"]


def test_a_neighbour_far_behind_the_best_skill_stays_out(memory, write_skill):
    write_skill("a", "Deploying to production.", examples=["deploy to prod", "roll it out"])
    write_skill("b", "Shipping a new release.", examples=["ship a version", "deploy a release"])
    assert names(memory.skill_match("deploy to prod")) == ["a"]
    assert {*names(memory.skill_match("ship a release and deploy it to production"))} == {"a", "b"}
    memory.forget("skills/a", reason="It has no rival now")
    assert names(memory.skill_match("deploy to prod")) == ["b"]


def test_a_counter_example_silences_what_is_like_it(memory, write_skill):
    write_skill("deploy", "Use when deploying to production.")
    assert memory.skill_match("deploy the app to staging")
    write_skill("deploy", "Use when deploying to production.", not_=["deploy to staging"])
    assert not memory.skill_match("deploy the app to staging")
    assert memory.skill_match("deploy the app to production")


def test_exact_conditions_come_first_and_three_is_the_most(memory, write_skill, two_skills):
    found = memory.skill_match("this test is flaky", command="cd a && git reset HEAD~")
    assert names(found) == ["undo", "flaky"] and found[0].score == 1
    for number in range(5):
        write_skill(f"sql-{number}", paths=["db/*.sql"])
    write_note("conventions/not-a-skill", "Text.", applies_to="db/schema.sql")
    assert names(memory.skill_match(path=Path("db/schema.sql").resolve())) == [
        *("sql-0", "sql-1", "sql-2")
    ]


def test_an_error_comes_from_standard_input(cli, write_skill):
    write_skill("ports", errors=["EADDRINUSE"])
    assert "ports" in cli("skill", "match", "--error", "-", stdin="a\nlisten EADDRINUSE :80").out
    assert "Nothing to match" in cli("skill", "match", status=2).err


def test_exact_conditions_load_no_model(two_skills):
    script = (
        "import sys, memory; print(memory.Memory().skill_match(command='git reset')[0].name,"
        " {'numpy', 'onnxruntime'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "undo set()\n"


def test_without_a_model_exact_conditions_still_fire(two_skills, monkeypatch, tmp_path):
    Memory().list()
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "empty"))
    warnings = []
    with Memory(passive=True, on_warning=warnings.append) as memory:
        assert names(memory.skill_match("this test is flaky", command="git reset")) == ["undo"]
    assert "exact conditions only" in warnings[0]


def test_sound_skills_pass_their_test(cli, write_skill, two_skills):
    write_skill("deploy", "Use when deploying to production.", not_=["deploy to staging", "hello"])
    report = cli.json("skill", "test")
    assert (report["failures"], report["without_examples"]) == ([], ["deploy"])
    said = {check["text"]: check["message"] for check in report["checks"]}
    assert {*UNDO, *FLAKY} < said.keys()
    assert said["deploy to staging"] == "silent only because it is listed"
    assert said["hello"] == "silent"


def test_an_example_cannot_vouch_for_itself(cli, memory, write_skill):
    write_skill("undo", "Use when undoing a git commit.", examples=[*UNDO, "bake sourdough bread"])
    assert memory.skill_match("bake sourdough bread")
    [failure] = cli.json("skill", "test", status=3)["failures"]
    assert failure["text"] == "bake sourdough bread" and "left out" in failure["message"]


def test_thieves_are_named(cli, memory, write_skill, two_skills):
    write_skill("history", "Use when rewriting git history.", examples=["revert the last commit"])
    write_skill("flaky-too", "Use when a test fails intermittently.")
    thefts = {(failure.skill, failure.stolen_by) for failure in memory.skill_test().failures}
    assert {("history", "undo"), ("undo", "history"), ("flaky", "flaky-too")} <= thefts
    out = cli("skill", "test", "history", status=3).out
    assert "undo steals it" in out and "flaky" not in out


def test_a_counter_example_that_is_also_an_example_fails(memory, write_skill):
    write_skill("undo", "Use when undoing a git commit.", examples=UNDO, not_=UNDO[:1])
    failed = {failure.kind for failure in memory.skill_test().failures if failure.text == UNDO[0]}
    assert failed == {"example", "counter-example"}


@pytest.mark.parametrize("keys", ["triggers: [", "triggers:\n  exampels: [a]"])
def test_unreadable_triggers_fail(cli, write_skill, keys):
    (write_skill("undo") / "memory.yaml").write_text(keys)
    assert "memory.yaml" in cli("skill", "test", status=3).out
