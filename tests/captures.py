"""Builders of requests, responses and transcripts."""

import json
from pathlib import Path

from memory.tokens import estimate_tokens

GOAL = "Repair the invoice export for Danish customers."
SHAPES = ("anthropic", "openai-chat", "openai-responses")


def filler(tokens):
    line = "the quick brown fox jumps over a lazy dog\n"
    return line * round(tokens * 100 / estimate_tokens(line * 100))


def tool(name, tokens=10):
    schema = {"type": "object", "properties": {}}
    return {"name": name, "description": filler(tokens).replace("\n", ". "), "input_schema": schema}


def step(number, result="ok", name="run", shape="anthropic", **arguments):
    """One tool call and its result."""
    call_id, text = f"call_{number}", json.dumps(arguments)
    if shape == "openai-responses":
        return [
            {"type": "function_call", "call_id": call_id, "name": name, "arguments": text},
            {"type": "function_call_output", "call_id": call_id, "output": result},
        ]
    if shape == "openai-chat":
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
        return [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]
    call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]


def steps(count, start=0, **options):
    return [
        message for number in range(start, start + count) for message in step(number, **options)
    ]


def request(history=(), system="Be brief.", tools=(), shape="anthropic", goal=GOAL, **extra):
    messages = [{"role": "user", "content": goal}, *history]
    flat = [
        {
            "name": definition["name"],
            "description": definition["description"],
            "parameters": definition["input_schema"],
        }
        for definition in tools
    ]
    if shape == "openai-responses":
        listed = [{"type": "function", **function} for function in flat]
        body = {"instructions": system, "tools": listed, "input": messages}
    elif shape == "openai-chat":
        listed = [{"type": "function", "function": function} for function in flat]
        body = {"tools": listed, "messages": [{"role": "system", "content": system}, *messages]}
    else:
        body = {"system": system, "tools": list(tools), "messages": messages}
    return {"model": "m"} | body | extra


def usage(read, written):
    return {
        "input_tokens": 0,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }


def response(read, written):
    return {"type": "message", "model": "m", "content": [], "usage": usage(read, written)}


def exchange(body, read, written, minute=0):
    at = f"2026-06-01T{minute // 60:02}:{minute % 60:02}:00Z"
    return {"timestamp": at, "request": body, "response": response(read, written)}


def save(*records, name="capture.jsonl"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text(text, encoding="utf-8")
    return path


def kinds(result):
    return [finding.kind for finding in result.findings]


def user_line(content, **keys):
    return {"type": "user", "message": {"role": "user", "content": content}, **keys}


def claude_step(number, read, written, result="ok", **keys):
    """Claude Code writes a line for each block, and repeats the usage on every one."""
    call, answer = step(number, result)
    message = {"id": f"msg_{number}", "model": "m", "usage": usage(read, written)}
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "x" * 9000}
    replies = [message | {"content": content} for content in ([thought], call["content"])]
    lines = [{"type": "assistant", "message": reply, **keys} for reply in replies]
    return [*lines, user_line(answer["content"], **keys)]


def claude_transcript(instruction="Never touch the billing tables.", **metadata):
    boundary = {"trigger": "auto", "preTokens": 26_000, **metadata}
    return [
        {"type": "file-history-snapshot", "snapshot": {}},
        user_line(GOAL, uuid="goal"),
        *claude_step(1, 0, 20_000, filler(5000)),
        user_line(instruction, uuid="rule"),
        {"type": "progress", "data": {"message": claude_step(8, 999, 0)[0]}},
        *claude_step(9, 999, 0, isSidechain=True),
        *claude_step(2, 20_000, 5100),
        {"type": "system", "subtype": "compact_boundary", "compactMetadata": boundary},
        user_line(
            "The user wants the Danish customers' invoice export repaired.", isCompactSummary=True
        ),
        *claude_step(3, 0, 20_050),
    ]


def codex_transcript(usage_first=True):
    def line(kind, **payload):
        return {"timestamp": "2026-06-01T09:00:00Z", "type": kind, "payload": payload}

    def said(text):
        content = [{"type": "input_text", "text": text}]
        return line("response_item", type="message", role="user", content=content)

    lines = [
        line("session_meta", base_instructions={"text": filler(500)}),
        said("<environment_context><cwd>/some/where else</cwd></environment_context>"),
        said(f"{GOAL} Keep amounts in integer cents."),
        line("event_msg", type="user_message", message=GOAL),
        line("event_msg", type="token_count", info=None),
    ]
    for number in range(3):
        last = {"input_tokens": 3000 + number, "cached_input_tokens": 2000}
        info = {"last_token_usage": last, "total_token_usage": {"input_tokens": number}}
        counted = [line("event_msg", type="token_count", info=info)] * 2
        items = [line("response_item", **item) for item in step(number, shape="openai-responses")]
        lines += counted + items if usage_first else items + counted
    return [*lines, line("compacted", message=f"Task: {GOAL}")]
