"""What a block is for: whether it states the goal, gives instructions, or reads files."""

import re

from memory.language.restating import says, words
from memory.language.sentences import split_sentences
from memory.transcripts.api_shapes import Block
from memory.transcripts.json_records import mapping, parsed, sequence, string

_LONGEST = 20_000
"""Characters of one message that are searched. The rest is pasted material."""
_HARNESS = re.compile(
    r"<(system-reminder|context|(?:local-)?command-(?!args)[a-z]+|bash-[a-z]+"
    r"|environment_context|user_instructions|INSTRUCTIONS|turn_aborted|ide_[a-z_]+)>"
    r".*?(?:</\1>|\Z)|</?command-args>|\[Request interrupted by user[^\]]{0,40}\]"
    r"|\A<task-notification>.*"
    r"|\A# AGENTS\.md instructions[^\n]*|\A# Context from my IDE.*?## My request for Codex:",
    re.DOTALL,
)
_NUDGES = words("ok okay yes yeah continue go ahead proceed next step keep going thanks done again")
_LABELLED = re.compile(r"(?im)(?:^|>)\W{0,4}(?:\w+:? ){0,3}(?:goal|objective)(?: \w+)?\**:|<goal>")
_SPOKEN = re.compile(r"(?i)\b(?:goal|objective) (?:is|remains)\b")
_PLANNERS = ("todowrite", "todo_write", "write_todos", "update_plan")

_PATH_KEYS = ("file_path", "path", "filename", "file", "filePath", "target_file", "absolute_path")
_READER = re.compile(r"(?:^|_)(?:read|view|open|cat)(?:_|$|file)|get_?file")
_WRITER = re.compile(r"edit|write|replace|patch")
_PRINTS = re.compile(r"(?:^|[;&\n])\s{0,9}(?:cat|head|tail|nl|less|bat|sed -n)\s([^;&|\n]*)")


def typed(text: str) -> str:
    """What the person typed, without what a harness wraps around it."""
    return _HARNESS.sub("", text).strip()[:_LONGEST]


def substance(text: str) -> frozenset[str]:
    """The words by which a message says more than "go on"."""
    return frozenset(word for word in words(text) - _NUDGES if not word.isdigit())


def instructions(text: str) -> list[str]:
    """The sentences of a typed message that a summary should keep: no questions and no code."""
    prose = re.sub(r"\n[ \t]*(?=[a-z])", " ", re.sub(r"(?s)```.*?(?:```|\Z)", "", text))
    return [it for it in split_sentences(prose) if len(substance(it)) >= 2 and not it.endswith("?")]


def restates(block: Block, goal: frozenset[str]) -> bool:
    """Whether a block that the user did not type brings the goal back to the end of the window."""
    if block.kind == "call":
        return block.tool.lower() in _PLANNERS
    if block.kind in ("summary", "thinking"):
        return block.kind == "summary"
    tail = block.text[-600:]
    if _LABELLED.search(tail):
        return True
    if block.kind == "result":
        return False
    return bool(_SPOKEN.search(tail)) or (len(goal) >= 3 and says(goal, words(tail)))


def files_touched(call: Block) -> tuple[list[str], list[str]]:
    """The files that a tool call reads whole or in part, and those that it changes."""
    arguments, name = mapping(parsed(call.text)), call.tool.lower()
    paths = [string(arguments.get(key)) for key in _PATH_KEYS]
    paths = [path for path in paths + sequence(arguments.get("paths")) if string(path)]
    command = arguments.get("command") or arguments.get("cmd")
    if paths and (_READER.search(name) or command == "view"):
        return paths, []
    if paths and _WRITER.search(name):
        return [], paths
    parts = [string(part) for part in sequence(command)]
    line = parts[-1] if parts[1:2] in (["-c"], ["-lc"]) else " ".join(parts) or string(command)
    for printed in _PRINTS.findall(line[:_LONGEST]):
        if ">" not in printed.replace("2>", "") and "<<" not in printed:
            names = (word.strip("'\"") for word in printed.split())
            paths += [it for it in names if re.fullmatch(r"[\w~./][\w@+./-]*", it) and "." in it]
    return (paths if command else []), []
