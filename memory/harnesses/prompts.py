"""Recognising whether a block states the goal, gives instructions, or reads or edits files."""

import re

from memory.harnesses.api_shapes import Block
from memory.harnesses.event import Event
from memory.harnesses.tools import with_call
from memory.language.restating import says, words
from memory.language.sentences import split_sentences
from memory.language.shell import printed_files
from memory.notes.markdown import without_code
from memory.support.json_records import mapping, parsed

_MAX_CHARACTERS = 20_000
"""Only this much of a message is searched. The rest is taken to be pasted material."""
# The tags and notices that the harnesses add to a user's message.
_HARNESS_TEXT = re.compile(
    r"<(system-reminder|(?:local-)?command-(?!args)[a-z]+|bash-[a-z]+|[a-z-]+-hook|ide_[a-z_]+"
    r"|(?:environment_|hook_|session_|loaded_|goal_)?context|user_instructions|INSTRUCTIONS"
    r"|turn_aborted|skill|user_shell_command|user_action)>"
    r".*?(?:</\1>|(?P<unclosed>\Z))|</?command-args>|\[Request interrupted by user[^\]]{0,40}\]"
    r"|\A\s*<(?:[a-z]+[-_]notification|teammate-message|hook_prompt)\b.*"
    r"|\A(?:Stop hook feedback:|This session is being continued from a previous conv).*"
    r"|\A# AGENTS\.md instructions[^\n]*|\A# Context from my IDE.*?## My request for Codex:",
    re.DOTALL,
)
_PLAN_OPENINGS = ("Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:")
_NUDGES = words("ok okay yes yeah continue go ahead proceed next step keep going thanks done again")
# A label such as "Current goal:" at the start of a line or after a tag, or a <goal> tag.
_GOAL_LABEL = r"(?im)(?:^|>)\W{0,4}(?:\w+:? ){0,3}(?:goal|objective)(?: \w+)?\**:|<goal>"
_GOAL_PHRASE = r"(?i)\b(?:goal|objective) (?:is|remains)\b"
_PLANNING_TOOLS = (
    *("todowrite", "todo_write", "write_todos", "update_plan"),
    *("taskcreate", "taskupdate"),
)

_READING_TOOL = re.compile(r"(?:^|_)(?:read|view|open|cat)(?:_|$|file)|get_?file")
_WRITING_TOOL = re.compile(r"edit|write|replace|patch")


def typed_text(text: str) -> str:
    """The start of a prompt, without what a harness wraps around it."""
    return _without_harness_text(text)[:_MAX_CHARACTERS]


def persons_words(text: str) -> str:
    """All of a user's message that the person wrote, and none that a harness or an agent did."""
    return "" if is_plan(text) else _without_harness_text(text)


def without_slash_command(text: str) -> str:
    """Of a line such as `/deploy only on Fridays`, the arguments. Other text is unchanged."""
    return re.sub(r"\A/[\w:-]+(?:\s+|\Z)", "", text)


def is_plan(text: str) -> bool:
    """Whether a user's message is an agent's plan, which the harness hands on once approved."""
    return text.lstrip().startswith(_PLAN_OPENINGS)


def _without_harness_text(text: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        # A tag in the middle of a line that is never closed is one that the person talks about.
        starts_line = match.start() == 0 or text[match.start() - 1] in "\n>"
        return "" if match["unclosed"] is None or starts_line else match[0]

    return _HARNESS_TEXT.sub(replacement, text).strip()


def content_words(text: str) -> frozenset[str]:
    """The meaningful words of a message, without numbers and nudges such as "ok, continue"."""
    return frozenset(word for word in words(text) - _NUDGES if not word.isdigit())


def instructions(text: str) -> list[str]:
    """The sentences of a typed message that a summary should keep: no questions and no code."""
    # A line that starts in lower case continues the sentence before it.
    prose = re.sub(r"\n[ \t]*(?=[a-z])", " ", without_code(text))
    return [
        sentence
        for sentence in split_sentences(prose)
        if len(content_words(sentence)) >= 2 and not sentence.endswith("?")
    ]


def restates_goal(block: Block, goal: frozenset[str]) -> bool:
    """Whether a block that the user did not type brings the goal back to the end of the window."""
    if block.kind == "call":
        is_planning_script = block.tool == "exec" and "tools.update_plan(" in block.text
        return is_planning_script or block.tool.lower() in _PLANNING_TOOLS
    if block.kind == "summary":
        return True
    if block.kind == "thinking":
        return False
    tail = block.text[-600:]
    lower_tail = tail.lower()
    names_goal = "goal" in lower_tail or "objective" in lower_tail
    if names_goal and re.search(_GOAL_LABEL, tail):
        return True
    if block.kind == "result":
        return False
    if names_goal and re.search(_GOAL_PHRASE, tail):
        return True
    return len(goal) >= 3 and says(goal, words(tail))


def files_touched(block: Block) -> tuple[list[str], list[str]]:
    """The files that a tool call reads whole or in part, and those that it changes."""
    arguments = mapping(parsed(block.text))
    if not arguments and "*** Begin Patch" in block.text:
        arguments = {"command": block.text}
    call = with_call(Event("call"), block.tool, arguments)
    paths, tool = list(call.paths), call.tool.lower()
    if paths and (_READING_TOOL.search(tool) or call.command == "view"):
        return paths, []
    if paths and (call.edits or _WRITING_TOOL.search(tool)):
        return [], paths
    return (paths + printed_files(call.command) if call.command else []), []
