import copy
import json
import subprocess
import sys

import pytest
from captures import GOAL, SHAPES, filler, kinds, request, save, step, tool
from helpers import PROJECT

from memory.errors import HalflifeError
from memory.window import ToolSearch, Window, audit
from memory.window.auditing.checks import KINDS

MANY = [tool(f"t{number}") for number in range(25)] + [
    tool("send_fax") | {"description": "Send a fax."}
]


def reply(shape, number, name="run", /, **arguments):
    message = step(number, "", name, shape)[0]
    if shape == "anthropic":
        message["content"][0]["input"] = arguments
        return message | {"type": "message"}
    if shape == "openai-chat":
        message["tool_calls"][0]["function"]["arguments"] = json.dumps(arguments)
        return {"choices": [{"message": message}]}
    return {"output": [message | {"arguments": json.dumps(arguments)}]}


def history(body):
    return body.get("messages") or body["input"]


def opened(shape, tools=None, **options):
    tools = tools or [tool("run"), tool("deploy")]
    return Window(request(tools=tools, shape=shape), folder="spill", model=None, **options)


@pytest.mark.parametrize("shape", SHAPES)
def test_it_only_appends_and_passes_the_audit(shape):
    window, sent = opened(shape), []
    for number in range(12):
        sent.append(window.request(time=f"09:{number:02}:00", branch=("trunk", "clean")))
        [call] = window.receive(reply(shape, number, path="x"))
        assert (call.name, call.arguments) == ("run", {"path": "x"})
        window.answer(call, filler(3000) if number % 2 else {"rows": number})
    key = "input" if shape == "openai-responses" else "messages"
    for earlier, later in zip(sent, sent[1:], strict=False):  # noqa: RUF007
        assert later | {key: later[key][: len(earlier[key])]} == earlier
    text = json.dumps(sent[-1])
    assert [text.count(phrase) for phrase in ("time: ", "branch: ", f"Current goal: {GOAL}")] == [
        12,
        1,
        2,
    ]
    assert kinds(audit(save(*sent))) == []
    assert [(drop.kind, drop.step) for drop in window.dropped] == [
        ("spilled", number) for number in range(2, 13, 2)
    ]
    assert window.dropped[0].path.read_text() == filler(3000)
    assert ("cache_control" in sent[0]) == (shape == "anthropic")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_blocked_tool_stays_listed_and_refuses(shape):
    window = opened(shape)
    first = window.request()
    window.block("deploy", "frozen until Monday")
    assert window.receive(reply(shape, 0, "deploy")) == []
    second = window.request()
    assert second["tools"] == first["tools"]
    assert "frozen until Monday" in json.dumps(history(second)[-1])
    assert [(drop.kind, drop.tool) for drop in window.dropped] == [("refused", "deploy")]
    window.unblock("deploy")
    assert len(window.receive(reply(shape, 1, "deploy"))) == 1


def test_anthropic_tool_search():
    window = opened("anthropic", MANY, core=["t1"])
    tools = window.request()["tools"]
    assert [definition["name"] for definition in tools if not definition.get("defer_loading")] == [
        "search_tools",
        "t1",
    ]
    assert window.receive(reply("anthropic", 0, "search_tools", query="fax")) == []
    [result] = history(window.request())[-1]["content"]
    assert result["content"] == [{"type": "tool_reference", "tool_name": "send_fax"}]


def test_responses_tool_search():
    window = opened("openai-responses", MANY)
    assert window.request()["tools"][0]["type"] == "tool_search"
    call = {"type": "tool_search_call", "execution": "client", "call_id": "c"}
    assert window.receive({"output": [call | {"arguments": {"query": "fax"}}]}) == []
    output = history(window.request())[-1]
    assert (output["type"], output["call_id"]) == ("tool_search_output", "c")
    assert [definition["name"] for definition in output["tools"]] == ["send_fax"]


def test_chat_reaches_deferred_tools_through_one_tool_that_respects_blocks():
    window = opened("openai-chat", MANY)
    assert [definition["function"]["name"] for definition in window.request()["tools"]] == [
        "search_tools",
        "call_tool",
    ]
    window.receive(reply("openai-chat", 0, "search_tools", query="fax"))
    assert json.loads(history(window.request())[-1]["content"])[0]["name"] == "send_fax"
    [call] = window.receive(
        reply("openai-chat", 1, "call_tool", name="send_fax", arguments={"to": 1})
    )
    assert (call.name, call.arguments) == ("send_fax", {"to": 1})
    window.answer(call, "sent")
    window.block("send_fax", "no paper")
    for number, name in enumerate(("send_fax", "unknown"), 2):
        window.request()
        assert window.receive(reply("openai-chat", number, "call_tool", name=name)) == []


