"""What `learn` finds in a team's earlier conversations, and what that does in their later ones.

    python benchmarks/learning.py CONVERSATIONS [--earlier]

CONVERSATIONS holds the Claude Code transcripts of a team that uses golangci-lint, one file for
each. The candidates of the earlier half are accepted as they are, and the later half is replayed;
tune on `--earlier`. This shows that a note arrives, and not that an agent obeys it. The exit status
is 1 if a target is missed.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from harness import print_table
from moments import first_timestamp

from memory import Memory
from memory.harnesses.transcripts import read_transcript
from memory.language.command_output import shows_trouble

FINDING = r"(?m)^\S+\.go:\d+(?::\d+)?: .* \((?!typecheck)([a-z]+)\)$"
"""A line of golangci-lint. It is how this script counts failures without `learn`'s signatures."""


def shell_results(transcript):
    turns = read_transcript(transcript, lambda _: None).turns()
    return [turn for turn in turns if turn.kind == "result" and turn.command]


def findings(transcripts):
    """For each transcript and linter, the lines of the results in which that linter failed."""
    lines = defaultdict(list)
    for transcript in transcripts:
        for result in shell_results(transcript):
            for linter in set(re.findall(FINDING, result.text)):
                lines[str(transcript), linter].append(result.line)
    return lines


def accept(memory, candidates):
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for candidate in candidates:
        print(f"{candidate.conversations:3} {candidate.command}")
        subprocess.run(
            ["sh", "-c", candidate.command],
            cwd=memory.root,
            env=os.environ | {"PATH": programs},
            check=True,
            capture_output=True,
        )
    print()


def share(count, total):
    return f"{count / total:.1%} ({count:,} of {total:,})"


def arrival_rows(memory, earlier, later):
    candidates = memory.learn(sources=earlier)
    accept(memory, candidates)
    counts = Counter(linter for _, linter in findings(earlier))
    listed = {linter for linter in counts if any(linter in one.text for one in candidates)}
    top = {linter for linter, _ in counts.most_common(4)}
    yield "the four commonest linters among the ten", len(top & listed), "4", top <= listed

    with contextlib.chdir(memory.root):
        replay = memory.replay(later)
    answers = {(moment.path, moment.line): moment.answer for moment in replay.moments}
    met = findings(later)
    recurring = [(path, linter) for path, linter in met if counts[linter] >= 3]
    with_note = [(path, linter) for path, linter in met if linter in listed]
    arrived = {
        (path, linter)
        for (path, linter), lines in met.items()
        if any(f"({linter})" in answers.get((path, line), "") for line in lines)
    }
    for label, failures in (
        ("failures of a listed linter that meet their note", with_note),
        ("failures of any linter that recurred before", recurring),
        ("failures of any linter", list(met)),
    ):
        yield label, share(len(arrived.intersection(failures)), len(failures)), "", True

    at_failures = {(path, line) for (path, _), lines in met.items() for line in lines}
    calls = [moment for moment in replay.moments if moment.kind != "prompt"]
    disturbed = [moment for moment in calls if (moment.path, moment.line) not in at_failures]
    others = replay.calls.count - len(at_failures)
    is_met = len(disturbed) <= others / 100
    yield "other calls disturbed", share(len(disturbed), others), "1% or less", is_met
    yield "prompts answered", share(replay.prompts.answered, replay.prompts.count), "", True


def is_nudged(memory, transcript):
    conversation = read_transcript(transcript, lambda _: None).conversation
    replies = []
    for result in shell_results(transcript):
        event = {
            "session_id": conversation,
            "transcript_path": str(transcript),
            "cwd": str(memory.root),
            "tool_name": result.tool,
            "tool_input": {"command": result.command},
        }
        if result.failed:
            event |= {"hook_event_name": "PostToolUseFailure", "error": result.text}
        elif shows_trouble(result.command, result.text, 0):
            event |= {"hook_event_name": "PostToolUse", "tool_response": {"stdout": result.text}}
        else:
            continue  # The hook would make the same test.
        replies.append(str(memory.hook(event, harness="claude-code")))
    return any("record the lesson" in reply for reply in replies)


def nudge_row(label, memory, later):
    """Nobody answers the nudge here, so it comes again in each conversation with that failure."""
    return label, share(sum(is_nudged(memory, one) for one in later), len(later)), "", True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("conversations", type=lambda given: Path(given).resolve())
    parser.add_argument("--earlier", action="store_true")
    options = parser.parse_args()
    transcripts = sorted(options.conversations.glob("*.jsonl"), key=first_timestamp)
    half = len(transcripts) // 2
    earlier = transcripts[:half]
    later = earlier if options.earlier else transcripts[half:]
    with tempfile.TemporaryDirectory() as scratch:
        with Memory.init(Path(scratch, "accepted")) as memory:
            rows = list(arrival_rows(memory, earlier, later))
            rows.append(nudge_row("conversations nudged, with the ten notes", memory, later))
        with Memory.init(Path(scratch, "empty")) as memory:
            memory.learn(sources=earlier)
            rows.append(nudge_row("conversations nudged, with no note", memory, later))
    print_table(("what", "measured", "target", "met"), rows)
    return int(not all(is_met for *_, is_met in rows))


if __name__ == "__main__":
    sys.exit(main())
