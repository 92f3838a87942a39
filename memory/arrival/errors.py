"""Comparing an error that a note quotes with what a command printed.

The same error comes with other names, paths and numbers each time, so only its fixed words count.
"""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice

from memory.support.text import COLOUR_CODE, both_ends

MIN_WORDS = 3
_MATCHING_SHARE = 0.75
_MAX_LINE_LENGTH = 500
MAX_OUTPUT_LENGTH = 256 * 2**10
_MAX_COMPARED_LINES = 200
_MIN_WORDS_IN_MESSAGE = 4
_QUOTED = r"""(?<!\w)["“„«「][^"“”»」]*["“”»」]|(?<!\w)['`‘][^'`’]*['`’](?!\w)"""
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u9fff]"
"""A character of a script that puts no space between its words. Each counts as one."""
_VARIABLE_PART = (
    rf"{COLOUR_CODE}|{_QUOTED}"
    r"|(?<!\S)\S*(?:[/\\]|\w\.\w)\S*"  # a path, an address or a dotted name
    r"|\b\w*[\d_]\w*"  # a number, an id or a name from the code
)


_ERROR_WORDING = (
    r"(?i:\b(?:errors?|err|exception|fatal|panic|fail(?:s|ed|ure)?|cannot|can't"
    r"|could(?: not|n't)|unable|denied|refused|rejected|invalid|unexpected|undefined"
    r"|unknown|missing|timed out|no such|already (?:exists|in use)|violates|warning"
    r"|not (?:found|exist|allowed|permitted|supported|defined))\b)"
    r"|\w(?:Error|Exception|Warning)\b"
)
# What marks an error even where it stands among code, as in a REPL session.
_ERROR_LABEL = (
    r"^\W*(?:\S+ )?[\w.:]*(?i:error|exception|fatal|panic|warning)"
    r"(?: ?\[?[A-Z]*\d+\]?)?(?::| \()\s*\S"
    r"|\(\w+(?:Error|Exception)\)"  # Ruby and Elixir put the error's class in brackets.
    r"|^[\w.]+(?:Error|Exception) \w+ \w"
    r"|^\W*[A-Z]\w*(?:::\w+)+: \w+ \w"  # `Orders::Locked: order is locked`
)
# How a program signs its message: `zsh: no matches found`.
_PROGRAM_LABEL = r"[a-z][\w-]*: \w+ \w"
_SENTENCE_WORDING = r"\b(?:is|are|was|has|not|no|too|must|does|by|the|of|out|been)\b"
_CODE_OR_COMMAND = (
    r"^(?:[$%❯>] |if\b|return\b|raise\b|throw\b|echo\b|except\b|catch\b|rescue\b)"
    r"|[{(\[;]$| :?= | \| | && "
)
_ECHO = r"(?:\[\S+\] )?(?:\$|\++) "
"""How a line starts that only repeats a command."""
_TALLY = r"\d (?:passed|failed|failures?|errors?)\b"
"""The summary of a test run is the same whatever went wrong."""
_OUTPUT_LANGUAGES = ("", "text", "txt", "plain", "plaintext", "console", "output", "log")
_SHELL_LANGUAGES = ("sh", "bash", "zsh", "shell", "shell-session")


def fixed_words(line: str) -> list[str]:
    """The words that stay the same wherever an error strikes, in lower case."""
    line = line[:_MAX_LINE_LENGTH]
    spaced = line if line.isascii() else re.sub(_UNSPACED, r" \g<0> ", line)
    return re.findall(r"\w+", re.sub(_VARIABLE_PART, " ", spaced).lower())


