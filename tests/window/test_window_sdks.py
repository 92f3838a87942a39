"""`Window` between the real SDKs and a mock provider: what goes on the wire next."""

import json

import pytest
from captures import filler
from pydantic import BaseModel
from sdks import GOAL, SCHEMA, Chat, Messages, Responses

from memory.errors import HalflifeError
from memory.window import ToolSearch, Window

every_api = pytest.mark.parametrize("make_api", [Messages, Chat, Responses])
EXITED = {"type": "exit", "exit_code": 0}
SHELL = {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls", "pwd"]}}
PATCH = {"type": "apply_patch_call", "call_id": "a", "operation": {"type": "delete_file"}}
CLICK = {"type": "click", "button": "left", "x": 1, "y": 2}
COMPUTER = {"type": "computer_call", "call_id": "a", "action": CLICK}
SEARCHING = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}


class Stock(BaseModel):
    barrels: int


def opened(api, fields=None, **options):
    return Window(api.first() | (fields or {}), folder="spill", model=None, **options)


def turn(window, api, *items, stop=None, **fields):
    return window.receive(api.send(window.request(), items, stop, **fields))


@every_api
@pytest.mark.parametrize("way", ["create", "parse", "stream"])
@pytest.mark.parametrize("as_dict", [False, True])
def test_a_reply_goes_back_as_the_provider_gave_it(make_api, way, as_dict):
    api = make_api(way)
    window = opened(api, {} if way == "create" else {api.format_key: Stock})
    call = api.call("a", room="north", parsed=None, index=0) | {"new_field": {"kept": None}}
    items = [api.text('{"barrels": 2}'), call]
    response = api.send(window.request(), items)
    [call] = window.receive(response.to_dict(warnings=False) if as_dict else response)
    assert (call.id, call.name) == ("a", "count")
    assert call.arguments == {"room": "north", "parsed": None, "index": 0}
    call.arguments.clear()
    window.answer(call, "five")
    assert turn(window, api, api.text('{"barrels": 7}')) is None
    window.say("Now the attic, please.")
    *history, _ = api.history(window.request())
    final = api.said([api.text('{"barrels": 7}')])
    assert history == [*api.said(items), api.answered("a", "five"), *final]


def test_a_tool_made_from_a_class_still_reaches_the_parsing_helper():
    from openai import pydantic_function_tool

    api = Responses("parse")
    window = opened(api, {"tools": [pydantic_function_tool(Stock, name="count")]})
    response = api.send(window.request(), [api.call("a", barrels=3)])
    assert response.output[0].parsed_arguments == Stock(barrels=3)
    resumed = Window(api.first() | {"input": [{"role": "user", "content": GOAL}, *response.output]})
    assert api.history(resumed.request()) == [api.call("a", barrels=3)]


@pytest.mark.parametrize("api", [(Messages, "stream"), (Messages,), (Chat,), (Responses,)])
def test_a_call_that_was_cut_off_is_refused_although_it_looks_whole(api):
    make_api, *way = api
    api = make_api(*way)
    window = opened(api)
    calls = [api.call("a", room="north"), api.call("b", room="sou")]
    [whole] = turn(window, api, *calls, stop=api.cut_off)
    window.answer(whole, "five")
    assert whole.id == "a"
    assert "cut off" in json.dumps(api.history(window.request())[-1])
    assert [(drop.kind, drop.reason) for drop in window.dropped] == [("refused", "cut off")]
    assert turn(window, api, api.call("c"), stop=api.cut_off) == []


@pytest.mark.parametrize("way", ["create", "stream"])
def test_a_paused_turn_is_sent_back_as_it_is_and_text_waits(way):
    api = Messages(way)
    window = opened(api)
    assert turn(window, api, SEARCHING, stop="pause_turn") == []
    window.say("Leave out the empty barrels.")
    response = api.send(window.request(hour=9), [api.text("Seven.")])
    assert api.sent["messages"][1:] == api.said([SEARCHING])
    assert window.receive(response) == []
    texts = [block["text"] for block in api.history(window.request())[-1]["content"]]
    assert texts == ["Leave out the empty barrels.", "<context>\nhour: 9\n</context>"]
    assert turn(window, api, api.text("Five.")) is None


def test_commentary_is_not_the_end():
    api = Responses()
    assert turn(opened(api), api, api.text("Looking.") | {"phase": "commentary"}) == []


