"""Telling what a person typed from what a harness puts into their message."""

import re

from memory.language.restating import words

_MAX_CHARACTERS = 20_000
"""Only this much of a message is searched. The rest is taken to be pasted material."""
# The tags and notices that the harnesses add to a user's message.
HARNESS_TAGS = (
    r"system-reminder|(?:local-)?command-(?!args)[a-z]+|bash-[a-z]+|[a-z-]+-hook|ide_[a-z_]+"
    r"|(?:environment_|hook_|session_|loaded_|goal_)?context|user_instructions|INSTRUCTIONS"
    r"|turn_aborted|skill|user_shell_command|user_action"
)
_HARNESS_TEXT = re.compile(
    rf"<({HARNESS_TAGS})>"
    r".*?(?:</\1>|(?P<unclosed>\Z))|</?command-args>|\[Request interrupted by user[^\]]{0,40}\]"
    r"|\A\s*<(?:[a-z]+[-_]notification|teammate-message|hook_prompt)\b.*"
    r"|\A(?:Stop hook feedback:|This session is being continued from a previous conv).*"
    r"|\A# AGENTS\.md instructions[^\n]*|\A# Context from my IDE.*?## My request for Codex:",
    re.DOTALL,
)
_PLAN_OPENINGS = ("Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:")
_NUDGES = words("ok okay yes yeah continue go ahead proceed next step keep going thanks done again")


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
