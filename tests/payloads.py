"""Hook events in the shapes that the harnesses send."""

import json
import os
import subprocess

from helpers import MEMORY, write_note

SESSION = "9db55ece-b2e5-415f-a4fa-59c9e4176096"
NUMBERS = "".join(f"{number}\n" for number in range(1, 3001))


def event(name, session=SESSION, **fields):
    common = {"session_id": session, "transcript_path": "/nowhere.jsonl", "cwd": os.getcwd()}
    return common | {"permission_mode": "default", "hook_event_name": name} | fields


def start(source="startup", **fields):
    return event("SessionStart", source=source, **fields)


def prompt(text, **fields):
    return event("UserPromptSubmit", prompt=text, **fields)


def before(tool="Bash", arguments=None, **fields):
    given = {"command": arguments} if isinstance(arguments, str) else arguments or {}
    return event("PreToolUse", tool_name=tool, tool_input=given, tool_use_id="toolu_1", **fields)


def after(tool="Bash", arguments="ls", response=None, **fields):
    ran = {"hook_event_name": "PostToolUse", "tool_response": response or shell("ok")}
    return before(tool, arguments, **fields) | ran | {"duration_ms": 12}


def failed(command, error, **fields):
    own = {"hook_event_name": "PostToolUseFailure", "error": error, "is_interrupt": False}
    return before("Bash", command, **fields) | own


def shell(stdout, stderr="", **more):
    return {"stdout": stdout, "stderr": stderr, "interrupted": False, "isImage": False} | more


def compacted(summary, trigger="manual", **fields):
    return event("PostCompact", trigger=trigger, compact_summary=summary, **fields)


def transcript(*turns):
    """Write Claude Code's transcript. A turn is the person's text, or `(kind, text)`."""
    records = []
    for turn in turns:
        kind, text = ("person", turn) if isinstance(turn, str) else turn
        role = "assistant" if kind == "agent" else "user"
        record = {"type": role, "message": {"role": role, "content": text}}
        if kind == "summary":
            records.append({"type": "system", "subtype": "compact_boundary"})
            record["isCompactSummary"] = True
        records.append(record)
    path = os.path.abspath("talk.jsonl")
    with open(path, "w") as file:
        for number, record in enumerate(records):
            link = "logicalParentUuid" if record["type"] == "system" else "parentUuid"
            ids = {"parentUuid": None, "uuid": f"u{number}", "sessionId": SESSION}
            ids[link] = f"u{number - 1}" if number else None
            file.write(json.dumps(ids | record) + "\n")
    return path


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def installed_hook(payload, *arguments):
    """The reply of the installed command, which must exit 0 and keep stderr empty."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run([MEMORY, "hook", *arguments], input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


def configure(text):
    with open("memory.toml", "a") as file:
        file.write(f"{text}\n")


def decision(name, title, status="accepted", **keys):
    keys = {"owner": "ops", "source": "review", "created": "2026-05-01"} | keys
    return write_note(f"decisions/{name}", title=title, status=status, **keys)