def test_the_provider_s_code_gets_its_result_whole_alone_and_in_its_container():
    api = Messages()
    window = opened(api, goal_every=1)
    caller = {"type": "code_execution_20260120", "tool_id": "s"}
    container = {"id": "box", "expires_at": "2030-01-01T00:00:00Z"}
    [call] = turn(window, api, api.call("a") | {"caller": caller}, container=container)
    window.answer(call, filler(3000))
    [call] = turn(window, api, api.call("b"))
    assert api.sent["messages"][-1] == api.answered("a", filler(3000))
    assert api.sent["container"] == "box"
    window.answer(call, "five")
    assert GOAL in api.history(window.request())[-1]["content"][-1]["text"]


def test_no_text_follows_a_search_that_the_provider_has_yet_to_run():
    api = Messages()
    window = opened(api)
    window.answer(*turn(window, api, SEARCHING, api.call("a")), "five")
    assert api.history(window.request(hour=9))[-1] == api.answered("a", "five")


def test_a_toolset_s_result_names_the_toolset_and_keeps_the_browser_s_state():
    api = Messages()
    window = opened(api)
    state = {"type": "browser_state", "tabs": [{"tab_id": "1", "title": "Cellar"}]}
    [call] = turn(window, api, api.call("a") | {"toolset_name": "browser"})
    window.answer(call, [api.text(filler(3000)), state])
    [result] = api.history(window.request())[-1]["content"]
    assert result["toolset_name"] == "browser"
    assert result["content"][0]["text"].startswith("Saved")
    assert result["content"][1] == state


@pytest.mark.parametrize(
    ("item", "seen", "result", "options", "fields"),
    [
        (
            PATCH,
            ("apply_patch", {"type": "delete_file"}),
            "No such file.",
            {"error": True},
            {"status": "failed", "output": "No such file."},
        ),
        (
            SHELL | {"action": {"commands": ["ls"], "max_output_length": 50}},
            ("shell", {"commands": ["ls"], "max_output_length": 50}),
            b"gone",
            {"status": 2},
            {
                "output": [{"stdout": "gone", "stderr": "", "outcome": EXITED | {"exit_code": 2}}],
                "max_output_length": 50,
            },
        ),
        (
            COMPUTER | {"pending_safety_checks": [{"id": "k"}]},
            ("computer", {"actions": [CLICK], "pending_safety_checks": [{"id": "k"}]}),
            b"\x89PNG\r\n\x1a\n",
            {},
            {
                "output": {
                    "type": "computer_screenshot",
                    "image_url": "data:image/png;base64,iVBORw0KGgo=",
                }
            },
        ),
        (
            COMPUTER,
            ("computer", {"actions": [CLICK], "pending_safety_checks": []}),
            {"file_id": "f", "acknowledged_safety_checks": [{"id": "k"}]},
            {},
            {
                "output": {"type": "computer_screenshot", "file_id": "f"},
                "acknowledged_safety_checks": [{"id": "k"}],
            },
        ),
        (
            {"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "1"}
            | {"caller": {"type": "program", "caller_id": "p"}},
            ("sql", {"input": "1"}),
            "one",
            {},
            {"output": "one", "caller": {"type": "program", "caller_id": "p"}},
        ),
    ],
)
def test_each_kind_of_call_is_answered_in_its_own_shape(item, seen, result, options, fields):
    api = Responses("stream")
    window = opened(api)
    [call] = turn(window, api, item | {"created_by": "someone"})
    assert (call.name, call.arguments) == seen
    window.answer(call, result, **options)
    output = {"type": f"{item['type']}_output", "call_id": "a"} | fields
    assert api.history(window.request()) == [item, output]


def test_each_command_of_a_shell_call_is_spilled_by_itself():
    api = Responses()
    window = opened(api)
    outputs = [{"stdout": text, "stderr": "", "outcome": EXITED} for text in (filler(3000), "/")]
    window.answer(*turn(window, api, SHELL), outputs)
    long, short = api.history(window.request())[-1]["output"]
    assert (long["stdout"][:5], long["outcome"], short) == ("Saved", EXITED, outputs[1])


def test_chat_s_custom_call_is_returned():
    api = Chat()
    window = opened(api)
    item = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "select 1"}}
    [call] = turn(window, api, item)
    assert (call.name, call.arguments) == ("sql", {"input": "select 1"})
    window.answer(call, "1")
    assert api.history(window.request()) == [*api.said([item]), api.answered("a", "1")]


