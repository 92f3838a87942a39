import json
from pathlib import Path

import pytest
from captures import filler, kinds, save, tool
from logs import bash, node, outcomes, reply, result, talk, turns, typed, user

from memory.errors import HalflifeError
from memory.harnesses.transcripts import read_transcript
from memory.support import json_records
from memory.window import audit

START = [user("u1", None, "Port the mailer."), reply("a1", "u1", "Which one?")]
REWOUND = [
    *START,
    node("hook", "a1", "system", subtype="stop_hook_summary"),
    user("u2", "hook", "Print every address."),
    bash("c1", "u2", "cat addresses"),
    result("r1", "c1", filler(5000)),
    reply("a2", "r1", "Printed.", 9000, 5000),
    user("u3", "a1", "Only count them."),
    reply("a3", "u3", "Ninety.", 9000, 20),
]


def test_a_rewound_branch_is_neither_said_nor_in_the_window_but_was_paid_for(cli):
    path = save(*REWOUND)
    assert [text for _, text in talk(path)] == [
        *("Port the mailer.", "Which one?", "Only count them.", "Ninety.")
    ]
    assert outcomes(path) == []
    report = audit(path)
    assert "fat_result" not in kinds(report)
    assert (report.usage.sent, report.usage.last_request) == (41_020, 9020)
    assert report.tokens.history < 100
    assert cli.json("audit", "-", stdin=path.read_text())["tokens"]["largest_result"] == 0


@pytest.mark.parametrize(
    "last_lines",
    [
        [user("u3", "missing", "Go on.")],
        [user("u3", None, "Go on.")],
        [reply("late", "a1", "Nothing to add."), user("u3", "late", "Go on.")],
        [user("u3", "a2", "Go on."), node("late", "a1", "progress")],
        [user("u3", "a2", "Go on."), user("late", "a1", "<command-name>/exit</command-name>")],
        [user("u3", "a2", "Go on."), *START],
    ],
    ids=["broken link", "restart", "stale reply", "late progress", "stale command", "repeats"],
)
def test_a_fork_that_is_no_rewind_loses_nothing(last_lines):
    path = save(*START, user("u2", "a1", "The old one."), reply("a2", "u2", "Fine."), *last_lines)
    assert typed(path) == ["Port the mailer.", "The old one.", "Go on."]


def test_the_harnesss_words_on_a_declined_question_are_not_the_persons():
    declined = "The user doesn't want to proceed. To go on, the user said:\n"
    inserted = "The user wants to clarify these questions.\n    Start by asking them."
    path = save(*START, bash("c0", "a1", "make"), result("r0", "c0", declined + inserted, True))
    assert typed(path) == ["Port the mailer."]


def test_each_of_several_parallel_calls_has_its_own_outcome():
    commands = ("make", "make lint", "make clean", "grep x", "sleep 9")
    refusal = "The user doesn't want to proceed. To go on, the user said:\nLeave the cache alone."
    path = save(
        *START,
        *(bash(f"c{n}", f"c{n - 1}" if n else "a1", line) for n, line in enumerate(commands)),
        result("r0", "c0", "built", toolUseResult={"uuid": "not the line's"}),
        result("r1", "c1", "Exit code 2\nunused name", True),
        result("r2", "c2", refusal, True),
        result("r3", "c3", "", toolUseResult={"returnCodeInterpretation": "No matches"}),
        result("r4", "c4", "Exit code 137\n[Request interrupted by user for tool use]", True),
        user("u2", "r0", "Go on."),
    )
    assert outcomes(path) == [
        ("make", 0, False),
        ("make lint", 2, True),
        *((command, None, False) for command in commands[2:]),
    ]
    assert typed(path) == ["Port the mailer.", "Leave the cache alone.", "Go on."]


