"""Time each command and hook beside an earlier commit, in one run.

    python benchmarks/compare.py DATA COMMIT [--only TEXT] [--rounds N]

Both versions get a plain installation and a store of their own with the same notes. The exit status
is 1 only if a search from a new process is more than a fifth slower.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import PROJECT, QUERY, Command, clean_environment, duration, print_table, run
from hooks import add_rules, hook_events

SEARCH_LIMIT = 1.2
MIN_SECONDS = 18
"""Each row runs this long at least, since a quick command needs many rounds to rise above noise."""
OWNED = ("--owner", "platform", "--source", "call")
LINKED = "See [[release-checklist]].\n\n```sh\nmake release\n```\n"


def install_commit(commit, scratch):
    """The `bin` folder of a plain installation of an earlier commit."""
    source, environment = scratch / "source", scratch / "environment"
    subprocess.run(["git", "clone", "--quiet", PROJECT, source], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=source, check=True)
    return clean_environment(source, environment)


class Version:
    """One installation and its store."""

    def __init__(self, programs, root):
        self.programs, self.root = programs, root

    def memory(self, *arguments, stdin=b""):
        return Command([self.programs / "memory", *map(str, arguments)], stdin)

    def run(self, *arguments):
        run(self.memory(*arguments), self.root)


def fill_store(version, data):
    shutil.copytree(
        data / "markdown/til", version.root / "knowledge/lessons", copy_function=shutil.copyfile
    )
    version.run("init", "--knowledge", "knowledge")
    version.run("add", "convention", "Release checklist")
    version.run("add", "lesson", "Tag each release", "--body", LINKED)
    version.run("add", "preference", "Answer briefly")
    version.run("add", "decision", "Jobs run on PostgreSQL", *OWNED, "--status", "accepted")
    version.run("fact", "set", "billing", "region", "Oslo")
    version.run("handoff", "save", "--goal", "Move the mailer", "--next", "Port the jobs")
    add_rules(version)
    (version.root / "AGENTS.md").write_text("# Rules\n- Store all timestamps in UTC.\n")
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Notes"]):
        subprocess.run(["git", *command], cwd=version.root, check=True)


def command_lines(data):
    """Each row's arguments. `{n}` is the round's number, so that every write is a real one."""
    markdown, window = data / "markdown", data / "window"
    return {
        "--help": ["--help"],
        "search": ["search", QUERY],
        "search --mode keyword": ["search", QUERY, "--mode", "keyword"],
        "related": ["related", "tag-each-release"],
        "check": ["check", "Queue the emails in Redis. Then tag a release."],
        "context": ["context"],
        "context TASK": ["context", QUERY],
        "index": ["index"],
        "list": ["list"],
        "show": ["show", "tag-each-release"],
        "binding": ["binding"],
        "incidents": ["incidents"],
        "review": ["review"],
        "prune": ["prune"],
        "log": ["log"],
        "lint": ["lint"],
        "fact get": ["fact", "get", "billing"],
        "handoff show": ["handoff", "show"],
        "skill match --command": ["skill", "match", "--command", "cd src && git push"],
        "skill match TEXT": ["skill", "match", "open a review"],
        "skill export": ["skill", "export", "--dry-run"],
        "setup": ["setup", "claude-code", "--dry-run"],
        "cron": ["cron"],
        "sync": ["sync"],
        "report": ["report", "--out", ".memory/report.html"],
        "overlap": ["overlap"],
        "import, decision records": ["import", markdown / "adr-nygard", *OWNED[:2], "--dry-run"],
        "import, rule files": ["import", markdown / "cursor-rules", "--dry-run"],
        "import, 1,871 notes": ["import", markdown / "til", "--dry-run"],
        "audit": ["audit", window / "transcripts/claude-code-compacted-1.jsonl"],
        "spill": ["spill", "--", "seq", "9000"],
        "tools": ["tools", "merge a pull request", "--from", window / "github-mcp-tools.json"],
        "digest": ["digest", "why RDS?", markdown / "adr-nygard"],
        "confirm": ["confirm", "answer-briefly"],
        "edit": ["edit", "release-checklist", "--tag", "tag{n}"],
        "edit, a note with a link": ["edit", "tag-each-release", "--tag", "tag{n}"],
        "fact set": ["fact", "set", "service{n}", "port", "80"],
        "add": ["add", "lesson", "Lesson {n}", "--body", "What happened, and why."],
    }


def commands_of(version, data, number):
    commands = {
        f"`{name}`": version.memory(*(str(word).replace("{n}", str(number)) for word in words))
        for name, words in command_lines(data).items()
    }
    events = hook_events(version.root)
    events["at a conversation's start"] = events["on a prompt"] | {
        "hook_event_name": "SessionStart"
    }
    hooks = {
        f"`hook` {name}": version.memory("hook", "--spill", stdin=json.dumps(event).encode())
        for name, event in events.items()
    }
    return hooks | commands


def timed_rounds(versions, data, label, min_rounds):
    """For each version, its seconds in each round. They take turns, after a round to warm up."""
    seconds = {version: [] for version in versions}
    number = 0
    while number <= min_rounds or sum(map(sum, seconds.values())) < MIN_SECONDS:
        for version in versions:
            command = commands_of(version, data, number)[label]
            seconds[version].append(run(command, version.root, statuses=(0, 3)).seconds)
        number += 1
    return [measured[1:] for measured in seconds.values()]


def median_ratio(earlier, current):
    """A machine's speed drifts, so each run is held against the one just before it."""
    return statistics.median(now / then for then, now in zip(earlier, current, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=lambda given: Path(given).resolve())
    parser.add_argument("commit")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows that hold this")
    parser.add_argument("--rounds", type=int, default=11, help="at least so many")
    options = parser.parse_args()
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        earlier = Version(install_commit(options.commit, scratch), scratch / "earlier")
        current = Version(clean_environment(), scratch / "current")
        for version in (earlier, current):
            fill_store(version, options.data)

        def rows():
            for label in commands_of(current, options.data, 0):
                if options.only in label:
                    times = timed_rounds((earlier, current), options.data, label, options.rounds)
                    ratios[label] = median_ratio(*times)
                    then, now = map(statistics.median, times)
                    yield label, duration(then), duration(now), f"{ratios[label]:.2f}×"

        print_table(("what", options.commit, "now", "ratio"), rows())
    return int(ratios.get("`search`", 0) > SEARCH_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
