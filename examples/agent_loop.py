"""One scripted 40-step agent, played naively and through `Window`, and an audit of each.

It needs no API key. The model is a script, and the provider is a stand-in that reports usage as a
prefix cache would.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

from memory.tokens import estimate_tokens
from memory.window import Window, audit

GOAL = "Find out why checkout requests time out, fix the cause, and open a pull request."
RULES = "You maintain a web shop. Test what you change, and explain it briefly.\n" * 40
CORE = ["read_file", "edit_file", "grep", "run"]
FREEZE_AT, FREEZE = 25, "deploys are frozen until the incident is closed"
MODULES = "cart orders payments stock prices users mail tax ship pool retry config".split()  # noqa: SIM905

SCRIPT = [
    ("get_incident", {"id": "41"}),
    ("run", {"command": "kubectl logs deploy/checkout"}),
    *(("read_file", {"path": f"shop/{name}.py"}) for name in MODULES),
    *(("grep", {"pattern": f"{name}.*timeout"}) for name in MODULES[:10]),
    ("edit_file", {"path": "shop/pool.py", "text": "POOL_SIZE = 20"}),
    ("run", {"command": "pytest -v"}),
    ("create_deployment", {"id": "checkout"}),
    *(("grep", {"pattern": f"{name}.*POOL_SIZE"}) for name in MODULES[:10]),
    ("edit_file", {"path": "shop/config.py", "text": "TIMEOUT = 5"}),
    ("run", {"command": "git commit -am 'Enlarge the pool'"}),
    ("create_pull_request", {"id": "enlarge-pool"}),
]


def definition(name, description, *arguments):
    fields = {
        argument: {"type": "string", "description": f"The {argument} to use."}
        for argument in arguments
    }
    schema = {"type": "object", "properties": fields}
    return {"name": name, "description": description, "input_schema": schema}


THINGS = "incident deployment pull_request issue branch release alert dashboard secret webhook"
TOOLS = [
    definition("read_file", "Read a file.", "path"),
    definition("edit_file", "Change a file.", "path", "text"),
    definition("grep", "Search the code.", "pattern"),
    definition("run", "Run a shell command.", "command"),
    *(
        definition(f"{verb}_{thing}", f"{verb.title()} a {thing}.", "id", "owner", "project")
        for thing in THINGS.split()
        for verb in ("get", "list", "create", "update", "delete")
    ),
]


def run_tool(name, arguments):
    subject = next(iter(arguments.values()))
    if name == "read_file":
        return "".join(
            f"def step_{number}(order):\n    return call(order, {number})\n"
            for number in range(170)
        )
    if name == "run" and "git" not in subject:
        return "".join(
            f"INFO {subject}: item {number} took {number % 97} ms\n" for number in range(500)
        )
    if name == "grep":
        return "".join(
            f"shop/pool.py:{number}: timeout = POOL_SIZE * {number}\n" for number in range(4)
        )
    return f"{name} {subject}: done"


class Provider:
    """Plays the script, and writes each request and response to a capture."""

    def __init__(self, capture):
        self.capture, self.script, self.cached, self.searched = capture, list(SCRIPT), [], set()

    def send(self, request):
        loaded = [tool for tool in request["tools"] if not tool.get("defer_loading")]
        response = {"type": "message", "role": "assistant", "model": request["model"]}
        response["content"] = [self.next_block(request)]
        response["usage"] = self.usage([loaded, request["system"]], request["messages"])
        self.capture.write(json.dumps({"request": request, "response": response}) + "\n")
        return response

    def next_block(self, request):
        if not self.script:
            return {"type": "text", "text": "The pool was too small. The fix is in review."}
        name, arguments = self.script[0]
        deferred = {tool["name"] for tool in request["tools"] if tool.get("defer_loading")}
        if name in deferred and f'"tool_name": "{name}"' not in json.dumps(request["messages"]):
            if name in self.searched:
                raise SystemExit(f"Tool search did not find {name}.")
            self.searched.add(name)
            name, arguments = "search_tools", {"query": name.replace("_", " ")}
        else:
            self.script.pop(0)
        call_id = f"toolu_{len(request['messages'])}"
        return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}

    def usage(self, prefix, messages):
        """The last request is read from the cache if this one begins with it."""
        parts = [json.dumps(part) for part in prefix + messages]
        cache_hit = parts[: len(self.cached)] == self.cached
        read = sum(map(estimate_tokens, self.cached)) if cache_hit else 0
        self.cached = parts
        written = sum(map(estimate_tokens, parts)) - read
        return {
            "input_tokens": 0,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }


def first_request():
    messages = [{"role": "user", "content": GOAL}]
    return {"model": "scripted", "system": RULES, "tools": TOOLS, "messages": messages}


def clock(step):
    return f"2026-06-01 09:{step:02}:00"


def naive(provider):
    """The time is in the system prompt, a blocked tool is removed, and results stay verbatim."""
    request = first_request() | {"cache_control": {"type": "ephemeral"}}
    for step in itertools.count():
        request["system"] = f"The time is {clock(step)}.\n{RULES}"
        if step == FREEZE_AT:
            request["tools"] = [tool for tool in TOOLS if tool["name"] != "create_deployment"]
        [block] = provider.send(request)["content"]
        if block["type"] != "tool_use":
            return
        listed = any(tool["name"] == block["name"] for tool in request["tools"])
        output = run_tool(block["name"], block["input"]) if listed else "No such tool."
        result = {"type": "tool_result", "tool_use_id": block["id"], "content": output}
        request["messages"] += [
            {"role": "assistant", "content": [block]},
            {"role": "user", "content": [result]},
        ]


def managed(provider, folder):
    window = Window(first_request(), core=CORE, folder=folder / "spill")
    for step in itertools.count():
        if step == FREEZE_AT:
            window.block("create_deployment", FREEZE)
        calls = window.receive(provider.send(window.request(time=clock(step))))
        if calls is None:
            break
        for call in calls:
            window.answer(call, run_tool(call.name, call.arguments))
    return window.dropped


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "naive.jsonl", "w") as capture:
        naive(Provider(capture))
    with open(folder / "managed.jsonl", "w") as capture:
        dropped = managed(Provider(capture), folder)
    before, after = audit(folder / "naive.jsonl"), audit(folder / "managed.jsonl")
    for name, result in (("naive", before), ("managed", after)):
        usage = result.usage
        kinds = dict.fromkeys(finding.kind for finding in result.findings)
        print(f"{name}: {usage.requests} requests, {usage.sent:,} tokens sent, ", end="")
        print(f"{usage.cache_read / usage.sent:.0%} from the cache")
        print(f"  findings: {', '.join(kinds) or 'none'}")
    kinds = [drop.kind for drop in dropped]
    print("kept out:", ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)))
    print(f"managed sends {after.usage.sent / before.usage.sent:.0%} of the tokens")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="where to keep the captures, for `memory audit`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(options.folder or scratch))
