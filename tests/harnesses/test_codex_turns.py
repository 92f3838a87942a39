import json

import pytest
from captures import filler, kinds, save
from logs import (
    SHOP,
    codex,
    codex_count,
    codex_ran,
    codex_says,
    codex_script,
    outcomes,
    talk,
    turns,
    typed,
)

from memory.harnesses.transcripts import read_transcript
from memory.window import audit

PARENT, FORK = (f"019e0000-000{digit}-7000-8000-000000000000" for digit in (1, 5))
META = codex("session_meta", id=PARENT, cwd=SHOP)
FIRST = [codex_says("user", "Port the mailer."), codex_says("assistant", "Ok."), codex_count(900)]


def direct(name, arguments, output):
    call_id = json.dumps(arguments)
    return [
        codex("response_item", type="function_call", name=name, arguments=call_id, call_id=call_id),
        codex("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def numbered(records, start=0):
    return [record | {"ordinal": ordinal} for ordinal, record in enumerate(records, start)]


def test_rolled_back_turns_are_gone():
    path = save(
        META,
        *FIRST,
        codex_says("user", "Print it all."),
        *direct("shell", {}, filler(5000)),
        codex_count(950),
        codex_says("user", "<environment_context>elsewhere</environment_context>"),
        codex_says("user", "Print it again."),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
        codex_says("user", "Count them."),
        codex_says("assistant", "Ninety."),
        codex_count(920),
    )
    assert typed(path) == ["Port the mailer.", "Count them."]
    report = audit(path)
    assert (kinds(report), report.usage.last_request, report.usage.sent) == ([], 920, 2770)


def test_a_reverted_thread_goes_on_in_another_file():
    old = [META, *FIRST, codex_says("user", "Print it all."), *direct("shell", {}, filler(5000))]
    old[3:3] = direct("shell", {"n": 1}, filler(700))
    first = save(*numbered(old), name=f"sessions/2026/06/01/rollout-1-{PARENT}.jsonl")
    base = {"thread_id": PARENT, "end_ordinal_exclusive": 6}
    new = [codex("session_meta", id=PARENT, history_base=base), codex_says("user", "Count them.")]
    second = save(*numbered(new, 6), name=f"sessions/2026/06/02/rollout-2-{PARENT}_{FORK}.jsonl")
    assert (typed(first), typed(second)) == (["Port the mailer."], ["Count them."])
    assert audit(second).tokens.largest_result == pytest.approx(700, rel=0.05)
    first.unlink()
    assert audit(second).tokens.history is None


@pytest.mark.parametrize("has_turn_ids", [False, True])
def test_a_fork_repeats_its_parents_turns_but_not_their_usage(has_turn_ids):
    def turn(digit):
        turn_id = PARENT.replace("0001", f"000{digit}")
        return [codex("turn_context", turn_id=turn_id)] if has_turn_ids else []

    second = 0 if has_turn_ids else 30
    parent = save(META, *turn(2), *FIRST, name="parent.jsonl")
    fork = save(
        *(codex("session_meta", id=FORK, forked_from_id=PARENT), META, *turn(2), *FIRST, *turn(6)),
        *(codex_says("user", "Ok.", second), codex_says("assistant", "Ok.", second)),
        codex_count(950, second),
    )
    assert (audit(fork).usage.requests, audit(fork).usage.sent) == (1, 950)
    ids = [one.id for one in turns(fork)]
    assert ids[:2] == [one.id for one in turns(parent)] and len(set(ids)) == 4
    assert read_transcript(fork, print).conversation == FORK


def test_commands_have_their_real_outcome():
    ran = codex_ran("make", 0), codex_ran("make lint", 2, "failed")
    path = save(
        META,
        *codex_script("1", "Script completed\n", *ran, codex_ran("rm x", -1, "declined")),
        *direct("shell", {"command": ["ls", "a b"]}, '{"output":"","metadata":{"exit_code":1}}'),
        *direct("shell_command", {"command": "cat log"}, "Exit code: 0\nOutput:\nExit code: 9\n"),
        *direct("shell", {"command": "rm y"}, "exec command rejected by user"),
        *direct("exec_command", {"cmd": "tox"}, "Process running with session ID 7\nOutput:\na\n"),
        *direct("write_stdin", {"session_id": 7}, "Process exited with code 3\nOutput:\nb\n"),
    )
    assert [outcome for outcome in outcomes(path) if outcome[0]] == [
        ("make", 0, False),
        ("make lint", 2, True),
        ("rm x", None, False),
        ("ls 'a b'", 1, True),
        ("cat log", 0, False),
        ("rm y", None, False),
        ("tox", 3, True),
    ]
    assert turns(path)[-1].text == "a\nb\n"


def test_the_prefix_counts_once_and_a_scripts_reading_is_seen():
    system = filler(1000)
    tools = [{"type": "namespace", "tools": [{"name": "exec", "description": filler(2000)}]}]
    reads = [codex_script(n, filler(200), codex_ran(f"cat {n}.py", 0)) for n in "abcdefghijk"]
    edit = {"type": "FileChange", "id": "patch", "changes": {f"{SHOP}/a.py": {}}}
    report = audit(
        save(
            codex("session_meta", base_instructions={"text": system}),
            codex("response_item", type="additional_tools", role="developer", tools=tools),
            codex_says("developer", system),
            *(record for read in reads for record in read),
            *codex_script("edit", "{}", edit),
        )
    )
    tokens = report.tokens
    assert (tokens.system, tokens.tools, tokens.history) == pytest.approx((1000, 2000, 2200), 0.2)
    assert report.findings[-1].message.startswith("10 files were read")


def test_what_the_harness_and_a_parent_agent_wrote_is_not_typed():
    marks = {"content_item_kinds": ["hooks.context"]}
    records = [
        codex_says("user", "Mind the gap.", internal_chat_message_metadata_passthrough=marks),
        codex_says("user", "<skill>\nAlways test.\n</skill>"),
        codex_says("developer", "Never push."),
        FIRST[0],
    ]
    assert typed(save(META, *records)) == ["Port the mailer."]
    source = {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}
    path = save(codex("session_meta", id=FORK, source=source), *records)
    assert (typed(path), read_transcript(path, print).conversation) == ([], PARENT)


def test_what_an_encrypted_summary_lost_is_unknown():
    kept = [FIRST[0]["payload"], {"type": "compaction", "encrypted_content": "abc"}]
    compacted = codex("compacted", message="", replacement_history=kept)
    path = save(META, codex_says("user", "Never touch the billing tables."), *FIRST, compacted)
    assert talk(path)[-1] == ("compaction", "Port the mailer.")
    assert audit(path).compactions[0].lost is None


def test_the_first_format_had_bare_items():
    context = codex_says("user", f"<environment_context><cwd>{SHOP}</cwd></environment_context>")
    start = {"id": PARENT, "timestamp": "2025-08-01T09:00:00Z", "instructions": None}
    path = save(start, {"record_type": "state"}, *(one["payload"] for one in [context, *FIRST[:2]]))
    assert talk(path) == [("person", "Port the mailer."), ("agent", "Ok.")]
    assert read_transcript(path, print).folder == SHOP


@pytest.mark.parametrize(
    ("meta", "by_program"),
    [
        ({"source": "exec", "originator": "codex_sdk_ts"}, True),
        ({"originator": "codex_exec"}, True),
        ({"source": "vscode", "originator": "codex_vscode"}, False),
    ],
)
def test_a_programs_prompt_is_marked(meta, by_program):
    path = save(codex("session_meta", id=PARENT, **meta), *FIRST)
    assert [turn.by_program for turn in turns(path)] == [by_program, False]


def test_answers_to_a_question_are_picked_or_typed():
    questions = [
        {"id": name, "question": f"Which {name}?", "options": [{"label": "Old"}]}
        for name in ("queue", "port")
    ]
    questions.append({"id": "key", "question": "Your key?", "isSecret": True})
    given = {"queue": ["Old"], "port": ["None of the above", "user_note: 8080"], "key": ["hush"]}
    output = json.dumps({"answers": {name: {"answers": one} for name, one in given.items()}})
    call = {"name": "request_user_input", "arguments": json.dumps({"questions": questions})}
    path = save(
        META,
        codex("response_item", type="function_call", call_id="c1", **call),
        codex("response_item", type="function_call_output", call_id="c1", output=output),
    )
    assert talk(path) == [("choice", "Old"), ("person", "8080")]
    assert turns(path, commands=False)[0].question == "Which queue?"
    assert len({turn.id for turn in turns(path)}) == 4
