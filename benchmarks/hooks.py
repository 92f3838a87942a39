"""What each hook costs, on a folder of real notes, as ratios within one run.

    python benchmarks/hooks.py NOTES

These rows are also the `hooks` section of speed.py.
"""

import itertools
import json
import random
import sys
import time
import uuid

from harness import connected, duration, medians, run

RULES = 20
PROMPT = "find out which process is hogging a port"
SETTLING_SECONDS = 5
"""The service first checks the index in the background."""
TOOL_HOOK_LIMIT = 10
SERVED_LIMIT = 3
"""The targets, in times `python -c pass`."""


def hook_events(root):
    """Each event that is measured, by its label."""

    def event(name, **fields):
        return {"session_id": "benchmark", "cwd": str(root), "hook_event_name": name, **fields}

    def shell(name, command, **fields):
        return event(name, tool_name="Bash", tool_input={"command": command}, **fields)

    log = "".join(f"tests/test_{number}.py::test_it PASSED\n" for number in range(800))
    edit = {
        "file_path": str(root / "area7" / "billing.py"),
        "old_string": "def total(order):\n    return sum(order.lines)\n",
        "new_string": "def total(order):\n    return round_half_even(sum(order.lines))\n",
    }
    return {
        "before a call, nothing fires": shell("PreToolUse", "cd src && ls -l"),
        "before a call, a rule matches": shell("PreToolUse", "deploy7 --now"),
        "before an edit": event("PreToolUse", tool_name="Edit", tool_input=edit),
        "after a call": shell("PostToolUse", "ls", tool_response={"stdout": "a"}),
        "after a call, with a spill": shell("PostToolUse", "pytest", tool_response={"stdout": log}),
        "after a failed call": shell("PostToolUseFailure", "make", error="Exit code 2\nE0007"),
        "on a prompt": event("UserPromptSubmit", prompt=PROMPT),
    }


def hooks(bench):
    from speed import Row

    add_rules(bench)
    run(bench.memory("goal", "Measure the hooks", "--conversation", "benchmark"), bench.root)
    calls = {
        label: bench.memory("hook", "--spill", stdin=json.dumps(event).encode())
        for label, event in hook_events(bench.root).items()
    }
    commands = {"hook": calls.pop("on a prompt")}
    yield from bench.against_python(
        {f"`hook` {label}": (call, TOOL_HOOK_LIMIT) for label, call in calls.items()}
    )

    prompt, search = medians(
        commands | {"search": bench.memory("search", PROMPT)}, bench.root, rounds=60
    ).values()
    ratio = prompt.seconds / search.seconds
    measured = f"{duration(prompt.seconds)}: {ratio:.2f}× `search`"
    yield Row("`hook` on a prompt", measured, "at most 1×", ratio <= 1)

    names = sorted(path.stem.replace("-", " ") for path in bench.notes.rglob("*.md"))
    random.Random(0).shuffle(names)
    yield from served_hooks(bench, [f"how do I {name}" for name in names])


class FreshHook:
    """A `Command` whose event is in a new conversation at each run, and has the next prompt.

    A conversation is given each note only once, and the service remembers the last prompt's
    vector. Repeating either would hide work.
    """

    def __init__(self, bench, event, prompts):
        self.arguments = bench.memory("hook", "--spill").arguments
        self._event, self._prompts = event, itertools.cycle(prompts)

    @property
    def stdin(self):
        event = self._event | {"session_id": str(uuid.uuid4())}
        if "prompt" in event:
            event["prompt"] = next(self._prompts)
        return json.dumps(event).encode()


def served_hooks(bench, prompts):
    """A row for each hook beside `mcp`. The store needs `add_rules` first."""
    start = {"cwd": str(bench.root), "hook_event_name": "SessionStart", "source": "startup"}
    limits = {
        f"`hook` {label}, beside `mcp`": (FreshHook(bench, event, prompts), SERVED_LIMIT)
        for label, event in {"at the start": start, **hook_events(bench.root)}.items()
    }
    with connected(bench.programs, bench.root):
        time.sleep(SETTLING_SECONDS)
        yield from bench.against_python(limits)

    # A hook that fails also exits 0, and would be quick about it.
    if (failures := bench.root / ".memory" / "hook-failures.jsonl").exists():
        sys.exit(f"A hook failed:{failures.read_text()}")


def add_rules(bench):
    folder = bench.root / "knowledge" / "conventions"
    for number in range(RULES):
        triggers = f"{{commands: [deploy{number}], errors: [E{number:04}]}}"
        keys = f"title: Rule {number}\napplies_to: area{number}/**\ntriggers: {triggers}"
        (folder / f"rule-{number}.md").write_text(f"---\n{keys}\n---\nWhat to do then.\n")
    lesson = "Rebase before a review"
    run(bench.memory("add", "lesson", lesson), bench.root)
    promotion = ("skill", "promote", lesson, "--name", "rebasing", "--when", "Opening a review")
    run(bench.memory(*promotion), bench.root)
    run(bench.memory("index"), bench.root)


if __name__ == "__main__":
    import speed

    sys.argv += ["--only", "hooks"]
    sys.exit(speed.main())
