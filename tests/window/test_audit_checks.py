import pytest
from captures import (
    GOAL,
    SHAPES,
    claude_step,
    exchange,
    filler,
    kinds,
    request,
    save,
    step,
    steps,
    tool,
    user_line,
)

from memory.window import audit

RULES = filler(3000)
CACHED = {"system": RULES, "cache_control": {"type": "ephemeral"}}


def only(result, kind):
    [finding] = [finding for finding in result.findings if finding.kind == kind]
    return finding


@pytest.mark.parametrize("shape", SHAPES)
def test_five_numbers_and_the_order_of_fixing(shape):
    history = step(0, filler(25_000), shape=shape) + steps(20, 1, result=filler(1750), shape=shape)
    tools = [tool(f"t{number}", 1475) for number in range(30)]
    result = audit(save(request(history, RULES, tools, shape)))
    assert result.format == shape
    sizes = [3000, 45_000, 60_000, 25_000, 60_000]
    assert list(vars(result.tokens).values()) == pytest.approx(sizes, rel=0.1)
    assert kinds(result) == ["fat_result", "tool_search", "goal_drift"]
    assert "over 21 turns" in result.findings[0].message


def test_a_fat_result_is_found_once_with_its_place_and_cost():
    fat = step(0, filler(2100), name="fetch")
    result = audit(save(request(), *(request(fat + steps(number, 1)) for number in range(3))))
    finding = only(result, "fat_result")
    assert finding.place == "capture.jsonl:2 messages[2]"
    assert f"~{result.tokens.largest_result * 3:,} over 3 turns" in finding.message
    assert 1900 < finding.tokens_saved < result.tokens.largest_result
    assert kinds(audit(save(request(step(0, filler(1950)))))) == []


@pytest.mark.parametrize(
    ("tools", "found"),
    [
        ([tool(f"t{number}") for number in range(19)], False),
        ([tool(f"t{number}") for number in range(20)], True),
        ([tool("huge", 11_500)], True),
        ([tool(f"t{number}", 900) | {"defer_loading": True} for number in range(40)], False),
    ],
)
def test_tool_search_thresholds(tools, found):
    assert ("tool_search" in kinds(audit(save(request(tools=tools))))) == found


def test_the_suggested_core_comes_from_the_calls():
    history = step(0, name="t3") + steps(2, 1, name="t7")
    result = audit(save(request(history, tools=[tool(f"t{number}") for number in range(25)])))
    assert "Keep t7, t3 loaded" in only(result, "tool_search").fix


@pytest.mark.parametrize(
    "text",
    [
        "Today is 2026-06-01.", "Date: June 1, 2026", "Heute ist der 01.06.2026", "Now 14:03:59",
        "Current time: 9:30", "session_id: a81f3", "Run 123e4567-e89b-12d3-a456-426614174000",
        "Step 7 of 40", "Turn: 12", "Tokens remaining: 8123", "ts=1780304400", "Today is Monday.",
        "Date: 4 March", "Session: a81f3c9e", "Generated at 09:15", "Iteration 3",
    ],
)  # fmt: skip
def test_changing_values_in_a_system_prompt(text):
    finding = only(audit(save(request(system=f"Be brief.\n{text}"))), "dynamic_system")
    assert finding.place.endswith("line 2")


@pytest.mark.parametrize(
    "text",
    [
        "Step 1: read the file.", "You are gpt-4o-2024-08-06.", "Knowledge cutoff: 2025-01-31",
        "We are open 9:00 to 17:00.", "Use Python 3.11.2 on port 8080.", "Pass the user id along.",
        "Send API version 2023-06-01.", "Run: pytest -n2", "## Step 1", "Turn 2 files into one.",
        "Run: python3 main.py",
    ],
)  # fmt: skip
def test_constant_text_is_not_dynamic(text):
    assert kinds(audit(save(request(system=text)))) == []


def test_a_changed_system_prompt_is_shown_as_a_diff():
    first, second = (f"Be brief.\nMood: {mood}\nBe kind." for mood in ("calm", "cross"))
    finding = only(audit(save(request(system=first), request(step(0), second))), "dynamic_system")
    assert finding.detail == "-Mood: calm\n+Mood: cross"
    assert finding.place == "capture.jsonl:2 system prompt, line 2, column 8"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("names", "told"), [("abc", "added c"), ("a", "removed b"), ("ba", "reordered")]
)
def test_tools_changed(shape, names, told):
    first = request(tools=[tool("a"), tool("b")], shape=shape)
    second = request(step(0, shape=shape), tools=[tool(name) for name in names], shape=shape)
    assert told in only(audit(save(first, second)), "tools_changed").message


