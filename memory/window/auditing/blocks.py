"""Recognising whether a block states the goal, gives instructions, or reads or edits files."""

import re

from memory.harnesses.api_shapes import Block
from memory.harnesses.event import Event
from memory.harnesses.prompts import content_words
from memory.harnesses.tools import with_call
from memory.language.restating import says, words
from memory.language.sentences import split_sentences
from memory.language.shell import printed_files
from memory.notes.markdown import without_code
from memory.support.json_records import mapping, parsed

# A label such as "Current goal:" at the start of a line or after a tag, or a <goal> tag.
_GOAL_LABEL = r"(?im)(?:^|>)\W{0,4}(?:\w+:? ){0,3}(?:goal|objective)(?: \w+)?\**:|<goal>"
_GOAL_PHRASE = r"(?i)\b(?:goal|objective) (?:is|remains)\b"
_PLANNING_TOOLS = (
    *("todowrite", "todo_write", "write_todos", "update_plan"),
    *("taskcreate", "taskupdate"),
)

_READING_TOOL = re.compile(r"(?:^|_)(?:read|view|open|cat)(?:_|$|file)|get_?file")
_WRITING_TOOL = re.compile(r"edit|write|replace|patch")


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