def test_a_compaction_keeps_what_came_before_and_says_what_the_agent_kept():
    metadata = {"preservedMessages": {"uuids": ["u2"]}}
    path = save(
        *START,
        user("u2", "a1", "Keep the old headers."),
        node("edge", None, "system", subtype="compact_boundary", compactMetadata=metadata),
        user("summary", "edge", "A mailer is being ported.", isCompactSummary=True),
        user("u3", "u2", "Go on."),
    )
    assert talk(path)[2:] == [
        ("person", "Keep the old headers."),
        ("compaction", "A mailer is being ported.\n\nKeep the old headers."),
        ("person", "Go on."),
    ]


@pytest.mark.parametrize(
    ("content", "keys", "words"),
    [
        ("<system-reminder>Be tidy.</system-reminder>Use tabs.", {}, ["Use tabs."]),
        ("<command-name>/ship</command-name><command-args>at noon</command-args>", {}, ["at noon"]),
        ("Why is <context> never closed?", {}, ["Why is <context> never closed?"]),
        ("Half an emoji: \ud83d", {}, ["Half an emoji: ?"]),
        ("Always ship with care.", {"isMeta": True}, []),
        ("The build is done.", {"origin": {"kind": "task-notification"}}, []),
        ("<agent-notification>Done.</agent-notification> Read it.", {}, []),
        ("Implement the following plan:\n\nNever use tabs.", {}, []),
        ("Find the mailer.", {"isSidechain": True}, []),
    ],
)
def test_only_typed_words_are_the_persons(content, keys, words):
    Path("chat.jsonl").write_text(json.dumps(user("u1", None, content) | keys) + "\n")
    assert typed(Path("chat.jsonl")) == words


def test_an_answer_is_typed_unless_it_was_offered():
    questions = [{"question": text, "options": [{"label": "Yes"}]} for text in ("Now?", "Where?")]
    details = {"questions": questions, "answers": {"Now?": "Yes", "Where?": "In Oslo only"}}
    path = save(bash("c1", None, "ask"), result("r1", "c1", "Answered.", toolUseResult=details))
    assert talk(path) == [("choice", "Yes"), ("person", "In Oslo only")]
    choice, answer = turns(path, commands=False)
    assert (choice.question, choice.call_id, answer.call_id) == ("Now?", "c1", "c1")
    assert choice.id != answer.id


def test_several_labels_are_one_choice_and_no_prompt_of_the_replay(memory):
    options = [{"label": label} for label in ("Yes", "Mail", "Yes, later")]
    details = {
        "questions": [{"question": "Which?", "options": options}],
        "answers": {"Which?": "Mail, Yes, later, and fax"},
    }
    path = save(bash("c1", None, "ask"), result("r1", "c1", "Answered.", toolUseResult=details))
    assert talk(path) == [("choice", "Mail, Yes, later"), ("person", "and fax")]
    played = memory.replay(path)
    assert (played.prompts.count, played.calls.count) == (0, 1)


def test_a_programs_prompt_is_marked_though_a_person_resumes_the_conversation():
    path = save(
        user("u1", None, "Label this chat.", entrypoint="sdk-ts"),
        reply("a1", "u1", "Mail.", entrypoint="sdk-ts"),
        user("u2", "a1", "Why that?", entrypoint="cli"),
    )
    assert [turn.by_program for turn in turns(path)] == [True, False, False]


@pytest.mark.parametrize("has_own_line", [False, True])
def test_each_queued_message_comes_once(has_own_line):
    def queue(operation, **keys):
        return {"type": "queue-operation", "operation": operation, **keys}

    texts = ["No new tables.", "And no views."]
    attached = [
        node(text, "a1", "attachment", attachment={"type": "queued_command", "prompt": text})
        for text in texts
    ]
    path = save(
        *START,
        *(queue("enqueue", content=text) for text in (*texts, "Then rest.")),
        *(attached if has_own_line else ()),
        *(queue("remove"), queue("remove"), queue("dequeue")),
        user("u2", "a1", "Then rest."),
    )
    assert typed(path) == ["Port the mailer.", *texts, "Then rest."]


