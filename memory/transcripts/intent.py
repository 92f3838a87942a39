"""Recognising whether a block states the goal, gives instructions, or reads or edits files."""

import re

from memory.language.restating import says, words
from memory.language.sentences import split_sentences
from memory.language.shell import printed_files
from memory.transcripts.api_shapes import Block
from memory.transcripts.json_records import mapping, parsed, sequence, string

_MAX_CHARACTERS = 20_000
"""Only this much of a message is searched. The rest is taken to be pasted material."""
# The tags and notices that Claude Code and Codex add to a user's message.
_HARNESS_TEXT = re.compile(
    r"<(system-reminder|context|(?:local-)?command-(?!args)[a-z]+|bash-[a-z]+"
    r"|environment_context|user_instructions|INSTRUCTIONS|turn_aborted|ide_[a-z_]+)>"
    r".*?(?:</\1>|\Z)|</?command-args>|\[Request interrupted by user[^\]]{0,40}\]"
    r"|\A\s*<(?:task-notification|teammate-message|subagent_notification)\b.*"
    r"|\A# AGENTS\.md instructions[^\n]*|\A# Context from my IDE.*?## My request for Codex:",
    re.DOTALL,
)
_NUDGES = words("ok okay yes yeah continue go ahead proceed next step keep going thanks done again")
# A label such as "Current goal:" at the start of a line or after a tag, or a <goal> tag.
_GOAL_LABEL = re.compile(
    r"(?im)(?:^|>)\W{0,4}(?:\w+:? ){0,3}(?:goal|objective)(?: \w+)?\**:|<goal>"
)
_GOAL_PHRASE = re.compile(r"(?i)\b(?:goal|objective) (?:is|remains)\b")
_PLANNING_TOOLS = ("todowrite", "todo_write", "write_todos", "update_plan")

_PATH_KEYS = ("file_path", "path", "filename", "file", "filePath", "target_file", "absolute_path")
_READING_TOOL = re.compile(r"(?:^|_)(?:read|view|open|cat)(?:_|$|file)|get_?file")
_WRITING_TOOL = re.compile(r"edit|write|replace|patch")


def typed_text(text: str) -> str:
    """What the person typed, without what a harness wraps around it."""
    return _HARNESS_TEXT.sub("", text).strip()[:_MAX_CHARACTERS]


def content_words(text: str) -> frozenset[str]:
    """The meaningful words of a message, without numbers and nudges such as "ok, continue"."""
    return frozenset(word for word in words(text) - _NUDGES if not word.isdigit())


def instructions(text: str) -> list[str]:
    """The sentences of a typed message that a summary should keep: no questions and no code."""
    without_code = re.sub(r"(?s)```.*?(?:```|\Z)", "", text)
    # A line that starts in lower case continues the sentence before it.
    prose = re.sub(r"\n[ \t]*(?=[a-z])", " ", without_code)
    return [
        sentence
        for sentence in split_sentences(prose)
        if len(content_words(sentence)) >= 2 and not sentence.endswith("?")
    ]


def restates_goal(block: Block, goal: frozenset[str]) -> bool:
    """Whether a block that the user did not type brings the goal back to the end of the window."""
    if block.kind == "call":
        return block.tool.lower() in _PLANNING_TOOLS
    if block.kind == "summary":
        return True
    if block.kind == "thinking":
        return False
    tail = block.text[-600:]
    if _GOAL_LABEL.search(tail):
        return True
    if block.kind == "result":
        return False
    return bool(_GOAL_PHRASE.search(tail)) or (len(goal) >= 3 and says(goal, words(tail)))


def files_touched(call: Block) -> tuple[list[str], list[str]]:
    """The files that a tool call reads whole or in part, and those that it changes."""
    arguments = mapping(parsed(call.text))
    tool = call.tool.lower()
    paths = [string(arguments.get(key)) for key in _PATH_KEYS]
    paths = [path for path in paths + sequence(arguments.get("paths")) if string(path)]
    command = arguments.get("command") or arguments.get("cmd")
    if paths and (_READING_TOOL.search(tool) or command == "view"):
        return paths, []
    if paths and _WRITING_TOOL.search(tool):
        return [], paths
    if not command:
        return [], []
    return paths + printed_files(_shell_line(command)), []


def _shell_line(command: object) -> str:
    """The text of a command given as a string, a list of words, or `["sh", "-c", line]`."""
    parts = [string(part) for part in sequence(command)]
    if len(parts) > 1 and parts[1] in ("-c", "-lc"):
        return parts[-1]
    return " ".join(parts) or string(command)
