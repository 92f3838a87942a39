import json
import os
import random
import tracemalloc
import uuid
from pathlib import Path

import pytest
from captures import (
    GOAL,
    SHAPES,
    claude_step,
    claude_transcript,
    codex_transcript,
    exchange,
    filler,
    kinds,
    request,
    response,
    save,
    step,
    steps,
    tool,
    user_line,
)
from logs import GEMINI_START, codex_ran, codex_script, gemini, gemini_ran

from memory.errors import HalflifeError
from memory.harnesses.transcripts import read_transcript
from memory.support.jsonable import dumps
from memory.window import audit


def test_claude_code_transcript():
    result = audit(save(*claude_transcript()))
    assert (result.format, result.tokens.system, result.tokens.tools) == ("claude-code", None, None)
    assert (result.usage.requests, result.usage.cache_read) == (3, 20_000)
    assert (result.usage.sent, result.usage.last_request) == (65_150, 20_050)
    [event] = result.compactions
    assert (event.trigger, event.before, event.after) == ("auto", 26_000, 20_050)
    assert event.lost == ("Never touch the billing tables.",)
    assert [miss.cause for miss in result.cache_misses] == ["compaction"]
    assert kinds(result) == ["fat_result"]
    assert "over 1 turn, until it left" in result.findings[0].message
    assert result.tokens.history < 100
    assert result.unchecked == ("tool_search", "dynamic_system", "tools_changed")


@pytest.mark.parametrize(
    "metadata",
    [
        {"preservedMessages": {"uuids": ["rule"]}},
        {"preservedSegment": {"headUuid": "goal", "tailUuid": "rule"}},
    ],
)
def test_a_preserved_message_is_not_lost(metadata):
    assert audit(save(*claude_transcript(**metadata))).compactions[0].lost == ()


def test_only_what_the_user_typed_can_be_lost():
    queued = {"type": "queue-operation", "content": "Write the changelog too."}
    lines = claude_transcript("<task-notification>x</task-notification>\nRead the output file now.")
    lines[2:2] = [
        user_line("Always load this skill first.", isMeta=True),
        queued | {"operation": "enqueue"},
        {"type": "queue-operation", "operation": "remove"},
    ]
    assert audit(save(*lines)).compactions[0].lost == ("Write the changelog too.",)


@pytest.mark.parametrize("usage_first", [True, False])
def test_codex_transcript(usage_first):
    result = audit(save(*codex_transcript(usage_first)))
    assert (result.format, result.tokens.tools) == ("codex", None)
    assert result.tokens.system == pytest.approx(500, rel=0.05)
    assert (result.usage.requests, result.usage.cache_read, result.usage.sent) == (3, 6000, 9003)
    assert result.compactions[0].lost == ("Keep amounts in integer cents.",)