def test_talk_is_read_without_parsing_tool_output(monkeypatch):
    path = save(*START, bash("c1", "a1", "cat log"), result("r1", "c1", "secret output"))
    parsed_lines = []
    parse = json_records._objects_in_line
    monkeypatch.setattr(
        json_records, "_objects_in_line", lambda line: parsed_lines.append(line) or parse(line)
    )
    assert len(turns(path, commands=False)) == 2
    assert parsed_lines and not any("secret output" in line for line in parsed_lines)


def test_a_copy_keeps_the_ids_and_its_requests_count_once():
    first = save(*START, name="chats/first.jsonl")
    copy = save(
        *START, user("u2", "a1", "Go on."), reply("a2", "u2", "Done."), name="chats/b.jsonl"
    )
    assert [turn.id for turn in turns(copy)][:2] == [turn.id for turn in turns(first)]
    assert audit("chats").usage.requests == 2


def test_the_logged_prefix_and_attachments_are_counted():
    shape = {"system": [{"type": "text", "text": filler(1000)}], "tools": [tool("Bash", 3000)]}
    rendered = [{"content": filler(500)}]
    logged = {"type": "hook_success", "content": filler(9000)}
    path = save(
        START[0],
        node("rules", "u1", "attachment", attachment={"type": "instructions"}, rendered=rendered),
        node("hook", "rules", "attachment", attachment=logged),
        {"type": "api-request-shape", "shapeHash": "main", "shape": shape},
        {"type": "api-request", "id": "first", "shapeHash": "main"},
        {"type": "api-request-shape", "shapeHash": "title", "shape": {"system": "Name it."}},
        reply("a1", "hook", "Done.", 0, 4600, requestRef="first"),
    )
    tokens = audit(path).tokens
    assert (tokens.system, tokens.tools, tokens.history) == pytest.approx((1000, 3000, 500), 0.15)


def test_a_lost_history_is_a_miss_although_the_system_prompt_was_read():
    path = save(
        START[0],
        reply("a1", "u1", "One.", 20_000, 60_000),
        reply("a2", "a1", "Two.", 20_000, 60_100),
        reply("a3", "a2", "Three.", 80_000, 200),
    )
    [miss] = audit(path).cache_misses
    assert (miss.request, miss.tokens, miss.expected, miss.cost_multiple) == (2, 60_000, False, 9.5)


def test_emptied_results_leave_the_window():
    cleared = {"microcompactMetadata": {"compactedToolIds": ["c1"]}}
    path = save(
        *REWOUND[:7],
        node("edge", "a2", "system", subtype="microcompact_boundary", **cleared),
        reply("a3", "edge", "Go.", 5000, 4100),
    )
    report = audit(path)
    assert (report.tokens.largest_result, report.cache_misses[-1].cause) == (0, "compaction")


def test_a_growing_file_is_read_up_to_its_broken_line():
    path = save(*START, bash("c1", "a1", "ls"), result("r1", "c1", "files"))
    path.write_text(path.read_text()[:-30])
    warnings = []
    assert len(list(read_transcript(path, warnings.append).turns(commands=False))) == 2
    assert len(warnings) == 1 and "truncated" in warnings[0]


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b'{"role": "user", "message": {"content": [{"type": "text", "text": "Hi"}]}}', "Cursor"),
        (b"\x28\xb5\x2f\xfd packed", ".zst"),
        (b'{"type": "user", "uuid": "1", "message": {"parts": [{"text": "Hi"}]}}', "Gemini CLI"),
        (b'{"messages": [{"author": "me", "content": "Hi"}]}', "Gemini CLI"),
    ],
)
def test_another_format_is_refused_by_name(data, named):
    Path("other").write_bytes(data)
    for read in (audit, lambda path: read_transcript(path, print)):
        with pytest.raises(HalflifeError, match=named) as caught:
            read(Path("other"))
        assert caught.value.code == "unknown_format"