def test_what_the_provider_ran_is_no_call():
    api = Responses()
    items = [
        {"type": "web_search_call", "id": "w", "status": "completed"},
        {"type": "video_read_call", "call_id": "v", "execution": "server"},
        SHELL,
        {"type": "shell_call_output", "call_id": "a", "output": []},
    ]
    assert turn(opened(api), api, *items, api.text("Seven.")) is None


@pytest.mark.parametrize(
    ("make_api", "item", "stop", "told"),
    [
        (Responses, {"type": "mcp_approval_request", "id": "b"}, None, "mcp_approval_request"),
        (Responses, {"type": "local_shell_call", "call_id": "b"}, None, "local_shell_call"),
        (Responses, {"type": "errand", "call_id": "b"}, None, "`errand`"),
        (Responses, COMPUTER | {"call_id": "b"}, "incomplete", "only a screenshot"),
        (Responses, PATCH, "failed", "not a finished reply"),
        (Responses, PATCH, "in_progress", "not a finished reply"),
        (Chat, {"id": "b", "type": "errand"}, None, "`errand`"),
        (Messages, {"type": "errand_tool_use", "id": "b"}, None, "errand_tool_use"),
        (Messages, SEARCHING, "schema_enforcement_failed", "not a finished reply"),
    ],
)
def test_what_cannot_be_answered_is_an_error_that_changes_nothing(make_api, item, stop, told):
    api = make_api()
    window = opened(api, goal_every=1)
    window.block("count", "The cellar is locked.")
    before = window.request()
    with pytest.raises(HalflifeError, match=told):
        turn(window, api, api.call("z"), item, stop=stop)
    assert (window.request(), window.dropped) == (before, [])


def test_a_broken_stream_or_a_stop_for_no_known_call_is_not_the_end():
    api = Messages("stream")
    with pytest.raises(HalflifeError, match="no stop reason"):
        turn(opened(api), api, api.call("a", room="nor"), stop_reason=None)
    with pytest.raises(HalflifeError, match="cannot answer"):
        turn(opened(api), api, api.text("Well"), stop="tool_use")
    with pytest.raises(HalflifeError, match="whole response"):
        opened(api).receive({"type": "error", "error": {"type": "overloaded_error"}})


@pytest.mark.parametrize(
    ("times", "options", "mark"),
    [
        ([], {}, {"type": "ephemeral"}),
        (["1h", "1h"], {}, {"type": "ephemeral", "ttl": "1h"}),
        (["1h", "5m"], {}, {"type": "ephemeral"}),
        (["5m"] * 4, {}, "left out"),
        ([], {"cache_control": False}, "left out"),
    ],
)
def test_the_cache_mark_follows_the_request_s_own(times, options, mark):
    api = Messages()
    marked = [
        api.text(GOAL) | {"cache_control": {"type": "ephemeral", "ttl": ttl}} for ttl in times
    ]
    messages = [{"role": "user", "content": marked or GOAL}]
    api.history(opened(api, {"messages": messages}, **options).request())
    assert api.sent.get("cache_control", "left out") == mark


def test_tools_are_deferred_found_and_blocked_inside_their_namespaces():
    def namespace(name, *tools):
        return {"type": "namespace", "name": name, "description": name, "tools": list(tools)}

    def function(name, **fields):
        return {"type": "function", "name": name, "parameters": SCHEMA} | fields

    api = Responses()
    count, drain = function("count"), function("drain")
    tools = [namespace("cellar", count, drain), namespace("attic", count)]
    window = opened(api, {"tools": tools}, core=["cellar.count"])
    search = {"type": "tool_search_call", "execution": "client", "call_id": "s"}
    assert turn(window, api, search | {"arguments": {"query": "drain"}}) == []
    later = {"defer_loading": True}
    assert api.sent["tools"][1:] == [
        namespace("cellar", count, drain | later),
        namespace("attic", count | later),
    ]
    assert api.history(window.request())[-1]["tools"] == [namespace("cellar", drain | later)]
    window.block("attic.count", "The ladder is gone.")
    calls = [api.call(name) | {"namespace": name} for name in ("attic", "cellar")]
    assert [call.id for call in turn(window, api, *calls)] == ["cellar"]
    assert ToolSearch(tools, core="cellar").deferred == ["attic.count"]
    assert ToolSearch(tools, core="count").deferred == ["cellar.drain"]