def test_no_caller_can_change_what_was_sent():
    body = request()
    window = Window(body)
    first = window.request(now=1)
    kept = copy.deepcopy(first)
    body["messages"].clear()
    first["messages"][0]["content"] = "changed"
    assert window.request(now=1) == kept


def test_parallel_results_keep_their_order_and_come_before_text():
    window = opened("anthropic")
    both = [block for number in (0, 1) for block in reply("anthropic", number)["content"]]
    first, second = window.receive({"content": both})
    window.answer(second, "boom", error=True)
    with pytest.raises(HalflifeError, match="call_0"):
        window.request()
    window.say("Translate the footer instead.")
    window.answer(first, "fine")
    with pytest.raises(HalflifeError, match="not waiting"):
        window.answer(first, "again")
    content = history(window.request())[-1]["content"]
    assert [block.get("tool_use_id", "text") for block in content] == ["call_0", "call_1", "text"]
    assert content[1]["is_error"]


def test_the_goal_follows_the_user_unless_one_is_set():
    for goal, restated in ((None, "Translate the footer."), ("Ship it.", "Ship it.")):
        window = opened("anthropic", goal=goal, goal_every=1)
        window.say("Translate the footer.")
        window.say("thanks")
        window.request()
        window.answer(*window.receive(reply("anthropic", 0)), "ok")
        assert f"Current goal: {restated}" in history(window.request())[-1]["content"][-1]["text"]


def test_pictures_stay_and_reading_a_spill_is_not_spilled():
    window = opened("anthropic")
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 9000}}
    window.answer(
        *window.receive(reply("anthropic", 0)), [{"type": "text", "text": filler(3000)}, image]
    )
    receipt, picture = history(window.request())[-1]["content"][0]["content"]
    assert (receipt["text"][:5], picture) == ("Saved", image)
    [call] = window.receive(reply("anthropic", 1, path=str(window.dropped[0].path)))
    window.answer(call, filler(3000))
    assert history(window.request())[-1]["content"][0]["content"] == filler(3000)


def test_an_sdk_object_and_a_final_reply():
    from pydantic import create_model

    message = create_model("Message", content=(list, ...), stop_sequence=(str | None, None))
    window = opened("anthropic")
    assert window.receive(message(content=[{"type": "text", "text": "Done."}])) is None
    assert history(window.request())[-1]["content"][0]["text"] == "Done."


def test_the_example_goes_from_seven_findings_to_none():
    subprocess.run([sys.executable, PROJECT / "examples/agent_loop.py", "out"], check=True)
    naive, managed = audit("out/naive.jsonl"), audit("out/managed.jsonl")
    assert naive.usage.requests == 41
    assert tuple(dict.fromkeys(kinds(naive))) == tuple(KINDS)
    assert (managed.findings, managed.unchecked) == ((), ())
    assert managed.usage.sent <= naive.usage.sent / 4
    assert len({(turn.system, turn.tools, turn.other) for turn in managed.turns}) == 1


def test_the_examples_help_writes_nothing(tmp_path):
    (folder := tmp_path / "empty").mkdir()
    command = [sys.executable, PROJECT / "examples/agent_loop.py", "--help"]
    assert subprocess.check_output(command, cwd=folder, text=True).startswith("usage:")
    assert not any(folder.iterdir())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_resumed_history_that_has_drifted_gets_its_goal_at_once(shape):
    drifted = request(
        [message for number in range(8) for message in step(number, shape=shape)], shape=shape
    )
    assert kinds(audit(save(drifted))) == ["goal_drift"]
    assert kinds(audit(save(Window(drifted).request()))) == []


def test_a_forced_tool_is_not_deferred():
    first = request(tools=MANY) | {"tool_choice": {"type": "tool", "name": "t3"}}
    tools = Window(first, core="t12", model=None).request()["tools"]
    assert [
        definition["name"] for definition in tools[1:] if not definition.get("defer_loading")
    ] == ["t3", "t12"]


def test_a_process_s_bytes_are_answered_as_text():
    window = opened("openai-chat")
    [call] = window.receive(reply("openai-chat", 0))
    window.answer(call, "Größe\n".encode())
    assert history(window.request())[-1]["content"] == "Größe\n"


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (lambda: Window("hello"), "Give a request"),
        (lambda: Window(request(), shape="openai"), "no shape 'openai'"),
        (lambda: Window(request()).receive("hello"), "the whole response"),
        (lambda: ToolSearch({"tools": MANY}), "a list of dicts"),
    ],
)
def test_a_wrong_argument_is_explained(mistake, told):
    with pytest.raises(HalflifeError, match=told):
        mistake()
