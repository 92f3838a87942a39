"""Builders of transcripts as each harness writes them."""

from captures import usage

from memory.harnesses.transcripts import read_transcript

SHOP = "/nowhere/shop"


def turns(path, commands=True):
    warnings = []
    found = list(read_transcript(path, warnings.append).turns(commands))
    assert not warnings
    return found


def talk(path):
    """What was said. Both ways of reading must agree on it."""
    found = turns(path, commands=False)
    assert found == [turn for turn in turns(path) if turn.kind not in ("call", "result")]
    return [(turn.kind, turn.text) for turn in found]


def typed(path):
    return [text for kind, text in talk(path) if kind == "person"]


def outcomes(path):
    return [(one.command, one.status, one.failed) for one in turns(path) if one.kind == "result"]


def node(uuid, parent, kind, **keys):
    return {"parentUuid": parent, "isSidechain": False, "type": kind, **keys, "uuid": uuid}


def user(uuid, parent, content, **keys):
    message = {"role": "user", "content": content}
    return node(uuid, parent, "user", message=message, **{"cwd": SHOP} | keys)


def reply(uuid, parent, content, read=0, written=9000, **keys):
    parts = [{"type": "text", "text": content} if isinstance(content, str) else content]
    message = {"id": uuid, "model": "m", "content": parts, "usage": usage(read, written)}
    return node(uuid, parent, "assistant", message=message, **keys)


def bash(uuid, parent, command):
    call = {"type": "tool_use", "id": uuid, "name": "Bash", "input": {"command": command}}
    return reply(uuid, parent, call)


def result(uuid, call, text, is_error=False, **keys):
    part = {"type": "tool_result", "content": text, "is_error": is_error, "tool_use_id": call}
    return user(uuid, call, [part], **keys)


def codex(kind, second=0, **payload):
    return {"timestamp": f"2026-06-01T09:00:{second:02}Z", "type": kind, "payload": payload}


def codex_says(role, text, second=0, **keys):
    content = [{"type": "input_text", "text": text}]
    return codex("response_item", second, type="message", role=role, content=content, **keys)


def codex_count(tokens, second=0):
    figures = {"input_tokens": tokens, "cached_input_tokens": tokens - 10}
    info = {"last_token_usage": figures, "total_token_usage": {"input_tokens": tokens}}
    return codex("event_msg", second, type="token_count", info=info)


def codex_script(call_id, output, *items):
    return [
        codex("response_item", type="custom_tool_call", name="exec", call_id=call_id, input="go()"),
        *(codex("event_msg", type="item_completed", item=item) for item in items),
        codex("response_item", type="custom_tool_call_output", call_id=call_id, output=output),
    ]


def codex_ran(command, exit_code, status="completed"):
    words = ["/bin/bash", "-lc", command]
    fields = {"command": words, "cwd": f"file://{SHOP}", "exit_code": exit_code, "status": status}
    return {"type": "CommandExecution", "id": command, **fields}


GEMINI_START = {"sessionId": "chat", "projectHash": "0"}


def gemini(message_id, kind, text, **keys):
    return {"id": message_id, "type": kind, "content": [{"text": text}], **keys}


def gemini_ran(command, output, status="success"):
    response = {"id": command, "response": {"output": output}}
    call = {"id": command, "name": "run_shell_command", "args": {"command": command}}
    return call | {"status": status, "result": [{"functionResponse": response}]}
