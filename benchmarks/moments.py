"""When the hooks speak, on real conversations and real notes.

    python benchmarks/moments.py NOTES CONVERSATIONS CHECKOUT [--earlier] [--keep DIR]

NOTES is the folder of TIL notes. CONVERSATIONS holds a team's Claude Code transcripts, one file for
each, and CHECKOUT is that team's repository. The later half of the conversations is used; tune on
`--earlier`. The tasks, examples and errors in `data/` are model-written. `--keep` saves the stores,
so that a second run embeds nothing. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import json
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

from harness import HERE, print_table

from memory import Memory
from memory.harnesses.transcripts import read_transcript
from memory.support.json_records import records


def first_timestamp(transcript):
    stamps = (record.get("timestamp") for _, record in records(transcript, lambda _: None))
    return next(filter(None, stamps), "")


def copy(source, target):
    if not target.exists():
        shutil.copytree(source, target, copy_function=shutil.copyfile)


def answer(memory, name, **fields):
    """What a new conversation is handed at one event."""
    event = {"hook_event_name": name, "session_id": uuid.uuid4().hex, "cwd": str(memory.root)}
    reply = memory.hook(fields | event, harness="claude-code")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def brings(text, path):
    return f"[lessons/til/{path.removesuffix('.md')}]" in text


def row(label, count, total, *, at_least=0.0, at_most=1.0):
    target = f"{at_least:.0%} or more" if at_least else f"{at_most:.0%} or less"
    is_met = at_least <= count / total <= at_most
    return label, f"{count / total:.1%} ({count:,} of {total:,})", target, is_met


def turns(transcripts):
    for transcript in transcripts:
        yield from read_transcript(transcript, lambda _: None).turns()


def prompt_rows(store, memory, transcripts, *, at_most, at_least):
    prompts = [
        bool(answer(memory, "UserPromptSubmit", prompt=event.text))
        for event in turns(transcripts)
        if event.kind == "person" and not event.call_id
    ]
    label = f"{store}: real prompts that bring anything"
    yield row(label, sum(prompts), len(prompts), at_most=at_most)

    tasks = [line.split("\t") for line in data_lines("til-tasks.tsv")]
    brought = [
        brings(answer(memory, "UserPromptSubmit", prompt=prompt), note) for note, prompt in tasks
    ]
    yield row(f"{store}: tasks that bring their note", sum(brought), len(tasks), at_least=at_least)


def example_rows(folder, notes, transcripts):
    """The same prompts on 250 of the notes, each with two examples of a request that needs it."""
    with Memory.init(folder) as memory:
        for name, *examples in (line.split("\t") for line in data_lines("til-examples.tsv")):
            keys = f"---\ntriggers: {json.dumps({'examples': examples})}\n---\n"
            file = folder / "knowledge/lessons/til" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(keys.encode() + (notes / name).read_bytes())
        memory.index()
        yield from prompt_rows("with examples", memory, transcripts, at_most=0.04, at_least=0.65)


def til_rows(memory, transcripts):
    yield from prompt_rows("TIL", memory, transcripts, at_most=0.06, at_least=0.6)

    # A request for a lesson is no note. `learning.py` counts those.
    results = [
        "[lessons/" in answer_to_result(memory, event)
        for event in turns(transcripts)
        if event.kind == "result" and event.tool == "Bash"
    ]
    errors = [json.loads(line) for line in data_lines("til-errors.jsonl")]
    brought = [brings(answer_to_error(memory, error), error["note"]) for error in errors]
    yield row("TIL: errors that bring their note", sum(brought), len(errors), at_least=0.9)
    yield row("TIL: shell results that bring a note", sum(results), len(results), at_most=0.01)


def answer_to_result(memory, result):
    call = {"tool_name": "Bash", "tool_input": {"command": result.command}}
    if result.failed:
        return answer(memory, "PostToolUseFailure", **call, error=result.text)
    response = {"output": result.text, "exit_code": result.status}
    return answer(memory, "PostToolUse", **call, tool_response=response)


def data_lines(name):
    return (HERE / "data" / name).read_text(encoding="utf-8").splitlines()


def answer_to_error(memory, error):
    """A command that ends in `| tail` is reported as a success, as it would be."""
    call = {"tool_name": "Bash", "tool_input": {"command": error["command"]}}
    if "| tail" in error["command"]:
        return answer(memory, "PostToolUse", **call, tool_response={"stdout": error["output"]})
    return answer(memory, "PostToolUseFailure", **call, error=error["output"])


def team_rows(memory, transcripts):
    with contextlib.chdir(memory.root):
        replay = memory.replay(transcripts)
    prompts, calls = replay.prompts, replay.calls
    yield row("team: prompts answered", prompts.answered, prompts.count, at_most=0.15)
    answered_calls = calls.answered + replay.failures.answered
    yield row("team: tool calls answered", answered_calls, calls.count, at_most=0.03)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("notes", "conversations", "checkout"):
        parser.add_argument(name, type=lambda given: Path(given).resolve())
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    options = parser.parse_args()
    transcripts = sorted(options.conversations.glob("*.jsonl"), key=first_timestamp)
    half = len(transcripts) // 2
    transcripts = transcripts[:half] if options.earlier else transcripts[half:]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch).resolve()
        copy(options.checkout, folder / "team")
        with Memory.init(folder / "til") as til, Memory.init(folder / "team") as team:
            copy(options.notes, til.root / "knowledge/lessons/til")
            til.index()
            for name in ("CLAUDE.md", "docs"):
                team.import_notes(team.root / name)
            rows = [*til_rows(til, transcripts), *team_rows(team, transcripts)]
        rows += example_rows(folder / "examples", options.notes, transcripts)
    print_table(("what", "measured", "target", "met"), rows)
    return int(not all(is_met for *_, is_met in rows))


if __name__ == "__main__":
    sys.exit(main())
