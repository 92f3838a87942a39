import json
from pathlib import Path

import pytest
from captures import filler, kinds, save
from logs import GEMINI_START, gemini, gemini_ran, outcomes, talk, turns, typed

from memory.harnesses import harnesses_in_use
from memory.window import audit

RULE = gemini("u1", "user", "Never touch the billing tables.")
ANSWER = gemini("a1", "gemini", "Understood.", tokens={"input": 9000, "cached": 0})
LATER = gemini("u2", "user", "Port the mailer.")


@pytest.mark.parametrize(
    ("control", "texts"),
    [
        ({"$set": {"summary": "Mail"}}, ["One", "Two", "Three"]),
        ({"$rewindTo": "Two"}, ["One"]),
        ({"$patch": {"removeIds": ["Two"]}}, ["One", "Three"]),
        ({"$patch": {"orderIds": ["Three", "One", "Two"]}}, ["Three", "One", "Two"]),
        ({"$patch": {"updates": [{"id": "Two", "content": "2"}]}}, ["One", "2", "Three"]),
        (
            {"$set": {"messages": [gemini("One", "user", "1"), gemini("4", "user", "4")]}},
            list("14"),
        ),
        (gemini("One", "user", "Again"), ["Again", "Two", "Three"]),
    ],
)
def test_later_records_change_the_messages(control, texts):
    messages = [gemini(text, "user", text) for text in ("One", "Two", "Three")]
    assert typed(save(GEMINI_START, *messages, control)) == texts


@pytest.mark.parametrize("as_list", [False, True])
def test_a_compression_removes_messages_that_were_still_said(as_list):
    summary = gemini("s", "user", "<state_snapshot>Mail work.</state_snapshot>")
    if as_list:
        compression = [{"$set": {"messages": [summary, LATER]}}]
    else:
        compression = [
            summary,
            LATER | {"id": "copy"},
            {"$patch": {"removeIds": ["u1", "a1", "u2"]}},
        ]
    path = save(GEMINI_START, RULE, ANSWER, LATER, *compression, gemini("u3", "user", "Go on."))
    assert typed(path) == ["Never touch the billing tables.", "Port the mailer.", "Go on."]
    assert talk(path)[3] == ("compaction", f"{summary['content'][0]['text']}\n\nPort the mailer.")
    assert audit(path).compactions[0].lost == ("Never touch the billing tables.",)


def test_commands_have_their_real_outcome_once():
    calls = [
        gemini_ran("ls", "Output: a\nProcess Group PGID: 5"),
        gemini_ran("make", "<untrusted_context>\nOutput: no\nExit Code: 2\n</untrusted_context>"),
        gemini_ran("tox", "Output: (empty)\nSignal: 9\nProcess Group PGID: 5"),
        gemini_ran("old", "Output: fine\nError: (none)\nExit Code: 0\nSignal: (none)"),
        gemini_ran("rm x", "[Operation Cancelled]", "cancelled"),
    ]
    repeated = {"id": "r", "type": "user", "content": [call["result"][0] for call in calls]}
    path = save(GEMINI_START, RULE, ANSWER, ANSWER | {"toolCalls": calls}, repeated)
    assert outcomes(path) == [
        ("ls", 0, False),
        ("make", 2, True),
        ("tox", None, True),
        ("old", 0, False),
        ("rm x", None, False),
    ]
    assert [turn.text for turn in turns(path) if turn.failed] == ["no", "Signal: 9"]
    assert audit(path).usage.requests == 1


def test_only_typed_words_are_the_persons():
    path = save(
        GEMINI_START,
        gemini("1", "user", "<session_context>A folder.</session_context>"),
        gemini("2", "user", "Always ship with care: at noon", displayContent="/ship at noon"),
        gemini("3", "user", "Use tabs.<hook_context>Use spaces.</hook_context>"),
        gemini("4", "user", "See @a\n--- Content from referenced files ---\nNever stop."),
        gemini("5", "info", "Update available."),
    )
    assert talk(path) == [("person", text) for text in ("at noon", "Use tabs.", "See @a")]


def test_the_older_single_document(memory):
    last = gemini("a2", "gemini", "Done.", tokens={"input": 14_000, "cached": 8900})
    calls = [gemini_ran("seq 9999", f"{filler(5000)}Exit Code: 1")]
    session = GEMINI_START | {"messages": [RULE, ANSWER | {"toolCalls": calls}, last]}
    Path("session.json").write_text(json.dumps(session, indent=2))
    report = audit("session.json")
    assert (report.format, kinds(report)) == ("gemini", ["fat_result"])
    assert (report.usage.requests, report.usage.last_request) == (2, 14_000)
    played = memory.replay("session.json")
    assert (played.prompts.count, played.calls.count, played.failures.count) == (1, 1, 1)


def test_answers_to_a_question_are_picked_or_typed():
    questions = [{"question": text, "options": [{"label": "Old"}]} for text in ("Queue?", "Port?")]
    call = gemini_ran("c1", json.dumps({"answers": {"0": "Old", "1": "8080"}}))
    call |= {"name": "ask_user", "args": {"questions": questions}}
    path = save(GEMINI_START, RULE, ANSWER | {"toolCalls": [call]})
    assert talk(path)[2:] == [("choice", "Old"), ("person", "8080")]
    assert turns(path, commands=False)[2].question == "Queue?"
    assert audit(path).usage.requests == 1


def test_a_moved_home_shows_its_use_only_by_its_own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    assert "gemini" not in harnesses_in_use(tmp_path / "project")
    (tmp_path / ".gemini").mkdir()
    assert "gemini" in harnesses_in_use(tmp_path / "project")