def test_pictures_and_signatures_are_not_text():
    blob = "QUJD" * 50_000
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": blob}}
    parts = [
        image,
        {"type": "document", "source": {"type": "base64", "data": blob}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{blob}"}},
        {"type": "input_file", "file_data": blob},
        {"type": "thinking", "thinking": "Hm.", "signature": blob},
        {"type": "redacted_thinking", "data": blob},
    ]
    reasoning = {"type": "reasoning", "encrypted_content": blob, "summary": []}
    history = [{"role": "user", "content": parts}, reasoning, *step(0, [image])]
    assert audit(save(request(history))).tokens.history < 30


@pytest.mark.parametrize(
    ("shape", "reply"),
    [
        ("anthropic", response(900, 300)),
        ("anthropic", f"data: {json.dumps({'message': response(900, 300)})}\n\ndata: [DONE]\n"),
        (
            "openai-chat",
            {"usage": {"prompt_tokens": 1200, "prompt_tokens_details": {"cached_tokens": 900}}},
        ),
        (
            "openai-responses",
            {"usage": {"input_tokens": 1200, "input_tokens_details": {"cached_tokens": 900}}},
        ),
    ],
)
def test_reported_usage_is_used(shape, reply):
    body = request(system=filler(1000), shape=shape)
    result = audit(save({"request": {"body": json.dumps(body)}, "response": reply}))
    assert (result.usage.sent, result.usage.cache_read) == (1200, 900)
    assert result.tokens.system + result.tokens.history == 1200
    assert "sent" not in result.estimated
    bare = audit(save(body))
    assert bare.usage.cache_read is None
    assert "sent" in bare.estimated


def test_history_kept_by_the_provider():
    call, output = step(0, filler(3000), "fetch", "openai-responses")
    second = {"model": "m", "previous_response_id": "resp_1", "input": [output]}
    assert audit(save(second)).tokens.history is None
    reply = {"id": "resp_1", "model": "m", "output": [call]}
    chained = audit(save({"model": "m", "input": GOAL}, reply, second))
    assert chained.tokens.history == pytest.approx(3000, rel=0.05)
    assert "fetch" in chained.findings[0].message


def test_side_calls_are_conversations_of_their_own():
    main = [request(steps(step_count), tools=[tool("run", 300)]) for step_count in range(3)]
    title = request(system="Write a title.")
    subagent = request(tools=[tool("read")], system="Explore.", goal="List the modules.")
    result = audit(save(main[0], title, main[1], subagent, main[2]))
    assert (result.conversations, result.usage.requests, kinds(result)) == (3, 5, [])
    assert len(result.turns) == 3


def test_parallel_subagents_are_told_apart_by_their_tasks():
    def asked(task, history):
        texts = ("<system-reminder>House rules.</system-reminder>", task)
        return request(history, goal=[{"type": "text", "text": text} for text in texts])

    turns = [
        asked(f"Explore part {part}.", steps(step_count, part * 9))
        for step_count in range(3)
        for part in (1, 2)
    ]
    result = audit(save(*turns))
    assert (result.conversations, len(result.turns)) == (2, 3)


def test_a_folder_is_read_in_the_order_of_its_numbers():
    for number in range(1, 12):
        save(request(steps(number)), name=f"run/request-{number}.json")
        reply = response(2000, 20) if number > 1 else response(0, 2000)
        save(reply, name=f"run/response-{number}.json")
    save({"other": 1}, name="run/settings.json")
    result = audit("run")
    assert (result.usage.requests, result.usage.cache_read, result.cache_misses) == (11, 20_000, ())
    assert "11 steps" in result.findings[0].message
    assert "settings.json" in result.warnings[0]


@pytest.mark.parametrize("seconds", [10, 0])
def test_bodies_under_random_names(seconds):
    for number in range(4):
        name = uuid.UUID(int=random.Random(number).getrandbits(128))
        sent = save(request(steps(number)), name=f"run/{name}.request.json")
        got = save(response(2000 * number, 2000), name=f"run/req_{9 - number}.response.json")
        for offset, path in enumerate((sent, got)):
            os.utime(path, (0, 1000 + (2 * number + offset) * seconds))
    result = audit("run")
    assert [turn.cache_read for turn in result.turns] == [0, 2000, 4000, 6000]
    assert len(result.warnings) == (0 if seconds else 1)


BODIES = [request(steps(step_count), "Größe zählt.", [tool("run")]) for step_count in (1, 7)]
LINES = "".join(json.dumps(body, ensure_ascii=False) + "\n" for body in BODIES)
VARIANTS = {
    "bom": LINES.encode("utf-8-sig"),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "utf-16": LINES.encode("utf-16"),
    "utf-16 without a mark": LINES.encode("utf-16-be"),
    "windows-1252": LINES.encode("cp1252"),
    "blank lines": f"\n \n{LINES.replace(chr(10), chr(10) * 2)}".encode(),
    "no final newline": LINES.strip().encode(),
    "array": json.dumps(BODIES).encode(),
    "indented array": json.dumps(BODIES, indent=2, sort_keys=True).encode(),
    "documents": "\n".join(json.dumps(body, indent="\t") for body in BODIES).encode(),
    "run together": "".join(map(json.dumps, BODIES)).encode(),
    "lines with commas": LINES.replace("}\n", "},\n").encode(),
    "pasted": f"```json\n// captured\n{json.dumps(BODIES, indent=1)}\n```\n".encode(),
    "wrapped": json.dumps({"requests": BODIES}, indent=1).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(variant):
    Path("variant.txt").write_bytes(VARIANTS[variant])
    clean, result = audit(save(*BODIES)), audit("variant.txt")
    assert (result.tokens, result.usage, result.warnings) == (clean.tokens, clean.usage, ())
    assert kinds(result) == ["goal_drift"]


@pytest.mark.parametrize(
    "text", [LINES[:-40], json.dumps(BODIES, indent=1)[:-40]], ids=["lines", "array"]
)
def test_a_truncated_end_is_a_warning(cli, text):
    result = cli("audit", "-", "--json", stdin=text)
    assert "truncated" in result.err
    assert result.json["usage"]["requests"] == 1


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "unknown_format"),
        (b"# Notes\nplain text\n", "unknown_format"),
        (b'{"name": "package"}', "unknown_format"),
        (b"[1, 2]", "unknown_format"),
        (bytes(range(256)) * 9, "unknown_format"),
        (b'{\n"messages": [\n', "bad_json"),
        (b'{"a":' * 10_000, "bad_json"),
        (b'{"a":' * 100_000, "unknown_format"),
    ],
    ids=range(8),
)
def test_what_is_no_capture_is_a_clear_error(cli, data, code):
    Path("odd.json").write_bytes(data)
    error = cli.json("audit", "odd.json", status=1)["error"]
    assert (error["code"], error["message"][:8]) == (code, "odd.json")


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("opening", ['{"input": "', '[{"input": "', '{"a": 1}\n{"input": "'])
def test_a_record_past_the_limit_is_refused_unread(monkeypatch, opening):
    monkeypatch.setattr("memory.support.json_records.MAX_RECORD_CHARACTERS", 2**20)
    Path("huge.json").write_text(opening + "x" * 2**24)

    def refuse():
        with pytest.raises(HalflifeError, match="over 1 MiB"):
            audit("huge.json")

    assert peak_memory(refuse) < 2**23


