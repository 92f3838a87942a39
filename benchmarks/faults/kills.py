"""SIGKILL at random moments. Every note must be wholly old or wholly new afterwards.

Most of a short command's life is start-up. So every second kill waits until the command has
begun to write, and strikes within the next few milliseconds.
"""

import contextlib
import os
import random
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from faults.stage import Stage, Tally
from memory.notes.parse import parse_note

FILLER = "A line that makes the note take a while to write.\n" * 400


class Victim(NamedTuple):
    """A command, the folder that it writes to, and a test that a changed note is complete."""

    arguments: list[str]
    writes_to: Path
    whole: Callable[[str], bool] = lambda text: False
    then: Callable[[], object] = lambda: None


def _add(stage: Stage, mark: str) -> Victim:
    arguments = ["add", "lesson", f"Lesson {mark}", "--body", FILLER + mark]
    return Victim(
        arguments, stage.folder / "knowledge/lessons", lambda text: text.endswith(f"{mark}\n")
    )


def _edit(stage: Stage, mark: str) -> Victim:
    def whole(text: str) -> bool:
        return text.endswith(f"{mark}\n") and f"title: {mark}\n" in text

    arguments = ["edit", "seed-0", "--title", mark, "--body", FILLER + mark]
    return Victim(arguments, stage.folder / "knowledge/lessons", whole)


def _fact_set(stage: Stage, mark: str) -> Victim:
    def whole(text: str) -> bool:
        closed = "status: superseded\n" in text and "action: superseded" in text
        return text.endswith("}\n---\n") and (closed or f"value: {mark}\n" in text)

    def one_value() -> None:
        facts = stage.ask("fact", "get", "api", "port").get("facts", [])
        stage.expect(len(facts) == 1, f"{len(facts)} values hold")

    return Victim(
        ["fact", "set", "api", "port", mark], stage.folder / "knowledge/facts", whole, one_value
    )


def _prune(stage: Stage, mark: str) -> Victim:
    def whole(text: str) -> bool:
        return all(
            expected in text
            for expected in ("status: archived\n", "action: archived", "Old advice")
        )

    for number in range(8):
        stage.stale(f"{mark}-{number}")
    return Victim(["prune", "--force"], stage.folder / "knowledge/lessons", whole)


def _index(stage: Stage, mark: str) -> Victim:
    for number in range(10):
        stage.write(f"lessons/fresh-{number}", f"# Fresh {number}\nKeyword {mark}x{number}.")
    return Victim(
        ["index", "--rebuild"],
        stage.folder / "index",
        then=lambda: stage.finds(f"{mark}x3", "lessons/fresh-3"),
    )


def _sync(stage: Stage, mark: str) -> Victim:
    """A colleague has pushed a note, and this clone has one to push."""
    remote, other = stage.folder.with_name("remote.git"), stage.folder.with_name("colleague")
    if not remote.exists():
        stage.git("init", "-q", "-b", "main")
        stage.git("init", "-q", "--bare", "-b", "main", str(remote))
        stage.git("add", "-A")
        stage.git("commit", "-qm", "Begin")
        stage.git("remote", "add", "origin", str(remote))
        stage.git("push", "-qu", "origin", "main")
        stage.git("clone", "-q", str(remote), str(other))
    (other / f"knowledge/lessons/theirs-{mark}.md").write_text(f"{FILLER}theirs\n")
    stage.ask("sync", "--store", str(other))
    stage.write(f"lessons/ours-{mark}", "ours")

    def both_arrive() -> None:
        stage.ask("sync")
        pushed = stage.git("--git-dir", str(remote), "ls-tree", "-r", "main")
        stage.expect(f"ours-{mark}.md" in pushed and f"theirs-{mark}.md" in pushed, "not pushed")
        stage.expect(f"knowledge/lessons/theirs-{mark}.md" in stage.files(), "not pulled")

    return Victim(
        ["sync"], stage.folder / ".git", lambda text: text.endswith("theirs\n"), both_arrive
    )


def _compile(stage: Stage, mark: str) -> Victim:
    cache = stage.folder.with_name("cache")
    shutil.rmtree(cache, ignore_errors=True)
    cache.mkdir()
    stage.env["MEMORY_CACHE"] = str(cache)
    return Victim(
        ["index"],
        cache,
        then=lambda: stage.finds("Dienst 3 speichert Seiten", "lessons/seed-3", "--mode=semantic"),
    )


VICTIMS = {
    "add": _add,
    "edit": _edit,
    "fact set": _fact_set,
    "prune": _prune,
    "index": _index,
    "sync": _sync,
    "the model's first compile": _compile,
}


def kills(folder: Path, seed: int, victim: str, count: int) -> Tally:
    tally = Tally(f"kills in {victim}")
    stage, chance = Stage(folder / "store", tally), random.Random(f"{seed} {victim}")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.setdefault(f"GIT_{role}_NAME", "fault-run")
        os.environ.setdefault(f"GIT_{role}_EMAIL", "fault-run@example.org")
    stage.env |= {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    rehearsal = VICTIMS[victim](stage, "rehearsal")
    began = time.monotonic()
    stage.ask(*rehearsal.arguments)
    usual, changed = time.monotonic() - began, 0
    # A command that ended before its kill does not count, so there are spare turns.
    for turn in range(4 * count + 10):
        if tally.tried == count:
            break
        plan = VICTIMS[victim](stage, f"turn{turn}")
        before = stage.files()
        struck = _strike(stage, plan, chance, usual if turn % 2 else None)
        after = stage.files()
        if struck:
            tally.tried += 1
            if after != before:
                changed += 1
        _judge(stage, plan, before, after)
    tally.remark = f"{changed} after a note had changed"
    return tally


def _strike(stage: Stage, plan: Victim, chance: random.Random, within: float | None) -> bool:
    untouched = plan.writes_to.stat().st_mtime_ns
    process = stage.start(*plan.arguments)
    while not within and process.poll() is None and plan.writes_to.stat().st_mtime_ns == untouched:
        time.sleep(0.0002)
    time.sleep(chance.uniform(0, within or 0.008))
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    return process.returncode == -signal.SIGKILL


def _judge(stage: Stage, plan: Victim, before: dict[str, bytes], after: dict[str, bytes]) -> None:
    stage.expect(before.keys() <= after.keys(), f"gone: {before.keys() - after.keys()}")
    for path, data in after.items():
        if data != before.get(path):
            readable = not parse_note(path[10:-3], path, data).problems
            stage.expect(readable and plan.whole(data.decode()), f"{path} is half written")
    plan.then()
    listed = stage.ask("list", "--all").get("notes", [])
    stage.expect({note["path"] for note in listed} == stage.files().keys(), "the index disagrees")
