"""Invented conversations of Claude Code, written as its transcripts."""

import json
import os
from pathlib import Path


def run(command, output="", status=0):
    return (
        "Bash",
        {"command": command},
        f"Exit code {status}\n{output}" if status else output,
        status,
    )


def edit(path, old, new):
    return (
        "Edit",
        {"file_path": f"/home/pat/shop/{path}", "old_string": old, "new_string": new},
        "",
        0,
    )


def talk(name, *steps, ids=None, answer="Done.", folder="talks", **more):
    """A transcript of prompts and calls. With `ids`, it is a copy of that conversation."""
    messages = []
    for number, step in enumerate(["Hello.", *steps]):
        if isinstance(step, str):
            messages += [("user", step), ("assistant", [{"type": "text", "text": answer}])]
            continue
        tool, arguments, output, status = step
        call = f"{ids or name}-call-{number}"
        use = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        messages += [("assistant", [use]), ("user", [result | {"is_error": bool(status)}])]
    path = Path(folder, f"{name}.jsonl").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        for number, (role, content) in enumerate(messages):
            record = {
                "type": role,
                "uuid": f"{ids or name}-{number}",
                "parentUuid": f"{ids or name}-{number - 1}" if number else None,
                "sessionId": name,
                "cwd": os.getcwd(),
                "timestamp": f"2026-02-03T10:{ord(name[0]) - ord('a'):02}:{number:02}Z",
                "message": {"role": role, "content": content},
            }
            print(json.dumps(record | more), file=file)
    return path