def test_a_large_transcript_is_streamed():
    result = filler(10_000)
    path = save(*(line for number in range(200) for line in claude_step(number, 1, 1, result)))
    assert peak_memory(lambda: audit(path)) < path.stat().st_size / 5


JUNK = [None, True, -1, 1e999, 10**30, "", "\ud800\x1b", "user", [], [[]], [None], {}, {"type": 1}]


def mutated(value, chance):
    if chance.random() < 0.03:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {
            key: mutated(child, chance) for key, child in value.items() if chance.random() > 0.02
        }
    return [mutated(child, chance) for child in value] if isinstance(value, list) else value


@pytest.mark.parametrize("source", ["claude-code", "codex", "gemini", *SHAPES])
def test_fuzzed_input_is_read_or_refused(source):
    from memory.window.auditing.page import write_audit

    transcripts = {
        "claude-code": claude_transcript(),
        "codex": [*codex_transcript(), *codex_script("1", "done", codex_ran("cat a", 1))],
        "gemini": [
            GEMINI_START,
            gemini("1", "user", GOAL),
            gemini("2", "gemini", "Ok.", tokens={"input": 9}, toolCalls=[gemini_ran("ls", "a")]),
            {"$set": {"messages": [gemini("3", "user", "<state_snapshot>"), {"id": "2"}]}},
            {"$patch": {"updates": [{"id": "2", "content": "Yes."}], "orderIds": ["2", "3"]}},
        ],
    }
    clean = transcripts.get(source) or [
        exchange(
            request(steps(step_count, shape=source, path="a"), tools=[tool("run")], shape=source),
            0,
            2000,
        )
        for step_count in range(4)
    ]
    chance, read = random.Random(source), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 100))):
        data = bytearray(
            "\n".join(json.dumps(mutated(record, chance)) for record in clean).encode()
        )
        for _ in range(chance.choice([0, 0, 3])):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(9)] = chance.randbytes(chance.randrange(4))
        Path("fuzzed").write_bytes(data)
        try:
            result = audit("fuzzed")
        except HalflifeError:
            continue
        read += 1
        if result.format in transcripts:
            for turn in read_transcript(Path("fuzzed"), lambda _: None).turns():
                (turn.text + turn.command).encode()
        assert all(
            count is None or count >= 0 for count in json.loads(dumps(result))["tokens"].values()
        )
        if read % 10 == 0:
            write_audit(result, Path("fuzzed.html"))
    assert read > 50