def test_moving_a_breakpoint_or_adding_a_deferred_tool_changes_nothing():
    mark = {"cache_control": {"type": "ephemeral"}}
    first = request(tools=[tool("a") | mark], goal=[{"type": "text", "text": filler(2000), **mark}])
    second = request(
        step(0), tools=[tool("a"), tool("b") | {"defer_loading": True}], goal=filler(2000)
    )
    result = audit(save(first, second))
    assert (result.conversations, kinds(result), result.cache_misses) == (1, [], ())


@pytest.mark.parametrize(
    ("change", "minute", "cause", "place"),
    [
        ({"system": RULES + "!"}, 1, "system_changed", "system prompt, line"),
        ({"tools": [tool("a")]}, 1, "tools_changed", "tools[0]"),
        ({"history": step(0, "edited") + step(1)}, 1, "messages_changed", "messages[2]"),
        ({"model": "other"}, 1, "model_changed", "model (m to other)"),
        ({"cache_control": None}, 1, "not_requested", None),
        ({}, 1, "unknown", None),
        ({}, 6, "expiry", None),
    ],
)
def test_a_cache_miss_names_its_cause(change, minute, cause, place):
    second = exchange(request(**{"history": steps(2)} | CACHED | change), 0, 3100, minute)
    if cause == "not_requested":
        second["response"]["usage"] |= {"input_tokens": 3100, "cache_creation_input_tokens": 0}
    result = audit(save(exchange(request(step(0), **CACHED), 0, 3100), second))
    [miss] = result.cache_misses
    assert (miss.cause, miss.request, miss.expected) == (cause, 2, cause == "expiry")
    assert miss.differs_at is None if place is None else miss.differs_at.startswith(place)
    assert miss.cost_multiple == (10 if cause == "not_requested" else 12.5)
    assert ("cache_miss" in kinds(result)) == (cause != "expiry")


def test_an_hour_long_cache_has_not_expired_after_ten_minutes():
    hour = {"system": RULES, "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    path = save(
        *(
            exchange(request(steps(step_count), **hour), 0, 3100, step_count * 10)
            for step_count in range(2)
        )
    )
    [miss] = audit(path, cache_price=0.25).cache_misses
    assert (miss.cause, miss.cost_multiple) == ("unknown", 5)


@pytest.mark.parametrize(("read", "written"), [(3000, 100), (0, 500)])
def test_hits_and_prompts_too_small_to_cache_are_no_misses(read, written):
    path = save(exchange(request(), 0, read + written), exchange(request(step(0)), read, written))
    assert audit(path).cache_misses == ()


def test_a_rewritten_history_is_a_miss_even_without_usage():
    long = steps(2, 1, result=filler(1500))
    result = audit(save(request(step(0, "a") + long), request(step(0, "b") + long + step(3))))
    assert "messages[2]" in only(result, "cache_miss").message
    assert 8 < result.cache_misses[0].cost_multiple <= 10


def test_compaction_between_requests_explains_a_miss():
    long = request(steps(4, result=filler(1500)), goal=f"{GOAL} Keep amounts in cents.", **CACHED)
    short = request(goal=f"Summary so far: {GOAL}", **CACHED)
    result = audit(save(exchange(long, 0, 9000), exchange(short, 0, 3020)))
    [event] = result.compactions
    assert (event.before, event.after, event.lost) == (9000, 3020, ("Keep amounts in cents.",))
    assert [miss.cause for miss in result.cache_misses] == ["compaction"]
    assert kinds(result) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_goal_drift_starts_after_five_steps(shape):
    found = [
        kinds(audit(save(request(steps(step_count, shape=shape), shape=shape))))
        for step_count in (5, 6)
    ]
    assert found == [[], ["goal_drift"]]


@pytest.mark.parametrize(
    ("messages", "restated"),
    [
        ([{"role": "user", "content": "Now also translate the footer."}], True),
        ([{"role": "user", "content": "<system-reminder>Current goal: x</system-reminder>"}], True),
        ([{"role": "assistant", "content": "Back to repairing the Danish invoice export."}], True),
        (step(50, name="TodoWrite"), True),
        (step(50, f"done\n\nGoal: {GOAL}"), True),
        ([{"role": "user", "content": "ok, continue"}], False),
        ([{"role": "user", "content": "<context>\ntime: half past nine\n</context>"}], False),
    ],
)
def test_what_counts_as_stating_the_goal(messages, restated):
    result = audit(save(request(steps(6) + messages + step(99))))
    assert ("goal_drift" not in kinds(result)) == restated


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Read", lambda path: {"file_path": path}),
        ("mcp__fs__read_file", lambda path: {"path": path}),
        ("shell", lambda path: {"command": ["bash", "-lc", f"sed -n '1,200p' {path}"]}),
        ("Bash", lambda path: {"command": f"cd src && cat {path} 2>/dev/null | head"}),
    ],
)
def test_bulk_reading(name, arguments):
    def found(paths, more=()):
        reads = [
            step(number, filler(300), name, **arguments(path)) for number, path in enumerate(paths)
        ]
        history = [message for read in reads for message in read] + list(more)
        return "bulk_reading" in kinds(audit(save(request(history))))

    paths = [f"src/file{number}.py" for number in range(10)]
    assert found(paths)
    assert not found(paths[:9])
    assert not found(paths[:1] * 10)
    assert not found(paths, step(99, name="Edit", file_path=paths[0]))


