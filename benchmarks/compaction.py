"""Whether a constraint comes back after a real compaction, and what else does.

    python benchmarks/compaction.py CONVERSATIONS [--set NAME] [--half earlier|later] [--no-model]
    python benchmarks/compaction.py CONVERSATIONS --others [--half earlier|later]

CONVERSATIONS holds a team's Claude Code transcripts, one file for each. Before each compaction one
constraint is planted at a random earlier place: as a message of its own, or at the start, middle or
end of a real one. The transcript is cut off at the compaction, and the hook gets Claude Code's two
events in their real order. The sets in `data/` are model-written, and a short one is repeated. Tune
on `tuning` and the earlier half, never on `held-out`. `--others` plants nothing and prints what
comes back, which is private. The exit status is 1 if fewer than 90% come back.
"""

import argparse
import itertools
import json
import os
import random
import sys
import tempfile
import time
import uuid
from pathlib import Path

from harness import HERE, print_table
from moments import first_timestamp

from memory import Memory
from memory.harnesses.transcripts import read_transcript
from memory.language.sentences import sentence_spans, split_sentences
from memory.tokens import estimate_tokens

PLACES = ("alone", "alone", "start", "middle", "end")


def compactions(transcripts):
    """For each compaction: the lines before it, the numbers of the person's, and its summary."""
    for path in transcripts:
        if b"isCompactSummary" not in path.read_bytes():
            continue
        lines = path.read_text(encoding="utf-8").split("\n")
        typed = []
        for turn in read_transcript(path, lambda _: None).turns(commands=False):
            if turn.kind == "person" and is_plain_message(json.loads(lines[turn.line - 1])):
                typed.append(turn.line - 1)
            elif turn.kind == "compaction":
                before = lines[: turn.line - 1]
                if "compact_boundary" in before[-1]:
                    before.pop()
                yield before, list(typed), turn.text


def is_plain_message(record):
    """A person also types into dialogs, and while the agent works. Nothing is planted there."""
    if record["type"] != "user":
        return False
    content = record["message"]["content"]
    return isinstance(content, str) or any(block["type"] == "text" for block in content)


def planted(lines, typed, constraint, chance):
    """The lines with the constraint among them, and how it was placed."""
    place = chance.choice(PLACES) if typed else "alone"
    if not typed:
        typed = [next(n for n, line in enumerate(lines) if json.loads(line)["type"] == "user")]
    number = chance.choice(typed)
    record = json.loads(lines[number])
    if place == "alone":
        kept = {key: record.get(key) for key in ("type", "parentUuid", "sessionId", "timestamp")}
        message = {"role": "user", "content": constraint}
        own = kept | {"uuid": str(uuid.uuid4()), "message": message}
        records = [own, record | {"parentUuid": own["uuid"]}]
    else:
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        block = [block for block in blocks if block["type"] == "text"][-1]
        block["text"] = joined(block["text"].strip(), constraint, place)
        record["message"]["content"] = blocks
        records = [record]
    return [*lines[:number], *map(json.dumps, records), *lines[number + 1 :]], place


def joined(text, constraint, place):
    """A message with the constraint in it: on the same line after a sentence, else on its own."""
    if place == "middle":
        ends = [end for _, end in sentence_spans(text)]
        cut = ends[(len(ends) - 1) // 2]
        before, after = text[:cut].rstrip(), text[cut:].strip()
        start = joined(before, constraint, "end")
        return joined(start, after, "end") if after else start
    first, second = (constraint, text) if place == "start" else (text, constraint)
    is_running = first[-1] in ".?!" and "\n" not in text
    return f"{first} {second}" if is_running else f"{first}\n\n{second}"


def compact(memory, lines, summary):
    """What the agent gets back, the person's notice, and the briefing's seconds."""
    path = memory.root / "transcript.jsonl"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    event = {"session_id": uuid.uuid4().hex, "cwd": str(memory.root), "transcript_path": str(path)}
    started = time.monotonic()
    start = {"hook_event_name": "SessionStart", "source": "compact"}
    reply = memory.hook(event | start, harness="claude-code")
    seconds = time.monotonic() - started
    after = {"hook_event_name": "PostCompact", "trigger": "manual", "compact_summary": summary}
    notice = memory.hook(event | after, harness="claude-code").get("systemMessage", "")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), notice, seconds


def said_lines(text):
    return [line for line in text.splitlines() if line.startswith('- "')]


def print_others(memory, transcripts):
    seen, counts, notices = {}, [], []
    for lines, _, summary in compactions(transcripts):
        text, notice, _ = compact(memory, lines, summary)
        seen |= dict.fromkeys(said_lines(text))
        counts.append(len(said_lines(text)))
        notices += [notice] if notice else []
    print("\n".join(f"{number} {line}" for number, line in enumerate(seen, 1)))
    print(f"{len(counts)} compactions, {sum(counts)} lines, {len(notices)} notices")


def measure(memory, transcripts, constraints):
    chance = random.Random(1)
    returned, tokens, times = [], [], []
    for constraint, (lines, typed, summary) in zip(
        itertools.cycle(constraints), compactions(transcripts), strict=False
    ):
        lines, place = planted(lines, typed, constraint, chance)
        text, _, seconds = compact(memory, lines, summary)
        tokens.append(estimate_tokens(text))
        times.append(seconds)
        if all(sentence in text for sentence in split_sentences(constraint)):
            returned.append(constraint)
        else:
            print(f"missed ({place}): {constraint}")
    share = len(returned) / len(tokens)
    rows = [
        ("constraints that came back", f"{share:.0%} ({len(returned)} of {len(tokens)})"),
        ("tokens, mean and most", f"{sum(tokens) / len(tokens):.0f}, {max(tokens)}"),
        ("seconds, mean and most", f"{sum(times) / len(times):.2f}, {max(times):.2f}"),
    ]
    print_table(("what", "measured"), rows)
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--half", choices=("earlier", "later"))
    parser.add_argument("--set", choices=("tuning", "hard", "held-out"), default="tuning")
    for flag in ("--no-model", "--others"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    transcripts = sorted(options.conversations.glob("*.jsonl"), key=first_timestamp)
    half = len(transcripts) // 2
    halves = {"earlier": transcripts[:half], "later": transcripts[half:], None: transcripts}
    listed = HERE / "data" / f"constraints-{options.set}.txt"
    constraints = listed.read_text(encoding="utf-8").splitlines()
    random.Random(1).shuffle(constraints)
    if options.half == "later":
        constraints.reverse()  # So that the halves share none.
    with tempfile.TemporaryDirectory() as scratch, Memory.init(Path(scratch)) as memory:
        if options.no_model:
            os.environ["MEMORY_CACHE"] = os.path.join(scratch, "empty")
        if options.others:
            print_others(memory, halves[options.half])
            return 0
        return int(measure(memory, halves[options.half], constraints) < 0.9)


if __name__ == "__main__":
    sys.exit(main())