class Output:
    """What a command printed. Of a very long output, the start and the end are searched."""

    def __init__(self, text: str) -> None:
        self._text = both_ends(text, MAX_OUTPUT_LENGTH)
        self._found_words: dict[str, bool] = {}

    @cached_property
    def _lower_text(self) -> str:
        return self._text.lower()

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {line: line.lower() for line in self._text.splitlines()}

    def _has_word(self, word: str) -> bool:
        if word not in self._found_words:
            self._found_words[word] = word in self._lower_text
        return self._found_words[word]

    def _lacks_more_than(self, allowed: int, words: Sequence[str]) -> bool:
        """Most errors are not in the output, so the search ends as soon as that is certain."""
        missing = (word for word in words if not self._has_word(word))
        return next(islice(missing, allowed, None), None) is not None

    def has_error(self, quoted: str, words: Sequence[str], *, exactly: bool = False) -> bool:
        """Whether a line holds most of a quotation's fixed `words`, in order.

        A short one needs all, and so does any with `exactly`.
        """
        is_short = exactly or len(words) <= 4
        needed = len(words) if is_short else math.ceil(len(words) * _MATCHING_SHARE)
        if self._lacks_more_than(len(words) - needed, words):
            return False
        likely_lines = [
            line
            for line, lower in self._lines.items()
            if sum(word in lower for word in words) >= needed
        ]
        # A program that puts its names in quotes means another error if any other word differs.
        has_bare_names = not re.search(_QUOTED, quoted)
        return any(
            _words_in_order(words, fixed_words(line), has_bare_names) >= needed
            for line in likely_lines[:_MAX_COMPARED_LINES]
            if not (re.match(_ECHO, line) or (exactly and line[:1].isspace()))
        )


def _words_in_order(quoted: Sequence[str], printed: Sequence[str], may_differ: bool) -> int:
    """How many quoted words were printed in order. Words that lie far apart count for nothing."""
    matcher = SequenceMatcher(None, quoted, printed, autojunk=False)
    *runs, _ = matcher.get_matching_blocks()
    if not runs or runs[-1].b + runs[-1].size - runs[0].b > 2 * len(quoted):
        return 0
    if not may_differ and any(change[0] == "replace" for change in matcher.get_opcodes()[1:-1]):
        return 0
    return sum(run.size for run in runs)


def may_be_message(text: str, language: str) -> bool:
    """Whether a quotation that does not read as an English error may still be a program's message.

    Nothing is guessed from its words: it counts only once a failed call prints all of them.
    """
    is_code = language not in _OUTPUT_LANGUAGES or re.search(
        _CODE_OR_COMMAND, re.sub(_QUOTED, "", text)
    )
    words = fixed_words(text)
    is_long = len(words) >= (_MIN_WORDS_IN_MESSAGE if text.isascii() else MIN_WORDS)
    return is_long and not is_code and not re.search(_TALLY, text)


def cannot_match(text: str) -> bool:
    """Whether a quotation reads as an error, but has too few fixed words to be told from others."""
    is_worded_so = re.search(_ERROR_LABEL, text) or re.search(_ERROR_WORDING, text)
    is_message = " " in text and is_worded_so and not re.search(_CODE_OR_COMMAND, text)
    return bool(is_message) and len(fixed_words(text)) < MIN_WORDS


def is_error(text: str, *, language: str = "", stands_alone: bool = False) -> bool:
    """Whether a line reads as a program's message.

    `language` is that of the code block around it. It `stands_alone` in a code span, or in a block
    that has nothing else.
    """
    if " " not in text or len(fixed_words(text)) < MIN_WORDS:
        return False
    if re.search(_CODE_OR_COMMAND, re.sub(_QUOTED, "''", text)) or re.search(_TALLY, text):
        return False
    if re.search(_ERROR_LABEL, text):
        return True
    if text.startswith(("#", "//", "--")):
        return False
    if language not in _OUTPUT_LANGUAGES + _SHELL_LANGUAGES:
        # Among code, only a line of nothing but words and quoted names can be a message.
        is_plain = re.fullmatch(r"""[\w "'`.]+""", text)
        return bool(is_plain and re.search(_ERROR_WORDING, " ".join(fixed_words(text))))
    wording = " ".join(word for word in text.split() if not word.startswith("-"))
    if re.search(_ERROR_WORDING, wording):
        return True
    # Many errors use none of those words. A sentence counts too, if it stands alone or is signed.
    is_sentence = bool(re.search(_SENTENCE_WORDING, " ".join(fixed_words(wording))))
    return is_sentence and (stands_alone or bool(re.match(_PROGRAM_LABEL, text)))