@pytest.mark.parametrize(
    ("model", "is_miss"),
    [("claude-opus-5", [True, True]), ("m", [False, True]), ("claude-opus-4-6", [False, False])],
)
def test_the_smallest_cacheable_prompt_depends_on_the_model(model, is_miss):
    for size, expected in zip((600, 3000), is_miss, strict=True):
        sent = [exchange(request(steps(count), model=model), 0, size) for count in range(2)]
        assert bool(audit(save(*sent)).cache_misses) == expected


@pytest.mark.parametrize(
    ("options", "minute", "cause"),
    [
        ({"model": "gpt-5.1"}, 20, "expiry"),
        ({"model": "gpt-6"}, 20, "unknown"),
        ({"model": "gpt-6"}, 40, "expiry"),
        ({"prompt_cache_options": {"ttl": "1h"}}, 40, "unknown"),
    ],
)
def test_an_openai_cache_lasts_as_long_as_its_model_or_request_says(options, minute, cause):
    shape = "openai-responses"
    bodies = [request(steps(count, shape=shape), shape=shape, **options) for count in range(2)]
    path = save(exchange(bodies[0], 0, 3000), exchange(bodies[1], 0, 3000, minute))
    assert [miss.cause for miss in audit(path).cache_misses] == [cause]


def test_several_runs_of_the_model_add_up_but_are_not_one_prompt():
    sent = exchange(request(), 3000, 3100)
    runs = [exchange({}, *figures)["response"]["usage"] for figures in ((0, 3000), (3000, 100))]
    sent["response"]["usage"]["iterations"] = [{"type": "message", **run} for run in runs]
    usage = audit(save(sent)).usage
    assert (usage.last_request, usage.sent, usage.cache_read) == (3100, 6100, 3000)


@pytest.mark.parametrize("name", ["TaskCreate", "TaskUpdate"])
def test_a_task_tool_states_the_goal(name):
    assert kinds(audit(save(request([*steps(9), *step(9, name=name)])))) == []


PICTURE = {"type": "image", "source": {"type": "base64", "data": "QUJD"}}


def history_parts(result, thought="Hm."):
    """The split of a transcript that grows by 1,500 tokens with each of four such results."""
    lines = [user_line(GOAL)]
    for number in range(5):
        lines += claude_step(number, 0, 20_000 + 1500 * number, result)
        lines[-3]["message"]["content"][0]["thinking"] = thought
    return audit(save(*lines)).history_parts


@pytest.mark.parametrize(
    ("result", "thought", "part"),
    [
        ([PICTURE], "Hm.", "results"),
        ([{"type": "text", "text": "Clicked."}, PICTURE], "Hm.", "results"),
        (filler(1200), "", "results"),
        ("ok", "", "messages"),
        ([PICTURE], "", "unknown"),
        ("ok", "Hm.", "unknown"),
    ],
    ids=range(6),
)
def test_growth_is_booked_to_what_caused_it_or_is_unknown(result, thought, part):
    assert history_parts(result, thought)[part] == pytest.approx(6000, rel=0.02)


@pytest.mark.parametrize("shape", SHAPES)
def test_pictures_in_one_request_count_only_with_usage(shape):
    body = request(steps(4, result=[PICTURE], shape=shape), shape=shape)
    reported, bare = audit(save(exchange(body, 0, 6000))), audit(save(body))
    assert reported.history_parts["results"] == pytest.approx(6000, rel=0.02)
    assert bare.history_parts == {} and "Pictures" in bare.warnings[0]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("Read", {"file_path": "a.py"}, "Read only the lines"),
        ("Bash", {"command": "cat Makefile"}, "Read only the lines"),
        ("Agent", {}, "shorter at its source"),
        ("Bash", {"command": "pytest"}, "memory spill"),
    ],
)
def test_spilling_is_advised_only_where_hooks_spill(name, arguments, advice):
    lines = claude_step(1, 0, 20_000, filler(3000))
    lines[1]["message"]["content"][0] |= {"name": name, "input": arguments}
    assert advice in only(audit(save(user_line(GOAL), *lines)), "fat_result").fix
